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
    ring_index_t   begun;   // Just past the last descriptor that was ever begun.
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

  function automatic opcode_e packet_opcode(work_opcode_e work, logic is_first, logic is_last);
    case (work)
      WorkOpcodeRead:           return OpReadRequest;
      WorkOpcodeCompareSwap:    return OpCompareSwap;
      WorkOpcodeFetchAdd:       return OpFetchAdd;
      WorkOpcodeAtomicResponse: return OpAtomicAcknowledge;
      WorkOpcodeReadResponse: begin
        if (is_first) return is_last ? OpReadResponseOnly : OpReadResponseFirst;
        return is_last ? OpReadResponseLast : OpReadResponseMiddle;
      end
      default: begin
        return request_opcode(
            work inside {WorkOpcodeWrite, WorkOpcodeWriteWithImmediate}, is_first, is_last,
            work inside {WorkOpcodeSendWithImmediate, WorkOpcodeWriteWithImmediate},
            work == WorkOpcodeSendWithInvalidate);
      end
    endcase
  endfunction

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

  // The time gate has a lane for each of a few queues. A lane lasts as long on the link as it takes
  // to fetch the frames that follow it.
  localparam int unsigned Lanes = 4, LaneEntries = 128, LaneBeats = 256;

  typedef logic [$clog2(Lanes)-1:0] lane_t;
  typedef logic [19:0] gate_ns_t;
  typedef logic [6:0] frame_beats_t;

  function automatic frame_beats_t beats_of(payload_length_t length);
    return frame_beats_t'((length + 13'd63) >> 6);
  endfunction

  // An entry that is sent to a lane, or leaves it.
  typedef struct packed {
    logic         valid;
    lane_t        lane;
    logic         is_wait;
    frame_beats_t beats;
  } lane_traffic_t;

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
    logic            is_wait;  // Its lane is shut until the time in `immediate`.
    logic            is_held;
    lane_t           lane;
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
