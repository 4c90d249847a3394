// Joins headers and payload into the beats of a frame, with zeros from the payload's end on.
// The headers may have any length of 4n + 2 bytes up to two beats. A raw frame has none.
// One-cycle latency, one beat per cycle. Nothing moves while advance_i is low.
// Both ready signals depend combinationally on advance_i, and header_ready_o on payload_valid_i.
module tx_framer
  import engine_pkg::*;
  import net_pkg::*;
(
  input  logic       clk_i,
  input  logic       rst_ni,
  input  logic       advance_i,
  input  logic       header_valid_i,
  output logic       header_ready_o,
  input  beat_t      first_beat_i,
  input  beat_t      second_beat_i,
  input  tx_layout_t layout_i,
  input  logic       payload_valid_i,
  output logic       payload_ready_o,
  input  beat_t      payload_i,
  output logic       valid_o,
  output beat_t      beat_o,
  output tx_place_t  place_o
);
  logic [6:0] index_q, taken_q;
  beat_t      rotated_q;  // Its low bytes are those that did not fit into the beat before.
  logic only_header, wants_payload, step, last, straddles;

  // Towards the high end, by 4 * words + 2 bytes.
  function automatic beat_t rotate(beat_t beat, logic [3:0] words);
    beat_t rotated = {beat[495:0], beat[511:496]};
    if (words[0]) rotated = {rotated[479:0], rotated[511:480]};
    if (words[1]) rotated = {rotated[447:0], rotated[511:448]};
    if (words[2]) rotated = {rotated[383:0], rotated[511:384]};
    if (words[3]) rotated = {rotated[255:0], rotated[511:256]};
    return rotated;
  endfunction

  assign only_header   = index_q == '0 && layout_i.payload_start[6];
  assign wants_payload = taken_q != layout_i.payload_beats;
  assign last          = index_q == layout_i.last_beat;
  assign straddles     = layout_i.size[5:2] == '0;

  // Even a beat of headers waits for the payload, since a frame must have no gap.
  assign step            = advance_i && header_valid_i && (payload_valid_i || !wants_payload);
  assign header_ready_o  = step && last;
  assign payload_ready_o = advance_i && header_valid_i && wants_payload && !only_header;

  always_ff @(posedge clk_i) begin
    if (!rst_ni || header_ready_o) begin
      index_q <= '0;
      taken_q <= '0;
    end else if (step) begin
      index_q <= index_q + 1'b1;
      if (payload_ready_o) taken_q <= taken_q + 1'b1;
    end
    if (!rst_ni) valid_o <= 1'b0;
    else if (advance_i) valid_o <= step && !layout_i.discard;
  end

  always_ff @(posedge clk_i) begin
    if (step) begin
      beat_t beat, rotated;

      rotated = rotate(payload_i, layout_i.payload_start[5:2]);
      if (index_q == '0) beat = first_beat_i;
      else if (index_q == 7'd1 && layout_i.payload_start[6]) beat = second_beat_i;
      else beat = rotated_q;
      if (layout_i.is_raw) beat = payload_i;
      else if (!only_header) begin
        beat_t fresh;
        fresh = bytes_from({layout_i.payload_start[5:2], 2'd2});
        beat  = beat & ~fresh | rotated & fresh;
      end
      if (index_q == layout_i.payload_end[12:6]) beat &= ~bytes_from(layout_i.payload_end[5:0]);
      else if (last && !layout_i.is_raw) beat = '0;

      beat_o <= beat;
      rotated_q <= rotated;
      place_o <= '{
          is_raw: layout_i.is_raw,
          encapsulation: layout_i.encapsulation,
          first: index_q == '0,
          second: index_q == 7'd1,
          starts_icrc: straddles ? index_q + 1'b1 == layout_i.last_beat : last,
          last: last,
          size: layout_i.size
      };
    end
  end

  always_ff @(posedge clk_i) begin
    if (rst_ni && header_valid_i) begin
      HeadersEndMidWord_A : assert (layout_i.is_raw || layout_i.payload_start[1:0] == 2'd2);
      PayloadHasNoGap_A : assert (index_q == '0 || payload_valid_i || !wants_payload);
    end
  end
endmodule
