// The stream port's way out. It puts each message of the user logic in a free slot, a beat per
// cycle, and posts a SEND of it. A slot is free again when its SEND has completed.
// Every output depends on state alone.
module stream_sender
  import abi_pkg::*;
  import cores_pkg::*;
  import engine_pkg::*;
(
  input logic           clk_i,
  input logic           run_i,
  /* verilator lint_off UNUSEDSIGNAL */
  input stream_config_t config_i,
  /* verilator lint_on UNUSEDSIGNAL */

  input logic         landed_i,
  input memory_page_t landed_page_i,

  input  logic         in_valid_i,
  output logic         in_ready_o,
  input  stream_beat_t in_i,

  output logic        write_valid_o,
  input  logic        write_ready_i,
  output line_write_t write_o,

  output logic  help_valid_o,
  input  logic  help_done_i,
  output help_t help_o,

  output counts_t counts_o,
  output logic    busy_o
);
  localparam int unsigned SlotBits = $clog2(StreamSlots);
  typedef logic [CqIndexBits-1:0] index_t;

  typedef enum logic [2:0] {
    Waiting,
    Consuming,
    Filling,
    Dropping,
    Describing,
    Ringing
  } state_e;

  state_e state_q;
  stream_beat_t beat;
  index_t posted_q, landed_q, consumed_q;
  memory_line_t slot_q, line_q, lines_left_q;
  logic [OffsetBits-1:0] length_q;
  logic beat_valid, has_slot, takes_beat;

  small_fifo #(.T(stream_beat_t)) u_beats (
    .clk_i,
    .rst_ni     (run_i),
    .in_valid_i,
    .in_ready_o,
    .in_i,
    .out_valid_o(beat_valid),
    .out_ready_i(takes_beat),
    .out_o      (beat)
  );

  function automatic beat_t descriptor();
    send_header_t header = '0;
    sge_t sge = '{key: config_i.key, length: 32'(length_q), address: 64'({slot_q, 6'd0})};
    header.opcode    = WorkOpcodeSend;
    header.units     = 3'd1;
    header.sge_count = 4'd1;
    header.signalled = 1'b1;
    header.length    = 32'(length_q);
    return beat_t'({sge, header});
  endfunction

  assign has_slot      = (posted_q[SlotBits:0] ^ consumed_q[SlotBits:0]) != {1'b1, SlotBits'(0)};
  assign takes_beat    = state_q == Filling ? write_ready_i : state_q == Dropping && beat_valid;
  assign write_valid_o = state_q == Describing || (state_q == Filling && beat_valid);
  assign help_valid_o  = state_q inside {Consuming, Ringing};
  assign help_o = state_q == Ringing
      ? ring(DoorbellSend, config_i.owner_page, '{config_i.qp, posted_q})
      : ring(DoorbellCqConsumed, config_i.owner_page, '{config_i.send_cq, consumed_q});

  always_comb begin
    write_o = '{line: line_q, strobe: '1, data: beat.data, default: '0};
    if (state_q == Describing) write_o.data = descriptor();
  end

  always_ff @(posedge clk_i) begin
    if (run_i) begin
      if (landed_i && landed_page_i == config_i.send_completions) landed_q <= landed_q + 1'b1;

      unique case (state_q)
        Waiting:
        if (consumed_q != landed_q) begin
          consumed_q <= landed_q;
          state_q    <= Consuming;
        end else if (beat_valid && has_slot) begin
          automatic memory_line_t slot = {config_i.send_slots, 6'd0}
              + (memory_line_t'(posted_q[SlotBits-1:0]) << config_i.slot_log2 - 5'd6);
          slot_q       <= slot;
          line_q       <= slot;
          lines_left_q <= memory_line_t'(1) << config_i.slot_log2 - 5'd6;
          length_q     <= '0;
          state_q      <= Filling;
        end
        Filling:
        if (takes_beat) begin
          automatic logic [6:0] bytes = beat.last && !beat.bytes[6] ? beat.bytes : 7'(UnitBytes);
          line_q       <= line_q + 1'b1;
          lines_left_q <= lines_left_q - 1'b1;
          length_q     <= length_q + OffsetBits'(bytes);
          if (beat.last) begin
            line_q  <= {config_i.send_ring, 6'(posted_q[SlotBits-1:0])};
            state_q <= Describing;
          end else if (lines_left_q == memory_line_t'(1)) state_q <= Dropping;
        end
        Dropping: if (takes_beat && beat.last) state_q <= Waiting;
        Describing:
        if (write_ready_i) begin
          posted_q <= posted_q + 1'b1;
          state_q  <= Ringing;
        end
        default: if (help_done_i) state_q <= Waiting;
      endcase
    end else begin
      state_q    <= Waiting;
      posted_q   <= '0;
      landed_q   <= '0;
      consumed_q <= '0;
    end
  end

  assign counts_o = '{
          stream_sent: state_q == Ringing && help_done_i,
          stream_too_long: state_q == Dropping && takes_beat && beat.last,
          default: 1'b0
      };
  assign busy_o = write_valid_o || help_valid_o || takes_beat;
endmodule
