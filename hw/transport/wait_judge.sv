// Says whether a wait descriptor's time is near enough for the frames behind it to be fetched.
// It works in step with the throttle: it measures in one cycle, and judges in the next.
module wait_judge
  import engine_pkg::*;
(
  input  logic        clk_i,
  input  logic [31:0] time_ns_i,
  input  clock_t      clock_i,
  input  logic        measures_i,
  input  logic [63:0] due_i,        // By the clock.
  input  logic        judges_i,
  output logic        is_early_o,
  output logic        is_past_o,
  output logic        epoch_o,      // Of the clock that it measured by.
  output logic [31:0] opens_ns_o,   // In monotonic time, as is the next.
  output logic [31:0] wake_ns_o
);
  localparam int unsigned NearNs = 2000;
  // A late alarm, the ring's read and the payload's read all fit in this.
  localparam int unsigned WakeLeadNs = 2304;
  localparam int unsigned FarNsLog2 = 30;

  logic [64:0] left_q;
  logic is_far;

  assign is_past_o  = left_q[64];
  assign is_far     = left_q[63:FarNsLog2] != '0;
  assign is_early_o = !is_past_o && left_q[63:0] > 64'(NearNs);

  always_ff @(posedge clk_i) begin
    if (measures_i) begin
      left_q     <= {1'b0, due_i} - {1'b0, clock_i.ns};
      opens_ns_o <= due_i[31:0] - clock_i.offset;
      epoch_o    <= clock_i.epoch;
    end
    if (judges_i) begin
      wake_ns_o <= is_far ? time_ns_i + (32'd1 << FarNsLog2) : opens_ns_o - WakeLeadNs;
      if (is_past_o) opens_ns_o <= time_ns_i;
    end
  end
endmodule
