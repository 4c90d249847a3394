// Covers up to 4096 bytes with one burst, or two if they cross a 4 KiB boundary. No bytes give one
// output with empty_o. One-cycle latency, one output per cycle.
// in_ready_o depends combinationally on out_ready_i.
module burst_splitter
  import engine_pkg::*;
  import host_pkg::*;
(
  input  logic            clk_i,
  input  logic            rst_ni,
  input  logic            in_valid_i,
  output logic            in_ready_o,
  input  address_t        address_i,
  input  payload_length_t length_i,
  output logic            out_valid_o,
  input  logic            out_ready_i,
  output burst_t          burst_o,
  output logic            empty_o,
  output logic            last_o
);
  logic [51:0] page_q;
  logic [5:0] first_line_q, final_line_q;

  assign in_ready_o = !out_valid_o || (out_ready_i && last_o);
  assign burst_o = '{
          line: {page_q, first_line_q},
          more_beats: (last_o ? final_line_q : 6'd63) - first_line_q
      };

  always_ff @(posedge clk_i) begin
    if (!rst_ni) out_valid_o <= 1'b0;
    else if (in_ready_o) out_valid_o <= in_valid_i;
  end

  always_ff @(posedge clk_i) begin
    if (in_valid_i && in_ready_o) begin
      automatic logic [6:0] final_line = 7'((13'(address_i[11:0]) + length_i - 13'd1) >> 6);
      page_q       <= address_i[63:12];
      first_line_q <= address_i[11:6];
      final_line_q <= final_line[5:0];
      empty_o      <= length_i == '0;
      last_o       <= length_i == '0 || !final_line[6];
    end else if (out_valid_o && out_ready_i && !last_o) begin
      page_q       <= page_q + 1'b1;
      first_line_q <= '0;
      last_o       <= 1'b1;
    end
  end
endmodule
