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
  // Synthesis rounds a deep RAM up to columns of 9 bits. The rest costs less in a RAM of its own.
  localparam int unsigned Width = Depth >= 8192 && $bits(T) > 9 ? $bits(T) / 9 * 9 : $bits(T);

  logic [Width-1:0] entries[Depth];
  logic [Width-1:0] read_q;
  logic [Bits-1:0] write_index, read_index;
  logic forwards;

  assign write_index = write_index_i[Bits-1:0];
  assign read_index  = read_index_i[Bits-1:0];
  assign forwards    = Forward && write_i && write_index == read_index;

  always_ff @(posedge clk_i) begin
    if (read_i) begin
      if (forwards) read_q <= Width'(write_data_i);
      else read_q <= entries[read_index];
    end
    if (write_i) entries[write_index] <= Width'(write_data_i);
  end

  if (Width == $bits(T)) begin : gen_whole
    assign read_data_o = T'(read_q);
  end else begin : gen_rest
    typedef logic [$bits(T)-Width-1:0] rest_t;
    rest_t rests[Depth];
    rest_t written, rest_q;

    assign written     = rest_t'(write_data_i >> Width);
    assign read_data_o = T'({rest_q, read_q});

    always_ff @(posedge clk_i) begin
      if (read_i) rest_q <= forwards ? written : rests[read_index];
      if (write_i) rests[write_index] <= written;
    end
  end
endmodule
