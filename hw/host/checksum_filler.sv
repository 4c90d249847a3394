// Fills in the checksums of the frames that ask for it, each of which waits here until its end has
// been summed. Any other payload passes in the same cycle, once those frames have left.
// One portion per cycle. The handshake is combinational.
module checksum_filler
  import engine_pkg::*;
  import host_pkg::*;
(
  input  logic            clk_i,
  input  logic            rst_ni,
  input  logic            in_valid_i,
  output logic            in_ready_o,
  input  portion_t        in_i,
  input  payload_length_t summed_i,  // As in gather_t.
  output logic            out_valid_o,
  input  logic            out_ready_i,
  output portion_t        out_o,
  output logic            busy_o
);
  localparam int unsigned Frames = 16;
  localparam int unsigned Portions = 128;  // More than the longest frame has.

  portion_t held;
  checksums_t found, checksums;
  logic [$clog2(Frames):0] frames_q;  // That have ended, and not left.
  logic [1:0] index_q;  // Of the beat that leaves next. It stops behind the headers.
  logic is_summed, has_room, portion_room, enters, held_valid, leaves;
  logic found_valid, found_room, checksums_valid;

  assign is_summed   = summed_i != '0;
  assign has_room    = portion_room && !frames_q[$clog2(Frames)];
  assign enters      = in_valid_i && is_summed && has_room;
  assign busy_o      = frames_q != '0;
  assign in_ready_o  = is_summed ? has_room : out_ready_i && !busy_o;
  assign out_valid_o = busy_o ? held_valid && checksums_valid : in_valid_i && !is_summed;
  assign leaves      = held_valid && checksums_valid && out_ready_i;

  always_ff @(posedge clk_i) begin
    if (!rst_ni) frames_q <= '0;
    else if ((enters && in_i.ends) != (leaves && held.ends)) begin
      frames_q <= enters && in_i.ends ? frames_q + 1'b1 : frames_q - 1'b1;
    end
    if (!rst_ni || (leaves && held.ends)) index_q <= '0;
    else if (leaves && held.has_beat && !index_q[1]) index_q <= index_q + 1'b1;
  end

  fifo #(.T(portion_t), .Depth(Portions)) u_portions (
    .clk_i,
    .rst_ni,
    .in_valid_i (enters),
    .in_ready_o (portion_room),
    .in_i,
    .out_valid_o(held_valid),
    .out_ready_i(leaves),
    .out_o      (held)
  );

  checksum_finder u_finder (
    .clk_i,
    .rst_ni,
    .valid_i    (enters),
    .portion_i  (in_i),
    .length_i   (summed_i),
    .valid_o    (found_valid),
    .checksums_o(found)
  );

  small_fifo #(.T(checksums_t), .Depth(Frames)) u_checksums (
    .clk_i,
    .rst_ni,
    .in_valid_i (found_valid),
    .in_ready_o (found_room),
    .in_i       (found),
    .out_valid_o(checksums_valid),
    .out_ready_i(leaves && held.ends),
    .out_o      (checksums)
  );

  always_comb begin
    out_o = in_i;
    if (busy_o) begin
      out_o = held;
      for (int i = 0; i < 32; i++) begin
        if (checksums.ip.valid && 7'(checksums.ip.place) == {index_q, 5'(i)})
          out_o.beat[16*i+:16] = checksums.ip.value;
        if (checksums.transport.valid && 7'(checksums.transport.place) == {index_q, 5'(i)})
          out_o.beat[16*i+:16] = checksums.transport.value;
      end
    end
  end

  always_ff @(posedge clk_i) begin
    if (rst_ni && found_valid) ChecksumsHaveRoom_A : assert (found_room);
  end
endmodule
