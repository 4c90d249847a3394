// Turns pieces into steps for a byte_aligner: one for each source beat, one for an empty piece,
// and one more if a run's last bytes spill into a further beat. Combinational from the piece to
// the step. The piece must stay until a step with done_o is taken.
module piece_walker
  import host_pkg::*;
(
  input  logic   clk_i,
  input  logic   rst_ni,
  input  piece_t piece_i,
  input  lane_t  run_lane_i,  // Where the run starts in its first beat. 0 for an empty run.
  input  logic   taken_i,
  output step_t  step_o,
  output logic   done_o
);
  logic [6:0] beat_q;
  lane_t filled_q;
  logic in_run_q, in_piece_q, spills_q, final_beat, spills;
  // Where the step's last byte goes, if its source beat is the piece's final one and if not.
  // From 64 up it lies in the next beat.
  logic [6:0] final_reach, whole_reach, reach;

  always_comb begin
    final_beat   = piece_i.empty || beat_q == piece_i.final_beat;
    step_o.from  = in_piece_q ? '0 : piece_i.first_lane;
    step_o.to    = in_run_q ? filled_q : run_lane_i;
    step_o.takes = !piece_i.empty && !spills_q;

    final_reach = 7'(step_o.to) + 7'(piece_i.final_lane) - 7'(step_o.from);
    whole_reach = 7'(step_o.to) + 7'(lane_t'(~step_o.from));
    reach       = final_beat ? final_reach : whole_reach;

    spills       = step_o.takes && final_beat && piece_i.last && final_reach[6];
    done_o       = spills_q || (final_beat && !spills);
    step_o.ends  = done_o && piece_i.last;
    step_o.fills = step_o.takes ? step_o.ends || reach[6] || &reach[5:0]
                                : step_o.ends && step_o.to != '0;
  end

  always_ff @(posedge clk_i) begin
    if (!rst_ni) begin
      beat_q     <= '0;
      in_run_q   <= 1'b0;
      in_piece_q <= 1'b0;
      spills_q   <= 1'b0;
    end else if (taken_i) begin
      beat_q     <= done_o ? '0 : beat_q + 1'b1;
      in_run_q   <= !step_o.ends;
      in_piece_q <= !done_o;
      spills_q   <= spills;
      filled_q   <= step_o.takes ? reach[5:0] + 1'b1 : step_o.to;
    end
  end
endmodule
