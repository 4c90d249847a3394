// Turns descriptors into packets: requests from a send ring, responses from a response ring.
// It owns each queue's send cursor, and never waits long for one queue: a queue that cannot go on
// is handed back to the scheduler, and its descriptors are fetched again later.
// Two cycles a packet: one to decide what to do, one to do it. The throttle takes a third between
// them, where a rate, a window, a pause or the time gate applies.
module requester
  import abi_pkg::*;
  import descriptor_pkg::*;
  import engine_pkg::*;
  import transmit_pkg::*;
  import transport_pkg::*;
#(
  parameter int unsigned NumQps = 2
) (
  input  logic             clk_i,
  input  logic             rst_ni,
  input  qp_update_t       update_i,
  input  qp_config_t       settings_i,
  input  path_t            path_i,
  input  logic [63:0]      time_ns_i,
  input  clock_t           clock_i,
  input  port_address_t    port_address_i,
  input  port_config_t     port_config_i,
  input  logic [Priorities-1:0] paused_i,
  input  cost_update_t     cost_i,
  input  window_update_t   window_i,
  input  window_t          window_size_i,
  input  oldest_update_t   oldest_i,
  input  mark_update_t     mark_i,
  input  lane_traffic_t    released_i,
  input  logic             work_valid_i,
  output logic             work_ready_o,
  input  work_t            work_i,
  input  logic             contended_i,
  output logic             switched_o,
  output logic             seek_valid_o,
  input  logic             seek_ready_i,  // Valid waits for ready, on all five streams.
  output nudge_t           seek_o,
  output logic             rest_valid_o,
  input  logic             rest_ready_i,
  output rest_t            rest_o,
  output logic             record_valid_o,
  input  logic             record_ready_i,
  output tagged_record_t   record_o,
  output logic             job_valid_o,
  input  logic             job_ready_i,
  output send_job_t        job_o,
  output logic             body_valid_o,
  input  logic             body_ready_i,
  output descriptor_body_t body_o,
  output logic             edit_valid_o,
  output key_edit_t        edit_o,
  input  logic             edit_done_i,
  input  logic             edit_ok_i,
  output counts_t          counts_o,
  output logic             busy_o
);
  // After this many bytes, a queue steps aside if another waits.
  localparam int unsigned TurnBytesLog2 = 16;
  // A queue that nobody waits behind may block for this many tries before it is parked.
  localparam int unsigned PatienceLog2 = 9;

  typedef struct packed {
    credentials_t credentials;
    read_count_t  max_reads;
  } settings_t;

  work_t work_q;
  logic valid_q, decided_q, throttling_q, acts, finishes, reads_tables, drain_is_owed;
  send_action_e action, action_q;
  side_t read_side;
  qp_state_e state;
  settings_t settings;
  cursor_t cursor, next;
  oldest_t oldest;
  mark_t mark;

  logic unused;
  assign unused = ^{settings_i, work_q.switches};

  assign acts         = decided_q && action_q != DoEdit && !throttling_q && !update_i.turns
      && seek_ready_i && rest_ready_i && record_ready_i && job_ready_i && body_ready_i;
  assign work_ready_o = !valid_q || (acts && finishes);
  assign reads_tables = acts || (!valid_q && work_valid_i);
  assign read_side    = work_ready_o ? work_i.side : work_q.side;
  assign switched_o   = work_valid_i && work_ready_o && work_i.switches;

  always_ff @(posedge clk_i) begin
    if (work_ready_o) valid_q <= work_valid_i;
    if (work_valid_i && work_ready_o) work_q <= work_i;
    decided_q <= valid_q && !acts;
    if (!rst_ni) begin
      valid_q   <= 1'b0;
      decided_q <= 1'b0;
    end
  end

  // ---- Decide ----

  logic [31:0] offset_q;
  payload_length_t payload_length_q;
  logic [TurnBytesLog2:0] turn_bytes_q;
  logic [PatienceLog2:0] tries_q;
  logic responds, binds, is_new, is_new_q, is_last, is_last_q;
  logic reads_spent, pacing, ends_turn_q, turn_over_q, may_wait, is_throttled, is_brief;
  logic is_wait, wait_is_early, wait_is_past, wait_epoch, is_throttled_q, is_gated, is_gated_q;
  logic lanes_in_use, lane_is_shut, lane_has_room, passes_wait, needs_lane, is_held_q, rests_long_q;
  lane_t lane;
  logic [31:0] wait_opens_ns, wait_wake_ns;
  rest_t throttle_rest;
  obstacle_e restraint, restraint_q;
  obstacles_t obstacles, obstacles_q;
  record_t record;
  mtu_e mtu;

  assign record   = work_q.record;
  assign mtu      = work_q.format.mtu;
  assign responds = work_q.side.responder;
  assign binds    = work_q.opcode == WorkOpcodeBind;
  assign is_wait  = work_q.opcode == WorkOpcodeWait;
  assign is_last  = cursor.packet == record.last_packet;
  assign may_wait = !contended_i && !tries_q[PatienceLog2];
  assign is_gated = is_wait || (lanes_in_use && work_q.format.service == ServiceRaw);

  // Whatever goes down the path behind a shut lane must go through it, to stay in order.
  assign passes_wait = is_wait && action_q == DoPass;
  assign needs_lane = is_gated_q && ((passes_wait && !wait_is_past)
      || (lane_is_shut && action_q inside {DoSend, DoPass, DoFlush, DoRefuse, DoAnnounce}));

  send_policy u_policy (
    .work_i       (work_q),
    .state_i      (state),
    .max_reads_i  (settings.max_reads),
    .cursor_i     (cursor),
    .oldest_i     (oldest),
    .mark_i       (mark),
    .drain_owed_i (drain_is_owed),
    .turn_over_i  (turn_over_q),
    .may_wait_i   (may_wait),
    .reads_spent_i(reads_spent && contended_i),
    .action_o     (action),
    .is_new_o     (is_new),
    .obstacles_o  (obstacles)
  );

  always_ff @(posedge clk_i) begin
    throttling_q <= 1'b0;
    if (valid_q && !decided_q) begin
      throttling_q <= is_throttled || is_gated;
      {is_throttled_q, is_gated_q, is_held_q} <= {is_throttled, is_gated, 1'b0};
      restraint_q <= ObstacleNone;
      action_q    <= action;
      is_new_q    <= is_new;
      is_last_q   <= is_last || record.is_read;
      offset_q    <= bytes_before(cursor.packet, mtu);
      ends_turn_q <= turn_bytes_q[TurnBytesLog2] && contended_i;
      obstacles_q <= obstacles;
      if (record.is_read) payload_length_q <= '0;
      else if (is_last) payload_length_q <= last_payload_of(record.length, mtu);
      else payload_length_q <= mtu_bytes(mtu);
    end
    if (throttling_q) begin
      rests_long_q <= passes_wait && wait_is_early;
      if (is_throttled_q && action_q == DoSend && restraint != ObstacleNone) begin
        action_q    <= may_wait && is_brief ? DoWait : DoPark;
        restraint_q <= restraint;
      end else if (passes_wait && wait_is_early) begin
        action_q    <= DoPark;
        restraint_q <= ObstacleTime;
      end else if (needs_lane && !lane_has_room) begin
        action_q    <= may_wait ? DoWait : DoPark;
        restraint_q <= ObstacleTime;
      end else is_held_q <= needs_lane;
    end
    if (edit_done_i) action_q <= edit_ok_i ? DoPass : binds ? DoRefuseBind : DoRefuse;
  end

  assign edit_valid_o = decided_q && action_q == DoEdit;
  assign edit_o = '{
      kind: binds ? EditBind : EditInvalidate,
      qpn: settings.credentials.qpn,
      domain: settings.credentials.domain,
      key: work_q.remote_key,
      address: work_q.remote_address,
      binding: work_q.body[$bits(binding_t)-1:0]
  };

  // ---- Act ----

  logic refuses, hands_back, passes, proceeds, is_blocked, parks, wants_ack;
  walk_t walk;
  outgoing_t outgoing;

  assign refuses = action_q inside {DoRefuse, DoRefuseBind};
  assign hands_back = action_q inside {DoSeek, DoPark} || (refuses && !responds);
  assign passes = action_q inside {DoSkip, DoFlush, DoPass} || (refuses && responds)
      || (action_q == DoSend && is_last_q);
  assign finishes = hands_back || passes || action_q inside {DoMarker, DoDiscard};
  assign proceeds = action_q inside {DoSend, DoEcho, DoSkip, DoPass};
  assign is_blocked = action_q == DoPark
      && (restraint_q != ObstacleNone || (!oldest.hold && state != QpStateDraining));

  packet_maker u_maker (
    .work_i          (work_q),
    .cursor_i        (cursor),
    .action_i        (action_q),
    .is_last_i       (is_last_q),
    .wants_ack_i     (ends_turn_q || wants_ack),
    .finishes_i      (finishes),
    .offset_i        (offset_q),
    .payload_length_i(payload_length_q),
    .walk_o          (walk),
    .opens_ns_i      (wait_opens_ns),
    .is_held_i       (is_held_q),
    .lane_i          (lane),
    .outgoing_o      (outgoing)
  );

  always_comb begin
    next = cursor;
    if (action_q == DoSend) begin
      next.packet = cursor.packet + 1'b1;
      next.psn    = outgoing.end_psn;
      next.reads  = cursor.reads + read_count_t'(record.is_read);
    end
    if (proceeds && is_new_q) next.begun = cursor.index + ring_index_t'(record.units);
    if (action_q == DoEcho) next.echoed = 1'b1;
    if (passes) begin
      next.echoed = 1'b0;
      next.index  = cursor.index + ring_index_t'(record.units);
      next.packet = '0;
    end
    if (hands_back) next.fetch_epoch = !cursor.fetch_epoch;
    if (action_q == DoJump && responds) begin
      next.index  = mark.count;
      next.packet = '0;
    end else if (action_q == DoJump) begin
      next.index        = oldest.index;
      next.packet       = packet_index_t'(oldest.psn - oldest.message_psn);
      next.psn          = oldest.psn;
      next.reads        = oldest.reads;
      next.rewind_epoch = oldest.rewind_epoch;
      next.flushing     = oldest.failed;
    end
  end

  assign job_valid_o  = acts && (finishes || action_q inside {DoSend, DoEcho, DoAnnounce});
  assign job_o        = '{walk: walk, credentials: settings.credentials, outgoing: outgoing};
  assign body_valid_o = acts && outgoing.has_body;
  assign body_o       = work_q.body;

  assign seek_valid_o = acts && hands_back;
  assign seek_o = '{
      kind: action_q == DoSeek ? NudgeSeek : NudgePark,
      side: work_q.side,
      index: cursor.index,
      obstacle: !is_blocked ? ObstacleNone : restraint_q != ObstacleNone ? restraint_q
          : obstacles_q.fence ? ObstacleFence
          : obstacles_q.read_limit ? ObstacleReadLimit : ObstaclePsnWindow
  };
  assign record_valid_o = acts && proceeds && !responds;
  assign record_o = '{qp: work_q.side.qp, index: cursor.index, record: record};

  always_ff @(posedge clk_i) begin
    if (acts) tries_q <= action_q == DoWait ? tries_q + 1'b1 : '0;
    if (acts && action_q == DoSend) begin
      turn_over_q <= ends_turn_q;
      if (!turn_bytes_q[TurnBytesLog2])
        turn_bytes_q <= turn_bytes_q + (TurnBytesLog2 + 1)'(payload_length_q);
    end
    if (!rst_ni || switched_o || seek_valid_o) begin
      turn_over_q  <= 1'b0;
      turn_bytes_q <= '0;
      tries_q      <= '0;
    end
  end

  assign rest_valid_o = parks && restraint_q inside {ObstacleRate, ObstaclePause, ObstacleTime};
  assign rest_o = restraint_q != ObstacleTime ? throttle_rest : '{
      qp: work_q.side.qp,
      for_wait: rests_long_q,
      clock_epoch: wait_epoch,
      wake_ns: rests_long_q ? wait_wake_ns : time_ns_i[31:0],
      default: '0
  };

  wait_judge u_wait (
    .clk_i,
    .clock_i,
    .time_ns_i (time_ns_i[31:0]),
    .measures_i(valid_q && !decided_q && is_wait),
    .due_i     (work_q.remote_address),
    .judges_i  (throttling_q && is_wait),
    .is_early_o(wait_is_early),
    .is_past_o (wait_is_past),
    .epoch_o   (wait_epoch),
    .opens_ns_o(wait_opens_ns),
    .wake_ns_o (wait_wake_ns)
  );

  gate_ledger u_ledger (
    .clk_i,
    .rst_ni,
    .in_use_o  (lanes_in_use),
    .measures_i(valid_q && !decided_q && is_gated),
    .qp_i      (work_q.side.qp),
    .lane_o    (lane),
    .is_shut_o (lane_is_shut),
    .has_room_o(lane_has_room),
    .sent_i('{
        valid: acts && is_held_q,
        lane: lane,
        is_wait: outgoing.is_wait,
        beats: beats_of(outgoing.payload_length)
    }),
    .released_i
  );

  throttle #(.NumQps(NumQps)) u_throttle (
    .read_i          (reads_tables),
    .read_qp_i       (read_side.qp),
    .work_i          (work_q),
    .cursor_i        (cursor),
    .oldest_i        (oldest),
    .is_last_i       (is_last),
    .measures_i      (valid_q && !decided_q),
    .applies_o       (is_throttled),
    .judges_i        (throttling_q && is_throttled_q),
    .offset_i        (offset_q),
    .payload_length_i(payload_length_q),
    .restraint_o     (restraint),
    .is_brief_o      (is_brief),
    .acts_i          (acts),
    .action_i        (action_q),
    .asks_ack_i      (outgoing.ack_request),
    .wants_ack_o     (wants_ack),
    .rest_o          (throttle_rest),
    .*
  );

  // A QP on its own is held back by its READ limit alone.
  read_pacer u_pacer (
    .clk_i,
    .rst_ni,
    .charge_i(acts && action_q == DoSend && record.is_read && contended_i),
    .record_i(record),
    .spent_o (reads_spent),
    .busy_o  (pacing)
  );

  // ---- Tables ----

  qp_table #(.T(settings_t), .NumQps(NumQps)) u_table (
    .clk_i,
    .rst_ni,
    .update_i,
    .settings_i('{
        credentials: '{domain: settings_i.domain, qpn: settings_i.qpn},
        max_reads: settings_i.max_reads_out
    }),
    .read_i    (reads_tables),
    .qp_i      (read_side.qp),
    .state_o   (state),
    .settings_o(settings)
  );

  context_ram #(.T(cursor_t), .Depth(2 * NumQps), .IndexBits(SideBits)) u_cursors (
    .clk_i,
    .load_i       (update_i.load),
    .load_index_i (update_i.side),
    .load_data_i('{
        index: settings_i.first_index,
        begun: settings_i.first_index,
        psn: seq_t'(settings_i.send_psn),
        default: '0
    }),
    .write_i      (acts && !(action_q inside {DoMarker, DoDiscard})),
    .write_index_i(work_q.side),
    .write_data_i (next),
    .read_i       (reads_tables),
    .read_index_i (read_side),
    .read_data_o  (cursor)
  );

  context_ram #(.T(oldest_t), .Depth(NumQps)) u_oldest (
    .clk_i,
    .load_i       (update_i.load && !update_i.side.responder),
    .load_index_i (update_i.side.qp),
    .load_data_i  (first_oldest(settings_i)),
    .write_i      (oldest_i.valid),
    .write_index_i(oldest_i.qp),
    .write_data_i (oldest_i.oldest),
    .read_i       (reads_tables),
    .read_index_i (read_side.qp),
    .read_data_o  (oldest)
  );

  context_ram #(.T(mark_t), .Depth(2 * NumQps), .IndexBits(SideBits)) u_marks (
    .clk_i,
    .load_i       (update_i.load),
    .load_index_i (update_i.side),
    .load_data_i  (first_mark(settings_i, update_i.side.responder)),
    .write_i      (mark_i.valid),
    .write_index_i(mark_i.side),
    .write_data_i (mark_i.mark),
    .read_i       (reads_tables),
    .read_index_i (read_side),
    .read_data_o  (mark)
  );

  // Only read while the QP is draining, so it needs no starting value.
  ram #(.Depth(NumQps), .IndexBits(QpIndexBits), .Forward(1'b1)) u_drains (
    .clk_i,
    .write_i      (update_i.turns || (acts && action_q == DoAnnounce)),
    .write_index_i(update_i.turns ? update_i.side.qp : work_q.side.qp),
    .write_data_i (update_i.turns),
    .read_i       (reads_tables),
    .read_index_i (read_side.qp),
    .read_data_o  (drain_is_owed)
  );

  assign parks = acts && is_blocked;
  assign counts_o = '{
      bad_descriptors: acts && action_q == DoRefuse,
      fence_waits: parks && !responds && obstacles_q.fence,
      read_depth_waits: parks && !responds && obstacles_q.read_limit,
      window_waits: parks && !responds && obstacles_q.window_end,
      rate_waits: parks && restraint_q == ObstacleRate,
      credit_waits: parks && restraint_q == ObstacleCredits,
      pause_waits: parks && restraint_q == ObstaclePause,
      time_waits: parks && restraint_q == ObstacleTime,
      stall_read_pace_cycles: reads_spent,
      turns_yielded: acts && action_q == DoSeek && turn_over_q,
      default: 1'b0
  };
  assign busy_o = valid_q || pacing;
endmodule
