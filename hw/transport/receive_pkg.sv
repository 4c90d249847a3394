// What the blocks of the receive path hand to each other.
package receive_pkg;
  import abi_pkg::*;
  import descriptor_pkg::*;
  import engine_pkg::*;
  import roce_pkg::*;
  import transport_pkg::*;

  // Payload in the receive buffer. Even that of a dropped packet needs a job, to free it.
  typedef struct packed {
    rx_position_t    position;
    payload_length_t length;
  } payload_t;

  // A packet for the responder. Fields that its opcode lacks hold anything.
  typedef struct packed {
    logic             dropped;  // It only has a part of the receive buffer to free.
    logic             holds_buffer;
    qp_t              qp;
    qp_t              rq;       // Its receive queue: the QP itself, or a shared one.
    opcode_e          opcode;
    logic             solicited;
    logic             ack_request;
    psn_t             psn;      // Or a datagram's source QP number.
    address_t         address;
    logic [31:0]      rkey;
    logic [31:0]      dma_length;
    logic [31:0]      immediate;
    atomic_operands_t operands;
    logic             is_ipv6;
    local_index_t     local_address;
    rx_position_t     ip_position;  // Of a datagram's IP header.
    payload_t         payload;
  } request_t;

  typedef struct packed {
    mtu_e        mtu;
    service_e    service;
    logic        shares;  // Its receives are not its own to flush.
    logic        remote_write;
    logic        remote_read;
    logic        remote_atomic;
    read_count_t max_reads;
    logic [4:0]  min_rnr_timer;
  } responder_settings_t;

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
    logic        holds;     // It has taken a receive, and not completed it.
    ring_index_t held;
    ring_index_t queued;    // In the response ring.
    ring_index_t repeated;  // Just past the last duplicate queued.
    psn_t        read_end;  // Just past the last READ or atomic queued.
    logic        ended_in_read;  // The last request taken was one of those.
    logic        told_established;
    logic        told_end;
    refusal_e    refusal;   // Since the last packet taken.
  } responder_context_t;

  // The next receive of a queue.
  typedef struct packed {
    logic        is_posted;
    logic        is_known;    // Else a shared queue's slot number must be fetched first.
    logic        unreadable;
    logic        runs_low;    // Taking it leaves fewer than the limit.
    ring_index_t index;
  } next_receive_t;

  typedef enum logic [3:0] {
    PassMarker,
    FlushReceive,
    EndFlush,
    TellEnd,
    Ignore,
    Ahead,
    Duplicate,
    ReadAgain,
    Invalid,
    NotReady,
    // These four come before Execute, and the packet is judged again after each.
    AwaitSlot,
    TellEstablished,
    TellLow,
    PlaceIpHeader,
    Execute
  } request_action_e;

  function automatic logic keeps_packet(request_action_e action);
    return action inside {AwaitSlot, TellEstablished, TellLow, PlaceIpHeader};
  endfunction

  typedef struct packed {
    qp_t         qp;
    opcode_e     opcode;
    psn_t        psn;
    syndrome_t   syndrome;
    logic [63:0] value;  // What an atomic found.
    payload_t    payload;
  } response_t;

  typedef enum logic [1:0] {
    CauseResponse,
    CauseReport,
    CauseState,  // The QP has failed, or has begun or ended draining.
    CauseTimer
  } cause_e;

  typedef struct packed {
    cause_e    cause;
    qp_t       qp;
    logic      responds;  // A response, or a report that stands for an acknowledgement.
    logic      edited;    // A report of a bind or an invalidation.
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

  // What follows once a job's writes have been answered.
  typedef struct packed {
    logic             inert;       // Belongs to no QP.
    logic             marker;      // Inert too.
    logic             announces;   // Inert too: raises an event.
    event_kind_e      event_kind;
    logic             unreliable;  // Never answered. A peer's fault costs only its message.
    side_t            side;
    status_e          status;
    logic             completes;  // Uses up the descriptor at `index`.
    logic             signalled;
    logic             lands_read;
    completion_kind_e completion_kind;
    logic             solicited;
    ring_index_t      index;  // In the response ring, for a READ or an atomic.
    logic [31:0]      length;
    logic [31:0]      immediate;
    answer_e          answer;
    syndrome_t        syndrome;
    psn_t             psn;  // Or a datagram's source QP number.
    msn_t             msn;
    local_index_t     local_address;
  } outcome_t;

  // What an unreliable QP survives.
  function automatic logic is_peers_fault(status_e status);
    return status inside {StatusLocalLengthError, StatusRemoteAccessError};
  endfunction

  // What the placer does with a job.
  typedef enum logic [2:0] {
    DeedNone,
    DeedCopy,
    DeedCopyAndInvalidate,
    DeedQueueRead,
    DeedStoreValue,  // What an atomic of our own found.
    DeedCompareSwap,
    DeedFetchAdd,
    DeedReplay
  } deed_e;

  function automatic logic is_atomic_deed(deed_e deed);
    return deed inside {DeedCompareSwap, DeedFetchAdd, DeedReplay};
  endfunction

  function automatic logic has_operands(deed_e deed);
    return deed == DeedStoreValue || is_atomic_deed(deed);
  endfunction

  typedef struct packed {
    deed_e    deed;
    right_e   right;
    logic     checks_whole;  // The key must allow all of the outcome's length.
    logic     continues;     // The message of the side's last job.
    logic     frees;         // The receive buffer, up to the end of the payload.
    payload_t payload;
    outcome_t outcome;
  } placement_t;

  typedef struct packed {
    source_e          source;
    qp_t              rq;         // Whose rings and domain apply.
    logic [2:0]       units;      // Of a send list.
    logic [3:0]       sge_count;  // Of a send list.
    logic [31:0]      offset;
    address_t         address;
    logic [31:0]      key;
    atomic_operands_t operands;
    placement_t       placement;
  } receive_job_t;

  // These are wide and rare, so they go round the scatter lists in a queue of their own.
  typedef struct packed {
    atomic_operands_t operands;
    ring_t            response_ring;
  } atomic_job_t;

  typedef struct packed {
    credentials_t credentials;
    logic [57:0]  response_line;
    placement_t   placement;
  } located_t;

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
