// One core with its bridge and its watchdog. fault_o depends on state alone, and stays until run_i
// falls.
module core_tile
  import abi_pkg::*;
  import cores_pkg::*;
  import rv32_pkg::*;
#(
  parameter int unsigned CoreIndex = 0,
  parameter int unsigned CodeBytes = 65536
) (
  input logic            clk_i,
  input logic            run_i,
  input logic [63:0]     time_ns_i,
  /* verilator lint_off UNUSEDSIGNAL */
  input program_config_t config_i,
  /* verilator lint_on UNUSEDSIGNAL */
  input word_t           stack_limit_i,

  input logic  code_write_i,
  input word_t code_address_i,
  input word_t code_data_i,

  output logic         access_valid_o,
  input  logic         access_ready_i,
  output word_access_t access_o,
  input  logic [63:0]  word_i,

  output logic    help_valid_o,
  input  logic    help_done_i,
  output help_t   help_o,
  input  thread_t help_answer_i,
  input  logic    thread_due_i,

  output logic    in_thread_o,
  output thread_t thread_o,
  output logic    asleep_o,
  output fault_t  fault_o
);
  bus_request_t request;
  fault_t core_fault, own_fault_q;
  word_t data, pc, cycles_left_q;
  logic valid, ready, wild, aborts, feeds_watchdog, asleep, started_q, wild_q;

  rv32_core #(.CodeBytes(CodeBytes)) u_core (
    .bank_i      ('0),
    .code_limit_i(config_i.code_bytes),
    .pages_i     (config_i.memory_pages),
    .bus_valid_o (valid),
    .bus_ready_i (ready),
    .bus_o       (request),
    .bus_data_i  (data),
    .pc_o        (pc),
    /* verilator lint_off PINCONNECTEMPTY */
    .retired_o   (),
    /* verilator lint_on PINCONNECTEMPTY */
    .fault_o     (core_fault),
    .*
  );

  core_bridge #(.CoreIndex(CoreIndex)) u_bridge (
    .rst_ni          (run_i),
    .owner_page_i    (config_i.owner_page),
    .valid_i         (valid),
    .ready_o         (ready),
    .request_i       (request),
    .data_o          (data),
    .wild_o          (wild),
    .asleep_o        (asleep),
    .feeds_watchdog_o(feeds_watchdog),
    .aborts_o        (aborts),
    .*
  );

  // A stack that overflows is seen two cycles late, by when the core may have made a wild access.
  assign fault_o = core_fault.cause != ProgramFaultNone ? core_fault : own_fault_q;

  always_ff @(posedge clk_i) begin
    asleep_o  <= asleep;
    started_q <= run_i;
    wild_q    <= wild;
    if (!run_i) own_fault_q.cause <= ProgramFaultNone;
    else if (asleep_o || feeds_watchdog || !started_q) cycles_left_q <= config_i.watchdog_cycles;
    else if (own_fault_q.cause == ProgramFaultNone) begin
      if (cycles_left_q != '0) cycles_left_q <= cycles_left_q - 1'b1;
      if (wild_q && aborts) own_fault_q <= '{ProgramFaultAborted, pc, request.data};
      else if (wild_q) own_fault_q <= '{ProgramFaultWildAccess, pc, request.address};
      else if (cycles_left_q == 32'd1) own_fault_q <= '{ProgramFaultWatchdog, pc, '0};
    end
  end
endmodule
