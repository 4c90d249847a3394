// Judges each arriving frame, and queues the sound ones for the transport. See docs/net.md.
// Five cycles from a frame's last beat to its packet. Takes a beat in every cycle.
// busy_o depends combinationally on rx_tvalid_i, and every other output on state alone.
module net_receiver
  import abi_pkg::*;
  import engine_pkg::*;
  import net_pkg::*;
(
  input  logic          clk_i,
  input  logic          rst_ni,
  input  port_address_t port_address_i,

  input  logic          rx_tvalid_i,
  input  logic [511:0]  rx_tdata_i,
  input  logic [63:0]   rx_tkeep_i,        // All ones, or in a last beat ones from bit 0 up.
  input  logic          rx_tlast_i,
  input  logic          rx_tuser_error_i,  // Counts in a last beat.

  output logic          packet_valid_o,
  input  logic          packet_ready_i,
  output rx_packet_t    packet_o,

  input  logic          read_i,
  input  rx_beat_t      read_beat_i,
  output beat_t         read_data_o,
  input  rx_beat_t      released_i,  // The first beat still in use.

  output counts_t       counts_o,
  output logic          busy_o
);
  localparam int unsigned QueuedPackets = 512;

  typedef struct packed {
    logic valid;
    logic ends;
    logic bad_fcs;
  } stage_t;

  // A beat is captured, masked for the ICRC, and then summed. Its frame is judged in that stage.
  stage_t captured_q, masked_q;
  logic ends_q, bad_fcs_q, holds_payload_q;
  logic [10:0] index_q, captured_index_q, masked_index_q;  // Stick beyond the longest datagram.
  beat_t captured_beat_q, masked_beat, summed_beat_q;
  logic [63:0] captured_keep_q;

  encapsulation_t encapsulation;
  logic [16:0] last_byte, payload_end;
  header_offset_t payload_start;
  rx_checks_t checks;
  rx_packet_t parsed, packet;
  rx_beat_t buffer_start;
  logic holds_payload, complete, icrc_correct, payload_fits, packet_fits;

  assign busy_o = rx_tvalid_i || index_q != '0 || packet_valid_o;
  assign holds_payload = masked_q.valid && payload_end > 17'(payload_start) &&
      payload_end > {masked_index_q, 6'b0} && !(masked_index_q == '0 && payload_start[6]);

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
          '{valid: 1'b1, ends: rx_tlast_i, bad_fcs: rx_tuser_error_i} : '0;
      masked_q        <= captured_q;
      ends_q          <= masked_q.ends;
      holds_payload_q <= holds_payload;
    end
  end

  always_ff @(posedge clk_i) begin
    bad_fcs_q      <= masked_q.bad_fcs;
    masked_index_q <= captured_index_q;
    if (masked_q.valid) summed_beat_q <= masked_beat;
    if (rx_tvalid_i) begin
      captured_index_q <= index_q;
      captured_beat_q  <= rx_tdata_i;
      captured_keep_q  <= rx_tkeep_i;
    end
  end

  rx_parser u_parser (
    .clk_i,
    .port_address_i,
    .first_i        (rx_tvalid_i && index_q == 11'd0),
    .second_i       (rx_tvalid_i && index_q == 11'd1),
    .beat_i         (rx_tdata_i),
    .keep_i         (rx_tkeep_i),
    .encapsulation_o(encapsulation),
    .last_byte_o    (last_byte),
    .payload_start_o(payload_start),
    .payload_end_o  (payload_end),
    .checks_o       (checks),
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
    .view_o         (masked_beat),
    .complete_o     (complete),
    .correct_o      (icrc_correct)
  );

  // How far the frame that ends in this cycle gets.
  logic intact, rocev2, whole, icrc_ok, well_formed, ours, delivered;

  assign intact      = ends_q && !bad_fcs_q;
  assign rocev2      = intact && checks.is_rocev2;
  assign whole       = rocev2 && checks.lengths_agree && complete;
  assign icrc_ok     = whole && icrc_correct;
  assign well_formed = icrc_ok && checks.header_ok;
  assign ours        = well_formed && checks.for_this_port;
  assign delivered   = ours && payload_fits && packet_fits;

  always_ff @(posedge clk_i) begin
    counts_o <= '0;
    if (rst_ni && ends_q) begin
      counts_o.rx_frames        <= 1'b1;
      counts_o.rx_bad_fcs       <= !intact;
      counts_o.rx_not_rocev2    <= intact && !rocev2;
      counts_o.rx_bad_length    <= rocev2 && !whole;
      counts_o.rx_icrc_bad      <= whole && !icrc_ok;
      counts_o.rx_icrc_ok       <= icrc_ok;
      counts_o.rx_bad_header    <= icrc_ok && !well_formed;
      counts_o.rx_other_address <= well_formed && !ours;
      counts_o.rx_overflow      <= ours && !delivered;
    end
  end

  rx_buffer u_buffer (
    .clk_i,
    .rst_ni,
    .write_i     (holds_payload_q),
    .write_data_i(summed_beat_q),
    .end_i       (ends_q),
    .keep_i      (delivered),
    .fits_o      (payload_fits),
    .start_o     (buffer_start),
    .read_i,
    .read_beat_i,
    .read_data_o,
    .released_i
  );

  always_comb begin
    packet = parsed;
    packet.payload_position = {buffer_start, parsed.payload_position[5:0]};
  end

  fifo #(.T(rx_packet_t), .Depth(QueuedPackets)) u_packets (
    .clk_i,
    .rst_ni,
    .in_valid_i (delivered),
    .in_ready_o (packet_fits),
    .in_i       (packet),
    .out_valid_o(packet_valid_o),
    .out_ready_i(packet_ready_i),
    .out_o      (packet_o)
  );
endmodule
