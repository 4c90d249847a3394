// Turns packets and their payloads into frames. docs/net.md describes it.
// Six cycles from a packet to its first beat, then a beat per cycle, with no gap between frames.
// A pause frame goes ahead of all frames that have not started. pause_ready_o depends
// combinationally on tx_tready_i, and the rest on state alone.
module net_transmitter
  import abi_pkg::*;
  import engine_pkg::*;
  import net_pkg::*;
(
  input  logic          clk_i,
  input  logic          rst_ni,
  input  port_address_t port_address_i,
  input  logic [31:0]   time_ns_i,

  input  logic          packet_valid_i,
  output logic          packet_ready_o,
  input  tx_packet_t    packet_i,
  input  logic          payload_valid_i,  // No gap within one packet's payload.
  output logic          payload_ready_o,
  input  beat_t         payload_i,
  input  logic          pause_valid_i,
  output logic          pause_ready_o,
  input  pause_t        pause_i,

  output logic          tx_tvalid_o,
  input  logic          tx_tready_i,
  output logic [511:0]  tx_tdata_o,
  output logic [63:0]   tx_tkeep_o,
  output logic          tx_tlast_o,
  output logic [15:0]   tx_tuser_size_o,

  // Frames to the port's own MAC address.
  output logic          loop_valid_o,
  input  logic          loop_ready_i,
  output beat_t         loop_data_o,
  output logic [63:0]   loop_keep_o,
  output logic          loop_last_o,

  output counts_t       counts_o,
  output logic          busy_o
);
  typedef struct packed {
    logic        looped;
    logic        is_raw;
    logic        last;
    logic [12:0] size;
    beat_t       data;
  } link_beat_t;

  logic advance, header_valid, header_ready, framed_valid, sealed_valid;
  logic looped, looped_q, link_valid, link_ready, for_link, frame_ends, pauses_q, uncounted_q;
  beat_t first_beat, second_beat, framed_beat, sealed_beat;
  tx_layout_t layout;
  /* verilator lint_off UNUSEDSIGNAL */
  tx_place_t framed_place, sealed_place;
  /* verilator lint_on UNUSEDSIGNAL */
  link_beat_t link_beat;

  function automatic logic [47:0] in_beat_order(logic [47:0] mac);
    return {mac[7:0], mac[15:8], mac[23:16], mac[31:24], mac[39:32], mac[47:40]};
  endfunction

  function automatic beat_t pause_beat();
    pause_frame_t frame = '{
        ethernet: '{
            destination: MacControlAddress,
            source: port_address_i.mac,
            ethertype: EthertypeMacControl
        },
        opcode: OpcodePriorityPause,
        reserved: '0,
        pause: pause_i
    };
    return reverse_bytes({frame, {$bits(beat_t) - $bits(frame){1'b0}}});
  endfunction

  tx_header_builder u_builder (
    .clk_i,
    .rst_ni,
    .port_address_i,
    .time_ns_i,
    .packet_valid_i,
    .packet_ready_o,
    .packet_i,
    .out_valid_o  (header_valid),
    .out_ready_i  (header_ready),
    .first_beat_o (first_beat),
    .second_beat_o(second_beat),
    .layout_o     (layout)
  );

  tx_framer u_framer (
    .clk_i,
    .rst_ni,
    .advance_i     (advance),
    .header_valid_i(header_valid),
    .header_ready_o(header_ready),
    .first_beat_i  (first_beat),
    .second_beat_i (second_beat),
    .layout_i      (layout),
    .payload_valid_i,
    .payload_ready_o,
    .payload_i,
    .valid_o       (framed_valid),
    .beat_o        (framed_beat),
    .place_o       (framed_place)
  );

  tx_sealer u_sealer (
    .clk_i,
    .rst_ni,
    .advance_i(advance),
    .valid_i  (framed_valid),
    .beat_i   (framed_beat),
    .place_i  (framed_place),
    .valid_o  (sealed_valid),
    .beat_o   (sealed_beat),
    .place_o  (sealed_place)
  );

  assign looped = sealed_place.first ? sealed_beat[47:0] == in_beat_order(port_address_i.mac)
                                     : looped_q;

  always_ff @(posedge clk_i) begin
    if (sealed_valid && advance) looped_q <= looped;
  end

  // Keeps the MAC's ready signal away from the enables of the whole pipeline.
  small_fifo #(.T(link_beat_t)) u_output (
    .clk_i,
    .rst_ni,
    .in_valid_i (sealed_valid),
    .in_ready_o (advance),
    .in_i       ('{
        looped: looped,
        is_raw: sealed_place.is_raw,
        last: sealed_place.last,
        size: sealed_place.size,
        data: sealed_beat
    }),
    .out_valid_o(link_valid),
    .out_ready_i(link_ready),
    .out_o      (link_beat)
  );

  assign for_link      = link_valid && !link_beat.looped;
  assign link_ready    = link_beat.looped ? loop_ready_i : tx_tready_i && !pauses_q;
  assign loop_valid_o  = link_valid && link_beat.looped;
  assign loop_data_o   = link_beat.data;
  assign loop_keep_o   = link_beat.last ? {64{1'b1}} >> 6'(-link_beat.size[5:0]) : '1;
  assign loop_last_o   = link_beat.last;
  assign frame_ends    = link_valid && link_ready && link_beat.last;
  assign pause_ready_o = pauses_q && tx_tready_i;
  assign tx_tvalid_o   = for_link || pauses_q;
  assign busy_o        = header_valid || link_valid;

  // It passes a looped frame too, which may be waiting for the very buffer that is full.
  always_ff @(posedge clk_i) begin
    if (!rst_ni || pause_ready_o) pauses_q <= 1'b0;
    else if (pause_valid_i && !uncounted_q && (!for_link || frame_ends)) pauses_q <= 1'b1;
  end

  always_comb begin
    tx_tdata_o      = loop_data_o;
    tx_tkeep_o      = loop_keep_o;
    tx_tlast_o      = loop_last_o;
    tx_tuser_size_o = 16'(link_beat.size);
    if (pauses_q) begin
      tx_tdata_o      = pause_beat();
      tx_tkeep_o      = {64{1'b1}} >> (64 - LeastFrameBytes);
      tx_tlast_o      = 1'b1;
      tx_tuser_size_o = 16'(LeastFrameBytes);
    end
  end

  always_ff @(posedge clk_i) begin
    counts_o <= '0;
    if (rst_ni && tx_tvalid_o && !tx_tready_i) counts_o.stall_link_cycles <= 1'b1;
    if (rst_ni && frame_ends) begin
      counts_o.tx_frames     <= 1'b1;
      counts_o.tx_raw_frames <= link_beat.is_raw;
      counts_o.looped_frames <= link_beat.looped;
    end
    // A counter takes one a cycle, so a pause frame that ends with a looped frame is counted later.
    uncounted_q <= rst_ni && (pause_ready_o || uncounted_q) && frame_ends;
    if (rst_ni && (pause_ready_o || uncounted_q) && !frame_ends) begin
      counts_o.tx_frames       <= 1'b1;
      counts_o.tx_pause_frames <= 1'b1;
    end
  end

  always_ff @(posedge clk_i) begin
    if (rst_ni && $past(rst_ni && link_valid && !link_beat.last)) begin
      NoGapInFrame_A : assert (link_valid);
    end
  end
endmodule
