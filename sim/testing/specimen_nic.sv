// A toy with the engine's ports, for testing the platform around them. It does one thing at a time.
//
// Registers: a scratch word; the interrupt's level; a source and a target address; Copy, which
// copies one line between them and then reads as the two AXI responses; Alarm, which sends a frame
// that many nanoseconds later; and Trip, which fails an assertion.
// A frame's first byte counts hops, from the scratch word down: a good frame is echoed until zero.
module specimen_nic #(
  // Stands for a change to the design: alarms are off, and one hop is left out.
  parameter bit Altered = 1'b0
) (
  input  logic         clk_i,
  input  logic         rst_ni,
  input  logic [63:0]  time_ns_i,
  output logic         idle_o,
  output logic [63:0]  wake_at_o,
  output logic         irq_o,

  input  logic         s_axil_awvalid_i,
  output logic         s_axil_awready_o,
  input  logic [19:0]  s_axil_awaddr_i,
  input  logic         s_axil_wvalid_i,
  output logic         s_axil_wready_o,
  input  logic [31:0]  s_axil_wdata_i,
  output logic         s_axil_bvalid_o,
  input  logic         s_axil_bready_i,
  output logic [1:0]   s_axil_bresp_o,
  input  logic         s_axil_arvalid_i,
  output logic         s_axil_arready_o,
  input  logic [19:0]  s_axil_araddr_i,
  output logic         s_axil_rvalid_o,
  input  logic         s_axil_rready_i,
  output logic [31:0]  s_axil_rdata_o,
  output logic [1:0]   s_axil_rresp_o,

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

  output logic         tx_tvalid_o,
  input  logic         tx_tready_i,
  output logic [511:0] tx_tdata_o,
  output logic [63:0]  tx_tkeep_o,
  output logic         tx_tlast_o,
  output logic [15:0]  tx_tuser_size_o,

  input  logic         rx_tvalid_i,
  input  logic [511:0] rx_tdata_i,
  input  logic [63:0]  rx_tkeep_i,
  input  logic         rx_tlast_i,
  input  logic         rx_tuser_error_i
);
  typedef enum logic [19:0] {
    Scratch    = 'h00,
    Interrupt  = 'h04,
    SourceLow  = 'h08,
    SourceHigh = 'h0C,
    TargetLow  = 'h10,
    TargetHigh = 'h14,
    Copy       = 'h18,
    Alarm      = 'h1C,
    Trip       = 'h20
  } register_e;

  logic        has_address_q, has_data_q, write;
  logic [19:0] address_q;
  logic [31:0] data_q, scratch_q;
  logic [3:0]  responses_q;
  logic [7:0]  hops_q, step;
  logic [63:0] skew;
  logic        alarm, echo, unused_inputs;

  assign s_axil_awready_o = !has_address_q;
  assign s_axil_wready_o  = !has_data_q;
  assign s_axil_arready_o = !s_axil_rvalid_o;
  assign {s_axil_bresp_o, s_axil_rresp_o} = '0;
  assign write = has_address_q && has_data_q && !s_axil_bvalid_o;

  assign {m_axi_awid_o, m_axi_awlen_o, m_axi_awsize_o, m_axi_awburst_o} = {3'd1, 8'd0, 3'd6, 2'd1};
  assign {m_axi_arid_o, m_axi_arlen_o, m_axi_arsize_o, m_axi_arburst_o} = {3'd2, 8'd0, 3'd6, 2'd1};
  assign {m_axi_wstrb_o, m_axi_wlast_o, m_axi_bready_o, m_axi_rready_o} = '1;

  assign {tx_tdata_o, tx_tkeep_o, tx_tlast_o, tx_tuser_size_o} = {512'(hops_q), 64'd1, 1'b1, 16'd1};
  assign step  = Altered && rx_tdata_i[7:0] == 8'd5 ? 8'd2 : 8'd1;
  assign skew  = !Altered ? 64'd0 : data_q[14] ? 64'd4096 : 64'd4;
  assign alarm = time_ns_i >= wake_at_o;
  assign echo  = rx_tvalid_i && rx_tlast_i && !rx_tuser_error_i && rx_tdata_i[7:0] != '0;

  assign idle_o = !(has_address_q || has_data_q);
  assign unused_inputs = ^{m_axi_bid_i, m_axi_rid_i, m_axi_rlast_i, rx_tdata_i[511:8], rx_tkeep_i};

  always_ff @(posedge clk_i) begin
    if (s_axil_awvalid_i && s_axil_awready_o) {has_address_q, address_q} <= {1'b1, s_axil_awaddr_i};
    if (s_axil_wvalid_i && s_axil_wready_o) {has_data_q, data_q} <= {1'b1, s_axil_wdata_i};
    if (s_axil_bready_i) s_axil_bvalid_o <= 1'b0;
    if (s_axil_rready_i) s_axil_rvalid_o <= 1'b0;
    if (s_axil_arvalid_i && s_axil_arready_o) begin
      s_axil_rvalid_o <= 1'b1;
      s_axil_rdata_o  <= s_axil_araddr_i == Copy ? 32'(responses_q) : scratch_q;
    end

    if (m_axi_arready_i) m_axi_arvalid_o <= 1'b0;
    if (m_axi_awready_i) m_axi_awvalid_o <= 1'b0;
    if (m_axi_wready_i) m_axi_wvalid_o <= 1'b0;
    if (m_axi_rvalid_i) begin
      {m_axi_awvalid_o, m_axi_wvalid_o} <= '1;
      m_axi_wdata_o    <= m_axi_rdata_i;
      responses_q[1:0] <= m_axi_rresp_i;
    end
    if (m_axi_bvalid_i) responses_q[3:2] <= m_axi_bresp_i;

    if (tx_tready_i) tx_tvalid_o <= 1'b0;
    if (alarm) wake_at_o <= '1;
    if (!tx_tvalid_o && (alarm || echo)) begin
      tx_tvalid_o <= 1'b1;
      hops_q      <= alarm ? scratch_q[7:0] : rx_tdata_i[7:0] - step;
    end

    if (write) begin
      {has_address_q, has_data_q, s_axil_bvalid_o} <= 3'b001;
      case (address_q)
        Scratch:    scratch_q             <= data_q;
        Interrupt:  irq_o                 <= data_q[0];
        SourceLow:  m_axi_araddr_o[31:0]  <= data_q;
        SourceHigh: m_axi_araddr_o[63:32] <= data_q;
        TargetLow:  m_axi_awaddr_o[31:0]  <= data_q;
        TargetHigh: m_axi_awaddr_o[63:32] <= data_q;
        Copy:       m_axi_arvalid_o       <= 1'b1;
        Alarm:      wake_at_o             <= time_ns_i + (64'(data_q) ^ skew);
        default:    ;
      endcase
    end

    if (!rst_ni) begin
      {has_address_q, has_data_q, s_axil_bvalid_o, s_axil_rvalid_o, irq_o} <= '0;
      {m_axi_arvalid_o, m_axi_awvalid_o, m_axi_wvalid_o, tx_tvalid_o}      <= '0;
      wake_at_o <= '1;
    end
  end

  always_ff @(posedge clk_i) begin
    if (rst_ni && write) begin
      NeverTripped_A: assert (address_q != Trip);
    end
  end
endmodule
