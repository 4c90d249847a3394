// All that lies between the transport and the MAC. docs/net.md describes it.
// busy_o depends combinationally on rx_tvalid_i and time_ns_i, and every other output on state alone.
module net_port
  import abi_pkg::*;
  import engine_pkg::*;
  import net_pkg::*;
(
  input  logic          clk_i,
  input  logic          rst_ni,
  input  logic [63:0]   time_ns_i,
  output logic [63:0]   wake_at_o,
  input  port_address_t port_address_i,
  input  port_config_t  port_config_i,
  // The link's other end wants no more of these priorities. The port itself holds nothing back.
  output logic [Priorities-1:0] paused_o,

  input  logic          tx_packet_valid_i,
  output logic          tx_packet_ready_o,
  input  tx_packet_t    tx_packet_i,
  input  logic          payload_valid_i,  // No gap within one packet's payload.
  output logic          payload_ready_o,
  input  beat_t         payload_i,

  output logic          rx_packet_valid_o,
  input  logic          rx_packet_ready_i,
  output rx_packet_t    rx_packet_o,
  input  logic          read_i,
  input  rx_beat_t      read_beat_i,
  output beat_t         read_data_o,
  input  rx_beat_t      released_i,  // The first beat still in use.

  output logic          tx_tvalid_o,
  input  logic          tx_tready_i,
  output logic [511:0]  tx_tdata_o,
  output logic [63:0]   tx_tkeep_o,
  output logic          tx_tlast_o,
  output logic [15:0]   tx_tuser_size_o,

  input  logic          rx_tvalid_i,
  input  logic [511:0]  rx_tdata_i,
  input  logic [63:0]   rx_tkeep_i,
  input  logic          rx_tlast_i,
  input  logic          rx_tuser_error_i,

  output counts_t       counts_o,
  output logic          busy_o
);
  logic loop_valid, loop_ready, loop_last, loop_waits, loop_room;
  logic merged_valid, merged_last, merged_error, merged_looped;
  beat_t loop_data, merged_data;
  logic [63:0] loop_keep, merged_keep;
  logic rx_pause_valid, tx_pause_valid, tx_pause_ready;
  pause_t rx_pause, tx_pause;
  rx_beat_t beats_end;
  packet_count_t queued;
  counts_t tx_counts, rx_counts;
  logic tx_busy, loopback_busy, rx_busy, timers_busy, sender_busy;

  assign counts_o = tx_counts | rx_counts;
  assign busy_o   = tx_busy || loopback_busy || rx_busy || timers_busy || sender_busy;

  net_transmitter u_transmitter (
    .time_ns_i     (time_ns_i[31:0]),
    .packet_valid_i(tx_packet_valid_i),
    .packet_ready_o(tx_packet_ready_o),
    .packet_i      (tx_packet_i),
    .pause_valid_i (tx_pause_valid),
    .pause_ready_o (tx_pause_ready),
    .pause_i       (tx_pause),
    .loop_valid_o  (loop_valid),
    .loop_ready_i  (loop_ready),
    .loop_data_o   (loop_data),
    .loop_keep_o   (loop_keep),
    .loop_last_o   (loop_last),
    .counts_o      (tx_counts),
    .busy_o        (tx_busy),
    .*
  );

  net_loopback u_loopback (
    .clk_i,
    .rst_ni,
    .wire_valid_i(rx_tvalid_i),
    .wire_data_i (rx_tdata_i),
    .wire_keep_i (rx_tkeep_i),
    .wire_last_i (rx_tlast_i),
    .wire_error_i(rx_tuser_error_i),
    .loop_valid_i(loop_valid),
    .loop_ready_o(loop_ready),
    .loop_data_i (loop_data),
    .loop_keep_i (loop_keep),
    .loop_last_i (loop_last),
    .waits_o     (loop_waits),
    .room_i      (loop_room),
    .valid_o     (merged_valid),
    .data_o      (merged_data),
    .keep_o      (merged_keep),
    .last_o      (merged_last),
    .error_o     (merged_error),
    .looped_o    (merged_looped),
    .busy_o      (loopback_busy)
  );

  net_receiver u_receiver (
    .time_ns_i       (time_ns_i[31:0]),
    .rx_tvalid_i     (merged_valid),
    .rx_tdata_i      (merged_data),
    .rx_tkeep_i      (merged_keep),
    .rx_tlast_i      (merged_last),
    .rx_tuser_error_i(merged_error),
    .looped_i        (merged_looped),
    .loop_waits_i    (loop_waits),
    .loop_room_o     (loop_room),
    .packet_valid_o  (rx_packet_valid_o),
    .packet_ready_i  (rx_packet_ready_i),
    .packet_o        (rx_packet_o),
    .pause_valid_o   (rx_pause_valid),
    .pause_o         (rx_pause),
    .beats_end_o     (beats_end),
    .queued_o        (queued),
    .counts_o        (rx_counts),
    .busy_o          (rx_busy),
    .*
  );

  pause_timers u_pause_timers (
    .pause_valid_i(rx_pause_valid),
    .pause_i      (rx_pause),
    .busy_o       (timers_busy),
    .*
  );

  pause_sender u_pause_sender (
    .time_ns_i    (time_ns_i[31:0]),
    .beats_end_i  (beats_end),
    .queued_i     (queued),
    .pause_valid_o(tx_pause_valid),
    .pause_ready_i(tx_pause_ready),
    .pause_o      (tx_pause),
    .busy_o       (sender_busy),
    .*
  );
endmodule
