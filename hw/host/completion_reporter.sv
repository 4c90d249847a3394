// Acts on receipts once the writes before them have been answered: raises their events, reports the
// QPs whose completions were lost, and ends drains. One receipt per cycle, or one in two if it is
// for a lost completion. One-cycle latency.
// receipt_ready_o depends combinationally on overrun_i.
module completion_reporter
  import abi_pkg::*;
  import engine_pkg::*;
  import host_pkg::*;
(
  input  logic     clk_i,
  input  logic     rst_ni,
  input  logic     receipt_valid_i,
  output logic     receipt_ready_o,
  input  receipt_t receipt_i,
  input  logic     receipt_error_i,

  // A failed write goes to completion_queues, which knows if it is the queue's first failure.
  output logic failed_o,
  output cq_t  failed_cq_o,
  input  logic overrun_i,
  input  cq_t  overrun_cq_i,

  output logic    event_valid_o,
  output notice_t event_o,
  output logic    cq_failure_valid_o,
  input  logic    cq_failure_ready_i,
  output qp_t     cq_failure_qp_o,
  output logic    drained_o,
  output counts_t counts_o
);
  logic accept, lost;

  assign receipt_ready_o = !cq_failure_valid_o && !overrun_i;
  assign accept          = rst_ni && receipt_valid_i && receipt_ready_o;
  assign lost            = receipt_i.lost || receipt_error_i;

  always_ff @(posedge clk_i) begin
    failed_o  <= accept && receipt_error_i;
    drained_o <= accept && receipt_i.barrier;
    event_valid_o <= (rst_ni && overrun_i)
        || (accept && (receipt_i.announces || receipt_i.overruns || (receipt_i.notifies && !lost)));
    cq_failure_valid_o <= (accept && lost) || (rst_ni && cq_failure_valid_o && !cq_failure_ready_i);

    if (overrun_i) event_o <= '{kind: EventKindCqOverrun, index: overrun_cq_i};
    if (accept) begin
      if (receipt_i.announces) event_o <= '{kind: receipt_i.event_kind, index: receipt_i.qp};
      else event_o <= '{kind: lost ? EventKindCqOverrun : EventKindCompletion, index: receipt_i.cq};
      failed_cq_o     <= receipt_i.cq;
      cq_failure_qp_o <= receipt_i.qp;
    end
  end

  assign counts_o = '{
          completions: accept && receipt_i.writes && !lost,
          cq_overruns: accept && lost,
          default: 1'b0
      };
endmodule
