// Keeps the payloads of the frames that wait at the time gate, and gives the builder every payload
// in the order in which the gate let their packets go. Those of other packets pass in the same cycle.
module lane_payloads
  import engine_pkg::*;
  import transmit_pkg::*;
(
  input  logic            clk_i,
  input  logic            rst_ni,
  input  payload_length_t in_length_i,
  input  lane_t           in_lane_i,
  input  logic            passes_i,
  input  logic            stores_i,     // Holds until is_stored_o.
  output logic            is_stored_o,
  input  payload_length_t load_length_i,
  input  lane_t           load_lane_i,
  output logic            may_load_o,
  input  logic            loads_i,      // The lane's oldest payload is the next for the builder.
  input  logic            fetched_valid_i,
  output logic            fetched_ready_o,
  input  beat_t           fetched_i,
  output logic            payload_valid_o,
  input  logic            payload_ready_i,
  output beat_t           payload_o
);
  localparam int unsigned Bits = $clog2(LaneBeats);

  // Beats of the few packets between the gate and the framer.
  typedef logic [9:0] owed_t;

  logic [Bits:0] write_q[Lanes], read_q[Lanes];
  owed_t passing_q, loading_q;
  frame_beats_t stored_q;
  lane_t lane_q;
  logic from_lane_q, loaded_q, may_write, writes, reads, beat_passes;
  beat_t loaded;

  // The ledger frees a frame's beats a little before they have been read.
  assign may_write = stores_i && !is_stored_o && passing_q == '0
      && (write_q[in_lane_i] ^ read_q[in_lane_i]) != (Bits + 1)'(LaneBeats);
  assign writes          = may_write && fetched_valid_i;
  assign reads           = loading_q != '0 && (!loaded_q || payload_ready_i);
  assign beat_passes     = !from_lane_q && payload_ready_i && fetched_valid_i;
  assign may_load_o      = passing_q == '0 && (loading_q == '0 || load_lane_i == lane_q);
  assign fetched_ready_o = may_write || (!from_lane_q && payload_ready_i);
  assign payload_valid_o = from_lane_q ? loaded_q : fetched_valid_i;
  assign payload_o       = from_lane_q ? loaded : fetched_i;

  always_ff @(posedge clk_i) begin
    passing_q   <= passing_q + (passes_i ? owed_t'(beats_of(in_length_i)) : '0) - owed_t'(beat_passes);
    loading_q   <= loading_q + (loads_i ? owed_t'(beats_of(load_length_i)) : '0) - owed_t'(reads);
    loaded_q    <= reads || (loaded_q && !payload_ready_i);
    from_lane_q <= loads_i || loading_q != '0 || (loaded_q && !payload_ready_i);
    is_stored_o <= writes && stored_q == frame_beats_t'((in_length_i - 1'b1) >> 6);
    if (loads_i) lane_q <= load_lane_i;
    if (is_stored_o) stored_q <= '0;
    if (writes) begin
      stored_q           <= stored_q + 1'b1;
      write_q[in_lane_i] <= write_q[in_lane_i] + 1'b1;
    end
    if (reads) read_q[lane_q] <= read_q[lane_q] + 1'b1;
    if (!rst_ni) begin
      {passing_q, loading_q, stored_q, loaded_q, from_lane_q, is_stored_o} <= '0;
      for (int i = 0; i < Lanes; i++) {write_q[i], read_q[i]} <= '0;
    end
  end

  ram #(.T(beat_t), .Depth(Lanes * LaneBeats)) u_beats (
    .clk_i,
    .write_i      (writes),
    .write_index_i({in_lane_i, write_q[in_lane_i][Bits-1:0]}),
    .write_data_i (fetched_i),
    .read_i       (reads),
    .read_index_i ({lane_q, read_q[lane_q][Bits-1:0]}),
    .read_data_o  (loaded)
  );

  always_ff @(posedge clk_i) begin
    if (rst_ni && beat_passes) BeatWasOwed_A : assert (passing_q != '0);
  end
endmodule
