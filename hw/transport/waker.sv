// Keeps the QPs that the throttle has stopped, and wakes both sides of each when its time has come,
// a pause has ended, the clock has been set, or its limits have changed. A wake is only a reason to
// look again.
module waker
  import abi_pkg::*;
  import engine_pkg::*;
  import transmit_pkg::*;
  import transport_pkg::*;
#(
  parameter int unsigned NumQps = 2
) (
  input  logic                  clk_i,
  input  logic                  rst_ni,
  input  logic [63:0]           time_ns_i,
  output logic [63:0]           wake_at_o,
  input  logic [Priorities-1:0] paused_i,
  input  logic                  clock_epoch_i,
  input  logic                  rest_valid_i,
  output logic                  rest_ready_o,
  input  rest_t                 rest_i,
  input  logic                  eased_valid_i,
  output logic                  eased_ready_o,
  input  qp_t                   eased_i,
  output logic                  wake_valid_o,
  input  logic                  wake_ready_i,
  output nudge_t                wake_o,
  output logic                  busy_o
);
  rest_t rest;
  logic rest_valid, sleep_ready, pauses, waits, alarm_valid, alarm_ready, wheel_busy;
  logic held_valid, held_ready, unused_several;
  qp_t alarm, held;

  small_fifo #(.T(rest_t), .Depth(8)) u_rests (
    .clk_i,
    .rst_ni,
    .in_valid_i (rest_valid_i),
    .in_ready_o (rest_ready_o),
    .in_i       (rest_i),
    .out_valid_o(rest_valid),
    .out_ready_i(rest.for_pause || sleep_ready),
    .out_o      (rest)
  );

  assign pauses = rest_valid && rest.for_pause;
  assign waits  = rest_valid && rest.for_wait && sleep_ready;

  timing_wheel #(.Ids(NumQps), .IdBits(QpIndexBits)) u_wheel (
    .sleep_valid_i(rest_valid && !rest.for_pause),
    .sleep_ready_o(sleep_ready),
    .sleep_id_i   (rest.qp),
    .sleep_until_i(rest.wake_ns),
    .alarm_valid_o(alarm_valid),
    .alarm_ready_i(alarm_ready),
    .alarm_id_o   (alarm),
    .busy_o       (wheel_busy),
    .*
  );

  // All priorities share one queue, which is emptied whenever any of them goes again. Waits are
  // in it too, in case the clock is set.
  id_queue #(.Ids(NumQps), .IdBits(QpIndexBits)) u_held (
    .clk_i,
    .rst_ni,
    .push_i     (pauses || waits),
    .push_id_i  (rest.qp),
    .out_valid_o(held_valid),
    .out_ready_i(held_ready),
    .out_id_o   (held),
    .several_o  (unused_several)
  );

  logic [Priorities-1:0] paused_q;
  logic clock_epoch_q;
  logic [2:0] releasing_q;  // Counts the cycles in which the queue is empty, beyond its latency.

  always_ff @(posedge clk_i) begin
    paused_q      <= paused_i;
    clock_epoch_q <= clock_epoch_i;
    if (releasing_q != '0 && !held_valid) releasing_q <= releasing_q - 1'b1;
    if ((paused_q & ~paused_i) != '0 || (pauses && !paused_i[rest.paused])) releasing_q <= '1;
    if (clock_epoch_q != clock_epoch_i || (waits && rest.clock_epoch != clock_epoch_i))
      releasing_q <= '1;
    if (!rst_ni) releasing_q <= '0;
  end

  logic [2:0] offered;
  logic [1:0] source;
  logic take, is_second_q;
  side_t side_q;
  // The side that is woken first takes all that the rate allows, so it is drawn by lot.
  logic [6:0] lots_q;

  assign offered = {eased_valid_i, held_valid && releasing_q != '0, alarm_valid};
  assign take = offered != '0 && !wake_valid_o;
  assign {eased_ready_o, held_ready, alarm_ready} = 3'(take) << source;
  assign wake_o = nudge_of(NudgeWake, side_q, '0);

  arbiter #(.Inputs(3)) u_sources (
    .clk_i,
    .rst_ni,
    .request_i(offered),
    .taken_i  (take),
    .grant_o  (source)
  );

  always_ff @(posedge clk_i) begin
    if (wake_valid_o && wake_ready_i) begin
      wake_valid_o     <= !is_second_q;
      is_second_q      <= 1'b1;
      side_q.responder <= !side_q.responder;
    end
    if (take) begin
      wake_valid_o <= 1'b1;
      is_second_q <= 1'b0;
      side_q <= '{qp: alarm_ready ? alarm : held_ready ? held : eased_i, responder: lots_q[6]};
      lots_q <= {lots_q[5:0], lots_q[6] ^ lots_q[5]};
    end
    if (!rst_ni) {wake_valid_o, lots_q} <= {1'b0, 7'h35};
  end

  assign busy_o = rest_valid || wheel_busy || releasing_q != '0 || wake_valid_o;
endmodule
