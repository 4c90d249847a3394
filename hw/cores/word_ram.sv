// A memory of words with one port, which writes the given bytes, or reads if there are none.
module word_ram
  import rv32_pkg::*;
#(
  parameter int unsigned Words = 2
) (
  input  logic                     clk_i,
  input  logic                     valid_i,
  input  logic [$clog2(Words)-1:0] index_i,
  input  logic [3:0]               lanes_i,
  input  word_t                    data_i,
  output word_t                    data_o
);
  (* ram_style = "block" *) word_t words[Words];

  always_ff @(posedge clk_i) begin
    if (valid_i) begin
      if (lanes_i == '0) data_o <= words[index_i];
      for (int i = 0; i < 4; i++) if (lanes_i[i]) words[index_i][8*i+:8] <= data_i[8*i+:8];
    end
  end
endmodule
