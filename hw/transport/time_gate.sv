// Sets aside a wait descriptor and the frames behind it, in the lane that the gate_ledger gave their
// queue, and lets them go at the wait's time. Other packets pass in the same cycle.
// An open lane goes before them, which keeps its own queue in order, and gives an entry in two cycles.
module time_gate
  import abi_pkg::*;
  import descriptor_pkg::*;
  import engine_pkg::*;
  import roce_pkg::*;
  import transmit_pkg::*;
  import transport_pkg::*;
(
  input  logic          clk_i,
  input  logic          rst_ni,
  input  gate_ns_t      time_ns_i,
  input  logic          in_valid_i,
  output logic          in_ready_o,
  input  prepared_t     in_i,
  output logic          out_valid_o,
  input  logic          out_ready_i,
  output prepared_t     out_o,
  output lane_traffic_t released_o,
  input  logic          fetched_valid_i,
  output logic          fetched_ready_o,
  input  beat_t         fetched_i,
  output logic          payload_valid_o,
  input  logic          payload_ready_i,
  output beat_t         payload_o,
  output logic          is_shut_o,
  output logic          busy_o
);
  // Less than the quickest way from here to the MAC, so that no frame is early.
  localparam int unsigned LeadNs = 24;
  // A wait comes here no earlier than this. One that seems to is so late that its time has wrapped.
  localparam int unsigned LongestNs = 4096;
  localparam int unsigned EntryBits = $clog2(LaneEntries);

  typedef logic [EntryBits:0] position_t;

  // What a raw queue's packet needs.
  typedef struct packed {
    outgoing_kind_e  kind;
    qp_t             qp;
    logic            rewind_epoch;
    seq_t            psn;
    ring_index_t     index;
    logic [2:0]      units;
    logic            is_wait;
    gate_ns_t        opens_ns;
    payload_length_t payload_length;
    status_e         status;
  } entry_t;

  position_t write_q[Lanes], read_q[Lanes], marked_q[Lanes];
  gate_ns_t opens_q[Lanes];
  logic [Lanes-1:0] filled_q, shut_q, waited_q, marks_q, open;
  lane_t in_lane, next_lane, lane_q;
  entry_t head;
  logic is_marker, is_direct, in_has_payload, head_has_payload, is_stored, may_load;
  logic enters, passes, reads, head_valid_q, shuts, offers, releases, marker_q, marker_is_due;

  // ---- In ----

  assign in_lane        = in_i.outgoing.lane;
  assign open           = filled_q & ~shut_q;
  assign in_has_payload = in_i.status == StatusSuccess && in_i.outgoing.payload_length != '0;
  // A drain's marker follows all that the lanes hold, and nothing has to follow it.
  assign is_marker      = in_i.outgoing.kind == OutgoingMarker;
  assign is_direct      = !in_i.outgoing.is_held && !is_marker;
  assign enters         = in_valid_i && in_i.outgoing.is_held && (is_stored || !in_has_payload);
  assign passes         = in_valid_i && is_direct && open == '0 && !marker_is_due;
  assign in_ready_o     = enters || (passes && out_ready_i) || (is_marker && !marker_q);

  ram #(.T(entry_t), .Depth(Lanes * LaneEntries)) u_entries (
    .clk_i,
    .write_i      (enters),
    .write_index_i({in_lane, write_q[in_lane][EntryBits-1:0]}),
    .write_data_i('{
        kind: in_i.outgoing.kind,
        qp: in_i.outgoing.side.qp,
        rewind_epoch: in_i.outgoing.rewind_epoch,
        psn: in_i.outgoing.psn,
        index: in_i.outgoing.index,
        units: in_i.outgoing.units,
        is_wait: in_i.outgoing.is_wait,
        opens_ns: gate_ns_t'(in_i.outgoing.immediate),
        payload_length: in_i.outgoing.payload_length,
        status: in_i.status
    }),
    .read_i       (reads),
    .read_index_i ({next_lane, read_q[next_lane][EntryBits-1:0]}),
    .read_data_o  (head)
  );

  // ---- Out ----

  arbiter #(.Inputs(Lanes)) u_turns (
    .clk_i,
    .rst_ni,
    .request_i(open),
    .taken_i  (reads),
    .grant_o  (next_lane)
  );

  // A wait is read twice: it shuts its lane, and leaves when that has opened.
  assign reads            = open != '0 && !head_valid_q;
  assign shuts            = head_valid_q && head.is_wait && !waited_q[lane_q];
  assign head_has_payload = head.status == StatusSuccess && head.payload_length != '0;
  assign offers           = head_valid_q && !shuts && !marker_is_due && may_load;
  assign releases         = offers && out_ready_i;
  assign marker_is_due    = marker_q && marks_q == '0;
  assign out_valid_o      = passes || offers || marker_is_due;

  always_comb begin
    out_o = in_i;
    if (head_valid_q) begin
      out_o.status                  = head.status;
      out_o.outgoing.kind           = head.kind;
      out_o.outgoing.side           = '{qp: head.qp, responder: 1'b0};
      out_o.outgoing.rewind_epoch   = head.rewind_epoch;
      out_o.outgoing.psn            = head.psn;
      out_o.outgoing.end_psn        = head.psn + 1'b1;
      out_o.outgoing.message_psn    = head.psn;
      out_o.outgoing.index          = head.index;
      out_o.outgoing.units          = head.units;
      out_o.outgoing.opcode         = OpSendOnly;
      out_o.outgoing.has_body       = 1'b0;
      out_o.outgoing.payload_length = head.payload_length;
    end
    if (marker_is_due) {out_o.outgoing.kind, out_o.outgoing.has_body} = {OutgoingMarker, 1'b0};
  end

  always_ff @(posedge clk_i) begin
    if (reads) lane_q <= next_lane;
    head_valid_q <= reads || (head_valid_q && !shuts && !releases);
    marker_q <= (marker_q && !(marker_is_due && out_ready_i)) || (in_valid_i && is_marker);
    released_o.valid <= releases;
    if (releases) begin
      released_o.lane    <= lane_q;
      released_o.is_wait <= head.is_wait;
      released_o.beats   <= beats_of(head.payload_length);
    end
    if (!rst_ni) {head_valid_q, marker_q, released_o.valid} <= '0;
  end

  always_ff @(posedge clk_i) begin
    if (enters || filled_q != '0 || marks_q != '0) begin
      for (int i = 0; i < Lanes; i++) begin
        if (releases && lane_q == lane_t'(i)) begin
          read_q[i]   <= read_q[i] + 1'b1;
          filled_q[i] <= read_q[i] + 1'b1 != write_q[i];
          waited_q[i] <= 1'b0;
        end
        if (enters && in_lane == lane_t'(i)) begin
          write_q[i]  <= write_q[i] + 1'b1;
          filled_q[i] <= 1'b1;
        end
        if (opens_q[i] - time_ns_i - gate_ns_t'(LeadNs + 1) >= gate_ns_t'(LongestNs))
          shut_q[i] <= 1'b0;
        if (shuts && lane_q == lane_t'(i)) begin
          {shut_q[i], waited_q[i]} <= '1;
          opens_q[i] <= head.opens_ns;
        end
        if (read_q[i] == marked_q[i]) marks_q[i] <= 1'b0;
        if (in_valid_i && is_marker && !marker_q) {marks_q[i], marked_q[i]} <= {1'b1, write_q[i]};
      end
    end
    if (!rst_ni) begin
      {filled_q, shut_q, waited_q, marks_q} <= '0;
      for (int i = 0; i < Lanes; i++) {write_q[i], read_q[i]} <= '0;
    end
  end

  lane_payloads u_payloads (
    .in_length_i  (in_i.outgoing.payload_length),
    .in_lane_i    (in_lane),
    .passes_i     (passes && out_ready_i && in_has_payload),
    .stores_i     (in_valid_i && in_i.outgoing.is_held && in_has_payload),
    .is_stored_o  (is_stored),
    .load_length_i(head.payload_length),
    .load_lane_i  (lane_q),
    .may_load_o   (may_load),
    .loads_i      (releases && head_has_payload),
    .*
  );

  assign is_shut_o = shut_q != '0;
  assign busy_o    = filled_q != '0 || marker_q || released_o.valid || payload_valid_o;

  always_ff @(posedge clk_i) begin
    if (rst_ni && enters) begin
      LaneHasRoom_A : assert (write_q[in_lane] - read_q[in_lane] < position_t'(LaneEntries));
    end
  end
endmodule
