// small_fifo is a queue of exactly Depth items.
module small_fifo_proof #(
  parameter int unsigned Depth = 2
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

  small_fifo #(.T(item_t), .Depth(Depth)) u_dut (
    .in_ready_o (in_ready),
    .out_valid_o(out_valid),
    .out_o      (out),
    .*
  );

  queue_checker #(.T(item_t), .Capacity(Depth), .Latency(1)) u_queue (
    .push_i     (in_valid_i && in_ready),
    .out_edge_i (1'b1),
    .out_valid_i(out_valid),
    .out_i      (out),
    .*
  );

  typedef logic [$clog2(Depth)-1:0] index_t;

  index_t place;

  assign place = u_dut.read_q + index_t'(u_queue.ahead_q);

  always_comb begin
    if (rst_ni) begin
      TakesWhatFits_A : assert (in_ready == (32'(u_queue.count_q) < Depth));
      Count_L : assert (out_valid == (u_queue.count_q != '0));
      Pointers_L : assert (u_dut.write_q == u_dut.read_q + index_t'(u_queue.count_q));
      if (u_queue.follows_q) Stored_L : assert (u_dut.entries[place] == u_queue.item_q);
    end
  end
endmodule
