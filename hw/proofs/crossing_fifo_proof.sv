// crossing_fifo is a queue whatever the order of its clocks' edges. In each step either clock may
// have an edge, or both, or neither: it has one when its input here is high.
module crossing_fifo_proof #(
  parameter int unsigned Depth = 2
) (
  input logic       clk_i,
  input logic       in_clk_i,
  input logic       out_clk_i,
  input logic       in_release_i,
  input logic       out_release_i,
  input logic       pick_i,
  input logic       in_valid_i,
  input logic [3:0] in_i,
  input logic       out_ready_i
);
  localparam int unsigned Bits = $clog2(Depth);
  typedef logic [3:0] item_t;
  typedef logic [Bits:0] count_t;

  // ---- Reset: both clocks have an edge, then each has two more, then either side may start ----

  logic [1:0] in_edges_q, out_edges_q;
  logic started, both_reset, settled, in_released_q, out_released_q, in_rst_ni, out_rst_ni;

  assign both_reset = started && in_edges_q != '0 && out_edges_q != '0;
  assign settled    = started && in_edges_q == '1 && out_edges_q == '1;
  assign in_rst_ni  = settled && in_released_q;
  assign out_rst_ni = settled && out_released_q;

  always_ff @(posedge clk_i) begin
    if (in_clk_i && in_edges_q < (both_reset ? 3 : 1)) in_edges_q <= in_edges_q + 1'b1;
    if (out_clk_i && out_edges_q < (both_reset ? 3 : 1)) out_edges_q <= out_edges_q + 1'b1;
    if (in_release_i) in_released_q <= 1'b1;
    if (out_release_i) out_released_q <= 1'b1;
    if (!started) {in_edges_q, out_edges_q, in_released_q, out_released_q} <= '0;
  end

  power_on u_power (.clk_i, .rst_no(started));

  // ---- The queue ----

  logic [1:0] quiet_q;  // Edges of in_clk_i since an item last left the RAM, up to 2.
  logic in_ready, out_valid;
  item_t out;

  crossing_fifo #(.T(item_t), .Depth(Depth)) u_dut (
    .in_ready_o (in_ready),
    .out_valid_o(out_valid),
    .out_o      (out),
    .*
  );

  queue_checker #(.T(item_t), .Capacity(Depth + 1), .Latency(4)) u_queue (
    .rst_ni     (settled),
    .push_i     (in_clk_i && in_rst_ni && in_valid_i && in_ready),
    .out_edge_i (out_clk_i && out_rst_ni),
    .out_valid_i(out_valid),
    .out_i      (out),
    .*
  );

  count_t written_before_q, taken_before_q;

  function automatic logic is_one_bit_at_most(count_t change);
    return (change & (change - 1'b1)) == '0;
  endfunction

  always_ff @(posedge clk_i) begin
    written_before_q <= settled ? u_dut.written_gray_q : '0;
    taken_before_q   <= settled ? u_dut.taken_gray_q : '0;
    if (!settled || (out_clk_i && u_dut.fetch)) quiet_q <= '0;
    else if (in_clk_i && quiet_q < 2) quiet_q <= quiet_q + 1'b1;
  end

  // ---- Each count on its way across, as a distance behind `written_q` ----

  count_t unsampled, unseen, stored, unreported, unfreed, behind;
  logic [Bits-1:0] place;

  function automatic count_t lag(count_t gray);
    count_t count;
    for (int i = 0; i <= Bits; i++) count[i] = ^(gray >> i);
    return u_dut.written_q - count;
  endfunction

  assign unsampled  = lag(u_dut.u_written.sampled_q);
  assign unseen     = lag(u_dut.written_seen);
  assign stored     = lag(u_dut.taken_gray_q);
  assign unreported = lag(u_dut.u_taken.sampled_q);
  assign unfreed    = lag(u_dut.taken_seen);
  assign behind     = count_t'(u_queue.count_q - u_queue.ahead_q);  // The followed item included.
  assign place      = Bits'(u_dut.written_q - behind);

  always_comb begin
    if (started && !settled) begin
      Overlap_L : assert (both_reset || (in_edges_q < 2 && out_edges_q < 2));
      if (in_edges_q > 0) InCleared_L : assert ({u_dut.written_q, u_dut.written_gray_q} == '0);
      if (out_edges_q > 0) begin
        OutCleared_L : assert ({u_dut.taken_q, u_dut.taken_gray_q, out_valid} == '0);
      end
      InFlushed_L : assert ((in_edges_q < 2 || u_dut.u_taken.sampled_q == '0)
                            && (in_edges_q < 3 || u_dut.taken_seen == '0));
      OutFlushed_L : assert ((out_edges_q < 2 || u_dut.u_written.sampled_q == '0)
                             && (out_edges_q < 3 || u_dut.written_seen == '0));
    end

    if (settled) begin
      // So a sample that is taken during a change is the count before it or after it.
      SafeToSample_A : assert (is_one_bit_at_most(u_dut.written_gray_q ^ written_before_q)
                               && is_one_bit_at_most(u_dut.taken_gray_q ^ taken_before_q));
      if (quiet_q == 2) begin
        TakesWhatFits_A : assert (in_ready == (32'(u_queue.count_q) < Depth + 32'(out_valid)));
      end

      Codes_L : assert (lag(u_dut.written_gray_q) == '0
                        && u_dut.written_q - stored == u_dut.taken_q);
      Lags_L : assert (unsampled <= unseen && unseen <= stored && stored <= unreported
                       && unreported <= unfreed && 32'(unfreed) <= Depth);
      Count_L : assert (32'(u_queue.count_q) == 32'(stored) + 32'(out_valid));
      Quiet_L : assert (quiet_q <= 2 && (quiet_q < 1 || unreported == stored)
                        && (quiet_q < 2 || unfreed == stored));
      if (!in_rst_ni) InReset_L : assert (u_dut.written_q == '0 && unfreed == '0 && !out_valid);
      if (!out_rst_ni) OutReset_L : assert (u_dut.taken_q == '0 && unfreed == stored && !out_valid);
      if (u_queue.follows_q) begin
        Crosses_L : assert ((u_queue.age_q < 2 || unsampled < behind)
                            && (u_queue.age_q < 3 || unseen < behind));
        if (behind <= stored) Stored_L : assert (u_dut.entries[place] == u_queue.item_q);
      end

      StartsBeforeTheOutput_C : cover (u_queue.follows_q && !out_rst_ni);
    end
  end
endmodule
