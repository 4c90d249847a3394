// From a parsed packet to memory, completions and acknowledgements:
//   group_copier -> dispatch -+-> responder -+-> job_merge -> list_fetch -> placer -> finisher
//                             +-> completer -+
//                             +-> notifier
module receive_path
  import abi_pkg::*;
  import descriptor_pkg::*;
  import engine_pkg::*;
  import receive_pkg::*;
  import roce_pkg::*;
  import transport_pkg::*;
#(
  parameter int unsigned NumQps  = 2,
  parameter int unsigned NumKeys = 2
) (
  input  logic             clk_i,
  input  logic             rst_ni,
  input  logic [63:0]      time_ns_i,
  output logic [63:0]      wake_at_o,
  input  port_config_t     port_config_i,
  input  logic [Priorities-1:0] paused_i,
  input  qp_update_t       update_i,
  input  qp_config_t       settings_i,
  input  path_t            path_i,
  input  logic             member_valid_i,
  input  member_config_t   member_i,
  input  key_update_t      key_update_i,
  output logic             edit_valid_o,
  output key_edit_t        edit_o,
  input  logic             edit_done_i,
  input  logic             edit_ok_i,
  input  logic             doorbell_valid_i,
  output logic             doorbell_ready_o,
  input  doorbell_t        doorbell_i,
  input  logic             packet_valid_i,
  output logic             packet_ready_o,
  input  rx_packet_t       packet_i,
  output logic       [3:0] read_valid_o,
  input  logic       [3:0] read_ready_i,
  output line_read_t [3:0] read_o,
  input  logic       [3:0] line_valid_i,
  input  line_t            line_i,
  output logic             scatter_valid_o,
  input  logic             scatter_ready_i,
  output scatter_t         scatter_o,
  input  logic             scattered_i,
  input  logic             scattered_error_i,
  output logic             cq_request_valid_o,
  input  logic             cq_request_ready_i,
  output cq_request_t      cq_request_o,
  output logic             failure_valid_o,
  input  logic             failure_ready_i,
  output failure_t         failure_o,
  // From and to the transmit path.
  output oldest_update_t   oldest_o,
  output mark_update_t     mark_o,
  output logic       [1:0] nudge_valid_o,
  input  logic       [1:0] nudge_ready_i,
  output nudge_t     [1:0] nudge_o,
  output logic             answer_valid_o,
  input  logic             answer_ready_i,
  output answer_t          answer_o,
  input  index_update_t    answered_i,
  input  sent_update_t     sent_i,
  input  window_update_t   window_i,
  input  logic             record_valid_i,
  output logic             record_ready_o,
  input  tagged_record_t   record_i,
  input  logic             report_valid_i,
  output logic             report_ready_o,
  input  report_t          report_i,
  output logic             signal_valid_o,
  input  logic             signal_ready_i,
  output signal_t          signal_o,
  // From and to congestion control.
  input  logic             probe_valid_i,
  output logic             probe_ready_o,
  input  probe_order_t     probe_i,
  output arrived_t         arrived_o,
  output ack_report_t      ack_report_o,
  output receive_report_t  receive_report_o,
  output drop_report_t     drop_report_o,
  output counts_t          counts_o,
  output logic             busy_o
);
  counts_t dispatch_counts, doorbell_counts, responder_counts, completer_counts, placer_counts;
  counts_t group_counts, notifier_counts;
  logic [9:0] busy;
  logic list_is_late;

  // ---- Requests ----

  logic request_valid, request_ready, response_valid, response_ready;
  logic order_valid, order_ready, order, flush_valid, flush_ready, marker;
  logic [1:0] made_valid, made_ready;
  receive_job_t completer_job, responder_job;
  request_t request;
  response_t response;
  index_update_t posted;
  qp_t flush_qp;

  logic arrival_valid, arrival_ready, is_copy, heard, marked;
  syndrome_t syndrome;
  qpn_t arrival_qpn;

  group_copier u_groups (
    .out_valid_o(arrival_valid),
    .out_ready_i(arrival_ready),
    .qpn_o      (arrival_qpn),
    .is_copy_o  (is_copy),
    .counts_o   (group_counts),
    .*
  );

  dispatch #(.NumQps(NumQps)) u_dispatch (
    .packet_valid_i  (arrival_valid),
    .packet_ready_o  (arrival_ready),
    .qpn_i           (arrival_qpn),
    .is_copy_i       (is_copy),
    .request_valid_o (request_valid),
    .request_ready_i (request_ready),
    .request_o       (request),
    .response_valid_o(response_valid),
    .response_ready_i(response_ready),
    .response_o      (response),
    .order_valid_o   (order_valid),
    .order_ready_i   (order_ready),
    .order_o         (order),
    .heard_o         (heard),
    .syndrome_o      (syndrome),
    .marked_o        (marked),
    .report_o        (drop_report_o),
    .counts_o        (dispatch_counts),
    .busy_o          (busy[0]),
    .*
  );

  notifier #(.NumQps(NumQps)) u_notifier (
    .heard_i   (heard),
    .packet_i  (request),
    .syndrome_i(syndrome),
    .marked_i  (marked),
    .counts_o  (notifier_counts),
    .busy_o    (busy[9]),
    .*
  );

  receive_doorbells #(.NumQps(NumQps)) u_doorbells (
    .posted_o     (posted),
    .flush_valid_o(flush_valid),
    .flush_ready_i(flush_ready),
    .flush_qp_o   (flush_qp),
    .counts_o     (doorbell_counts),
    .*
  );

  responder #(.NumQps(NumQps)) u_responder (
    .posted_i       (posted),
    .request_valid_i(request_valid),
    .request_ready_o(request_ready),
    .request_i      (request),
    .flush_valid_i  (flush_valid),
    .flush_ready_o  (flush_ready),
    .flush_qp_i     (flush_qp),
    .marker_i       (marker),
    .read_valid_o   (read_valid_o[2]),
    .read_ready_i   (read_ready_i[2]),
    .read_o         (read_o[2]),
    .line_valid_i   (line_valid_i[2]),
    .job_valid_o    (made_valid[1]),
    .job_ready_i    (made_ready[1]),
    .job_o          (responder_job),
    .report_o       (receive_report_o),
    .counts_o       (responder_counts),
    .busy_o         (busy[1]),
    .*
  );

  // ---- Responses ----

  logic event_valid, event_ready, expired_valid, timer_valid, poke_valid, poke_ready;
  logic lookup, hit, refill, refilling, completer_busy, completer_pauses;
  completer_event_t completer_event;
  qp_t completer_qp, expired_qp, poked_qp;
  ring_index_t lookup_index, sent_index;
  record_t found_record;
  timer_setting_t timer;

  completer_events #(.NumQps(NumQps)) u_events (
    .response_valid_i(response_valid),
    .response_ready_o(response_ready),
    .response_i      (response),
    .expired_valid_i (expired_valid),
    .expired_qp_i    (expired_qp),
    .engaged_i       (completer_busy),
    .engaged_qp_i    (completer_qp),
    .pause_i         (completer_pauses),
    .event_valid_o   (event_valid),
    .event_ready_i   (event_ready),
    .event_o         (completer_event),
    .busy_o          (busy[2]),
    .*
  );

  completer #(.NumQps(NumQps)) u_completer (
    .event_valid_i (event_valid),
    .event_ready_o (event_ready),
    .event_i       (completer_event),
    .qp_o          (completer_qp),
    .lookup_o      (lookup),
    .lookup_index_o(lookup_index),
    .hit_i         (hit),
    .record_i      (found_record),
    .refill_o      (refill),
    .sent_index_o  (sent_index),
    .refilling_i   (refilling),
    .timer_valid_o (timer_valid),
    .timer_o       (timer),
    .poke_valid_o  (poke_valid),
    .poke_ready_i  (poke_ready),
    .job_valid_o   (made_valid[0]),
    .job_ready_i   (made_ready[0]),
    .job_o         (completer_job),
    .pause_o       (completer_pauses),
    .report_o      (ack_report_o),
    .counts_o      (completer_counts),
    .busy_o        (completer_busy),
    .*
  );

  record_cache #(.NumQps(NumQps)) u_records (
    .store_valid_i(record_valid_i),
    .store_ready_o(record_ready_o),
    .store_i      (record_i),
    .lookup_i     (lookup),
    .qp_i         (completer_qp),
    .index_i      (lookup_index),
    .hit_o        (hit),
    .record_o     (found_record),
    .refill_i     (refill),
    .sent_index_i (sent_index),
    .refilling_o  (refilling),
    .read_valid_o (read_valid_o[0]),
    .read_ready_i (read_ready_i[0]),
    .read_o       (read_o[0]),
    .line_valid_i (line_valid_i[0]),
    .*
  );

  timers #(.NumQps(NumQps)) u_timers (
    .set_valid_i    (timer_valid),
    .set_i          (timer),
    .expired_valid_o(expired_valid),
    .expired_qp_o   (expired_qp),
    .busy_o         (busy[3]),
    .*
  );

  small_fifo #(.T(qp_t)) u_pokes (
    .clk_i,
    .rst_ni,
    .in_valid_i (poke_valid),
    .in_ready_o (poke_ready),
    .in_i       (completer_qp),
    .out_valid_o(nudge_valid_o[0]),
    .out_ready_i(nudge_ready_i[0]),
    .out_o      (poked_qp)
  );

  assign nudge_o[0] = nudge_of(NudgePoke, '{qp: poked_qp, responder: 1'b0}, '0);
  assign busy[4]    = completer_busy;

  // ---- Jobs ----

  logic job_valid, job_ready, walk_valid, walk_ready, piece_valid, piece_ready;
  logic outcome_valid, outcome_ready, write_failed, atomic_ready, unused_inline_valid;
  atomic_job_t atomic;
  receive_job_t job;
  walk_t walk;
  located_t located, piece_located;
  piece_t piece;
  outcome_t outcome;
  list_position_t freed;
  beat_t unused_inline;

  job_merge u_merge (
    .clk_i,
    .rst_ni,
    .in_valid_i   (made_valid),
    .in_ready_o   (made_ready),
    .in_i         ({responder_job, completer_job}),
    .order_valid_i(order_valid),
    .order_ready_o(order_ready),
    .order_i      (order),
    .marker_o     (marker),
    .out_valid_o  (job_valid),
    .out_ready_i  (job_ready),
    .out_o        (job),
    .busy_o       (busy[5])
  );

  list_fetch #(.NumQps(NumQps)) u_fetch (
    .job_valid_i   (job_valid),
    .job_ready_o   (job_ready),
    .job_i         (job),
    .read_valid_o  (read_valid_o[1]),
    .read_ready_i  (read_ready_i[1]),
    .read_o        (read_o[1]),
    .freed_i       (freed),
    .out_valid_o   (walk_valid),
    .out_ready_i   (walk_ready),
    .walk_o        (walk),
    .located_o     (located),
    .atomic_ready_i(atomic_ready),
    .atomic_o      (atomic),
    .busy_o        (busy[6]),
    .*
  );

  list_walker #(.T(located_t)) u_walker (
    .line_valid_i  (line_valid_i[1]),
    .freed_o       (freed),
    .in_valid_i    (walk_valid),
    .in_ready_o    (walk_ready),
    .walk_i        (walk),
    .in_i          (located),
    .inline_valid_o(unused_inline_valid),
    .inline_ready_i(1'b1),
    .inline_o      (unused_inline),
    .out_valid_o   (piece_valid),
    .out_ready_i   (piece_ready),
    .piece_o       (piece),
    .out_o         (piece_located),
    .starved_o     (list_is_late),
    .*
  );

  placer #(.NumQps(NumQps), .NumKeys(NumKeys)) u_placer (
    .piece_valid_i  (piece_valid),
    .piece_ready_o  (piece_ready),
    .piece_i        (piece),
    .located_i      (piece_located),
    .atomic_ready_o (atomic_ready),
    .atomic_i       (atomic),
    .read_valid_o   (read_valid_o[3]),
    .read_ready_i   (read_ready_i[3]),
    .read_o         (read_o[3]),
    .line_valid_i   (line_valid_i[3]),
    .outcome_valid_o(outcome_valid),
    .outcome_ready_i(outcome_ready),
    .outcome_o      (outcome),
    .write_failed_o (write_failed),
    .counts_o       (placer_counts),
    .busy_o         (busy[7]),
    .*
  );

  finisher #(.NumQps(NumQps)) u_finisher (
    .outcome_valid_i(outcome_valid),
    .outcome_ready_o(outcome_ready),
    .outcome_i      (outcome),
    .write_failed_i (write_failed),
    .nudge_valid_o  (nudge_valid_o[1]),
    .nudge_ready_i  (nudge_ready_i[1]),
    .nudge_o        (nudge_o[1]),
    .busy_o         (busy[8]),
    .*
  );

  assign counts_o = dispatch_counts | doorbell_counts | responder_counts | completer_counts
      | group_counts | notifier_counts | placer_counts
      | counts_t'{stall_list_cycles: list_is_late, default: 1'b0};
  assign busy_o = busy != '0;
endmodule
