// Judges a request packet by everything but memory: sequence, opcode, length, rights and resources.
// Combinational.
module request_policy
  import abi_pkg::*;
  import engine_pkg::*;
  import receive_pkg::*;
  import roce_pkg::*;
  import transport_pkg::*;
(
  input  request_t            packet_i,
  input  qp_state_e           state_i,
  input  responder_settings_t settings_i,
  input  responder_context_t  context_i,
  input  ring_index_t         answered_i,
  input  next_receive_t       receive_i,
  input  logic                header_placed_i,
  output request_action_e     action_o,
  output refusal_e            flaw_o,     // If the action is Invalid.
  output logic [31:0]         received_o  // Bytes of its message, with this packet.
);
  logic sends, writes, reads, atomic, first, last, is_reliable, is_connected, takes_receive;
  logic opcode_fits, payload_fits, total_fits, read_fits, is_allowed, read_has_room;
  logic [31:0] payload_length;

  logic unused;
  assign unused = ^{packet_i, settings_i, context_i, receive_i};

  assign sends          = is_send(packet_i.opcode);
  assign writes         = is_write(packet_i.opcode);
  assign atomic         = is_atomic(packet_i.opcode);
  assign reads          = packet_i.opcode == OpReadRequest || atomic;
  assign first          = starts_message(packet_i.opcode);
  assign last           = ends_message(packet_i.opcode);
  assign is_reliable    = settings_i.service == ServiceReliable;
  assign is_connected   = is_reliable || settings_i.service == ServiceUnreliable;
  assign takes_receive  = (sends || has_immediate(packet_i.opcode)) && !context_i.holds;
  assign payload_length = 32'(packet_i.payload.length);
  assign received_o     = (first && !header_placed_i ? '0 : context_i.offset) + payload_length;

  always_comb begin
    // On an unreliable QP, a message may begin at any PSN and in the middle of another.
    if (!first) opcode_fits = (sends && context_i.in_send) || (writes && context_i.in_write);
    else if (is_reliable)
      opcode_fits = (sends || writes || reads) && !context_i.in_send && !context_i.in_write;
    else opcode_fits = 1'b1;

    if (last) payload_fits = packet_i.payload.length <= mtu_bytes(settings_i.mtu);
    else payload_fits = packet_i.payload.length == mtu_bytes(settings_i.mtu);

    read_fits = packet_i.payload.length == '0
        && (atomic ? packet_i.address[2:0] == '0 : packet_i.dma_length <= MaxMessageBytes);
    if (reads) total_fits = read_fits;
    else if (sends) total_fits = received_o <= MaxMessageBytes;
    else if (!first)
      total_fits = last ? received_o == context_i.length : received_o < context_i.length;
    else if (last) total_fits = payload_length == packet_i.dma_length;
    else begin
      total_fits = payload_length < packet_i.dma_length && packet_i.dma_length <= MaxMessageBytes;
    end

    if (!reads) is_allowed = sends || settings_i.remote_write;
    else begin
      is_allowed = settings_i.max_reads != '0
          && (atomic ? settings_i.remote_atomic : settings_i.remote_read);
    end
    // Duplicates do not count: the requester may have had their answers already.
    read_has_room = context_i.queued - answered_i < ring_index_t'(settings_i.max_reads)
        || context_i.queued - context_i.repeated < ring_index_t'(settings_i.max_reads);

    if (!payload_fits) flaw_o = RefusalWrongSize;
    else if (!opcode_fits || !total_fits) flaw_o = RefusalMalformed;
    else flaw_o = is_allowed ? RefusalTooManyReads : RefusalNotAllowed;

    if (packet_i.dropped || !side_is_live(state_i, 1'b1)) action_o = Ignore;
    else if (is_reliable && psn_before(packet_i.psn, context_i.psn))
      action_o = reads && read_fits && is_allowed ? ReadAgain : Duplicate;
    else if (is_reliable && packet_i.psn != context_i.psn) action_o = Ahead;
    else if (!is_reliable && !first && (packet_i.psn != context_i.psn || !opcode_fits))
      action_o = Ahead;
    else if (!opcode_fits || !payload_fits || !total_fits || !is_allowed) action_o = Invalid;
    else if (reads && !read_has_room) action_o = Invalid;
    else if (takes_receive && !receive_i.is_posted) action_o = NotReady;
    else if (takes_receive && !receive_i.is_known) action_o = AwaitSlot;
    else if (takes_receive && receive_i.runs_low) action_o = TellLow;
    else if (is_connected && state_i == QpStateReadyToReceive && !context_i.told_established)
      action_o = TellEstablished;
    else if (settings_i.service == ServiceDatagram && !header_placed_i) action_o = PlaceIpHeader;
    else action_o = Execute;
  end
endmodule
