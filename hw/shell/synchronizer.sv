// Brings a register of another clock into this one, in two cycles. At most one bit of it may
// change at a time.
module synchronizer #(
  parameter int unsigned Bits = 1
) (
  input  logic            clk_i,
  input  logic [Bits-1:0] in_i,
  output logic [Bits-1:0] out_o
);
  (* ASYNC_REG = "TRUE" *) logic [Bits-1:0] sampled_q;
  (* ASYNC_REG = "TRUE" *) logic [Bits-1:0] settled_q;

  assign out_o = settled_q;

  always_ff @(posedge clk_i) begin
    sampled_q <= in_i;
    settled_q <= sampled_q;
  end
endmodule
