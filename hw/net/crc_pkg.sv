// Arithmetic modulo the polynomial of CRC-32, for working out constants during elaboration.
package crc_pkg;
  // As zlib holds it: bit 0 is the coefficient of x^31.
  typedef logic [31:0] crc_t;

  localparam crc_t CrcPolynomial = 32'hEDB88320;
  localparam crc_t CrcOne = 32'h80000000;
  // What is left after any message that ends in its own CRC.
  localparam crc_t CrcResidue = 32'hDEBB20E3;

  // Times x^bits: what so many zero bits do to a CRC. A negative count takes them back.
  function automatic crc_t crc_shift(crc_t crc, int bits);
    crc_t value = crc;
    for (int i = 0; i < bits; i++) value = value[0] ? value >> 1 ^ CrcPolynomial : value >> 1;
    for (int i = 0; i > bits; i--) begin
      value = value[31] ? (value ^ CrcPolynomial) << 1 | 1 : value << 1;
    end
    return value;
  endfunction
endpackage
