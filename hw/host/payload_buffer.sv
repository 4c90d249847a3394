// Stores each payload whole before it lets it out, and forgets one that fails. A payload's result
// comes out a cycle after its end, and its first beat after two. Every output depends on state alone.
module payload_buffer
  import engine_pkg::*;
#(
  parameter int unsigned Beats   = 128,  // A power of two, at least the largest payload.
  parameter int unsigned Results = 128
) (
  input  logic  clk_i,
  input  logic  rst_ni,
  input  logic  in_valid_i,
  output logic  in_ready_o,
  input  logic  has_beat_i,
  input  beat_t beat_i,
  input  logic  fails_i,  // On any input of a payload.
  input  logic  ends_i,
  output logic  result_valid_o,
  input  logic  result_ready_i,
  output logic  result_error_o,
  output logic  payload_valid_o,
  input  logic  payload_ready_i,
  output beat_t payload_o
);
  localparam int unsigned Bits = $clog2(Beats);
  typedef logic [Bits:0] position_t;

  position_t write_q, whole_q, read_q, written;
  logic failed_q, failed, result_room, accept, fetch;

  assign in_ready_o = result_room && (write_q ^ read_q) != position_t'(Beats);
  assign accept     = in_valid_i && in_ready_o;
  assign failed     = failed_q || fails_i;
  assign written    = write_q + position_t'(has_beat_i);
  assign fetch      = read_q != whole_q && (!payload_valid_o || payload_ready_i);

  always_ff @(posedge clk_i) begin
    if (!rst_ni) begin
      write_q         <= '0;
      whole_q         <= '0;
      read_q          <= '0;
      failed_q        <= 1'b0;
      payload_valid_o <= 1'b0;
    end else begin
      if (accept) begin
        write_q  <= failed ? whole_q : written;
        failed_q <= failed && !ends_i;
        if (ends_i && !failed) whole_q <= written;
      end
      if (fetch) read_q <= read_q + 1'b1;
      payload_valid_o <= fetch || (payload_valid_o && !payload_ready_i);
    end
  end

  ram #(.T(beat_t), .Depth(Beats), .IndexBits(Bits + 1)) u_beats (
    .clk_i,
    .write_i      (accept && has_beat_i),
    .write_index_i(write_q),
    .write_data_i (beat_i),
    .read_i       (fetch),
    .read_index_i (read_q),
    .read_data_o  (payload_o)
  );

  fifo #(.Depth(Results), .Quick(1'b1)) u_results (
    .clk_i,
    .rst_ni,
    .in_valid_i (accept && ends_i),
    .in_ready_o (result_room),
    .in_i       (failed),
    .out_valid_o(result_valid_o),
    .out_ready_i(result_ready_i),
    .out_o      (result_error_o)
  );
endmodule
