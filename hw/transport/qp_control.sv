// The QP state machine. Takes the driver's commands and the engine's failures, one at a time, and
// broadcasts what changes. It waits for nothing in the transport, so a failure is always taken.
module qp_control
  import abi_pkg::*;
  import engine_pkg::*;
  import transport_pkg::*;
#(
  parameter int unsigned NumQps   = 2,
  parameter int unsigned NumCqs   = 2,
  parameter int unsigned Failures = 2
) (
  input  logic                    clk_i,
  input  logic                    rst_ni,
  input  logic                    command_valid_i,  // A pulse. The arguments hold until the answer.
  input  command_e                command_i,
  input  qp_config_t              settings_i,
  input  logic                    hold_i,  // The last command's settings are still being applied.
  output logic                    answer_valid_o,
  output qp_answer_t              answer_o,
  input  logic     [Failures-1:0] failure_valid_i,
  output logic     [Failures-1:0] failure_ready_o,
  input  failure_t [Failures-1:0] failure_i,
  output logic                    notice_valid_o,
  input  logic                    notice_ready_i,
  output notice_t                 notice_o,
  output qp_update_t              update_o,
  output flow_change_t            change_o,
  output failure_report_t         report_o,
  output counts_t                 counts_o,
  output logic                    busy_o
);
  typedef enum logic [2:0] {
    Idle,
    Fail,
    Judge,
    Load,
    Commit
  } step_e;

  typedef struct packed {
    qp_state_e      state;
    failure_cause_t cause;
  } context_t;

  step_e step_q;
  context_t stored;
  failure_cause_t cause_q;  // Goes with update_o.state.
  logic command_waits_q, settings_fit_q, notice_valid_q;
  logic [$clog2(LoadCycles)-1:0] load_cycle_q;
  logic [$clog2(Failures)-1:0] source;
  failure_t failure_q;
  qp_state_e state, target;
  command_result_e result;
  qp_t command_qp;
  logic take_command, take_failure, legal, writes_settings, turns, loads, fails;

  logic unused;
  assign unused = ^{settings_i, failure_q.qp};

  assign command_qp   = qp_t'(settings_i.qpn);
  assign take_command = step_q == Idle && command_waits_q && !hold_i;
  assign take_failure = step_q == Idle && !command_waits_q && !notice_valid_q
      && failure_valid_i != '0;
  assign failure_ready_o = Failures'(take_failure) << source;

  arbiter #(.Inputs(Failures)) u_sources (
    .clk_i,
    .rst_ni,
    .request_i(failure_valid_i),
    .taken_i  (take_failure),
    .grant_o  (source)
  );

  cleared_ram #(.T(context_t), .Depth(NumQps), .IndexBits(QpIndexBits)) u_states (
    .clk_i,
    .rst_ni,
    .write_i      (update_o.write_state),
    .write_index_i(update_o.side.qp),
    .write_data_i ('{state: update_o.state, cause: cause_q}),
    .read_i       (take_command || take_failure),
    .read_index_i (take_command ? command_qp : failure_i[source].qp),
    .read_data_o  (stored)
  );

  assign state = stored.state;

  always_ff @(posedge clk_i) begin
    if (take_command) begin
      settings_fit_q <= settings_i.mtu inside {Mtu256, Mtu512, Mtu1024, Mtu2048, Mtu4096}
          && settings_i.service <= ServiceSharedReceive && 32'(settings_i.receive_queue) < NumQps
          && settings_i.owner_page != '0
          && 32'(settings_i.send_cq) < NumCqs && 32'(settings_i.receive_cq) < NumCqs
          && 12'(settings_i.send_ring | settings_i.receive_ring | settings_i.response_ring) == '0
          && settings_i.send_ring_log2 >= 4'($clog2(BlockUnits))
          && settings_i.response_ring_log2 >= 4'($clog2(BlockUnits))
          && 16'({settings_i.max_reads_in, 1'b0}) <= 16'd1 << settings_i.response_ring_log2
          && settings_i.max_reads_in <= 8'(MaxReads) && settings_i.max_reads_out <= 8'(MaxReads)
          && settings_i.receive_stride_log2 <= 2'($clog2(MaxDescriptorUnits))
          && settings_i.receive_sges != '0
          && settings_i.receive_sges <= 5'd4 << settings_i.receive_stride_log2;
    end
  end

  always_comb begin
    case (command_i)
      CommandCreateQp:  target = QpStateReset;
      CommandModifyQp:  target = settings_i.state;
      CommandDestroyQp: target = QpStateFree;
      default:          target = state;
    endcase
    case (settings_i.state)
      QpStateReset:          legal = 1'b1;
      QpStateInit:           legal = state inside {QpStateReset, QpStateInit};
      QpStateReadyToReceive: legal = state == QpStateInit;
      QpStateReadyToSend:    legal = side_is_live(state, 1'b1);
      QpStateDraining:       legal = side_is_live(state, 1'b0);
      QpStateError:          legal = state != QpStateReset;
      default:               legal = 1'b0;
    endcase
    writes_settings = command_i == CommandModifyQp
        && (settings_i.state == QpStateInit || side_is_live(settings_i.state, 1'b1));
    turns = writes_settings && target != state && side_is_live(state, 1'b0);
    loads = writes_settings && target != state && !turns;

    if (32'(command_qp) >= NumQps) result = CommandResultOutOfRange;
    else if (command_i == CommandCreateQp)
      result = state == QpStateFree ? CommandResultOk : CommandResultExists;
    else if (state == QpStateFree) result = CommandResultNotFound;
    else if (command_i == CommandModifyQp && !legal) result = CommandResultBadTransition;
    else if (writes_settings && !settings_fit_q) result = CommandResultOutOfRange;
    else result = CommandResultOk;
  end

  assign fails = step_q == Fail && side_is_live(state, 1'b1);

  always_ff @(posedge clk_i) begin
    update_o.write_state    <= 1'b0;
    update_o.write_settings <= 1'b0;
    update_o.turns          <= 1'b0;
    update_o.ends_life      <= 1'b0;
    update_o.flushes        <= 1'b0;
    update_o.inspects       <= 1'b0;
    answer_valid_o          <= 1'b0;
    if (command_valid_i) command_waits_q <= 1'b1;
    if (notice_ready_i) notice_valid_q <= 1'b0;

    case (step_q)
      Idle: begin
        if (take_command) begin
          command_waits_q  <= 1'b0;
          update_o.side.qp <= command_qp;
          step_q           <= Judge;
        end else if (take_failure) begin
          failure_q        <= failure_i[source];
          update_o.side.qp <= failure_i[source].qp;
          step_q           <= Fail;
        end
      end
      Fail: begin
        update_o.write_state <= fails;
        update_o.state       <= QpStateError;
        cause_q              <= failure_q.cause;
        update_o.flushes     <= !failure_q.owes && (fails || state == QpStateError);
        notice_valid_q       <= fails && failure_q.notify;
        notice_o             <= '{kind: failure_q.kind, index: update_o.side.qp};
        step_q               <= Idle;
      end
      Judge: begin
        answer_o <= '{result: result, state: result == CommandResultOk ? target : state};
        update_o.state          <= target;
        update_o.side.responder <= target != QpStateReadyToSend;
        update_o.load_rings     <= target == QpStateInit;
        load_cycle_q            <= '0;
        cause_q                 <= target == state ? stored.cause : '0;
        if (command_i == CommandInspectQp) begin
          update_o.inspects       <= 1'b1;
          update_o.side.responder <= 1'b0;
          report_o <= '{origin: stored.cause.origin, status: stored.cause.status, default: '0};
        end
        if (result != CommandResultOk || command_i inside {CommandQueryQp, CommandInspectQp}) begin
          answer_valid_o <= 1'b1;
          step_q         <= Idle;
        end else begin
          update_o.write_settings <= writes_settings;
          update_o.load           <= loads;
          step_q                  <= loads ? Load : Commit;
        end
      end
      Load: begin
        load_cycle_q <= load_cycle_q + 1'b1;
        if (load_cycle_q == $bits(load_cycle_q)'(LoadCycles - 1)) begin
          // Init loads both sides, since the QP may go from there straight to the error state.
          update_o.side.responder <= 1'b0;
          if (!(update_o.load_rings && update_o.side.responder)) begin
            update_o.load <= 1'b0;
            step_q        <= Commit;
          end
        end
      end
      default: begin
        update_o.write_state <= 1'b1;
        update_o.turns       <= turns;
        update_o.flushes     <= target == QpStateError;
        update_o.ends_life   <= target inside {QpStateFree, QpStateReset}
            && !(state inside {QpStateFree, QpStateReset});
        answer_valid_o       <= 1'b1;
        step_q               <= Idle;
      end
    endcase

    if (!rst_ni) begin
      step_q          <= Idle;
      command_waits_q <= 1'b0;
      notice_valid_q  <= 1'b0;
      answer_valid_o  <= 1'b0;
      update_o        <= '0;
      report_o        <= '0;
    end
  end

  always_ff @(posedge clk_i) begin
    change_o.valid <= 1'b0;
    if (rst_ni && update_o.write_state) begin
      change_o <= '{
          valid: 1'b1,
          qp: update_o.side.qp,
          starts: update_o.state == QpStateReadyToReceive,
          ends: update_o.state inside {QpStateFree, QpStateReset, QpStateError},
          qpn: settings_i.qpn,
          governed: settings_i.governed,
          slot: settings_i.congestion_slot,
          probes: settings_i.probes,
          mtu: settings_i.mtu,
          rate: settings_i.rate
      };
    end
  end

  assign notice_valid_o = notice_valid_q;
  assign counts_o       = '{qp_errors: fails, default: 1'b0};
  assign busy_o         = step_q != Idle || notice_valid_q;
endmodule
