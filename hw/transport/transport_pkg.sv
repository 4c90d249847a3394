// What the whole transport shares: queue pairs, sequence numbers, rings, and what crosses between
// its two paths.
package transport_pkg;
  import abi_pkg::*;
  import engine_pkg::*;
  import roce_pkg::*;

  // ---- Queue pairs ----

  // A QP has two sides. Its requester's side sends from the send ring, and its responder's side
  // from the response ring. The side is the low bit, so that small tables can cut the index.
  typedef struct packed {
    qp_t  qp;
    logic responder;
  } side_t;

  localparam int unsigned SideBits = $bits(side_t);

  // What a QP shows to a memory key.
  typedef struct packed {
    logic [15:0] domain;
    qpn_t        qpn;
  } credentials_t;

  // A load lasts this long. Every context's write port is free in at least one of the cycles.
  localparam int unsigned LoadCycles = 4;

  // Broadcast to every table. It comes with a qp_config_t, unless it only writes the state.
  typedef struct packed {
    logic      write_state;
    logic      write_settings;
    logic      load;        // Gives one side's contexts their starting values.
    logic      load_rings;  // The load is on the way to init.
    logic      turns;       // The state written begins or ends draining.
    logic      ends_life;   // It resets or frees a QP whose contexts had been loaded.
    logic      flushes;     // The QP is in the error state, and its receives may be flushed.
    logic      inspects;    // Asks for the reports of the requester's side and its QP.
    side_t     side;
    qp_state_e state;
  } qp_update_t;

  typedef struct packed {
    failure_origin_e origin;
    status_e         status;
  } failure_cause_t;

  typedef struct packed {
    qp_t            qp;
    failure_cause_t cause;
    logic           notify;  // No completion will tell of it.
    event_kind_e    kind;
    logic           owes;    // A send's completion will. The receives wait for a second failure.
  } failure_t;

  function automatic logic is_connection(service_e service);
    return service inside {ServiceReliable, ServiceUnreliable};
  endfunction

  function automatic logic side_is_live(qp_state_e state, logic responder);
    return state inside {QpStateReadyToSend, QpStateDraining}
        || (responder && state == QpStateReadyToReceive);
  endfunction

  function automatic logic side_runs(qp_state_e state, logic responder);
    return side_is_live(state, responder) || state == QpStateError;
  endfunction

  // ---- Sequence numbers and sizes ----

  // The requester's PSNs have a spare bit, so that a full window of 2^23 compares unambiguously.
  typedef logic [24:0] seq_t;
  typedef logic [22:0] packet_index_t;
  typedef logic [7:0] read_count_t;

  // PSNs wrap: the half of the space behind b is its past.
  function automatic logic psn_before(psn_t a, psn_t b);
    return 1'((a - b) >> 23);
  endfunction

  function automatic logic seq_before(seq_t a, seq_t b);
    return 1'((a - b) >> 24);
  endfunction

  function automatic payload_length_t mtu_bytes(mtu_e mtu);
    return 13'd128 << mtu;
  endfunction

  function automatic logic [31:0] bytes_before(packet_index_t packet, mtu_e mtu);
    return {2'b0, packet, 7'b0} << mtu;
  endfunction

  function automatic packet_index_t last_packet_of(logic [31:0] length, mtu_e mtu);
    return length == '0 ? '0 : packet_index_t'((length - 32'd1) >> 7 >> mtu);
  endfunction

  function automatic payload_length_t last_payload_of(logic [31:0] length, mtu_e mtu);
    payload_length_t rest;
    rest = length[12:0] & (mtu_bytes(mtu) - 13'd1);
    return rest == '0 && length != '0 ? mtu_bytes(mtu) : rest;
  endfunction

  // Credits count payload in grains, of which each message takes a whole number.
  localparam int unsigned GrainBits = 5;
  typedef logic [18:0] grains_t;

  function automatic grains_t grains_of(logic [31:0] bytes);
    return grains_t'(bytes >> GrainBits) + grains_t'(bytes[GrainBits-1:0] != '0);
  endfunction

  // ---- Rings ----

  typedef struct packed {
    logic [51:0] page;  // The device address over 4 KiB.
    logic [3:0]  log2;
  } ring_t;

  function automatic ring_t ring_at(address_t address, logic [3:0] log2);
    return '{page: 52'(address >> 12), log2: log2};
  endfunction

  function automatic ring_index_t ring_slot(logic [3:0] log2, ring_index_t index);
    return index & ~('1 << log2);
  endfunction

  function automatic logic [57:0] ring_line(ring_t ring, ring_index_t index, logic [1:0] stride);
    return {ring.page, 6'b0} + (58'(ring_slot(ring.log2, index)) << stride);
  endfunction

  function automatic logic index_before(ring_index_t a, ring_index_t b);
    return 1'((a - b) >> (RingIndexBits - 1));
  endfunction

  // A doorbell may move a producer forward by at most one ring.
  function automatic logic within_ring(ring_index_t from, ring_index_t to, logic [3:0] log2);
    return to - from <= ring_index_t'(1) << log2;
  endfunction

  function automatic logic [4:0] units_left_in_block(ring_index_t index);
    return 5'(BlockUnits - 32'(index) % BlockUnits);
  endfunction

  // ---- Messages between the transmit and the receive path ----

  typedef enum logic [2:0] {
    NudgeRing,  // The producer has moved to `index`.
    NudgeWake,  // Something that the queue may be parked for has happened.
    NudgePoke,  // The requester must look at the queue, even if there is nothing to fetch.
    NudgeSeek,  // Forget the batches in flight, and fetch from `index`.
    NudgePark,  // The same, after the next wake or poke.
    NudgeTurn
  } nudge_kind_e;

  typedef struct packed {
    nudge_kind_e kind;
    side_t       side;
    ring_index_t index;
    obstacle_e   obstacle;  // Of a park.
  } nudge_t;

  function automatic nudge_t nudge_of(nudge_kind_e kind, side_t side, ring_index_t index);
    return '{kind: kind, side: side, index: index, obstacle: ObstacleNone};
  endfunction

  typedef enum logic [2:0] {
    ReportStarted,  // The oldest unacknowledged packet has left.
    ReportSent,     // An unreliable message has left, up to `psn`.
    ReportEdited,   // The bind or invalidation at `index` is done.
    ReportFault,    // The message that starts at `psn` cannot be sent.
    ReportDrained,
    ReportFlush,
    ReportMarker
  } report_kind_e;

  typedef struct packed {
    report_kind_e kind;
    qp_t          qp;
    seq_t         psn;
    ring_index_t  index;
    status_e      status;
  } report_t;

  typedef struct packed {
    qp_t       qp;
    syndrome_t syndrome;
    psn_t      psn;
    msn_t      msn;
  } ack_t;

  localparam syndrome_t Acknowledged = '{kind: AckPositive, code: '1};  // No credit count.

  function automatic syndrome_t nak(nak_code_e code);
    return '{kind: AckNegative, code: code};
  endfunction

  typedef enum logic [2:0] {
    AnswerNone,
    AnswerNew,        // Replaces the pending acknowledgement.
    AnswerDuplicate,  // The same, unless that is a NAK.
    AnswerRead,       // A response to a READ or an atomic has been queued.
    AnswerReadAgain   // One that makes the responses still queued useless.
  } answer_e;

  typedef struct packed {
    answer_e answer;
    ack_t    ack;
  } answer_t;

  function automatic logic queues_read(answer_e answer);
    return answer inside {AnswerRead, AnswerReadAgain};
  endfunction

  // ---- State that one block owns and others keep a copy of ----

  // The completer's.
  typedef struct packed {
    logic        rewind_epoch;  // Flips to send the requester back.
    logic        hold;          // A receiver-not-ready timer runs.
    logic        failed;
    ring_index_t index;         // Of the oldest descriptor not completed.
    seq_t        message_psn;   // Its first PSN.
    seq_t        psn;           // The oldest not acknowledged.
    read_count_t reads;         // READs and atomics before it.
    grains_t     grains;        // The payload before it.
  } oldest_t;

  typedef struct packed {
    logic    valid;
    qp_t     qp;
    oldest_t oldest;
  } oldest_update_t;

  // The departure stage's.
  typedef struct packed {
    logic        rewind_epoch;  // Of the last packet that came this far.
    seq_t        psn;           // Just past the highest ever sent.
    ring_index_t index;         // Just past its descriptor.
  } sent_t;

  typedef struct packed {
    logic  valid;
    qp_t   qp;
    sent_t sent;
  } sent_update_t;

  typedef struct packed {
    logic        valid;
    qp_t         qp;
    ring_index_t index;
  } index_update_t;

  // The throttle's.
  typedef struct packed {
    logic valid;
    qp_t  qp;
    logic has_window;
  } window_update_t;

  // The finisher's.
  typedef struct packed {
    // READs and atomics landed on the requester's side. On the responder's, the first index of the
    // response ring that is still wanted.
    ring_index_t count;
    logic        refusing;  // The side's own fault ended the connection.
  } mark_t;

  typedef struct packed {
    logic  valid;
    side_t side;
    mark_t mark;
  } mark_update_t;

  /* verilator lint_off UNUSEDSIGNAL */
  function automatic oldest_t first_oldest(qp_config_t settings);
    return '{
        index: settings.first_index,
        message_psn: seq_t'(settings.send_psn),
        psn: seq_t'(settings.send_psn),
        default: '0
    };
  endfunction

  function automatic sent_t first_sent(qp_config_t settings);
    return '{rewind_epoch: 1'b0, psn: seq_t'(settings.send_psn), index: settings.first_index};
  endfunction

  function automatic mark_t first_mark(qp_config_t settings, logic responder);
    return '{count: responder ? settings.first_index : '0, refusing: 1'b0};
  endfunction
  /* verilator lint_on UNUSEDSIGNAL */
endpackage
