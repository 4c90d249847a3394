// Resets a running engine without breaking a rule of its ports. It lets nothing new start, waits
// until what has started has ended, and only then pulls the reset. It adds no latency: each
// handshake passes through one gate, and no payload but the strobes passes through it at all.
//
// The engine must give the data of a write whose address it has shown, and the rest of a frame
// whose first beat it has shown, without waiting for any other channel.
module engine_reset (
  input  logic clk_i,
  input  logic rst_ni,
  input  logic start_i,
  output logic resetting_o,  // From the cycle after start_i, for as long as engine_rst_no is due.
  output logic engine_rst_no,

  input  logic        engine_awvalid_i,
  output logic        engine_awready_o,
  input  logic        engine_wvalid_i,
  output logic        engine_wready_o,
  input  logic [63:0] engine_wstrb_i,
  output logic        engine_bvalid_o,
  input  logic        engine_bready_i,
  input  logic        engine_arvalid_i,
  output logic        engine_arready_o,
  output logic        engine_rvalid_o,
  input  logic        engine_rready_i,
  input  logic        engine_tx_valid_i,
  output logic        engine_tx_ready_o,
  output logic        engine_rx_valid_o,

  output logic        m_axi_awvalid_o,
  input  logic        m_axi_awready_i,
  output logic        m_axi_wvalid_o,
  input  logic        m_axi_wready_i,
  output logic [63:0] m_axi_wstrb_o,
  input  logic        wlast_i,
  input  logic        m_axi_bvalid_i,
  output logic        m_axi_bready_o,
  output logic        m_axi_arvalid_o,
  input  logic        m_axi_arready_i,
  input  logic        m_axi_rvalid_i,
  output logic        m_axi_rready_o,
  input  logic        m_axi_rlast_i,
  output logic        tx_tvalid_o,
  input  logic        tx_tready_i,
  input  logic        tx_last_i,
  input  logic        rx_tvalid_i,
  input  logic        rx_tlast_i
);
  typedef logic [13:0] bursts_t;

  typedef struct packed {
    logic aw;
    logic strobes;
    logic ar;
    logic tx;
  } channels_t;

  channels_t closed_q;
  bursts_t unanswered_reads_q, unanswered_writes_q, unwritten_q, unwritten_d;
  logic [3:0] held_cycles_q;
  logic read_asked_q;  // Counted a cycle late, as AR comes from an arbiter.
  logic holding_q, aw_waits_q, data_due_q, in_rx_frame_q, in_rx_frame_d, ignores_rx_q;

  function automatic bursts_t counted(bursts_t count, logic up, logic down);
    return up == down ? count : count + (up ? bursts_t'(1) : '1);
  endfunction

  assign engine_rst_no = rst_ni && !holding_q;

  assign m_axi_awvalid_o   = engine_awvalid_i && !closed_q.aw;
  assign engine_awready_o  = m_axi_awready_i && !closed_q.aw;
  assign m_axi_arvalid_o   = engine_arvalid_i && !closed_q.ar;
  assign engine_arready_o  = m_axi_arready_i && !closed_q.ar;
  assign tx_tvalid_o       = engine_tx_valid_i && !closed_q.tx;
  assign engine_tx_ready_o = tx_tready_i && !closed_q.tx;
  assign engine_rx_valid_o = rx_tvalid_i && !ignores_rx_q;

  // Data never leaves before its address has been shown, so closing AW leaves none without one.
  assign m_axi_wvalid_o  = engine_wvalid_i && data_due_q;
  assign engine_wready_o = m_axi_wready_i && data_due_q;
  assign m_axi_wstrb_o   = closed_q.strobes ? '0 : engine_wstrb_i;

  // The engine must not learn of writes whose bytes were withheld, or it would acknowledge them.
  assign engine_bvalid_o = m_axi_bvalid_i && !resetting_o;
  assign m_axi_bready_o  = engine_bready_i || resetting_o;
  assign engine_rvalid_o = m_axi_rvalid_i && !resetting_o;
  assign m_axi_rready_o  = engine_rready_i || resetting_o;

  assign unwritten_d = counted(
      unwritten_q, m_axi_awvalid_o && !aw_waits_q, m_axi_wvalid_o && m_axi_wready_i && wlast_i
  );
  assign in_rx_frame_d = rx_tvalid_i ? !rx_tlast_i : in_rx_frame_q;

  always_ff @(posedge clk_i) begin
    read_asked_q <= rst_ni && m_axi_arvalid_o && m_axi_arready_i;
    unanswered_reads_q <= counted(unanswered_reads_q, read_asked_q,
                                  m_axi_rvalid_i && m_axi_rready_o && m_axi_rlast_i);
    unanswered_writes_q <= counted(unanswered_writes_q, m_axi_awvalid_o && m_axi_awready_i,
                                   m_axi_bvalid_i && m_axi_bready_o);
    unwritten_q   <= unwritten_d;
    data_due_q    <= unwritten_d != '0;
    aw_waits_q    <= m_axi_awvalid_o && !m_axi_awready_i;
    in_rx_frame_q <= in_rx_frame_d;
    ignores_rx_q  <= in_rx_frame_d && (ignores_rx_q || holding_q);
    if (!rst_ni) begin
      {unanswered_reads_q, unanswered_writes_q, unwritten_q} <= '0;
      {data_due_q, aw_waits_q, in_rx_frame_q, ignores_rx_q}  <= '0;
    end
  end

  always_ff @(posedge clk_i) begin
    if (!rst_ni || held_cycles_q == '1) begin
      resetting_o   <= 1'b0;
      holding_q     <= 1'b0;
      held_cycles_q <= '0;
      closed_q      <= '0;
    end else if (resetting_o) begin
      // What has been shown must stay until it is taken.
      if (!m_axi_awvalid_o || m_axi_awready_i) closed_q.aw <= 1'b1;
      if (!m_axi_wvalid_o || m_axi_wready_i) closed_q.strobes <= 1'b1;
      if (!m_axi_arvalid_o || m_axi_arready_i) closed_q.ar <= 1'b1;
      if (!tx_tvalid_o || (tx_tready_i && tx_last_i)) closed_q.tx <= 1'b1;
      holding_q <= closed_q == '1 && !read_asked_q && unanswered_reads_q == '0
          && unanswered_writes_q == '0;
      if (holding_q) held_cycles_q <= held_cycles_q + 1'b1;
    end else if (start_i) resetting_o <= 1'b1;
  end

  always_ff @(posedge clk_i) begin
    if (rst_ni && holding_q) OwesNoData_A : assert (!data_due_q);
  end
endmodule
