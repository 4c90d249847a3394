// Judges request packets by everything but memory: sequence, opcode, length, rights and resources.
// It makes a job of each, and runs ahead of the key checks. If one of those fails, the placer
// voids the QP's later jobs. It also flushes receive rings.
// Two cycles a packet: one to check, one to decide.
module responder
  import abi_pkg::*;
  import descriptor_pkg::*;
  import engine_pkg::*;
  import receive_pkg::*;
  import roce_pkg::*;
  import transport_pkg::*;
#(
  parameter int unsigned NumQps = 2
) (
  input  logic          clk_i,
  input  logic          rst_ni,
  input  qp_update_t    update_i,
  input  qp_config_t    settings_i,
  input  index_update_t posted_i,
  input  index_update_t answered_i,
  input  logic          request_valid_i,
  output logic          request_ready_o,
  input  rx_packet_t    request_i,
  input  logic          request_dropped_i,
  input  logic          flush_valid_i,
  output logic          flush_ready_o,
  input  qp_t           flush_qp_i,
  input  logic          marker_i,     // A pulse: pass a drain's marker on.
  output logic          job_valid_o,  // Waits for ready.
  input  logic          job_ready_i,
  output receive_job_t  job_o,
  output counts_t       counts_o,
  output logic          busy_o
);
  typedef struct packed {
    mtu_e        mtu;
    logic        remote_write;
    logic        remote_read;
    read_count_t max_reads;
    logic [4:0]  min_rnr_timer;
  } settings_t;

  typedef struct packed {
    psn_t        psn;       // The one expected.
    msn_t        msn;
    logic        nak_sent;  // Later PSNs draw nothing until this one arrives.
    logic        in_send;
    logic        in_write;
    logic [31:0] offset;    // Bytes of the open message so far.
    address_t    address;   // These three are the open WRITE's.
    logic [31:0] rkey;
    logic [31:0] length;
    ring_index_t consumed;  // In the receive ring.
    ring_index_t queued;    // In the response ring.
    ring_index_t repeated;  // Behind the last duplicate READ queued.
    psn_t        read_end;  // Behind the last READ queued.
  } context_t;

  typedef enum logic [1:0] {
    Packet,
    Flush,
    Marker
  } origin_e;

  typedef enum logic [3:0] {
    PassMarker,
    FlushReceive,
    EndFlush,
    Ignore,
    Ahead,
    Duplicate,
    ReadAgain,
    Invalid,
    NotReady,
    Execute
  } action_e;

  // ---- Take an event ----

  logic valid_q, checked_q, acts, free, take, dropped_q, marker_q, flushing_q;
  logic [2:0] offered;
  logic [1:0] origin;
  origin_e origin_q;
  action_e action, action_q;
  rx_packet_t packet;
  qp_t qp, qp_q, flushing_qp_q;

  logic unused;
  assign unused = ^{settings_i, packet};

  assign acts = checked_q && job_ready_i;
  assign free = !valid_q || acts;
  assign offered[Packet] = request_valid_i;
  assign offered[Flush] = flushing_q && !(valid_q && origin_q == Flush);
  assign offered[Marker] = marker_q;
  assign take = free && offered != '0;
  assign request_ready_o = free && origin == Packet;
  assign flush_ready_o = !flushing_q;
  assign qp = origin == Packet ? qp_t'(request_i.qpn) : flushing_qp_q;

  arbiter #(.Inputs(3)) u_origins (
    .clk_i,
    .rst_ni,
    .request_i(offered),
    .taken_i  (take),
    .grant_o  (origin)
  );

  always_ff @(posedge clk_i) begin
    if (free) valid_q <= take;
    checked_q <= valid_q && !acts;
    if (take) begin
      origin_q  <= origin_e'(origin);
      qp_q      <= qp;
      packet    <= request_i;
      dropped_q <= request_dropped_i;
    end
    marker_q <= marker_i || (marker_q && !(take && origin == Marker));
    if (flush_valid_i && flush_ready_o) begin
      flushing_q    <= 1'b1;
      flushing_qp_q <= flush_qp_i;
    end
    if (acts && action_q == EndFlush) flushing_q <= 1'b0;
    if (!rst_ni) begin
      valid_q    <= 1'b0;
      checked_q  <= 1'b0;
      marker_q   <= 1'b0;
      flushing_q <= 1'b0;
    end
  end

  // ---- Check ----

  qp_state_e state;
  settings_t settings;
  context_t stored, next;
  ring_index_t posted, answered;
  logic sends, writes, reads, first, last, needs_receive, has_receive;
  logic opcode_fits, payload_fits, total_fits, read_fits, is_allowed, read_has_room;
  logic [31:0] payload_length, received, received_q;
  psn_t psn_count_q;

  assign sends          = is_send(packet.opcode);
  assign writes         = is_write(packet.opcode);
  assign reads          = packet.opcode == OpReadRequest;
  assign first          = starts_message(packet.opcode);
  assign last           = ends_message(packet.opcode);
  assign needs_receive  = sends || has_immediate(packet.opcode);
  assign has_receive    = stored.consumed != posted;
  assign payload_length = 32'(packet.payload_length);
  assign received       = stored.offset + payload_length;

  always_comb begin
    if (first) opcode_fits = (sends || writes || reads) && !stored.in_send && !stored.in_write;
    else opcode_fits = (sends && stored.in_send) || (writes && stored.in_write);

    if (last) payload_fits = packet.payload_length <= mtu_bytes(settings.mtu);
    else payload_fits = packet.payload_length == mtu_bytes(settings.mtu);

    read_fits = packet.payload_length == '0 && packet.dma_length <= MaxMessageBytes;
    if (reads) total_fits = read_fits;
    else if (sends) total_fits = received <= MaxMessageBytes;
    else if (!first) total_fits = last ? received == stored.length : received < stored.length;
    else if (last) total_fits = payload_length == packet.dma_length;
    else total_fits = payload_length < packet.dma_length && packet.dma_length <= MaxMessageBytes;

    is_allowed = reads ? settings.remote_read && settings.max_reads != '0
        : sends || settings.remote_write;
    // Duplicates do not count: the requester may have had their answers already.
    read_has_room = stored.queued - answered < ring_index_t'(settings.max_reads)
        || stored.queued - stored.repeated < ring_index_t'(settings.max_reads);

    if (origin_q == Marker) action = PassMarker;
    else if (origin_q == Flush)
      action = state == QpStateError && has_receive ? FlushReceive : EndFlush;
    else if (dropped_q || !(state inside {QpStateReadyToReceive, QpStateReadyToSend}))
      action = Ignore;
    else if (psn_before(packet.psn, stored.psn))
      action = reads && read_fits && is_allowed ? ReadAgain : Duplicate;
    else if (packet.psn != stored.psn) action = Ahead;
    else if (!opcode_fits || !payload_fits || !total_fits || !is_allowed) action = Invalid;
    else if (reads && !read_has_room) action = Invalid;
    else if (needs_receive && !has_receive) action = NotReady;
    else action = Execute;
  end

  always_ff @(posedge clk_i) begin
    if (valid_q && !checked_q) begin
      action_q    <= action;
      received_q  <= received;
      psn_count_q <= reads ? psn_t'(last_packet_of(packet.dma_length, settings.mtu)) : '0;
    end
  end

  // ---- Decide ----

  psn_t end_psn;
  outcome_t outcome;
  logic queues, places;

  assign end_psn = packet.psn + psn_count_q + 1'b1;
  assign queues  = action_q == ReadAgain || (action_q == Execute && reads);
  assign places  = action_q == Execute && !reads;

  always_comb begin
    next = stored;
    outcome = '{
        inert: action_q inside {PassMarker, Ignore},
        marker: action_q == PassMarker,
        side: '{qp: qp_q, responder: 1'b1},
        status: StatusSuccess,
        completes: 1'b0,
        signalled: 1'b1,
        lands_read: 1'b0,
        completion_kind: CompletionKindReceive,
        solicited: packet.solicited,
        index: queues ? stored.queued : stored.consumed,
        length: has_reth(packet.opcode) ? packet.dma_length : received_q,
        immediate: packet.immediate,
        answer: AnswerNone,
        syndrome: Acknowledged,
        psn: packet.psn,
        msn: stored.msn
    };

    case (action_q)
      FlushReceive: begin
        outcome.status    = StatusFlushed;
        outcome.completes = 1'b1;
      end
      Ahead: begin
        next.nak_sent    = 1'b1;
        outcome.answer   = stored.nak_sent ? AnswerNone : AnswerNew;
        outcome.syndrome = nak(NakSequence);
        outcome.psn      = stored.psn;
      end
      Duplicate: begin
        outcome.answer = reads ? AnswerNone : AnswerDuplicate;
        outcome.psn    = stored.psn - 1'b1;
      end
      ReadAgain: begin
        next.repeated  = stored.queued + 1'b1;
        outcome.answer = psn_before(packet.psn, stored.read_end) ? AnswerReadAgain : AnswerRead;
      end
      Invalid: outcome.status = StatusRemoteInvalidRequest;
      NotReady: begin
        next.nak_sent    = 1'b1;
        outcome.answer   = AnswerNew;
        outcome.syndrome = '{kind: AckNotReady, code: settings.min_rnr_timer};
      end
      Execute: begin
        next.psn      = end_psn;
        next.msn      = stored.msn + msn_t'(last);
        next.nak_sent = 1'b0;
        next.in_send  = sends && !last;
        next.in_write = writes && !last;
        next.offset   = last ? '0 : received_q;
        if (first) begin
          next.address = packet.address;
          next.rkey    = packet.rkey;
          next.length  = packet.dma_length;
        end
        outcome.msn       = next.msn;
        outcome.completes = needs_receive && last;
        if (reads) outcome.answer = AnswerRead;
        else if (packet.ack_request) outcome.answer = AnswerNew;
        if (writes) outcome.completion_kind = CompletionKindWriteWithImmediate;
        else if (has_immediate(packet.opcode))
          outcome.completion_kind = CompletionKindReceiveWithImmediate;
      end
      default: ;
    endcase

    if (outcome.completes) next.consumed = stored.consumed + 1'b1;
    if (queues) begin
      next.queued   = stored.queued + 1'b1;
      next.read_end = end_psn;
    end
  end

  assign job_valid_o = acts && action_q != EndFlush;
  assign job_o = '{
      source: places && sends && packet.payload_length != '0 ? SourceReceiveList : SourceDirect,
      units: '0,
      sge_count: '0,
      offset: places ? stored.offset : '0,
      address: first ? packet.address : stored.address,
      key: first ? packet.rkey : stored.rkey,
      placement: '{
          right: queues ? RightRemoteRead : !places ? RightNone
              : sends ? RightLocalWrite : RightRemoteWrite,
          checks_whole: has_reth(packet.opcode),
          payload: '{
              position: packet.payload_position,
              length: origin_q == Packet ? packet.payload_length : '0
          },
          outcome: outcome
      }
  };

  // ---- Tables ----

  logic loads;
  assign loads = update_i.load && update_i.side.responder;

  qp_table #(.T(settings_t), .NumQps(NumQps)) u_table (
    .clk_i,
    .rst_ni,
    .update_i,
    .settings_i('{
        mtu: settings_i.mtu,
        remote_write: settings_i.remote_write,
        remote_read: settings_i.remote_read,
        max_reads: settings_i.max_reads_in,
        min_rnr_timer: settings_i.min_rnr_timer
    }),
    .read_i    (take),
    .qp_i      (qp),
    .state_o   (state),
    .settings_o(settings)
  );

  context_ram #(.T(context_t), .Depth(NumQps)) u_contexts (
    .clk_i,
    .load_i      (loads),
    .load_index_i(update_i.side.qp),
    .load_data_i('{
        psn: settings_i.receive_psn,
        msn: settings_i.first_msn,
        consumed: settings_i.first_index,
        queued: settings_i.first_index,
        repeated: settings_i.first_index,
        read_end: settings_i.receive_psn,
        default: '0
    }),
    .write_i      (acts && !(action_q inside {PassMarker, EndFlush, Ignore})),
    .write_index_i(qp_q),
    .write_data_i (next),
    .read_i       (take),
    .read_index_i (qp),
    .read_data_o  (stored)
  );

  context_ram #(.T(ring_index_t), .Depth(NumQps)) u_posted (
    .clk_i,
    .load_i       (loads && update_i.load_rings),
    .load_index_i (update_i.side.qp),
    .load_data_i  (settings_i.first_index),
    .write_i      (posted_i.valid),
    .write_index_i(posted_i.qp),
    .write_data_i (posted_i.index),
    .read_i       (take),
    .read_index_i (qp),
    .read_data_o  (posted)
  );

  context_ram #(.T(ring_index_t), .Depth(NumQps)) u_answered (
    .clk_i,
    .load_i       (loads),
    .load_index_i (update_i.side.qp),
    .load_data_i  (settings_i.first_index),
    .write_i      (answered_i.valid),
    .write_index_i(answered_i.qp),
    .write_data_i (answered_i.index),
    .read_i       (take),
    .read_index_i (qp),
    .read_data_o  (answered)
  );

  assign counts_o = '{
      rx_requests: acts && action_q == Execute,
      rx_duplicates: acts && action_q inside {Duplicate, ReadAgain},
      rx_out_of_sequence: acts && action_q == Ahead,
      rx_no_receive: acts && action_q == NotReady,
      rx_invalid_requests: acts && action_q == Invalid,
      default: 1'b0
  };
  assign busy_o = valid_q || flushing_q || flush_valid_i;
endmodule
