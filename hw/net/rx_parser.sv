// Reads the headers of arriving frames. It cannot be stalled.
// Each output belongs to the frame whose beat came in so many cycles before as its group says.
module rx_parser
  import roce_pkg::*;
  import engine_pkg::*;
  import net_pkg::*;
(
  input  logic           clk_i,
  input  port_address_t  port_address_i,
  input  logic           first_i,   // beat_i is a frame's first beat,
  input  logic           second_i,  // or its second.
  input  beat_t          beat_i,
  input  logic [63:0]    keep_i,

  // One cycle after any beat.
  output encapsulation_t encapsulation_o,
  output logic [16:0]    last_byte_o,  // The offset of the ICRC's last byte.

  // Two cycles after any beat that holds payload.
  output header_offset_t payload_start_o,
  output logic [16:0]    payload_end_o,

  // Three cycles after the last beat.
  output rx_checks_t     checks_o,
  output rx_packet_t     packet_o  // Its position counts from the start of a beat.
);
  localparam int unsigned LeastUdpBytes = UdpBytes + BthBytes + IcrcBytes;

  typedef struct packed {
    udp_t       udp;
    bth_t       bth;
    extension_t extension;
  } datagram_t;

  // A parser looks at some fields of each header and not at others.
  /* verilator lint_off UNUSEDSIGNAL */

  // ---- Find the IP header, and through it the ICRC ----

  beat_t first_q, second_q;  // In the order of headers.
  logic reaches_port_q, captured_q;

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

  always_ff @(posedge clk_i) begin
    captured_q <= first_i || second_i;
    if (second_i) second_q <= reverse_bytes(beat_i);
    if (first_i) begin
      beat_t first;
      ethernet_t ethernet;
      vlan_t vlan;
      encapsulation_t found;
      ipv6_t ipv6;
      ipv4_t ipv4;

      first = reverse_bytes(beat_i);
      ethernet = ethernet_of(first);
      vlan = vlan_of(first);
      found.has_vlan = ethernet.ethertype == EthertypeVlan;
      found.is_ipv6 = (found.has_vlan ? vlan.ethertype : ethernet.ethertype) == EthertypeIpv6;
      ipv6 = ip_of(first, found.has_vlan);
      ipv4 = ipv6[319-:$bits(ipv4_t)];

      first_q <= first;
      encapsulation_o <= found;
      last_byte_o <= 17'(found.is_ipv6 ? ipv6.payload_length : ipv4.total_length) +
          17'(7'((found.is_ipv6 ? udp_offset(found) : ip_offset(found.has_vlan)) - 1'b1));
      // What a shorter frame seems to hold is noise.
      reaches_port_q <= keep_i[6'(udp_offset(found)+7'd3)];
    end
  end

  // ---- Read the fields ----

  rx_checks_t checks_q;
  rx_packet_t packet_q;
  ipv4_sum_t  sum_q;
  logic parsed_q, summed_ipv6_q;

  function automatic datagram_t datagram_of(logic [1023:0] head, encapsulation_t encapsulation);
    localparam int unsigned Top = 1023 - 8 * EthernetBytes;
    unique case (encapsulation)
      2'b00: return head[Top-8*Ipv4Bytes-:$bits(datagram_t)];
      2'b01: return head[Top-8*Ipv6Bytes-:$bits(datagram_t)];
      2'b10: return head[Top-8*(VlanBytes+Ipv4Bytes)-:$bits(datagram_t)];
      2'b11: return head[Top-8*(VlanBytes+Ipv6Bytes)-:$bits(datagram_t)];
    endcase
  endfunction

  // RoCEv2 allows neither options nor extension headers.
  function automatic logic carries_udp(logic [15:0] ethertype, ipv4_t ipv4, ipv6_t ipv6);
    if (ethertype == EthertypeIpv6) return ipv6.version == 4'd6 && ipv6.next_header == ProtocolUdp;
    return ethertype == EthertypeIpv4 && ipv4.version == 4'd4 && ipv4.header_words == 4'd5 &&
        !ipv4.more_fragments && ipv4.fragment_offset == '0 && ipv4.protocol == ProtocolUdp;
  endfunction

  // Runs after the first beat, which may be the only one, and again after the second.
  always_ff @(posedge clk_i) begin
    parsed_q <= captured_q;
    if (captured_q) begin
      ethernet_t ethernet;
      vlan_t vlan;
      ipv6_t ipv6;
      ipv4_t ipv4;
      datagram_t datagram;
      reth_t reth;
      aeth_t aeth;
      logic has_vlan, is_ipv6;

      {has_vlan, is_ipv6} = encapsulation_o;
      ethernet = ethernet_of(first_q);
      vlan = vlan_of(first_q);
      ipv6 = ip_of(first_q, has_vlan);
      ipv4 = ipv6[319-:$bits(ipv4_t)];
      datagram = datagram_of({first_q, second_q}, encapsulation_o);
      reth = datagram.extension[159-:$bits(reth_t)];
      aeth = datagram.extension[159-:$bits(aeth_t)];

      checks_q <= '{
          is_rocev2: reaches_port_q && datagram.udp.destination_port == PortRocev2 &&
              carries_udp(has_vlan ? vlan.ethertype : ethernet.ethertype, ipv4, ipv6),
          lengths_agree: datagram.udp.length >= 16'(LeastUdpBytes) &&
              last_byte_o == 17'(datagram.udp.length) + 17'(7'(udp_offset(encapsulation_o) - 1'b1)),
          header_ok: datagram.bth.version == '0,
          // A tag with id 0 gives only a priority.
          for_this_port: ethernet.destination == port_address_i.mac && !is_ipv6 &&
              ipv4.destination == port_address_i.ipv4 && (!has_vlan || vlan.id == '0)
      };
      summed_ipv6_q <= is_ipv6;
      sum_q <= ipv4_sum(ipv4);
      payload_start_o <= udp_offset(encapsulation_o) + 7'(UdpBytes + BthBytes) +
          extension_bytes(datagram.bth.opcode);
      payload_end_o <= last_byte_o - 17'(IcrcBytes - 1) - 17'(datagram.bth.pad);
      packet_q <= '{
          source_ipv4: ipv4.source,
          opcode: datagram.bth.opcode,
          solicited: datagram.bth.solicited,
          pkey: datagram.bth.pkey,
          qpn: datagram.bth.qpn,
          ack_request: datagram.bth.ack_request,
          psn: datagram.bth.psn,
          address: reth.address,
          rkey: reth.rkey,
          dma_length: reth.dma_length,
          immediate: datagram.extension[31:0],
          syndrome: aeth.syndrome,
          payload_length: '0,
          payload_position: '0
      };
    end
  end

  /* verilator lint_on UNUSEDSIGNAL */

  // ---- Finish the sums ----

  always_ff @(posedge clk_i) begin
    if (parsed_q) begin
      logic [17:0] length;  // Huge if the frame is too short for its opcode.
      logic checksum_ok;

      length = 18'(payload_end_o) - 18'(payload_start_o);
      // Adding the carries to the rest gives all ones.
      checksum_ok = summed_ipv6_q || sum_q[15:0] == ~16'(sum_q[19:16]);

      checks_o <= checks_q;
      checks_o.header_ok <= checks_q.header_ok && checksum_ok && length <= 18'(MaxPayloadBytes);
      packet_o <= packet_q;
      // Without a RETH, the immediate data has taken the place of the address.
      if (!has_reth(packet_q.opcode)) packet_o.immediate <= packet_q.address[63:32];
      packet_o.payload_length <= length[12:0];
      packet_o.payload_position <= length == '0 ? '0 : rx_position_t'(payload_start_o[5:0]);
    end
  end
endmodule
