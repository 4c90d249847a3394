// Fills in the IP checksum and the ICRC of frames that have zeros in their place. Raw ones pass.
// Two-cycle latency, one beat per cycle. Nothing moves while advance_i is low.
module tx_sealer
  import engine_pkg::*;
  import crc_pkg::*;
  import net_pkg::*;
(
  input  logic      clk_i,
  input  logic      rst_ni,
  input  logic      advance_i,
  input  logic      valid_i,
  input  beat_t     beat_i,
  input  tx_place_t place_i,
  output logic      valid_o,
  output beat_t     beat_o,  // Anything beyond the frame's end.
  output tx_place_t place_o
);
  localparam int unsigned ChecksumOffset = EthernetBytes + 10;
  localparam int unsigned TaggedChecksumOffset = ChecksumOffset + VlanBytes;

  logic      summed_valid_q;
  beat_t     summed_beat_q, checked_beat_q;
  tx_place_t summed_place_q;
  ipv4_sum_t sum_q;
  beat_t     view;
  crc_t      padded_crc, crc;
  logic take, pass;

  // In the byte order of a beat, to which a ones' complement sum is indifferent.
  function automatic logic [15:0] checksum(ipv4_sum_t sum);
    logic [16:0] folded = 17'(sum[15:0]) + 17'(sum[19:16]);
    return ~(folded[15:0] + 16'(folded[16]));
  endfunction

  assign take = advance_i && valid_i;
  assign pass = advance_i && summed_valid_q;
  assign view = icrc_view(beat_i, place_i.encapsulation, place_i.first, place_i.second);

  crc_accumulator u_accumulator (
    .clk_i,
    .valid_i(take),
    .first_i(place_i.first),
    .beat_i (view),
    .crc_o  (padded_crc)
  );

  // The CRC has run on over the zeros from the ICRC's place to the end of that beat.
  crc_rewinder u_rewinder (
    .clk_i,
    .words_valid_i(take && place_i.starts_icrc),
    .words_i      (-place_i.size[5:2]),
    .crc_valid_i  (pass && summed_place_q.starts_icrc),
    .crc_i        (padded_crc),
    .crc_o        (crc)
  );

  always_ff @(posedge clk_i) begin
    if (!rst_ni) begin
      summed_valid_q <= 1'b0;
      valid_o        <= 1'b0;
    end else if (advance_i) begin
      summed_valid_q <= valid_i;
      valid_o        <= summed_valid_q;
    end
  end

  always_ff @(posedge clk_i) begin
    if (pass) begin
      encapsulation_t encapsulation;

      encapsulation = summed_place_q.encapsulation;
      checked_beat_q <= summed_beat_q;
      place_o        <= summed_place_q;
      if (summed_place_q.first && !summed_place_q.is_raw && !encapsulation.is_ipv6) begin
        if (encapsulation.has_vlan) checked_beat_q[8*TaggedChecksumOffset+:16] <= checksum(sum_q);
        else checked_beat_q[8*ChecksumOffset+:16] <= checksum(sum_q);
      end
    end
    if (take) begin
      summed_beat_q  <= beat_i;
      summed_place_q <= place_i;
      if (place_i.first) begin
        sum_q <= ipv4_sum(place_i.encapsulation.has_vlan ?
            beat_i[8*(EthernetBytes+VlanBytes)+:$bits(ipv4_t)] :
            beat_i[8*EthernetBytes+:$bits(ipv4_t)]);
      end
    end
  end

  // The ICRC always starts in the middle of a word, so one pattern fits every place.
  always_comb begin
    beat_o = checked_beat_q;
    if (valid_o && !place_o.is_raw && (place_o.starts_icrc || place_o.last)) begin
      beat_o |= {16{~crc[15:0], ~crc[31:16]}} &
          bytes_from(place_o.starts_icrc ? {place_o.size[5:2] - 1'b1, 2'd2} : 6'd0);
    end
  end
endmodule
