// id_queue is a queue of the pushes whose id was not waiting already. An id that leaves in the
// cycle of its push waits again. Nothing is pushed until the tables are clear.
module id_queue_proof #(
  parameter int unsigned Ids = 2
) (
  input logic                   clk_i,
  input logic                   pick_i,
  input logic                   push_i,
  input logic [$clog2(Ids)-1:0] push_id_i,
  input logic                   out_ready_i
);
  typedef logic [$clog2(Ids)-1:0] id_t;

  logic [Ids-1:0] waiting_q, staying;
  logic rst_ni, usable, push, joins, joined_q, out_valid, several;
  id_t out_id;

  assign push    = push_i && usable;
  assign staying = waiting_q & ~(Ids'(out_valid && out_ready_i) << out_id);
  assign joins   = push && !staying[push_id_i];

  always_ff @(posedge clk_i) begin
    waiting_q <= rst_ni ? staying | Ids'(push) << push_id_i : '0;
    joined_q  <= joins;
  end

  clearing #(.Cycles(Ids)) u_clearing (.clk_i, .rst_no(rst_ni), .usable_o(usable));

  id_queue #(.Ids(Ids)) u_dut (
    .push_i     (push),
    .out_valid_o(out_valid),
    .out_id_o   (out_id),
    .several_o  (several),
    .*
  );

  queue_checker #(.T(id_t), .Capacity(Ids), .Latency(3)) u_queue (
    .push_i     (joins),
    .in_i       (push_id_i),
    .out_edge_i (1'b1),
    .out_valid_i(out_valid),
    .out_i      (out_id),
    .*
  );

  always_comb begin
    if (rst_ni) begin
      if (out_valid) ShowsOnlyWhoWaits_A : assert (waiting_q[out_id]);
      TellsOfSeveral_A : assert (several == (32'(u_queue.count_q) > 1 + 32'(joined_q)));

      MergesAPush_C : cover (push && !joins);
      RejoinsAsItLeaves_C : cover (joins && waiting_q[push_id_i]);
    end
  end

  // ---- The toggles, the FIFO and the push on its way there agree with `waiting_q` ----

  typedef logic [$clog2(Ids):0] count_t;

  logic [Ids-1:0] pushed, popped, listed;
  count_t stored, length;
  id_t place;
  logic well_listed;

  assign stored = u_dut.u_order.stored_q;
  assign place  = u_dut.u_order.read_q + id_t'(u_queue.ahead_q) - id_t'(out_valid);

  for (genvar i = 0; i < Ids; i++) begin : g_id
    assign pushed[i] = u_dut.u_pushed.u_ram.entries[i] && i < 32'(u_clearing.cleared_q);
    assign popped[i] = u_dut.u_popped.u_ram.entries[i] && i < 32'(u_clearing.cleared_q);
  end

  // The FIFO lists no id twice, and each with the toggle of its push.
  always_comb begin
    listed      = Ids'(out_valid) << out_id;
    well_listed = !out_valid || u_dut.head.toggle == pushed[out_id];
    for (int i = 0; i < Ids; i++) begin
      automatic logic [$clog2(Ids):0] entry = u_dut.u_order.u_ram.entries[i];
      automatic id_t depth = id_t'(i) - u_dut.u_order.read_q;
      if (count_t'(depth) < stored) begin
        well_listed &= !listed[id_t'(entry)] && entry[$clog2(Ids)] == pushed[id_t'(entry)];
        listed |= Ids'(1) << id_t'(entry);
      end
    end
  end

  assign length = stored + count_t'(out_valid);

  always_comb begin
    if (rst_ni) begin
      Sweep_L : assert (32'(u_dut.u_pushed.sweep_q) == 32'(u_clearing.cleared_q)
                        && 32'(u_dut.u_popped.sweep_q) == 32'(u_clearing.cleared_q));
      if (!usable) Clear_L : assert ({pushed, popped, u_dut.push_q} == '0);
      Listed_L : assert (well_listed && listed == (pushed ^ popped));
      Waiting_L : assert (waiting_q == (listed | Ids'(joined_q) << u_dut.push_id_q));
      Joins_L : assert (u_dut.enqueue == joined_q);
      if (u_dut.push_q) begin
        Toggles_L : assert (u_dut.pushed == pushed[u_dut.push_id_q]
                            && u_dut.popped == popped[u_dut.push_id_q]);
      end
      Count_L : assert (u_dut.count_q == length
                        && 32'(u_queue.count_q) == 32'(length) + 32'(joined_q));
      Fetches_L : assert (32'(stored) <= (out_valid ? Ids : 1));
      Pointers_L : assert (u_dut.u_order.write_q == u_dut.u_order.read_q + id_t'(stored));
      if (u_queue.follows_q && 32'(u_queue.ahead_q) == 32'(length)) begin
        Joining_L : assert (u_dut.push_id_q == u_queue.item_q && u_queue.age_q == 1);
      end else if (u_queue.follows_q && !(u_queue.is_next && out_valid)) begin
        Stored_L : assert (id_t'(u_dut.u_order.u_ram.entries[place]) == u_queue.item_q);
      end
    end
  end
endmodule
