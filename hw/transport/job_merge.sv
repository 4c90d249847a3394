// Merges the completer's and the responder's jobs. Jobs with payload keep their order of arrival,
// because the receive buffer is freed in that order. A drain's marker comes from the completer,
// and goes on only after a round through the responder, so that it is behind the jobs of both.
// One-cycle latency, one job per cycle.
module job_merge
  import receive_pkg::*;
(
  input  logic               clk_i,
  input  logic               rst_ni,
  input  logic         [1:0] in_valid_i,  // The completer's is 0, the responder's 1.
  output logic         [1:0] in_ready_o,
  input  receive_job_t [1:0] in_i,
  input  logic               order_valid_i,
  output logic               order_ready_o,
  input  logic               order_i,
  output logic               marker_o,
  output logic               out_valid_o,
  input  logic               out_ready_i,
  output receive_job_t       out_o,
  output logic               busy_o
);
  logic [1:0] waiting, has_payload, offered;
  receive_job_t [1:0] jobs;
  logic side, take, turns_round;

  for (genvar i = 0; i < 2; i++) begin : g_sides
    small_fifo #(.T(receive_job_t), .Depth(4)) u_jobs (
      .clk_i,
      .rst_ni,
      .in_valid_i (in_valid_i[i]),
      .in_ready_o (in_ready_o[i]),
      .in_i       (in_i[i]),
      .out_valid_o(waiting[i]),
      .out_ready_i(take && side == 1'(i)),
      .out_o      (jobs[i])
    );

    assign has_payload[i] = jobs[i].placement.frees;
    assign offered[i]     = waiting[i] && (!has_payload[i] || (order_valid_i && order_i == 1'(i)));
  end

  arbiter u_sides (
    .clk_i,
    .rst_ni,
    .request_i(offered),
    .taken_i  (take),
    .grant_o  (side)
  );

  assign take          = offered != '0 && out_ready_i;
  assign turns_round   = !side && jobs[0].placement.outcome.marker;
  assign marker_o      = take && turns_round;
  assign order_ready_o = take && has_payload[side];
  assign out_valid_o   = offered != '0 && !turns_round;
  assign out_o         = side ? jobs[1] : jobs[0];
  assign busy_o        = waiting != '0;
endmodule
