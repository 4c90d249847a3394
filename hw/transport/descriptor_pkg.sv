// Send descriptors and scatter-gather lists, as both paths see them.
package descriptor_pkg;
  import abi_pkg::*;
  import engine_pkg::*;
  import transport_pkg::*;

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
endpackage
