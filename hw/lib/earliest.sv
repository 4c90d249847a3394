// The least of some times, Times - 1 cycles later.
module earliest #(
  parameter int unsigned Times = 2
) (
  input  logic                   clk_i,
  input  logic [Times-1:0][63:0] times_i,
  output logic [63:0]            time_o
);
  logic [63:0] least_q[1:Times-1];

  always_ff @(posedge clk_i) begin
    least_q[1] <= times_i[1] < times_i[0] ? times_i[1] : times_i[0];
    for (int i = 2; i < Times; i++) least_q[i] <= times_i[i] < least_q[i-1] ? times_i[i] : least_q[i-1];
  end

  assign time_o = least_q[Times-1];
endmodule
