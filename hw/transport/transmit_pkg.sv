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
endpackage
