// Matches write responses to what the writes were for, in order. An entry without a burst takes
// its turn without a response. One entry per cycle; an answer comes out one cycle after B.
// Every output depends on state alone.
module write_tracker
  import abi_pkg::*;
  import host_pkg::*;
#(
  parameter int unsigned Depth = 256
) (
  input  logic     clk_i,
  input  logic     rst_ni,
  input  logic     in_valid_i,
  output logic     in_ready_o,
  input  logic     has_burst_i,
  input  purpose_t purpose_i,

  input  logic       m_axi_bvalid_i,
  output logic       m_axi_bready_o,
  input  logic [1:0] m_axi_bresp_i,

  output logic     scattered_o,
  output logic     scattered_error_o,
  output logic     receipt_valid_o,
  input  logic     receipt_ready_i,
  output receipt_t receipt_o,
  output logic     receipt_error_o,

  output logic write_failed_o,
  output logic busy_o
);
  typedef struct packed {
    logic     has_burst;
    purpose_t purpose;
  } entry_t;

  typedef struct packed {
    receipt_t receipt;
    logic     error;
  } answer_t;

  entry_t oldest;
  logic oldest_valid, receipt_room, may_retire, retire, error, group_failed_q;

  fifo #(.T(entry_t), .Depth(Depth)) u_open (
    .clk_i,
    .rst_ni,
    .in_valid_i,
    .in_ready_o,
    .in_i       ('{has_burst: has_burst_i, purpose: purpose_i}),
    .out_valid_o(oldest_valid),
    .out_ready_i(retire),
    .out_o      (oldest)
  );

  assign may_retire     = oldest_valid && receipt_room;
  assign m_axi_bready_o = may_retire && oldest.has_burst;
  assign retire         = may_retire && (m_axi_bvalid_i || !oldest.has_burst);
  assign error          = oldest.has_burst && m_axi_bresp_i != AxiOkay;
  assign busy_o         = oldest_valid || receipt_valid_o;

  small_fifo #(.T(answer_t)) u_receipts (
    .clk_i,
    .rst_ni,
    .in_valid_i (retire && oldest.purpose.for_cq),
    .in_ready_o (receipt_room),
    .in_i       ('{receipt: oldest.purpose.receipt, error: error}),
    .out_valid_o(receipt_valid_o),
    .out_ready_i(receipt_ready_i),
    .out_o      ({receipt_o, receipt_error_o})
  );

  always_ff @(posedge clk_i) begin
    scattered_o       <= 1'b0;
    scattered_error_o <= 1'b0;
    write_failed_o    <= 1'b0;
    if (!rst_ni) group_failed_q <= 1'b0;
    else if (retire) begin
      write_failed_o <= error;
      if (oldest.purpose.ends_group) begin
        scattered_o       <= 1'b1;
        scattered_error_o <= group_failed_q || error;
        group_failed_q    <= 1'b0;
      end else if (error && !oldest.purpose.for_cq) group_failed_q <= 1'b1;
    end
  end
endmodule
