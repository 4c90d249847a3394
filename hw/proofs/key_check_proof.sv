// key_check passes exactly what the key's entry permits, as that stood when the access entered.
// Any update may come in any cycle. The verdicts leave as from a queue.
module key_check_proof
  import engine_pkg::*;
  import key_spec_pkg::*;
#(
  parameter int unsigned NumKeys = 2
) (
  input logic        clk_i,
  input logic        pick_i,
  input key_update_t key_update_i,
  input logic        in_valid_i,
  input access_t     access_i,
  input logic [3:0]  in_i,
  input logic        out_ready_i
);
  localparam int unsigned Bits = $clog2(NumKeys);
  typedef logic [3:0] item_t;

  logic rst_ni, usable, in_ready, out_valid, allowed, stalled_q;
  logic [64:0] shown_q;
  address_t address;
  item_t out;

  clearing #(.Cycles(NumKeys)) u_clearing (.clk_i, .rst_no(rst_ni), .usable_o(usable));

  key_check #(.T(item_t), .NumKeys(NumKeys)) u_dut (
    .in_ready_o (in_ready),
    .out_valid_o(out_valid),
    .allowed_o  (allowed),
    .address_o  (address),
    .out_o      (out),
    .*
  );

  // Only accesses with one index are followed. The prover picks it, inside the table or beyond.
  key_index_t index_q;
  key_entry_t latest_q, entry_q, stored;
  access_t access_q;
  logic in_table, checks, rewritten_q;

  assign in_table = 32'(index_q) < NumKeys;
  assign checks   = access_q.right != RightNone;
  assign stored   = u_dut.u_table.entries[Bits'(index_q)];

  queue_checker #(.T(item_t), .Capacity(2), .Latency(2)) u_queue (
    .pick_i     (pick_i && index_of(access_i.key) == index_q),
    .push_i     (in_valid_i && in_ready),
    .out_edge_i (1'b1),
    .out_valid_i(out_valid),
    .out_i      (out),
    .*
  );

  always_ff @(posedge clk_i) begin
    index_q   <= index_q;
    stalled_q <= rst_ni && out_valid && !out_ready_i;
    shown_q   <= {allowed, address};
    if (!usable || !in_table) latest_q.valid <= 1'b0;
    else if (key_update_i.valid && Bits'(key_update_i.index) == Bits'(index_q)) begin
      latest_q <= key_update_i.entry;
    end
    if (!u_queue.follows_q) {access_q, entry_q} <= {access_i, latest_q};
    rewritten_q <= entry_q.valid && !latest_q.valid;
  end

  logic leaves, looks_up;

  assign leaves   = u_queue.is_next && out_valid;
  assign looks_up = u_queue.follows_q && !leaves;

  always_comb begin
    if (rst_ni) begin
      if (leaves && checks) begin
        PassesWhatIsPermitted_A : assert (allowed == permits(entry_q, access_q));
      end
      if (leaves && checks && allowed) begin
        Translates_A : assert (address == translate(entry_q, access_q.address));
      end
      if (leaves && !checks) begin
        LeavesUncheckedAlone_A : assert (allowed && address == access_q.address);
      end
      if (stalled_q) HoldsItsVerdict_A : assert ({allowed, address} == shown_q);
      TakesWhatFits_A : assert (in_ready == (u_queue.count_q < 2 || out_ready_i));

      Sweep_L : assert (32'(u_dut.sweep_q) == 32'(u_clearing.cleared_q));
      Count_L : assert (u_queue.count_q == 2'(u_dut.lookup_valid_q) + 2'(out_valid));
      if (!usable || !in_table) Invalid_L : assert (!latest_q.valid);
      if (32'(index_q) < 32'(u_dut.sweep_q)) begin
        Copy_L : assert (latest_q.valid ? stored == latest_q : !stored.valid);
      end
      if (looks_up) begin
        Entry_L : assert (entry_q.valid ? u_dut.lookup_q.in_table && u_dut.entry == entry_q
                                        : !(u_dut.lookup_q.in_table && u_dut.entry.valid));
        Access_L : assert (u_dut.carried_q == u_queue.item_q
                           && u_dut.lookup_q.right == access_q.right
                           && u_dut.lookup_q.tag == key_tag_t'(access_q.key)
                           && u_dut.lookup_q.domain == access_q.domain
                           && u_dut.lookup_q.qpn == access_q.qpn
                           && u_dut.lookup_q.address == access_q.address
                           && u_dut.lookup_q.limit
                           == sum_t'(access_q.address) + sum_t'(access_q.length));
      end

      if (leaves && checks) begin
        PassesARegion_C : cover (allowed && is_region(entry_q) && access_q.length != '0);
        PassesAWindow_C : cover (allowed && is_bound(entry_q) && access_q.length != '0);
        RefusesAValidKey_C : cover (!allowed && entry_q.valid);
        RefusesAKeyBeyondTheTable_C : cover (!in_table);
        OutlivesItsKey_C : cover (allowed && rewritten_q);
      end
    end
  end
endmodule
