// A queue between two clocks of any frequency and phase. It holds Depth items, and one more at its
// output. An item comes out on the third edge of out_clk_i after it went in, and a Depth of 8 or
// more lets the slower side move one in every cycle. Every output depends on state alone.
// The two resets must overlap for three cycles of each clock.
module crossing_fifo #(
  parameter type         T     = logic,
  parameter int unsigned Depth = 2       // A power of two.
) (
  input  logic in_clk_i,
  input  logic in_rst_ni,
  input  logic in_valid_i,
  output logic in_ready_o,
  input  T     in_i,

  input  logic out_clk_i,
  input  logic out_rst_ni,
  output logic out_valid_o,
  input  logic out_ready_i,
  output T     out_o
);
  localparam int unsigned Bits = $clog2(Depth);

  // Counts modulo twice the depth, which tells a full queue from an empty one.
  typedef logic [Bits:0] count_t;

  localparam count_t FullApart = count_t'(3) << (Bits - 1);  // In Gray code.

  (* ram_style = "distributed" *) logic [$bits(T)-1:0] entries[Depth];
  count_t written_q, written_gray_q, written_seen, taken_q, taken_gray_q, taken_seen;
  logic [$bits(T)-1:0] out_q;
  logic push, fetch;

  function automatic count_t gray(count_t count);
    return count ^ (count >> 1);
  endfunction

  assign in_ready_o = (written_gray_q ^ taken_seen) != FullApart;
  assign push       = in_valid_i && in_ready_o;
  assign fetch      = taken_gray_q != written_seen && (!out_valid_o || out_ready_i);
  assign out_o      = T'(out_q);

  always_ff @(posedge in_clk_i) begin
    if (push) entries[written_q[Bits-1:0]] <= in_i;
    if (!in_rst_ni) begin
      written_q      <= '0;
      written_gray_q <= '0;
    end else if (push) begin
      written_q      <= written_q + 1'b1;
      written_gray_q <= gray(written_q + 1'b1);
    end
  end

  always_ff @(posedge out_clk_i) begin
    if (fetch) out_q <= entries[taken_q[Bits-1:0]];
    out_valid_o <= out_rst_ni && (fetch || (out_valid_o && !out_ready_i));
    if (!out_rst_ni) begin
      taken_q      <= '0;
      taken_gray_q <= '0;
    end else if (fetch) begin
      taken_q      <= taken_q + 1'b1;
      taken_gray_q <= gray(taken_q + 1'b1);
    end
  end

  synchronizer #(.Bits(Bits + 1)) u_written (
    .clk_i(out_clk_i),
    .in_i (written_gray_q),
    .out_o(written_seen)
  );

  synchronizer #(.Bits(Bits + 1)) u_taken (
    .clk_i(in_clk_i),
    .in_i (taken_gray_q),
    .out_o(taken_seen)
  );

  // A simulation has no metastability, so it would not notice a count that is unsafe to sample.
  always_ff @(posedge in_clk_i) begin
    if (in_rst_ni && $past(in_rst_ni)) begin
      WrittenChangesOneBit_A : assert ($onehot0(written_gray_q ^ $past(written_gray_q)));
    end
  end

  always_ff @(posedge out_clk_i) begin
    if (out_rst_ni && $past(out_rst_ni)) begin
      TakenChangesOneBit_A : assert ($onehot0(taken_gray_q ^ $past(taken_gray_q)));
    end
  end
endmodule
