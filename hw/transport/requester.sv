// Turns descriptors into packets: requests from a send ring, READ responses from a response ring.
// It owns each queue's send cursor, and never waits long for one queue: a queue that cannot go on
// is handed back to the scheduler, and its descriptors are fetched again later.
// Two cycles a packet: one to decide what to do, one to do it.
module requester
  import abi_pkg::*;
  import descriptor_pkg::*;
  import engine_pkg::*;
  import roce_pkg::*;
  import transmit_pkg::*;
  import transport_pkg::*;
#(
  parameter int unsigned NumQps = 2
) (
  input  logic           clk_i,
  input  logic           rst_ni,
  input  qp_update_t     update_i,
  input  qp_config_t     settings_i,
  input  oldest_update_t oldest_i,
  input  mark_update_t   mark_i,
  input  logic           work_valid_i,
  output logic           work_ready_o,
  input  work_t          work_i,
  input  logic           contended_i,
  output logic           switched_o,
  output logic           seek_valid_o,
  input  logic           seek_ready_i,  // Valid waits for ready, on all three outputs.
  output nudge_t         seek_o,
  output logic           record_valid_o,
  input  logic           record_ready_i,
  output tagged_record_t record_o,
  output logic           job_valid_o,
  input  logic           job_ready_i,
  output send_job_t      job_o,
  output counts_t        counts_o,
  output logic           busy_o
);
  // After this many bytes, a queue steps aside if another waits.
  localparam int unsigned TurnBytesLog2 = 16;
  // A queue that nobody waits behind may block for this many tries before it is parked.
  localparam int unsigned PatienceLog2 = 9;

  typedef struct packed {
    logic [15:0] domain;
    read_count_t max_reads;
  } settings_t;

  typedef struct packed {
    ring_index_t   index;
    packet_index_t packet;  // Within the descriptor.
    seq_t          psn;
    read_count_t   reads;   // READs before the cursor.
    logic          rewind_epoch;
    logic          fetch_epoch;
    logic          flushing;
  } cursor_t;

  typedef enum logic [3:0] {
    Marker,
    Discard,  // The descriptor is not wanted.
    Jump,     // Move the cursor to where the completer or the responder wants it.
    Seek,     // Hand the queue back.
    Park,     // Hand it back until something changes.
    Wait,
    Skip,
    Flush,
    Refuse,
    Send
  } action_e;

  work_t work_q;
  logic valid_q, decided_q, acts, finishes, reads_tables;
  side_t read_side;
  qp_state_e state;
  settings_t settings;
  cursor_t cursor, next;
  oldest_t oldest;
  mark_t mark;

  logic unused;
  assign unused = ^{settings_i, work_q.switches};

  assign acts         = decided_q && seek_ready_i && record_ready_i && job_ready_i;
  assign work_ready_o = !valid_q || (acts && finishes);
  assign reads_tables = acts || (!valid_q && work_valid_i);
  assign read_side    = work_ready_o ? work_i.side : work_q.side;
  assign switched_o   = work_valid_i && work_ready_o && work_i.switches;

  always_ff @(posedge clk_i) begin
    if (work_ready_o) valid_q <= work_valid_i;
    if (work_valid_i && work_ready_o) work_q <= work_i;
    decided_q <= valid_q && !acts;
    if (!rst_ni) begin
      valid_q   <= 1'b0;
      decided_q <= 1'b0;
    end
  end

  // ---- Decide ----

  action_e action, action_q;
  logic [31:0] offset_q;
  payload_length_t payload_length_q;
  logic [TurnBytesLog2:0] turn_bytes_q;
  logic [PatienceLog2:0] tries_q;
  logic responds, jumps, beyond_end, at_fence, at_read_limit, at_window_end, is_last, is_last_q;
  logic runs, reads_spent, pacing, ends_turn_q, turn_over_q;
  read_count_t reads_in_flight;
  record_t record;

  assign record   = work_q.record;
  assign responds = work_q.side.responder;
  assign is_last  = cursor.packet == record.last_packet;
  // The error state ends READ responses, unless the responder's own NAK has to follow them.
  assign runs     = side_runs(state, responds)
      && !(responds && state == QpStateError && !mark.refusing);

  always_comb begin
    // The cursor is also moved forward when an acknowledgement overtakes it, because the host may
    // by then have reused the descriptor.
    if (responds) jumps = 1'((cursor.index - mark.count) >> (RingIndexBits - 1));
    else if (oldest.failed) jumps = !cursor.flushing;
    else jumps = oldest.rewind_epoch != cursor.rewind_epoch || seq_before(cursor.psn, oldest.psn);

    beyond_end      = cursor.packet > record.last_packet;
    reads_in_flight = cursor.reads - read_count_t'(mark.count);
    at_fence        = work_q.fence && reads_in_flight != '0;
    at_read_limit   = record.is_read && reads_in_flight >= settings.max_reads;
    at_window_end   = cursor.packet == '0
        && (cursor.psn - oldest.message_psn + seq_t'(record.last_packet)) >> 23 != '0;

    if (work_q.marker) action = Marker;
    else if (!runs || work_q.fetch_epoch != cursor.fetch_epoch) action = Discard;
    else if (jumps) action = Jump;
    else if (!responds && oldest.hold) action = Park;
    else if (work_q.index != cursor.index || turn_over_q) action = Seek;
    else if (!work_q.present) action = Discard;
    else if (cursor.flushing) action = record.is_pad && !record.malformed ? Skip : Flush;
    else if (record.malformed) action = Refuse;
    else if (responds) action = beyond_end ? Skip : Send;
    else if (record.is_pad) action = Skip;
    else if (beyond_end || (record.is_read && settings.max_reads == '0)) action = Refuse;
    else if (at_fence || at_read_limit || at_window_end)
      action = contended_i || tries_q[PatienceLog2] ? Park : Wait;
    else if (record.is_read && reads_spent && contended_i) action = Seek;
    else action = Send;
  end

  logic fence_q, read_limit_q, window_q;

  always_ff @(posedge clk_i) begin
    if (valid_q && !decided_q) begin
      action_q     <= action;
      is_last_q    <= is_last || record.is_read;
      offset_q     <= bytes_before(cursor.packet, work_q.mtu);
      ends_turn_q  <= turn_bytes_q[TurnBytesLog2] && contended_i;
      fence_q      <= at_fence;
      read_limit_q <= at_read_limit;
      window_q     <= at_window_end;
      if (record.is_read) payload_length_q <= '0;
      else if (is_last) payload_length_q <= last_payload_of(record.length, work_q.mtu);
      else payload_length_q <= mtu_bytes(work_q.mtu);
    end
  end

  // ---- Act ----

  logic hands_back, passes, is_first, carries_immediate, parks;
  seq_t psn, end_psn;
  opcode_e opcode;
  source_e source;
  outgoing_kind_e kind;

  assign hands_back = action_q inside {Seek, Park} || (action_q == Refuse && !responds);
  assign passes = action_q inside {Skip, Flush} || (action_q == Refuse && responds)
      || (action_q == Send && is_last_q);
  assign finishes = hands_back || passes || action_q inside {Marker, Discard};
  assign is_first = cursor.packet == '0;
  assign carries_immediate = is_last_q && work_q.has_immediate;
  assign psn = responds ? seq_t'(work_q.response_psn) + seq_t'(cursor.packet) : cursor.psn;
  assign end_psn = cursor.psn + seq_t'(1)
      + (record.is_read ? seq_t'(packet_index_t'(record.last_packet - cursor.packet)) : '0);

  always_comb begin
    next = cursor;
    if (action_q == Send) begin
      next.packet = cursor.packet + 1'b1;
      next.psn    = end_psn;
      next.reads  = cursor.reads + read_count_t'(record.is_read);
    end
    if (passes) begin
      next.index  = cursor.index + ring_index_t'(record.units);
      next.packet = '0;
    end
    if (hands_back) next.fetch_epoch = !cursor.fetch_epoch;
    if (action_q == Jump && responds) begin
      next.index  = mark.count;
      next.packet = '0;
    end else if (action_q == Jump) begin
      next.index        = oldest.index;
      next.packet       = packet_index_t'(oldest.psn - oldest.message_psn);
      next.psn          = oldest.psn;
      next.reads        = oldest.reads;
      next.rewind_epoch = oldest.rewind_epoch;
      next.flushing     = oldest.failed;
    end

    if (record.is_read) opcode = OpReadRequest;
    else if (responds && is_first) opcode = is_last_q ? OpReadResponseOnly : OpReadResponseFirst;
    else if (responds) opcode = is_last_q ? OpReadResponseLast : OpReadResponseMiddle;
    else opcode = request_opcode(work_q.is_write, is_first, is_last_q, carries_immediate);

    case (action_q)
      Marker:  kind = OutgoingMarker;
      Flush:   kind = OutgoingFlush;
      Refuse:  kind = OutgoingMalformed;
      default: kind = OutgoingPacket;
    endcase

    if (!(action_q inside {Marker, Flush, Refuse, Send})) source = SourceNone;
    else if (action_q != Send || responds || payload_length_q == '0) source = SourceDirect;
    else source = work_q.is_inline ? SourceInline : SourceSendList;
  end

  assign job_valid_o = acts && (finishes || action_q == Send);
  assign job_o = '{
      walk: '{
          source: source,
          position: work_q.position,
          end_position: work_q.position + (work_q.present ? list_position_t'(record.units) : '0),
          frees: finishes,
          slots: source == SourceSendList ? 5'(record.sge_count)
              : source == SourceInline ? 5'(record.units) : 5'd1,
          offset: offset_q,
          length: action_q == Send ? payload_length_q : '0,
          address: work_q.remote_address,
          key: work_q.remote_key
      },
      domain: settings.domain,
      outgoing: '{
          kind: kind,
          side: work_q.side,
          rewind_epoch: cursor.rewind_epoch,
          psn: psn,
          end_psn: end_psn,
          message_psn: cursor.psn - seq_t'(cursor.packet),
          index: cursor.index,
          units: record.units,
          opcode: opcode,
          solicited: work_q.solicited && is_last_q && !record.is_read
              && (!work_q.is_write || work_q.has_immediate),
          ack_request: !responds && (is_last_q || ends_turn_q || &cursor.psn[3:0]),
          address: work_q.remote_address + address_t'(offset_q),
          rkey: work_q.remote_key,
          dma_length: record.length - offset_q,
          immediate: work_q.immediate,
          payload_length: action_q == Send ? payload_length_q : '0
      }
  };

  assign seek_valid_o = acts && hands_back;
  assign seek_o = '{
      kind: action_q == Seek ? NudgeSeek : NudgePark,
      side: work_q.side,
      index: cursor.index
  };
  assign record_valid_o = acts && action_q inside {Send, Skip} && !responds;
  assign record_o = '{qp: work_q.side.qp, index: cursor.index, record: record};

  always_ff @(posedge clk_i) begin
    if (acts) tries_q <= action_q == Wait ? tries_q + 1'b1 : '0;
    if (acts && action_q == Send) begin
      turn_over_q <= ends_turn_q;
      if (!turn_bytes_q[TurnBytesLog2])
        turn_bytes_q <= turn_bytes_q + (TurnBytesLog2 + 1)'(payload_length_q);
    end
    if (!rst_ni || switched_o || seek_valid_o) begin
      turn_over_q  <= 1'b0;
      turn_bytes_q <= '0;
      tries_q      <= '0;
    end
  end

  // A QP on its own is held back by its READ limit alone.
  read_pacer u_pacer (
    .clk_i,
    .rst_ni,
    .charge_i(acts && action_q == Send && record.is_read && contended_i),
    .record_i(record),
    .spent_o (reads_spent),
    .busy_o  (pacing)
  );

  // ---- Tables ----

  qp_table #(.T(settings_t), .NumQps(NumQps)) u_table (
    .clk_i,
    .rst_ni,
    .update_i,
    .settings_i('{domain: settings_i.domain, max_reads: settings_i.max_reads_out}),
    .read_i    (reads_tables),
    .qp_i      (read_side.qp),
    .state_o   (state),
    .settings_o(settings)
  );

  context_ram #(.T(cursor_t), .Depth(2 * NumQps), .IndexBits(SideBits)) u_cursors (
    .clk_i,
    .load_i       (update_i.load),
    .load_index_i (update_i.side),
    .load_data_i  ('{index: settings_i.first_index, psn: seq_t'(settings_i.send_psn), default: '0}),
    .write_i      (acts && !(action_q inside {Marker, Discard})),
    .write_index_i(work_q.side),
    .write_data_i (next),
    .read_i       (reads_tables),
    .read_index_i (read_side),
    .read_data_o  (cursor)
  );

  context_ram #(.T(oldest_t), .Depth(NumQps)) u_oldest (
    .clk_i,
    .load_i       (update_i.load && !update_i.side.responder),
    .load_index_i (update_i.side.qp),
    .load_data_i  (first_oldest(settings_i)),
    .write_i      (oldest_i.valid),
    .write_index_i(oldest_i.qp),
    .write_data_i (oldest_i.oldest),
    .read_i       (reads_tables),
    .read_index_i (read_side.qp),
    .read_data_o  (oldest)
  );

  context_ram #(.T(mark_t), .Depth(2 * NumQps), .IndexBits(SideBits)) u_marks (
    .clk_i,
    .load_i       (update_i.load),
    .load_index_i (update_i.side),
    .load_data_i  (first_mark(settings_i, update_i.side.responder)),
    .write_i      (mark_i.valid),
    .write_index_i(mark_i.side),
    .write_data_i (mark_i.mark),
    .read_i       (reads_tables),
    .read_index_i (read_side),
    .read_data_o  (mark)
  );

  assign parks = acts && action_q == Park && !oldest.hold;
  assign counts_o = '{
      bad_descriptors: acts && action_q == Refuse,
      fence_waits: parks && fence_q,
      read_depth_waits: parks && read_limit_q,
      window_waits: parks && window_q,
      stall_read_pace_cycles: reads_spent,
      turns_yielded: acts && action_q == Seek && turn_over_q,
      default: 1'b0
  };
  assign busy_o = valid_q || pacing;
endmodule
