// One write port and one registered read port. The output holds until the next read.
// Index bits beyond Depth are ignored, so that callers can use one index type for any size.
// A read of the entry being written gives the new value with Forward, and the old one without.
module ram #(
  parameter type         T         = logic,
  parameter int unsigned Depth     = 2,
  parameter int unsigned IndexBits = $clog2(Depth),
  parameter bit          Forward   = 1'b0
) (
  input  logic                 clk_i,
  input  logic                 write_i,
  /* verilator lint_off UNUSEDSIGNAL */
  input  logic [IndexBits-1:0] write_index_i,
  input  logic [IndexBits-1:0] read_index_i,
  /* verilator lint_on UNUSEDSIGNAL */
  input  T                     write_data_i,
  input  logic                 read_i,
  output T                     read_data_o
);
  localparam int unsigned Bits = $clog2(Depth);

  logic [$bits(T)-1:0] entries[Depth];
  logic [Bits-1:0] write_index, read_index;

  assign write_index = write_index_i[Bits-1:0];
  assign read_index  = read_index_i[Bits-1:0];

  always_ff @(posedge clk_i) begin
    if (read_i) begin
      if (Forward && write_i && write_index == read_index) read_data_o <= write_data_i;
      else read_data_o <= T'(entries[read_index]);
    end
    if (write_i) entries[write_index] <= write_data_i;
  end
endmodule
