// What the blocks of the transmit path hand to each other.
package transmit_pkg;
  import abi_pkg::*;
  import descriptor_pkg::*;
  import engine_pkg::*;
  import roce_pkg::*;
  import transport_pkg::*;

  // Up to a block of whole descriptors.
  typedef struct packed {
    logic        marker;    // No descriptors: the marker of a drain.
    logic        switches;  // The batch before it was another queue's.
    side_t       side;
    logic        fetch_epoch;
    ring_index_t index;
    logic [4:0]  units;
    format_t     format;
  } batch_t;

  // One descriptor of a batch, or an empty batch. Its index is the descriptor's own.
  typedef struct packed {
    logic             marker;
    logic             switches;
    side_t            side;
    logic             fetch_epoch;
    ring_index_t      index;
    format_t          format;
    logic             present;
    list_position_t   position;
    record_t          record;
    work_opcode_e     opcode;
    logic             fence;
    logic             solicited;
    logic             is_inline;
    logic             checksums;
    address_t         remote_address;
    logic [31:0]      remote_key;
    logic [31:0]      immediate;  // The MSN, in a response.
    psn_t             response_psn;
    descriptor_body_t body;
  } work_t;

  // The requester's place in a ring.
  typedef struct packed {
    ring_index_t   index;
    packet_index_t packet;  // Within the descriptor.
    seq_t          psn;
    read_count_t   reads;   // READs and atomics before the cursor.
    ring_index_t   begun;   // Behind the last descriptor that was ever begun.
    logic          rewind_epoch;
    logic          fetch_epoch;
    logic          flushing;
    logic          echoed;  // The datagram at the cursor has gone to this NIC's own members.
  } cursor_t;

  // What the requester does next with a descriptor.
  typedef enum logic [3:0] {
    DoMarker,
    DoDiscard,   // The descriptor is not wanted.
    DoJump,      // Move the cursor to where the completer or the responder wants it.
    DoSeek,      // Hand the queue back.
    DoPark,      // Hand it back until something changes.
    DoWait,
    DoSkip,
    DoFlush,
    DoRefuse,
    DoRefuseBind,
    DoEdit,      // Ask for a bind or an invalidation, which then passes or is refused.
    DoPass,      // It is done without a packet.
    DoAnnounce,  // The queue has drained.
    DoEcho,      // Send a datagram for a group to this NIC too.
    DoSend
  } send_action_e;

  // Why a request cannot begin yet.
  typedef struct packed {
    logic fence;
    logic read_limit;
    logic window_end;
  } obstacles_t;

  // The time that a byte takes at a QP's rate, in the units of `byte_time`. 0 is no limit.
  typedef logic [26:0] byte_cost_t;

  typedef struct packed {
    logic       valid;
    qp_t        qp;
    byte_cost_t cost;
  } cost_update_t;

  // Credits close at no more than half of what grains_t counts. 0 is no window.
  typedef logic [$bits(grains_t)-2:0] window_t;

  // A QP that has stepped aside until a time, or until its priority goes again.
  typedef struct packed {
    qp_t         qp;
    logic        for_pause;
    priority_t   paused;
    logic        for_wait;     // Its time is by the clock, which may be set.
    logic        clock_epoch;
    logic [31:0] wake_ns;
  } rest_t;

  typedef enum logic [2:0] {
    OutgoingPacket,
    OutgoingEcho,
    OutgoingSilent,  // A bind, invalidation or wait that is done, or a response that is left out.
    OutgoingMalformed,
    OutgoingUnbound,
    OutgoingDrained,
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
    logic            has_body;  // Its descriptor's body waits in a queue of its own.
    logic            solicited;
    logic            ack_request;
    logic            checksums;
    logic            is_wait;  // Nothing may pass it before the time in `immediate`.
    address_t        address;
    logic [31:0]     rkey;
    logic [31:0]     dma_length;
    logic [31:0]     immediate;  // The MSN, in a response.
    payload_length_t payload_length;
  } outgoing_t;

  typedef struct packed {
    walk_t        walk;
    credentials_t credentials;
    outgoing_t    outgoing;
  } send_job_t;

  typedef struct packed {
    outgoing_t outgoing;
    status_e   status;  // Of fetching its payload.
  } prepared_t;
endpackage
