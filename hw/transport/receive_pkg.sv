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
