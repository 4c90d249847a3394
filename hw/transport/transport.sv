// The QP state machine, and the two paths that it governs.
module transport
  import abi_pkg::*;
  import descriptor_pkg::*;
  import engine_pkg::*;
  import transport_pkg::*;
#(
  parameter int unsigned NumQps  = 1024,
  parameter int unsigned NumCqs  = 1024,
  parameter int unsigned NumKeys = 4096
) (
  input  logic                         clk_i,
  input  logic                         rst_ni,
  input  logic [63:0]                  time_ns_i,
  output logic [63:0]                  wake_at_o,
  input  clock_t                       clock_i,
  input  port_address_t                port_address_i,
  input  port_config_t                 port_config_i,
  input  logic        [Priorities-1:0] paused_i,
  output flow_news_t                   flow_news_o,
  input  logic                         order_valid_i,
  output logic                         order_ready_o,
  input  flow_order_t                  order_i,
  input  logic                         probe_valid_i,
  output logic                         probe_ready_o,
  input  probe_order_t                 probe_i,
  input  key_update_t                  key_update_i,
  output logic        [KeyEditors-1:0] edit_valid_o,
  output key_edit_t   [KeyEditors-1:0] edit_o,
  input  logic        [KeyEditors-1:0] edit_done_i,
  input  logic                         edit_ok_i,
  input  logic                         doorbell_valid_i,
  output logic                         doorbell_ready_o,
  input  doorbell_t                    doorbell_i,
  input  logic                         qp_command_valid_i,
  input  command_e                     qp_command_i,
  input  qp_config_t                   qp_config_i,
  input  path_t                        path_i,
  input  logic                         member_valid_i,
  input  member_config_t               member_i,
  output logic                         qp_answer_valid_o,
  output qp_answer_t                   qp_answer_o,
  output reports_t                     reports_o,
  input  logic                         drain_i,
  output logic                         notice_valid_o,
  input  logic                         notice_ready_i,
  output notice_t                      notice_o,
  input  logic                         cq_failure_valid_i,
  output logic                         cq_failure_ready_o,
  input  qp_t                          cq_failure_qp_i,
  output logic       [RingReaders-1:0] line_read_valid_o,
  input  logic       [RingReaders-1:0] line_read_ready_i,
  output line_read_t [RingReaders-1:0] line_read_o,
  input  logic       [RingReaders-1:0] line_valid_i,
  input  line_t                        line_i,
  output logic                         gather_valid_o,
  input  logic                         gather_ready_i,
  output gather_t                      gather_o,
  output logic                         inline_valid_o,
  input  logic                         inline_ready_i,
  output beat_t                        inline_o,
  input  logic                         gathered_valid_i,
  output logic                         gathered_ready_o,
  input  logic                         gathered_error_i,
  input  logic                         fetched_valid_i,
  output logic                         fetched_ready_o,
  input  beat_t                        fetched_i,
  output logic                         payload_valid_o,
  input  logic                         payload_ready_i,
  output beat_t                        payload_o,
  output logic                         tx_packet_valid_o,
  input  logic                         tx_packet_ready_i,
  output tx_packet_t                   tx_packet_o,
  input  logic                         rx_packet_valid_i,
  output logic                         rx_packet_ready_o,
  input  rx_packet_t                   rx_packet_i,
  output logic                         scatter_valid_o,
  input  logic                         scatter_ready_i,
  output scatter_t                     scatter_o,
  input  logic                         scattered_i,
  input  logic                         scattered_error_i,
  output logic                         cq_request_valid_o,
  input  logic                         cq_request_ready_i,
  output cq_request_t                  cq_request_o,
  output counts_t                      counts_o,
  output logic                         busy_o
);
  qp_update_t update;
  oldest_update_t oldest;
  mark_update_t mark;
  sent_update_t sent;
  index_update_t answered;
  logic [1:0] nudge_valid, nudge_ready, failure_valid, failure_ready;
  nudge_t [1:0] nudge;
  failure_t transmit_failure, receive_failure, cq_failure;
  logic answer_valid, answer_ready, record_valid, record_ready, report_valid, report_ready;
  answer_t answer;
  tagged_record_t record;
  report_t report;
  logic rings_send, send_doorbell_ready, receive_doorbell_ready;
  counts_t control_counts, transmit_counts, receive_counts;
  logic [2:0] busy;
  logic signal_valid, signal_ready, setting_rate;
  signal_t signal;
  window_update_t window;
  logic [63:0] transmit_wake_at, receive_wake_at;

  assign rings_send = doorbell_i.kind != DoorbellReceive;
  assign doorbell_ready_o = rings_send ? send_doorbell_ready : receive_doorbell_ready;
  assign cq_failure = '{
      qp: cq_failure_qp_i,
      cause: '{origin: FailureOriginCompletionQueue, status: StatusSuccess},
      notify: 1'b1,
      kind: EventKindQpFatal,
      owes: 1'b0
  };

  qp_control #(.NumQps(NumQps), .NumCqs(NumCqs), .Failures(3)) u_control (
    .command_valid_i(qp_command_valid_i),
    .command_i      (qp_command_i),
    .settings_i     (qp_config_i),
    .hold_i         (setting_rate),
    .change_o       (flow_news_o.change),
    .answer_valid_o (qp_answer_valid_o),
    .answer_o       (qp_answer_o),
    .failure_valid_i({cq_failure_valid_i, failure_valid}),
    .failure_ready_o({cq_failure_ready_o, failure_ready}),
    .failure_i      ({cq_failure, receive_failure, transmit_failure}),
    .update_o       (update),
    .report_o       (reports_o.failure),
    .counts_o       (control_counts),
    .busy_o         (busy[0]),
    .*
  );

  transmit_path #(.NumQps(NumQps), .NumKeys(NumKeys)) u_transmit (
    .update_i        (update),
    .settings_i      (qp_config_i),
    .edit_valid_o    (edit_valid_o[0]),
    .edit_o          (edit_o[0]),
    .edit_done_i     (edit_done_i[0]),
    .doorbell_valid_i(doorbell_valid_i && rings_send),
    .doorbell_ready_o(send_doorbell_ready),
    .read_valid_o    (line_read_valid_o[0]),
    .read_ready_i    (line_read_ready_i[0]),
    .read_o          (line_read_o[0]),
    .line_valid_i    (line_valid_i[0]),
    .packet_valid_o  (tx_packet_valid_o),
    .packet_ready_i  (tx_packet_ready_i),
    .packet_o        (tx_packet_o),
    .failure_valid_o (failure_valid[0]),
    .failure_ready_i (failure_ready[0]),
    .failure_o       (transmit_failure),
    .oldest_i        (oldest),
    .mark_i          (mark),
    .nudge_valid_i   (nudge_valid),
    .nudge_ready_o   (nudge_ready),
    .nudge_i         (nudge),
    .answer_valid_i  (answer_valid),
    .answer_ready_o  (answer_ready),
    .answer_i        (answer),
    .answered_o      (answered),
    .sent_o          (sent),
    .record_valid_o  (record_valid),
    .record_ready_i  (record_ready),
    .record_o        (record),
    .report_valid_o  (report_valid),
    .report_ready_i  (report_ready),
    .report_o        (report),
    .ring_report_o   (reports_o.ring),
    .signal_valid_i  (signal_valid),
    .signal_ready_o  (signal_ready),
    .signal_i        (signal),
    .departed_o      (flow_news_o.departed),
    .repeated_o      (flow_news_o.repeated),
    .window_o        (window),
    .setting_rate_o  (setting_rate),
    .wake_at_o       (transmit_wake_at),
    .counts_o        (transmit_counts),
    .busy_o          (busy[1]),
    .*
  );

  receive_path #(.NumQps(NumQps), .NumKeys(NumKeys)) u_receive (
    .update_i        (update),
    .settings_i      (qp_config_i),
    .edit_valid_o    (edit_valid_o[1]),
    .edit_o          (edit_o[1]),
    .edit_done_i     (edit_done_i[1]),
    .doorbell_valid_i(doorbell_valid_i && !rings_send),
    .doorbell_ready_o(receive_doorbell_ready),
    .packet_valid_i  (rx_packet_valid_i),
    .packet_ready_o  (rx_packet_ready_o),
    .packet_i        (rx_packet_i),
    .read_valid_o    (line_read_valid_o[RingReaders-1:1]),
    .read_ready_i    (line_read_ready_i[RingReaders-1:1]),
    .read_o          (line_read_o[RingReaders-1:1]),
    .line_valid_i    (line_valid_i[RingReaders-1:1]),
    .failure_valid_o (failure_valid[1]),
    .failure_ready_i (failure_ready[1]),
    .failure_o       (receive_failure),
    .oldest_o        (oldest),
    .mark_o          (mark),
    .nudge_valid_o   (nudge_valid),
    .nudge_ready_i   (nudge_ready),
    .nudge_o         (nudge),
    .answer_valid_o  (answer_valid),
    .answer_ready_i  (answer_ready),
    .answer_o        (answer),
    .answered_i      (answered),
    .sent_i          (sent),
    .window_i        (window),
    .signal_valid_o  (signal_valid),
    .signal_ready_i  (signal_ready),
    .signal_o        (signal),
    .arrived_o       (flow_news_o.arrived),
    .wake_at_o       (receive_wake_at),
    .record_valid_i  (record_valid),
    .record_ready_o  (record_ready),
    .record_i        (record),
    .report_valid_i  (report_valid),
    .report_ready_o  (report_ready),
    .report_i        (report),
    .ack_report_o    (reports_o.ack),
    .receive_report_o(reports_o.receive),
    .drop_report_o   (reports_o.drop),
    .counts_o        (receive_counts),
    .busy_o          (busy[2]),
    .*
  );

  earliest #(.Times(2)) u_wake (
    .clk_i,
    .times_i({transmit_wake_at, receive_wake_at}),
    .time_o (wake_at_o)
  );

  assign counts_o = control_counts | transmit_counts | receive_counts;
  assign busy_o   = busy != '0;
endmodule
