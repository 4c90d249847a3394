// Fits the engine's frames to the shell. A short one is padded with zeros, which the MAC does not
// do. One that is too long is dropped: the shell's adapter stores a frame before it sends it, and
// would wait for ever for one that it cannot hold. Combinational.
module frame_fitter #(
  parameter int unsigned MaxPacketBytes = 1518  // With the FCS.
) (
  input  logic         in_valid_i,
  output logic         in_ready_o,
  input  logic [511:0] in_data_i,
  input  logic [63:0]  in_keep_i,
  input  logic [15:0]  in_size_i,  // The same in every beat of a frame.

  output logic         out_valid_o,
  input  logic         out_ready_i,
  output logic [511:0] out_data_o,
  output logic [63:0]  out_keep_o,
  output logic [15:0]  out_size_o
);
  localparam int unsigned FcsBytes = 4;
  localparam int unsigned MinFrameBytes = 60;

  logic too_short, too_long;

  assign too_short = in_size_i < 16'(MinFrameBytes);
  assign too_long  = in_size_i > 16'(MaxPacketBytes - FcsBytes);

  assign out_valid_o = in_valid_i && !too_long;
  assign in_ready_o  = out_ready_i || too_long;
  assign out_keep_o  = too_short ? 64'({MinFrameBytes{1'b1}}) : in_keep_i;
  assign out_size_o  = too_short ? 16'(MinFrameBytes) : in_size_i;

  // Beyond a frame's end the engine leaves anything, such as the bytes of another owner's frame.
  always_comb begin
    out_data_o = in_data_i;
    for (int lane = 0; lane < MinFrameBytes; lane++) begin
      if (!in_keep_i[lane]) out_data_o[8*lane+:8] = '0;
    end
  end
endmodule
