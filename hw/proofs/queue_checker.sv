// What every queue promises. It counts the items inside, and follows one of them from entry to
// exit. The prover picks which, so what holds for that one holds for all.
module queue_checker #(
  parameter type         T        = logic,
  parameter int unsigned Capacity = 1,
  parameter int unsigned Latency  = 1
) (
  input logic clk_i,
  input logic rst_ni,
  input logic pick_i,
  input logic push_i,
  input T     in_i,
  input logic out_edge_i,  // The output side's clock has an edge in this step.
  input logic out_valid_i,
  input logic out_ready_i,
  input T     out_i
);
  typedef logic [$clog2(Capacity+2)-1:0] count_t;

  // Filling a longer queue takes more steps than a search for it is worth.
  localparam int unsigned Crowd = Capacity < 5 ? Capacity : 5;

  count_t count_q, ahead_q;
  logic [$clog2(Latency+2)-1:0] age_q;  // In edges, up to Latency.
  logic pop, follows_q, is_next, is_due, stalled_q, crowded_q;
  T item_q, shown_q;

  assign pop     = out_edge_i && out_valid_i && out_ready_i;
  assign is_next = follows_q && ahead_q == '0;
  assign is_due  = 32'(age_q) == Latency;

  always_ff @(posedge clk_i) begin
    count_q   <= count_q + count_t'(push_i) - count_t'(pop);
    stalled_q <= out_valid_i && !pop;
    shown_q   <= out_i;
    if (follows_q) begin
      if (pop) ahead_q <= ahead_q - 1'b1;
      if (pop && is_next) follows_q <= 1'b0;
      if (out_edge_i && !is_due) age_q <= age_q + 1'b1;
      if (32'(count_q) >= Crowd) crowded_q <= 1'b1;
    end else begin
      follows_q <= push_i && pick_i;
      item_q    <= in_i;
      ahead_q   <= count_q - count_t'(pop);
      age_q     <= 1;
      crowded_q <= 1'b0;
    end
    if (!rst_ni) {count_q, follows_q, stalled_q} <= '0;
  end

  always_comb begin
    if (rst_ni) begin
      NeverOverfills_A : assert (32'(count_q) <= Capacity);
      if (out_valid_i) InventsNothing_A : assert (count_q != '0);
      if (is_next && out_valid_i) KeepsOrderAndValue_A : assert (out_i == item_q);
      if (is_next && is_due) ShowsWhatIsDue_A : assert (out_valid_i);
      if (stalled_q) HoldsWhileStalled_A : assert (out_valid_i && out_i == shown_q);
      if (follows_q) begin
        IsInside_L : assert (ahead_q < count_q && age_q != '0 && 32'(age_q) <= Latency);
      end

      LeavesACrowdAfterAStall_C : cover (is_next && pop && crowded_q && stalled_q && item_q != '0);
      EntersAsAnotherLeaves_C : cover (push_i && pop);
    end
  end
endmodule
