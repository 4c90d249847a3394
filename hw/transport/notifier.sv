// Answers marks with congestion notifications and probes with replies, sends the probes that are
// ordered, and tells congestion control what has arrived. See docs/congestion-wire.md.
// It never holds a packet up: a signal that finds its priority's queue full is dropped.
// One packet or order per cycle. probe_ready_o depends combinationally on heard_i.
module notifier
  import abi_pkg::*;
  import engine_pkg::*;
  import receive_pkg::*;
  import roce_pkg::*;
  import transport_pkg::*;
#(
  parameter int unsigned NumQps = 2
) (
  input  logic                  clk_i,
  input  logic                  rst_ni,
  input  logic [63:0]           time_ns_i,
  input  port_config_t          port_config_i,
  input  logic [Priorities-1:0] paused_i,
  input  qp_update_t            update_i,
  input  qp_config_t            settings_i,
  input  path_t                 path_i,
  input  logic                  heard_i,  // The next three are of a packet that dispatch accepts.
  input  request_t              packet_i,
  input  syndrome_t             syndrome_i,
  input  logic                  marked_i,
  input  logic                  probe_valid_i,
  output logic                  probe_ready_o,
  input  probe_order_t          probe_i,
  output logic                  signal_valid_o,
  input  logic                  signal_ready_i,
  output signal_t               signal_o,
  output arrived_t              arrived_o,
  output counts_t               counts_o,
  output logic                  busy_o
);
  localparam int unsigned IntervalUnitBits = 6;

  // It wraps in about a second, which at worst passes over the marks of one interval.
  typedef logic [29:0] moment_t;

  typedef struct packed {
    logic      probes;
    priority_t flow_priority;
  } settings_t;

  typedef struct packed {
    logic    ever;
    moment_t at;
  } notified_t;

  // What has happened, each for one cycle. A packet can be both marked and an acknowledgement.
  typedef struct packed {
    logic mark;
    logic ack;
    logic cnp;
    logic probe;
    logic reply;
    logic order;
  } cause_t;

  // Word 0 is the lowest, and comes first on the wire.
  function automatic atomic_operands_t operands_of(logic [127:0] words);
    return '{
        swap_or_add: {words[31:0], words[63:32]},
        compare: {words[95:64], words[127:96]}
    };
  endfunction

  function automatic logic [127:0] words_of(atomic_operands_t operands);
    return {
      operands.compare[31:0],
      operands.compare[63:32],
      operands.swap_or_add[31:0],
      operands.swap_or_add[63:32]
    };
  endfunction

  function automatic arrived_kind_e kind_of(opcode_e opcode, syndrome_t syndrome);
    if (opcode == OpCnp) return ArrivedCnp;
    if (opcode == OpProbeReply) return ArrivedProbeReply;
    if (syndrome.kind == AckPositive) return ArrivedAck;
    if (syndrome.kind == AckNotReady) return ArrivedNotReady;
    return syndrome == nak(NakSequence) ? ArrivedOutOfSequence : ArrivedOtherNak;
  endfunction

  // ---- Take a packet or an order, and read its QP ----

  cause_t cause_q;
  arrived_kind_e kind_q;
  signal_t signal_q;  // What it would send. What has arrived lies in the same fields.
  logic [31:0] reply_sent_q;
  qp_state_e state;
  settings_t settings;
  notified_t notified;
  qp_t qp;
  logic takes, will_connect;

  logic unused;
  assign unused = ^{time_ns_i, port_config_i, settings_i, packet_i};

  assign probe_ready_o = !heard_i;
  assign takes         = heard_i || probe_valid_i;
  assign qp            = heard_i ? packet_i.qp : probe_i.qp;
  assign will_connect  = is_connection(settings_i.service);

  always_ff @(posedge clk_i) begin
    cause_q <= '0;
    if (heard_i) begin
      cause_q <= '{
          mark: marked_i,
          ack: packet_i.opcode inside {OpAcknowledge, OpAtomicAcknowledge},
          cnp: packet_i.opcode == OpCnp,
          probe: packet_i.opcode == OpProbe,
          reply: packet_i.opcode == OpProbeReply,
          order: 1'b0
      };
      kind_q       <= kind_of(packet_i.opcode, syndrome_i);
      reply_sent_q <= packet_i.rkey;
      signal_q     <= '{
          qp: qp,
          opcode: marked_i ? OpCnp : OpProbeReply,
          express: marked_i || packet_i.psn[23:16] == '0,
          psn: packet_i.psn,
          address: packet_i.address,
          rkey: '0,
          operands: packet_i.operands
      };
    end else if (probe_valid_i) begin
      cause_q.order <= 1'b1;
      signal_q <= '{
          qp: qp,
          opcode: OpProbe,
          psn: {probe_i.format, probe_i.serial},
          operands: operands_of(probe_i.words),
          default: '0
      };
    end
    if (!rst_ni) cause_q <= '0;
  end

  qp_table #(.T(settings_t), .NumQps(NumQps)) u_table (
    .clk_i,
    .rst_ni,
    .update_i,
    .settings_i('{probes: settings_i.probes && will_connect, flow_priority: priority_of(path_i)}),
    .read_i    (takes),
    .qp_i      (qp),
    .state_o   (state),
    .settings_o(settings)
  );

  // ---- Decide ----

  signal_t signal;
  moment_t now, interval;
  logic agreed, notifies, sends, has_room;

  assign now      = moment_t'(time_ns_i);
  assign agreed   = settings.probes && side_is_live(state, 1'b1) && 32'(signal_q.qp) < NumQps;
  assign interval = moment_t'(port_config_i.cnp_interval) << IntervalUnitBits;
  assign notifies = cause_q.mark && port_config_i.cnps
      && (!notified.ever || now - notified.at >= interval);
  assign sends    = notifies || ((cause_q.probe || cause_q.order) && agreed);

  always_comb begin
    signal = signal_q;
    if (cause_q.mark) signal.psn = '0;
  end

  // A notification that finds no room starts no interval, so the next mark tries again.
  cleared_ram #(.T(notified_t), .Depth(NumQps), .IndexBits(QpIndexBits)) u_notified (
    .clk_i,
    .rst_ni,
    .write_i      (notifies && has_room),
    .write_index_i(signal_q.qp),
    .write_data_i ('{ever: 1'b1, at: now}),
    .read_i       (takes),
    .read_index_i (qp),
    .read_data_o  (notified)
  );

  assign arrived_o = '{
      valid: cause_q.ack || cause_q.cnp || (cause_q.reply && agreed),
      qp: signal_q.qp,
      kind: kind_q,
      psn: signal_q.psn,
      probe_sent: signal_q.address[63:32],
      probe_received: signal_q.address[31:0],
      reply_sent: reply_sent_q,
      words: words_of(signal_q.operands)
  };

  // ---- Wait for the link ----

  signal_t queued;
  logic queued_valid, queued_ready, queues_busy, leaving, withdraws;
  logic still_connected, still_agreed, is_cnp;

  signal_queues u_queues (
    .clk_i,
    .rst_ni,
    .paused_i,
    .in_valid_i (sends),
    .in_ready_o (has_room),
    .priority_i (signal_q.express ? port_config_i.cnp_dscp[5:3] : settings.flow_priority),
    .in_i       (signal),
    .out_valid_o(queued_valid),
    .out_ready_i(queued_ready),
    .out_o      (queued),
    .busy_o     (queues_busy)
  );

  // During a pause the QP may have been connected anew, to a peer that has not agreed.
  ram #(.T(logic [1:0]), .Depth(NumQps), .IndexBits(QpIndexBits)) u_agreements (
    .clk_i,
    .write_i      (update_i.write_settings),
    .write_index_i(update_i.side.qp),
    .write_data_i ({will_connect, settings_i.probes}),
    .read_i       (queued_valid && queued_ready),
    .read_index_i (queued.qp),
    .read_data_o  ({still_connected, still_agreed})
  );

  stream_register #(.T(signal_t)) u_leaving (
    .clk_i,
    .rst_ni,
    .in_valid_i (queued_valid),
    .in_ready_o (queued_ready),
    .in_i       (queued),
    .out_valid_o(leaving),
    .out_ready_i(signal_valid_o ? signal_ready_i : withdraws),
    .out_o      (signal_o)
  );

  assign is_cnp         = signal_o.opcode == OpCnp;
  assign signal_valid_o = leaving && still_connected && (is_cnp || still_agreed);
  // It waits for a cycle in which the counters are free.
  assign withdraws      = leaving && !signal_valid_o && cause_q == '0;

  assign counts_o = '{
      rx_marked: cause_q.mark,
      rx_cnps: cause_q.cnp,
      rx_probe_replies: cause_q.reply && agreed,
      probes_refused: ((cause_q.probe || cause_q.reply || cause_q.order) && !agreed)
          || (withdraws && !is_cnp),
      signals_dropped: (sends && !has_room) || (withdraws && is_cnp),
      default: 1'b0
  };
  assign busy_o = queues_busy || leaving;
endmodule
