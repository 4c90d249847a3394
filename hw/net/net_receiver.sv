// Judges each arriving frame, and queues the sound ones for the transport. See docs/net.md.
// Four cycles from a frame's last beat to its packet. Takes a beat in every cycle.
// busy_o depends combinationally on rx_tvalid_i, and every other output on state alone.
module net_receiver
  import abi_pkg::*;
  import engine_pkg::*;
  import net_pkg::*;
(
  input  logic          clk_i,
  input  logic          rst_ni,
  input  port_address_t port_address_i,
  input  logic [31:0]   time_ns_i,

  input  logic          rx_tvalid_i,
  input  logic [511:0]  rx_tdata_i,
  input  logic [63:0]   rx_tkeep_i,        // All ones, or in a last beat ones from bit 0 up.
  input  logic          rx_tlast_i,
  input  logic          rx_tuser_error_i,  // Counts in a last beat.
  input  logic          looped_i,          // The beat is of a looped frame.
  input  logic          loop_waits_i,      // Such a frame is waiting to start.
  output logic          loop_room_o,       // If it starts in this cycle, it will not overflow.

  output logic          packet_valid_o,
  input  logic          packet_ready_i,
  output rx_packet_t    packet_o,

  input  logic          read_i,
  input  rx_beat_t      read_beat_i,
  output beat_t         read_data_o,
  input  rx_beat_t      released_i,  // The first beat still in use.

  output logic          pause_valid_o,  // A pause frame has come.
  output pause_t        pause_o,
  output rx_beat_t      beats_end_o,  // Of those in the ring, the arriving frame's too.
  output packet_count_t queued_o,

  output counts_t       counts_o,
  output logic          busy_o
);
  typedef struct packed {
    logic valid;
    logic ends;
    logic bad_fcs;
    logic looped;
  } stage_t;

  // A beat is captured, masked for the ICRC, and then summed. Its frame is judged in that stage.
  stage_t captured_q, masked_q;
  logic ends_q, bad_fcs_q, looped_q, holds_payload_q;
  logic [10:0] index_q, captured_index_q, masked_index_q;  // Stick beyond the longest datagram.
  beat_t captured_beat_q, masked_beat_q, summed_beat_q;
  logic [63:0] captured_keep_q;
  logic [5:0] masked_last_lane_q;

  encapsulation_t encapsulation;
  logic [16:0] last_byte;
  rx_checks_t checks;
  rx_packet_t parsed, packet;
  rx_beat_t buffer_start, buffer_next;
  logic holds_payload, complete, icrc_correct, payload_fits, packet_fits;
  logic beats_reserved, place_reserved;

  // The highest one, where all below it are ones.
  function automatic logic [5:0] last_lane(logic [63:0] keep);
    logic [63:0] top = keep & ~(keep >> 1);
    return {
      |(top & 64'hFFFFFFFF00000000),
      |(top & {2{32'hFFFF0000}}),
      |(top & {4{16'hFF00}}),
      |(top & {8{8'hF0}}),
      |(top & {16{4'hC}}),
      |(top & {32{2'b10}})
    };
  endfunction

  assign busy_o = rx_tvalid_i || index_q != '0 || packet_valid_o;

  always_ff @(posedge clk_i) begin
    if (!rst_ni) begin
      index_q         <= '0;
      captured_q      <= '0;
      masked_q        <= '0;
      ends_q          <= 1'b0;
      holds_payload_q <= 1'b0;
    end else begin
      if (rx_tvalid_i) index_q <= rx_tlast_i ? '0 : index_q + 11'(index_q != '1);
      captured_q      <= rx_tvalid_i ?
          '{valid: 1'b1, ends: rx_tlast_i, bad_fcs: rx_tuser_error_i, looped: looped_i} : '0;
      masked_q        <= captured_q;
      ends_q          <= masked_q.ends;
      holds_payload_q <= masked_q.valid && holds_payload;
    end
  end

  always_ff @(posedge clk_i) begin
    bad_fcs_q      <= masked_q.bad_fcs;
    looped_q       <= masked_q.looped;
    masked_index_q <= captured_index_q;
    if (masked_q.valid) summed_beat_q <= masked_beat_q;
    if (captured_q.valid) masked_beat_q <= captured_beat_q;
    if (captured_q.ends) masked_last_lane_q <= last_lane(captured_keep_q);
    if (rx_tvalid_i) begin
      captured_index_q <= index_q;
      captured_beat_q  <= rx_tdata_i;
      captured_keep_q  <= rx_tkeep_i;
    end
  end

  rx_parser u_parser (
    .clk_i,
    .port_address_i,
    .time_ns_i,
    .first_i        (rx_tvalid_i && index_q == 11'd0),
    .second_i       (rx_tvalid_i && index_q == 11'd1),
    .beat_i         (rx_tdata_i),
    .keep_i         (rx_tkeep_i),
    .encapsulation_o(encapsulation),
    .last_byte_o    (last_byte),
    .index_i        (masked_index_q),
    .ends_i         (masked_q.ends),
    .last_lane_i    (masked_last_lane_q),
    .holds_payload_o(holds_payload),
    .checks_o       (checks),
    .pause_o,
    .packet_o       (parsed)
  );

  rx_icrc_check u_icrc (
    .clk_i,
    .valid_i        (captured_q.valid),
    .index_i        (captured_index_q),
    .beat_i         (captured_beat_q),
    .keep_i         (captured_keep_q),
    .encapsulation_i(encapsulation),
    .last_byte_i    (last_byte),
    .complete_o     (complete),
    .correct_o      (icrc_correct)
  );

  // How far the frame that ends in this cycle gets.
  logic intact, rocev2, whole, icrc_ok, well_formed, ours, other, raw, is_empty, fits, delivered;

  assign intact      = ends_q && !bad_fcs_q;
  assign rocev2      = intact && checks.is_rocev2;
  assign whole       = rocev2 && checks.lengths_agree && complete;
  assign icrc_ok     = whole && icrc_correct;
  assign well_formed = icrc_ok && checks.header_ok;
  assign ours        = well_formed && checks.for_this_port;
  assign other       = intact && !checks.is_rocev2 && !checks.is_pause;
  assign raw         = other && (checks.for_raw_qp || checks.is_steered);
  assign is_empty    = parsed.payload_length == '0;
  assign fits        = packet_fits && (looped_q || !place_reserved) &&
      (is_empty || (payload_fits && (looped_q || !beats_reserved)));
  assign delivered   = (ours || raw) && fits;

  assign pause_valid_o = intact && checks.is_pause;
  assign beats_end_o   = buffer_next;

  always_ff @(posedge clk_i) begin
    counts_o <= '0;
    if (rst_ni && ends_q) begin
      counts_o.rx_frames        <= 1'b1;
      counts_o.rx_bad_fcs       <= !intact;
      counts_o.rx_pause_frames  <= pause_valid_o;
      counts_o.rx_not_rocev2    <= other;
      counts_o.rx_raw_frames    <= raw && fits && checks.for_raw_qp;
      counts_o.rx_steered_frames <= raw && fits && checks.is_steered;
      counts_o.rx_bad_length    <= rocev2 && !whole;
      counts_o.rx_icrc_bad      <= whole && !icrc_ok;
      counts_o.rx_icrc_ok       <= icrc_ok;
      counts_o.rx_bad_header    <= icrc_ok && !well_formed;
      counts_o.rx_other_address <= well_formed && !ours;
      counts_o.rx_overflow      <= (ours || raw) && !fits;
    end
  end

  rx_buffer u_buffer (
    .clk_i,
    .rst_ni,
    .write_i     (holds_payload_q),
    .write_data_i(summed_beat_q),
    .end_i       (ends_q),
    .keep_i      (delivered && !is_empty),
    .fits_o      (payload_fits),
    .start_o     (buffer_start),
    .next_o      (buffer_next),
    .read_i,
    .read_beat_i,
    .read_data_o,
    .released_i
  );

  rx_loop_room u_loop_room (
    .clk_i,
    .rst_ni,
    .waits_i         (loop_waits_i),
    .room_o          (loop_room_o),
    .enters_i        (rx_tvalid_i && looped_i && index_q == '0),
    .judged_i        (ends_q && looped_q),
    .push_i          (delivered),
    .pop_i           (packet_valid_o && packet_ready_i),
    .queued_o,
    .kept_i          (buffer_start),
    .next_i          (buffer_next),
    .released_i,
    .beats_reserved_o(beats_reserved),
    .place_reserved_o(place_reserved)
  );

  always_comb begin
    packet = parsed;
    packet.payload_position = {buffer_start, 6'b0} + rx_position_t'(parsed.payload_position[6:0]);
  end

  fifo #(.T(rx_packet_t), .Depth(QueuedPackets), .Quick(1'b1)) u_packets (
    .clk_i,
    .rst_ni,
    .in_valid_i (delivered),
    .in_ready_o (packet_fits),
    .in_i       (packet),
    .out_valid_o(packet_valid_o),
    .out_ready_i(packet_ready_i),
    .out_o      (packet_o)
  );

  always_ff @(posedge clk_i) begin
    if (rst_ni && looped_q && (ours || raw)) begin
      LoopedFrameFits_A : assert (fits);
    end
  end
endmodule
