// From a doorbell to a packet for the builder:
//   scheduler -> descriptor_reader -> requester -> payload_fetch -> time_gate -> departure <- acker
// The requester's throttle gets its limits from flow_orders, and its queues back from the waker.
module transmit_path
  import abi_pkg::*;
  import descriptor_pkg::*;
  import engine_pkg::*;
  import transmit_pkg::*;
  import transport_pkg::*;
#(
  parameter int unsigned NumQps  = 2,
  parameter int unsigned NumKeys = 2
) (
  input  logic           clk_i,
  input  logic           rst_ni,
  input  qp_update_t     update_i,
  input  qp_config_t     settings_i,
  input  path_t          path_i,
  input  logic [63:0]    time_ns_i,
  output logic [63:0]    wake_at_o,
  input  clock_t         clock_i,
  input  port_address_t  port_address_i,
  input  port_config_t   port_config_i,
  input  logic [Priorities-1:0] paused_i,
  output logic           setting_rate_o,
  input  logic           order_valid_i,
  output logic           order_ready_o,
  input  flow_order_t    order_i,
  output departed_t      departed_o,
  output repeated_t      repeated_o,
  input  key_update_t    key_update_i,
  output logic           edit_valid_o,
  output key_edit_t      edit_o,
  input  logic           edit_done_i,
  input  logic           edit_ok_i,
  input  logic           doorbell_valid_i,
  output logic           doorbell_ready_o,
  input  doorbell_t      doorbell_i,
  input  logic           drain_i,
  output logic           read_valid_o,
  input  logic           read_ready_i,
  output line_read_t     read_o,
  input  logic           line_valid_i,
  input  line_t          line_i,
  output logic           gather_valid_o,
  input  logic           gather_ready_i,
  output gather_t        gather_o,
  output logic           inline_valid_o,
  input  logic           inline_ready_i,
  output beat_t          inline_o,
  input  logic           gathered_valid_i,
  output logic           gathered_ready_o,
  input  logic           gathered_error_i,
  input  logic           fetched_valid_i,
  output logic           fetched_ready_o,
  input  beat_t          fetched_i,
  output logic           payload_valid_o,
  input  logic           payload_ready_i,
  output beat_t          payload_o,
  output logic           packet_valid_o,
  input  logic           packet_ready_i,
  output tx_packet_t     packet_o,
  output logic           failure_valid_o,
  input  logic           failure_ready_i,
  output failure_t       failure_o,
  // From and to the receive path.
  input  oldest_update_t oldest_i,
  input  mark_update_t   mark_i,
  input  logic   [1:0]   nudge_valid_i,
  output logic   [1:0]   nudge_ready_o,
  input  nudge_t [1:0]   nudge_i,
  input  logic           answer_valid_i,
  output logic           answer_ready_o,
  input  answer_t        answer_i,
  output index_update_t  answered_o,
  input  logic           signal_valid_i,
  output logic           signal_ready_o,
  input  signal_t        signal_i,
  output window_update_t window_o,
  output sent_update_t   sent_o,
  output logic           record_valid_o,
  input  logic           record_ready_i,
  output tagged_record_t record_o,
  output logic           report_valid_o,
  input  logic           report_ready_i,
  output report_t        report_o,
  output ring_report_t   ring_report_o,
  output counts_t        counts_o,
  output logic           busy_o
);
  logic batch_valid, batch_ready, work_valid, work_ready, job_valid, job_ready, contended, switched;
  logic new_seek_valid, new_seek_ready, seek_valid, seek_ready;
  logic prepared_valid, prepared_ready, ack_valid, ack_ready, answered_ready;
  logic new_body_valid, new_body_ready, body_valid, body_ready;
  descriptor_body_t new_body, body;
  logic unit_valid;
  line_t unit;
  batch_t batch;
  work_t work;
  send_job_t job;
  nudge_t new_seek, seek;
  prepared_t prepared;
  ack_t ack;
  index_update_t answered;
  list_position_t freed;
  counts_t scheduler_counts, reader_counts, requester_counts, fetch_counts, departure_counts;
  logic [8:0] busy;
  logic rest_valid, rest_ready, eased_valid, eased_ready, wake_valid, wake_ready, has_budget;
  logic gated_valid, gated_ready, gate_is_shut;
  prepared_t gated;
  lane_traffic_t released;
  rest_t rest;
  qp_t eased;
  nudge_t wake;
  cost_update_t cost;
  window_t window_size;

  scheduler #(.NumQps(NumQps), .Nudges(4)) u_scheduler (
    .nudge_valid_i({wake_valid, seek_valid, nudge_valid_i}),
    .nudge_ready_o({wake_ready, seek_ready, nudge_ready_o}),
    .nudge_i      ({wake, seek, nudge_i}),
    .batch_valid_o(batch_valid),
    .batch_ready_i(batch_ready),
    .batch_o      (batch),
    .unit_valid_o (unit_valid),
    .unit_o       (unit),
    .freed_i      (freed),
    .switched_i   (switched),
    .contended_o  (contended),
    .report_o     (ring_report_o),
    .counts_o     (scheduler_counts),
    .busy_o       (busy[0]),
    .*
  );

  descriptor_reader u_reader (
    .batch_valid_i(batch_valid),
    .batch_ready_o(batch_ready),
    .batch_i      (batch),
    .line_valid_i (unit_valid),
    .line_i       (unit),
    .work_valid_o (work_valid),
    .work_ready_i (work_ready),
    .work_o       (work),
    .counts_o     (reader_counts),
    .busy_o       (busy[1]),
    .*
  );

  requester #(.NumQps(NumQps)) u_requester (
    .work_valid_i(work_valid),
    .work_ready_o(work_ready),
    .work_i      (work),
    .contended_i (contended),
    .switched_o  (switched),
    .seek_valid_o(new_seek_valid),
    .seek_ready_i(new_seek_ready),
    .seek_o      (new_seek),
    .rest_valid_o(rest_valid),
    .rest_ready_i(rest_ready),
    .rest_o      (rest),
    .cost_i      (cost),
    .released_i  (released),
    .window_i    (window_o),
    .window_size_i(window_size),
    .job_valid_o (job_valid),
    .job_ready_i (job_ready && has_budget),
    .job_o       (job),
    .body_valid_o(new_body_valid),
    .body_ready_i(new_body_ready),
    .body_o      (new_body),
    .counts_o    (requester_counts),
    .busy_o      (busy[2]),
    .*
  );

  flow_orders u_orders (
    .cost_o       (cost),
    .window_size_o(window_size),
    .eased_valid_o(eased_valid),
    .eased_ready_i(eased_ready),
    .eased_o      (eased),
    .busy_o       (busy[6]),
    .*
  );

  waker #(.NumQps(NumQps)) u_waker (
    .clock_epoch_i(clock_i.epoch),
    .rest_valid_i (rest_valid),
    .rest_ready_o (rest_ready),
    .rest_i       (rest),
    .eased_valid_i(eased_valid),
    .eased_ready_o(eased_ready),
    .eased_i      (eased),
    .wake_valid_o (wake_valid),
    .wake_ready_i (wake_ready),
    .wake_o       (wake),
    .busy_o       (busy[7]),
    .*
  );

  send_budget u_budget (
    .clk_i,
    .rst_ni,
    .enters_i  (job_valid),
    .entering_i(job.outgoing.payload_length),
    .leaves_i  (prepared_valid && prepared_ready),
    .leaving_i (prepared.outgoing.payload_length),
    .has_room_o(has_budget)
  );

  small_fifo #(.T(nudge_t)) u_seeks (
    .clk_i,
    .rst_ni,
    .in_valid_i (new_seek_valid),
    .in_ready_o (new_seek_ready),
    .in_i       (new_seek),
    .out_valid_o(seek_valid),
    .out_ready_i(seek_ready),
    .out_o      (seek)
  );

  // Paths and operands are wide, so they go round the payload fetch.
  fifo #(.T(descriptor_body_t), .Depth(128)) u_bodies (
    .clk_i,
    .rst_ni,
    .in_valid_i (new_body_valid),
    .in_ready_o (new_body_ready),
    .in_i       (new_body),
    .out_valid_o(body_valid),
    .out_ready_i(body_ready),
    .out_o      (body)
  );

  always_ff @(posedge clk_i) begin
    if (rst_ni && body_ready) BodyIsThere_A : assert (body_valid);
  end

  payload_fetch #(.NumKeys(NumKeys)) u_fetch (
    .line_valid_i    (unit_valid),
    .line_i          (unit),
    .freed_o         (freed),
    .job_valid_i     (job_valid),
    .job_ready_o     (job_ready),
    .job_i           (job),
    .prepared_valid_o(prepared_valid),
    .prepared_ready_i(prepared_ready),
    .prepared_o      (prepared),
    .counts_o        (fetch_counts),
    .busy_o          (busy[3]),
    .*
  );

  time_gate u_gate (
    .time_ns_i  (gate_ns_t'(time_ns_i)),
    .in_valid_i (prepared_valid),
    .in_ready_o (prepared_ready),
    .in_i       (prepared),
    .out_valid_o(gated_valid),
    .out_ready_i(gated_ready),
    .out_o      (gated),
    .released_o (released),
    .is_shut_o  (gate_is_shut),
    .busy_o     (busy[8]),
    .*
  );

  acker #(.NumQps(NumQps)) u_acker (
    .answered_i      (answered),
    .answered_ready_o(answered_ready),
    .ack_valid_o     (ack_valid),
    .ack_ready_i     (ack_ready),
    .ack_o           (ack),
    .busy_o          (busy[4]),
    .*
  );

  departure #(.NumQps(NumQps)) u_departure (
    .prepared_valid_i(gated_valid),
    .prepared_ready_o(gated_ready),
    .prepared_i      (gated),
    .body_ready_o    (body_ready),
    .body_i          (body),
    .ack_valid_i     (ack_valid),
    .ack_ready_o     (ack_ready),
    .ack_i           (ack),
    .answered_ready_i(answered_ready),
    .answered_o      (answered),
    .counts_o        (departure_counts),
    .busy_o          (busy[5]),
    .*
  );

  assign counts_o = scheduler_counts | reader_counts | requester_counts | fetch_counts
      | departure_counts | counts_t'{stall_gate_cycles: gate_is_shut, default: 1'b0};
  assign busy_o = busy != '0;
endmodule
