// What the parts of the congestion core hand to each other.
package congestion_pkg;
  import abi_pkg::*;
  import engine_pkg::*;
  import rv32_pkg::*;

  typedef logic [3:0] slot_t;
  typedef logic [15:0] slot_set_t;
  typedef logic [20:0] rate_t;
  typedef logic [23:0] serial_t;
  typedef logic [CongestionEventTimer:0] event_set_t;

  // A slot's code and data are a bank. The built-in algorithm's comes behind the users'.
  localparam int unsigned Banks = CongestionSlots + 1;
  typedef logic [$clog2(Banks)-1:0] bank_t;

  function automatic bank_t bank_of(slot_t slot);
    return slot == slot_t'(BuiltinSlot) ? bank_t'(CongestionSlots) : slot;
  endfunction

  function automatic logic is_congestion_register(logic [11:0] register);
    return register >> 8 == RegCongestionSlot >> 8;
  endfunction

  // ---- Events ----

  typedef struct packed {
    logic duplicate_read;
    logic out_of_sequence;
    logic not_ready;
    logic probe_sent;
    logic overloaded;
    logic ack_expected;
  } event_flags_t;

  // Moves on whenever a flow starts afresh, so that what was tallied before is not believed.
  typedef logic [3:0] epoch_t;

  // What a flow wants to hear of.
  typedef struct packed {
    logic [23:0] transmit_bytes;
    epoch_t      epoch;
    event_set_t  events;
  } interest_t;

  // One packet or happening.
  typedef struct packed {
    qp_t             qp;
    logic [1:0]      kind;  // Which of its tally's types.
    serial_t         serial;
    event_flags_t    flags;
    payload_length_t bytes;
  } sighting_t;

  // All of one flow and type since its last event.
  typedef struct packed {
    logic [27:0]  bytes;
    logic [15:0]  count;
    event_flags_t flags;
    word_t        first_ns;
    word_t        last_ns;
    serial_t      first_serial;
    serial_t      last_serial;
  } tally_t;

  typedef struct packed {
    qp_t               qp;
    congestion_event_e event_type;
    tally_t            tally;
  } due_t;

  typedef struct packed {
    logic [127:0] words;
    word_t        reply_sent;
    word_t        probe_received;
    word_t        probe_sent;
  } reply_t;

  // ---- Flows ----

  typedef struct packed {
    logic        alive;
    logic [15:0] birth;  // Tells one user of a QP's index from the next.
  } life_t;

  typedef struct packed {
    logic [23:0] qpn;
    logic        governed;
    slot_t       slot;
    logic        probes;
    mtu_e        mtu;
    rate_t       max_rate;
  } flow_settings_t;

  // ---- What an algorithm sees. These two are the C structures, with their first word last. ----

  typedef struct packed {
    reply_t reply;
    word_t  probe_format;
    word_t  max_rate;
    word_t  can_probe;
    word_t  mtu_bytes;
    word_t  slot;
    word_t  qpn;
    word_t  flow;
    word_t  bytes;
    word_t  first_serial;
    word_t  first_time_ns;
    word_t  serial;
    word_t  time_ns;
    word_t  count;
    word_t  flags;
    word_t  type_bit;
  } event_words_t;

  typedef struct packed {
    logic [127:0] probe_words;
    word_t        probe_format;
    word_t        probe;
    word_t        timer_ns;
    word_t        probe_serial;
    word_t        transmit_bytes;
    word_t        events;
    word_t        credits;
    word_t        rate;
  } results_t;

  // The results that last from one event to the next.
  typedef struct packed {
    logic [15:0] probe_serial;
    logic [23:0] transmit_bytes;
    event_set_t  events;
    credits_t    credits;
    rate_t       rate;
  } standing_t;

  // One run of the core.
  typedef struct packed {
    congestion_command_e command;  // None for an event.
    slot_t               slot;
    qp_t                 qp;
  } job_t;

  // The host's load or store.
  typedef struct packed {
    logic  write;
    logic  is_code;
    bank_t bank;
    logic [$clog2(CongestionCodeBytes)-1:2] word;
    word_t data;
  } bank_access_t;
endpackage
