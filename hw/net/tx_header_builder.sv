// Writes out a packet's headers, all but the IP checksum. One-cycle latency, one packet per cycle.
// packet_ready_o depends combinationally on out_ready_i.
module tx_header_builder
  import roce_pkg::*;
  import engine_pkg::*;
  import net_pkg::*;
(
  input  logic          clk_i,
  input  logic          rst_ni,
  input  port_address_t port_address_i,
  input  logic          packet_valid_i,
  output logic          packet_ready_o,
  input  tx_packet_t    packet_i,
  output logic          out_valid_o,
  input  logic          out_ready_i,
  output beat_t         first_beat_o,
  output beat_t         second_beat_o,
  output tx_layout_t    layout_o
);
  localparam int unsigned BthEnd = EthernetBytes + Ipv4Bytes + UdpBytes + BthBytes;

  logic [15:0] ip_id_q;

  function automatic extension_t extension();
    reth_t reth = '{
        address: packet_i.address,
        rkey: packet_i.rkey,
        dma_length: packet_i.dma_length
    };
    aeth_t aeth = '{syndrome: packet_i.syndrome, msn: packet_i.msn};
    // Only the first extension_bytes() are sent.
    extension_t headers = {reth, packet_i.immediate};
    if (has_aeth(packet_i.opcode)) headers[159-:32] = aeth;
    else if (!has_reth(packet_i.opcode)) headers[159-:32] = packet_i.immediate;
    return headers;
  endfunction

  assign packet_ready_o = !out_valid_o || out_ready_i;

  always_ff @(posedge clk_i) begin
    if (!rst_ni) begin
      out_valid_o <= 1'b0;
      ip_id_q     <= '0;
    end else if (packet_ready_o) begin
      out_valid_o <= packet_valid_i;
      if (packet_valid_i && !packet_i.discard) ip_id_q <= ip_id_q + 1'b1;
    end
  end

  always_ff @(posedge clk_i) begin
    if (packet_valid_i && packet_ready_o) begin
      logic [12:0] behind_bth;  // Up to the ICRC.
      ethernet_t ethernet;
      ipv4_t ipv4;
      udp_t udp;
      bth_t bth;
      logic [1023:0] headers;

      behind_bth =
          (packet_i.payload_length + 13'(extension_bytes(packet_i.opcode)) + 13'd3) & ~13'd3;
      ethernet = '{
          destination: packet_i.path.mac,
          source: port_address_i.mac,
          ethertype: EthertypeIpv4
      };
      ipv4 = '{
          version: 4'd4,
          header_words: 4'd5,
          traffic_class: packet_i.path.traffic_class,
          total_length: {3'b0, behind_bth + 13'(Ipv4Bytes + UdpBytes + BthBytes + IcrcBytes)},
          id: ip_id_q,
          dont_fragment: 1'b1,
          hop_limit: packet_i.path.hop_limit,
          protocol: ProtocolUdp,
          source: port_address_i.ipv4,
          destination: packet_i.path.ipv4,
          default: '0
      };
      udp = '{
          source_port: packet_i.path.udp_source_port,
          destination_port: PortRocev2,
          length: {3'b0, behind_bth + 13'(UdpBytes + BthBytes + IcrcBytes)},
          checksum: '0
      };
      bth = '{
          opcode: packet_i.opcode,
          solicited: packet_i.solicited,
          migrated: 1'b1,
          pad: -packet_i.payload_length[1:0],
          pkey: packet_i.path.pkey,
          qpn: packet_i.path.qpn,
          ack_request: packet_i.ack_request,
          psn: packet_i.psn,
          default: '0
      };
      headers = {
        ethernet, ipv4, udp, bth, extension(), {1024 - 8 * BthEnd - $bits(extension_t) {1'b0}}
      };

      first_beat_o <= reverse_bytes(headers[1023:512]);
      second_beat_o <= reverse_bytes(headers[511:0]);
      layout_o <= '{
          discard: packet_i.discard,
          payload_beats: 7'((packet_i.payload_length + 13'd63) >> 6),
          payload_start: 7'(BthEnd) + extension_bytes(packet_i.opcode),
          payload_end:
              13'(BthEnd) + 13'(extension_bytes(packet_i.opcode)) + packet_i.payload_length,
          size: behind_bth + 13'(BthEnd + IcrcBytes)
      };
    end
  end

  always_ff @(posedge clk_i) begin
    if (rst_ni && packet_valid_i) begin
      PayloadFits_A : assert (packet_i.payload_length <= 13'(MaxPayloadBytes));
    end
  end
endmodule
