// Describes the packet at the requester's cursor, and where its payload is. Combinational.
module packet_maker
  import abi_pkg::*;
  import descriptor_pkg::*;
  import engine_pkg::*;
  import roce_pkg::*;
  import transmit_pkg::*;
  import transport_pkg::*;
(
  input  work_t           work_i,
  input  cursor_t         cursor_i,
  input  send_action_e    action_i,
  input  logic            is_last_i,
  input  logic            wants_ack_i,  // No packet may follow for a while.
  input  logic            finishes_i,  // The requester is done with the descriptor.
  input  logic [31:0]     offset_i,
  input  payload_length_t payload_length_i,
  input  logic [31:0]     opens_ns_i,  // Of a wait.
  input  logic            is_held_i,
  input  lane_t           lane_i,
  output walk_t           walk_o,
  output outgoing_t       outgoing_o
);
  logic responds, sends, is_datagram, is_first, is_wait;
  record_t record;
  opcode_e opcode;
  source_e source;
  outgoing_kind_e kind;

  logic unused;
  assign unused = ^{work_i, cursor_i, record};

  assign record      = work_i.record;
  assign responds    = work_i.side.responder;
  assign sends       = action_i inside {DoSend, DoEcho};
  assign is_datagram = work_i.format.service == ServiceDatagram;
  assign is_wait     = action_i == DoPass && work_i.opcode == WorkOpcodeWait;
  assign is_first    = cursor_i.packet == '0;
  assign opcode      = packet_opcode(work_i.opcode, is_first, is_last_i);

  always_comb begin
    source = SourceDirect;
    kind   = OutgoingPacket;
    case (action_i)
      DoMarker:     kind = OutgoingMarker;
      DoFlush:      kind = OutgoingFlush;
      DoRefuse:     kind = OutgoingMalformed;
      DoRefuseBind: kind = OutgoingUnbound;
      DoPass:       kind = OutgoingSilent;
      DoAnnounce:   kind = OutgoingDrained;
      DoSend, DoEcho: begin
        if (action_i == DoEcho) kind = OutgoingEcho;
        if (!responds && payload_length_i != '0)
          source = work_i.is_inline ? SourceInline : is_datagram ? SourceBareList : SourceSendList;
      end
      default:      source = SourceNone;
    endcase
  end

  // A datagram's path fills its first unit, so its list or its bytes start in the second.
  assign walk_o = '{
      source: source,
      position: work_i.position + list_position_t'(source == SourceBareList),
      end_position: work_i.position + (work_i.present ? list_position_t'(record.units) : '0),
      frees: finishes_i,
      slots: source inside {SourceSendList, SourceBareList} ? 5'(record.sge_count)
          : source == SourceInline ? 5'(record.units) : 5'd1,
      offset: is_datagram && source == SourceInline ? $bits(path_t) / 8 : offset_i,
      length: sends ? payload_length_i : '0,
      address: work_i.remote_address,
      key: work_i.remote_key
  };

  assign outgoing_o = '{
      kind: kind,
      side: work_i.side,
      rewind_epoch: cursor_i.rewind_epoch,
      psn: responds ? seq_t'(work_i.response_psn) + seq_t'(cursor_i.packet) : cursor_i.psn,
      end_psn: cursor_i.psn + seq_t'(1)
          + (record.is_read ? seq_t'(packet_index_t'(record.last_packet - cursor_i.packet)) : '0),
      message_psn: cursor_i.psn - seq_t'(cursor_i.packet),
      index: cursor_i.index,
      units: record.units,
      opcode: opcode,
      has_body: sends && (is_datagram || record.is_atomic),
      solicited: work_i.solicited && is_last_i && !record.is_read
          && (!is_write(opcode) || has_immediate(opcode)),
      ack_request: !responds && work_i.format.service == ServiceReliable
          && (is_last_i || wants_ack_i || &cursor_i.psn[3:0]),
      address: work_i.remote_address + address_t'(offset_i),
      rkey: work_i.remote_key,
      dma_length: record.length - offset_i,
      checksums: work_i.checksums,
      is_wait: is_wait,
      is_held: is_held_i,
      lane: lane_i,
      immediate: is_wait ? opens_ns_i : work_i.immediate,
      payload_length: sends ? payload_length_i : '0
  };
endmodule
