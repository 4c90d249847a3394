// Everything between the transport and the host: registers, doorbells, commands, DMA, completion
// queues and events. docs/host-interface.md describes the blocks and their pools.
// No AXI output and no ready depends combinationally on an input. rx_read_o and busy_o do.
module host_interface
  import abi_pkg::*;
  import engine_pkg::*;
  import host_pkg::*;
#(
  parameter int unsigned NumQps  = 1024,
  parameter int unsigned NumCqs  = NumQps,
  parameter int unsigned NumKeys = 4096
) (
  input  logic         clk_i,
  input  logic         rst_ni,
  output logic         reset_o,      // The host asks for one.
  input  logic         resetting_i,  // It is under way, and rst_ni spares the control port.
  input  logic [63:0]  time_ns_i,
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

  output port_address_t port_address_o,
  output port_config_t  port_config_o,
  output clock_t        clock_o,
  output key_update_t   key_update_o,
  output logic          doorbell_valid_o,
  input  logic          doorbell_ready_i,
  output doorbell_t     doorbell_o,
  output logic          qp_command_valid_o,  // One cycle. The command and its arguments stay.
  output command_e      qp_command_o,
  output qp_config_t    qp_config_o,
  output path_t         qp_path_o,
  output logic          member_valid_o,      // One cycle.
  output member_config_t member_o,
  input  logic          qp_answer_valid_i,
  input  qp_answer_t    qp_answer_i,
  input  reports_t      reports_i,
  output logic          drain_o,             // Asks for a cq_request with barrier set.
  input  logic          notice_valid_i,
  output logic          notice_ready_o,
  input  notice_t       notice_i,

  output register_access_t core_access_o,
  input  register_answer_t core_answer_i,
  input  logic             nic_doorbell_valid_i,
  output logic             nic_doorbell_ready_o,
  input  doorbell_t        nic_doorbell_i,

  input  logic      [KeyEditors-1:0] edit_valid_i,  // Falls in the cycle after edit_done_o.
  input  key_edit_t [KeyEditors-1:0] edit_i,
  output logic      [KeyEditors-1:0] edit_done_o,
  output logic                       edit_ok_o,

  input  logic       [RingReaders-1:0] line_read_valid_i,
  output logic       [RingReaders-1:0] line_read_ready_o,
  input  line_read_t [RingReaders-1:0] line_read_i,
  output logic       [RingReaders-1:0] line_valid_o,
  output line_t                        line_o,

  input  logic    gather_valid_i,
  output logic    gather_ready_o,
  input  gather_t gather_i,
  input  logic    inline_valid_i,
  output logic    inline_ready_o,
  input  beat_t   inline_i,
  output logic    gathered_valid_o,
  input  logic    gathered_ready_i,
  output logic    gathered_error_o,
  output logic    payload_valid_o,
  input  logic    payload_ready_i,
  output beat_t   payload_o,

  input  logic     scatter_valid_i,
  output logic     scatter_ready_o,
  input  scatter_t scatter_i,
  output logic     scattered_o,
  output logic     scattered_error_o,
  output logic     rx_read_o,
  output rx_beat_t rx_read_beat_o,
  input  beat_t    rx_read_data_i,
  output rx_beat_t rx_released_o,

  input  logic        cq_request_valid_i,
  output logic        cq_request_ready_o,
  input  cq_request_t cq_request_i,
  output logic        cq_failure_valid_o,
  input  logic        cq_failure_ready_i,
  output qp_t         cq_failure_qp_o,

  input  counts_t counts_i,
  output logic    busy_o
);
  // The largest tables that clear themselves are the events' and the keys'.
  localparam int unsigned ClearCycles = (8 * NumQps > NumKeys ? 8 * NumQps : NumKeys) + 8;

  counts_t control_counts, key_counts, read_counts, write_counts, cq_counts, reporter_counts;
  logic control_busy, registers_busy, key_busy, read_busy, gather_busy, write_busy, cq_busy;

  // ---- Control ----

  register_t write_register, read_register;
  logic [31:0] write_data, read_data;
  logic write, read, read_done, cq_doorbell_valid, cq_doorbell_ready;
  logic writes_cores, reads_cores, host_valid, host_ready, host_cq_valid, host_cq_ready;
  doorbell_t       host_doorbell;
  arguments_t      arguments;
  command_status_t command_status;
  command_result_e key_answer, cq_answer;
  logic start_command, running, key_answer_valid, cq_answer_valid, drained;
  event_word_t oldest_event;
  notice_t     cq_event;
  cq_report_t  cq_report;
  logic take_event, cq_event_valid;

  control_port u_control (
    .rst_ni             (rst_ni || resetting_i),
    .doorbell_valid_o   (host_valid),
    .doorbell_ready_i   (host_ready),
    .cq_doorbell_valid_o(host_cq_valid),
    .cq_doorbell_ready_i(host_cq_ready),
    .doorbell_o         (host_doorbell),
    .write_o            (write),
    .write_ready_i      (!writes_cores || core_answer_i.write_ready),
    .write_register_o   (write_register),
    .write_data_o       (write_data),
    .read_o             (read),
    .read_register_o    (read_register),
    .read_done_i        (reads_cores ? core_answer_i.read_done : read_done),
    .read_data_i        (reads_cores ? core_answer_i.read_data : read_data),
    .counts_o           (control_counts),
    .busy_o             (control_busy),
    .*
  );

  doorbell_merge u_doorbells (
    .host_valid_i       (host_valid),
    .host_ready_o       (host_ready),
    .host_cq_valid_i    (host_cq_valid),
    .host_cq_ready_o    (host_cq_ready),
    .host_i             (host_doorbell),
    .cq_doorbell_valid_o(cq_doorbell_valid),
    .cq_doorbell_ready_i(cq_doorbell_ready),
    .*
  );

  assign writes_cores = write_register >= RegCoreCount;
  assign reads_cores  = read_register >= RegCoreCount;
  assign core_access_o = {
    write && writes_cores, write_register, write_data, read && reads_cores, read_register
  };

  registers #(.NumQps(NumQps), .NumCqs(NumCqs), .NumKeys(NumKeys)) u_registers (
    .write_i         (write),
    .write_register_i(write_register),
    .write_data_i    (write_data),
    .read_i          (read),
    .read_register_i (read_register),
    .read_done_o     (read_done),
    .read_data_o     (read_data),
    .mac_o           (port_address_o.mac),
    .raw_target_o    (port_address_o.raw),
    .command_o       (start_command),
    .arguments_o     (arguments),
    .command_status_i(command_status),
    .cq_report_i     (cq_report),
    .event_i         (oldest_event),
    .take_event_o    (take_event),
    .counts_i        (counts_i | control_counts | key_counts | read_counts | write_counts
                      | cq_counts | reporter_counts),
    .busy_o          (registers_busy),
    .*
  );

  assign {qp_path_o, qp_config_o} = arguments;

  command_sequencer #(.ClearCycles(ClearCycles)) u_commands (
    .start_i           (start_command),
    .code_i            (write_data),
    .wanted_state_i    (qp_config_o.state),
    .status_o          (command_status),
    .command_o         (qp_command_o),
    .running_o         (running),
    .key_answer_valid_i(key_answer_valid),
    .key_answer_i      (key_answer),
    .cq_answer_valid_i (cq_answer_valid),
    .cq_answer_i       (cq_answer),
    .drained_i         (drained),
    .*
  );

  key_commands #(.NumKeys(NumKeys)) u_keys (
    .create_i      (running && qp_command_o == CommandCreateKey),
    .destroy_i     (running && qp_command_o == CommandDestroyKey),
    .config_i      (key_config_t'(arguments)),
    .answer_valid_o(key_answer_valid),
    .answer_o      (key_answer),
    .counts_o      (key_counts),
    .busy_o        (key_busy),
    .*
  );

  assign member_valid_o = running && qp_command_o == CommandSetMember;
  assign member_o       = member_config_t'(arguments);

  address_table u_addresses (
    .set_i   (running && qp_command_o == CommandSetAddress),
    .config_i(address_config_t'(arguments)),
    .locals_o(port_address_o.locals),
    .*
  );

  rule_table u_rules (
    .set_i   (running && qp_command_o == CommandSetRule),
    .config_i(rule_config_t'(arguments)),
    .rules_o (port_address_o.rules),
    .*
  );

  event_queue #(.NumQps(NumQps)) u_events (
    .cq_event_valid_i(cq_event_valid),
    .cq_event_i      (cq_event),
    .take_i          (take_event),
    .event_o         (oldest_event),
    .*
  );

  // ---- Reads ----

  burst_t burst;
  logic burst_valid, burst_ready, burst_line_valid;

  gather u_gather (
    .burst_valid_o(burst_valid),
    .burst_ready_i(burst_ready),
    .burst_o      (burst),
    .line_valid_i (burst_line_valid),
    .line_i       (line_o),
    .busy_o       (gather_busy),
    .*
  );

  read_port u_reads (
    .burst_valid_i     (burst_valid),
    .burst_ready_o     (burst_ready),
    .burst_i           (burst),
    .burst_line_valid_o(burst_line_valid),
    .counts_o          (read_counts),
    .busy_o            (read_busy),
    .*
  );

  // ---- Writes ----

  cq_write_t cq_write;
  receipt_t  receipt;
  cq_t failed_cq, overrun_cq;
  logic cq_write_valid, cq_write_ready, receipt_valid, receipt_ready, receipt_error;
  logic failed, overrun;

  completion_queues #(.NumCqs(NumCqs)) u_cqs (
    .time_ns_i       (time_ns_i[31:0]),
    .clock_ns_i      (clock_o.ns),
    .request_valid_i (cq_request_valid_i),
    .request_ready_o (cq_request_ready_o),
    .request_i       (cq_request_i),
    .doorbell_valid_i(cq_doorbell_valid),
    .doorbell_ready_o(cq_doorbell_ready),
    .doorbell_i      (doorbell_o),
    .create_i        (running && qp_command_o == CommandCreateCq),
    .destroy_i       (running && qp_command_o == CommandDestroyCq),
    .move_i          (running && qp_command_o == CommandMoveCq),
    .inspect_i       (running && qp_command_o == CommandInspectCq),
    .config_i        (cq_config_t'(arguments)),
    .answer_valid_o  (cq_answer_valid),
    .answer_o        (cq_answer),
    .report_o        (cq_report),
    .failed_i        (failed),
    .failed_cq_i     (failed_cq),
    .overrun_o       (overrun),
    .overrun_cq_o    (overrun_cq),
    .write_valid_o   (cq_write_valid),
    .write_ready_i   (cq_write_ready),
    .write_o         (cq_write),
    .counts_o        (cq_counts),
    .busy_o          (cq_busy),
    .*
  );

  write_port u_writes (
    .cq_write_valid_i(cq_write_valid),
    .cq_write_ready_o(cq_write_ready),
    .cq_write_i      (cq_write),
    .receipt_valid_o (receipt_valid),
    .receipt_ready_i (receipt_ready),
    .receipt_o       (receipt),
    .receipt_error_o (receipt_error),
    .counts_o        (write_counts),
    .busy_o          (write_busy),
    .*
  );

  completion_reporter u_reporter (
    .receipt_valid_i(receipt_valid),
    .receipt_ready_o(receipt_ready),
    .receipt_i      (receipt),
    .receipt_error_i(receipt_error),
    .failed_o       (failed),
    .failed_cq_o    (failed_cq),
    .overrun_i      (overrun),
    .overrun_cq_i   (overrun_cq),
    .event_valid_o  (cq_event_valid),
    .event_o        (cq_event),
    .drained_o      (drained),
    .counts_o       (reporter_counts),
    .*
  );

  assign busy_o = control_busy || registers_busy || command_status.busy || key_busy || gather_busy
      || read_busy || cq_busy || write_busy || cq_failure_valid_o;
endmodule
