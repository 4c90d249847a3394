// Matches responses with what was sent, and retires descriptors in order. It owns each QP's
// oldest-unacknowledged cursor, its retry counts and its timer.
// Four cycles for a response that ends one descriptor, and two for each further one.
module completer
  import abi_pkg::*;
  import descriptor_pkg::*;
  import engine_pkg::*;
  import receive_pkg::*;
  import roce_pkg::*;
  import transport_pkg::*;
#(
  parameter int unsigned NumQps = 2
) (
  input  logic             clk_i,
  input  logic             rst_ni,
  input  qp_update_t       update_i,
  input  qp_config_t       settings_i,
  input  sent_update_t     sent_i,
  input  window_update_t   window_i,
  input  logic             event_valid_i,
  output logic             event_ready_o,
  input  completer_event_t event_i,
  output qp_t              qp_o,  // The QP at hand, while busy.
  output logic             lookup_o,
  output ring_index_t      lookup_index_o,
  input  logic             hit_i,
  input  record_t          record_i,
  output logic             refill_o,
  output ring_index_t      sent_index_o,
  input  logic             refilling_i,
  output oldest_update_t   oldest_o,
  output logic             timer_valid_o,
  output timer_setting_t   timer_o,
  output logic             poke_valid_o,  // Valid waits for ready, on both outputs.
  input  logic             poke_ready_i,
  output logic             job_valid_o,
  input  logic             job_ready_i,
  output receive_job_t     job_o,
  output logic             pause_o,  // Offer no event.
  output ack_report_t      report_o,
  output counts_t          counts_o,
  output logic             busy_o
);
  typedef struct packed {
    mtu_e          mtu;
    retry_limits_t limits;
    logic [4:0]    timeout;
  } settings_t;

  typedef struct packed {
    oldest_t  oldest;
    retries_t retries;
  } context_t;

  typedef enum logic [2:0] {
    Idle,
    Classify,
    Measure,  // The response against the oldest descriptor's record.
    Refill,
    Retire,
    Conclude
  } step_e;

  step_e step_q;
  completer_event_t event_q;
  response_t response;
  qp_state_e state;
  settings_t settings;
  context_t stored, concluded;
  oldest_t oldest_q;
  retries_t retries_q;
  sent_t sent;
  news_e news_q;
  status_e fatal_status_q;
  logic take, concludes, runs_q, progressed_q, holds_payload_q;
  logic outstanding_q, has_compared_q, fault_is_due_q, fault_is_past_q;

  logic unused;
  assign unused = ^{settings_i, event_q, response.qp};

  assign response      = event_q.response;
  assign concludes     = step_q == Conclude && job_ready_i && poke_ready_i
      && (retries_q.fault == StatusSuccess || has_compared_q);
  assign event_ready_o = step_q == Idle || concludes;
  assign take          = event_valid_i && event_ready_o;
  assign qp_o          = event_q.qp;
  assign sent_index_o  = sent.index;

  // ---- Classify ----

  psn_t distance;
  seq_t arrived_q;  // The peer has every PSN before this one.
  logic is_data, is_ack, is_sequence_nak, is_not_ready, is_error_nak, is_live, walks;
  status_e nak_status;

  assign is_data = response.opcode != OpAcknowledge;
  assign is_ack = !is_data && response.syndrome.kind == AckPositive;
  assign is_not_ready = !is_data && response.syndrome.kind == AckNotReady;
  assign is_sequence_nak = !is_data && response.syndrome == nak(NakSequence);
  assign is_error_nak = !is_data && response.syndrome.kind == AckNegative && !is_sequence_nak;
  assign distance = response.psn - psn_t'(stored.oldest.psn);
  assign is_live = side_is_live(state, 1'b0) && !stored.oldest.failed;
  // A response that overtook an edit's report has retired the edit already.
  assign walks = is_live && (event_q.edited
      ? !index_before(event_q.report.index, stored.oldest.index)
      : event_q.responds && seq_t'(distance) < sent.psn - stored.oldest.psn
          && (is_data || is_ack || is_not_ready || is_sequence_nak || is_error_nak));

  always_comb begin
    case (response.syndrome.code)
      NakInvalidRequest:  nak_status = StatusRemoteInvalidRequest;
      NakRemoteAccess:    nak_status = StatusRemoteAccessError;
      NakRemoteOperation: nak_status = StatusRemoteOperationError;
      default:            nak_status = StatusBadResponse;
    endcase
  end

  // ---- Measure and retire ----

  typedef enum logic [2:0] {
    Pad,
    Edit,
    Covered,  // All of a SEND or WRITE has arrived.
    Partly,
    Skipped,  // The response is beyond an unanswered READ.
    Data,
    Misfit,
    Corrupt   // The ring no longer holds what was sent.
  } match_e;

  match_e match, match_q;
  seq_t end_psn, end_psn_q;
  packet_index_t packet;
  logic [31:0] offset_q;
  logic is_last_q, retires, moves, payload_fits, is_exhausted;

  assign packet       = packet_index_t'(oldest_q.psn - oldest_q.message_psn);
  assign end_psn      = oldest_q.message_psn + seq_t'(record_i.last_packet) + 1'b1;
  assign is_exhausted = oldest_q.index == sent.index;

  always_comb begin
    // A READ that was asked for again starts over with First or Only, so only the end is checked.
    if (record_i.is_atomic) begin
      payload_fits = response.opcode == OpAtomicAcknowledge && response.payload.length == '0;
    end else if (!is_read_response(response.opcode)) payload_fits = 1'b0;
    else if (packet == record_i.last_packet) begin
      payload_fits = ends_message(response.opcode)
          && response.payload.length == last_payload_of(record_i.length, settings.mtu);
    end else begin
      payload_fits = !ends_message(response.opcode)
          && response.payload.length == mtu_bytes(settings.mtu);
    end

    if (is_exhausted || record_i.malformed || record_i.units == '0
        || ring_index_t'(record_i.units) > sent.index - oldest_q.index)
      match = Corrupt;
    else if (record_i.is_pad) match = Pad;
    else if (record_i.is_edit) match = Edit;
    else if (record_i.is_read && arrived_q != oldest_q.psn) match = Skipped;
    else if (arrived_q - oldest_q.message_psn > seq_t'(record_i.last_packet)) match = Covered;
    else if (!is_data) match = Partly;
    else if (record_i.is_read && payload_fits) match = Data;
    else match = Misfit;
  end

  assign moves    = step_q == Retire && job_ready_i;
  assign retires  = match_q == Covered || (match_q == Data && is_last_q);
  assign refill_o = step_q == Measure && !hit_i && !is_exhausted;
  assign lookup_o = step_q == Classify || moves || (step_q == Refill && !refilling_i);
  assign lookup_index_o = step_q == Classify ? stored.oldest.index
      : oldest_q.index + (step_q == Retire ? ring_index_t'(record_i.units) : '0);

  always_ff @(posedge clk_i) begin
    case (step_q)
      Classify: begin
        step_q          <= walks ? Measure : Conclude;
        runs_q          <= side_runs(state, 1'b0)
            && !(event_q.cause == CauseReport && event_q.report.kind == ReportMarker);
        oldest_q        <= stored.oldest;
        retries_q       <= stored.retries;
        progressed_q    <= 1'b0;
        outstanding_q   <= sent.psn != stored.oldest.psn;  // A time-out retires nothing.
        holds_payload_q <= event_q.cause == CauseResponse && response.payload.length != '0;
        arrived_q       <= event_q.edited ? stored.oldest.psn
            : stored.oldest.psn + seq_t'(distance) + seq_t'(is_ack);
        fatal_status_q  <= nak_status;
        news_q          <= NewsNone;
        if (walks && is_sequence_nak) news_q <= NewsGap;
        if (walks && is_not_ready) news_q <= NewsNotReady;
        if (walks && is_error_nak) news_q <= NewsFatal;
        if (event_q.cause == CauseTimer) news_q <= NewsTimeout;
        if (event_q.cause == CauseReport && event_q.report.kind == ReportStarted)
          news_q <= NewsStarted;
        if (event_q.cause == CauseReport && event_q.report.kind == ReportFault) begin
          retries_q.fault     <= event_q.report.status;
          retries_q.fault_psn <= event_q.report.psn;
        end
        if (state == QpStateError) news_q <= NewsErrorState;
      end
      Measure: begin
        step_q    <= refill_o ? Refill : Retire;
        match_q   <= match;
        end_psn_q <= end_psn;
        is_last_q <= packet == record_i.last_packet;
        offset_q  <= bytes_before(packet, settings.mtu);
      end
      Refill: if (!refilling_i) step_q <= Measure;
      Retire: begin
        if (moves) begin
          step_q <= match_q == Pad || (match_q == Edit && !event_q.edited)
              || (match_q == Covered && (is_data || end_psn_q != arrived_q)) ? Measure : Conclude;
          if (retires || match_q inside {Pad, Edit}) oldest_q.index <= lookup_index_o;
          if (retires) begin
            oldest_q.message_psn <= end_psn_q;
            oldest_q.reads       <= oldest_q.reads + read_count_t'(record_i.is_read);
            oldest_q.grains      <= oldest_q.grains + grains_of(record_i.length);
          end
          case (match_q)
            Covered: {progressed_q, oldest_q.psn} <= {1'b1, end_psn_q};
            Data: {progressed_q, holds_payload_q, oldest_q.psn} <= {2'b10, arrived_q + 1'b1};
            Partly, Misfit: begin
              if (arrived_q != oldest_q.psn) {progressed_q, oldest_q.psn} <= {1'b1, arrived_q};
            end
            default: ;
          endcase
          if (match_q == Skipped) news_q <= NewsGap;
          if (match_q inside {Misfit, Corrupt}) begin
            news_q         <= NewsFatal;
            fatal_status_q <= match_q == Misfit ? StatusBadResponse : StatusLocalOperationError;
          end
        end
      end
      default: if (event_ready_o) step_q <= event_valid_i ? Classify : Idle;
    endcase
    if (take) event_q <= event_i;
    if (!rst_ni) step_q <= Idle;
  end

  // ---- Conclude ----

  logic pokes, sets_timer, timed_out, is_marker, is_flush, is_drained, fails, places;
  logic stores_value, frees_payload, has_window;
  status_e status;
  timer_kind_e timer_kind;

  // A fault is rare, so it takes a cycle more in place of a longer path.
  always_ff @(posedge clk_i) begin
    has_compared_q <= step_q == Conclude && !concludes;
    if (step_q == Conclude) begin
      fault_is_due_q  <= retries_q.fault_psn == oldest_q.message_psn;
      fault_is_past_q <= seq_before(retries_q.fault_psn, oldest_q.message_psn);
    end
  end

  retry_policy u_policy (
    .news_i         (news_q),
    .fatal_status_i (fatal_status_q),
    .progressed_i   (progressed_q),
    .outstanding_i  (outstanding_q),
    .fault_is_due_i (fault_is_due_q),
    .fault_is_past_i(fault_is_past_q),
    .sent_epoch_i   (sent.rewind_epoch),
    .limits_i       (settings.limits),
    .retries_i      (retries_q),
    .oldest_i       (oldest_q),
    .retries_o      (concluded.retries),
    .oldest_o       (concluded.oldest),
    .pokes_o        (pokes),
    .status_o       (status),
    .sets_timer_o   (sets_timer),
    .timer_o        (timer_kind),
    .timed_out_o    (timed_out)
  );

  assign is_marker = event_q.cause == CauseReport && event_q.report.kind == ReportMarker;
  assign is_flush = runs_q && event_q.cause == CauseReport && event_q.report.kind == ReportFlush;
  assign is_drained = runs_q && event_q.cause == CauseReport
      && event_q.report.kind == ReportDrained;
  assign fails = runs_q && status != StatusSuccess;
  assign places = step_q == Retire && match_q == Data;
  assign stores_value = places && record_i.is_atomic;
  assign frees_payload = holds_payload_q && (places || step_q == Conclude);

  // The cursor is also published in mid-walk. The requester must see that a descriptor has retired
  // before the host does, and reuses its slot.
  assign oldest_o = '{
      valid: step_q == Measure || (concludes && runs_q),
      qp: event_q.qp,
      oldest: step_q == Measure ? oldest_q : concluded.oldest
  };
  assign poke_valid_o = concludes && runs_q
      && (pokes || event_q.cause == CauseState || (progressed_q && has_window));
  assign timer_valid_o = concludes && (event_q.cause == CauseTimer || (runs_q && sets_timer));
  assign timer_o = '{
      qp: event_q.qp,
      kind: runs_q ? timer_kind : TimerOff,
      code: timer_kind == TimerNotReady ? response.syndrome.code : settings.timeout
  };

  // A failure only sets the status: the flush that follows completes the descriptor with it.
  assign job_valid_o = (moves && match_q inside {Edit, Covered, Data})
      || (concludes && (fails || is_flush || is_drained || is_marker || holds_payload_q));
  assign job_o = '{
      source: places && !record_i.one_piece ? SourceSendList : SourceDirect,
      rq: event_q.qp,
      units: record_i.units,
      sge_count: record_i.sge_count,
      offset: offset_q,
      address: record_i.address,
      key: record_i.key,
      operands: '{swap_or_add: response.value, compare: '0},
      placement: '{
          deed: stores_value ? DeedStoreValue : places ? DeedCopy : DeedNone,
          right: places ? RightLocalWrite : RightNone,
          checks_whole: 1'b0,
          continues: 1'b0,
          frees: frees_payload,
          payload: '{
              position: response.payload.position,
              length: stores_value ? payload_length_t'(AtomicBytes) : response.payload.length
          },
          outcome: '{
              inert: step_q == Conclude && !fails && !is_flush,
              marker: is_marker,
              announces: is_drained,
              event_kind: EventKindQpDrained,
              side: '{qp: event_q.qp, responder: 1'b0},
              status: step_q == Retire ? StatusSuccess : is_flush ? StatusFlushed : status,
              completes: step_q == Retire ? retires || match_q == Edit : is_flush,
              signalled: record_i.signalled,
              lands_read: places && retires,
              completion_kind: CompletionKindSendQueue,
              index: is_flush ? event_q.report.index : oldest_q.index,
              length: record_i.length,
              answer: AnswerNone,
              syndrome: Acknowledged,
              default: '0
          }
      }
  };

  // ---- Tables ----

  logic loads, peeks, classifies;
  qp_t read_qp;

  assign loads      = update_i.load && !update_i.side.responder;
  assign read_qp    = pause_o ? qp_t'(settings_i.qpn) : event_i.qp;
  assign classifies = step_q == Classify && event_q.cause == CauseResponse;

  qp_table #(.T(settings_t), .NumQps(NumQps)) u_table (
    .clk_i,
    .rst_ni,
    .update_i,
    .settings_i('{
        mtu: settings_i.mtu,
        limits: '{count: settings_i.retry_count, not_ready_count: settings_i.rnr_retry},
        timeout: settings_i.service == ServiceReliable ? settings_i.timeout : '0
    }),
    .read_i    (take),
    .qp_i      (event_i.qp),
    .state_o   (state),
    .settings_o(settings)
  );

  context_ram #(.T(context_t), .Depth(NumQps)) u_contexts (
    .clk_i,
    .load_i       (loads),
    .load_index_i (update_i.side.qp),
    .load_data_i  ('{oldest: first_oldest(settings_i), retries: '0}),
    .write_i      (concludes && runs_q),
    .write_index_i(event_q.qp),
    .write_data_i (concluded),
    .read_i       (take || peeks),
    .read_index_i (read_qp),
    .read_data_o  (stored)
  );

  // One cycle late, so that a packet never counts as sent before its report can be seen.
  sent_update_t sent_q;

  always_ff @(posedge clk_i) sent_q <= sent_i;

  context_ram #(.T(sent_t), .Depth(NumQps)) u_sent (
    .clk_i,
    .load_i       (loads),
    .load_index_i (update_i.side.qp),
    .load_data_i  (first_sent(settings_i)),
    .write_i      (sent_q.valid),
    .write_index_i(sent_q.qp),
    .write_data_i (sent_q.sent),
    .read_i       (take || peeks),
    .read_index_i (read_qp),
    .read_data_o  (sent)
  );

  // Read until the last moment: the requester may stop at a window that is younger than the event.
  ram #(.Depth(NumQps), .IndexBits(QpIndexBits), .Forward(1'b1)) u_windows (
    .clk_i,
    .write_i      (window_i.valid),
    .write_index_i(window_i.qp),
    .write_data_i (window_i.has_window),
    .read_i       (busy_o),
    .read_index_i (event_q.qp),
    .read_data_o  (has_window)
  );

  ack_reporter u_reporter (
    .inspected_i (qp_t'(settings_i.qpn)),
    .idle_i      (step_q == Idle),
    .read_o      (peeks),
    .oldest_i    (stored.oldest),
    .retries_i   (stored.retries),
    .sent_i      (sent),
    .response_i  (response),
    .qp_i        (event_q.qp),
    .stray_i     (classifies && !walks),
    .progressed_i(step_q == Conclude && progressed_q),
    .*
  );

  assign counts_o = '{
      rx_stale_responses: classifies && !walks,
      rx_acks: classifies && walks && is_ack,
      rx_sequence_naks: classifies && walks && is_sequence_nak,
      rx_rnr_naks: classifies && walks && is_not_ready,
      rx_error_naks: classifies && walks && is_error_nak,
      rx_read_responses: moves && match_q == Data,
      rx_implied_naks: moves && match_q == Skipped,
      record_misses: refill_o,
      timeouts: concludes && runs_q && timed_out,
      retries_exceeded:
          concludes && fails && status inside {StatusRetryExceeded, StatusRnrRetryExceeded},
      default: 1'b0
  };
  assign busy_o = step_q != Idle;
endmodule
