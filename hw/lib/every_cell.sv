// One of each cell, so that their tests share a model.
module every_cell #(
  parameter int unsigned Entries = 16  // Of the RAMs, the fifo and the id_queue.
) (
  input  logic             clk_i,
  input  logic             rst_ni,

  // The RAMs share their inputs, whose indices have bits to spare.
  input  logic             write_i,
  input  logic [7:0]       write_index_i,
  input  logic [15:0]      write_data_i,
  input  logic             read_i,
  input  logic [7:0]       read_index_i,
  output logic [15:0]      plain_data_o,
  output logic [15:0]      forwarded_data_o,
  output logic [15:0]      cleared_data_o,
  output logic [15:0]      deep_data_o,

  // A lane each: stream_register, small_fifo of 2, small_fifo of 8, fifo, quick fifo.
  input  logic [4:0]       in_valid_i,
  output logic [4:0]       in_ready_o,
  input  logic [4:0][15:0] in_i,
  output logic [4:0]       out_valid_o,
  input  logic [4:0]       out_ready_i,
  output logic [4:0][15:0] out_o,

  input  logic [4:0]       request_i,
  input  logic             taken_i,
  output logic [2:0]       grant_o,

  input  logic             push_i,
  input  logic [7:0]       push_id_i,
  output logic             id_valid_o,
  input  logic             id_ready_i,
  output logic [7:0]       id_o,

  input  logic             step_i,
  input  logic [511:0]     data_i,
  input  logic [5:0]       from_i,
  input  logic [5:0]       to_i,
  input  logic             fills_i,
  output logic [511:0]     beat_o
);
  typedef logic [15:0] item_t;

  ram #(.T(item_t), .Depth(Entries), .IndexBits(8)) u_plain (.read_data_o(plain_data_o), .*);

  ram #(.T(item_t), .Depth(Entries), .IndexBits(8), .Forward(1'b1)) u_forwarded (
    .read_data_o(forwarded_data_o),
    .*
  );

  // So deep that it is split in two.
  ram #(.T(item_t), .Depth(8192), .Forward(1'b1)) u_deep (
    .write_index_i(13'(32'(write_index_i) % Entries)),
    .read_index_i (13'(32'(read_index_i) % Entries)),
    .read_data_o  (deep_data_o),
    .*
  );

  cleared_ram #(.T(item_t), .Depth(Entries), .IndexBits(8)) u_cleared (
    .read_data_o(cleared_data_o),
    .*
  );

  stream_register #(.T(item_t)) u_register (
    .in_valid_i (in_valid_i[0]),
    .in_ready_o (in_ready_o[0]),
    .in_i       (in_i[0]),
    .out_valid_o(out_valid_o[0]),
    .out_ready_i(out_ready_i[0]),
    .out_o      (out_o[0]),
    .*
  );

  for (genvar lane = 1; lane <= 2; lane++) begin : g_small
    small_fifo #(.T(item_t), .Depth(lane == 1 ? 2 : 8)) u_fifo (
      .in_valid_i (in_valid_i[lane]),
      .in_ready_o (in_ready_o[lane]),
      .in_i       (in_i[lane]),
      .out_valid_o(out_valid_o[lane]),
      .out_ready_i(out_ready_i[lane]),
      .out_o      (out_o[lane]),
      .*
    );
  end

  for (genvar lane = 3; lane <= 4; lane++) begin : g_large
    fifo #(.T(item_t), .Depth(Entries), .Quick(lane == 4)) u_fifo (
      .in_valid_i (in_valid_i[lane]),
      .in_ready_o (in_ready_o[lane]),
      .in_i       (in_i[lane]),
      .out_valid_o(out_valid_o[lane]),
      .out_ready_i(out_ready_i[lane]),
      .out_o      (out_o[lane]),
      .*
    );
  end

  arbiter #(.Inputs(5)) u_arbiter (.*);

  byte_aligner u_aligner (.*);

  logic unused_several;

  id_queue #(.Ids(Entries), .IdBits(8)) u_ids (
    .out_valid_o(id_valid_o),
    .out_ready_i(id_ready_i),
    .out_id_o   (id_o),
    .several_o  (unused_several),
    .*
  );
endmodule
