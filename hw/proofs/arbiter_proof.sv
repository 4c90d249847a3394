// arbiter is fair however requests come and go, and whenever its grant is taken.
module arbiter_proof #(
  parameter int unsigned Inputs = 2
) (
  input logic              clk_i,
  input logic [Inputs-1:0] request_i,
  input logic              taken_i
);
  logic [$clog2(Inputs)-1:0] grant;
  logic rst_ni;

  power_on u_power (.clk_i, .rst_no(rst_ni));

  arbiter #(.Inputs(Inputs)) u_dut (.grant_o(grant), .*);

  turn_checker #(.Inputs(Inputs)) u_turns (
    .open_i  (taken_i),
    .served_i(Inputs'(taken_i && request_i != '0) << grant),
    .*
  );

  // Callers look at the grant to decide whether to take it.
  always_comb if (rst_ni && request_i != '0) OffersOnlyWhoAsks_A : assert (request_i[grant]);
endmodule
