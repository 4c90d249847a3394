// Shares the AXI read channels, in turn, between the ring readers and the gather. Each has an ID
// of its own, and room for all that it asks for. One-cycle latency and one transfer per cycle,
// each way. The first reader, the scheduler, has a queue of its own, and passes in the same cycle.
module read_port
  import abi_pkg::*;
  import engine_pkg::*;
  import host_pkg::*;
(
  input  logic clk_i,
  input  logic rst_ni,

  input  logic       [RingReaders-1:0] line_read_valid_i,
  output logic       [RingReaders-1:0] line_read_ready_o,
  input  line_read_t [RingReaders-1:0] line_read_i,
  output logic       [RingReaders-1:0] line_valid_o,
  input  logic                         burst_valid_i,
  output logic                         burst_ready_o,
  input  burst_t                       burst_i,
  output logic                         burst_line_valid_o,
  output line_t                        line_o,

  output logic         m_axi_arvalid_o,
  input  logic         m_axi_arready_i,
  output logic [2:0]   m_axi_arid_o,
  output logic [63:0]  m_axi_araddr_o,
  output logic [7:0]   m_axi_arlen_o,
  output logic [2:0]   m_axi_arsize_o,
  output logic [1:0]   m_axi_arburst_o,
  input  logic         m_axi_rvalid_i,
  output logic         m_axi_rready_o,
  input  logic [2:0]   m_axi_rid_i,
  input  logic [511:0] m_axi_rdata_i,
  input  logic [1:0]   m_axi_rresp_i,
  input  logic         m_axi_rlast_i,

  output counts_t counts_o,
  output logic    busy_o
);
  localparam int unsigned Askers = RingReaders + 1;
  typedef logic [$clog2(Askers)-1:0] asker_t;
  typedef logic [Askers-1:0] askers_t;

  askers_t offered, has_room, asking, served, answered_q, failing_q;
  burst_t bursts[Askers];
  asker_t next, granted, stalled_asker_q;
  logic stalled_q, issue, issued_q, to_host_q, ended_q, failed;
  logic [13:0] outstanding_q;

  assign offered = {burst_valid_i, line_read_valid_i};
  assign {burst_ready_o, line_read_ready_o} = has_room;

  for (genvar i = 0; i < Askers; i++) begin : g_asker
    burst_t burst;

    if (i < RingReaders) begin : g_ring
      assign burst = '{line: line_read_i[i].line, more_beats: 6'(line_read_i[i].beats - 1'b1)};
    end else begin : g_gather
      assign burst = burst_i;
    end

    if (i == 0) begin : g_direct
      assign asking[i]   = offered[i];
      assign has_room[i] = served[i];
      assign bursts[i]   = burst;
    end else begin : g_queued
      small_fifo #(.T(burst_t)) u_requests (
        .clk_i,
        .rst_ni,
        .in_valid_i (offered[i]),
        .in_ready_o (has_room[i]),
        .in_i       (burst),
        .out_valid_o(asking[i]),
        .out_ready_i(served[i]),
        .out_o      (bursts[i])
      );
    end
  end

  arbiter #(.Inputs(Askers)) u_turn (
    .clk_i,
    .rst_ni,
    .request_i(asking),
    .taken_i  (m_axi_arvalid_o && !stalled_q),
    .grant_o  (next)
  );

  // AXI wants a request that has been shown to stay.
  assign granted = stalled_q ? stalled_asker_q : next;
  assign issue   = m_axi_arvalid_o && m_axi_arready_i;
  assign served  = askers_t'(m_axi_arready_i) << granted;

  assign m_axi_arvalid_o = asking != '0;
  assign m_axi_arid_o    = 3'(granted);
  assign m_axi_araddr_o  = {bursts[granted].line, 6'd0};
  assign m_axi_arlen_o   = 8'(bursts[granted].more_beats);
  assign m_axi_arsize_o  = AxiWholeBeats;
  assign m_axi_arburst_o = AxiIncrementing;
  assign m_axi_rready_o  = 1'b1;

  assign {burst_line_valid_o, line_valid_o} = answered_q;
  assign failed = line_o.error || (failing_q & answered_q) != '0;
  assign counts_o = '{
          dma_reads: issued_q && to_host_q,
          dma_read_errors: ended_q && failed,
          default: 1'b0
      };
  assign busy_o = m_axi_arvalid_o || outstanding_q != '0;

  always_ff @(posedge clk_i) begin
    if (!rst_ni) begin
      stalled_q     <= 1'b0;
      issued_q      <= 1'b0;
      ended_q       <= 1'b0;
      answered_q    <= '0;
      failing_q     <= '0;
      outstanding_q <= '0;
    end else begin
      stalled_q  <= m_axi_arvalid_o && !m_axi_arready_i;
      issued_q   <= issue;
      ended_q    <= m_axi_rvalid_i && m_axi_rlast_i;
      answered_q <= askers_t'(m_axi_rvalid_i) << m_axi_rid_i;
      if (ended_q) failing_q <= failing_q & ~answered_q;
      else if (line_o.error) failing_q <= failing_q | answered_q;
      if (issued_q != ended_q) outstanding_q <= outstanding_q + (ended_q ? '1 : 14'd1);
    end
  end

  always_ff @(posedge clk_i) begin
    if (m_axi_arvalid_o) begin
      stalled_asker_q <= granted;
      to_host_q       <= !m_axi_araddr_o[NicMemoryBit];
    end
    if (m_axi_rvalid_i) line_o <= '{error: m_axi_rresp_i != AxiOkay, data: m_axi_rdata_i};
  end
endmodule
