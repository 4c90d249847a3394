// The example block on the stream port: it answers each message with its letters in upper case.
// One-cycle latency, one beat per cycle. in_ready_o depends combinationally on out_ready_i.
module user_logic
  import cores_pkg::*;
(
  input  logic         clk_i,
  input  logic         rst_ni,  // Low while the stream port is closed.
  input  logic         in_valid_i,
  output logic         in_ready_o,
  input  stream_beat_t in_i,
  output logic         out_valid_o,
  input  logic         out_ready_i,
  output stream_beat_t out_o,
  output logic         busy_o   // High while it would change with no beat coming or going.
);
  function automatic stream_beat_t in_upper_case(stream_beat_t beat);
    stream_beat_t upper = beat;
    for (int i = 0; i < 64; i++) begin
      if (beat.data[8*i+:8] inside {["a" : "z"]}) upper.data[8*i+5] = 1'b0;
    end
    return upper;
  endfunction

  assign in_ready_o = !out_valid_o || out_ready_i;
  assign busy_o     = 1'b0;

  always_ff @(posedge clk_i) begin
    if (!rst_ni) out_valid_o <= 1'b0;
    else if (in_ready_o) out_valid_o <= in_valid_i;
  end

  always_ff @(posedge clk_i) begin
    if (in_valid_i && in_ready_o) out_o <= in_upper_case(in_i);
  end
endmodule
