// Keeps the descriptor that was last pushed through a doorbell page, and gives it in place of the
// ring's copy. A push counts only if exactly one unit's words follow its beginning, all from its
// page. Whoever pushes writes that many, so none of them is from a push that came in between.
module push_buffer
  import abi_pkg::*;
  import engine_pkg::*;
(
  input  logic      clk_i,
  input  logic      rst_ni,
  input  logic      write_i,  // Not with rung_i.
  input  doorbell_t written_i,
  input  logic      forget_i,
  input  logic      rung_i,   // A send doorbell. It uses up the push that began with its word.
  input  doorbell_t doorbell_i,
  output logic      has_unit_o,
  input  logic      take_i,   // The unit is the next line, in the next cycle.
  input  logic      read_valid_i,
  input  line_t     read_i,
  output logic      line_valid_o,
  output line_t     line_o
);
  localparam int unsigned Words = UnitBytes / 4;

  beat_t unit_q;
  doorbell_word_t word_q;
  logic [7:0] page_q;
  logic [$clog2(Words):0] words_q;
  logic is_sound_q, is_its_doorbell, taken_q;

  logic unused;
  assign unused = ^doorbell_i.kind;

  assign is_its_doorbell = rung_i && doorbell_i.page == page_q && doorbell_i.word == word_q;
  assign has_unit_o      = is_its_doorbell && is_sound_q && 32'(words_q) == Words;
  assign line_valid_o    = taken_q || read_valid_i;
  assign line_o          = taken_q ? '{error: 1'b0, data: unit_q} : read_i;

  always_ff @(posedge clk_i) begin
    taken_q <= rst_ni && take_i;
    if (write_i && written_i.kind == DoorbellPushBegin) begin
      {page_q, word_q} <= {written_i.page, written_i.word};
      words_q          <= '0;
      is_sound_q       <= 1'b1;
    end else if (write_i) begin
      unit_q  <= {written_i.word, unit_q[$bits(unit_q)-1:32]};
      words_q <= words_q + 1'b1;
      if (written_i.page != page_q || 32'(words_q) == Words) is_sound_q <= 1'b0;
    end
    if (!rst_ni || forget_i || is_its_doorbell) is_sound_q <= 1'b0;
  end

  always_ff @(posedge clk_i) begin
    if (rst_ni && taken_q) NoReadIsUnderWay_A : assert (!read_valid_i);
  end
endmodule
