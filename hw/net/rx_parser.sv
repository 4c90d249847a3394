// Reads the headers of arriving frames. It cannot be stalled.
// Each output belongs to the frame whose beat came in so many cycles before as its group says.
module rx_parser
  import abi_pkg::*;
  import roce_pkg::*;
  import engine_pkg::*;
  import net_pkg::*;
(
  input  logic           clk_i,
  input  port_address_t  port_address_i,
  input  logic [31:0]    time_ns_i,
  input  logic           first_i,   // beat_i is a frame's first beat,
  input  logic           second_i,  // or its second.
  input  beat_t          beat_i,
  input  logic [63:0]    keep_i,

  // One cycle after any beat.
  output encapsulation_t encapsulation_o,
  output logic [16:0]    last_byte_o,  // The offset of the ICRC's last byte.

  // Two cycles after any beat. holds_payload_o depends combinationally on index_i.
  input  logic [10:0]    index_i,      // Of the beat in its frame.
  input  logic           ends_i,       // It is the last,
  input  logic [5:0]     last_lane_i,  // and this is its last byte.
  output logic           holds_payload_o,

  // Three cycles after the last beat.
  output rx_checks_t     checks_o,
  output pause_t         pause_o,
  output rx_packet_t     packet_o  // Its position counts from the first beat that holds payload.
);
  localparam int unsigned LeastUdpBytes = UdpBytes + BthBytes + IcrcBytes;

  typedef struct packed {
    bth_t       bth;
    extension_t extension;
  } transport_t;

  // A parser looks at some fields of each header and not at others.
  /* verilator lint_off UNUSEDSIGNAL */

  // ---- Find the IP header, and through it the ICRC ----

  beat_t first_q, second_q;  // In the order of headers.
  logic [15:0] ethertype_q, udp_port_q;
  logic has_udp_port_q, for_port_q, captured_q, captured_first_q;

  function automatic ethernet_t ethernet_of(beat_t first);
    return first[511-:$bits(ethernet_t)];
  endfunction

  function automatic vlan_t vlan_of(beat_t first);
    return first[511-8*EthernetBytes-:$bits(vlan_t)];
  endfunction

  // An IPv4 header is the top half.
  function automatic ipv6_t ip_of(beat_t first, logic has_vlan);
    return has_vlan ? first[511-8*(EthernetBytes+VlanBytes)-:$bits(ipv6_t)]
                    : first[511-8*EthernetBytes-:$bits(ipv6_t)];
  endfunction

  // RoCEv2 allows neither options nor extension headers.
  function automatic logic carries_udp(logic [15:0] ethertype, ipv4_t ipv4, ipv6_t ipv6);
    if (ethertype == EthertypeIpv6) return ipv6.version == 4'd6 && ipv6.next_header == ProtocolUdp;
    return ethertype == EthertypeIpv4 && ipv4.version == 4'd4 && ipv4.header_words == 4'd5 &&
        !ipv4.more_fragments && ipv4.fragment_offset == '0 && ipv4.protocol == ProtocolUdp;
  endfunction

  function automatic udp_t udp_of(beat_t first, encapsulation_t encapsulation);
    localparam int unsigned Top = 511 - 8 * EthernetBytes;
    unique case (encapsulation)
      2'b00: return {first[Top-8*Ipv4Bytes-:48], 16'b0};
      2'b01: return {first[Top-8*Ipv6Bytes-:48], 16'b0};
      2'b10: return {first[Top-8*(VlanBytes+Ipv4Bytes)-:48], 16'b0};
      2'b11: return {first[Top-8*(VlanBytes+Ipv6Bytes)-:48], 16'b0};
    endcase
  endfunction

  always_ff @(posedge clk_i) begin
    captured_q <= first_i || second_i;
    captured_first_q <= first_i;
    if (second_i) second_q <= reverse_bytes(beat_i);
    if (first_i) begin
      beat_t first;
      ethernet_t ethernet;
      vlan_t vlan;
      encapsulation_t found;
      logic [15:0] ethertype;
      udp_t udp;
      ipv6_t ipv6;
      ipv4_t ipv4;

      first = reverse_bytes(beat_i);
      ethernet = ethernet_of(first);
      vlan = vlan_of(first);
      found.has_vlan = ethernet.ethertype == EthertypeVlan;
      ethertype = found.has_vlan ? vlan.ethertype : ethernet.ethertype;
      found.is_ipv6 = ethertype == EthertypeIpv6;
      ipv6 = ip_of(first, found.has_vlan);
      ipv4 = ipv6[319-:$bits(ipv4_t)];
      udp = udp_of(first, found);

      first_q <= first;
      ethertype_q <= ethertype;
      udp_port_q <= udp.destination_port;
      for_port_q <= ethernet.destination == port_address_i.mac || ethernet.destination[40];
      encapsulation_o <= found;
      last_byte_o <= 17'(found.is_ipv6 ? ipv6.payload_length : ipv4.total_length) +
          17'(found.is_ipv6 ? udp_offset(found, -1) : udp_offset(found, -1 - Ipv4Bytes));
      // What a shorter frame seems to hold is noise.
      has_udp_port_q <= keep_i[6'(udp_offset(found, 3))] && carries_udp(ethertype, ipv4, ipv6);
    end
  end

  // ---- Read up to the UDP header, which always ends in the first beat but for its checksum ----

  logic is_rocev2_q, lengths_agree_q, to_port_q, to_group_q, to_ip_group_q, is_ipv6_q;
  // For each local address: its kind and each word of it. The next stage puts them together.
  logic [LocalAddresses-1:0][4:0] matches_q;
  logic marked_q, is_pause_q, is_neighbourly_q;
  pause_t pause_q;
  ipv4_sum_t sum_q;
  ip_t source_q, destination_q;
  header_offset_t ip_start_q;

  function automatic ip_t mapped(logic [31:0] ipv4);
    return {80'b0, 16'hFFFF, ipv4};
  endfunction

  always_ff @(posedge clk_i) begin
    if (captured_first_q) begin
      ethernet_t ethernet;
      vlan_t vlan;
      ipv6_t ipv6;
      ipv4_t ipv4;
      udp_t udp;
      pause_frame_t control;
      ip_t destination;
      logic has_vlan, is_ipv6;

      {has_vlan, is_ipv6} = encapsulation_o;
      ethernet = ethernet_of(first_q);
      vlan = vlan_of(first_q);
      ipv6 = ip_of(first_q, has_vlan);
      ipv4 = ipv6[319-:$bits(ipv4_t)];
      udp = udp_of(first_q, encapsulation_o);
      control = first_q[511-:$bits(pause_frame_t)];
      destination = is_ipv6 ? ipv6.destination : mapped(ipv4.destination);

      is_rocev2_q <= has_udp_port_q && udp_port_q == PortRocev2;
      lengths_agree_q <= udp.length >= 16'(LeastUdpBytes) &&
          last_byte_o == 17'(udp.length) + 17'(udp_offset(encapsulation_o, -1));
      to_port_q <= ethernet.destination == port_address_i.mac;
      to_group_q <= ethernet.destination[40];
      to_ip_group_q <= is_ipv6 ? ipv6.destination[127:120] == '1 : ipv4.destination[31:28] == 4'hE;
      marked_q <= (is_ipv6 ? ipv6.traffic_class[1:0] : ipv4.traffic_class[1:0]) == EcnCongestion;
      is_pause_q <= ethernet.ethertype == EthertypeMacControl &&
          ethernet.destination == MacControlAddress && control.opcode == OpcodePriorityPause;
      if (ethernet.ethertype == EthertypeMacControl) pause_q <= control.pause;
      is_neighbourly_q <= ethertype_q == EthertypeArp ||
          (ethertype_q == EthertypeIpv4 && ipv4.protocol == ProtocolIcmp) ||
          (is_ipv6 && ipv6.next_header == ProtocolIcmpv6);
      destination_q <= destination;
      is_ipv6_q <= is_ipv6;
      ip_start_q <= ip_offset(has_vlan);
      sum_q <= ipv4_sum(ipv4);
      source_q <= is_ipv6 ? ipv6.source : mapped(ipv4.source);
      // A tag with id 0 gives only a priority.
      for (int i = 0; i < LocalAddresses; i++) begin
        matches_q[i][4] <= port_address_i.locals[i].valid &&
            port_address_i.locals[i].is_ipv6 == is_ipv6 &&
            port_address_i.locals[i].vlan == (has_vlan ? vlan.id : '0);
        for (int j = 0; j < 4; j++) begin
          matches_q[i][j] <= port_address_i.locals[i].ip[32*j+:32] == destination[32*j+:32];
        end
      end
    end
  end

  logic is_steered;
  qpn_t steered_qpn;

  rx_steering u_steering (
    .clk_i,
    .rules_i       (port_address_i.rules),
    .valid_i       (captured_first_q),
    .mac_i         (first_q[511-:48]),
    .for_port_i    (for_port_q),
    .ethertype_i   (ethertype_q),
    .has_udp_port_i(has_udp_port_q),
    .udp_port_i    (udp_port_q),
    .steered_o     (is_steered),
    .qpn_o         (steered_qpn)
  );

  // ---- Read the transport's headers ----

  transport_t transport_q;
  logic is_foreign_q, is_datagram_q, keeps_first_q;
  header_offset_t message_start_q;
  logic [16:0] message_end_q;

  function automatic transport_t transport_of(logic [1023:0] head, encapsulation_t encapsulation);
    localparam int unsigned Top = 1023 - 8 * (EthernetBytes + UdpBytes);
    unique case (encapsulation)
      2'b00: return head[Top-8*Ipv4Bytes-:$bits(transport_t)];
      2'b01: return head[Top-8*Ipv6Bytes-:$bits(transport_t)];
      2'b10: return head[Top-8*(VlanBytes+Ipv4Bytes)-:$bits(transport_t)];
      2'b11: return head[Top-8*(VlanBytes+Ipv6Bytes)-:$bits(transport_t)];
    endcase
  endfunction

  // Runs after the first beat, which may be the only one, and again after the second.
  always_ff @(posedge clk_i) begin
    if (captured_q) begin
      transport_t transport;
      opcode_e opcode;
      service_e service;
      logic foreign, is_datagram;
      header_offset_t start;

      transport = transport_of({first_q, second_q}, encapsulation_o);
      opcode = opcode_of(transport.bth.service_code, transport.bth.operation);
      service = service_of(transport.bth.service_code);
      foreign = is_foreign(transport.bth.service_code, transport.bth.operation);
      is_datagram = service == ServiceDatagram && !foreign;
      start = udp_offset(encapsulation_o, UdpBytes + BthBytes) +
          (foreign ? '0 : extension_bytes(service, opcode));

      transport_q <= transport;
      is_foreign_q <= foreign;
      is_datagram_q <= is_datagram;
      message_start_q <= start;
      message_end_q <= last_byte_o - 17'(IcrcBytes - 1) - 17'(transport.bth.pad);
      // Behind a tag and IPv6, the opcode that tells a datagram comes only in the second beat.
      keeps_first_q <= !start[6] || is_datagram ||
          (encapsulation_o.has_vlan && encapsulation_o.is_ipv6);
    end
  end

  assign holds_payload_o =
      !is_rocev2_q || (index_i == '0 ? keeps_first_q : message_end_q > {index_i, 6'b0});

  // ---- Finish the sums, and make the packet ----

  function automatic rx_packet_t packet_of(transport_t transport);
    extension_t extension = transport.extension;
    atomic_eth_t atomic_eth = extension;
    reth_t reth = extension[ExtensionTop-:$bits(reth_t)];
    aeth_t aeth = extension[ExtensionTop-:$bits(aeth_t)];
    deth_t deth = extension[ExtensionTop-:$bits(deth_t)];
    rx_packet_t packet = '0;

    packet.service = service_of(transport.bth.service_code);
    packet.opcode = opcode_of(transport.bth.service_code, transport.bth.operation);
    packet.solicited = transport.bth.solicited;
    packet.pkey = transport.bth.pkey;
    packet.qpn = transport.bth.qpn;
    packet.ack_request = transport.bth.ack_request;
    packet.psn = transport.bth.psn;
    packet.address = reth.address;
    // Its probe_received, which is taken here since the packet may wait in the queue.
    if (packet.opcode == OpProbe) packet.address[31:0] = time_ns_i;
    packet.syndrome = aeth.syndrome;
    packet.operands.compare = atomic_eth.compare;
    packet.operands.swap_or_add = packet.opcode == OpAtomicAcknowledge ?
        extension[ExtensionTop-$bits(aeth_t)-:64] : atomic_eth.swap_or_add;
    if (packet.service == ServiceDatagram) begin
      packet.rkey = deth.qkey;
      packet.dma_length = 32'(deth.source_qpn);
      packet.immediate = extension[ExtensionTop-$bits(deth_t)-:32];
    end else begin
      packet.rkey = reth.rkey;
      packet.dma_length = reth.dma_length;
      packet.immediate = has_reth(packet.opcode) ? extension[ExtensionTop-$bits(reth_t)-:32]
                                                 : extension[ExtensionTop-:32];
    end
    return packet;
  endfunction

  /* verilator lint_on UNUSEDSIGNAL */

  always_ff @(posedge clk_i) begin
    if (ends_i) begin
      logic [17:0] length;  // Of the message. Huge if the frame is too short for its opcode.
      logic [16:0] frame_last_byte;
      logic checksum_ok, is_multicast, fits_raw, for_raw_qp;
      logic [LocalAddresses-1:0] matched;
      rx_packet_t packet;

      length = 18'(message_end_q) - 18'(message_start_q);
      frame_last_byte = {index_i, last_lane_i};
      is_multicast = to_ip_group_q && is_datagram_q && transport_q.bth.qpn == qpn_t'(MulticastQpn);
      // A group is reached through any address of its IP version and VLAN.
      for (int i = 0; i < LocalAddresses; i++) begin
        matched[i] = to_ip_group_q ? matches_q[i][4] : &matches_q[i];
      end
      // Adding the carries to the rest gives all ones.
      checksum_ok = is_ipv6_q || sum_q[15:0] == ~16'(sum_q[19:16]);
      fits_raw = frame_last_byte >= 17'(EthernetBytes - 1) && frame_last_byte < 17'(MaxFrameBytes);
      // No rule can take address resolution and ping away from the driver.
      for_raw_qp = port_address_i.raw.enabled && (to_port_q || to_group_q) &&
          (!is_steered || is_neighbourly_q);
      checks_o <= '{
          is_rocev2: is_rocev2_q,
          lengths_agree: lengths_agree_q,
          header_ok: transport_q.bth.version == '0 && checksum_ok && length <= 18'(MaxPayloadBytes),
          for_this_port: matched != '0 &&
              (to_ip_group_q ? is_multicast && (to_port_q || to_group_q) : to_port_q),
          is_pause: is_pause_q && frame_last_byte >= 17'($bits(pause_frame_t) / 8 - 1),
          for_raw_qp: for_raw_qp && fits_raw,
          is_steered: is_steered && fits_raw
      };

      if (is_pause_q) pause_o <= pause_q;

      packet = packet_of(transport_q);
      packet.marked = marked_q && is_rocev2_q;
      packet.is_foreign = is_foreign_q;
      packet.source_ip = source_q;
      packet.is_ipv6 = is_ipv6_q;
      for (int i = LocalAddresses - 1; i >= 0; i--) begin
        if (matched[i]) packet.local_address = local_index_t'(i);
      end
      if (!is_rocev2_q) begin
        packet.service = ServiceRaw;
        packet.is_foreign = 1'b0;
        packet.opcode = OpSendOnly;
        packet.solicited = 1'b0;
        packet.pkey = '1;
        packet.qpn = is_steered ? steered_qpn : port_address_i.raw.qpn;
        packet.to_group = is_steered && for_raw_qp;
        packet.psn = port_address_i.raw.qpn;
        packet.immediate = time_ns_i;
        packet.ack_request = 1'b0;
        packet.payload_length = frame_last_byte[12:0] + 1'b1;
      end else if (is_datagram_q) begin
        packet.to_group = to_ip_group_q;
        packet.operands = destination_q;
        packet.header_length = message_start_q - ip_start_q;
        packet.payload_length = message_end_q[12:0] - 13'(ip_start_q);
        packet.payload_position = rx_position_t'(ip_start_q);
      end else if (length != '0) begin
        packet.payload_length = length[12:0];
        packet.payload_position =
            rx_position_t'({keeps_first_q && message_start_q[6], message_start_q[5:0]});
      end
      packet_o <= packet;
    end
  end
endmodule
