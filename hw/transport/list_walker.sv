// Finds the pieces of memory that hold one packet's payload. It keeps the fetched descriptors, and
// looks at every entry of a list for every packet, so that it needs no state between packets.
// Three-cycle latency, one entry per cycle. Every job but SourceNone ends with a `last` piece.
// in_ready_o depends combinationally on out_ready_i.
module list_walker
  import abi_pkg::*;
  import descriptor_pkg::*;
  import engine_pkg::*;
#(
  parameter type T = logic  // Carried along with each piece.
) (
  input  logic           clk_i,
  input  logic           rst_ni,
  input  logic           line_valid_i,
  input  line_t          line_i,
  output list_position_t freed_o,
  input  logic           in_valid_i,
  output logic           in_ready_o,
  input  walk_t          walk_i,
  input  T               in_i,
  output logic           inline_valid_o,  // One beat for each inline piece. Waits for ready.
  input  logic           inline_ready_i,
  output beat_t          inline_o,
  output logic           out_valid_o,
  input  logic           out_ready_i,
  output piece_t         piece_o,
  output T               out_o,
  output logic           starved_o        // A job waits for its list.
);
  localparam int unsigned SgesPerUnit = UnitBytes * 8 / $bits(sge_t);
  localparam int unsigned HeaderBytes = $bits(send_header_t) / 8;
  localparam int unsigned HeaderSlots = $bits(send_header_t) / $bits(sge_t);

  // ---- Read the unit that holds the next entry ----

  list_position_t filled_q, unit_position;
  logic [4:0] step_q, slot, unit_offset;
  logic advances, has_arrived, steps, is_last_step;
  line_t unit;

  logic read_valid_q, read_first_q, read_last_q, read_moves;
  logic [1:0] read_slot_q;
  walk_t read_walk_q;
  T read_carried_q;

  logic unused;
  assign unused = ^read_walk_q;

  assign advances = !out_valid_o || out_ready_i;
  assign read_moves = advances && (inline_ready_i || read_walk_q.source != SourceInline);
  assign has_arrived = !1'((filled_q - walk_i.end_position) >> $clog2(ListUnits));
  assign steps = in_valid_i && has_arrived && (!read_valid_q || read_moves);
  assign is_last_step = step_q + 5'd1 == walk_i.slots;
  assign in_ready_o = steps && is_last_step;
  assign starved_o = in_valid_i && !has_arrived;

  assign slot = walk_i.source == SourceSendList ? step_q + 5'(HeaderSlots) : step_q;
  assign unit_offset = walk_i.source == SourceInline ? slot : slot / 5'(SgesPerUnit);
  assign unit_position = walk_i.position + list_position_t'(unit_offset);

  ram #(.T(line_t), .Depth(ListUnits), .IndexBits($bits(list_position_t))) u_units (
    .clk_i,
    .write_i      (line_valid_i),
    .write_index_i(filled_q),
    .write_data_i (line_i),
    .read_i       (steps),
    .read_index_i (unit_position),
    .read_data_o  (unit)
  );

  always_ff @(posedge clk_i) begin
    if (line_valid_i) filled_q <= filled_q + 1'b1;
    if (read_moves) read_valid_q <= 1'b0;
    if (steps) begin
      step_q         <= is_last_step ? '0 : step_q + 5'd1;
      read_valid_q   <= walk_i.source != SourceNone;
      read_first_q   <= step_q == '0;
      read_last_q    <= is_last_step;
      read_slot_q    <= slot[1:0];
      read_walk_q    <= walk_i;
      read_carried_q <= in_i;
      if (is_last_step && walk_i.frees) freed_o <= walk_i.end_position;
    end
    if (!rst_ni) begin
      filled_q     <= '0;
      freed_o      <= '0;
      step_q       <= '0;
      read_valid_q <= 1'b0;
    end
  end

  assign inline_valid_o = read_valid_q && read_moves && read_walk_q.source == SourceInline;
  assign inline_o       = unit.data;

  // ---- Pass over the bytes before the packet ----

  sge_t entry;
  logic [31:0] to_skip, to_skip_q, skipped_q, available_q;
  logic entry_valid_q, entry_first_q;
  piece_t entry_q;  // Its length is still that of the whole packet.
  T entry_carried_q;

  assign to_skip = read_first_q ? read_walk_q.offset : to_skip_q;

  always_comb begin
    case (read_walk_q.source)
      SourceDirect: entry = '{address: read_walk_q.address, length: '1, key: read_walk_q.key};
      SourceInline:
      entry = '{
          address: read_first_q ? address_t'(HeaderBytes) : '0,
          length: read_first_q ? UnitBytes - HeaderBytes : UnitBytes,
          key: '0
      };
      default: entry = unit.data[read_slot_q*$bits(sge_t)+:$bits(sge_t)];
    endcase
  end

  always_ff @(posedge clk_i) begin
    if (advances) entry_valid_q <= read_valid_q && read_moves;
    if (read_valid_q && read_moves) begin
      to_skip_q       <= to_skip > entry.length ? to_skip - entry.length : '0;
      available_q     <= to_skip > entry.length ? '0 : entry.length - to_skip;
      skipped_q       <= to_skip;
      entry_first_q   <= read_first_q;
      entry_carried_q <= read_carried_q;
      entry_q <= '{
          address: entry.address,
          key: entry.key,
          length: read_walk_q.length,
          is_inline: read_walk_q.source == SourceInline,
          unreadable: read_walk_q.source != SourceDirect && unit.error,
          last: read_last_q,
          list_ended: 1'b0
      };
    end
    if (!rst_ni) entry_valid_q <= 1'b0;
  end

  // ---- Take what the packet still needs ----

  payload_length_t needed, needed_q;
  logic falls_short;

  assign needed      = entry_first_q ? entry_q.length : needed_q;
  assign falls_short = available_q < 32'(needed);

  always_ff @(posedge clk_i) begin
    if (advances) begin
      out_valid_o <= entry_valid_q && (entry_q.last || entry_q.is_inline || entry_q.unreadable
          || (needed != '0 && available_q != '0));
    end
    if (advances && entry_valid_q) begin
      needed_q           <= falls_short ? needed - payload_length_t'(available_q) : '0;
      out_o              <= entry_carried_q;
      piece_o            <= entry_q;
      piece_o.address    <= entry_q.address + address_t'(skipped_q);
      piece_o.length     <= falls_short ? payload_length_t'(available_q) : needed;
      piece_o.list_ended <= entry_q.last && falls_short;
    end
    if (!rst_ni) out_valid_o <= 1'b0;
  end
endmodule
