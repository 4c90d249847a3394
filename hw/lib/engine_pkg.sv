// What the engine's parts (host, transport, net and cores) hand to each other.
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

  typedef logic [127:0] ip_t;  // IPv4 is ::ffff:a.b.c.d.
  typedef logic [$clog2(LocalAddresses)-1:0] local_index_t;

  typedef struct packed {
    logic        valid;
    logic        is_ipv6;
    logic [11:0] vlan;  // 0 is untagged.
    ip_t         ip;
  } local_address_t;

  // As in rule_config_t.
  typedef struct packed {
    logic        valid;
    logic        by_mac;
    logic        by_ethertype;
    logic        by_udp_port;
    logic [47:0] mac;
    logic [15:0] ethertype;
    logic [15:0] udp_port;
    qpn_t        qpn;
  } rule_t;

  typedef struct packed {
    rule_t [SteeringRules-1:0]           rules;
    logic [47:0]                         mac;
    raw_target_t                         raw;
    local_address_t [LocalAddresses-1:0] locals;
  } port_address_t;

  // What wait descriptors and timestamps go by: monotonic time, and an offset that the host sets.
  typedef struct packed {
    logic [63:0] ns;
    logic [31:0] offset;  // Its low word.
    logic        epoch;   // Flips when it is set.
  } clock_t;

  // Payloads wait in the receive buffer until they are written to the host. A position counts
  // bytes, and has one bit more than the buffer needs, to tell full from empty.
  localparam int unsigned RxBufferBeats = 1024;
  typedef logic [$clog2(RxBufferBeats)+6:0] rx_position_t;
  typedef logic [$clog2(RxBufferBeats):0] rx_beat_t;

  // A frame for this port whose ICRC has passed. Fields that its opcode lacks hold anything.
  // A raw frame is an OpSendOnly for a raw QP, whose payload is the whole frame. Its `immediate` is
  // when it came. If it is `to_group`, the QP in `psn` gets a copy.
  typedef struct packed {
    service_e         service;
    logic             is_foreign;  // No service here has its opcode. Unknown reliable ones pass.
    opcode_e          opcode;      // Without the service's code.
    ip_t              source_ip;
    logic             is_ipv6;
    local_index_t     local_address;
    logic             to_group;    // A multicast datagram. Its group's address is in `operands`.
    logic             marked;      // A switch has set its ECN field to "congestion experienced".
    logic             solicited;
    logic [15:0]      pkey;
    qpn_t             qpn;
    logic             ack_request;
    psn_t             psn;
    address_t         address;
    logic [31:0]      rkey;        // Or a datagram's Q_Key.
    logic [31:0]      dma_length;  // Or a datagram's source QP number.
    logic [31:0]      immediate;   // Or the key to invalidate.
    syndrome_t        syndrome;
    atomic_operands_t operands;    // An atomic's response has its value in swap_or_add.
    // A datagram's payload starts at its IP header, and its message this many bytes later.
    logic [6:0]       header_length;
    payload_length_t  payload_length;  // Without the pad. At 0 it holds no buffer.
    rx_position_t     payload_position;
  } rx_packet_t;

  // Of a frame's parts.
  localparam int unsigned EthernetBytes = 14;
  localparam int unsigned VlanBytes = 4;
  localparam int unsigned Ipv4Bytes = 20;
  localparam int unsigned Ipv6Bytes = 40;
  localparam int unsigned UdpBytes = 8;
  localparam int unsigned BthBytes = 12;
  localparam int unsigned IcrcBytes = 4;
  localparam int unsigned LeastFrameBytes = 60;
  localparam int unsigned MaxPayloadBytes = 4096;

  // The headers between the BTH and the payload.
  function automatic logic [6:0] extension_bytes(service_e service, opcode_e opcode);
    if (service == ServiceDatagram) return has_immediate(opcode) ? 7'd12 : 7'd8;
    if (opcode == OpCnp) return 7'd16;
    if (is_atomic(opcode) || opcode inside {OpProbe, OpProbeReply}) return 7'd28;
    if (opcode == OpAtomicAcknowledge) return 7'd12;
    if (has_reth(opcode)) return has_immediate(opcode) ? 7'd20 : 7'd16;
    return has_aeth(opcode) || has_immediate(opcode) || has_ieth(opcode) ? 7'd4 : 7'd0;
  endfunction

  // A frame to build. All of its payload is waiting, packed from byte 0 of a fresh beat.
  // A raw frame is its payload and nothing else.
  typedef struct packed {
    logic             discard;  // Take the payload, and send nothing.
    logic             to_self;  // Use the port's own MAC address in place of the path's.
    service_e         service;
    opcode_e          opcode;   // Without the service's code.
    path_t            path;
    logic [15:0]      pkey;
    qpn_t             qpn;
    logic             solicited;
    logic             ack_request;
    psn_t             psn;
    address_t         address;     // Or the value that an atomic found.
    logic [31:0]      rkey;        // Or a datagram's Q_Key.
    logic [31:0]      dma_length;  // Or a datagram's source QP number.
    logic [31:0]      immediate;   // Or the key to invalidate.
    atomic_operands_t operands;
    syndrome_t        syndrome;
    msn_t             msn;
    payload_length_t  payload_length;
  } tx_packet_t;

  typedef logic [$clog2(Priorities)-1:0] priority_t;

  /* verilator lint_off UNUSEDSIGNAL */
  function automatic priority_t priority_of(path_t path);
    /* verilator lint_on UNUSEDSIGNAL */
    return path.traffic_class[7:5];
  endfunction

  // A notification, a probe or a reply, to the peer of a QP. It overtakes what the QP has queued.
  typedef struct packed {
    qp_t              qp;
    opcode_e          opcode;
    logic             express;  // Goes with the notifications' DSCP, and not with the QP's.
    psn_t             psn;      // These four are as in tx_packet_t.
    address_t         address;
    logic [31:0]      rkey;
    atomic_operands_t operands;
  } signal_t;

  // ---- Congestion control and transport ----

  // What the transport tells lasts one cycle, and waits for nobody.

  // A QP's settings have been written, or it has stopped sending for good.
  typedef struct packed {
    logic        valid;
    qp_t         qp;
    logic        starts;  // It goes to ready_to_receive. Its credits are off.
    logic        ends;    // It is reset, destroyed or in error. The fields below hold anything.
    logic [23:0] qpn;
    logic        governed;
    logic [3:0]  slot;
    logic        probes;
    mtu_e        mtu;
    logic [20:0] rate;  // As in qp_config_t. The transport has just gone back to it.
  } flow_change_t;

  typedef enum logic [1:0] {
    DepartedData,  // A request or a response of a connection.
    DepartedAck,   // Or a NAK.
    DepartedProbe
  } departed_kind_e;

  typedef struct packed {
    logic            valid;
    qp_t             qp;
    departed_kind_e  kind;
    logic            ack_request;
    psn_t            psn;
    payload_length_t payload_length;
  } departed_t;

  typedef enum logic [2:0] {
    ArrivedAck,
    ArrivedNotReady,
    ArrivedOutOfSequence,
    ArrivedOtherNak,
    ArrivedCnp,
    ArrivedProbeReply
  } arrived_kind_e;

  typedef struct packed {
    logic          valid;
    qp_t           qp;
    arrived_kind_e kind;
    psn_t          psn;  // Of a reply: its format is bits 23:16, and its serial number the rest.
    // Of a reply, in nanoseconds: when the probe left here, when it came there, and when the reply
    // left there. Then the probe's custom words.
    logic [31:0]   probe_sent;
    logic [31:0]   probe_received;
    logic [31:0]   reply_sent;
    logic [127:0]  words;
  } arrived_t;

  // The peer has asked again for a READ or an atomic.
  typedef struct packed {
    logic valid;
    qp_t  qp;
    psn_t psn;
  } repeated_t;

  typedef struct packed {
    flow_change_t change;
    departed_t    departed;
    arrived_t     arrived;
    repeated_t    repeated;
  } flow_news_t;

  typedef logic [23:0] credits_t;  // Bytes.

  typedef struct packed {
    qp_t         qp;
    logic        sets_window;  // Or else the rate.
    logic [23:0] value;        // A window of 0 turns credits off. Any rate from FullRate up is full.
  } flow_order_t;

  // It is dropped unless the QP's peer has agreed to probes.
  typedef struct packed {
    qp_t          qp;
    logic [7:0]   format;
    logic [15:0]  serial;
    logic [127:0] words;
  } probe_order_t;

  // ---- Host and transport ----

  typedef struct packed {
    doorbell_e      kind;
    logic [7:0]     page;
    doorbell_word_t word;
  } doorbell_t;

  function automatic logic is_for_cq(doorbell_e kind);
    return kind inside {DoorbellCqConsumed, DoorbellCqArm, DoorbellCqArmSolicited};
  endfunction

  function automatic logic is_push(doorbell_e kind);
    return kind inside {DoorbellPushBegin, DoorbellPushWord};
  endfunction

  // The host's access to a register of the cores. A write stays until it is taken, and a read until
  // it is done.
  typedef struct packed {
    logic        write;
    logic [11:0] write_register;
    logic [31:0] write_data;
    logic        read;
    logic [11:0] read_register;
  } register_access_t;

  typedef struct packed {
    logic        write_ready;
    logic        read_done;
    logic [31:0] read_data;
  } register_answer_t;

  // The transport reads rings through this many ports. Each has room for all that it asks for.
  localparam int unsigned RingReaders = 5;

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
    payload_length_t summed;     // Unless 0, the payload is a frame this long that needs checksums.
  } gather_t;

  // A write to the host, of received payload or of bytes that it carries itself.
  typedef struct packed {
    address_t        address;
    payload_length_t length;  // May be 0. If literal, at most 32, at any address.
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
    RightRemoteWrite,
    RightRemoteAtomic
  } right_e;

  typedef struct packed {
    right_e      right;
    qpn_t        qpn;
    logic [15:0] domain;
    logic [31:0] key;
    address_t    address;
    logic [31:0] length;
  } access_t;

  typedef enum logic [1:0] {
    EditBind,
    EditInvalidate,        // By any QP of the window's domain.
    EditInvalidateForPeer  // Only through the QP that bound it.
  } edit_kind_e;

  // A change to a window, asked for by a QP. It stays until it is answered, and by then every key
  // check that starts sees the change.
  typedef struct packed {
    edit_kind_e  kind;
    qpn_t        qpn;
    logic [15:0] domain;
    logic [31:0] key;
    address_t    address;  // These two are for a bind.
    binding_t    binding;
  } key_edit_t;

  localparam int unsigned KeyEditors = 2;

  typedef struct packed {
    logic        valid;  // A region, or a window that is bound.
    key_kind_e   kind;
    logic [7:0]  tag;
    logic [15:0] domain;
    qpn_t        qpn;  // That bound the window.
    logic        local_write;
    logic        remote_write;
    logic        remote_read;
    logic        remote_atomic;
    address_t    start;
    address_t    limit;  // The address just past the last byte.
    address_t    shift;  // Added to a virtual address, it gives the device address.
  } key_entry_t;

  // Every key check keeps a copy of the table.
  typedef struct packed {
    logic        valid;
    logic [23:0] index;
    key_entry_t  entry;
  } key_update_t;

  typedef struct packed {
    logic             barrier;    // No completion: says when all before it have landed.
    logic             announces;  // No completion: raises the QP's event at that same point.
    event_kind_e      event_kind;
    cq_t              cq;
    qpn_t             qpn;
    completion_kind_e kind;
    status_e          status;
    ring_index_t      index;
    logic             solicited;
    logic [31:0]      length;
    logic [31:0]      immediate;
    qpn_t             source_qpn;
    local_index_t     local_address;
  } cq_request_t;

  typedef struct packed {
    event_kind_e kind;
    qp_t         index;
  } notice_t;

  typedef struct packed {
    command_result_e result;
    qp_state_e       state;
  } qp_answer_t;

  // The transport's report registers. The first is last, as it has the lowest offset.
  typedef struct packed {
    drop_report_t    drop;
    receive_report_t receive;
    ack_report_t     ack;
    ring_report_t    ring;
    failure_report_t failure;
  } reports_t;
endpackage
