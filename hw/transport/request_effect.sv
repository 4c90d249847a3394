// What an action of the responder comes to: its QP's next context, and a job. Combinational.
module request_effect
  import abi_pkg::*;
  import descriptor_pkg::*;
  import engine_pkg::*;
  import receive_pkg::*;
  import roce_pkg::*;
  import transport_pkg::*;
(
  input  request_action_e     action_i,
  input  refusal_e            flaw_i,
  input  qp_t                 qp_i,
  input  logic                is_packet_i,  // Else packet_i is that of an earlier action.
  input  request_t            packet_i,
  input  responder_settings_t settings_i,
  input  responder_context_t  context_i,
  input  next_receive_t       receive_i,
  input  logic [31:0]         received_i,
  input  psn_t                more_psns_i,  // That a READ takes after its first.
  output responder_context_t  context_o,
  output logic                takes_receive_o,
  output receive_job_t        job_o
);
  localparam int unsigned Ipv4HeaderBytes = 20;

  logic sends, writes, atomic, reads, first, last, is_reliable, is_datagram, is_raw;
  logic queues, places, places_header, uses_receive, has_list;
  logic [31:0] offset;
  psn_t end_psn;
  payload_t payload;
  outcome_t outcome;
  deed_e deed;
  right_e right;

  logic unused;
  assign unused = ^{packet_i, settings_i, receive_i};

  assign sends           = is_send(packet_i.opcode);
  assign writes          = is_write(packet_i.opcode);
  assign atomic          = is_atomic(packet_i.opcode);
  assign reads           = packet_i.opcode == OpReadRequest || atomic;
  assign first           = starts_message(packet_i.opcode);
  assign last            = ends_message(packet_i.opcode);
  assign is_reliable     = settings_i.service == ServiceReliable;
  assign is_datagram     = settings_i.service == ServiceDatagram;
  assign is_raw          = settings_i.service == ServiceRaw;
  assign end_psn         = packet_i.psn + more_psns_i + 1'b1;
  assign queues          = action_i == ReadAgain || (action_i == Execute && reads);
  assign places          = action_i == Execute && !reads;
  assign places_header   = action_i == PlaceIpHeader;
  assign uses_receive    = action_i == FlushReceive || places_header
      || (places && (sends || has_immediate(packet_i.opcode)));
  assign takes_receive_o = uses_receive && !context_i.holds;

  always_comb begin
    context_o = context_i;
    outcome = '{
        inert: action_i inside {PassMarker, Ignore, TellEnd, TellEstablished, TellLow}
            || (!is_reliable && action_i inside {Ahead, Invalid, NotReady}),
        marker: action_i == PassMarker,
        announces: action_i inside {TellEnd, TellEstablished, TellLow},
        event_kind: action_i == TellEstablished ? EventKindQpEstablished : EventKindReceivesEnd,
        unreliable: !is_reliable,
        side: '{qp: action_i == TellLow ? packet_i.rq : qp_i, responder: 1'b1},
        status: takes_receive_o && receive_i.unreadable ? StatusLocalOperationError : StatusSuccess,
        completes: 1'b0,
        signalled: 1'b1,
        lands_read: 1'b0,
        completion_kind: CompletionKindReceive,
        solicited: packet_i.solicited,
        index: queues ? context_i.queued : context_i.holds ? context_i.held : receive_i.index,
        length: atomic ? AtomicBytes : has_reth(packet_i.opcode) ? packet_i.dma_length : received_i,
        immediate: packet_i.immediate,
        answer: AnswerNone,
        syndrome: Acknowledged,
        psn: is_reliable || (is_datagram && places) ? packet_i.psn : '0,
        msn: context_i.msn,
        local_address: is_datagram && places ? packet_i.local_address : '0
    };
    payload = packet_i.payload;
    offset  = places && (!first || is_datagram) ? context_i.offset : '0;

    case (action_i)
      FlushReceive: begin
        outcome.status    = StatusFlushed;
        outcome.completes = 1'b1;
      end
      TellEnd:         context_o.told_end = 1'b1;
      TellEstablished: context_o.told_established = 1'b1;
      Ahead: begin
        context_o.nak_sent = 1'b1;
        outcome.answer     = context_i.nak_sent ? AnswerNone : AnswerNew;
        outcome.syndrome   = nak(NakSequence);
        outcome.psn        = context_i.psn;
      end
      Duplicate: begin
        outcome.answer = reads ? AnswerNone : AnswerDuplicate;
        // Soft-RoCE takes an ACK of a READ's or an atomic's PSN for its response, without the data.
        if (!context_i.ended_in_read) outcome.psn = context_i.psn - 1'b1;
      end
      ReadAgain: begin
        context_o.repeated = context_i.queued + 1'b1;
        outcome.answer     = psn_before(packet_i.psn, context_i.read_end) ? AnswerReadAgain
            : AnswerRead;
      end
      Invalid:         outcome.status = StatusRemoteInvalidRequest;
      NotReady: begin
        context_o.nak_sent = 1'b1;
        outcome.answer     = AnswerNew;
        outcome.syndrome   = '{kind: AckNotReady, code: settings_i.min_rnr_timer};
      end
      PlaceIpHeader: begin
        context_o.offset = GrhBytes;
        offset           = packet_i.is_ipv6 ? '0 : GrhBytes - Ipv4HeaderBytes;
        payload = '{position: packet_i.ip_position, length: payload_length_t'(GrhBytes - offset)};
      end
      Execute: begin
        context_o.psn      = end_psn;
        context_o.msn      = context_i.msn + msn_t'(last);
        context_o.nak_sent = 1'b0;
        context_o.in_send  = sends && !last;
        context_o.in_write = writes && !last;
        context_o.offset   = received_i;
        context_o.ended_in_read = reads;
        if (first) begin
          context_o.address = packet_i.address;
          context_o.rkey    = packet_i.rkey;
          context_o.length  = packet_i.dma_length;
        end
        outcome.msn       = context_o.msn;
        outcome.completes = uses_receive && last;
        if (reads) outcome.answer = AnswerRead;
        else if (packet_i.ack_request) outcome.answer = AnswerNew;
        if (writes) outcome.completion_kind = CompletionKindWriteWithImmediate;
        else if (has_immediate(packet_i.opcode))
          outcome.completion_kind = CompletionKindReceiveWithImmediate;
        else if (has_ieth(packet_i.opcode))
          outcome.completion_kind = CompletionKindReceiveWithInvalidate;
      end
      default:         ;
    endcase

    case (action_i)
      Execute:  context_o.refusal = RefusalNone;
      Invalid:  context_o.refusal = flaw_i;
      NotReady: context_o.refusal = RefusalNoReceive;
      Ahead, Duplicate, ReadAgain: begin
        if (context_i.refusal < RefusalNoReceive)
          context_o.refusal = action_i == Ahead ? RefusalAhead : RefusalDuplicate;
      end
      default:  ;
    endcase

    // Frames have no PSN, so a raw QP counts there those that found no receive.
    if (is_raw) context_o.psn = context_i.psn + psn_t'(action_i == NotReady);
    if (is_raw && places) begin
      outcome.completion_kind = CompletionKindFrame;
      outcome.psn             = context_i.psn;
    end

    // The receive of an unreliable message that is given up serves the next one.
    if (!is_reliable && action_i inside {Ahead, Invalid, NotReady})
      {context_o.in_send, context_o.in_write} = '0;
    if (uses_receive) {context_o.holds, context_o.held} = {!outcome.completes, outcome.index};
    if (queues) begin
      context_o.queued   = context_i.queued + 1'b1;
      context_o.read_end = end_psn;
    end

    deed  = DeedNone;
    right = RightNone;
    if (places || places_header) begin
      deed  = has_ieth(packet_i.opcode) ? DeedCopyAndInvalidate : DeedCopy;
      right = sends ? RightLocalWrite : RightRemoteWrite;
    end else if (queues && !atomic) {deed, right} = {DeedQueueRead, RightRemoteRead};
    else if (action_i == ReadAgain) deed = DeedReplay;
    else if (queues) begin
      deed  = packet_i.opcode == OpFetchAdd ? DeedFetchAdd : DeedCompareSwap;
      right = RightRemoteAtomic;
    end
  end

  assign has_list = places_header || (places && sends && packet_i.payload.length != '0);
  assign job_o = '{
      source: has_list ? SourceBareList : SourceDirect,
      rq: has_list ? packet_i.rq : qp_i,
      units: '0,
      sge_count: '0,
      offset: offset,
      address: first ? packet_i.address : context_i.address,
      key: first ? packet_i.rkey : context_i.rkey,
      operands: packet_i.operands,
      placement: '{
          deed: deed,
          right: right,
          checks_whole: has_reth(packet_i.opcode) || atomic,
          continues: places && (!first || is_datagram),
          frees: is_packet_i && packet_i.holds_buffer && !keeps_packet(action_i),
          payload: payload,
          outcome: outcome
      }
  };
endmodule
