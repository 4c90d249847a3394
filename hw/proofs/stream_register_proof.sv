// stream_register is a queue of one item, which takes the next as that one leaves.
module stream_register_proof (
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

  stream_register #(.T(item_t)) u_dut (
    .in_ready_o (in_ready),
    .out_valid_o(out_valid),
    .out_o      (out),
    .*
  );

  queue_checker #(.T(item_t), .Capacity(1), .Latency(1)) u_queue (
    .push_i     (in_valid_i && in_ready),
    .out_edge_i (1'b1),
    .out_valid_i(out_valid),
    .out_i      (out),
    .*
  );

  always_comb begin
    if (rst_ni) begin
      TakesWhatFits_A : assert (in_ready == (u_queue.count_q == '0 || out_ready_i));
      Count_L : assert (out_valid == (u_queue.count_q != '0));
    end
  end
endmodule
