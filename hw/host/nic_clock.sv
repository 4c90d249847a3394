// Monotonic time plus the host's offset. It shows the time of the cycle before.
module nic_clock
  import engine_pkg::*;
(
  input  logic        clk_i,
  input  logic        rst_ni,
  input  logic [63:0] time_ns_i,
  input  logic        write_low_i,
  input  logic        write_high_i,  // Puts both words into effect.
  input  logic [31:0] write_data_i,
  output logic [63:0] offset_o,
  output clock_t      clock_o
);
  logic [31:0] low_q;
  logic epoch_q;

  always_ff @(posedge clk_i) begin
    if (write_low_i) low_q <= write_data_i;
    if (write_high_i) {offset_o, epoch_q} <= {write_data_i, low_q, !epoch_q};
    if (!rst_ni) {low_q, offset_o, epoch_q} <= '0;
    clock_o <= '{ns: time_ns_i + offset_o, offset: offset_o[31:0], epoch: epoch_q};
  end
endmodule
