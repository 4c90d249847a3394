// Keeps each QP's pending acknowledgement, so that receiving never waits for the link. A newer one
// replaces it, which is all the coalescing there is. It leaves only once the QP's queued READ
// responses have, since it would otherwise tell the requester that they were lost. While its
// priority is paused, it goes round the queue.
// One event per cycle.
module acker
  import abi_pkg::*;
  import engine_pkg::*;
  import roce_pkg::*;
  import transport_pkg::*;
#(
  parameter int unsigned NumQps = 2
) (
  input  logic          clk_i,
  input  logic          rst_ni,
  input  qp_update_t    update_i,
  input  qp_config_t    settings_i,
  input  path_t         path_i,
  input  logic [Priorities-1:0] paused_i,
  input  logic          answer_valid_i,
  output logic          answer_ready_o,
  input  answer_t       answer_i,
  input  index_update_t answered_i,
  output logic          answered_ready_o,
  output index_update_t answered_o,  // Passed on to the responder, as it is taken.
  output logic          ack_valid_o,
  input  logic          ack_ready_i,
  output ack_t          ack_o,
  output repeated_t     repeated_o,
  output logic          busy_o
);
  // Cycles between acknowledgements. They leave the peer's completer time for each one.
  localparam int unsigned SameQpGap = 16, OtherQpGap = 4;

  typedef enum logic [1:0] {
    Answer,
    Answered,
    Turn
  } origin_e;

  typedef struct packed {
    logic        pending;
    syndrome_t   syndrome;
    psn_t        psn;
    msn_t        msn;
    ring_index_t queued;    // In the response ring.
    ring_index_t answered;
  } context_t;

  logic [2:0] offered;
  logic [1:0] source;
  logic take, waiting_valid, ack_room, turn_q, valid_q, nak_waits, is_free, sends;
  logic [4:0] gap_q;
  qp_t waiting, qp, qp_q, last_qp_q;
  origin_e source_q;
  answer_t answer_q;
  ring_index_t answered_q;
  context_t stored, next;
  priority_t qp_priority;

  logic unused;
  assign unused = ^{settings_i, update_i, answer_q.ack.qp};

  assign offered[Answer] = answer_valid_i;
  assign offered[Answered] = answered_i.valid;
  assign offered[Turn] = turn_q;
  assign take = offered != '0 && !update_i.load;
  assign answer_ready_o = take && source == Answer;
  assign answered_ready_o = take && source == Answered;
  assign answered_o = '{valid: answered_ready_o, qp: answered_i.qp, index: answered_i.index};
  assign qp = source == Answer ? answer_i.ack.qp : source == Answered ? answered_i.qp : waiting;

  arbiter #(.Inputs(3)) u_sources (
    .clk_i,
    .rst_ni,
    .request_i(offered),
    .taken_i  (take),
    .grant_o  (source)
  );

  always_ff @(posedge clk_i) begin
    valid_q <= rst_ni && take;
    turn_q <= rst_ni && waiting_valid && ack_room && !(take && source == Turn)
        && gap_q >= 5'(waiting == last_qp_q ? SameQpGap : OtherQpGap);
    if (gap_q < 5'(SameQpGap)) gap_q <= gap_q + 5'd1;
    if (take) begin
      source_q   <= origin_e'(source);
      qp_q       <= qp;
      answer_q   <= answer_i;
      answered_q <= answered_i.index;
      if (source == Turn) begin
        gap_q     <= 5'd2;  // This cycle, and the one that turn_q takes.
        last_qp_q <= waiting;
      end
    end
    if (!rst_ni) begin
      gap_q     <= 5'(SameQpGap);
      last_qp_q <= '0;
    end
  end

  assign nak_waits = stored.pending && stored.syndrome != Acknowledged;

  always_comb begin
    next = stored;
    if (source_q == Answered) next.answered = answered_q;
    if (source_q == Answer) begin
      if (queues_read(answer_q.answer)) begin
        next.queued = stored.queued + 1'b1;
        // The response says all that an earlier answer would, and that must not follow it.
        if (!psn_before(answer_q.ack.psn, stored.psn)) next.pending = 1'b0;
      end else if (answer_q.answer == AnswerNew || !nak_waits) begin
        next.pending  = 1'b1;
        next.syndrome = answer_q.ack.syndrome;
        next.psn      = answer_q.ack.psn;
        next.msn      = answer_q.ack.msn;
      end
    end
    is_free = next.pending && next.queued == next.answered;
    sends   = source_q == Turn && is_free && !paused_i[qp_priority];
    if (sends) next.pending = 1'b0;
  end

  context_ram #(.T(context_t), .Depth(NumQps)) u_contexts (
    .clk_i,
    .load_i       (update_i.load && update_i.side.responder),
    .load_index_i (update_i.side.qp),
    .load_data_i('{
        syndrome: Acknowledged,
        queued: settings_i.first_index,
        answered: settings_i.first_index,
        default: '0
    }),
    .write_i      (valid_q),
    .write_index_i(qp_q),
    .write_data_i (next),
    .read_i       (take),
    .read_index_i (qp),
    .read_data_o  (stored)
  );

  ram #(.T(priority_t), .Depth(NumQps), .IndexBits(QpIndexBits)) u_priorities (
    .clk_i,
    .write_i      (update_i.write_settings),
    .write_index_i(update_i.side.qp),
    .write_data_i (priority_of(path_i)),
    .read_i       (take),
    .read_index_i (qp),
    .read_data_o  (qp_priority)
  );

  assign repeated_o = '{
      valid: valid_q && source_q == Answer && answer_q.answer == AnswerReadAgain,
      qp: qp_q,
      psn: answer_q.ack.psn
  };

  logic unused_several;

  id_queue #(.Ids(NumQps), .IdBits(QpIndexBits)) u_waiting (
    .clk_i,
    .rst_ni,
    .push_i     (valid_q && is_free && !sends),
    .push_id_i  (qp_q),
    .out_valid_o(waiting_valid),
    .out_ready_i(take && source == Turn),
    .out_id_o   (waiting),
    .several_o  (unused_several)
  );

  small_fifo #(.T(ack_t)) u_acks (
    .clk_i,
    .rst_ni,
    .in_valid_i (valid_q && sends),
    .in_ready_o (ack_room),
    .in_i       ('{qp: qp_q, syndrome: stored.syndrome, psn: stored.psn, msn: stored.msn}),
    .out_valid_o(ack_valid_o),
    .out_ready_i(ack_ready_i),
    .out_o      (ack_o)
  );

  always_ff @(posedge clk_i) begin
    if (rst_ni && valid_q && sends) AckHasRoom_A : assert (ack_room);
  end

  assign busy_o = valid_q || waiting_valid || ack_valid_o;
endmodule
