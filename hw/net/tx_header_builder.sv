// Writes out a packet's headers, all but the IP checksum. Two-cycle latency, one packet per cycle.
// Every output depends on state alone.
module tx_header_builder
  import abi_pkg::*;
  import roce_pkg::*;
  import engine_pkg::*;
  import net_pkg::*;
(
  input  logic          clk_i,
  input  logic          rst_ni,
  /* verilator lint_off UNUSEDSIGNAL */
  input  port_address_t port_address_i,
  /* verilator lint_on UNUSEDSIGNAL */
  input  logic [31:0]   time_ns_i,
  input  logic          packet_valid_i,
  output logic          packet_ready_o,
  input  tx_packet_t    packet_i,
  output logic          out_valid_o,
  input  logic          out_ready_i,
  output beat_t         first_beat_o,
  output beat_t         second_beat_o,
  output tx_layout_t    layout_o
);
  localparam int unsigned DatagramBits = 8 * (UdpBytes + BthBytes) + $bits(extension_t);
  // From the ethertype of IP on. IPv4 leaves the end unused.
  typedef logic [16+8*Ipv6Bytes+DatagramBits-1:0] network_t;
  localparam int unsigned UnusedBits = 1024 - 2 * 48 - 8 * VlanBytes - $bits(network_t);

  // The length of all headers, by the encapsulation and the words behind the BTH. With this table,
  // each length of a frame takes only one adder.
  function automatic logic [31:0][7:0] make_header_lengths();
    logic [31:0][7:0] lengths;
    for (int i = 0; i < 32; i++) begin
      lengths[i] = 8'(udp_offset(encapsulation_t'(i / 8), UdpBytes + BthBytes + 4 * (i % 8)));
    end
    return lengths;
  endfunction

  localparam logic [31:0][7:0] HeaderLengths = make_header_lengths();

  // What a packet's lengths depend on is looked up a cycle ahead of them.
  typedef struct packed {
    encapsulation_t encapsulation;
    header_offset_t extension_length;
    tx_packet_t     packet;
  } shaped_t;

  shaped_t shaped;
  /* verilator lint_off UNUSEDSIGNAL */
  tx_packet_t packet;
  /* verilator lint_on UNUSEDSIGNAL */
  logic [15:0] ip_id_q;
  logic shaped_valid, advances, is_raw;

  // Only the first extension_bytes() are sent.
  function automatic extension_t extension();
    atomic_eth_t atomic_eth = '{
        address: packet.address,
        rkey: packet.rkey,
        swap_or_add: packet.operands.swap_or_add,
        compare: packet.operands.compare
    };
    aeth_t aeth = '{syndrome: packet.syndrome, msn: packet.msn};
    deth_t deth = '{qkey: packet.rkey, reserved: '0, source_qpn: packet.dma_length[23:0]};
    extension_t headers = atomic_eth;  // A RETH starts in the same way.
    probe_header_t probe = headers;

    // The frame ahead has just left the framer, so only a few beats lie before the link.
    if (packet.opcode == OpProbe) probe.probe_sent = time_ns_i;
    else probe.reply_sent = time_ns_i;

    if (packet.opcode == OpCnp) headers[ExtensionTop-:128] = '0;
    else if (is_signal(packet.opcode)) headers = probe;
    else if (packet.service == ServiceDatagram) headers[ExtensionTop-:96] = {deth, packet.immediate};
    else if (has_aeth(packet.opcode)) headers[ExtensionTop-:96] = {aeth, packet.address};
    else if (has_reth(packet.opcode)) begin
      headers[ExtensionTop-96-:64] = {packet.dma_length, packet.immediate};
    end else if (!is_atomic(packet.opcode)) headers[ExtensionTop-:32] = packet.immediate;
    return headers;
  endfunction

  // The payload with its pad, plus two multiples of four.
  function automatic logic [12:0] padded_plus(header_offset_t varying, int unsigned fixed);
    return (packet.payload_length + 13'(varying) + 13'(fixed + 3)) & ~13'd3;
  endfunction

  function automatic network_t network(logic is_ipv6, ip_t source, header_offset_t behind_bth);
    udp_t udp = '{
        source_port: packet.path.udp_source_port,
        destination_port: PortRocev2,
        length: 16'(padded_plus(behind_bth, UdpBytes + BthBytes + IcrcBytes)),
        checksum: '0
    };
    bth_t bth = '{
        service_code: is_signal(packet.opcode) ? packet.opcode[7:5] : code_of(packet.service),
        operation: packet.opcode[4:0],
        solicited: packet.solicited,
        migrated: packet.opcode != OpCnp,
        pad: -packet.payload_length[1:0],
        pkey: packet.pkey,
        congestion: packet.opcode == OpCnp ? BackwardCongestion : '0,
        qpn: packet.qpn,
        ack_request: packet.ack_request,
        psn: packet.psn,
        default: '0
    };
    logic [DatagramBits-1:0] datagram = {udp, bth, extension()};

    if (is_ipv6) begin
      ipv6_t ipv6 = '{
          version: 4'd6,
          traffic_class: packet.path.traffic_class,
          flow_label: packet.path.flow_label,
          payload_length: udp.length,
          next_header: ProtocolUdp,
          hop_limit: packet.path.hop_limit,
          source: source,
          destination: {packet.path.ip_high, packet.path.ip_low}
      };
      return {EthertypeIpv6, ipv6, datagram};
    end else begin
      ipv4_t ipv4 = '{
          version: 4'd4,
          header_words: 4'd5,
          traffic_class: packet.path.traffic_class,
          total_length: 16'(padded_plus(behind_bth, Ipv4Bytes + UdpBytes + BthBytes + IcrcBytes)),
          id: ip_id_q,
          dont_fragment: 1'b1,
          hop_limit: packet.path.hop_limit,
          protocol: ProtocolUdp,
          source: source[31:0],
          destination: packet.path.ip_low[31:0],
          default: '0
      };
      return {EthertypeIpv4, ipv4, datagram, {8 * (Ipv6Bytes - Ipv4Bytes) {1'b0}}};
    end
  endfunction

  function automatic encapsulation_t encapsulation_of(local_index_t index);
    encapsulation_t [LocalAddresses-1:0] all;
    for (int i = 0; i < LocalAddresses; i++) begin
      all[i] = '{
          has_vlan: port_address_i.locals[i].vlan != '0,
          is_ipv6: port_address_i.locals[i].is_ipv6
      };
    end
    return all[index];
  endfunction

  assign packet   = shaped.packet;
  assign advances = !out_valid_o || out_ready_i;
  // What is discarded may be empty, and only headers give an empty payload a beat.
  assign is_raw = packet.service == ServiceRaw && !packet.discard;

  small_fifo #(.T(shaped_t)) u_shaped (
    .clk_i,
    .rst_ni,
    .in_valid_i(packet_valid_i),
    .in_ready_o(packet_ready_o),
    .in_i('{
        encapsulation: encapsulation_of(packet_i.path.local_address),
        extension_length: extension_bytes(packet_i.service, packet_i.opcode),
        packet: packet_i
    }),
    .out_valid_o(shaped_valid),
    .out_ready_i(advances),
    .out_o      (shaped)
  );

  always_ff @(posedge clk_i) begin
    if (advances) begin
      out_valid_o <= shaped_valid;
      if (shaped_valid && !packet.discard && !is_raw) ip_id_q <= ip_id_q + 1'b1;
    end
    if (!rst_ni) {out_valid_o, ip_id_q} <= '0;
  end

  always_ff @(posedge clk_i) begin
    if (shaped_valid && advances) begin
      /* verilator lint_off UNUSEDSIGNAL */
      local_address_t source;
      /* verilator lint_on UNUSEDSIGNAL */
      encapsulation_t encapsulation;
      header_offset_t extension_length, header_length;
      logic [12:0] size;
      network_t behind_tag;
      logic [1023:0] headers;

      source = port_address_i.locals[0];
      for (int i = 1; i < LocalAddresses; i++) begin
        if (packet.path.local_address == local_index_t'(i)) source = port_address_i.locals[i];
      end
      encapsulation = shaped.encapsulation;
      extension_length = shaped.extension_length;
      header_length = 7'(HeaderLengths[{encapsulation, extension_length[4:2]}]);
      // The headers end two bytes into a word.
      size = padded_plus(header_length & ~7'd3, IcrcBytes) | 13'd2;

      behind_tag = network(encapsulation.is_ipv6, source.ip, extension_length);
      headers[1023-:96] = {
        packet.to_self ? port_address_i.mac : packet.path.mac, port_address_i.mac
      };
      if (encapsulation.has_vlan) begin
        headers[1023-96:0] = {
          EthertypeVlan, packet.path.vlan_priority, 1'b0, source.vlan, behind_tag, UnusedBits'(0)
        };
      end else begin
        headers[1023-96:0] = {behind_tag, 32'b0, UnusedBits'(0)};
      end

      first_beat_o <= reverse_bytes(headers[1023:512]);
      second_beat_o <= reverse_bytes(headers[511:0]);
      layout_o <= '{
          discard: packet.discard,
          is_raw: is_raw,
          encapsulation: encapsulation,
          payload_beats: 7'((packet.payload_length + 13'd63) >> 6),
          // The size of RoCEv2 is never a multiple of 64.
          last_beat: is_raw ? 7'((packet.payload_length - 13'd1) >> 6) : size[12:6],
          payload_start: is_raw ? '0 : header_length,
          payload_end: packet.payload_length + (is_raw ? '0 : 13'(header_length)),
          size: is_raw ? packet.payload_length : size
      };
    end
  end

  always_ff @(posedge clk_i) begin
    if (rst_ni && shaped_valid) begin
      PayloadFits_A : assert (packet.payload_length <= 13'(MaxPayloadBytes));
      RawFrameHasHeader_A : assert (!is_raw || packet.payload_length >= 13'(EthernetBytes));
    end
  end
endmodule
