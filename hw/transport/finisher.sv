// Acts on a job once its data has landed: completes, acknowledges, queues a response, or
// fails the QP. A side's first error goes to its next completion, and later ones are flushes.
// Two-cycle latency, one job per cycle.
module finisher
  import abi_pkg::*;
  import engine_pkg::*;
  import receive_pkg::*;
  import roce_pkg::*;
  import transport_pkg::*;
#(
  parameter int unsigned NumQps = 2
) (
  input  logic         clk_i,
  input  logic         rst_ni,
  input  qp_update_t   update_i,
  input  qp_config_t   settings_i,
  input  logic         outcome_valid_i,
  output logic         outcome_ready_o,
  input  outcome_t     outcome_i,
  input  logic         write_failed_i,
  output mark_update_t mark_o,
  output logic         cq_request_valid_o,
  input  logic         cq_request_ready_i,
  output cq_request_t  cq_request_o,
  output logic         answer_valid_o,
  input  logic         answer_ready_i,
  output answer_t      answer_o,
  output logic         nudge_valid_o,
  input  logic         nudge_ready_i,
  output nudge_t       nudge_o,
  output logic         failure_valid_o,
  input  logic         failure_ready_i,
  output failure_t     failure_o,
  output logic         busy_o
);
  // The response ring's mark trails by about this much at most, so that it never seems ahead.
  localparam ring_index_t MarkLag = ring_index_t'(8 * MaxReads);

  typedef struct packed {
    qpn_t qpn;
    cq_t  send_cq;
    cq_t  receive_cq;
  } settings_t;

  typedef struct packed {
    status_e owed;  // The status of the next completion. Success until the side fails.
    mark_t   mark;
  } context_t;

  outcome_t outcome;
  settings_t settings;
  context_t stored, next;
  status_e fault, owed;
  nak_code_e nak_code;
  event_kind_e event_kind;
  logic valid, write_failed, lookup_ready, has_room, moves, acts, responds, succeeds, fails;
  logic cq_room, answer_room, nudge_room, failure_room, blames_receive, spoils, pays;

  logic unused;
  assign unused = ^{settings_i, update_i};

  assign outcome_ready_o = lookup_ready && !update_i.load;
  assign has_room        = cq_room && answer_room && nudge_room && failure_room;
  assign moves           = valid && has_room;
  assign acts            = moves && !outcome.inert;
  assign responds        = outcome.side.responder;

  stream_register #(.T(logic [$bits(outcome_t):0])) u_lookup (
    .clk_i,
    .rst_ni,
    .in_valid_i (outcome_valid_i && !update_i.load),
    .in_ready_o (lookup_ready),
    .in_i       ({write_failed_i, outcome_i}),
    .out_valid_o(valid),
    .out_ready_i(has_room),
    .out_o      ({write_failed, outcome})
  );

  always_comb begin
    fault = outcome.status;
    if (fault == StatusSuccess && write_failed) begin
      fault = responds && (queues_read(outcome.answer)
          || outcome.completion_kind == CompletionKindWriteWithImmediate)
          ? StatusRemoteOperationError : StatusLocalProtectionError;
    end
    spoils   = stored.owed == StatusSuccess && outcome.unreliable && is_peers_fault(fault);
    succeeds = stored.owed == StatusSuccess && fault == StatusSuccess;
    fails    = stored.owed == StatusSuccess && !(fault inside {StatusSuccess, StatusFlushed})
        && !spoils;
    pays     = outcome.completes && !(stored.owed inside {StatusSuccess, StatusFlushed});

    // A fault that the peer is told of as its own leaves this side's receives blameless.
    blames_receive = !(fault inside {StatusRemoteInvalidRequest, StatusRemoteAccessError,
                                     StatusRemoteOperationError});
    if (stored.owed != StatusSuccess) owed = stored.owed;
    else if (!responds || blames_receive) owed = fault;
    else if (outcome.completes) owed = StatusLocalAccessError;
    else owed = StatusFlushed;

    case (fault)
      StatusRemoteAccessError: {nak_code, event_kind} = {NakRemoteAccess, EventKindQpAccessError};
      StatusRemoteInvalidRequest, StatusLocalLengthError:
      {nak_code, event_kind} = {NakInvalidRequest, EventKindQpInvalidRequest};
      default: {nak_code, event_kind} = {NakRemoteOperation, EventKindQpFatal};
    endcase

    if (spoils) next.owed = StatusSuccess;
    else next.owed = outcome.completes && !succeeds ? StatusFlushed : owed;
    next.mark = stored.mark;
    if (fails) next.mark.refusing = 1'b1;
    if (succeeds && outcome.lands_read) next.mark.count = stored.mark.count + 1'b1;
    if (succeeds && outcome.answer == AnswerReadAgain) next.mark.count = outcome.index;
    if (succeeds && outcome.answer == AnswerRead && outcome.index - stored.mark.count > MarkLag)
      next.mark.count = stored.mark.count + 1'b1;
  end

  assign mark_o = '{valid: acts, side: outcome.side, mark: next.mark};

  small_fifo #(.T(cq_request_t)) u_completions (
    .clk_i,
    .rst_ni,
    .in_valid_i((moves && (outcome.marker || outcome.announces))
        || (acts && outcome.completes && (outcome.signalled || !succeeds))),
    .in_ready_o(cq_room),
    .in_i('{
        barrier: outcome.marker,
        announces: outcome.announces,
        event_kind: outcome.event_kind,
        cq: responds ? settings.receive_cq : settings.send_cq,
        qpn: settings.qpn,
        kind: responds && !succeeds ? CompletionKindReceive : outcome.completion_kind,
        status: owed,
        index: outcome.index,
        solicited: succeeds && outcome.solicited,
        length: succeeds ? outcome.length : '0,
        immediate: succeeds && outcome.completion_kind != CompletionKindReceive
            ? outcome.immediate : '0,
        source_qpn: outcome.unreliable ? outcome.psn : '0,
        local_address: outcome.local_address
    }),
    .out_valid_o(cq_request_valid_o),
    .out_ready_i(cq_request_ready_i),
    .out_o      (cq_request_o)
  );

  small_fifo #(.T(answer_t)) u_answers (
    .clk_i,
    .rst_ni,
    .in_valid_i(acts && responds && !outcome.unreliable
        && (fails || (succeeds && outcome.answer != AnswerNone))),
    .in_ready_o(answer_room),
    .in_i('{
        answer: fails ? AnswerNew : outcome.answer,
        ack: '{
            qp: outcome.side.qp,
            syndrome: fails ? nak(nak_code) : outcome.syndrome,
            psn: outcome.psn,
            msn: outcome.msn
        }
    }),
    .out_valid_o(answer_valid_o),
    .out_ready_i(answer_ready_i),
    .out_o      (answer_o)
  );

  small_fifo #(.T(nudge_t), .Depth(4)) u_nudges (
    .clk_i,
    .rst_ni,
    .in_valid_i (acts && succeeds && (responds ? queues_read(outcome.answer) : outcome.completes)),
    .in_ready_o (nudge_room),
    .in_i       (nudge_of(responds ? NudgeRing : NudgeWake, outcome.side, outcome.index + 1'b1)),
    .out_valid_o(nudge_valid_o),
    .out_ready_i(nudge_ready_i),
    .out_o      (nudge_o)
  );

  small_fifo #(.T(failure_t)) u_failures (
    .clk_i,
    .rst_ni,
    .in_valid_i (acts && (fails || (pays && !responds))),
    .in_ready_o (failure_room),
    .in_i('{
        qp: outcome.side.qp,
        cause: '{origin: responds ? FailureOriginResponder : FailureOriginRequester, status: fault},
        notify: owed == StatusFlushed,
        kind: event_kind,
        owes: !responds && !outcome.completes
    }),
    .out_valid_o(failure_valid_o),
    .out_ready_i(failure_ready_i),
    .out_o      (failure_o)
  );

  ram #(.T(settings_t), .Depth(NumQps), .IndexBits(QpIndexBits)) u_settings (
    .clk_i,
    .write_i      (update_i.write_settings),
    .write_index_i(update_i.side.qp),
    .write_data_i('{
        qpn: settings_i.qpn,
        send_cq: settings_i.send_cq,
        receive_cq: settings_i.receive_cq
    }),
    .read_i       (outcome_valid_i && outcome_ready_o),
    .read_index_i (outcome_i.side.qp),
    .read_data_o  (settings)
  );

  context_ram #(.T(context_t), .Depth(2 * NumQps), .IndexBits(SideBits)) u_contexts (
    .clk_i,
    .load_i       (update_i.load),
    .load_index_i (update_i.side),
    .load_data_i  ('{owed: StatusSuccess, mark: first_mark(settings_i, update_i.side.responder)}),
    .write_i      (acts),
    .write_index_i(outcome.side),
    .write_data_i (next),
    .read_i       (outcome_valid_i && outcome_ready_o),
    .read_index_i (outcome_i.side),
    .read_data_o  (stored)
  );

  assign busy_o = valid || cq_request_valid_o || answer_valid_o || nudge_valid_o || failure_valid_o;
endmodule
