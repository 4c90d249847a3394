// The headers of a RoCEv2 frame, and which of their bits the ICRC covers.
// A header's first byte is its most significant, while a beat's first byte is its least.
package net_pkg;
  import abi_pkg::*;
  import roce_pkg::*;
  import engine_pkg::*;

  localparam logic [15:0] EthertypeIpv4 = 16'h0800;
  localparam logic [15:0] EthertypeArp = 16'h0806;
  localparam logic [15:0] EthertypeVlan = 16'h8100;
  localparam logic [15:0] EthertypeIpv6 = 16'h86DD;
  localparam logic [15:0] EthertypeMacControl = 16'h8808;
  localparam logic [47:0] MacControlAddress = 48'h0180C2000001;
  localparam logic [15:0] OpcodePriorityPause = 16'h0101;
  localparam logic [1:0] EcnCongestion = 2'b11;
  localparam logic [7:0] BackwardCongestion = 8'h40;  // BECN, in a BTH.
  localparam logic [7:0] ProtocolIcmp = 8'd1;
  localparam logic [7:0] ProtocolIcmpv6 = 8'd58;
  localparam logic [7:0] ProtocolUdp = 8'd17;
  localparam logic [15:0] PortRocev2 = 16'd4791;

  // Of a frame that is sent. Its headers and its ICRC fit into two beats.
  localparam int unsigned MaxFrameBeats = MaxPayloadBytes / 64 + 2;
  localparam int unsigned QueuedPackets = 512;

  typedef logic [$clog2(QueuedPackets):0] packet_count_t;

  typedef struct packed {
    logic [47:0] destination;
    logic [47:0] source;
    logic [15:0] ethertype;
  } ethernet_t;

  typedef struct packed {
    logic [2:0]  priority_code;
    logic        drop_eligible;
    logic [11:0] id;
    logic [15:0] ethertype;
  } vlan_t;

  typedef struct packed {
    logic [3:0]  version;
    logic [3:0]  header_words;
    logic [7:0]  traffic_class;
    logic [15:0] total_length;
    logic [15:0] id;
    logic        reserved;
    logic        dont_fragment;
    logic        more_fragments;
    logic [12:0] fragment_offset;
    logic [7:0]  hop_limit;
    logic [7:0]  protocol;
    logic [15:0] checksum;
    logic [31:0] source;
    logic [31:0] destination;
  } ipv4_t;

  typedef struct packed {
    logic [3:0]   version;
    logic [7:0]   traffic_class;
    logic [19:0]  flow_label;
    logic [15:0]  payload_length;
    logic [7:0]   next_header;
    logic [7:0]   hop_limit;
    logic [127:0] source;
    logic [127:0] destination;
  } ipv6_t;

  typedef struct packed {
    logic [15:0] source_port;
    logic [15:0] destination_port;
    logic [15:0] length;
    logic [15:0] checksum;
  } udp_t;

  typedef struct packed {
    logic [2:0]  service_code;
    logic [4:0]  operation;
    logic        solicited;
    logic        migrated;
    logic [1:0]  pad;
    logic [3:0]  version;
    logic [15:0] pkey;
    logic [7:0]  congestion;  // FECN, BECN and six reserved bits.
    qpn_t        qpn;
    logic        ack_request;
    logic [6:0]  reserved;
    psn_t        psn;
  } bth_t;

  typedef struct packed {
    address_t    address;
    logic [31:0] rkey;
    logic [31:0] dma_length;
  } reth_t;

  typedef struct packed {
    syndrome_t syndrome;
    msn_t      msn;
  } aeth_t;

  typedef struct packed {
    logic [31:0] qkey;
    logic [7:0]  reserved;
    qpn_t        source_qpn;
  } deth_t;

  typedef struct packed {
    address_t    address;
    logic [31:0] rkey;
    logic [63:0] swap_or_add;
    logic [63:0] compare;
  } atomic_eth_t;

  // Of a probe and its reply. It lies where an AtomicETH would. See docs/congestion-wire.md.
  typedef struct packed {
    logic [31:0]  probe_sent;
    logic [31:0]  probe_received;
    logic [31:0]  reply_sent;
    logic [127:0] words;
  } probe_header_t;

  typedef logic [15:0] quanta_t;  // Each is the time of 64 bytes on the link.

  // What a frame of priority flow control asks for. Zero quanta let a priority go.
  typedef struct packed {
    logic [Priorities-1:0]    named;
    quanta_t [Priorities-1:0] quanta;  // Priority 0 comes first on the wire, so it is at the top.
  } pause_t;

  typedef struct packed {
    ethernet_t   ethernet;
    logic [15:0] opcode;
    logic [7:0]  reserved;
    pause_t      pause;
  } pause_frame_t;

  // The headers between the BTH and the payload, from the top down. An AtomicETH is the longest.
  localparam int unsigned ExtensionTop = $bits(atomic_eth_t) - 1;
  typedef logic [ExtensionTop:0] extension_t;

  // What lies before the UDP header.
  typedef struct packed {
    logic has_vlan;
    logic is_ipv6;
  } encapsulation_t;

  // All headers lie in a frame's first two beats.
  typedef logic [6:0] header_offset_t;

  // The 16-bit words of an IPv4 header added up, with the carries not yet folded in.
  typedef logic [19:0] ipv4_sum_t;

  // What the receiver makes of a frame's headers. For RoCEv2, each line means something only if
  // those above it have found no fault.
  typedef struct packed {
    logic is_rocev2;
    logic lengths_agree;  // With each other. Whether the frame is that long is not known here.
    logic header_ok;
    logic for_this_port;
    logic is_pause;    // If it is not RoCEv2,
    logic for_raw_qp;  // and these two if it is neither.
    logic is_steered;
  } rx_checks_t;

  // A frame to send, as its headers and the lengths that place its payload.
  typedef struct packed {
    logic           discard;
    logic           is_raw;
    encapsulation_t encapsulation;
    logic [6:0]     payload_beats;
    logic [6:0]     last_beat;
    header_offset_t payload_start;
    logic [12:0]    payload_end;
    logic [12:0]    size;  // With the pad and the ICRC.
  } tx_layout_t;

  // Travels beside each beat of a frame that is being sent.
  typedef struct packed {
    logic           is_raw;
    encapsulation_t encapsulation;
    logic           first;
    logic           second;
    logic           starts_icrc;  // If it is not also the last, the ICRC straddles two beats.
    logic           last;
    logic [12:0]    size;
  } tx_place_t;

  function automatic header_offset_t ip_offset(logic has_vlan);
    return header_offset_t'(has_vlan ? EthernetBytes + VlanBytes : EthernetBytes);
  endfunction

  // So many bytes from the start of the UDP header. A choice among constants needs no adder.
  function automatic header_offset_t udp_offset(encapsulation_t encapsulation, int bytes);
    unique case (encapsulation)
      2'b00: return header_offset_t'(EthernetBytes + Ipv4Bytes + bytes);
      2'b01: return header_offset_t'(EthernetBytes + Ipv6Bytes + bytes);
      2'b10: return header_offset_t'(EthernetBytes + VlanBytes + Ipv4Bytes + bytes);
      2'b11: return header_offset_t'(EthernetBytes + VlanBytes + Ipv6Bytes + bytes);
    endcase
  endfunction

  function automatic logic [2:0] code_of(service_e service);
    if (service == ServiceDatagram) return CodeDatagram;
    return service == ServiceUnreliable ? CodeUnreliable : CodeReliable;
  endfunction

  function automatic service_e service_of(logic [2:0] code);
    if (code == CodeDatagram) return ServiceDatagram;
    return code == CodeUnreliable ? ServiceUnreliable : ServiceReliable;
  endfunction

  function automatic opcode_e opcode_of(logic [2:0] code, logic [4:0] operation);
    opcode_e whole = opcode_e'({code, operation});
    return is_signal(whole) ? whole : opcode_e'(8'(operation));
  endfunction

  // An unknown reliable opcode is not foreign, because it has to be answered with a NAK.
  function automatic logic is_foreign(logic [2:0] code, logic [4:0] operation);
    opcode_e opcode = opcode_e'(8'(operation));
    if (code == CodeDatagram) return !(opcode inside {OpSendOnly, OpSendOnlyImmediate});
    if (code == CodeUnreliable) return opcode > OpWriteOnlyImmediate;
    return code != CodeReliable && !is_signal(opcode_e'({code, operation}));
  endfunction

  function automatic ipv4_sum_t ipv4_sum(ipv4_t header);
    ipv4_sum_t sum = '0;
    for (int i = 0; i < Ipv4Bytes / 2; i++) sum += ipv4_sum_t'(header[16*i+:16]);
    return sum;
  endfunction

  // Turns a beat into the order of headers, and back.
  function automatic beat_t reverse_bytes(beat_t beat);
    beat_t reversed;
    for (int i = 0; i < 16; i++) begin
      logic [31:0] word = beat[32*i+:32];
      reversed[32*(15-i)+:32] = {word[7:0], word[15:8], word[23:16], word[31:24]};
    end
    return reversed;
  endfunction

  // Ones in the bytes from this one on.
  function automatic beat_t bytes_from(logic [5:0] first);
    return {512{1'b1}} << {first, 3'b0};
  endfunction

  // The bits of the first two beats that the ICRC takes as ones: what a router may change, and
  // four bytes before the IP header. The standard has eight such bytes and a CRC that starts as
  // ones, which comes to the same as four and a CRC that starts as zeros.
  function automatic logic [1023:0] icrc_ones(encapsulation_t encapsulation);
    ipv4_t ipv4 = '{traffic_class: '1, hop_limit: '1, checksum: '1, default: '0};
    ipv6_t ipv6 = '{traffic_class: '1, flow_label: '1, hop_limit: '1, default: '0};
    udp_t udp = '{checksum: '1, default: '0};
    bth_t bth = '{congestion: '1, default: '0};
    logic [1023:0] ones;
    if (encapsulation.is_ipv6) ones = {32'hFFFFFFFF, ipv6, udp, bth, 512'b0};
    else ones = {32'hFFFFFFFF, ipv4, udp, bth, 672'b0};
    ones >>= 8 * (int'(ip_offset(encapsulation.has_vlan)) - 4);
    return {reverse_bytes(ones[511:0]), reverse_bytes(ones[1023:512])};
  endfunction

  localparam logic [1023:0] OnesIpv4 = icrc_ones('{has_vlan: 1'b0, is_ipv6: 1'b0});
  localparam logic [1023:0] OnesIpv6 = icrc_ones('{has_vlan: 1'b0, is_ipv6: 1'b1});
  localparam logic [1023:0] OnesVlanIpv4 = icrc_ones('{has_vlan: 1'b1, is_ipv6: 1'b0});
  localparam logic [1023:0] OnesVlanIpv6 = icrc_ones('{has_vlan: 1'b1, is_ipv6: 1'b1});

  // A beat as the ICRC sees it. Zeros at the start do not move a CRC that starts as zeros.
  function automatic beat_t icrc_view(beat_t beat, encapsulation_t encapsulation, logic first,
                                      logic second);
    beat_t view = beat;
    if (first) begin
      view[8*EthernetBytes-1:0] = '0;
      if (encapsulation.is_ipv6) begin
        view |= encapsulation.has_vlan ? OnesVlanIpv6[511:0] : OnesIpv6[511:0];
      end else begin
        view |= encapsulation.has_vlan ? OnesVlanIpv4[511:0] : OnesIpv4[511:0];
      end
    end else if (second && encapsulation.is_ipv6) begin
      view |= encapsulation.has_vlan ? OnesVlanIpv6[1023:512] : OnesIpv6[1023:512];
    end
    return view;
  endfunction
endpackage
