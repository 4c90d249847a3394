// Fills the ack_report register from the completer's tables, and keeps the last stray response.
module ack_reporter
  import abi_pkg::*;
  import engine_pkg::*;
  import receive_pkg::*;
  import roce_pkg::*;
  import transport_pkg::*;
(
  input  logic        clk_i,
  input  logic        rst_ni,
  input  qp_update_t  update_i,
  input  qp_t         inspected_i,
  input  logic        idle_i,
  output logic        pause_o,
  output logic        read_o,
  input  oldest_t     oldest_i,  // These three follow read_o by one cycle.
  input  retries_t    retries_i,
  input  sent_t       sent_i,
  input  qp_t         qp_i,      // The completer's, of which the next three speak.
  input  response_t   response_i,
  input  logic        stray_i,
  input  logic        progressed_i,
  output ack_report_t report_o
);
  logic shown, was_stray_q;
  stray_e stray_q;
  qp_t stray_qp_q;
  psn_t stray_psn_q;

  logic unused;
  assign unused = ^{update_i, oldest_i, retries_i, sent_i, response_i};

  inspection_turn u_turn (.ask_i(update_i.inspects), .shown_o(shown), .*);

  // The verdict comes late in its cycle, and the response is still there in the next.
  always_ff @(posedge clk_i) begin
    was_stray_q <= stray_i;
    if (progressed_i && qp_i == stray_qp_q) stray_q <= StrayNone;
    if (update_i.load && update_i.side.qp == stray_qp_q) stray_q <= StrayNone;
    if (was_stray_q) begin
      stray_qp_q  <= qp_i;
      stray_psn_q <= response_i.psn;
      if (response_i.opcode != OpAcknowledge) stray_q <= StrayOther;
      else if (response_i.syndrome.kind == AckPositive) stray_q <= StrayAck;
      else stray_q <= response_i.syndrome == nak(NakSequence) ? StraySequenceNak : StrayOther;
    end
    if (!rst_ni) {was_stray_q, stray_q, stray_psn_q} <= '0;
  end

  always_ff @(posedge clk_i) begin
    if (shown) begin
      report_o <= '{
          oldest_psn: psn_t'(oldest_i.psn),
          retries: retries_i.used,
          rnr_retries: retries_i.not_ready_used,
          holding: oldest_i.hold,
          valid: 1'b1,
          next_psn: psn_t'(sent_i.psn),
          oldest_index: oldest_i.index,
          sent_index: sent_i.index,
          stray_psn: stray_psn_q,
          stray: stray_qp_q == inspected_i ? stray_q : StrayNone,
          default: '0
      };
    end
    if (update_i.inspects) report_o.valid <= 1'b0;
    if (!rst_ni) report_o <= '0;
  end
endmodule
