// The last step before the builder. Lets signals and acknowledgements go first, withdraws packets
// that their QP no longer wants, addresses the rest, and owns the record of what has been sent.
// One-cycle latency, one packet per cycle.
module departure
  import abi_pkg::*;
  import descriptor_pkg::*;
  import engine_pkg::*;
  import roce_pkg::*;
  import transmit_pkg::*;
  import transport_pkg::*;
#(
  parameter int unsigned NumQps = 2
) (
  input  logic             clk_i,
  input  logic             rst_ni,
  input  qp_update_t       update_i,
  input  qp_config_t       settings_i,
  input  path_t            path_i,
  input  port_config_t     port_config_i,
  input  oldest_update_t   oldest_i,
  input  logic             prepared_valid_i,
  output logic             prepared_ready_o,
  input  prepared_t        prepared_i,
  output logic             body_ready_o,  // A packet's body is always there before the packet.
  input  descriptor_body_t body_i,
  input  logic             ack_valid_i,
  output logic             ack_ready_o,
  input  ack_t             ack_i,
  input  logic             signal_valid_i,
  output logic             signal_ready_o,
  input  signal_t          signal_i,
  output logic             packet_valid_o,  // Waits for ready.
  input  logic             packet_ready_i,
  output tx_packet_t       packet_o,
  output sent_update_t     sent_o,
  output departed_t        departed_o,
  output logic             report_valid_o,
  input  logic             report_ready_i,
  output report_t          report_o,
  input  logic             answered_ready_i,
  output index_update_t    answered_o,  // The response ring is done with up to this index.
  output logic             failure_valid_o,
  input  logic             failure_ready_i,
  output failure_t         failure_o,
  output counts_t          counts_o,
  output logic             busy_o
);
  typedef struct packed {
    service_e    service;
    path_t       path;
    logic [15:0] pkey;
    qpn_t        qpn;  // The peer's, or the own one that datagrams carry.
    logic [31:0] qkey;
  } settings_t;

  typedef struct packed {
    sent_t sent;
    logic  poisoned;  // A packet has failed, so none may follow it before a rewind.
  } context_t;

  typedef struct packed {
    logic rewind_epoch;
    logic failed;
    seq_t psn;
  } wanted_t;

  /* verilator lint_off UNUSEDSIGNAL */
  function automatic wanted_t wanted_of(oldest_t oldest);
    /* verilator lint_on UNUSEDSIGNAL */
    return '{rewind_epoch: oldest.rewind_epoch, failed: oldest.failed, psn: oldest.psn};
  endfunction

  localparam logic [1:0] EcnCapable = 2'b10;

  logic valid_q, is_prepared_q, is_ack_q, is_signal_q, offered, moves, takes;
  logic report_room, failure_room, answered_room;
  prepared_t prepared_q;
  ack_t ack_q;
  signal_t signal_q;
  side_t side, side_q;
  outgoing_t outgoing;

  logic unused;
  assign unused = ^{settings_i, port_config_i, ack_q.qp, signal_q.qp, outgoing.side,
                    outgoing.checksums, outgoing.is_wait, outgoing.is_held, outgoing.lane};

  assign moves = valid_q && packet_ready_i && report_room && failure_room && answered_room;
  assign takes = (!valid_q || moves) && !update_i.load;
  assign offered = signal_valid_i || ack_valid_i || prepared_valid_i;
  assign signal_ready_o = takes;
  assign ack_ready_o = takes && !signal_valid_i;
  assign prepared_ready_o = ack_ready_o && !ack_valid_i;
  assign outgoing = prepared_q.outgoing;

  // A stalled packet reads its tables again in every cycle, so that it is judged as it leaves.
  always_comb begin
    if (!takes) side = side_q;
    else if (signal_valid_i) side = '{qp: signal_i.qp, responder: 1'b1};
    else if (ack_valid_i) side = '{qp: ack_i.qp, responder: 1'b1};
    else side = prepared_i.outgoing.side;
  end

  always_ff @(posedge clk_i) begin
    if (moves) valid_q <= 1'b0;
    if (takes && offered) begin
      valid_q       <= 1'b1;
      is_signal_q   <= signal_valid_i;
      is_ack_q      <= !signal_valid_i && ack_valid_i;
      is_prepared_q <= !signal_valid_i && !ack_valid_i;
      side_q        <= side;
      if (signal_valid_i) signal_q <= signal_i;
      else if (ack_valid_i) ack_q <= ack_i;
      else prepared_q <= prepared_i;
    end
    if (!rst_ni) valid_q <= 1'b0;
  end

  qp_state_e state;
  settings_t settings;
  context_t stored, next;
  wanted_t wanted;
  logic reads_tables, runs, is_work, is_current, counts_as_new, passes, leaves, faults, refuses;
  logic is_reliable, is_datagram, echoes, acknowledges, starts_timer, has_payload, reports;
  logic signals, is_connected;
  tx_packet_t packet;
  status_e status;
  syndrome_t syndrome;
  report_kind_e report_kind;

  assign reads_tables = valid_q || offered;
  assign runs = side_runs(state, side_q.responder);
  assign is_work = is_prepared_q
      && !(outgoing.kind inside {OutgoingDrained, OutgoingFlush, OutgoingMarker});
  assign is_reliable = settings.service == ServiceReliable;
  assign is_datagram = settings.service == ServiceDatagram;
  assign echoes = is_prepared_q && outgoing.kind == OutgoingEcho;
  assign body_ready_o = moves && is_prepared_q && outgoing.has_body;

  always_comb begin
    is_current = is_work && runs;
    if (side_q.responder) is_current &= !stored.poisoned;
    else begin
      is_current &= !wanted.failed && outgoing.rewind_epoch == wanted.rewind_epoch
          && !(stored.poisoned && outgoing.rewind_epoch == stored.sent.rewind_epoch);
    end
    case (outgoing.kind)
      OutgoingMalformed: status = StatusLocalOperationError;
      OutgoingUnbound:   status = StatusBindError;
      default:           status = prepared_q.status;
    endcase
    faults = is_current && status != StatusSuccess;
    passes = is_current && !faults;
    leaves = passes && outgoing.kind inside {OutgoingPacket, OutgoingEcho};
    // A READ whose memory has gone ends in a NAK, in place of its next response.
    refuses = faults && side_q.responder && outgoing.kind == OutgoingPacket;
    has_payload = is_work && prepared_q.status == StatusSuccess && outgoing.payload_length != '0;
    counts_as_new = !echoes && seq_before(stored.sent.psn, outgoing.end_psn);
    starts_timer = !seq_before(wanted.psn, outgoing.psn)
        && seq_before(wanted.psn, outgoing.end_psn);

    next                   = stored;
    next.poisoned          = faults;
    next.sent.rewind_epoch = outgoing.rewind_epoch;
    if (leaves && counts_as_new) next.sent.psn = outgoing.end_psn;
    if (passes && counts_as_new) next.sent.index = outgoing.index + ring_index_t'(outgoing.units);

    if (is_ack_q) syndrome = ack_q.syndrome;
    else if (!refuses) syndrome = Acknowledged;
    else if (prepared_q.status == StatusRemoteAccessError) syndrome = nak(NakRemoteAccess);
    else syndrome = nak(NakRemoteOperation);

    case (outgoing.kind)
      OutgoingMarker:  report_kind = ReportMarker;
      OutgoingFlush:   report_kind = ReportFlush;
      OutgoingDrained: report_kind = ReportDrained;
      OutgoingSilent:  report_kind = ReportEdited;
      default:         report_kind = is_reliable ? ReportStarted : ReportSent;
    endcase
    if (faults) report_kind = ReportFault;
    if (!is_work) reports = is_prepared_q;
    else if (side_q.responder) reports = 1'b0;
    else if (leaves && is_reliable) reports = starts_timer;
    else if (leaves) reports = ends_message(outgoing.opcode) && !echoes;
    else reports = is_current;
  end

  assign acknowledges = refuses || (is_ack_q && runs);
  assign signals = is_signal_q && side_is_live(state, 1'b1);
  assign is_connected = is_connection(settings.service);

  always_comb begin
    packet = '{
        discard: !leaves && !acknowledges && !signals,
        to_self: echoes,
        service: settings.service,
        path: is_datagram ? path_t'(body_i) : settings.path,
        pkey: settings.pkey,
        qpn: is_datagram ? qpn_t'(outgoing.address) : settings.qpn,
        opcode: acknowledges ? OpAcknowledge : outgoing.opcode,
        solicited: leaves && outgoing.solicited,
        ack_request: leaves && outgoing.ack_request,
        psn: is_ack_q ? ack_q.psn : psn_t'(outgoing.psn),
        address: outgoing.address,
        rkey: is_datagram && outgoing.rkey[31] ? settings.qkey : outgoing.rkey,
        dma_length: is_datagram ? 32'(settings.qpn) : outgoing.dma_length,
        immediate: outgoing.immediate,
        operands: body_i.operands,
        syndrome: syndrome,
        msn: is_ack_q ? ack_q.msn : msn_t'(outgoing.immediate),
        payload_length: has_payload ? outgoing.payload_length : '0
    };
    if (is_prepared_q && is_connected && port_config_i.ecn)
      packet.path.traffic_class[1:0] = EcnCapable;
    if (is_signal_q) begin
      packet.opcode   = signal_q.opcode;
      packet.psn      = signal_q.psn;
      packet.address  = signal_q.address;
      packet.rkey     = signal_q.rkey;
      packet.operands = signal_q.operands;
      if (signal_q.express) begin
        packet.path.traffic_class = {port_config_i.cnp_dscp, 2'b00};
        packet.path.vlan_priority = port_config_i.cnp_dscp[5:3];
      end
    end
  end

  always_ff @(posedge clk_i) begin
    departed_o.valid <= 1'b0;
    if (rst_ni && moves) begin
      departed_o <= '{
          valid: is_connected && (leaves || acknowledges || (signals && packet.opcode == OpProbe)),
          qp: side_q.qp,
          kind: is_signal_q ? DepartedProbe : leaves ? DepartedData : DepartedAck,
          ack_request: packet.ack_request,
          psn: packet.psn,
          payload_length: packet.payload_length
      };
    end
  end

  assign packet_valid_o = moves && (leaves || acknowledges || signals || has_payload);
  assign packet_o       = packet;

  small_fifo #(.T(report_t), .Depth(8)) u_reports (
    .clk_i,
    .rst_ni,
    .in_valid_i(moves && reports),
    .in_ready_o(report_room),
    .in_i('{
        kind: report_kind,
        qp: side_q.qp,
        psn: faults ? outgoing.message_psn : outgoing.psn,
        index: outgoing.index,
        status: status
    }),
    .out_valid_o(report_valid_o),
    .out_ready_i(report_ready_i),
    .out_o      (report_o)
  );

  small_fifo #(.T(failure_t)) u_failures (
    .clk_i,
    .rst_ni,
    .in_valid_i(moves && faults && side_q.responder),
    .in_ready_o(failure_room),
    .in_i('{
        qp: side_q.qp,
        cause: '{origin: FailureOriginResponder, status: status},
        notify: 1'b1,
        kind: prepared_q.status == StatusRemoteAccessError ? EventKindQpAccessError
            : EventKindQpFatal,
        owes: 1'b0
    }),
    .out_valid_o(failure_valid_o),
    .out_ready_i(failure_ready_i),
    .out_o      (failure_o)
  );

  small_fifo #(.T(logic [QpIndexBits+RingIndexBits-1:0])) u_answered (
    .clk_i,
    .rst_ni,
    .in_valid_i(moves && is_work && runs && side_q.responder
        && (outgoing.kind != OutgoingPacket || ends_message(outgoing.opcode))),
    .in_ready_o (answered_room),
    .in_i       ({side_q.qp, outgoing.index + ring_index_t'(outgoing.units)}),
    .out_valid_o(answered_o.valid),
    .out_ready_i(answered_ready_i),
    .out_o      ({answered_o.qp, answered_o.index})
  );

  assign sent_o = '{
      valid: moves && is_current && !side_q.responder,
      qp: side_q.qp,
      sent: next.sent
  };

  qp_table #(.T(settings_t), .NumQps(NumQps)) u_table (
    .clk_i,
    .rst_ni,
    .update_i,
    .settings_i('{
        service: settings_i.service,
        path: path_i,
        pkey: settings_i.pkey,
        qpn: settings_i.service == ServiceDatagram ? settings_i.qpn : settings_i.peer_qpn,
        qkey: settings_i.qkey
    }),
    .read_i    (reads_tables),
    .qp_i      (side.qp),
    .state_o   (state),
    .settings_o(settings)
  );

  context_ram #(.T(context_t), .Depth(2 * NumQps), .IndexBits(SideBits)) u_contexts (
    .clk_i,
    .load_i       (update_i.load),
    .load_index_i (update_i.side),
    .load_data_i  ('{sent: first_sent(settings_i), poisoned: 1'b0}),
    .write_i      (moves && is_current),
    .write_index_i(side_q),
    .write_data_i (next),
    .read_i       (reads_tables),
    .read_index_i (side),
    .read_data_o  (stored)
  );

  context_ram #(.T(wanted_t), .Depth(NumQps)) u_wanted (
    .clk_i,
    .load_i       (update_i.load && !update_i.side.responder),
    .load_index_i (update_i.side.qp),
    .load_data_i  (wanted_of(first_oldest(settings_i))),
    .write_i      (oldest_i.valid),
    .write_index_i(oldest_i.qp),
    .write_data_i (wanted_of(oldest_i.oldest)),
    .read_i       (reads_tables),
    .read_index_i (side.qp),
    .read_data_o  (wanted)
  );

  assign counts_o = '{
      tx_requests: moves && leaves && !side_q.responder && !echoes,
      tx_resent: moves && leaves && !side_q.responder && !echoes && !counts_as_new,
      tx_read_responses: moves && leaves && side_q.responder,
      tx_cnps: moves && signals && signal_q.opcode == OpCnp,
      tx_probes: moves && signals && signal_q.opcode == OpProbe,
      tx_probe_replies: moves && signals && signal_q.opcode == OpProbeReply,
      tx_withdrawn: moves && is_work && !is_current,
      tx_acks: moves && acknowledges && syndrome.kind == AckPositive,
      tx_rnr_naks: moves && acknowledges && syndrome.kind == AckNotReady,
      tx_sequence_naks: moves && acknowledges && syndrome == nak(NakSequence),
      tx_error_naks:
          moves && acknowledges && syndrome.kind == AckNegative && syndrome.code != NakSequence,
      default: 1'b0
  };
  assign busy_o = valid_q || report_valid_o || failure_valid_o;
endmodule
