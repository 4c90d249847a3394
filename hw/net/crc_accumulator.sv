// The CRC-32 of a run of whole beats, started from zeros and not inverted.
// One-cycle latency, one beat per cycle.
module crc_accumulator
  import engine_pkg::*;
  import crc_pkg::*;
(
  input  logic  clk_i,
  input  logic  valid_i,
  input  logic  first_i,
  input  beat_t beat_i,
  output crc_t  crc_o
);
  // For each bit of the CRC, the bits of a beat that flip it.
  function automatic beat_t [31:0] make_taps();
    beat_t [31:0] taps;
    crc_t column = CrcPolynomial;
    for (int i = 511; i >= 0; i--) begin
      for (int j = 0; j < 32; j++) taps[j][i] = column[j];
      column = crc_shift(column, 1);
    end
    return taps;
  endfunction

  localparam beat_t [31:0] Taps = make_taps();

  function automatic crc_t crc_of(beat_t beat);
    crc_t crc;
    for (int j = 0; j < 32; j++) crc[j] = ^(beat & Taps[j]);
    return crc;
  endfunction

  always_ff @(posedge clk_i) begin
    if (valid_i) crc_o <= crc_of({beat_i[511:32], first_i ? beat_i[31:0] : beat_i[31:0] ^ crc_o});
  end
endmodule
