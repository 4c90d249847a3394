// Lays looped frames between the frames from the wire. The wire's beats pass straight through,
// unless they come during a looped frame; then they wait, and catch up in the wire's idle cycles.
// One beat per cycle. The merged beat depends combinationally on both sources, and loop_ready_o on
// loop_valid_i and room_i.
module net_loopback
  import engine_pkg::*;
  import net_pkg::*;
(
  input  logic        clk_i,
  input  logic        rst_ni,

  input  logic        wire_valid_i,
  input  beat_t       wire_data_i,
  input  logic [63:0] wire_keep_i,
  input  logic        wire_last_i,
  input  logic        wire_error_i,

  input  logic        loop_valid_i,  // No gap within a frame.
  output logic        loop_ready_o,
  input  beat_t       loop_data_i,
  input  logic [63:0] loop_keep_i,
  input  logic        loop_last_i,

  output logic        waits_o,  // A looped frame has not started yet.
  input  logic        room_i,   // It may.

  output logic        valid_o,
  output beat_t       data_o,
  output logic [63:0] keep_o,
  output logic        last_o,
  output logic        error_o,
  output logic        looped_o,
  output logic        busy_o
);
  // What the queue holds while beats only flow through it.
  localparam int unsigned CaughtUpBeats = 2;
  localparam int unsigned Depth = 2 ** $clog2(MaxFrameBeats + CaughtUpBeats);

  typedef struct packed {
    logic        error;
    logic        last;
    logic [63:0] keep;
    beat_t       data;
  } wire_beat_t;

  logic [$clog2(Depth)-1:0] backlog_q;
  logic in_wire_frame_q, in_looped_frame_q, wire_is_next_q;
  // Registers of their own, as they choose the beat that the parser starts on in the same cycle.
  logic behind_q, caught_up_q;
  logic loop_may_start, defers, deferred_fits, deferred_valid, resumes;
  wire_beat_t deferred;

  assign loop_may_start = room_i && !in_wire_frame_q && (wire_is_next_q ? !behind_q : caught_up_q);
  assign looped_o       = in_looped_frame_q || (loop_valid_i && loop_may_start);
  assign loop_ready_o   = looped_o;
  assign waits_o        = loop_valid_i && !in_looped_frame_q;
  assign defers         = wire_valid_i && (looped_o || behind_q);
  assign resumes        = deferred_valid && !looped_o;
  assign busy_o         = behind_q;

  fifo #(.T(wire_beat_t), .Depth(Depth)) u_deferred (
    .clk_i,
    .rst_ni,
    .in_valid_i (defers),
    .in_ready_o (deferred_fits),
    .in_i       ('{error: wire_error_i, last: wire_last_i, keep: wire_keep_i, data: wire_data_i}),
    .out_valid_o(deferred_valid),
    .out_ready_i(!looped_o),
    .out_o      (deferred)
  );

  assign valid_o = looped_o || (behind_q ? deferred_valid : wire_valid_i);
  assign data_o  = looped_o ? loop_data_i : behind_q ? deferred.data : wire_data_i;
  assign keep_o  = looped_o ? loop_keep_i : behind_q ? deferred.keep : wire_keep_i;
  assign last_o  = looped_o ? loop_last_i : behind_q ? deferred.last : wire_last_i;
  assign error_o = !looped_o && (behind_q ? deferred.error : wire_error_i);

  always_ff @(posedge clk_i) begin
    if (!rst_ni) begin
      backlog_q         <= '0;
      behind_q          <= 1'b0;
      caught_up_q       <= 1'b1;
      in_wire_frame_q   <= 1'b0;
      in_looped_frame_q <= 1'b0;
      wire_is_next_q    <= 1'b0;
    end else begin
      if (defers != resumes) begin
        backlog_q   <= defers ? backlog_q + 1'b1 : backlog_q - 1'b1;
        behind_q    <= defers || 32'(backlog_q) > 1;
        caught_up_q <= 32'(backlog_q) <= (defers ? CaughtUpBeats - 1 : CaughtUpBeats + 1);
      end
      if (valid_o) begin
        in_wire_frame_q   <= !looped_o && !last_o;
        in_looped_frame_q <= looped_o && !last_o;
        wire_is_next_q    <= looped_o;
      end
    end
  end

  always_ff @(posedge clk_i) begin
    if (rst_ni) begin
      LosesNoBeat_A : assert (!defers || deferred_fits);
      LoopedFrameHasNoGap_A : assert (!in_looped_frame_q || loop_valid_i);
    end
  end
endmodule
