// Shares the receive ring and the packet queue between the wire, which cannot wait, and looped
// frames, which can. These enter freely while both are under half full. Beyond that the receiver
// holds one of them at a time, and keeps room for that one from the wire.
// beats_reserved_o depends combinationally on next_i and released_i, and the rest on state alone.
module rx_loop_room
  import engine_pkg::*;
  import net_pkg::*;
(
  input  logic          clk_i,
  input  logic          rst_ni,
  input  logic          waits_i,   // A looped frame waits, until it enters.
  output logic          room_o,
  input  logic          enters_i,  // Its first beat comes in.
  input  logic          judged_i,  // It is queued or dropped.
  input  logic          push_i,    // Of the packet queue.
  input  logic          pop_i,
  output packet_count_t queued_o,
  input  rx_beat_t      kept_i,    // The end of the payloads that were kept,
  input  rx_beat_t      next_i,    // and of the one that is arriving, but for this cycle's beat.
  input  rx_beat_t      released_i,
  output logic          beats_reserved_o,  // A frame from the wire may not keep its payload,
  output logic          place_reserved_o   // or may not be queued.
);
  localparam rx_beat_t SharedBeats = rx_beat_t'(RxBufferBeats - MaxFrameBeats);

  packet_count_t ahead_q;  // The queued packets up to the last looped one.
  rx_beat_t mark_q;        // Where the ring ended behind that one.
  logic [2:0] entered_q;   // Looped frames on their way to these two.
  logic judged_q, in_ring_q, reserves_q, claims;
  rx_beat_t used;

  assign used   = kept_i - released_i;
  assign claims = waits_i && entered_q == '0 && ahead_q == '0 && !in_ring_q;

  assign beats_reserved_o = reserves_q && next_i - released_i >= SharedBeats;
  assign place_reserved_o = reserves_q && queued_o >= packet_count_t'(QueuedPackets - 1);

  always_ff @(posedge clk_i) begin
    if (!rst_ni) begin
      queued_o   <= '0;
      ahead_q    <= '0;
      entered_q  <= '0;
      judged_q   <= 1'b0;
      in_ring_q  <= 1'b0;
      reserves_q <= 1'b0;
      room_o     <= 1'b0;
    end else begin
      if (push_i != pop_i) queued_o <= push_i ? queued_o + 1'b1 : queued_o - 1'b1;
      if (enters_i != judged_q) entered_q <= enters_i ? entered_q + 1'b1 : entered_q - 1'b1;
      judged_q <= judged_i;

      if (judged_q) begin
        ahead_q   <= pop_i ? queued_o - 1'b1 : queued_o;
        mark_q    <= kept_i;
        in_ring_q <= 1'b1;
      end else begin
        if (pop_i && ahead_q != '0) ahead_q <= ahead_q - 1'b1;
        if (in_ring_q && released_i - mark_q < rx_beat_t'(RxBufferBeats)) in_ring_q <= 1'b0;
      end

      // Half of either is far more than the frames that are not yet counted can take.
      reserves_q <= claims || entered_q != '0;
      room_o <= (used < rx_beat_t'(RxBufferBeats / 2) &&
                 queued_o < packet_count_t'(QueuedPackets / 2)) ||
          (claims && reserves_q && !enters_i && used <= SharedBeats &&
           queued_o < packet_count_t'(QueuedPackets));
    end
  end
endmodule
