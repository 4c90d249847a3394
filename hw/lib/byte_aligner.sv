// Builds 64-byte beats from runs of bytes at any offset. Each step rotates a beat and lays it
// behind the bytes already in place; what runs over the end starts the next beat.
// One-cycle latency, one step per cycle. beat_o holds between steps.
module byte_aligner (
  input  logic         clk_i,
  input  logic         step_i,
  input  logic [511:0] data_i,
  input  logic [5:0]   from_i,   // This byte of data_i...
  input  logic [5:0]   to_i,     // ...goes here. The bytes below are kept.
  input  logic         fills_i,  // The step completes beat_o, and the next one starts another.
  output logic [511:0] beat_o
);
  logic [511:0] overrun_q;
  logic         filled_q;

  always_ff @(posedge clk_i) begin
    if (step_i) begin
      automatic logic [5:0] distance = from_i - to_i;
      automatic logic [511:0] rotated = 512'({data_i, data_i} >> {distance, 3'b000});
      automatic logic [511:0] replaced = {512{1'b1}} << {to_i, 3'b000};
      beat_o    <= (rotated & replaced) | ((filled_q ? overrun_q : beat_o) & ~replaced);
      overrun_q <= rotated;
      filled_q  <= fills_i;
    end
  end
endmodule
