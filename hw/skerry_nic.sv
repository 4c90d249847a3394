// The RoCEv2 engine. docs/architecture.md describes its parts and their rules.
// No output depends combinationally on an input.
module skerry_nic
  import abi_pkg::*;
  import engine_pkg::*;
#(
  parameter int unsigned NumQps      = 1024,     // A power of two, at most 16,384.
  parameter int unsigned NumCqs      = NumQps,   // A power of two, at most NumQps.
  parameter int unsigned NumKeys     = 4096,     // A power of two.
  parameter int unsigned NumCores    = 2,        // At most 8. With 0, no memory or stream port.
  parameter int unsigned CodeBytes   = 65536,    // A power of two.
  parameter int unsigned MemoryBytes = 1 << 20   // A power of two, from 64 KiB to 128 MiB.
) (
  input  logic         clk_i,
  input  logic         rst_ni,
  input  logic [63:0]  time_ns_i,
  output logic         idle_o,     // Nothing changes before wake_at_o or an input.
  output logic [63:0]  wake_at_o,  // All ones for never.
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
  port_address_t port_address;
  port_config_t  port_config;
  clock_t        clock;
  key_update_t   key_update;
  counts_t transport_counts, net_counts, cores_counts;
  logic host_busy, transport_busy, net_busy, cores_busy;

  logic doorbell_valid, doorbell_ready;
  doorbell_t doorbell;
  logic qp_command_valid, qp_answer_valid, drain;
  command_e   qp_command;
  qp_config_t qp_config;
  path_t      qp_path;
  qp_answer_t qp_answer;
  reports_t   reports;
  logic [KeyEditors-1:0] edit_valid, edit_done;
  key_edit_t [KeyEditors-1:0] edit;
  logic edit_ok, member_valid;
  member_config_t member;
  logic notice_valid, notice_ready, cq_failure_valid, cq_failure_ready;
  notice_t notice;
  qp_t     cq_failure_qp;

  logic [RingReaders-1:0] line_read_valid, line_read_ready, line_valid;
  line_read_t [RingReaders-1:0] line_read;
  line_t line;

  logic gather_valid, gather_ready, inline_valid, inline_ready;
  logic gathered_valid, gathered_ready, gathered_error, fetched_valid, fetched_ready;
  logic payload_valid, payload_ready;
  gather_t gather;
  beat_t inline_data, fetched, payload;
  logic tx_packet_valid, tx_packet_ready;
  tx_packet_t tx_packet;

  logic rx_packet_valid, rx_packet_ready, rx_read;
  rx_packet_t rx_packet;
  rx_beat_t rx_read_beat, rx_released;
  beat_t rx_read_data;
  logic scatter_valid, scatter_ready, scattered, scattered_error;
  scatter_t scatter;
  logic cq_request_valid, cq_request_ready;
  cq_request_t cq_request;

  register_access_t core_access;
  register_answer_t core_answer;
  logic nic_doorbell_valid, nic_doorbell_ready;
  doorbell_t nic_doorbell;

  logic [Priorities-1:0] paused;
  flow_news_t flow_news;
  logic order_valid, order_ready, probe_valid, probe_ready;
  flow_order_t order;
  probe_order_t probe;
  logic [63:0] transport_wake_at, net_wake_at, cores_wake_at;


  logic engine_rst_n, reset, resetting;
  logic awvalid, awready, wvalid, wready, bvalid, bready, arvalid, arready, rvalid, rready;
  logic host_awvalid, host_awready, host_wvalid, host_wready, host_bvalid, host_bready;
  logic host_arvalid, host_arready, host_rvalid, host_rready, rlast;
  logic [2:0] bid, rid;
  logic [1:0] bresp, rresp;
  logic [63:0] wstrb;
  beat_t rdata;
  logic tx_valid, tx_ready, rx_valid;

  engine_reset u_reset (
    .start_i          (reset),
    .resetting_o      (resetting),
    .engine_rst_no    (engine_rst_n),
    .engine_awvalid_i (host_awvalid),
    .engine_awready_o (host_awready),
    .engine_wvalid_i  (host_wvalid),
    .engine_wready_o  (host_wready),
    .engine_wstrb_i   (wstrb),
    .engine_bvalid_o  (host_bvalid),
    .engine_bready_i  (host_bready),
    .engine_arvalid_i (host_arvalid),
    .engine_arready_o (host_arready),
    .engine_rvalid_o  (host_rvalid),
    .engine_rready_i  (host_rready),
    .engine_tx_valid_i(tx_valid),
    .engine_tx_ready_o(tx_ready),
    .engine_rx_valid_o(rx_valid),
    .wlast_i          (m_axi_wlast_o),
    .tx_last_i        (tx_tlast_o),
    .*
  );

  host_interface #(.NumQps(NumQps), .NumCqs(NumCqs), .NumKeys(NumKeys)) u_host (
    .rst_ni            (engine_rst_n),
    .reset_o           (reset),
    .resetting_i       (resetting),
    .m_axi_awvalid_o   (awvalid),
    .m_axi_awready_i   (awready),
    .m_axi_wvalid_o    (wvalid),
    .m_axi_wready_i    (wready),
    .m_axi_wstrb_o     (wstrb),
    .m_axi_bvalid_i    (bvalid),
    .m_axi_bready_o    (bready),
    .m_axi_arvalid_o   (arvalid),
    .m_axi_arready_i   (arready),
    .m_axi_rvalid_i    (rvalid),
    .m_axi_rready_o    (rready),
    .m_axi_bid_i       (bid),
    .m_axi_bresp_i     (bresp),
    .m_axi_rid_i       (rid),
    .m_axi_rdata_i     (rdata),
    .m_axi_rresp_i     (rresp),
    .m_axi_rlast_i     (rlast),
    .core_access_o     (core_access),
    .core_answer_i     (core_answer),
    .nic_doorbell_valid_i(nic_doorbell_valid),
    .nic_doorbell_ready_o(nic_doorbell_ready),
    .nic_doorbell_i    (nic_doorbell),
    .port_address_o    (port_address),
    .port_config_o     (port_config),
    .clock_o           (clock),
    .key_update_o      (key_update),
    .edit_valid_i      (edit_valid),
    .edit_i            (edit),
    .edit_done_o       (edit_done),
    .edit_ok_o         (edit_ok),
    .doorbell_valid_o  (doorbell_valid),
    .doorbell_ready_i  (doorbell_ready),
    .doorbell_o        (doorbell),
    .qp_command_valid_o(qp_command_valid),
    .qp_command_o      (qp_command),
    .qp_config_o       (qp_config),
    .qp_path_o         (qp_path),
    .member_valid_o    (member_valid),
    .member_o          (member),
    .qp_answer_valid_i (qp_answer_valid),
    .qp_answer_i       (qp_answer),
    .reports_i         (reports),
    .drain_o           (drain),
    .notice_valid_i    (notice_valid),
    .notice_ready_o    (notice_ready),
    .notice_i          (notice),
    .cq_failure_valid_o(cq_failure_valid),
    .cq_failure_ready_i(cq_failure_ready),
    .cq_failure_qp_o   (cq_failure_qp),
    .line_read_valid_i (line_read_valid),
    .line_read_ready_o (line_read_ready),
    .line_read_i       (line_read),
    .line_valid_o      (line_valid),
    .line_o            (line),
    .gather_valid_i    (gather_valid),
    .gather_ready_o    (gather_ready),
    .gather_i          (gather),
    .inline_valid_i    (inline_valid),
    .inline_ready_o    (inline_ready),
    .inline_i          (inline_data),
    .gathered_valid_o  (gathered_valid),
    .gathered_ready_i  (gathered_ready),
    .gathered_error_o  (gathered_error),
    .payload_valid_o   (fetched_valid),
    .payload_ready_i   (fetched_ready),
    .payload_o         (fetched),
    .scatter_valid_i   (scatter_valid),
    .scatter_ready_o   (scatter_ready),
    .scatter_i         (scatter),
    .scattered_o       (scattered),
    .scattered_error_o (scattered_error),
    .rx_read_o         (rx_read),
    .rx_read_beat_o    (rx_read_beat),
    .rx_read_data_i    (rx_read_data),
    .rx_released_o     (rx_released),
    .cq_request_valid_i(cq_request_valid),
    .cq_request_ready_o(cq_request_ready),
    .cq_request_i      (cq_request),
    .counts_i          (transport_counts | net_counts | cores_counts),
    .busy_o            (host_busy),
    .*
  );

  cores #(
    .NumQps(NumQps), .NumCores(NumCores), .CodeBytes(CodeBytes), .MemoryBytes(MemoryBytes)
  ) u_cores (
    .clk_i,
    .time_ns_i,
    .rst_ni          (engine_rst_n),
    .resetting_i     (resetting),
    .core_access_i   (core_access),
    .core_answer_o   (core_answer),
    .doorbell_valid_o(nic_doorbell_valid),
    .doorbell_ready_i(nic_doorbell_ready),
    .doorbell_o      (nic_doorbell),
    .awvalid_i       (awvalid),
    .awready_o       (awready),
    .awaddr_i        (m_axi_awaddr_o),
    .wvalid_i        (wvalid),
    .wready_o        (wready),
    .wdata_i         (m_axi_wdata_o),
    .wstrb_i         (wstrb),
    .wlast_i         (m_axi_wlast_o),
    .bvalid_o        (bvalid),
    .bready_i        (bready),
    .bid_o           (bid),
    .bresp_o         (bresp),
    .arvalid_i       (arvalid),
    .arready_o       (arready),
    .arid_i          (m_axi_arid_o),
    .araddr_i        (m_axi_araddr_o),
    .arlen_i         (m_axi_arlen_o[5:0]),
    .rvalid_o        (rvalid),
    .rready_i        (rready),
    .rid_o           (rid),
    .rdata_o         (rdata),
    .rresp_o         (rresp),
    .rlast_o         (rlast),
    .host_awvalid_o  (host_awvalid),
    .host_awready_i  (host_awready),
    .host_wvalid_o   (host_wvalid),
    .host_wready_i   (host_wready),
    .host_bvalid_i   (host_bvalid),
    .host_bready_o   (host_bready),
    .host_bid_i      (m_axi_bid_i),
    .host_bresp_i    (m_axi_bresp_i),
    .host_arvalid_o  (host_arvalid),
    .host_arready_i  (host_arready),
    .host_rvalid_i   (host_rvalid),
    .host_rready_o   (host_rready),
    .host_rid_i      (m_axi_rid_i),
    .host_rdata_i    (m_axi_rdata_i),
    .host_rresp_i    (m_axi_rresp_i),
    .host_rlast_i    (m_axi_rlast_i),
    .port_config_i   (port_config),
    .flow_news_i     (flow_news),
    .order_valid_o   (order_valid),
    .order_ready_i   (order_ready),
    .order_o         (order),
    .probe_valid_o   (probe_valid),
    .probe_ready_i   (probe_ready),
    .probe_o         (probe),
    .wake_at_o       (cores_wake_at),
    .counts_o        (cores_counts),
    .busy_o          (cores_busy)
  );

  transport #(.NumQps(NumQps), .NumCqs(NumCqs), .NumKeys(NumKeys)) u_transport (
    .clk_i,
    .rst_ni            (engine_rst_n),
    .time_ns_i,
    .wake_at_o         (transport_wake_at),
    .port_address_i    (port_address),
    .port_config_i     (port_config),
    .clock_i           (clock),
    .paused_i          (paused),
    .flow_news_o       (flow_news),
    .order_valid_i     (order_valid),
    .order_ready_o     (order_ready),
    .order_i           (order),
    .probe_valid_i     (probe_valid),
    .probe_ready_o     (probe_ready),
    .probe_i           (probe),
    .key_update_i      (key_update),
    .edit_valid_o      (edit_valid),
    .edit_o            (edit),
    .edit_done_i       (edit_done),
    .edit_ok_i         (edit_ok),
    .doorbell_valid_i  (doorbell_valid),
    .doorbell_ready_o  (doorbell_ready),
    .doorbell_i        (doorbell),
    .qp_command_valid_i(qp_command_valid),
    .qp_command_i      (qp_command),
    .qp_config_i       (qp_config),
    .path_i            (qp_path),
    .member_valid_i    (member_valid),
    .member_i          (member),
    .qp_answer_valid_o (qp_answer_valid),
    .qp_answer_o       (qp_answer),
    .reports_o         (reports),
    .drain_i           (drain),
    .notice_valid_o    (notice_valid),
    .notice_ready_i    (notice_ready),
    .notice_o          (notice),
    .cq_failure_valid_i(cq_failure_valid),
    .cq_failure_ready_o(cq_failure_ready),
    .cq_failure_qp_i   (cq_failure_qp),
    .line_read_valid_o (line_read_valid),
    .line_read_ready_i (line_read_ready),
    .line_read_o       (line_read),
    .line_valid_i      (line_valid),
    .line_i            (line),
    .gather_valid_o    (gather_valid),
    .gather_ready_i    (gather_ready),
    .gather_o          (gather),
    .inline_valid_o    (inline_valid),
    .inline_ready_i    (inline_ready),
    .inline_o          (inline_data),
    .gathered_valid_i  (gathered_valid),
    .gathered_ready_o  (gathered_ready),
    .gathered_error_i  (gathered_error),
    .fetched_valid_i   (fetched_valid),
    .fetched_ready_o   (fetched_ready),
    .fetched_i         (fetched),
    .payload_valid_o   (payload_valid),
    .payload_ready_i   (payload_ready),
    .payload_o         (payload),
    .tx_packet_valid_o (tx_packet_valid),
    .tx_packet_ready_i (tx_packet_ready),
    .tx_packet_o       (tx_packet),
    .rx_packet_valid_i (rx_packet_valid),
    .rx_packet_ready_o (rx_packet_ready),
    .rx_packet_i       (rx_packet),
    .scatter_valid_o   (scatter_valid),
    .scatter_ready_i   (scatter_ready),
    .scatter_o         (scatter),
    .scattered_i       (scattered),
    .scattered_error_i (scattered_error),
    .cq_request_valid_o(cq_request_valid),
    .cq_request_ready_i(cq_request_ready),
    .cq_request_o      (cq_request),
    .counts_o          (transport_counts),
    .busy_o            (transport_busy)
  );

  net_port u_net (
    .rst_ni           (engine_rst_n),
    .tx_tvalid_o      (tx_valid),
    .tx_tready_i      (tx_ready),
    .rx_tvalid_i      (rx_valid),
    .wake_at_o        (net_wake_at),
    .port_address_i   (port_address),
    .port_config_i    (port_config),
    .paused_o         (paused),
    .tx_packet_valid_i(tx_packet_valid),
    .tx_packet_ready_o(tx_packet_ready),
    .tx_packet_i      (tx_packet),
    .payload_valid_i  (payload_valid),
    .payload_ready_o  (payload_ready),
    .payload_i        (payload),
    .rx_packet_valid_o(rx_packet_valid),
    .rx_packet_ready_i(rx_packet_ready),
    .rx_packet_o      (rx_packet),
    .read_i           (rx_read),
    .read_beat_i      (rx_read_beat),
    .read_data_o      (rx_read_data),
    .released_i       (rx_released),
    .counts_o         (net_counts),
    .busy_o           (net_busy),
    .*
  );

  earliest #(.Times(3)) u_wake (
    .clk_i,
    .times_i({transport_wake_at, net_wake_at, cores_wake_at}),
    .time_o (wake_at_o)
  );

  // Blocks report only what can wait for long. This many quiet cycles empty every pipeline.
  localparam int unsigned SettleBits = 5;
  logic [SettleBits:0] quiet_q;

  assign idle_o = quiet_q[SettleBits];

  always_ff @(posedge clk_i) begin
    if (!rst_ni || host_busy || transport_busy || net_busy || cores_busy) quiet_q <= '0;
    else if (!idle_o) quiet_q <= quiet_q + 1'b1;
  end
endmodule
