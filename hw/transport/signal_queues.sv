// A queue of signals for each priority, so that those of a paused one hold up no others.
// Two-cycle latency, one signal per cycle. in_ready_o depends combinationally on priority_i.
module signal_queues
  import abi_pkg::*;
  import engine_pkg::*;
(
  input  logic                  clk_i,
  input  logic                  rst_ni,
  input  logic [Priorities-1:0] paused_i,
  input  logic                  in_valid_i,
  output logic                  in_ready_o,
  input  priority_t             priority_i,
  input  signal_t               in_i,
  output logic                  out_valid_o,
  input  logic                  out_ready_i,
  output signal_t               out_o,
  output logic                  busy_o
);
  localparam int unsigned Depth = 32;
  localparam int unsigned Bits = $clog2(Depth);

  typedef logic [Bits:0] position_t;

  position_t [Priorities-1:0] write_q, read_q;
  logic [Priorities-1:0] waiting_q, may_leave;
  priority_t chosen;
  logic push, fetch;

  assign in_ready_o = write_q[priority_i] != (read_q[priority_i] ^ position_t'(Depth));
  assign push       = in_valid_i && in_ready_o;
  assign may_leave  = waiting_q & ~paused_i;
  assign fetch      = may_leave != '0 && (!out_valid_o || out_ready_i);
  assign busy_o     = may_leave != '0 || out_valid_o;

  arbiter #(.Inputs(Priorities)) u_turns (
    .clk_i,
    .rst_ni,
    .request_i(may_leave),
    .taken_i  (fetch),
    .grant_o  (chosen)
  );

  always_ff @(posedge clk_i) begin
    out_valid_o <= fetch || (out_valid_o && !out_ready_i);
    if (fetch || in_valid_i) begin
      for (int i = 0; i < Priorities; i++) begin
        if (fetch && chosen == priority_t'(i)) begin
          read_q[i]    <= read_q[i] + 1'b1;
          waiting_q[i] <= read_q[i] + 1'b1 != write_q[i];
        end
        if (push && priority_i == priority_t'(i)) begin
          write_q[i]   <= write_q[i] + 1'b1;
          waiting_q[i] <= 1'b1;
        end
      end
    end
    if (!rst_ni) {write_q, read_q, waiting_q, out_valid_o} <= '0;
  end

  ram #(.T(signal_t), .Depth(Priorities * Depth)) u_signals (
    .clk_i,
    .write_i      (push),
    .write_index_i({priority_i, write_q[priority_i][Bits-1:0]}),
    .write_data_i (in_i),
    .read_i       (fetch),
    .read_index_i ({chosen, read_q[chosen][Bits-1:0]}),
    .read_data_o  (out_o)
  );
endmodule
