// Gives the congestion core one job at a time, and carries out the results. Whatever brings a flow
// here, it is first matched with the algorithm that should govern it now. After a slot has started,
// stopped or failed, a sweep brings every flow here.
module congestion_dispatch
  import abi_pkg::*;
  import congestion_pkg::*;
  import cores_pkg::*;
  import engine_pkg::*;
  import rv32_pkg::*;
#(
  parameter int unsigned NumQps = 1024
) (
  input logic  clk_i,
  input logic  rst_ni,
  input word_t now_i,

  input  congestion_command_e command_i,  // Stays until command_done_o.
  input  slot_t               command_slot_i,
  output logic                command_done_o,
  output logic                command_refused_o,
  output congestion_health_t  health_o,
  output logic                failed_o,   // The job's algorithm, for fault_i.
  output congestion_fault_t   failure_o,

  input  logic           changed_valid_i,
  output logic           changed_ready_o,
  input  qp_t            changed_qp_i,
  input  qp_t            highest_qp_i,
  output logic           read_o,  // The job's flow.
  input  life_t          life_i,
  input  flow_settings_t settings_i,

  input  logic      waiting_i,
  output logic      take_o,
  input  logic      due_valid_i,
  input  due_t      due_i,
  input  reply_t    reply_i,
  output logic      interest_write_o,  // For the job's flow.
  output interest_t interest_o,

  output logic  sleep_valid_o,  // For the job's flow.
  input  logic  sleep_ready_i,
  output word_t sleep_until_o,
  input  logic  alarm_valid_i,
  output logic  alarm_ready_o,
  input  qp_t   alarm_qp_i,

  output logic           prepare_o,
  output standing_t      standing_o,
  output logic           run_o,
  output job_t           job_o,
  output event_words_t   event_o,
  input  logic           done_i,
  input  logic           refused_i,
  /* verilator lint_off UNUSEDSIGNAL */
  input  results_t       results_i,
  /* verilator lint_on UNUSEDSIGNAL */
  input  program_fault_e fault_i,

  output logic         order_valid_o,
  input  logic         order_ready_i,
  output flow_order_t  order_o,
  output logic         probe_valid_o,
  input  logic         probe_ready_i,
  output probe_order_t probe_o,

  output counts_t counts_o,
  output logic    busy_o
);
  localparam int unsigned ClearBits = $clog2(4 * NumQps);  // The largest tally.
  localparam word_t LongestTimer = 32'd1 << 30;
  localparam word_t MostCredits = 32'd1 << 23;
  localparam word_t StopTimer = '1;

  typedef struct packed {
    logic        governed;
    slot_t       slot;  // Of the algorithm that has it.
    logic [15:0] birth;
    epoch_t      epoch;
    logic        timing;
    word_t       deadline;
    standing_t   standing;
  } flow_t;

  typedef enum logic [3:0] {
    Clearing,
    Idle,
    Taking,
    Taken,
    Reading,
    Matching,
    Deciding,
    Preparing,
    Running,
    Settling,
    Ordering,
    Storing
  } state_e;

  typedef enum logic [1:0] {
    ForSweep,
    ForChange,
    ForAlarm,
    ForEvent
  } reason_e;

  // What is still to be told of the flow.
  typedef struct packed {
    logic rate;
    logic window;
    logic probe;
    logic sleep;
  } owed_t;

  // The linter takes the tasks below for processes of their own.
  /* verilator lint_off MULTIDRIVEN */
  state_e state_q;
  /* verilator lint_on MULTIDRIVEN */
  reason_e reason_q;
  owed_t   owed_q;
  flow_t stored, flow_q;
  congestion_event_e type_q;
  qp_t sweep_q;
  logic [ClearBits-1:0] cleared_q;
  logic governed_q, early_q, sweeping_q, commanded_q, alarms_turn_q, is_free, has_command;

  cleared_ram #(.T(flow_t), .Depth(NumQps), .IndexBits(QpIndexBits)) u_flows (
    .clk_i,
    .rst_ni,
    .write_i      (interest_write_o),
    .write_index_i(job_o.qp),
    .write_data_i (flow_q),
    .read_i       (read_o),
    .read_index_i (job_o.qp),
    .read_data_o  (stored)
  );

  // ---- Who is next: the sweep, the host, changes, and then alarms and events in turn ----

  assign has_command     = command_i != CongestionCommandNone;
  assign command_done_o  = state_q == Idle && !sweeping_q && commanded_q;
  assign changed_ready_o = state_q == Idle && !sweeping_q && !has_command;
  assign is_free         = changed_ready_o && !changed_valid_i;
  assign alarm_ready_o   = is_free && (alarms_turn_q || !waiting_i);
  assign take_o          = is_free && waiting_i && !(alarms_turn_q && alarm_valid_i);

  assign read_o           = state_q == Reading;
  assign prepare_o        = state_q == Preparing;
  assign run_o            = state_q == Running;
  assign interest_write_o = state_q == Storing;
  assign standing_o       = flow_q.standing;
  assign interest_o       = {flow_q.standing.transmit_bytes, flow_q.epoch, flow_q.standing.events};
  assign sleep_valid_o    = owed_q.sleep;
  assign sleep_until_o    = flow_q.deadline;
  assign probe_valid_o    = owed_q.probe;
  assign probe_o = '{
          qp: job_o.qp,
          format: results_i.probe_format[7:0],
          serial: results_i.probe_serial[15:0],
          words: results_i.probe_words
      };

  logic is_event, announces;

  assign is_event  = job_o.command == CongestionCommandNone;
  assign announces = prepare_o && is_event;
  assign failed_o  = run_o && fault_i != ProgramFaultNone;
  assign failure_o = '{cause: fault_i, in_event: is_event, event_type: type_q, qpn: settings_i.qpn};
  assign busy_o    = state_q != Idle || sweeping_q || order_valid_o;
  assign counts_o = '{
          congestion_events: announces,
          congestion_overloads: announces && type_q != CongestionEventStart && reason_q == ForEvent
              && due_i.tally.flags.overloaded,
          congestion_faults: failed_o,
          default: 1'b0
      };

  // ---- The event ----

  function automatic event_words_t event_words();
    logic answered = type_q == CongestionEventRoundTrip;
    serial_t mask = answered ? 24'hffff : '1;
    tally_t tally = type_q inside {CongestionEventStart, CongestionEventTimer}
        ? '{count: 16'd1, first_ns: now_i, last_ns: now_i, default: '0} : due_i.tally;
    return '{
        type_bit: 32'd1 << type_q,
        flags: 32'(tally.flags),
        count: 32'(tally.count),
        time_ns: tally.last_ns,
        serial: {8'd0, tally.last_serial & mask},
        first_time_ns: tally.first_ns,
        first_serial: {8'd0, tally.first_serial & mask},
        bytes: 32'(tally.bytes),
        flow: 32'(job_o.qp),
        qpn: 32'(settings_i.qpn),
        slot: 32'(settings_i.slot),
        mtu_bytes: 32'd128 << settings_i.mtu,
        can_probe: 32'(settings_i.probes),
        max_rate: 32'(settings_i.max_rate),
        probe_format: answered ? 32'(tally.last_serial[23:16]) : '0,
        reply: answered ? reply_i : '0
    };
  endfunction

  always_ff @(posedge clk_i) begin
    if (announces) event_o <= event_words();
  end

  // ---- The results ----

  function automatic standing_t new_standing();
    return '{
        rate: results_i.rate >= FullRate ? rate_t'(FullRate)
            : results_i.rate < LeastRate ? rate_t'(LeastRate) : rate_t'(results_i.rate),
        credits: credits_t'(results_i.credits >= MostCredits ? MostCredits : results_i.credits),
        events: event_set_t'(results_i.events),
        transmit_bytes: results_i.transmit_bytes[31:24] != '0 ? '1 : results_i.transmit_bytes[23:0],
        probe_serial: results_i.probe_serial[15:0] + 16'(results_i.probe != '0)
    };
  endfunction

  // ---- The steps ----

  task automatic visit(qp_t qp, reason_e reason);
    job_o.qp      <= qp;
    job_o.command <= CongestionCommandNone;
    reason_q      <= reason;
    state_q       <= Reading;
  endtask

  task automatic start_sweep();
    sweeping_q <= 1'b1;
    sweep_q    <= '0;
  endtask

  task automatic start_command();
    automatic logic runs = health_o.running[command_slot_i];
    commanded_q       <= 1'b1;
    command_refused_o <= command_i != CongestionCommandStop;
    job_o.command     <= command_i;
    job_o.slot        <= command_slot_i;
    if (command_i != CongestionCommandCall) health_o.failed[command_slot_i] <= 1'b0;
    if (command_i == CongestionCommandStop) begin
      health_o.running[command_slot_i] <= 1'b0;
      if (runs) start_sweep();
    end else if (runs == (command_i == CongestionCommandCall)) state_q <= Preparing;
  endtask

  task automatic decide();
    if (governed_q != flow_q.governed
        || (governed_q && (job_o.slot != flow_q.slot || life_i.birth != flow_q.birth))) begin
      flow_q <= '{
          governed: governed_q,
          slot: job_o.slot,
          birth: life_i.birth,
          epoch: flow_q.epoch + 1'b1,
          standing: '{rate: rate_t'(FullRate), default: '0},
          default: '0
      };
      {owed_q.rate, owed_q.window} <= {2{life_i.alive}};
      type_q  <= CongestionEventStart;
      state_q <= governed_q ? Preparing : Ordering;
    end else if (!governed_q || reason_q == ForSweep) state_q <= Idle;
    else if (reason_q == ForChange) begin
      owed_q.rate <= 1'b1;
      state_q     <= Ordering;
    end else if (reason_q == ForEvent) begin
      type_q  <= due_i.event_type;
      state_q <= Preparing;
    end else if (!flow_q.timing) state_q <= Idle;
    else if (early_q) begin
      owed_q.sleep <= 1'b1;
      state_q      <= Ordering;
    end else begin
      flow_q.timing <= 1'b0;
      type_q        <= CongestionEventTimer;
      state_q       <= flow_q.standing.events[CongestionEventTimer] ? Preparing : Storing;
    end
  endtask

  task automatic end_job();
    state_q <= Idle;
    if (failed_o) begin
      health_o.running[job_o.slot] <= 1'b0;
      health_o.failed[job_o.slot]  <= 1'b1;
      owed_q                       <= '0;
      start_sweep();
      // Even a flow that failed at its start counts as this slot's, so that the sweep releases it.
      if (is_event) state_q <= Storing;
    end else if (is_event) state_q <= Settling;
    else begin
      command_refused_o <= refused_i;
      if (job_o.command == CongestionCommandStart && !refused_i) begin
        health_o.running[job_o.slot] <= 1'b1;
        start_sweep();
      end
    end
  endtask

  task automatic settle();
    automatic standing_t standing = new_standing();
    flow_q.standing <= standing;
    if (standing.rate != flow_q.standing.rate) owed_q.rate <= 1'b1;
    if (standing.credits != flow_q.standing.credits) owed_q.window <= 1'b1;
    owed_q.probe <= results_i.probe != '0;
    if (results_i.timer_ns != '0) begin
      flow_q.timing   <= results_i.timer_ns != StopTimer;
      owed_q.sleep    <= results_i.timer_ns != StopTimer;
      flow_q.deadline <= now_i + (results_i.timer_ns >= LongestTimer ? LongestTimer : results_i.timer_ns);
    end
    state_q <= Ordering;
  endtask

  task automatic give_orders();
    if (sleep_ready_i) owed_q.sleep <= 1'b0;
    if (probe_ready_i) owed_q.probe <= 1'b0;
    if (!order_valid_o && (owed_q.rate || owed_q.window)) begin
      automatic rate_t rate = flow_q.standing.rate < settings_i.max_rate
          ? flow_q.standing.rate : settings_i.max_rate;
      order_valid_o <= 1'b1;
      order_o <= '{
          qp: job_o.qp,
          sets_window: !owed_q.rate,
          value: owed_q.rate ? 24'(rate) : flow_q.standing.credits
      };
      if (owed_q.rate) owed_q.rate <= 1'b0;
      else owed_q.window <= 1'b0;
    end
    if (owed_q == '0) state_q <= Storing;
  endtask

  always_ff @(posedge clk_i) begin
    if (order_ready_i) order_valid_o <= 1'b0;
    unique case (state_q)
      Clearing: begin
        cleared_q <= cleared_q + 1'b1;
        if (cleared_q == '1) state_q <= Idle;
      end
      Idle:
      if (sweeping_q) begin
        sweep_q    <= sweep_q + 1'b1;
        sweeping_q <= sweep_q != highest_qp_i;
        visit(sweep_q, ForSweep);
      end else if (commanded_q) commanded_q <= 1'b0;
      else if (has_command) start_command();
      else if (changed_valid_i) visit(changed_qp_i, ForChange);
      else if (take_o) begin
        alarms_turn_q <= 1'b1;
        state_q       <= Taking;
      end else if (alarm_valid_i) begin
        alarms_turn_q <= 1'b0;
        visit(alarm_qp_i, ForAlarm);
      end
      Taking:  state_q <= due_valid_i ? Taken : Idle;
      Taken:   visit(due_i.qp, ForEvent);
      Reading: state_q <= Matching;
      Matching: begin
        automatic logic has_own = health_o.running[settings_i.slot];
        governed_q <= life_i.alive && settings_i.governed
            && (has_own || health_o.running[BuiltinSlot]);
        job_o.slot <= has_own ? settings_i.slot : slot_t'(BuiltinSlot);
        early_q    <= $signed(now_i - stored.deadline) < 0;
        flow_q     <= stored;
        state_q    <= Deciding;
      end
      Deciding:  decide();
      Preparing: state_q <= Running;
      Running:   if (done_i || failed_o) end_job();
      Settling:  settle();
      Ordering:  give_orders();
      default:   state_q <= Idle;
    endcase
    if (!rst_ni) begin
      state_q <= Clearing;
      {cleared_q, health_o, owed_q, order_valid_o} <= '0;
      {sweeping_q, commanded_q, command_refused_o, alarms_turn_q} <= '0;
    end
  end
endmodule
