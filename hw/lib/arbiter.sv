// Picks one of several requests, in turn. Combinational from request_i to the grant.
module arbiter #(
  parameter int unsigned Inputs = 2
) (
  input  logic                      clk_i,
  input  logic                      rst_ni,
  input  logic [Inputs-1:0]         request_i,
  input  logic                      taken_i,  // The grant was used, so the turn moves on.
  output logic [$clog2(Inputs)-1:0] grant_o   // Meaningless without a request.
);
  typedef logic [$clog2(Inputs)-1:0] index_t;

  index_t last_q;

  always_comb begin
    grant_o = '0;
    for (int i = Inputs - 1; i >= 0; i--) if (request_i[i]) grant_o = index_t'(i);
    for (int i = Inputs - 1; i > 0; i--) begin
      if (request_i[i] && index_t'(i) > last_q) grant_o = index_t'(i);
    end
  end

  always_ff @(posedge clk_i) begin
    if (!rst_ni) last_q <= '0;
    else if (taken_i) last_q <= grant_o;
  end
endmodule
