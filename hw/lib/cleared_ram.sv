// A forwarding ram that starts as zeros. It sweeps itself for Depth cycles after reset, during
// which it reads as zero and ignores writes.
module cleared_ram #(
  parameter type         T         = logic,
  parameter int unsigned Depth     = 2,
  parameter int unsigned IndexBits = $clog2(Depth)
) (
  input  logic                 clk_i,
  input  logic                 rst_ni,
  input  logic                 write_i,
  input  logic [IndexBits-1:0] write_index_i,
  input  T                     write_data_i,
  input  logic                 read_i,
  input  logic [IndexBits-1:0] read_index_i,
  output T                     read_data_o
);
  localparam int unsigned Bits = $clog2(Depth);

  logic [Bits:0] sweep_q;
  logic          sweeping;

  assign sweeping = !sweep_q[Bits];

  always_ff @(posedge clk_i) begin
    if (!rst_ni) sweep_q <= '0;
    else if (sweeping) sweep_q <= sweep_q + 1'b1;
  end

  // While sweeping it reads the entry being cleared, and forwarding makes that zero.
  ram #(.T(T), .Depth(Depth), .IndexBits(IndexBits), .Forward(1'b1)) u_ram (
    .clk_i,
    .write_i      (write_i || sweeping),
    .write_index_i(sweeping ? IndexBits'(sweep_q[Bits-1:0]) : write_index_i),
    .write_data_i (sweeping ? T'(0) : write_data_i),
    .read_i       (read_i || sweeping),
    .read_index_i (sweeping ? IndexBits'(sweep_q[Bits-1:0]) : read_index_i),
    .read_data_o
  );
endmodule
