// A queue in block RAM that holds Depth items, and one more at its output.
// Two-cycle latency, or one with Quick, which costs a register and a LUT for each bit.
// One item per cycle. Every output depends on state alone.
module fifo #(
  parameter type         T     = logic,
  parameter int unsigned Depth = 512,    // A power of two.
  parameter bit          Quick = 1'b0
) (
  input  logic clk_i,
  input  logic rst_ni,
  input  logic in_valid_i,
  output logic in_ready_o,
  input  T     in_i,
  output logic out_valid_o,
  input  logic out_ready_i,
  output T     out_o
);
  localparam int unsigned Bits = $clog2(Depth);

  logic [Bits-1:0] write_q, read_q;
  logic [Bits:0]   stored_q;
  logic push, fetch;

  assign in_ready_o = !stored_q[Bits];
  assign push       = in_valid_i && in_ready_o;
  assign fetch      = (stored_q != '0 || (Quick && in_valid_i)) && (!out_valid_o || out_ready_i);

  always_ff @(posedge clk_i) begin
    if (!rst_ni) begin
      write_q     <= '0;
      read_q      <= '0;
      stored_q    <= '0;
      out_valid_o <= 1'b0;
    end else begin
      if (push) write_q <= write_q + 1'b1;
      if (fetch) read_q <= read_q + 1'b1;
      if (push != fetch) stored_q <= push ? stored_q + 1'b1 : stored_q - 1'b1;
      out_valid_o <= fetch || (out_valid_o && !out_ready_i);
    end
  end

  ram #(.T(T), .Depth(Depth), .Forward(Quick)) u_ram (
    .clk_i,
    .write_i      (push),
    .write_index_i(write_q),
    .write_data_i (in_i),
    .read_i       (fetch),
    .read_index_i (read_q),
    .read_data_o  (out_o)
  );
endmodule
