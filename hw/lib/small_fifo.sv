// A short queue in LUT RAM. At Depth 2 it is the cell that cuts a chain of ready signals.
// One-cycle latency, one item per cycle. Every output depends on state alone.
module small_fifo #(
  parameter type         T     = logic,
  parameter int unsigned Depth = 2       // A power of two, at most 64.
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

  (* ram_style = "distributed" *) logic [$bits(T)-1:0] entries[Depth];
  logic [Bits-1:0] write_q, read_q;
  logic push, pop;

  assign push  = in_valid_i && in_ready_o;
  assign pop   = out_valid_o && out_ready_i;
  assign out_o = T'(entries[read_q]);

  always_ff @(posedge clk_i) begin
    if (!rst_ni) begin
      write_q     <= '0;
      read_q      <= '0;
      in_ready_o  <= 1'b1;
      out_valid_o <= 1'b0;
    end else begin
      if (push) write_q <= write_q + 1'b1;
      if (pop) read_q <= read_q + 1'b1;
      if (push != pop) begin
        in_ready_o  <= pop || write_q + 1'b1 != read_q;
        out_valid_o <= push || read_q + 1'b1 != write_q;
      end
    end
  end

  always_ff @(posedge clk_i) begin
    if (push) entries[write_q] <= in_i;
  end
endmodule
