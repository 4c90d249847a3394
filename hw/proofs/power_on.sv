// Resets for one cycle, from any state at all. Every later reset is such a start too, so a proof
// needs no second one.
module power_on (
  input  logic clk_i,
  output logic rst_no
);
  /* verilator lint_off PROCASSINIT */
  logic started_q = 1'b0;
  /* verilator lint_on PROCASSINIT */

  assign rst_no = started_q;

  always_ff @(posedge clk_i) started_q <= 1'b1;
endmodule
