// Keeps the threads that are due, in the order in which they became so, and the watches that make
// them due. One request per cycle, unless a write has just landed. A thread is due four cycles
// after the write that it watches. Every output depends on state alone.
module thread_dispatch
  import abi_pkg::*;
  import cores_pkg::*;
#(
  parameter int unsigned MemoryBytes = 1 << 20
) (
  input  logic clk_i,
  input  logic run_i,      // While it is low, requests are taken and ignored.
  output logic cleared_o,  // The tables are empty, some cycles after run_i rose.

  input logic         landed_i,
  input memory_page_t landed_page_i,

  input  logic  valid_i,
  output logic  ready_o,
  /* verilator lint_off UNUSEDSIGNAL */
  input  help_t request_i,
  /* verilator lint_on UNUSEDSIGNAL */

  output logic    due_o,
  output thread_t due_thread_o,  // What HelpTakeThread takes.
  output logic    busy_o
);
  localparam int unsigned Pages = MemoryBytes / PageBytes;
  localparam int unsigned PageBits = $clog2(Pages);
  localparam int unsigned SweepBits = $clog2(Pages > CoreThreads ? Pages : CoreThreads);

  typedef enum logic [1:0] {
    ThreadIdle,
    ThreadDue,
    ThreadRunning,
    ThreadDueAgain
  } thread_e;

  typedef struct packed {
    logic    armed;
    thread_t thread;
  } watch_t;

  (* ram_style = "distributed" *) logic [$bits(watch_t)-1:0] watches[Pages];
  (* ram_style = "distributed" *) logic [$bits(thread_e)-1:0] states[CoreThreads];
  logic [SweepBits:0] sweep_q;
  thread_t woken_q, pushed_q;
  logic sweeping, takes, wakes_q, pushes_q, room;

  assign cleared_o = sweep_q[SweepBits];
  assign sweeping  = run_i && !cleared_o;
  assign ready_o   = !sweeping && !landed_i && !wakes_q;
  assign takes     = valid_i && ready_o;
  assign busy_o    = sweeping || wakes_q || pushes_q || due_o;

  fifo #(.T(thread_t), .Depth(CoreThreads)) u_due (
    .clk_i,
    .rst_ni     (cleared_o),
    .in_valid_i (pushes_q),
    .in_ready_o (room),
    .in_i       (pushed_q),
    .out_valid_o(due_o),
    .out_ready_i(takes && request_i.kind == HelpTakeThread),
    .out_o      (due_thread_o)
  );

  always_ff @(posedge clk_i) begin
    if (!run_i) sweep_q <= '0;
    else if (sweeping) sweep_q <= sweep_q + 1'b1;
  end

  always_ff @(posedge clk_i) begin
    wakes_q <= 1'b0;
    if (sweeping || landed_i || (takes && request_i.kind == HelpWatch)) begin
      /* verilator lint_off UNUSEDSIGNAL */
      automatic watch_word_t asked = request_i.data;
      /* verilator lint_on UNUSEDSIGNAL */
      automatic logic [PageBits-1:0] page =
          sweeping ? PageBits'(sweep_q) : PageBits'(landed_i ? landed_page_i : asked.page);
      automatic watch_t watch = watches[page];
      wakes_q       <= cleared_o && landed_i && watch.armed;
      woken_q       <= watch.thread;
      watches[page] <= watch_t'{armed: takes && asked.armed, thread: asked.thread};
    end
  end

  always_ff @(posedge clk_i) begin
    pushes_q <= 1'b0;
    if (sweeping || wakes_q || (takes && request_i.kind != HelpWatch)) begin
      automatic help_e kind = wakes_q ? HelpNotify : request_i.kind;
      automatic thread_t thread = thread_t'(request_i.data);
      automatic thread_e state, next;
      if (sweeping) thread = thread_t'(sweep_q);
      else if (wakes_q) thread = woken_q;
      else if (kind == HelpTakeThread) thread = due_thread_o;

      state = thread_e'(states[thread]);
      case (kind)
        HelpTakeThread: next = ThreadRunning;
        HelpEndThread:  next = state == ThreadDueAgain ? ThreadDue : ThreadIdle;
        default:        next = state inside {ThreadIdle, ThreadDue} ? ThreadDue : ThreadDueAgain;
      endcase
      states[thread] <= sweeping ? ThreadIdle : next;
      pushes_q       <= cleared_o && next == ThreadDue && state != ThreadDue;
      pushed_q       <= thread;
    end
  end

  always_ff @(posedge clk_i) begin
    if (run_i && cleared_o && pushes_q) EveryThreadHasAPlace_A : assert (room);
  end
endmodule
