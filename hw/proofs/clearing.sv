// Powers on a block that takes some cycles to clear its tables, and says when they have passed.
module clearing #(
  parameter int unsigned Cycles = 2
) (
  input  logic clk_i,
  output logic rst_no,
  output logic usable_o
);
  logic [$clog2(Cycles):0] cleared_q;

  assign usable_o = rst_no && 32'(cleared_q) == Cycles;

  always_ff @(posedge clk_i) begin
    if (!rst_no) cleared_q <= '0;
    else if (!usable_o) cleared_q <= cleared_q + 1'b1;
  end

  power_on u_power (.*);

  always_comb if (rst_no) Counts_L : assert (32'(cleared_q) <= Cycles);
endmodule
