// Checks the ICRC of arriving frames. It cannot be stalled.
// The results stand two cycles after a frame's last beat.
module rx_icrc_check
  import engine_pkg::*;
  import crc_pkg::*;
  import net_pkg::*;
(
  input  logic           clk_i,
  input  logic           valid_i,
  input  logic [10:0]    index_i,  // Of the beat in its frame.
  input  beat_t          beat_i,
  input  logic [63:0]    keep_i,
  input  encapsulation_t encapsulation_i,
  input  logic [16:0]    last_byte_i,  // The offset of the ICRC's last byte.
  output logic           complete_o,   // The frame went on to its ICRC's last byte.
  output logic           correct_o
);
  // The CRC runs over the ICRC and on over zeros to the end of that beat. What it then holds for
  // a sound frame depends only on where in the beat the ICRC ended.
  function automatic crc_t [63:0] make_residues();
    crc_t [63:0] residues;
    residues[63] = CrcResidue;
    for (int i = 62; i >= 0; i--) residues[i] = crc_shift(residues[i+1], 8);
    return residues;
  endfunction

  localparam crc_t [63:0] Residues = make_residues();

  logic covered_q, first_q, complete_q, ends;
  logic [5:0] last_lane_q;
  beat_t view_q;
  crc_t crc, residue_q;

  assign ends      = index_i == last_byte_i[16:6];
  assign correct_o = crc == residue_q;

  always_ff @(posedge clk_i) begin
    complete_o <= complete_q;
    if (covered_q) residue_q <= Residues[last_lane_q];

    covered_q <= valid_i && index_i <= last_byte_i[16:6];
    if (valid_i) begin
      beat_t view;

      view = icrc_view(beat_i, encapsulation_i, index_i == 11'd0, index_i == 11'd1);
      if (ends) view &= ~(bytes_from(last_byte_i[5:0]) << 8);
      view_q      <= view;
      first_q     <= index_i == '0;
      last_lane_q <= last_byte_i[5:0];
      if (ends) complete_q <= keep_i[last_byte_i[5:0]];
      else if (index_i == '0) complete_q <= 1'b0;
    end
  end

  crc_accumulator u_accumulator (
    .clk_i,
    .valid_i(covered_q),
    .first_i(first_q),
    .beat_i (view_q),
    .crc_o  (crc)
  );
endmodule
