// The engine as the plugin of the OpenNIC shell's 250 MHz user box. docs/opennic.md describes it.
// Its ports have the names that they have in the shell, so that `.*` connects them there.
module skerry_box
  import shell_pkg::*;
#(
  parameter int unsigned NumQps         = 1024,
  parameter int unsigned NumCqs         = NumQps,
  parameter int unsigned NumCores       = 2,
  parameter int unsigned NumKeys        = 4096,
  parameter int unsigned MaxPacketBytes = 1518     // The shell's MAX_PKT_LEN.
) (
  input  logic axis_aclk,  // 250 MHz.
  input  logic axil_aclk,  // 125 MHz in the shell. Any frequency and phase will do.

  // ---- On axil_aclk ----

  input  logic        internal_box_rstn,  // Low for at least eight cycles of each clock.
  // The box has room for more modules and more addresses than the engine needs.
  /* verilator lint_off UNUSEDSIGNAL */
  input  logic [15:0] mod_rstn,
  input  logic [31:0] s_axil_awaddr,
  input  logic [31:0] s_axil_araddr,
  /* verilator lint_on UNUSEDSIGNAL */
  output logic [15:0] mod_rst_done,

  input  logic        s_axil_awvalid,
  output logic        s_axil_awready,
  input  logic        s_axil_wvalid,
  output logic        s_axil_wready,
  input  logic [31:0] s_axil_wdata,
  output logic        s_axil_bvalid,
  input  logic        s_axil_bready,
  output logic [1:0]  s_axil_bresp,
  input  logic        s_axil_arvalid,
  output logic        s_axil_arready,
  output logic        s_axil_rvalid,
  input  logic        s_axil_rready,
  output logic [31:0] s_axil_rdata,
  output logic [1:0]  s_axil_rresp,

  // ---- On axis_aclk ----

  output logic         m_axis_adap_tx_250mhz_tvalid,
  input  logic         m_axis_adap_tx_250mhz_tready,
  output logic [511:0] m_axis_adap_tx_250mhz_tdata,
  output logic [63:0]  m_axis_adap_tx_250mhz_tkeep,
  output logic         m_axis_adap_tx_250mhz_tlast,
  output logic [15:0]  m_axis_adap_tx_250mhz_tuser_size,
  output logic [15:0]  m_axis_adap_tx_250mhz_tuser_src,
  output logic [15:0]  m_axis_adap_tx_250mhz_tuser_dst,

  input  logic         s_axis_adap_rx_250mhz_tvalid,
  output logic         s_axis_adap_rx_250mhz_tready,
  input  logic [511:0] s_axis_adap_rx_250mhz_tdata,
  input  logic [63:0]  s_axis_adap_rx_250mhz_tkeep,
  input  logic         s_axis_adap_rx_250mhz_tlast,

  // To the QDMA's slave bridge, s_axib_*. The stock box lacks these.
  output logic         m_axib_awvalid,
  input  logic         m_axib_awready,
  output logic [3:0]   m_axib_awid,
  output logic [63:0]  m_axib_awaddr,
  output logic [7:0]   m_axib_awlen,
  output logic [2:0]   m_axib_awsize,
  output logic [1:0]   m_axib_awburst,
  output logic         m_axib_wvalid,
  input  logic         m_axib_wready,
  output logic [511:0] m_axib_wdata,
  output logic [63:0]  m_axib_wstrb,
  output logic         m_axib_wlast,
  input  logic         m_axib_bvalid,
  output logic         m_axib_bready,
  input  logic [1:0]   m_axib_bresp,
  output logic         m_axib_arvalid,
  input  logic         m_axib_arready,
  output logic [3:0]   m_axib_arid,
  output logic [63:0]  m_axib_araddr,
  output logic [7:0]   m_axib_arlen,
  output logic [2:0]   m_axib_arsize,
  output logic [1:0]   m_axib_arburst,
  input  logic         m_axib_rvalid,
  output logic         m_axib_rready,
  input  logic [511:0] m_axib_rdata,
  input  logic [1:0]   m_axib_rresp,
  input  logic         m_axib_rlast,
  // The engine's IDs have three bits.
  /* verilator lint_off UNUSEDSIGNAL */
  input  logic [3:0]   m_axib_bid,
  input  logic [3:0]   m_axib_rid
  /* verilator lint_on UNUSEDSIGNAL */
);
  localparam logic [63:0] CycleNs = 64'd4;
  localparam logic [15:0] FirstFunction = 16'h0001;
  localparam logic [15:0] FirstMac = 16'h0040;

  // ---- Reset and time ----

  logic axil_rst_nq, rst_n;
  logic [63:0] time_ns_q;

  // The shell decodes its reset from several registers, so it may glitch between edges.
  always_ff @(posedge axil_aclk) axil_rst_nq <= internal_box_rstn;

  synchronizer u_reset (
    .clk_i(axis_aclk),
    .in_i (axil_rst_nq),
    .out_o(rst_n)
  );

  always_ff @(posedge axis_aclk) time_ns_q <= rst_n ? time_ns_q + CycleNs : '0;

  // ---- Control ----

  access_t own_access;
  logic own_valid, own_ready, own_answered;
  logic awvalid, awready, wvalid, wready, arvalid, arready, rvalid, rready;
  logic [19:0] address;
  logic [31:0] wdata, rdata;

  assign mod_rst_done[15:1] = '1;
  assign s_axil_bresp       = host_pkg::AxiOkay;
  assign s_axil_rresp       = host_pkg::AxiOkay;

  user_reset u_user_reset (
    .clk_i         (axil_aclk),
    .rst_ni        (axil_rst_nq),
    .request_ni    (mod_rstn[0]),
    .done_o        (mod_rst_done[0]),
    .access_valid_o(own_valid),
    .access_ready_i(own_ready),
    .access_o      (own_access),
    .answered_i    (own_answered),
    .answer_i      (s_axil_rdata)
  );

  control_crossing u_control (
    .axil_clk_i      (axil_aclk),
    .axil_rst_ni     (axil_rst_nq),
    .s_axil_awvalid_i(s_axil_awvalid),
    .s_axil_awready_o(s_axil_awready),
    .s_axil_awaddr_i (s_axil_awaddr[19:0]),
    .s_axil_wvalid_i (s_axil_wvalid),
    .s_axil_wready_o (s_axil_wready),
    .s_axil_wdata_i  (s_axil_wdata),
    .s_axil_bvalid_o (s_axil_bvalid),
    .s_axil_bready_i (s_axil_bready),
    .s_axil_arvalid_i(s_axil_arvalid),
    .s_axil_arready_o(s_axil_arready),
    .s_axil_araddr_i (s_axil_araddr[19:0]),
    .s_axil_rvalid_o (s_axil_rvalid),
    .s_axil_rready_i (s_axil_rready),
    .s_axil_rdata_o  (s_axil_rdata),
    .own_valid_i     (own_valid),
    .own_ready_o     (own_ready),
    .own_i           (own_access),
    .own_answered_o  (own_answered),
    .clk_i           (axis_aclk),
    .rst_ni          (rst_n),
    .m_awvalid_o     (awvalid),
    .m_awready_i     (awready),
    .m_wvalid_o      (wvalid),
    .m_wready_i      (wready),
    .m_arvalid_o     (arvalid),
    .m_arready_i     (arready),
    .m_address_o     (address),
    .m_wdata_o       (wdata),
    .m_rvalid_i      (rvalid),
    .m_rready_o      (rready),
    .m_rdata_i       (rdata)
  );

  // ---- Ethernet ----

  logic tx_valid, tx_ready;
  logic [511:0] tx_data;
  logic [63:0] tx_keep;
  logic [15:0] tx_size;

  assign m_axis_adap_tx_250mhz_tuser_src = FirstFunction;
  assign m_axis_adap_tx_250mhz_tuser_dst = FirstMac;
  assign s_axis_adap_rx_250mhz_tready    = 1'b1;

  frame_fitter #(.MaxPacketBytes(MaxPacketBytes)) u_fitter (
    .in_valid_i (tx_valid),
    .in_ready_o (tx_ready),
    .in_data_i  (tx_data),
    .in_keep_i  (tx_keep),
    .in_size_i  (tx_size),
    .out_valid_o(m_axis_adap_tx_250mhz_tvalid),
    .out_ready_i(m_axis_adap_tx_250mhz_tready),
    .out_data_o (m_axis_adap_tx_250mhz_tdata),
    .out_keep_o (m_axis_adap_tx_250mhz_tkeep),
    .out_size_o (m_axis_adap_tx_250mhz_tuser_size)
  );

  // ---- The engine ----

  assign m_axib_awid[3] = 1'b0;
  assign m_axib_arid[3] = 1'b0;

  // A card skips no idle time, the box has no interrupt, and every control access succeeds.
  /* verilator lint_off PINCONNECTEMPTY */
  skerry_nic #(
    .NumQps(NumQps), .NumCqs(NumCqs), .NumKeys(NumKeys), .NumCores(NumCores)
  ) u_engine (
    .clk_i    (axis_aclk),
    .rst_ni   (rst_n),
    .time_ns_i(time_ns_q),
    .idle_o   (),
    .wake_at_o(),
    .irq_o    (),

    .s_axil_awvalid_i(awvalid),
    .s_axil_awready_o(awready),
    .s_axil_awaddr_i (address),
    .s_axil_wvalid_i (wvalid),
    .s_axil_wready_o (wready),
    .s_axil_wdata_i  (wdata),
    .s_axil_bvalid_o (),
    .s_axil_bready_i (1'b1),
    .s_axil_bresp_o  (),
    .s_axil_arvalid_i(arvalid),
    .s_axil_arready_o(arready),
    .s_axil_araddr_i (address),
    .s_axil_rvalid_o (rvalid),
    .s_axil_rready_i (rready),
    .s_axil_rdata_o  (rdata),
    .s_axil_rresp_o  (),

    .m_axi_awvalid_o(m_axib_awvalid),
    .m_axi_awready_i(m_axib_awready),
    .m_axi_awid_o   (m_axib_awid[2:0]),
    .m_axi_awaddr_o (m_axib_awaddr),
    .m_axi_awlen_o  (m_axib_awlen),
    .m_axi_awsize_o (m_axib_awsize),
    .m_axi_awburst_o(m_axib_awburst),
    .m_axi_wvalid_o (m_axib_wvalid),
    .m_axi_wready_i (m_axib_wready),
    .m_axi_wdata_o  (m_axib_wdata),
    .m_axi_wstrb_o  (m_axib_wstrb),
    .m_axi_wlast_o  (m_axib_wlast),
    .m_axi_bvalid_i (m_axib_bvalid),
    .m_axi_bready_o (m_axib_bready),
    .m_axi_bid_i    (m_axib_bid[2:0]),
    .m_axi_bresp_i  (m_axib_bresp),
    .m_axi_arvalid_o(m_axib_arvalid),
    .m_axi_arready_i(m_axib_arready),
    .m_axi_arid_o   (m_axib_arid[2:0]),
    .m_axi_araddr_o (m_axib_araddr),
    .m_axi_arlen_o  (m_axib_arlen),
    .m_axi_arsize_o (m_axib_arsize),
    .m_axi_arburst_o(m_axib_arburst),
    .m_axi_rvalid_i (m_axib_rvalid),
    .m_axi_rready_o (m_axib_rready),
    .m_axi_rid_i    (m_axib_rid[2:0]),
    .m_axi_rdata_i  (m_axib_rdata),
    .m_axi_rresp_i  (m_axib_rresp),
    .m_axi_rlast_i  (m_axib_rlast),

    .tx_tvalid_o    (tx_valid),
    .tx_tready_i    (tx_ready),
    .tx_tdata_o     (tx_data),
    .tx_tkeep_o     (tx_keep),
    .tx_tlast_o     (m_axis_adap_tx_250mhz_tlast),
    .tx_tuser_size_o(tx_size),

    .rx_tvalid_i     (s_axis_adap_rx_250mhz_tvalid),
    .rx_tdata_i      (s_axis_adap_rx_250mhz_tdata),
    .rx_tkeep_i      (s_axis_adap_rx_250mhz_tkeep),
    .rx_tlast_i      (s_axis_adap_rx_250mhz_tlast),
    .rx_tuser_error_i(1'b0)  // The shell's adapter drops a frame with a bad FCS.
  );
  /* verilator lint_on PINCONNECTEMPTY */
endmodule
