// Serves the cores, the host and the stream port in turn: doorbells, locks and the dispatcher.
// A request stays until it is done, which takes two cycles at least. Every output depends on state
// alone.
module core_services
  import abi_pkg::*;
  import cores_pkg::*;
  import engine_pkg::*;
#(
  parameter int unsigned Askers      = 2,
  parameter int unsigned MemoryBytes = 1 << 20
) (
  input  logic clk_i,
  input  logic rst_ni,
  input  logic run_i,
  output logic cleared_o,  // The cores may start.

  input  logic [Askers-1:0] valid_i,
  output logic [Askers-1:0] done_o,
  input  help_t             request_i[Askers],
  output thread_t           answer_o,
  output logic              thread_due_o,

  input logic         landed_i,
  input memory_page_t landed_page_i,

  output logic      doorbell_valid_o,
  input  logic      doorbell_ready_i,
  output doorbell_t doorbell_o,

  output counts_t counts_o,
  output logic    busy_o
);
  logic [Askers-1:0] next, asker_q;
  help_t request_q;
  thread_t due_thread;
  logic [CoreLocks-1:0] locks_q;
  logic serving_q, starts, rings, locks, dispatch_ready, dispatch_busy, done;

  assign starts = !serving_q && valid_i != '0;

  matrix_arbiter #(.Inputs(Askers)) u_turn (
    .clk_i,
    .rst_ni,
    .open_i   (!serving_q),
    .request_i(valid_i),
    .grant_o  (next)
  );

  assign rings    = request_q.kind == HelpRing;
  assign locks    = request_q.kind inside {HelpLock, HelpUnlock};
  assign done     = serving_q && (rings ? !doorbell_valid_o : locks || dispatch_ready);
  assign done_o   = done ? asker_q : '0;
  assign answer_o = locks ? thread_t'(locks_q[request_q.index]) : due_thread;

  thread_dispatch #(.MemoryBytes(MemoryBytes)) u_dispatch (
    .valid_i     (serving_q && !rings && !locks),
    .ready_o     (dispatch_ready),
    .request_i   (request_q),
    .due_o       (thread_due_o),
    .due_thread_o(due_thread),
    .busy_o      (dispatch_busy),
    .*
  );

  always_ff @(posedge clk_i) begin
    if (doorbell_ready_i) doorbell_valid_o <= 1'b0;
    if (starts) begin
      serving_q <= 1'b1;
      asker_q   <= next;
      for (int i = 0; i < Askers; i++) if (next[i]) request_q <= request_i[i];
    end
    if (done) begin
      serving_q <= 1'b0;
      if (locks) locks_q[request_q.index] <= request_q.kind == HelpLock;
      if (rings) begin
        doorbell_valid_o <= 1'b1;
        doorbell_o <= '{
            kind: doorbell_e'(request_q.index),
            page: request_q.page,
            word: request_q.data
        };
      end
    end
    if (!cleared_o) locks_q <= '0;
    if (!rst_ni) begin
      serving_q        <= 1'b0;
      doorbell_valid_o <= 1'b0;
    end
  end

  assign counts_o = '{
          nic_doorbells: done && rings,
          thread_activations: done && request_q.kind == HelpTakeThread,
          default: 1'b0
      };
  assign busy_o = serving_q || doorbell_valid_o || dispatch_busy;
endmodule
