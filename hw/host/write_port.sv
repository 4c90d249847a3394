// Shares the AXI write channels, in turn, between scatter commands and completions. They use one
// ID, so they land in the order in which they start. A command reaches AW in two cycles and W in
// four. cq_write_ready_o and rx_read_o depend combinationally on awready and wready.
module write_port
  import abi_pkg::*;
  import engine_pkg::*;
  import host_pkg::*;
(
  input  logic clk_i,
  input  logic rst_ni,

  input  logic     scatter_valid_i,
  output logic     scatter_ready_o,
  input  scatter_t scatter_i,
  output logic     scattered_o,
  output logic     scattered_error_o,
  output logic     rx_read_o,
  output rx_beat_t rx_read_beat_o,
  input  beat_t    rx_read_data_i,
  output rx_beat_t rx_released_o,

  input  logic      cq_write_valid_i,
  output logic      cq_write_ready_o,
  input  cq_write_t cq_write_i,
  output logic      receipt_valid_o,
  input  logic      receipt_ready_i,
  output receipt_t  receipt_o,
  output logic      receipt_error_o,

  output logic         m_axi_awvalid_o,
  input  logic         m_axi_awready_i,
  output logic [2:0]   m_axi_awid_o,
  output logic [63:0]  m_axi_awaddr_o,
  output logic [7:0]   m_axi_awlen_o,
  output logic [2:0]   m_axi_awsize_o,
  output logic [1:0]   m_axi_awburst_o,
  output logic         m_axi_wvalid_o,
  input  logic         m_axi_wready_i,
  output logic [511:0] m_axi_wdata_o,
  output logic [63:0]  m_axi_wstrb_o,
  output logic         m_axi_wlast_o,
  input  logic         m_axi_bvalid_i,
  output logic         m_axi_bready_o,
  input  logic [2:0]   m_axi_bid_i,
  input  logic [1:0]   m_axi_bresp_i,

  output counts_t counts_o,
  output logic    busy_o
);
  scatter_t scatter, write;
  purpose_t purpose_q;
  burst_t   burst;
  logic scatter_valid, for_cq, start, splitter_ready, data_ready, data_busy;
  logic burst_valid, burst_ready, burst_empty, burst_last, tracker_ready, tracker_busy;
  logic write_failed;

  small_fifo #(.T(scatter_t)) u_commands (
    .clk_i,
    .rst_ni,
    .in_valid_i (scatter_valid_i),
    .in_ready_o (scatter_ready_o),
    .in_i       (scatter_i),
    .out_valid_o(scatter_valid),
    .out_ready_i(start && !for_cq),
    .out_o      (scatter)
  );

  assign for_cq           = cq_write_valid_i && !(scatter_valid && purpose_q.for_cq);
  assign start            = (scatter_valid || cq_write_valid_i) && splitter_ready && data_ready;
  assign cq_write_ready_o = start && for_cq;

  always_comb begin
    write = scatter;
    if (for_cq) begin
      write.address    = {cq_write_i.slot, 5'd0};
      write.length     = cq_write_i.receipt.writes ? payload_length_t'($bits(completion_t) / 8) : '0;
      write.is_literal = 1'b1;
      write.literal    = cq_write_i.entry;
      write.releases   = 1'b0;
      write.last       = 1'b0;
    end
  end

  always_ff @(posedge clk_i) begin
    if (start) purpose_q <= '{for_cq: for_cq, ends_group: write.last, receipt: cq_write_i.receipt};
    if (!rst_ni) purpose_q.for_cq <= 1'b0;
  end

  // From here a write's address and its data go their own ways, and neither waits for the other.
  write_data u_data (
    .in_valid_i(start),
    .in_ready_o(data_ready),
    .in_i      (write),
    .busy_o    (data_busy),
    .*
  );

  burst_splitter u_splitter (
    .clk_i,
    .rst_ni,
    .in_valid_i (start),
    .in_ready_o (splitter_ready),
    .address_i  (write.address),
    .length_i   (write.length),
    .out_valid_o(burst_valid),
    .out_ready_i(burst_ready),
    .burst_o    (burst),
    .empty_o    (burst_empty),
    .last_o     (burst_last)
  );

  assign burst_ready     = tracker_ready && (burst_empty || m_axi_awready_i);
  assign m_axi_awvalid_o = burst_valid && tracker_ready && !burst_empty;
  assign m_axi_awid_o    = '0;
  assign m_axi_awaddr_o  = {burst.line, 6'd0};
  assign m_axi_awlen_o   = 8'(burst.more_beats);
  assign m_axi_awsize_o  = AxiWholeBeats;
  assign m_axi_awburst_o = AxiIncrementing;

  write_tracker u_tracker (
    .in_valid_i(burst_valid && burst_ready),
    .in_ready_o(tracker_ready),
    .has_burst_i(!burst_empty),
    .purpose_i('{
        for_cq: purpose_q.for_cq,
        ends_group: purpose_q.ends_group && burst_last,
        receipt: purpose_q.receipt
    }),
    .write_failed_o(write_failed),
    .busy_o(tracker_busy),
    .*
  );

  assign counts_o = '{
          dma_writes: m_axi_awvalid_o && m_axi_awready_i && !m_axi_awaddr_o[NicMemoryBit],
          dma_write_errors: write_failed,
          stall_write_cycles: (m_axi_awvalid_o && !m_axi_awready_i)
              || (m_axi_wvalid_o && !m_axi_wready_i),
          default: 1'b0
      };
  assign busy_o = scatter_valid || burst_valid || data_busy || tracker_busy;

  always_ff @(posedge clk_i) begin
    if (rst_ni && m_axi_bvalid_i) AnswersOurId_A : assert (m_axi_bid_i == m_axi_awid_o);
  end
endmodule
