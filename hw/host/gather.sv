// Reads the pieces of outgoing payloads and packs each payload from byte 0 of a fresh beat. The
// bytes behind a payload's end hold anything. One source beat per cycle; a piece reaches burst_o
// in one cycle, and an inline one gathered_* in three. gather_ready_o depends on burst_ready_i.
module gather
  import engine_pkg::*;
  import host_pkg::*;
(
  input  logic    clk_i,
  input  logic    rst_ni,
  input  logic    gather_valid_i,
  output logic    gather_ready_o,
  input  gather_t gather_i,
  input  logic    inline_valid_i,
  output logic    inline_ready_o,
  input  beat_t   inline_i,
  output logic    burst_valid_o,
  input  logic    burst_ready_i,
  output burst_t  burst_o,
  input  logic    line_valid_i,
  input  line_t   line_i,
  output logic    gathered_valid_o,
  input  logic    gathered_ready_i,
  output logic    gathered_error_o,
  output logic    payload_valid_o,
  input  logic    payload_ready_i,
  output beat_t   payload_o,
  output logic    busy_o
);
  localparam int unsigned OpenPieces = 64;
  localparam int unsigned LineBeats = 256;
  localparam int unsigned InlineBeats = 16;
  localparam int unsigned LongestBurst = 64;
  typedef logic [$clog2(LineBeats):0] beats_t;

  typedef struct packed {
    piece_t          piece;
    logic            is_inline;
    logic            bad;
    payload_length_t summed;
  } open_piece_t;

  // ---- Ask for a piece's bytes, and remember it ----

  payload_length_t length;
  beats_t reserved_q;
  logic start, splitter_ready, open_room, wants_burst, line_room, take_line;

  assign length = gather_i.bad ? '0 : gather_i.length;
  assign start  = gather_valid_i && gather_ready_o;

  assign gather_ready_o = splitter_ready && open_room;

  burst_splitter u_splitter (
    .clk_i,
    .rst_ni,
    .in_valid_i (start && !gather_i.is_inline && length != '0),
    .in_ready_o (splitter_ready),
    .address_i  (gather_i.address),
    .length_i   (gather_i.length),
    .out_valid_o(wants_burst),
    .out_ready_i(burst_ready_i && line_room),
    .burst_o,
    /* verilator lint_off PINCONNECTEMPTY */
    .empty_o    (),
    .last_o     ()
    /* verilator lint_on PINCONNECTEMPTY */
  );

  // Read data cannot be held back, so a burst goes out only with room for its beats.
  assign line_room     = 32'(reserved_q) / LongestBurst < LineBeats / LongestBurst - 1;
  assign burst_valid_o = wants_burst && line_room;

  always_ff @(posedge clk_i) begin
    if (!rst_ni) reserved_q <= '0;
    else if (burst_valid_o && burst_ready_i) begin
      reserved_q <= reserved_q + beats_t'(burst_o.more_beats) + beats_t'(!take_line);
    end else if (take_line) reserved_q <= reserved_q - 1'b1;
  end

  // ---- Wait for them ----

  open_piece_t oldest;
  line_t line;
  beat_t inline_beat;
  logic oldest_valid, line_valid, line_fits, inline_valid, stepping, piece_done;

  small_fifo #(.T(open_piece_t), .Depth(OpenPieces)) u_open (
    .clk_i,
    .rst_ni,
    .in_valid_i(start),
    .in_ready_o(open_room),
    .in_i('{
        piece: make_piece(gather_i.address[5:0], length, gather_i.last),
        is_inline: gather_i.is_inline,
        bad: gather_i.bad,
        summed: gather_i.summed
    }),
    .out_valid_o(oldest_valid),
    .out_ready_i(stepping && piece_done),
    .out_o(oldest)
  );

  fifo #(.T(line_t), .Depth(LineBeats)) u_lines (
    .clk_i,
    .rst_ni,
    .in_valid_i (line_valid_i),
    .in_ready_o (line_fits),
    .in_i       (line_i),
    .out_valid_o(line_valid),
    .out_ready_i(take_line),
    .out_o      (line)
  );

  small_fifo #(.T(beat_t), .Depth(InlineBeats)) u_inline (
    .clk_i,
    .rst_ni,
    .in_valid_i (inline_valid_i),
    .in_ready_o (inline_ready_o),
    .in_i       (inline_i),
    .out_valid_o(inline_valid),
    .out_ready_i(stepping && piece_done && oldest.is_inline),
    .out_o      (inline_beat)
  );

  // ---- Pack them ----

  step_t step;
  beat_t packed_beat;
  payload_length_t summed_q;
  logic packed_valid_q, packed_ready, has_beat_q, fails_q, ends_q;

  piece_walker u_walker (
    .clk_i,
    .rst_ni,
    .piece_i   (oldest.piece),
    .run_lane_i('0),
    .taken_i   (stepping),
    .step_o    (step),
    .done_o    (piece_done)
  );

  assign stepping = oldest_valid && (!packed_valid_q || packed_ready)
      && (oldest.is_inline ? inline_valid : line_valid || !step.takes);
  assign take_line = stepping && step.takes && !oldest.is_inline;

  byte_aligner u_aligner (
    .clk_i,
    .step_i (stepping),
    .data_i (oldest.is_inline ? inline_beat : line.data),
    .from_i (step.from),
    .to_i   (step.to),
    .fills_i(step.fills),
    .beat_o (packed_beat)
  );

  always_ff @(posedge clk_i) begin
    packed_valid_q <= rst_ni && (stepping || (packed_valid_q && !packed_ready));
    if (stepping) begin
      has_beat_q <= step.fills;
      fails_q    <= oldest.bad || (take_line && line.error);
      ends_q     <= step.ends;
      summed_q   <= oldest.summed;
    end
  end

  portion_t portion;
  logic portion_valid, portion_ready, filler_busy;

  checksum_filler u_checksums (
    .clk_i,
    .rst_ni,
    .in_valid_i (packed_valid_q),
    .in_ready_o (packed_ready),
    .in_i       ('{has_beat: has_beat_q, fails: fails_q, ends: ends_q, beat: packed_beat}),
    .summed_i   (summed_q),
    .out_valid_o(portion_valid),
    .out_ready_i(portion_ready),
    .out_o      (portion),
    .busy_o     (filler_busy)
  );

  payload_buffer u_buffer (
    .clk_i,
    .rst_ni,
    .in_valid_i    (portion_valid),
    .in_ready_o    (portion_ready),
    .has_beat_i    (portion.has_beat),
    .beat_i        (portion.beat),
    .fails_i       (portion.fails),
    .ends_i        (portion.ends),
    .result_valid_o(gathered_valid_o),
    .result_ready_i(gathered_ready_i),
    .result_error_o(gathered_error_o),
    .payload_valid_o,
    .payload_ready_i,
    .payload_o
  );

  assign busy_o = gather_valid_i || oldest_valid || inline_valid || packed_valid_q || filler_busy
      || gathered_valid_o || payload_valid_o;

  always_ff @(posedge clk_i) begin
    if (rst_ni && line_valid_i) LinesHaveRoom_A : assert (line_fits);
    if (rst_ni && start && gather_i.is_inline) begin
      InlineStaysInItsBeat_A : assert (13'(gather_i.address[5:0]) + length <= 13'd64);
    end
  end
endmodule
