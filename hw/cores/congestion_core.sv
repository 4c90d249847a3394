// Runs congestion control algorithms on the transport's news, and gives it their orders. It never
// makes the transport wait.
module congestion_core
  import abi_pkg::*;
  import congestion_pkg::*;
  import cores_pkg::*;
  import engine_pkg::*;
  import rv32_pkg::*;
#(
  parameter int unsigned NumQps = 1024
) (
  input logic         clk_i,
  input logic         rst_ni,
  input logic [63:0]  time_ns_i,
  /* verilator lint_off UNUSEDSIGNAL */
  input port_config_t port_config_i,
  /* verilator lint_on UNUSEDSIGNAL */

  input  register_access_t core_access_i,
  output register_answer_t core_answer_o,

  input  flow_news_t   flow_news_i,
  output logic         order_valid_o,
  input  logic         order_ready_i,
  output flow_order_t  order_o,
  output logic         probe_valid_o,
  input  logic         probe_ready_i,
  output probe_order_t probe_o,

  output counts_t     counts_o,
  output logic [63:0] wake_at_o,
  output logic        busy_o
);
  congestion_command_e command;
  congestion_health_t  health;
  congestion_fault_t   failure;
  slot_t               command_slot;
  bank_access_t        access;
  life_t               life;
  flow_settings_t      settings;
  due_t                due;
  reply_t              reply;
  interest_t           interest;
  raise_word_t         raise;
  standing_t           standing;
  job_t                job;
  event_words_t        event_words;
  results_t            results;
  fault_t              fault;
  word_t now, data, sleep_until;
  qp_t changed_qp, highest_qp, sounded_qp, alarm_qp;
  logic command_done, command_refused, failed, access_valid, changed_valid, changed_ready, read;
  logic waiting, take, due_valid, interest_write, raise_valid, raise_ready;
  logic sleep_valid, sleep_ready, sounds, alarm_valid, alarm_ready, prepare, run, done, refused;
  logic registers_busy, events_busy, wheel_busy, dispatch_busy;

  assign now = time_ns_i[31:0];
  assign busy_o = registers_busy || changed_valid || events_busy || wheel_busy || alarm_valid
      || dispatch_busy;

  congestion_registers u_registers (
    .command_o        (command),
    .slot_o           (command_slot),
    .command_done_i   (command_done),
    .command_refused_i(command_refused),
    .health_i         (health),
    .failed_i         (failed),
    .failed_slot_i    (job.slot),
    .failure_i        (failure),
    .fault_pc_i       (fault.pc),
    .fault_value_i    (fault.value),
    .access_valid_o   (access_valid),
    .access_o         (access),
    .data_i           (data),
    .busy_o           (registers_busy),
    .*
  );

  flow_roster #(.NumQps(NumQps)) u_roster (
    .change_i       (flow_news_i.change),
    .changed_valid_o(changed_valid),
    .changed_ready_i(changed_ready),
    .changed_qp_o   (changed_qp),
    .highest_qp_o   (highest_qp),
    .read_i         (read),
    .read_qp_i      (job.qp),
    .life_o         (life),
    .settings_o     (settings),
    .*
  );

  flow_events #(.NumQps(NumQps)) u_events (
    .now_i           (now),
    .raise_valid_i   (raise_valid),
    .raise_ready_o   (raise_ready),
    .raise_i         (raise),
    .interest_write_i(interest_write),
    .interest_qp_i   (job.qp),
    .interest_i      (interest),
    .waiting_o       (waiting),
    .take_i          (take),
    .due_valid_o     (due_valid),
    .due_o           (due),
    .reply_o         (reply),
    .busy_o          (events_busy),
    .*
  );

  timing_wheel #(.Ids(NumQps), .IdBits(QpIndexBits)) u_timers (
    .sleep_valid_i(sleep_valid),
    .sleep_ready_o(sleep_ready),
    .sleep_id_i   (job.qp),
    .sleep_until_i(sleep_until),
    .alarm_valid_o(sounds),
    .alarm_ready_i(1'b1),
    .alarm_id_o   (sounded_qp),
    .busy_o       (wheel_busy),
    .*
  );

  // The wheel takes no sleep until its alarms are gone, and the dispatcher may be offering one.
  id_queue #(.Ids(NumQps), .IdBits(QpIndexBits)) u_alarms (
    .clk_i,
    .rst_ni,
    .push_i     (sounds),
    .push_id_i  (sounded_qp),
    .out_valid_o(alarm_valid),
    .out_ready_i(alarm_ready),
    .out_id_o   (alarm_qp),
    /* verilator lint_off PINCONNECTEMPTY */
    .several_o  ()
    /* verilator lint_on PINCONNECTEMPTY */
  );

  congestion_dispatch #(.NumQps(NumQps)) u_dispatch (
    .now_i            (now),
    .command_i        (command),
    .command_slot_i   (command_slot),
    .command_done_o   (command_done),
    .command_refused_o(command_refused),
    .health_o         (health),
    .failed_o         (failed),
    .failure_o        (failure),
    .changed_valid_i  (changed_valid),
    .changed_ready_o  (changed_ready),
    .changed_qp_i     (changed_qp),
    .highest_qp_i     (highest_qp),
    .read_o           (read),
    .life_i           (life),
    .settings_i       (settings),
    .waiting_i        (waiting),
    .take_o           (take),
    .due_valid_i      (due_valid),
    .due_i            (due),
    .reply_i          (reply),
    .interest_write_o (interest_write),
    .interest_o       (interest),
    .sleep_valid_o    (sleep_valid),
    .sleep_ready_i    (sleep_ready),
    .sleep_until_o    (sleep_until),
    .alarm_valid_i    (alarm_valid),
    .alarm_ready_o    (alarm_ready),
    .alarm_qp_i       (alarm_qp),
    .prepare_o        (prepare),
    .standing_o       (standing),
    .run_o            (run),
    .job_o            (job),
    .event_o          (event_words),
    .done_i           (done),
    .refused_i        (refused),
    .results_i        (results),
    .fault_i          (fault.cause),
    .busy_o           (dispatch_busy),
    .*
  );

  congestion_tile #(.NumQps(NumQps)) u_tile (
    .clk_i,
    .now_i         (now),
    .byte_time_i   (port_config_i.byte_time),
    .prepare_i     (prepare),
    .standing_i    (standing),
    .run_i         (run),
    .job_i         (job),
    .event_i       (event_words),
    .builtin_runs_i(health.running[BuiltinSlot]),
    .done_o        (done),
    .refused_o     (refused),
    .results_o     (results),
    .fault_o       (fault),
    .raise_valid_o (raise_valid),
    .raise_ready_i (raise_ready),
    .raise_o       (raise),
    .access_valid_i(access_valid),
    .access_i      (access),
    .data_o        (data)
  );
endmodule
