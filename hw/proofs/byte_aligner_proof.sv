// byte_aligner puts the right byte into each lane of its beat. The prover picks the lane.
module byte_aligner_proof (
  input logic             clk_i,
  input logic             step_i,
  input logic [63:0][7:0] data_i,
  input logic [5:0]       from_i,
  input logic [5:0]       to_i,
  input logic             fills_i
);
  // The aligner has no reset, so a byte means nothing until a step has put it there.
  typedef struct packed {
    logic       known;
    logic [7:0] value;
  } byte_t;

  logic [63:0][7:0] beat;
  logic [5:0] lane_q, distance, source;
  logic rst_ni, filled_q, ran_over_q;
  byte_t placed_q, overrun_q;

  assign distance = from_i - to_i;
  assign source   = lane_q + distance;

  always_ff @(posedge clk_i) begin
    lane_q <= lane_q;
    if (step_i) begin
      if (lane_q >= to_i) placed_q <= '{known: 1'b1, value: data_i[source]};
      else if (filled_q) placed_q <= overrun_q;
      overrun_q  <= '{known: 1'b1, value: data_i[source]};
      ran_over_q <= lane_q < to_i && filled_q;
      filled_q   <= fills_i;
    end
    if (!rst_ni) {placed_q.known, overrun_q.known} <= '0;
  end

  power_on u_power (.clk_i, .rst_no(rst_ni));

  byte_aligner u_dut (.beat_o(beat), .*);

  always_comb begin
    if (rst_ni) begin
      if (placed_q.known) HoldsTheRightByte_A : assert (beat[lane_q] == placed_q.value);
      if (overrun_q.known) Overrun_L : assert (u_dut.overrun_q[8*lane_q+:8] == overrun_q.value);
      if (overrun_q.known) Filled_L : assert (u_dut.filled_q == filled_q);
      else Unknown_L : assert (!placed_q.known);

      StartsABeatWithTheOverrun_C : cover (placed_q.known && ran_over_q && placed_q.value != '0);
    end
  end
endmodule
