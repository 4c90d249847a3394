// Keeps the priorities that the link's other end has paused, each until its quanta have passed.
// A frame shows in paused_o a cycle later. One multiplier serves all priorities: after a frame, and
// at the earliest deadline, a scan visits each. So a pause may last some 30 cycles too long.
module pause_timers
  import abi_pkg::*;
  import engine_pkg::*;
  import net_pkg::*;
(
  input  logic                  clk_i,
  input  logic                  rst_ni,
  input  logic [63:0]           time_ns_i,
  output logic [63:0]           wake_at_o,
  input  port_config_t          port_config_i,
  input  logic                  pause_valid_i,
  input  pause_t                pause_i,
  output logic [Priorities-1:0] paused_o,
  output logic                  busy_o
);
  localparam int unsigned ProductBits = $bits(quanta_t) + $bits(port_config_i.byte_time);
  localparam int unsigned FractionBits = ByteTimeBits - 6;  // A quantum is 64 bytes.

  typedef struct packed {
    logic      valid;
    logic      renewed;  // Its deadline is to be worked out anew.
    priority_t index;
  } visit_t;

  quanta_t [Priorities-1:0] asked_q;
  logic [Priorities-1:0] renewed_q;
  logic scanning_q, starts;
  priority_t index_q;
  visit_t chosen_q, scaled_q, dated_q;
  quanta_t quanta_q;
  logic [ProductBits-1:0] duration_q;
  logic [63:0] stored, deadline_q;

  logic unused;
  assign unused = ^port_config_i;

  assign starts = renewed_q != '0 || time_ns_i >= wake_at_o;
  assign busy_o = starts || scanning_q;

  ram #(.T(logic [63:0]), .Depth(Priorities)) u_deadlines (
    .clk_i,
    .write_i      (dated_q.valid && dated_q.renewed),
    .write_index_i(dated_q.index),
    .write_data_i (deadline_q),
    .read_i       (chosen_q.valid),
    .read_index_i (chosen_q.index),
    .read_data_o  (stored)
  );

  always_ff @(posedge clk_i) begin
    if (scanning_q) quanta_q <= asked_q[index_q];
    if (chosen_q.valid) duration_q <= quanta_q * port_config_i.byte_time;
    if (scaled_q.valid) begin
      deadline_q <= scaled_q.renewed ? time_ns_i + (64'(duration_q) >> FractionBits) : stored;
    end
  end

  always_ff @(posedge clk_i) begin
    chosen_q <= '{valid: scanning_q, renewed: renewed_q[index_q], index: index_q};
    scaled_q <= chosen_q;
    dated_q  <= scaled_q;
    paused_o <= paused_o & port_config_i.pause_obeyed;

    if (scanning_q) begin
      renewed_q[index_q] <= 1'b0;
      index_q            <= index_q + 1'b1;
      scanning_q         <= index_q != '1;
    end else if (starts && !chosen_q.valid && !scaled_q.valid && !dated_q.valid) begin
      scanning_q <= 1'b1;
      wake_at_o  <= '1;
    end

    if (dated_q.valid && paused_o[dated_q.index] && !renewed_q[dated_q.index]) begin
      if (time_ns_i >= deadline_q) paused_o[dated_q.index] <= 1'b0;
      else if (deadline_q < wake_at_o) wake_at_o <= deadline_q;
    end

    if (pause_valid_i) begin
      for (int i = 0; i < Priorities; i++) begin
        if (pause_i.named[i] && port_config_i.pause_obeyed[i]) begin
          asked_q[i]   <= pause_i.quanta[Priorities-1-i];
          paused_o[i]  <= pause_i.quanta[Priorities-1-i] != '0;
          renewed_q[i] <= 1'b1;
        end
      end
    end

    if (!rst_ni) begin
      {chosen_q, scaled_q, dated_q, index_q} <= '0;
      {scanning_q, renewed_q, paused_o}      <= '0;
      wake_at_o                              <= '1;
    end
  end
endmodule
