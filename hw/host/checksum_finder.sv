// Works out the IPv4 checksum of a frame, and that of its UDP or TCP segment. What stands in their
// places does not count. It cannot be stalled, and answers five cycles after a frame's end.
// Every header starts at an even byte, so it counts in words of 16 bits.
module checksum_finder
  import engine_pkg::*;
  import host_pkg::*;
(
  input  logic            clk_i,
  input  logic            rst_ni,
  input  logic            valid_i,
  input  portion_t        portion_i,
  input  payload_length_t length_i,  // Of the frame.
  output logic            valid_o,
  output checksums_t      checksums_o
);
  localparam logic [15:0] EthertypeIpv4 = 16'h0800, EthertypeIpv6 = 16'h86DD;
  localparam logic [15:0] EthertypeVlan = 16'h8100;
  localparam logic [7:0] ProtocolTcp = 8'd6, ProtocolUdp = 8'd17;
  localparam int unsigned Groups = 4, GroupWords = 32 / Groups;

  typedef logic [5:0] place_t;  // All headers start in the first two beats.
  typedef logic [27:0] sum_t;   // Of a whole frame, with the carries not yet folded in.

  typedef struct packed {
    logic valid;
    logic has_beat;
    logic starts;
    logic ends;
  } stage_t;

  // What the first beat says.
  typedef struct packed {
    logic        has_vlan;
    logic        is_ipv4;
    logic        is_ipv6;
    logic        is_udp;
    logic        is_tcp;
    logic [4:0]  header_words;  // Of IP.
    logic [15:0] length;        // The total of IPv4, or the payload of IPv6.
  } header_t;

  typedef struct packed {
    logic        has_ip;
    logic        is_udp;
    logic        is_tcp;
    place_t      ip_start;
    place_t      addresses_start;
    place_t      addresses_end;
    place_t      segment_start;
    logic [16:0] segment_bytes;  // Huge if the IP header claims less than itself.
    logic [16:0] end_byte;
  } plan_t;

  // What is left of the plan once the words have been chosen.
  typedef struct packed {
    logic   has_ip;
    logic   has_segment;
    logic   is_udp;
    place_t ip_place;
    place_t segment_place;
  } target_t;

  stage_t read_q, planned_q, masked_q, grouped_q;
  logic [6:0] index_q, read_index_q, planned_index_q;
  logic is_open_q;
  beat_t read_beat_q, planned_beat_q, masked_beat_q;
  payload_length_t read_length_q, planned_length_q;
  header_t header_q;
  plan_t plan_q;
  target_t masked_target_q, grouped_target_q, summed_target_q;
  logic [31:0] in_ip_q;
  logic [63:0] in_segment_q;  // A bit for each byte.
  logic [16:0] masked_pseudo_q, grouped_pseudo_q;
  logic [Groups-1:0][18:0] ip_groups_q, segment_groups_q;
  sum_t ip_sum_q, segment_sum_q;

  always_ff @(posedge clk_i) begin
    read_q <= valid_i ?
        '{valid: 1'b1, has_beat: portion_i.has_beat, starts: !is_open_q, ends: portion_i.ends} : '0;
    {planned_q, masked_q, grouped_q} <= {read_q, planned_q, masked_q};
    valid_o <= grouped_q.valid && grouped_q.ends;
    if (valid_i) begin
      is_open_q <= !portion_i.ends;
      index_q   <= portion_i.ends ? '0 : index_q + 7'(portion_i.has_beat);
    end
    if (!rst_ni) {read_q, planned_q, masked_q, grouped_q, valid_o, is_open_q, index_q} <= '0;
  end

  logic unused;
  assign unused = ^{portion_i.fails, grouped_q.has_beat};

  // ---- Read the IP header ----

  function automatic logic [15:0] swapped(logic [15:0] word);
    return {word[7:0], word[15:8]};
  endfunction

  /* verilator lint_off UNUSEDSIGNAL */
  function automatic header_t header_of(beat_t first);
    logic has_vlan = swapped(first[96+:16]) == EthertypeVlan;
    logic [15:0] ethertype = swapped(has_vlan ? first[128+:16] : first[96+:16]);
    logic [9:0][7:0] ip = has_vlan ? first[144+:80] : first[112+:80];
    /* verilator lint_on UNUSEDSIGNAL */
    logic is_ipv4 = ethertype == EthertypeIpv4 && ip[0][7:4] == 4'd4 && ip[0][3:0] >= 4'd5;
    logic is_ipv6 = ethertype == EthertypeIpv6 && ip[0][7:4] == 4'd6;
    logic is_whole = is_ipv4 && {ip[6][5:0], ip[7]} == '0;  // No fragment.
    return '{
        has_vlan: has_vlan,
        is_ipv4: is_ipv4,
        is_ipv6: is_ipv6,
        is_udp: (is_whole && ip[9] == ProtocolUdp) || (is_ipv6 && ip[6] == ProtocolUdp),
        is_tcp: (is_whole && ip[9] == ProtocolTcp) || (is_ipv6 && ip[6] == ProtocolTcp),
        header_words: is_ipv6 ? 5'd20 : {ip[0][3:0], 1'b0},
        length: is_ipv6 ? {ip[4], ip[5]} : {ip[2], ip[3]}
    };
  endfunction

  always_ff @(posedge clk_i) begin
    if (valid_i) begin
      read_beat_q   <= portion_i.beat;
      read_index_q  <= index_q;
      read_length_q <= length_i;
      if (index_q == '0) header_q <= header_of(portion_i.beat);
    end
  end

  // ---- Find the segment ----

  always_ff @(posedge clk_i) begin
    if (read_q.valid) begin
      place_t start;

      start = header_q.has_vlan ? 6'd9 : 6'd7;
      planned_beat_q   <= read_beat_q;
      planned_index_q  <= read_index_q;
      planned_length_q <= read_length_q;
      plan_q <= '{
          has_ip: header_q.is_ipv4,
          is_udp: header_q.is_udp,
          is_tcp: header_q.is_tcp,
          ip_start: start,
          addresses_start: start + (header_q.is_ipv6 ? 6'd4 : 6'd6),
          addresses_end: start + (header_q.is_ipv6 ? 6'd20 : 6'd10),
          segment_start: start + 6'(header_q.header_words),
          segment_bytes: 17'(header_q.length)
              - (header_q.is_ipv6 ? '0 : 17'({header_q.header_words, 1'b0})),
          end_byte: 17'(header_q.length) + 17'({start + (header_q.is_ipv6 ? 6'd20 : '0), 1'b0})
      };
    end
  end

  // ---- Choose the words of each sum ----

  always_ff @(posedge clk_i) begin
    if (planned_q.valid) begin
      logic [63:0] ip_words, left_out, before_end;
      logic [31:0] ip_here, left_out_here;
      place_t ip_place, segment_place;

      ip_place = plan_q.ip_start + 6'd5;
      segment_place = plan_q.segment_start + (plan_q.is_udp ? 6'd3 : 6'd8);
      ip_words = ('1 << plan_q.ip_start) & ~('1 << plan_q.segment_start) & ~(64'd1 << ip_place);
      left_out = ~('1 << plan_q.addresses_start) | (64'd1 << segment_place)
          | (('1 << plan_q.addresses_end) & ~('1 << plan_q.segment_start));
      {ip_here, left_out_here} = '0;
      if (planned_index_q == 7'd0) {ip_here, left_out_here} = {ip_words[31:0], left_out[31:0]};
      if (planned_index_q == 7'd1) {ip_here, left_out_here} = {ip_words[63:32], left_out[63:32]};
      if (plan_q.end_byte[12:6] == planned_index_q) before_end = ~('1 << plan_q.end_byte[5:0]);
      else before_end = {64{plan_q.end_byte[12:6] > planned_index_q}};

      masked_beat_q <= planned_beat_q;
      in_ip_q       <= planned_q.has_beat ? ip_here : '0;
      for (int i = 0; i < 64; i++) begin
        in_segment_q[i] <= planned_q.has_beat && before_end[i] && !left_out_here[i/2];
      end
      masked_pseudo_q <= 17'(swapped(plan_q.segment_bytes[15:0]))
          + 17'({plan_q.is_udp ? ProtocolUdp : ProtocolTcp, 8'b0});
      // The bytes behind a frame's end are of other payloads, and must not show in a sum.
      masked_target_q <= '{
          has_ip: plan_q.has_ip && 13'({plan_q.segment_start, 1'b0}) <= planned_length_q,
          has_segment: (plan_q.is_udp || plan_q.is_tcp) && !plan_q.segment_bytes[16]
              && plan_q.segment_bytes >= (plan_q.is_udp ? 17'd8 : 17'd20)
              && plan_q.end_byte <= 17'(planned_length_q),
          is_udp: plan_q.is_udp,
          ip_place: ip_place,
          segment_place: segment_place
      };
    end
  end

  // ---- Add them up, in the byte order of a beat, to which such a sum is indifferent ----

  always_ff @(posedge clk_i) begin
    if (masked_q.valid) begin
      grouped_target_q <= masked_target_q;
      grouped_pseudo_q <= masked_pseudo_q;
      for (int group = 0; group < Groups; group++) begin
        logic [18:0] ip, segment;

        {ip, segment} = '0;
        for (int i = group * GroupWords; i < (group + 1) * GroupWords; i++) begin
          ip += 19'(masked_beat_q[16*i+:16] & {16{in_ip_q[i]}});
          segment += 19'(masked_beat_q[16*i+:16]
              & {{8{in_segment_q[2*i+1]}}, {8{in_segment_q[2*i]}}});
        end
        ip_groups_q[group]      <= ip;
        segment_groups_q[group] <= segment;
      end
    end
  end

  always_ff @(posedge clk_i) begin
    if (grouped_q.valid) begin
      sum_t ip, segment;

      ip      = grouped_q.starts ? '0 : ip_sum_q;
      segment = grouped_q.starts ? '0 : segment_sum_q;
      if (grouped_q.ends) segment += sum_t'(grouped_pseudo_q);
      for (int group = 0; group < Groups; group++) begin
        ip += sum_t'(ip_groups_q[group]);
        segment += sum_t'(segment_groups_q[group]);
      end
      ip_sum_q        <= ip;
      segment_sum_q   <= segment;
      summed_target_q <= grouped_target_q;
    end
  end

  function automatic logic [15:0] checksum_of(sum_t sum);
    logic [16:0] folded = 17'(sum[15:0]) + 17'(sum[27:16]);
    return ~(folded[15:0] + 16'(folded[16]));
  endfunction

  always_comb begin
    checksums_o = '0;
    if (valid_o) begin
      checksums_o = '{
          ip: '{summed_target_q.has_ip, summed_target_q.ip_place, checksum_of(ip_sum_q)},
          transport: '{
              summed_target_q.has_segment, summed_target_q.segment_place, checksum_of(segment_sum_q)
          }
      };
      // To UDP, zero means none.
      if (summed_target_q.is_udp && checksums_o.transport.value == '0)
        checksums_o.transport.value = '1;
    end
  end
endmodule
