// matrix_arbiter is fair however requests come and go, and whenever it is open.
module matrix_arbiter_proof #(
  parameter int unsigned Inputs = 2
) (
  input logic              clk_i,
  input logic              open_i,
  input logic [Inputs-1:0] request_i
);
  logic [Inputs-1:0] grant;
  logic rst_ni;

  power_on u_power (.clk_i, .rst_no(rst_ni));

  matrix_arbiter #(.Inputs(Inputs)) u_dut (.grant_o(grant), .*);

  turn_checker #(.Inputs(Inputs)) u_turns (.served_i(grant), .*);

  // The matrix is a ranking, in which whoever has been passed is ahead of the passer.
  logic ranks, remembers;

  always_comb begin
    ranks     = 1'b1;
    remembers = 1'b1;
    for (int i = 0; i < Inputs; i++) begin
      for (int j = 0; j < Inputs; j++) begin
        automatic logic j_first = u_dut.ahead_q[i][j];
        ranks &= j_first == (i != j && !u_dut.ahead_q[j][i]);
        ranks &= !j_first || (u_dut.ahead_q[j] & ~u_dut.ahead_q[i]) == '0;
        remembers &= j_first || !u_turns.passed_q[j][i];
      end
    end
    if (rst_ni) Ranking_L : assert (ranks && remembers);
  end
endmodule
