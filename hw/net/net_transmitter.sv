// Turns packets and their payloads into RoCEv2 frames. docs/net.md describes it.
// Five cycles from a packet to its first beat, then a beat per cycle, with no gap between frames.
// packet_ready_o depends combinationally on payload_valid_i, and every other output on state alone.
module net_transmitter
  import abi_pkg::*;
  import engine_pkg::*;
  import net_pkg::*;
(
  input  logic          clk_i,
  input  logic          rst_ni,
  input  port_address_t port_address_i,

  input  logic          packet_valid_i,
  output logic          packet_ready_o,
  input  tx_packet_t    packet_i,
  input  logic          payload_valid_i,  // No gap within one packet's payload.
  output logic          payload_ready_o,
  input  beat_t         payload_i,

  output logic          tx_tvalid_o,
  input  logic          tx_tready_i,
  output logic [511:0]  tx_tdata_o,
  output logic [63:0]   tx_tkeep_o,
  output logic          tx_tlast_o,
  output logic [15:0]   tx_tuser_size_o,

  output counts_t       counts_o,
  output logic          busy_o
);
  typedef struct packed {
    logic        last;
    logic [12:0] size;
    beat_t       data;
  } link_beat_t;

  logic advance, header_valid, header_ready, framed_valid, sealed_valid;
  beat_t first_beat, second_beat, framed_beat, sealed_beat;
  tx_layout_t layout;
  /* verilator lint_off UNUSEDSIGNAL */
  tx_place_t framed_place, sealed_place;
  /* verilator lint_on UNUSEDSIGNAL */
  link_beat_t link_beat;

  tx_header_builder u_builder (
    .clk_i,
    .rst_ni,
    .port_address_i,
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

  // Keeps the MAC's ready signal away from the enables of the whole pipeline.
  small_fifo #(.T(link_beat_t)) u_output (
    .clk_i,
    .rst_ni,
    .in_valid_i (sealed_valid),
    .in_ready_o (advance),
    .in_i       ('{last: sealed_place.last, size: sealed_place.size, data: sealed_beat}),
    .out_valid_o(tx_tvalid_o),
    .out_ready_i(tx_tready_i),
    .out_o      (link_beat)
  );

  assign tx_tdata_o      = link_beat.data;
  assign tx_tkeep_o      = link_beat.last ? ~({64{1'b1}} << {link_beat.size[5:2], 2'd2}) : '1;
  assign tx_tlast_o      = link_beat.last;
  assign tx_tuser_size_o = 16'(link_beat.size);
  assign busy_o          = header_valid || tx_tvalid_o;

  always_ff @(posedge clk_i) begin
    counts_o <= '{
        tx_frames: rst_ni && tx_tvalid_o && tx_tready_i && tx_tlast_o,
        stall_link_cycles: rst_ni && tx_tvalid_o && !tx_tready_i,
        default: 1'b0
    };
  end

  always_ff @(posedge clk_i) begin
    if (rst_ni && $past(rst_ni && tx_tvalid_o && !tx_tlast_o)) begin
      NoGapInFrame_A : assert (tx_tvalid_o);
    end
  end
endmodule
