// What the transport's blocks hand to each other.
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

  // A load lasts this long. Every context's write port is free in at least one of the cycles.
  localparam int unsigned LoadCycles = 4;

  // Broadcast to every table. It comes with a qp_config_t, unless it only writes the state.
  typedef struct packed {
    logic      write_state;
    logic      write_settings;
    logic      load;        // Gives one side's contexts their starting values.
    logic      load_rings;  // The load is on the way to init.
    side_t     side;
    qp_state_e state;
  } qp_update_t;

  typedef struct packed {
    qp_t         qp;
    logic        notify;  // No completion will tell of it.
    event_kind_e kind;
  } failure_t;

  function automatic logic side_runs(qp_state_e state, logic responder);
    return state inside {QpStateReadyToSend, QpStateError}
        || (responder && state == QpStateReadyToReceive);
  endfunction

  // ---- Sequence numbers and sizes ----

  // The requester's PSNs have a spare bit, so that a full window of 2^23 compares unambiguously.
  typedef logic [24:0] seq_t;
  typedef logic [22:0] packet_index_t;
  typedef logic [7:0] read_count_t;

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

  // A doorbell may move a producer forward by at most one ring.
  function automatic logic within_ring(ring_index_t from, ring_index_t to, logic [3:0] log2);
    return to - from <= ring_index_t'(1) << log2;
  endfunction

  function automatic logic [4:0] units_left_in_block(ring_index_t index);
    return 5'(BlockUnits - 32'(index) % BlockUnits);
  endfunction

  // ---- Send descriptors ----

  typedef struct packed {
    sge_t         first_sge;
    send_header_t header;
  } descriptor_head_t;

  // What completing a descriptor takes.
  typedef struct packed {
    logic          malformed;
    logic          is_pad;
    logic          is_read;
    logic          signalled;
    logic [2:0]    units;  // At least 1 and within its block, even if malformed.
    logic [3:0]    sge_count;
    logic [31:0]   length;
    packet_index_t last_packet;
    logic          one_piece;  // The next two fields are its whole scatter list.
    address_t      address;
    logic [31:0]   key;
  } record_t;

  typedef struct packed {
    qp_t         qp;
    ring_index_t index;
    record_t     record;
  } tagged_record_t;

  // Descriptors are untrusted. `room` is the number of units that may belong to this one.
  /* verilator lint_off UNUSEDSIGNAL */
  function automatic record_t record_of(descriptor_head_t head, logic unreadable, logic responder,
                                        logic [4:0] room, mtu_e mtu);
    send_header_t header;
    /* verilator lint_on UNUSEDSIGNAL */
    logic bad_size, bad_opcode, bad_payload;
    header   = head.header;
    bad_size = unreadable || header.units == '0 || header.units > 3'(MaxDescriptorUnits)
        || 5'(header.units) > room;
    bad_opcode = responder ? header.opcode != WorkOpcodeReadResponse
        : !(header.opcode inside {WorkOpcodePad, WorkOpcodeSend, WorkOpcodeSendWithImmediate,
                                  WorkOpcodeWrite, WorkOpcodeWriteWithImmediate, WorkOpcodeRead});
    if (header.is_inline) begin
      bad_payload = header.opcode == WorkOpcodeRead || header.length[31:8] != '0
          || 9'(header.length[7:0]) > {header.units - 3'd1, 6'd32};
    end else begin
      bad_payload = header.length > MaxMessageBytes
          || 5'(header.sge_count) > {header.units - 3'd1, 2'd2}
          || (header.sge_count == '0 && header.length != '0 && !responder);
    end
    return '{
        malformed: bad_size || bad_opcode || (bad_payload && header.opcode != WorkOpcodePad),
        is_pad: header.opcode == WorkOpcodePad,
        is_read: header.opcode == WorkOpcodeRead,
        signalled: header.signalled,
        units: bad_size ? 3'd1 : header.units,
        sge_count: header.sge_count,
        length: header.length,
        last_packet: last_packet_of(header.length, mtu),
        one_piece: header.length == '0 || head.first_sge.length == header.length,
        address: head.first_sge.address,
        key: head.first_sge.key
    };
  endfunction

  // ---- Scatter-gather lists ----

  // Fetched descriptors wait in a list buffer. Positions count units, with one bit to spare.
  localparam int unsigned ListUnits = 512;
  typedef logic [$clog2(ListUnits):0] list_position_t;

  typedef enum logic [2:0] {
    SourceNone,        // Only frees its units.
    SourceDirect,      // The job itself gives the address and the key.
    SourceSendList,    // Entries behind a send header.
    SourceInline,      // Bytes behind a send header.
    SourceReceiveList
  } source_e;

  // Asks where `length` bytes at `offset` of a message are.
  typedef struct packed {
    source_e         source;
    list_position_t  position;
    list_position_t  end_position;
    logic            frees;  // The buffer up to end_position is not needed again.
    logic [4:0]      slots;  // Entries, or units if inline. At least 1.
    logic [31:0]     offset;
    payload_length_t length;
    address_t        address;
    logic [31:0]     key;
  } walk_t;

  typedef struct packed {
    address_t        address;
    logic [31:0]     key;
    payload_length_t length;
    logic            is_inline;
    logic            unreadable;
    logic            last;
    logic            list_ended;  // The list ended before the bytes did.
  } piece_t;

  // ---- Transmit ----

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
  } nudge_t;

  // Up to a block of whole descriptors.
  typedef struct packed {
    logic        marker;    // No descriptors: the marker of a drain.
    logic        switches;  // The batch before it was another queue's.
    side_t       side;
    logic        fetch_epoch;
    ring_index_t index;
    logic [4:0]  units;
    mtu_e        mtu;
  } batch_t;

  // One descriptor of a batch, or an empty batch. Its index is the descriptor's own.
  typedef struct packed {
    logic           marker;
    logic           switches;
    side_t          side;
    logic           fetch_epoch;
    ring_index_t    index;
    mtu_e           mtu;
    logic           present;
    list_position_t position;
    record_t        record;
    logic           is_write;
    logic           has_immediate;
    logic           fence;
    logic           solicited;
    logic           is_inline;
    address_t       remote_address;
    logic [31:0]    remote_key;
    logic [31:0]    immediate;  // The MSN, in a READ response.
    psn_t           response_psn;
  } work_t;

  typedef enum logic [1:0] {
    OutgoingPacket,
    OutgoingMalformed,
    OutgoingFlush,
    OutgoingMarker
  } outgoing_kind_e;

  // A packet on its way to the wire, or news that must stay in order with packets.
  typedef struct packed {
    outgoing_kind_e  kind;
    side_t           side;
    logic            rewind_epoch;
    seq_t            psn;
    seq_t            end_psn;
    seq_t            message_psn;
    ring_index_t     index;
    logic [2:0]      units;
    opcode_e         opcode;
    logic            solicited;
    logic            ack_request;
    address_t        address;
    logic [31:0]     rkey;
    logic [31:0]     dma_length;
    logic [31:0]     immediate;  // The MSN, in a READ response.
    payload_length_t payload_length;
  } outgoing_t;

  typedef struct packed {
    walk_t       walk;
    logic [15:0] domain;
    outgoing_t   outgoing;
  } send_job_t;

  typedef struct packed {
    outgoing_t outgoing;
    status_e   status;  // Of fetching its payload.
  } prepared_t;

  typedef enum logic [1:0] {
    ReportStarted,  // The oldest unacknowledged packet has left.
    ReportFault,    // The message that starts at `psn` cannot be sent.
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

  // ---- State that one block owns and others keep a copy of ----

  // The completer's.
  typedef struct packed {
    logic        rewind_epoch;  // Flips to send the requester back.
    logic        hold;          // A receiver-not-ready timer runs.
    logic        failed;
    ring_index_t index;         // Of the oldest descriptor not completed.
    seq_t        message_psn;   // Its first PSN.
    seq_t        psn;           // The oldest not acknowledged.
    read_count_t reads;         // READs before it.
  } oldest_t;

  typedef struct packed {
    logic    valid;
    qp_t     qp;
    oldest_t oldest;
  } oldest_update_t;

  // The departure stage's.
  typedef struct packed {
    logic        rewind_epoch;  // Of the last packet that came this far.
    seq_t        psn;           // Behind the highest ever sent.
    ring_index_t index;         // Behind its descriptor.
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

  // The finisher's: READs landed on the requester's side, and on the responder's the first index
  // of the response ring that is still wanted.
  typedef struct packed {
    logic        valid;
    side_t       side;
    ring_index_t mark;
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

  function automatic ring_index_t first_mark(qp_config_t settings, logic responder);
    return responder ? settings.first_index : '0;
  endfunction
  /* verilator lint_on UNUSEDSIGNAL */

  // ---- Receive ----

  // Payload in the receive buffer. Even that of a dropped packet needs a job, to free it.
  typedef struct packed {
    rx_position_t    position;
    payload_length_t length;
  } payload_t;

  typedef struct packed {
    qp_t       qp;
    opcode_e   opcode;
    psn_t      psn;
    syndrome_t syndrome;
    payload_t  payload;
  } response_t;

  typedef enum logic [1:0] {
    CauseResponse,
    CauseReport,
    CauseErrorState,
    CauseTimer
  } cause_e;

  typedef struct packed {
    cause_e    cause;
    qp_t       qp;
    response_t response;
    report_t   report;
  } completer_event_t;

  // What an event meant, once it has been matched against what is outstanding.
  typedef enum logic [3:0] {
    NewsNone,
    NewsStarted,
    NewsTimeout,
    NewsGap,       // A sequence NAK, or a response that skips an unanswered READ.
    NewsNotReady,
    NewsFatal,
    NewsErrorState
  } news_e;

  typedef struct packed {
    logic [2:0] count;
    logic [2:0] not_ready_count;
  } retry_limits_t;

  typedef struct packed {
    logic [2:0] used;            // Since the last progress.
    logic [2:0] not_ready_used;
    logic       went_back;       // For this gap, so further signs of it mean nothing.
    status_e    fault;           // Of a message that could not be sent, to be reported in its turn.
    seq_t       fault_psn;
  } retries_t;

  typedef enum logic [2:0] {
    AnswerNone,
    AnswerNew,        // Replaces the pending acknowledgement.
    AnswerDuplicate,  // The same, unless that is a NAK.
    AnswerRead,
    AnswerReadAgain   // A READ that makes the responses still queued useless.
  } answer_e;

  // What follows once a job's writes have been answered.
  typedef struct packed {
    logic             inert;   // Belongs to no QP.
    logic             marker;  // Inert too.
    side_t            side;
    status_e          status;
    logic             completes;  // Uses up the descriptor at `index`.
    logic             signalled;
    logic             lands_read;
    completion_kind_e completion_kind;
    logic             solicited;
    ring_index_t      index;  // In the response ring, for a READ request.
    logic [31:0]      length;
    logic [31:0]      immediate;
    answer_e          answer;
    syndrome_t        syndrome;
    psn_t             psn;
    msn_t             msn;
  } outcome_t;

  typedef struct packed {
    right_e   right;         // RightNone writes nothing.
    logic     checks_whole;  // The key must allow all of the outcome's length.
    payload_t payload;
    outcome_t outcome;
  } placement_t;

  typedef struct packed {
    source_e     source;
    logic [2:0]  units;      // Of a send list.
    logic [3:0]  sge_count;  // Of a send list.
    logic [31:0] offset;
    address_t    address;
    logic [31:0] key;
    placement_t  placement;
  } receive_job_t;

  typedef struct packed {
    logic [15:0] domain;
    logic [57:0] response_line;
    placement_t  placement;
  } located_t;

  typedef struct packed {
    answer_e answer;
    ack_t    ack;
  } answer_t;

  function automatic logic queues_read(answer_e answer);
    return answer inside {AnswerRead, AnswerReadAgain};
  endfunction

  // ---- Timers ----

  typedef enum logic [1:0] {
    TimerOff,
    TimerAck,
    TimerNotReady
  } timer_kind_e;

  typedef struct packed {
    qp_t         qp;
    timer_kind_e kind;
    logic [4:0]  code;
  } timer_setting_t;
endpackage
