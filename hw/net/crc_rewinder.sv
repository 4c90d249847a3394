// Takes 4 * words_i + 2 zero bytes back off the end of a CRC, by multiplying it with a constant.
// The count comes at least a cycle before the CRC, and the result a cycle after the CRC.
module crc_rewinder
  import crc_pkg::*;
(
  input  logic       clk_i,
  input  logic       words_valid_i,
  input  logic [3:0] words_i,
  input  logic       crc_valid_i,
  input  crc_t       crc_i,
  output crc_t       crc_o
);
  function automatic crc_t [15:0] make_factors();
    crc_t [15:0] factors;
    for (int i = 0; i < 16; i++) factors[i] = crc_shift(CrcOne, -8 * (4 * i + 2));
    return factors;
  endfunction

  // For each bit of a CRC, which of the terms from x^32 up flip it.
  function automatic crc_t [31:0] make_taps();
    crc_t [31:0] taps;
    for (int i = 0; i < 32; i++) begin
      crc_t column = crc_shift(crc_t'(1) << i, 32);
      for (int j = 0; j < 32; j++) taps[j][i] = column[j];
    end
    return taps;
  endfunction

  localparam crc_t [15:0] Factors = make_factors();
  localparam crc_t [31:0] Taps = make_taps();

  function automatic crc_t multiply(crc_t a, crc_t b);
    logic [63:0] product = '0;
    crc_t overflow;
    for (int i = 0; i < 32; i++) product ^= (64'(a) << (i + 1)) & {64{b[i]}};
    for (int j = 0; j < 32; j++) overflow[j] = ^(product[31:0] & Taps[j]);
    return product[63:32] ^ overflow;
  endfunction

  crc_t factor_q;

  always_ff @(posedge clk_i) begin
    if (crc_valid_i) crc_o <= multiply(crc_i, factor_q);
    if (words_valid_i) factor_q <= Factors[words_i];
  end
endmodule
