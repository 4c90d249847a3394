// Grants the request that has waited longest since its last grant. It is two levels of logic from
// request_i to grant_o, which a stall of a whole core hangs on.
module matrix_arbiter #(
  parameter int unsigned Inputs = 2
) (
  input  logic              clk_i,
  input  logic              rst_ni,
  input  logic              open_i,  // Without it, nothing is granted.
  input  logic [Inputs-1:0] request_i,
  output logic [Inputs-1:0] grant_o
);
  typedef logic [Inputs-1:0] inputs_t;

  inputs_t [Inputs-1:0] ahead_q;  // Those who go before each.

  for (genvar i = 0; i < Inputs; i++) begin : g_grant
    assign grant_o[i] = open_i && request_i[i] && (request_i & ahead_q[i]) == '0;
  end

  always_ff @(posedge clk_i) begin
    if (!rst_ni) begin
      for (int i = 0; i < Inputs; i++) ahead_q[i] <= (inputs_t'(1) << i) - 1'b1;
    end else if (grant_o != '0) begin
      for (int i = 0; i < Inputs; i++) begin
        ahead_q[i] <= (grant_o[i] ? '1 : ahead_q[i] & ~grant_o) & ~(inputs_t'(1) << i);
      end
    end
  end
endmodule
