// What the engine's three parts (host, transport and net) hand to each other.
package engine_pkg;
  import abi_pkg::*;
  import roce_pkg::*;

  typedef logic [511:0] beat_t;  // Byte 0 is bits 7:0.
  typedef logic [63:0] address_t;
  typedef logic [12:0] payload_length_t;  // 0 to 4096.
  typedef logic [QpIndexBits-1:0] qp_t;
  typedef logic [QpIndexBits-1:0] cq_t;
  typedef logic [RingIndexBits-1:0] ring_index_t;

  // ---- Net and transport ----

  typedef struct packed {
    logic [47:0] mac;
    logic [31:0] ipv4;
  } port_address_t;

  // Payloads wait in the receive buffer until they are written to the host. A position counts
  // bytes, and has one bit more than the buffer needs, to tell full from empty.
  localparam int unsigned RxBufferBeats = 1024;
  typedef logic [$clog2(RxBufferBeats)+6:0] rx_position_t;
  typedef logic [$clog2(RxBufferBeats):0] rx_beat_t;

  // A frame for this port whose ICRC has passed. Fields that its opcode lacks hold anything.
  typedef struct packed {
    logic [31:0]     source_ipv4;
    opcode_e         opcode;
    logic            solicited;
    logic [15:0]     pkey;
    qpn_t            qpn;
    logic            ack_request;
    psn_t            psn;
    address_t        address;
    logic [31:0]     rkey;
    logic [31:0]     dma_length;
    logic [31:0]     immediate;
    syndrome_t       syndrome;
    payload_length_t payload_length;    // Without the pad. At 0 it holds no buffer.
    rx_position_t    payload_position;
  } rx_packet_t;

  typedef struct packed {
    logic [47:0] mac;
    logic [31:0] ipv4;
    logic [15:0] udp_source_port;
    logic [7:0]  traffic_class;
    logic [7:0]  hop_limit;
    logic [15:0] pkey;
    qpn_t        qpn;
  } path_t;

  // A frame to build. All of its payload is waiting, packed from byte 0 of a fresh beat.
  typedef struct packed {
    logic            discard;  // Take the payload, and send nothing.
    path_t           path;
    opcode_e         opcode;
    logic            solicited;
    logic            ack_request;
    psn_t            psn;
    address_t        address;
    logic [31:0]     rkey;
    logic [31:0]     dma_length;
    logic [31:0]     immediate;
    syndrome_t       syndrome;
    msn_t            msn;
    payload_length_t payload_length;
  } tx_packet_t;

  // ---- Host and transport ----

  typedef struct packed {
    doorbell_e      kind;
    logic [7:0]     page;
    doorbell_word_t word;
  } doorbell_t;

  // The transport reads rings through this many ports. Each has room for all that it asks for.
  localparam int unsigned RingReaders = 3;

  // Whole units that do not cross 4 KiB.
  typedef struct packed {
    logic [57:0] line;   // The device address over 64.
    logic [6:0]  beats;  // 1 to 64.
  } line_read_t;

  typedef struct packed {
    logic  error;
    beat_t data;
  } line_t;

  // A piece of an outgoing payload. The pieces of one packet add up to at most 4096 bytes.
  typedef struct packed {
    address_t        address;    // A device address. If inline, bits 5:0 place it in its beat.
    payload_length_t length;     // May be 0.
    logic            is_inline;  // Takes exactly one inline beat, even if empty or bad.
    logic            bad;        // Reads nothing, and fails the packet.
    logic            last;
  } gather_t;

  // A write to the host, of received payload or of 32 aligned bytes that it carries itself.
  typedef struct packed {
    address_t        address;
    payload_length_t length;  // May be 0. If literal, 0 or 32.
    rx_position_t    source;
    logic            is_literal;
    logic [255:0]    literal;
    logic            releases;  // Once it is read, the receive buffer is free up to release_to.
    rx_beat_t        release_to;
    logic            last;      // Ends a group, which is answered as one.
  } scatter_t;

  typedef enum logic [2:0] {
    RightNone,  // Nothing to check: passes, and the address stays as it is.
    RightLocalRead,
    RightLocalWrite,
    RightRemoteRead,
    RightRemoteWrite
  } right_e;

  typedef struct packed {
    right_e      right;
    logic [15:0] domain;
    logic [31:0] key;
    address_t    address;
    logic [31:0] length;
  } access_t;

  typedef struct packed {
    logic        valid;
    logic [7:0]  tag;
    logic [15:0] domain;
    logic        local_write;
    logic        remote_write;
    logic        remote_read;
    address_t    start;
    address_t    limit;  // The address behind the last byte.
    address_t    shift;  // Added to a virtual address, it gives the device address.
  } key_entry_t;

  // Every key check keeps a copy of the table.
  typedef struct packed {
    logic        valid;
    logic [23:0] index;
    key_entry_t  entry;
  } key_update_t;

  typedef struct packed {
    logic             barrier;  // No completion: says when all before it have landed.
    cq_t              cq;
    qpn_t             qpn;
    completion_kind_e kind;
    status_e          status;
    ring_index_t      index;
    logic             solicited;
    logic [31:0]      length;
    logic [31:0]      immediate;
  } cq_request_t;

  typedef struct packed {
    event_kind_e kind;
    qp_t         index;
  } notice_t;

  typedef struct packed {
    command_result_e result;
    qp_state_e       state;
  } qp_answer_t;
endpackage
