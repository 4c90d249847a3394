// Gives a lane of the time gate to each queue whose wait is near, and counts what has been sent to
// it. The requester sends a lane no more than it holds, so that no other queue stands behind one.
// It works in step with the throttle: it measures in one cycle, and judges in the next.
module gate_ledger
  import engine_pkg::*;
  import transmit_pkg::*;
(
  input  logic          clk_i,
  input  logic          rst_ni,
  output logic          in_use_o,
  input  logic          measures_i,
  input  qp_t           qp_i,
  output lane_t         lane_o,      // The queue's own, or else a free one.
  output logic          is_shut_o,   // A wait of the queue's has not passed the gate.
  output logic          has_room_o,
  input  lane_traffic_t sent_i,
  input  lane_traffic_t released_i
);
  localparam int unsigned LongestFrameBeats = MaxPayloadBytes / 64;

  typedef logic [$clog2(LaneEntries):0] entries_t;
  typedef logic [$clog2(LaneBeats):0] beats_t;

  qp_t owner_q[Lanes];
  entries_t entries_q[Lanes], waits_q[Lanes];
  beats_t beats_q[Lanes];
  logic [Lanes-1:0] in_use_q;

  assign in_use_o = in_use_q != '0;

  always_ff @(posedge clk_i) begin
    if (measures_i) begin
      is_shut_o  <= 1'b0;
      has_room_o <= in_use_q != '1;
      for (int i = 0; i < Lanes; i++) if (!in_use_q[i]) lane_o <= lane_t'(i);
      for (int i = 0; i < Lanes; i++) begin
        if (in_use_q[i] && owner_q[i] == qp_i) begin
          lane_o <= lane_t'(i);
          is_shut_o <= waits_q[i] != '0;
          has_room_o <= entries_q[i] != entries_t'(LaneEntries)
              && beats_q[i] <= beats_t'(LaneBeats - LongestFrameBeats);
        end
      end
    end
  end

  always_ff @(posedge clk_i) begin
    if (sent_i.valid || released_i.valid) begin
      for (int i = 0; i < Lanes; i++) begin
        logic comes, goes;

        comes = sent_i.valid && sent_i.lane == lane_t'(i);
        goes  = released_i.valid && released_i.lane == lane_t'(i);
        entries_q[i] <= entries_q[i] + entries_t'(comes) - entries_t'(goes);
        waits_q[i] <= waits_q[i] + entries_t'(comes && sent_i.is_wait)
            - entries_t'(goes && released_i.is_wait);
        beats_q[i] <= beats_q[i] + (comes ? beats_t'(sent_i.beats) : '0)
            - (goes ? beats_t'(released_i.beats) : '0);
        if (goes && entries_q[i] == entries_t'(1)) in_use_q[i] <= 1'b0;
        if (comes) {in_use_q[i], owner_q[i]} <= {1'b1, qp_i};
      end
    end
    if (!rst_ni) begin
      in_use_q <= '0;
      for (int i = 0; i < Lanes; i++) {entries_q[i], waits_q[i], beats_q[i]} <= '0;
    end
  end
endmodule
