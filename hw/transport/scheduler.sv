// Decides whose descriptors to fetch next. Queues take turns of at most one block, and one queue
// may have several batches in flight, ahead of the requester. One event per cycle.
// A pushed descriptor needs no read, if no other is waited for.
module scheduler
  import abi_pkg::*;
  import descriptor_pkg::*;
  import engine_pkg::*;
  import transmit_pkg::*;
  import transport_pkg::*;
#(
  parameter int unsigned NumQps = 2,
  parameter int unsigned Nudges = 3
) (
  input  logic                clk_i,
  input  logic                rst_ni,
  input  qp_update_t          update_i,
  input  qp_config_t          settings_i,
  input  logic                doorbell_valid_i,
  output logic                doorbell_ready_o,
  input  doorbell_t           doorbell_i,
  input  logic   [Nudges-1:0] nudge_valid_i,
  output logic   [Nudges-1:0] nudge_ready_o,
  input  nudge_t [Nudges-1:0] nudge_i,
  input  logic                drain_i,
  output logic                read_valid_o,
  input  logic                read_ready_i,
  output line_read_t          read_o,
  input  logic                line_valid_i,
  input  line_t               line_i,
  output logic                unit_valid_o,  // Those of the batches, in order.
  output line_t               unit_o,
  output logic                batch_valid_o,
  input  logic                batch_ready_i,
  output batch_t              batch_o,
  input  list_position_t      freed_i,
  input  logic                switched_i,   // The requester took a batch that switches queues.
  output logic                contended_o,  // Another queue waits for the requester.
  output ring_report_t        report_o,
  output counts_t             counts_o,
  output logic                busy_o
);
  // Enough to cover a host read at the highest rate. More would only delay other queues.
  localparam int unsigned PrefetchUnits = 96;
  localparam int unsigned Batches = 128;
  localparam int unsigned Doorbell = Nudges, Turn = Nudges + 1, Sources = Nudges + 2;

  typedef struct packed {
    logic [7:0] owner_page;
    format_t    format;
    ring_t      send_ring;
    ring_t      response_ring;
  } settings_t;

  typedef struct packed {
    ring_index_t producer;
    ring_index_t fetched;
    logic        fetch_epoch;  // Flips at a seek, to tell the batches before it from those after.
    logic        parked;
    logic        woken;        // A wake that came early cancels the next park.
    logic        poked;
    obstacle_e   obstacle;     // Of the last park.
  } context_t;

  typedef struct packed {
    batch_t batch;
    ring_t  ring;
    logic   is_pushed;
  } fetch_t;

  logic unused;
  assign unused = ^settings_i;

  // ---- Pick an event ----

  logic [Sources-1:0] offered;
  nudge_t [Sources-1:0] offers;
  logic [$clog2(Sources)-1:0] source;
  logic take, may_fetch, waiting_valid, pushes, takes_doorbell;
  side_t waiting;

  assign pushes = is_push(doorbell_i.kind);
  assign offered = {waiting_valid && may_fetch, doorbell_valid_i && !pushes, nudge_valid_i};
  assign offers[Nudges-1:0] = nudge_i;
  assign offers[Doorbell] = nudge_of(NudgeRing, '{qp: doorbell_i.word.target, responder: 1'b0},
                                     ring_index_t'(doorbell_i.word.index));
  assign offers[Turn] = nudge_of(NudgeTurn, waiting, '0);
  assign take = offered != '0 && !update_i.load && !update_i.inspects;
  assign {takes_doorbell, nudge_ready_o} = (Nudges + 1)'(Sources'(take) << source);

  arbiter #(.Inputs(Sources)) u_sources (
    .clk_i,
    .rst_ni,
    .request_i(offered),
    .taken_i  (take),
    .grant_o  (source)
  );

  logic valid_q, is_doorbell_q, rung;
  doorbell_t doorbell_q;
  nudge_t event_q;

  assign rung             = valid_q && is_doorbell_q;
  assign doorbell_ready_o = pushes ? !rung : takes_doorbell;

  always_ff @(posedge clk_i) begin
    valid_q <= rst_ni && take;
    if (take) begin
      event_q       <= offers[source];
      is_doorbell_q <= 32'(source) == Doorbell;
      doorbell_q    <= doorbell_i;
    end
  end

  // ---- Apply it, and fetch if it is this queue's turn ----

  qp_state_e state;
  settings_t settings;
  context_t stored, moved, next;
  ring_index_t ahead;
  logic accepted, has_units, ends_in_block, runnable, fetches, inspected_q;
  logic [4:0] units;

  qp_table #(.T(settings_t), .NumQps(NumQps)) u_table (
    .clk_i,
    .rst_ni,
    .update_i,
    .settings_i('{
        owner_page: settings_i.owner_page,
        format: '{service: settings_i.service, mtu: settings_i.mtu},
        send_ring: ring_at(settings_i.send_ring, settings_i.send_ring_log2),
        response_ring: ring_at(settings_i.response_ring, settings_i.response_ring_log2)
    }),
    .read_i    (take),
    .qp_i      (offers[source].side.qp),
    .state_o   (state),
    .settings_o(settings)
  );

  context_ram #(.T(context_t), .Depth(2 * NumQps), .IndexBits(SideBits)) u_contexts (
    .clk_i,
    .load_i       (update_i.load),
    .load_index_i (update_i.side),
    .load_data_i('{
        producer: settings_i.first_index,
        fetched: settings_i.first_index,
        obstacle: ObstacleNone,
        default: '0
    }),
    .write_i      (accepted),
    .write_index_i(event_q.side),
    .write_data_i (next),
    .read_i       (take || update_i.inspects),
    .read_index_i (update_i.inspects ? update_i.side : offers[source].side),
    .read_data_o  (stored)
  );

  always_ff @(posedge clk_i) begin
    inspected_q <= update_i.inspects;
    if (inspected_q) begin
      report_o <= '{
          posted_index: stored.producer,
          obstacle: stored.parked ? stored.obstacle : ObstacleNone,
          default: '0
      };
    end
    if (!rst_ni) report_o <= '0;
  end

  assign accepted = valid_q && side_runs(state, event_q.side.responder) && (!is_doorbell_q
      || (32'(event_q.side.qp) < NumQps && doorbell_q.page == settings.owner_page
          && within_ring(stored.producer, event_q.index, settings.send_ring.log2)));

  always_comb begin
    moved = stored;
    case (event_q.kind)
      NudgeRing: moved.producer = event_q.index;
      NudgeWake, NudgePoke: begin
        moved.woken  = !stored.parked;
        moved.parked = 1'b0;
        // Any completion may be the last that a draining queue waits for.
        moved.poked  = stored.poked || event_q.kind == NudgePoke || state == QpStateDraining;
      end
      NudgeSeek, NudgePark: begin
        moved.fetched     = event_q.index;
        moved.fetch_epoch = !stored.fetch_epoch;
        moved.parked      = event_q.kind == NudgePark && !stored.woken;
        moved.woken       = 1'b0;
        moved.obstacle    = event_q.obstacle;
        // The batch of an earlier poke may be among those forgotten.
        moved.poked       = 1'b1;
      end
      default: ;
    endcase

    // A seek in the response ring can come just before the ring that it belongs to.
    ahead         = moved.producer - moved.fetched - 1'b1;
    has_units     = !ahead[RingIndexBits-1];
    ends_in_block = (moved.producer ^ moved.fetched) < ring_index_t'(BlockUnits);
    if (!has_units) units = '0;
    else if (ends_in_block) units = 5'(4'(moved.producer) - 4'(moved.fetched));
    else units = units_left_in_block(moved.fetched);

    runnable = !moved.parked && (has_units || moved.poked);
    fetches  = runnable && may_fetch && (event_q.kind == NudgeTurn || !waiting_valid);

    next = moved;
    if (fetches) begin
      next.poked = 1'b0;
      if (has_units) begin
        next.fetched = ends_in_block ? moved.producer
            : (moved.fetched | ring_index_t'(BlockUnits - 1)) + 1'b1;
      end
    end
  end

  logic requeue_q;
  side_t requeue_side_q;

  always_ff @(posedge clk_i) begin
    requeue_q <= rst_ni && accepted && runnable && (!fetches || (has_units && !ends_in_block));
    if (valid_q) requeue_side_q <= event_q.side;
  end

  logic several_wait;

  id_queue #(.Ids(2 * NumQps), .IdBits(SideBits)) u_waiting (
    .clk_i,
    .rst_ni,
    .push_i     (requeue_q),
    .push_id_i  (requeue_side_q),
    .out_valid_o(waiting_valid),
    .out_ready_i(take && 32'(source) == Turn),
    .out_id_o   (waiting),
    .several_o  (several_wait)
  );

  // ---- Start the read, and queue the batch behind the earlier ones ----

  logic marker_q, room_q, fetch_room, fetch_valid, fetch_ready, batch_room, queued;
  logic has_pushed_unit, is_pushed, needs_read;
  fetch_t fetch;
  batch_t batch;
  list_position_t allocated_q, arrived_q;
  side_t last_side_q;
  logic [$clog2(Batches):0] switches_q;

  assign may_fetch = fetch_room && room_q && !marker_q;
  assign is_pushed = has_pushed_unit && event_q.index == stored.fetched + 1'b1 && !fetch_valid
      && allocated_q == arrived_q;

  push_buffer u_pushed (
    .clk_i,
    .rst_ni,
    .write_i     (doorbell_valid_i && pushes && !rung),
    .written_i   (doorbell_i),
    .forget_i    (update_i.load),
    .rung_i      (rung),
    .doorbell_i  (doorbell_q),
    .has_unit_o  (has_pushed_unit),
    .take_i      (accepted && fetches && is_pushed),
    .read_valid_i(line_valid_i),
    .read_i      (line_i),
    .line_valid_o(unit_valid_o),
    .line_o      (unit_o)
  );

  small_fifo #(.T(fetch_t), .Depth(4)) u_fetches (
    .clk_i,
    .rst_ni,
    .in_valid_i(marker_q || (accepted && fetches)),
    .in_ready_o(fetch_room),
    .in_i('{
        batch: '{
            marker: marker_q,
            switches: 1'b0,
            side: event_q.side,
            fetch_epoch: moved.fetch_epoch,
            index: moved.fetched,
            units: marker_q ? '0 : units,
            format: settings.format
        },
        ring: event_q.side.responder ? settings.response_ring : settings.send_ring,
        is_pushed: is_pushed && !marker_q
    }),
    .out_valid_o(fetch_valid),
    .out_ready_i(fetch_ready),
    .out_o      (fetch)
  );

  assign needs_read = fetch.batch.units != '0 && !fetch.is_pushed;
  assign read_valid_o = fetch_valid && batch_room && needs_read;
  assign read_o = '{
      line: ring_line(fetch.ring, fetch.batch.index, '0),
      beats: 7'(fetch.batch.units)
  };
  assign fetch_ready = batch_room && (read_ready_i || !needs_read);
  assign queued = fetch_valid && fetch_ready;

  always_comb begin
    batch          = fetch.batch;
    batch.switches = batch.marker || batch.side != last_side_q;
  end

  fifo #(.T(batch_t), .Depth(Batches)) u_batches (
    .clk_i,
    .rst_ni,
    .in_valid_i (queued),
    .in_ready_o (batch_room),
    .in_i       (batch),
    .out_valid_o(batch_valid_o),
    .out_ready_i(batch_ready_i),
    .out_o      (batch_o)
  );

  always_ff @(posedge clk_i) begin
    if (!rst_ni) begin
      marker_q    <= 1'b0;
      allocated_q <= '0;
      arrived_q   <= '0;
      last_side_q <= '0;
      switches_q  <= '0;
    end else begin
      marker_q <= drain_i || (marker_q && !fetch_room);
      if (queued) allocated_q <= allocated_q + list_position_t'(batch.units);
      if (unit_valid_o) arrived_q <= arrived_q + 1'b1;
      if (queued && !batch.marker) last_side_q <= batch.side;
      if ((queued && batch.switches) != switched_i)
        switches_q <= switched_i ? switches_q - 1'b1 : switches_q + 1'b1;
    end
    // A soft limit: the list buffer has room for the few batches that slip past it.
    room_q      <= allocated_q - freed_i < list_position_t'(PrefetchUnits);
    contended_o <= switches_q != '0 || marker_q || fetch_valid && batch.switches
        || several_wait || (waiting_valid && waiting != last_side_q);
  end

  always_ff @(posedge clk_i) begin
    if (rst_ni) begin
      ListBufferHolds_A : assert (allocated_q - freed_i <= list_position_t'(ListUnits / 2));
    end
  end

  assign counts_o = '{
      bad_send_doorbells: rung && !accepted,
      pushed_descriptors: queued && fetch.is_pushed,
      default: 1'b0
  };
  assign busy_o = valid_q || waiting_valid || fetch_valid || batch_valid_o;
endmodule
