// 64-bit counters that can all count in every cycle. Only their low bits are registers. When those
// wrap, a scan carries into the high bits in RAM, and it comes round before they can wrap again.
// A read takes three cycles, or waits for the scan if that is under way.
module counters #(
  parameter int unsigned Count = 2,
  parameter int unsigned Bits  = $clog2(Count)
) (
  input  logic             clk_i,
  input  logic             rst_ni,
  input  logic [Count-1:0] counts_i,
  input  logic             read_i,  // Stays until value_valid_o.
  input  logic [Bits-1:0]  read_index_i,
  output logic             value_valid_o,
  output logic [63:0]      value_o,
  output logic             busy_o
);
  typedef logic [2**Bits-1:0] each_t;  // One bit of every counter.
  typedef logic [63-Bits:0] high_t;

  each_t counts_q, wrapped_q;
  each_t low_q[Bits];
  logic [Bits-1:0] scan_q, visited_q, visited_low_q;
  logic scanning, carry_q;
  high_t high, high_d;

  assign busy_o   = wrapped_q != '0;
  assign scanning = busy_o || read_i;
  assign high_d   = high + high_t'(carry_q);
  assign value_o  = {high_d, visited_low_q};

  always_ff @(posedge clk_i) begin
    automatic each_t carry = counts_q;
    counts_q <= each_t'(counts_i);
    for (int i = 0; i < Bits; i++) begin
      low_q[i] <= rst_ni ? low_q[i] ^ carry : '0;
      carry &= low_q[i];
    end
    wrapped_q     <= (wrapped_q & ~(each_t'(1) << scan_q)) | carry;
    carry_q       <= wrapped_q[scan_q];
    value_valid_o <= read_i && !value_valid_o && scan_q == read_index_i;

    if (scanning) begin
      scan_q    <= busy_o ? scan_q + 1'b1 : read_index_i;
      visited_q <= scan_q;
      for (int i = 0; i < Bits; i++) visited_low_q[i] <= low_q[i][scan_q];
    end

    if (!rst_ni) begin
      counts_q      <= '0;
      wrapped_q     <= '0;
      scan_q        <= '0;
      carry_q       <= 1'b0;
      value_valid_o <= 1'b0;
    end
  end

  cleared_ram #(.T(high_t), .Depth(2 ** Bits)) u_high (
    .clk_i,
    .rst_ni,
    .write_i      (carry_q),
    .write_index_i(visited_q),
    .write_data_i (high_d),
    .read_i       (scanning),
    .read_index_i (scan_q),
    .read_data_o  (high)
  );
endmodule
