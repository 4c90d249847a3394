// Says whether a pause, a QP's credits or its rate hold back the packet at the requester's cursor.
// It measures in the cycle in which the requester decides, judges in the next, and keeps its books
// when the requester acts.
module throttle
  import abi_pkg::*;
  import descriptor_pkg::*;
  import engine_pkg::*;
  import transmit_pkg::*;
  import transport_pkg::*;
#(
  parameter int unsigned NumQps = 2
) (
  input  logic                  clk_i,
  input  logic [63:0]           time_ns_i,
  input  qp_update_t            update_i,
  input  path_t                 path_i,
  input  port_address_t         port_address_i,
  input  port_config_t          port_config_i,
  input  logic [Priorities-1:0] paused_i,
  input  cost_update_t          cost_i,
  input  window_update_t        window_i,
  input  window_t               window_size_i,
  input  logic                  read_i,
  input  qp_t                   read_qp_i,

  input  logic                  measures_i,
  input  work_t                 work_i,
  input  cursor_t               cursor_i,
  input  oldest_t               oldest_i,
  input  logic                  is_last_i,
  output logic                  applies_o,   // It needs a cycle to judge.

  input  logic                  judges_i,
  input  logic [31:0]           offset_i,
  input  payload_length_t       payload_length_i,
  output obstacle_e             restraint_o,
  output logic                  is_brief_o,  // Waiting may be quicker than fetching the ring again.

  input  logic                  acts_i,
  input  send_action_e          action_i,
  input  logic                  asks_ack_i,
  output logic                  wants_ack_o,
  output rest_t                 rest_o
);
  // Time wraps after 268 ms here, which is eight of the longest gaps between two packets.
  localparam int unsigned WholeBits = 28, FractionBits = 5;
  // A QP that is kept from the link may catch up on as much time as this many bytes take on it.
  localparam int unsigned SlackBytesLog2 = 18;
  localparam int unsigned BriefNsLog2 = 9;
  // Each wake fetches the ring again, so a QP rests long enough to have something to show for it.
  localparam int unsigned RestNsLog2 = 12;
  // Packets further apart than this each ask for an acknowledgement, or the time-out might pass.
  localparam int unsigned SlowNsLog2 = 11;
  localparam int unsigned LongestFrameLog2 = 13;
  localparam int unsigned FramingBytes = 24;  // Preamble, gap and FCS.

  typedef logic [WholeBits-1:0] ns_t;
  typedef logic [WholeBits+FractionBits-1:0] instant_t;

  localparam ns_t LongAgo = ns_t'(1) << (WholeBits - 2);

  typedef struct packed {
    logic has_vlan;
    logic is_ipv6;
  } framing_t;

  typedef struct packed {
    priority_t qp_priority;
    framing_t  framing;
  } settings_t;

  typedef struct packed {
    instant_t next;      // When the next packet may leave.
    logic     was_held;  // It has stepped aside since its last packet, so it was not idle.
    grains_t  sent;
    logic     asked;     // Its last request asked for an acknowledgement.
  } context_t;

  settings_t settings;
  context_t stored, next;
  byte_cost_t cost;
  window_t window;
  ns_t now;
  path_t path;
  logic responds, is_datagram;

  logic unused;
  assign unused = ^{time_ns_i, update_i, port_address_i, port_config_i, work_i, cursor_i, oldest_i,
                    window_i.has_window};

  assign now         = ns_t'(time_ns_i);
  assign path        = work_i.body;
  assign responds    = work_i.side.responder;
  assign is_datagram = work_i.format.service == ServiceDatagram;
  assign applies_o   = cost != '0 || window != '0 || paused_i != '0;

  /* verilator lint_off UNUSEDSIGNAL */
  function automatic framing_t framing_of(path_t way);
    local_address_t source;
    /* verilator lint_on UNUSEDSIGNAL */
    source = port_address_i.locals[way.local_address];
    return '{has_vlan: source.vlan != '0, is_ipv6: source.is_ipv6};
  endfunction

  // What a frame takes on the link beside its payload.
  function automatic logic [7:0] overhead_of(framing_t framing);
    if (work_i.format.service == ServiceRaw) return 8'(FramingBytes);
    return 8'(FramingBytes + EthernetBytes + UdpBytes + BthBytes + IcrcBytes)
        + 8'(framing.is_ipv6 ? Ipv6Bytes : Ipv4Bytes) + 8'(framing.has_vlan ? VlanBytes : 0)
        + 8'(extension_bytes(work_i.format.service,
                             packet_opcode(work_i.opcode, cursor_i.packet == '0, is_last_i)));
  endfunction

  // ---- Measure ----

  ns_t ahead_q;
  grains_t acked_q;
  priority_t priority_q;
  logic [7:0] overhead_q;
  logic is_settled_q;

  always_ff @(posedge clk_i) begin
    if (measures_i) begin
      acked_q <= oldest_i.grains
          + (grains_t'(oldest_i.psn - oldest_i.message_psn) << (7 - GrainBits) << work_i.format.mtu);
      is_settled_q <= cursor_i.psn == oldest_i.psn;
      if (applies_o) begin
        ahead_q    <= ns_t'(stored.next >> FractionBits) - now;
        priority_q <= is_datagram ? priority_of(path) : settings.qp_priority;
        overhead_q <= overhead_of(is_datagram ? framing_of(path) : settings.framing);
      end
    end
  end

  // ---- Judge ----

  ns_t slack;
  payload_length_t frame_bytes;
  instant_t start_q, charge_q;
  logic is_early, has_window, is_limited_q;

  assign slack = ns_t'(port_config_i.byte_time) << (SlackBytesLog2 - ByteTimeBits);
  assign frame_bytes = ((payload_length_i + 13'd3) & ~13'd3) + 13'(overhead_q);
  assign has_window = window != '0 && !responds && work_i.format.service == ServiceReliable;
  // No packet at this rate leaves a longer wait, so one that is longer is from an earlier rate, or
  // so old that it has wrapped.
  assign is_early = ahead_q != '0 && ahead_q <= ns_t'(cost) >> (ByteTimeBits - LongestFrameLog2);

  always_comb begin
    restraint_o = ObstacleNone;
    is_brief_o  = 1'b1;
    if (paused_i[priority_q]) {restraint_o, is_brief_o} = {ObstaclePause, 1'b0};
    else if (has_window && stored.asked && !is_settled_q && stored.sent - acked_q >= {1'b0, window})
      restraint_o = ObstacleCredits;
    else if (is_early) {restraint_o, is_brief_o} = {ObstacleRate, ahead_q >> BriefNsLog2 == '0};
  end

  always_ff @(posedge clk_i) begin
    if (measures_i) is_limited_q <= 1'b0;
    if (judges_i) begin
      is_limited_q <= cost != '0;
      charge_q <= instant_t'(40'(frame_bytes) * 40'(cost) >> (ByteTimeBits - FractionBits));
      if (-ahead_q <= slack) start_q <= stored.next;
      else if (stored.was_held && ahead_q[WholeBits-1]) start_q <= {now - slack, FractionBits'(0)};
      else start_q <= {now, FractionBits'(0)};
      rest_o <= '{
          qp: work_i.side.qp,
          for_pause: paused_i[priority_q],
          paused: priority_q,
          for_wait: 1'b0,
          clock_epoch: 1'b0,
          wake_ns: time_ns_i[31:0] + (ahead_q >> RestNsLog2 == '0 ? 32'd1 << RestNsLog2 : 32'(ahead_q))
      };
    end
  end

  // ---- Keep the books ----

  assign wants_ack_o = has_window || (is_limited_q && charge_q >> (SlowNsLog2 + FractionBits) != '0);

  always_comb begin
    next = stored;
    if (action_i == DoSend) begin
      next.next     = is_limited_q ? start_q + charge_q : {now, FractionBits'(0)};
      next.was_held = 1'b0;
      if (!responds) begin
        next.asked = asks_ack_i;
        next.sent  = (is_settled_q ? acked_q : stored.sent) + (work_i.record.is_read
            ? grains_of(work_i.record.length) - grains_t'(offset_i >> GrainBits)
            : grains_of(32'(payload_length_i)));
      end
    end else next.was_held = work_i.opcode != WorkOpcodeWait;  // A wait is idle time.
  end

  // ---- Tables ----

  context_ram #(.T(context_t), .Depth(NumQps)) u_contexts (
    .clk_i,
    .load_i       (update_i.load && update_i.side.responder),
    .load_index_i (update_i.side.qp),
    .load_data_i  ('{next: {now - LongAgo, FractionBits'(0)}, default: '0}),
    .write_i      (acts_i && action_i inside {DoSend, DoSeek, DoPark}),
    .write_index_i(work_i.side.qp),
    .write_data_i (next),
    .read_i,
    .read_index_i (read_qp_i),
    .read_data_o  (stored)
  );

  ram #(.T(settings_t), .Depth(NumQps), .IndexBits(QpIndexBits)) u_settings (
    .clk_i,
    .write_i      (update_i.write_settings),
    .write_index_i(update_i.side.qp),
    .write_data_i ('{qp_priority: priority_of(path_i), framing: framing_of(path_i)}),
    .read_i,
    .read_index_i (read_qp_i),
    .read_data_o  (settings)
  );

  ram #(.T(byte_cost_t), .Depth(NumQps), .IndexBits(QpIndexBits)) u_costs (
    .clk_i,
    .write_i      (cost_i.valid),
    .write_index_i(cost_i.qp),
    .write_data_i (cost_i.cost),
    .read_i,
    .read_index_i (read_qp_i),
    .read_data_o  (cost)
  );

  ram #(.T(window_t), .Depth(NumQps), .IndexBits(QpIndexBits)) u_windows (
    .clk_i,
    .write_i      (window_i.valid),
    .write_index_i(window_i.qp),
    .write_data_i (window_size_i),
    .read_i,
    .read_index_i (read_qp_i),
    .read_data_o  (window)
  );
endmodule
