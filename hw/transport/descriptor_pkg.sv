// Send descriptors and scatter-gather lists, as both paths see them.
package descriptor_pkg;
  import abi_pkg::*;
  import engine_pkg::*;
  import transport_pkg::*;

  // ---- Send descriptors ----

  // The second half of a first unit. A datagram has its path here, and a bind its binding.
  typedef struct packed {
    atomic_operands_t operands;
    sge_t             first_sge;
  } descriptor_body_t;

  typedef struct packed {
    descriptor_body_t body;
    send_header_t     header;
  } descriptor_head_t;

  // What a ring's descriptors are judged by.
  typedef struct packed {
    service_e service;
    mtu_e     mtu;
  } format_t;

  // What completing a descriptor takes.
  typedef struct packed {
    logic          malformed;
    logic          is_pad;
    logic          is_edit;    // A bind, an invalidation or a wait, which takes no PSN.
    logic          is_read;    // Or an atomic: a response brings its data.
    logic          is_atomic;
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

  function automatic logic service_offers(service_e service, work_opcode_e opcode);
    case (opcode)
      WorkOpcodePad, WorkOpcodeSend: return 1'b1;
      WorkOpcodeSendWithImmediate: return service != ServiceRaw;
      WorkOpcodeWrite, WorkOpcodeWriteWithImmediate, WorkOpcodeBind, WorkOpcodeInvalidate:
      return service inside {ServiceReliable, ServiceUnreliable};
      WorkOpcodeRead, WorkOpcodeCompareSwap, WorkOpcodeFetchAdd, WorkOpcodeSendWithInvalidate:
      return service == ServiceReliable;
      WorkOpcodeWait: return service == ServiceRaw;
      default: return 1'b0;
    endcase
  endfunction

  // Descriptors are untrusted. `room` is the number of units that may belong to this one.
  /* verilator lint_off UNUSEDSIGNAL */
  function automatic record_t record_of(descriptor_head_t head, logic unreadable, logic responder,
                                        logic [4:0] room, format_t format);
    localparam int unsigned EthernetHeaderBytes = 14;
    send_header_t header;
    /* verilator lint_on UNUSEDSIGNAL */
    logic is_edit, is_atomic, is_read, is_datagram, one_piece, bad_size, bad_opcode, bad_payload;
    header      = head.header;
    is_edit     = header.opcode inside {WorkOpcodeBind, WorkOpcodeInvalidate, WorkOpcodeWait};
    is_atomic   = header.opcode inside {WorkOpcodeCompareSwap, WorkOpcodeFetchAdd};
    is_read     = header.opcode == WorkOpcodeRead || is_atomic;
    is_datagram = format.service == ServiceDatagram;
    one_piece   = header.length == '0 || head.body.first_sge.length == header.length;
    bad_size    = unreadable || header.units == '0 || header.units > 3'(MaxDescriptorUnits)
        || 5'(header.units) > room;
    bad_opcode = !(responder
        ? header.opcode inside {WorkOpcodePad, WorkOpcodeReadResponse, WorkOpcodeAtomicResponse}
        : service_offers(format.service, header.opcode));
    if (header.is_inline) begin
      bad_payload = is_read || header.length[31:8] != '0
          || 9'(header.length[7:0]) > {header.units - 3'd1, !is_datagram, 5'd0};
    end else begin
      bad_payload = header.length > MaxMessageBytes
          || 5'(header.sge_count) > {header.units - 3'd1, !is_datagram, 1'b0}
          || (header.sge_count == '0 && header.length != '0 && !responder);
    end
    bad_payload |= (is_edit && header.length != '0)
        || (is_atomic && !(one_piece && header.length == AtomicBytes))
        || (format.service == ServiceRaw && !is_edit && header.length < EthernetHeaderBytes)
        || (format.service inside {ServiceDatagram, ServiceRaw}
            && header.length > 32'(mtu_bytes(format.mtu)));
    return '{
        malformed: bad_size || bad_opcode || (bad_payload && header.opcode != WorkOpcodePad),
        is_pad: header.opcode == WorkOpcodePad,
        is_edit: is_edit,
        is_read: is_read,
        is_atomic: is_atomic,
        signalled: header.signalled,
        units: bad_size ? 3'd1 : header.units,
        sge_count: header.sge_count,
        length: header.length,
        last_packet: last_packet_of(header.length, format.mtu),
        one_piece: one_piece,
        address: head.body.first_sge.address,
        key: head.body.first_sge.key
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
    SourceBareList     // Entries alone: a receive, or a datagram behind its first unit.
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
endpackage
