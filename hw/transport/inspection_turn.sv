// Lends a block's read ports to an inspection for one cycle. The block takes nothing new while
// pause_o is high, so that it becomes idle under any load.
module inspection_turn (
  input  logic clk_i,
  input  logic rst_ni,
  input  logic ask_i,
  input  logic idle_i,  // The block has no use for what its tables show.
  output logic pause_o,
  output logic read_o,
  output logic shown_o  // The tables show what was asked for.
);
  assign read_o = pause_o && idle_i;

  always_ff @(posedge clk_i) begin
    pause_o <= rst_ni && (ask_i || (pause_o && !idle_i));
    shown_o <= rst_ni && read_o && !ask_i;
  end
endmodule
