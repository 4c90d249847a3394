// Knows each receive queue's next receive. It owns the consumer indices and the limits, and caches
// a line of slot numbers for shared queues. next_o follows a read by one cycle, and holds.
module receive_queues
  import abi_pkg::*;
  import engine_pkg::*;
  import receive_pkg::*;
  import transport_pkg::*;
#(
  parameter int unsigned NumQps = 2
) (
  input  logic          clk_i,
  input  logic          rst_ni,
  input  qp_update_t    update_i,
  input  qp_config_t    settings_i,
  input  index_update_t posted_i,
  input  logic          read_i,
  input  qp_t           queue_i,
  output next_receive_t next_o,
  output ring_index_t   left_o,
  // These three act on the queue last read, and never while settings are written.
  input  logic          take_i,
  input  logic          disarm_i,
  input  logic          fetch_i,
  output logic          read_valid_o,
  input  logic          read_ready_i,
  output line_read_t    read_o,
  input  logic          line_valid_i,
  input  line_t         line_i,
  output logic          fetching_o,
  output counts_t       counts_o
);
  localparam int unsigned Lines = 32;
  localparam int unsigned LineSlots = $bits(beat_t) / RingIndexBits;

  typedef struct packed {
    logic  is_shared;
    ring_t slot_ring;
  } settings_t;

  typedef struct packed {
    logic        valid;
    qp_t         rq;
    ring_index_t end_index;  // Behind the last slot number that had been posted.
  } tag_t;

  qp_t queue_q;
  settings_t settings;
  ring_index_t posted, consumed, limit, place;
  tag_t tag, fetched_q;
  line_t slots;
  logic loads, starts, is_stale_q;

  logic unused;
  assign unused = ^{settings_i, update_i};

  assign loads  = update_i.load && update_i.load_rings && update_i.side.responder;
  assign place  = ring_slot(settings.slot_ring.log2, consumed);
  assign starts = fetch_i && !fetching_o && !is_stale_q;
  assign left_o = posted - consumed;
  assign next_o = '{
      is_posted: consumed != posted,
      is_known: !settings.is_shared
          || (tag.valid && tag.rq == queue_q && tag.end_index != consumed),
      unreadable: settings.is_shared && slots.error,
      runs_low: left_o <= limit,
      index: settings.is_shared ? slots.data[32'(place)%LineSlots*RingIndexBits+:RingIndexBits]
          : consumed
  };

  always_ff @(posedge clk_i) begin
    if (read_i) queue_q <= queue_i;
    // A line that has come since the read may be the very one that is missed.
    is_stale_q <= !read_i && (is_stale_q || line_valid_i);
    if (read_ready_i) read_valid_o <= 1'b0;
    if (line_valid_i) fetching_o <= 1'b0;
    if (starts) begin
      fetching_o   <= 1'b1;
      read_valid_o <= 1'b1;
      read_o <= '{line: {settings.slot_ring.page, 6'b0} + 58'(place) / 58'(LineSlots), beats: 7'd1};
      fetched_q <= '{
          valid: 1'b1,
          rq: queue_q,
          end_index: (posted ^ consumed) < ring_index_t'(LineSlots) ? posted
              : (consumed | ring_index_t'(LineSlots - 1)) + 1'b1
      };
    end
    if (!rst_ni) begin
      fetching_o   <= 1'b0;
      read_valid_o <= 1'b0;
    end
  end

  ram #(.T(settings_t), .Depth(NumQps), .IndexBits(QpIndexBits)) u_settings (
    .clk_i,
    .write_i      (update_i.write_settings),
    .write_index_i(update_i.side.qp),
    .write_data_i('{
        is_shared: settings_i.service == ServiceSharedReceive,
        slot_ring: ring_at(settings_i.send_ring, settings_i.receive_ring_log2)
    }),
    .read_i,
    .read_index_i (queue_i),
    .read_data_o  (settings)
  );

  ram #(.T(ring_index_t), .Depth(NumQps), .IndexBits(QpIndexBits), .Forward(1'b1)) u_limits (
    .clk_i,
    .write_i      (update_i.write_settings || disarm_i),
    .write_index_i(disarm_i ? queue_q : update_i.side.qp),
    .write_data_i (disarm_i ? '0 : settings_i.receive_limit),
    .read_i,
    .read_index_i (queue_i),
    .read_data_o  (limit)
  );

  context_ram #(.T(ring_index_t), .Depth(NumQps)) u_posted (
    .clk_i,
    .load_i       (loads),
    .load_index_i (update_i.side.qp),
    .load_data_i  (settings_i.first_index),
    .write_i      (posted_i.valid),
    .write_index_i(posted_i.qp),
    .write_data_i (posted_i.index),
    .read_i,
    .read_index_i (queue_i),
    .read_data_o  (posted)
  );

  context_ram #(.T(ring_index_t), .Depth(NumQps)) u_consumed (
    .clk_i,
    .load_i       (loads),
    .load_index_i (update_i.side.qp),
    .load_data_i  (settings_i.first_index),
    .write_i      (take_i),
    .write_index_i(queue_q),
    .write_data_i (consumed + 1'b1),
    .read_i,
    .read_index_i (queue_i),
    .read_data_o  (consumed)
  );

  // A new shared queue clears the line of an earlier one with its index.
  context_ram #(.T(tag_t), .Depth(Lines)) u_tags (
    .clk_i,
    .load_i       (loads && settings_i.service == ServiceSharedReceive),
    .load_index_i (update_i.side.qp),
    .load_data_i  ('0),
    .write_i      (line_valid_i),
    .write_index_i(fetched_q.rq),
    .write_data_i (fetched_q),
    .read_i,
    .read_index_i (queue_i),
    .read_data_o  (tag)
  );

  ram #(.T(line_t), .Depth(Lines), .IndexBits(QpIndexBits), .Forward(1'b1)) u_slots (
    .clk_i,
    .write_i      (line_valid_i),
    .write_index_i(fetched_q.rq),
    .write_data_i (line_i),
    .read_i,
    .read_index_i (queue_i),
    .read_data_o  (slots)
  );

  assign counts_o = '{slot_misses: starts, default: 1'b0};
endmodule
