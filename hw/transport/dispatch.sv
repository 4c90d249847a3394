// Checks that a packet belongs to its QP, and hands it to the responder or the completer.
// The notifier hears of signals, marks and acknowledgements. A signal or a packet that fails goes
// to the responder as `dropped` if it has payload to free.
// Two-cycle latency to the responder, one packet per cycle.
module dispatch
  import abi_pkg::*;
  import engine_pkg::*;
  import receive_pkg::*;
  import roce_pkg::*;
  import transport_pkg::*;
#(
  parameter int unsigned NumQps = 2
) (
  input  logic       clk_i,
  input  logic       rst_ni,
  input  qp_update_t update_i,
  input  qp_config_t settings_i,
  input  path_t      path_i,
  input  logic       packet_valid_i,
  output logic       packet_ready_o,
  input  rx_packet_t packet_i,
  input  qpn_t       qpn_i,      // In place of the packet's.
  input  logic       is_copy_i,  // Of a datagram to a group, which follows and frees the payload.
  output logic       request_valid_o,
  input  logic       request_ready_i,
  output request_t   request_o,
  output logic       response_valid_o,
  input  logic       response_ready_i,
  output response_t  response_o,
  // For each packet with payload, in order of arrival: whether the responder has it.
  output logic       order_valid_o,
  input  logic       order_ready_i,
  output logic       order_o,
  // For one cycle, of the packet in request_o, whichever way it goes.
  output logic       heard_o,
  output syndrome_t  syndrome_o,
  output logic       marked_o,
  output drop_report_t report_o,
  output counts_t    counts_o,
  output logic       busy_o
);
  typedef logic [$bits(qpn_t)-QpIndexBits-1:0] generation_t;

  typedef struct packed {
    generation_t  generation;
    service_e     service;
    ip_t          peer;  // Its address, or the Q_Key of datagrams.
    local_index_t local_address;
    qp_t          rq;
    logic [15:0]  pkey;
  } settings_t;

  typedef enum logic [3:0] {
    Request,
    Response,
    Signal,
    Copied,
    OtherService,
    UnknownQp,
    QpNotReady,
    WrongPeer,
    WrongQkey,
    WrongPkey
  } verdict_e;

  typedef struct packed {
    verdict_e    verdict;
    logic        to_responder;
    logic        marked;
    generation_t generation;
    syndrome_t   syndrome;
    request_t    packet;
  } judged_t;

  rx_packet_t packet;
  qpn_t qpn;
  qp_state_e state;
  settings_t settings;
  verdict_e verdict;
  judged_t judged;
  logic packet_valid, judged_room, judged_valid, responds, moves, has_payload, to_responder;
  logic is_datagram, is_from_peer, is_copy, holds_buffer, response_room, order_room;
  logic signals, stayed_q;

  logic unused;
  assign unused = ^{settings_i, path_i, packet.qpn};

  stream_register #(.T(logic [$bits(qpn_t)+$bits(rx_packet_t):0])) u_lookup (
    .clk_i,
    .rst_ni,
    .in_valid_i (packet_valid_i),
    .in_ready_o (packet_ready_o),
    .in_i       ({is_copy_i, qpn_i, packet_i}),
    .out_valid_o(packet_valid),
    .out_ready_i(judged_room),
    .out_o      ({is_copy, qpn, packet})
  );

  qp_table #(.T(settings_t), .NumQps(NumQps)) u_table (
    .clk_i,
    .rst_ni,
    .update_i,
    .settings_i('{
        generation: settings_i.qpn[$bits(qpn_t)-1:QpIndexBits],
        service: settings_i.service,
        peer: settings_i.service == ServiceDatagram ? ip_t'(settings_i.qkey)
            : {path_i.ip_high, path_i.ip_low},
        local_address: path_i.local_address,
        rq: settings_i.receive_queue,
        pkey: settings_i.pkey
    }),
    .read_i    (packet_valid_i && packet_ready_o),
    .qp_i      (qp_t'(qpn_i)),
    .state_o   (state),
    .settings_o(settings)
  );

  assign responds     = is_response(packet.opcode);
  assign signals      = is_signal(packet.opcode);
  assign is_datagram  = packet.service == ServiceDatagram;
  assign holds_buffer = packet.payload_length != '0 && !is_copy;
  assign is_from_peer = packet.source_ip == settings.peer
      && packet.local_address == settings.local_address;

  always_comb begin
    if (packet.is_foreign) verdict = OtherService;
    else if (packet.to_group && is_datagram && !is_copy) verdict = Copied;
    else if (32'(qp_t'(qpn)) >= NumQps || state == QpStateFree) verdict = UnknownQp;
    else if (state == QpStateReset) verdict = QpNotReady;
    else if (qpn[$bits(qpn_t)-1:QpIndexBits] != settings.generation) verdict = UnknownQp;
    else if (!side_is_live(state, !responds)) verdict = QpNotReady;
    else if (signals ? !is_connection(settings.service) : packet.service != settings.service)
      verdict = OtherService;
    else if (packet.service == ServiceRaw) verdict = Request;
    else if (is_datagram && packet.rkey != 32'(settings.peer)) verdict = WrongQkey;
    else if (!is_datagram && !is_from_peer) verdict = WrongPeer;
    // Two limited members of a partition may not talk.
    else if (packet.pkey[14:0] != settings.pkey[14:0] || !(packet.pkey[15] || settings.pkey[15]))
      verdict = WrongPkey;
    else if (signals) verdict = Signal;
    else verdict = responds ? Response : Request;
  end

  small_fifo #(.T(judged_t)) u_judged (
    .clk_i,
    .rst_ni,
    .in_valid_i (packet_valid),
    .in_ready_o (judged_room),
    .in_i('{
        verdict: verdict,
        to_responder: verdict == Request || (verdict != Response && holds_buffer),
        marked: packet.marked && is_connection(packet.service) && !signals
            && packet.opcode != OpAcknowledge,
        generation: qpn[$bits(qpn_t)-1:QpIndexBits],
        syndrome: packet.syndrome,
        packet: '{
            dropped: verdict != Request,
            holds_buffer: holds_buffer,
            qp: qp_t'(qpn),
            rq: settings.rq,
            opcode: packet.opcode,
            solicited: packet.solicited,
            ack_request: packet.ack_request,
            psn: is_datagram ? qpn_t'(packet.dma_length) : packet.psn,
            address: packet.address,
            rkey: packet.rkey,
            dma_length: packet.dma_length,
            immediate: packet.immediate,
            operands: packet.operands,
            is_ipv6: packet.is_ipv6,
            local_address: packet.local_address,
            ip_position: packet.payload_position,
            payload: '{
                position: packet.payload_position + rx_position_t'(packet.header_length),
                length: packet.payload_length - payload_length_t'(packet.header_length)
            }
        }
    }),
    .out_valid_o(judged_valid),
    .out_ready_i(moves),
    .out_o      (judged)
  );

  assign has_payload = judged.packet.holds_buffer;
  assign to_responder = judged.to_responder;
  assign request_valid_o = judged_valid && order_room && to_responder;
  assign request_o = judged.packet;
  assign moves = judged_valid && order_room
      && (to_responder ? request_ready_i : response_room || judged.verdict != Response);

  assign syndrome_o = judged.syndrome;
  assign marked_o = judged.marked;
  assign heard_o = judged_valid && !stayed_q && judged.verdict inside {Request, Response, Signal}
      && (judged.verdict == Signal || judged.marked
          || judged.packet.opcode inside {OpAcknowledge, OpAtomicAcknowledge});

  always_ff @(posedge clk_i) stayed_q <= judged_valid && !moves;

  small_fifo #(.T(response_t), .Depth(16)) u_responses (
    .clk_i,
    .rst_ni,
    .in_valid_i (judged_valid && order_room && judged.verdict == Response),
    .in_ready_o (response_room),
    .in_i('{
        qp: judged.packet.qp,
        opcode: judged.packet.opcode,
        psn: judged.packet.psn,
        syndrome: judged.syndrome,
        value: judged.packet.operands.swap_or_add,
        payload: judged.packet.payload
    }),
    .out_valid_o(response_valid_o),
    .out_ready_i(response_ready_i),
    .out_o      (response_o)
  );

  small_fifo #(.Depth(32)) u_order (
    .clk_i,
    .rst_ni,
    .in_valid_i (moves && has_payload),
    .in_ready_o (order_room),
    .in_i       (to_responder),
    .out_valid_o(order_valid_o),
    .out_ready_i(order_ready_i),
    .out_o      (order_o)
  );

  function automatic drop_e drop_of(verdict_e dropped);
    case (dropped)
      OtherService: return DropOtherService;
      UnknownQp:    return DropUnknownQp;
      QpNotReady:   return DropQpNotReady;
      WrongPeer:    return DropWrongPeer;
      WrongQkey:    return DropWrongQkey;
      default:      return DropWrongPkey;
    endcase
  endfunction

  always_ff @(posedge clk_i) begin
    if (judged_valid && !(judged.verdict inside {Request, Response, Signal, Copied})) begin
      report_o <= '{
          qpn: {judged.generation, judged.packet.qp},
          cause: drop_of(judged.verdict),
          psn: judged.packet.psn,
          default: '0
      };
    end
    if (!rst_ni) report_o <= '0;
  end

  assign counts_o = '{
      rx_other_service: moves && judged.verdict == OtherService,
      rx_unknown_qp: moves && judged.verdict == UnknownQp,
      rx_qp_not_ready: moves && judged.verdict == QpNotReady,
      rx_wrong_peer: moves && judged.verdict == WrongPeer,
      rx_wrong_qkey: moves && judged.verdict == WrongQkey,
      rx_wrong_pkey: moves && judged.verdict == WrongPkey,
      default: 1'b0
  };
  assign busy_o = judged_valid || response_valid_o;
endmodule
