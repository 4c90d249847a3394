// The stream port's way in. It keeps every receive slot posted, and gives each message that has
// landed in one to the user logic: a beat per cycle, and about ten cycles between messages.
// Every output depends on state alone.
module stream_receiver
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

  output logic         read_valid_o,
  input  logic         read_ready_i,
  output memory_line_t read_o,
  input  beat_t        line_i,

  output logic  help_valid_o,
  input  logic  help_done_i,
  output help_t help_o,

  output logic         out_valid_o,
  input  logic         out_ready_i,
  output stream_beat_t out_o,

  output counts_t counts_o,
  output logic    busy_o
);
  localparam int unsigned SlotBits = $clog2(StreamSlots);
  localparam int unsigned BufferBeats = 4;
  typedef logic [CqIndexBits-1:0] index_t;

  typedef enum logic [2:0] {
    Posting,
    Waiting,
    AskingForEntry,
    ReadingEntry,
    Streaming,
    Consuming
  } state_e;

  state_e state_q;
  index_t taken_q;
  logic [SlotBits:0] landed_q;
  logic [$clog2(BufferBeats):0] reserved_q;
  logic [OffsetBits-1:0] bytes_left_q;
  logic [6:0] beat_bytes_q;
  logic ends, streams, beat_q, beat_last_q, failed_q, room;

  assign ends         = bytes_left_q <= OffsetBits'(UnitBytes);
  assign read_valid_o = state_q == AskingForEntry
      || (state_q == Streaming && 32'(reserved_q) < BufferBeats);
  assign streams      = state_q == Streaming && read_ready_i;
  assign help_valid_o = run_i && state_q inside {Posting, Consuming};
  assign help_o = state_q == Posting
      ? ring(DoorbellReceive, config_i.owner_page, '{config_i.qp, taken_q + index_t'(StreamSlots)})
      : ring(DoorbellCqConsumed, config_i.owner_page, '{config_i.receive_cq, taken_q});

  small_fifo #(.T(stream_beat_t), .Depth(BufferBeats)) u_beats (
    .clk_i,
    .rst_ni    (run_i),
    .in_valid_i(beat_q),
    .in_ready_o(room),
    .in_i      ('{last: beat_last_q, bytes: beat_bytes_q, data: line_i}),
    .out_valid_o,
    .out_ready_i,
    .out_o
  );

  always_ff @(posedge clk_i) begin
    if (run_i) begin
      if (landed_i && landed_page_i == config_i.receive_completions) landed_q <= landed_q + 1'b1;
      if (streams != (out_valid_o && out_ready_i)) begin
        reserved_q <= streams ? reserved_q + 1'b1 : reserved_q - 1'b1;
      end
      beat_q <= streams;

      unique case (state_q)
        Posting: if (help_done_i) state_q <= Waiting;
        Waiting:
        if (landed_q != taken_q[SlotBits:0]) begin
          read_o  <= {config_i.receive_completions, 6'(taken_q[SlotBits-1:1])};
          state_q <= AskingForEntry;
        end
        AskingForEntry: if (read_ready_i) state_q <= ReadingEntry;
        ReadingEntry: begin
          /* verilator lint_off UNUSEDSIGNAL */
          automatic completion_t entry = taken_q[0] ? line_i[511:256] : line_i[255:0];
          /* verilator lint_on UNUSEDSIGNAL */
          automatic logic failed = entry.status != StatusSuccess;
          failed_q     <= failed;
          bytes_left_q <= OffsetBits'(entry.length);
          read_o <= {config_i.receive_slots, 6'd0}
              + (memory_line_t'(taken_q[SlotBits-1:0]) << config_i.slot_log2 - 5'd6);
          taken_q <= taken_q + 1'b1;
          // A WRITE with immediate data takes a receive, and leaves nothing in its slot.
          if (failed || entry.kind == CompletionKindWriteWithImmediate) state_q <= Consuming;
          else state_q <= Streaming;
        end
        Streaming:
        if (read_ready_i) begin
          beat_last_q  <= ends;
          beat_bytes_q <= ends ? bytes_left_q[6:0] : 7'(UnitBytes);
          bytes_left_q <= bytes_left_q - OffsetBits'(UnitBytes);
          read_o       <= read_o + 1'b1;
          if (ends) state_q <= Consuming;
        end
        // A failed QP would flush a new receive at once, and so on for ever.
        default: if (help_done_i) state_q <= failed_q ? Waiting : Posting;
      endcase
    end else begin
      state_q    <= Posting;
      taken_q    <= '0;
      landed_q   <= '0;
      reserved_q <= '0;
      beat_q     <= 1'b0;
    end
  end

  always_ff @(posedge clk_i) begin
    if (run_i && beat_q) BeatsHaveRoom_A : assert (room);
  end

  assign counts_o = '{stream_received: beat_q && beat_last_q, default: 1'b0};
  // Logic that takes no beat must say for itself whether it is busy.
  assign busy_o = run_i && (read_valid_o || help_valid_o || (out_valid_o && out_ready_i));
endmodule
