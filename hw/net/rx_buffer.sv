// The ring in which payloads wait. A frame's beats are written before its verdict is known, and
// at its end they are kept or taken back. Reads take a cycle, and hold until the next.
// fits_o depends combinationally on write_i and released_i.
module rx_buffer
  import engine_pkg::*;
(
  input  logic     clk_i,
  input  logic     rst_ni,
  input  logic     write_i,
  input  beat_t    write_data_i,
  input  logic     end_i,    // The frame ends, with this cycle's write if there is one.
  input  logic     keep_i,   // With end_i, and only if it fits.
  output logic     fits_o,   // Every beat of the frame has found room, this cycle's too.
  output rx_beat_t start_o,  // Where the frame's first beat goes,
  output rx_beat_t next_o,   // and where this cycle's does.
  input  logic     read_i,
  input  rx_beat_t read_beat_i,
  output beat_t    read_data_o,
  input  rx_beat_t released_i  // The first beat still in use.
);
  rx_beat_t write_q, write_d;
  logic overflowed_q, full, stores;

  assign next_o  = write_q;
  assign full    = write_q == (released_i ^ rx_beat_t'(RxBufferBeats));
  assign fits_o  = !overflowed_q && !(write_i && full);
  assign stores  = write_i && fits_o;
  assign write_d = stores ? write_q + 1'b1 : write_q;

  always_ff @(posedge clk_i) begin
    if (!rst_ni) begin
      write_q      <= '0;
      start_o      <= '0;
      overflowed_q <= 1'b0;
    end else begin
      write_q      <= end_i && !keep_i ? start_o : write_d;
      overflowed_q <= !end_i && !fits_o;
      if (end_i && keep_i) start_o <= write_d;
    end
  end

  ram #(.T(beat_t), .Depth(RxBufferBeats), .IndexBits($bits(rx_beat_t))) u_ram (
    .clk_i,
    .write_i      (stores),
    .write_index_i(write_q),
    .write_data_i,
    .read_i,
    .read_index_i (read_beat_i),
    .read_data_o
  );

  always_ff @(posedge clk_i) begin
    if (rst_ni) begin
      ReleasesOnlyWhatWasKept_A : assert (start_o - released_i <= rx_beat_t'(RxBufferBeats));
      KeepsOnlyWhatFits_A : assert (!(end_i && keep_i) || fits_o);
    end
  end
endmodule
