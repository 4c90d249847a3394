// A forwarding ram of contexts, with a second way in for their starting values.
// A write wins over a load, so the owner must leave the port free once in LoadCycles.
module context_ram #(
  parameter type         T         = logic,
  parameter int unsigned Depth     = 2,
  parameter int unsigned IndexBits = abi_pkg::QpIndexBits
) (
  input  logic                 clk_i,
  input  logic                 load_i,
  input  logic [IndexBits-1:0] load_index_i,
  input  T                     load_data_i,
  input  logic                 write_i,
  input  logic [IndexBits-1:0] write_index_i,
  input  T                     write_data_i,
  input  logic                 read_i,
  input  logic [IndexBits-1:0] read_index_i,
  output T                     read_data_o
);
  ram #(.T(T), .Depth(Depth), .IndexBits(IndexBits), .Forward(1'b1)) u_ram (
    .clk_i,
    .write_i      (write_i || load_i),
    .write_index_i(write_i ? write_index_i : load_index_i),
    .write_data_i (write_i ? write_data_i : load_data_i),
    .read_i,
    .read_index_i,
    .read_data_o
  );

  logic [2:0] refused_q;

  always_ff @(posedge clk_i) begin
    refused_q <= load_i && write_i ? refused_q + 3'd1 : '0;
    LoadGetsThrough_A : assert (refused_q < 3'(transport_pkg::LoadCycles));
  end
endmodule
