// Makes a job of each request packet, and runs ahead of the key checks. If one of those fails, the
// placer voids the QP's later jobs. It also flushes receives.
// Two cycles a packet: one to check, one to act. A datagram takes four.
module responder
  import abi_pkg::*;
  import engine_pkg::*;
  import receive_pkg::*;
  import roce_pkg::*;
  import transport_pkg::*;
#(
  parameter int unsigned NumQps = 2
) (
  input  logic          clk_i,
  input  logic          rst_ni,
  input  qp_update_t    update_i,
  input  qp_config_t    settings_i,
  input  index_update_t posted_i,
  input  index_update_t answered_i,
  input  logic          request_valid_i,
  output logic          request_ready_o,
  input  request_t      request_i,
  input  logic          flush_valid_i,
  output logic          flush_ready_o,
  input  qp_t           flush_qp_i,
  input  logic          marker_i,     // A pulse: pass a drain's marker on.
  output logic          read_valid_o,
  input  logic          read_ready_i,
  output line_read_t    read_o,
  input  logic          line_valid_i,
  input  line_t         line_i,
  output logic          job_valid_o,  // Waits for ready.
  input  logic          job_ready_i,
  output receive_job_t  job_o,
  output receive_report_t report_o,
  output counts_t       counts_o,
  output logic          busy_o
);
  typedef enum logic [1:0] {
    Packet,
    Flush,
    Ending,  // A QP that is reset or destroyed gives its receive back to the shared queue.
    Marker
  } origin_e;

  // ---- Take an event ----

  logic valid_q, checked_q, acts, stays, free, take, reads_tables, fetching, pauses, peeks;
  logic marker_q, flushing_q, ending_q, header_placed_q;
  logic [3:0] offered;
  logic [1:0] origin;
  origin_e origin_q;
  request_action_e action_q;
  request_t packet;
  qp_t qp, qp_q, rq, flushing_qp_q, ending_qp_q;

  logic unused;
  assign unused = ^settings_i;

  assign acts = checked_q && job_ready_i && !update_i.write_settings;
  assign stays = checked_q && keeps_packet(action_q);
  assign free = !valid_q || (acts && !stays);
  assign offered[Packet] = request_valid_i;
  assign offered[Flush] = flushing_q && !(valid_q && origin_q == Flush);
  assign offered[Ending] = ending_q;
  assign offered[Marker] = marker_q && !ending_q && !fetching;
  assign take = free && offered != '0 && !pauses;
  assign reads_tables = take || (acts && stays) || peeks;
  assign request_ready_o = free && origin == Packet && !pauses;
  assign flush_ready_o = !flushing_q;

  always_comb begin
    if (stays) {qp, rq} = {qp_q, packet.rq};
    else if (pauses) {qp, rq} = {qp_t'(settings_i.qpn), settings_i.receive_queue};
    else if (origin == Packet) {qp, rq} = {request_i.qp, request_i.rq};
    else {qp, rq} = {2{origin == Ending ? ending_qp_q : flushing_qp_q}};
  end

  arbiter #(.Inputs(4)) u_origins (
    .clk_i,
    .rst_ni,
    .request_i(offered),
    .taken_i  (take),
    .grant_o  (origin)
  );

  always_ff @(posedge clk_i) begin
    if (free) valid_q <= take;
    checked_q <= valid_q && !acts;
    if (acts && action_q == PlaceIpHeader) header_placed_q <= 1'b1;
    if (take) begin
      origin_q        <= origin_e'(origin);
      qp_q            <= qp;
      packet          <= request_i;
      header_placed_q <= 1'b0;
    end
    marker_q <= marker_i || (marker_q && !(take && origin == Marker));
    ending_q <= update_i.ends_life || (ending_q && !(take && origin == Ending));
    if (update_i.ends_life) ending_qp_q <= update_i.side.qp;
    if (flush_valid_i && flush_ready_o) begin
      flushing_q    <= 1'b1;
      flushing_qp_q <= flush_qp_i;
    end
    if (acts && action_q == EndFlush && origin_q == Flush) flushing_q <= 1'b0;
    if (!rst_ni) begin
      valid_q    <= 1'b0;
      checked_q  <= 1'b0;
      marker_q   <= 1'b0;
      ending_q   <= 1'b0;
      flushing_q <= 1'b0;
    end
  end

  // ---- Check ----

  qp_state_e state;
  responder_settings_t settings;
  responder_context_t stored, next;
  ring_index_t answered, receives_left;
  refusal_e flaw, flaw_q;
  next_receive_t receive, receive_q;
  request_action_e packet_action, action;
  logic [31:0] received, received_q;
  psn_t more_psns_q;

  request_policy u_policy (
    .packet_i       (packet),
    .state_i        (state),
    .settings_i     (settings),
    .context_i      (stored),
    .answered_i     (answered),
    .receive_i      (receive),
    .header_placed_i(header_placed_q),
    .action_o       (packet_action),
    .flaw_o         (flaw),
    .received_o     (received)
  );

  always_comb begin
    if (origin_q == Packet) action = packet_action;
    else if (origin_q == Marker) action = PassMarker;
    else if (origin_q == Ending) action = settings.shares && stored.holds ? FlushReceive : EndFlush;
    else if (state != QpStateError) action = EndFlush;
    else if (stored.holds || (!settings.shares && receive.is_posted)) action = FlushReceive;
    else action = settings.shares && !stored.told_end ? TellEnd : EndFlush;
  end

  always_ff @(posedge clk_i) begin
    if (valid_q && !checked_q) begin
      action_q    <= action;
      flaw_q      <= flaw;
      receive_q   <= receive;
      received_q  <= received;
      more_psns_q <= packet.opcode == OpReadRequest
          ? psn_t'(last_packet_of(packet.dma_length, settings.mtu)) : '0;
    end
  end

  // ---- Act ----

  logic takes_receive, breaks_message;
  counts_t queue_counts;

  request_effect u_effect (
    .action_i       (action_q),
    .flaw_i         (flaw_q),
    .qp_i           (qp_q),
    .is_packet_i    (origin_q == Packet),
    .packet_i       (packet),
    .settings_i     (settings),
    .context_i      (stored),
    .receive_i      (receive_q),
    .received_i     (received_q),
    .more_psns_i    (more_psns_q),
    .context_o      (next),
    .takes_receive_o(takes_receive),
    .job_o
  );

  assign job_valid_o = acts && !(action_q inside {EndFlush, AwaitSlot});

  // ---- Tables ----

  logic loads;
  assign loads = update_i.load && update_i.side.responder;

  qp_table #(.T(responder_settings_t), .NumQps(NumQps)) u_table (
    .clk_i,
    .rst_ni,
    .update_i,
    .settings_i('{
        mtu: settings_i.mtu,
        service: settings_i.service,
        shares: settings_i.receive_queue != update_i.side.qp
            || settings_i.service == ServiceSharedReceive,
        remote_write: settings_i.remote_write,
        remote_read: settings_i.remote_read,
        remote_atomic: settings_i.remote_atomic,
        max_reads: settings_i.max_reads_in,
        min_rnr_timer: settings_i.min_rnr_timer
    }),
    .read_i    (reads_tables),
    .qp_i      (qp),
    .state_o   (state),
    .settings_o(settings)
  );

  context_ram #(.T(responder_context_t), .Depth(NumQps)) u_contexts (
    .clk_i,
    .load_i       (loads),
    .load_index_i (update_i.side.qp),
    .load_data_i('{
        psn: settings_i.receive_psn,
        msn: settings_i.first_msn,
        queued: settings_i.first_index,
        repeated: settings_i.first_index,
        read_end: settings_i.receive_psn,
        refusal: RefusalNone,
        default: '0
    }),
    .write_i      (job_valid_o && !(action_q inside {PassMarker, Ignore})),
    .write_index_i(qp_q),
    .write_data_i (next),
    .read_i       (reads_tables),
    .read_index_i (qp),
    .read_data_o  (stored)
  );

  context_ram #(.T(ring_index_t), .Depth(NumQps)) u_answered (
    .clk_i,
    .load_i       (loads),
    .load_index_i (update_i.side.qp),
    .load_data_i  (settings_i.first_index),
    .write_i      (answered_i.valid),
    .write_index_i(answered_i.qp),
    .write_data_i (answered_i.index),
    .read_i       (reads_tables),
    .read_index_i (qp),
    .read_data_o  (answered)
  );

  receive_queues #(.NumQps(NumQps)) u_queues (
    .read_i    (reads_tables),
    .queue_i   (rq),
    .next_o    (receive),
    .left_o    (receives_left),
    .take_i    (acts && takes_receive),
    .disarm_i  (acts && action_q == TellLow),
    .fetch_i   (acts && action_q == AwaitSlot),
    .fetching_o(fetching),
    .counts_o  (queue_counts),
    .*
  );

  // ---- Report and count ----

  logic shown;

  inspection_turn u_turn (
    .clk_i,
    .rst_ni,
    .ask_i  (update_i.inspects),
    .idle_i (!valid_q),
    .pause_o(pauses),
    .read_o (peeks),
    .shown_o(shown)
  );

  always_ff @(posedge clk_i) begin
    if (shown) begin
      report_o <= '{
          expected_psn: stored.psn,
          refusal: stored.refusal,
          in_message: stored.in_send || stored.in_write,
          valid: 1'b1,
          receives: receives_left,
          responses: 9'(stored.queued - answered),
          default: '0
      };
    end
    if (update_i.inspects) report_o.valid <= 1'b0;
    if (!rst_ni) report_o <= '0;
  end

  assign breaks_message = settings.service != ServiceReliable && (stored.in_send || stored.in_write)
      && (action_q inside {Ahead, Invalid, NotReady}
          || (action_q == Execute && starts_message(packet.opcode)));
  assign counts_o = queue_counts | counts_t'{
      rx_requests: acts && action_q == Execute,
      rx_duplicates: acts && action_q inside {Duplicate, ReadAgain},
      rx_out_of_sequence: acts && action_q == Ahead,
      rx_no_receive: acts && action_q == NotReady,
      rx_invalid_requests: acts && action_q == Invalid,
      rx_broken_messages: acts && breaks_message,
      default: 1'b0
  };
  assign busy_o = valid_q || flushing_q || flush_valid_i || fetching;
endmodule
