// fifo is a queue of Depth items, and one more at its output.
module fifo_proof #(
  parameter int unsigned Depth = 2,
  parameter bit          Quick = 1'b0
) (
  input logic       clk_i,
  input logic       pick_i,
  input logic       in_valid_i,
  input logic [3:0] in_i,
  input logic       out_ready_i
);
  typedef logic [3:0] item_t;

  logic rst_ni, in_ready, out_valid;
  item_t out;

  power_on u_power (.clk_i, .rst_no(rst_ni));

  fifo #(.T(item_t), .Depth(Depth), .Quick(Quick)) u_dut (
    .in_ready_o (in_ready),
    .out_valid_o(out_valid),
    .out_o      (out),
    .*
  );

  queue_checker #(.T(item_t), .Capacity(Depth + 1), .Latency(Quick ? 1 : 2)) u_queue (
    .push_i     (in_valid_i && in_ready),
    .out_edge_i (1'b1),
    .out_valid_i(out_valid),
    .out_i      (out),
    .*
  );

  typedef logic [$clog2(Depth)-1:0] index_t;

  index_t place;

  assign place = u_dut.read_q + index_t'(u_queue.ahead_q) - index_t'(out_valid);

  always_comb begin
    if (rst_ni) begin
      TakesWhatFits_A : assert (in_ready == (32'(u_queue.count_q) < Depth + 32'(out_valid)));
      Count_L : assert (32'(u_queue.count_q) == 32'(u_dut.stored_q) + 32'(out_valid));
      Fetches_L : assert (32'(u_dut.stored_q) <= (out_valid ? Depth : 32'(!Quick)));
      Pointers_L : assert (u_dut.write_q == u_dut.read_q + index_t'(u_dut.stored_q));
      if (u_queue.follows_q && !(u_queue.is_next && out_valid)) begin
        Stored_L : assert (u_dut.u_ram.entries[place] == u_queue.item_q);
      end
    end
  end
endmodule
