// The cores, the NIC's memory and the stream port with its user logic.
// docs/cores.md describes them.
module core_complex
  import abi_pkg::*;
  import cores_pkg::*;
  import engine_pkg::*;
  import rv32_pkg::*;
#(
  parameter int unsigned NumCores    = 2,  // From 1 to MaxCores.
  parameter int unsigned CodeBytes   = 65536,
  parameter int unsigned MemoryBytes = 1 << 20
) (
  input logic        clk_i,
  input logic        rst_ni,
  input logic [63:0] time_ns_i,

  input  register_access_t core_access_i,
  output register_answer_t core_answer_o,
  output logic             doorbell_valid_o,
  input  logic             doorbell_ready_i,
  output doorbell_t        doorbell_o,

  input  logic         read_valid_i,
  output logic         read_ready_o,
  input  memory_line_t read_i,
  output beat_t        line_o,
  input  logic         write_valid_i,
  output logic         write_ready_o,
  input  line_write_t  write_i,

  output counts_t counts_o,
  output logic    busy_o
);
  // The cores come first, among those who use the memory and among those who ask for help.
  localparam int unsigned Host = NumCores;
  localparam int unsigned StreamIn = NumCores + 1;
  localparam int unsigned StreamOut = NumCores + 2;

  program_config_t program_config;
  stream_config_t  stream_config;
  word_t stack_limits[NumCores], code_address, code_data;
  fault_t  faults [NumCores];
  thread_t threads[NumCores], help_answer;
  logic [NumCores-1:0] in_thread, asleep;
  logic run, cleared, code_write, stream_run, thread_due, landed;
  memory_page_t landed_page;

  logic [Host:0] access_valid, access_ready;
  word_access_t accesses[Host+1];
  logic [63:0] word;
  logic [StreamOut:0] help_valid, help_done;
  help_t helps[StreamOut+1];

  logic stream_read_valid, stream_read_ready, stream_write_valid, stream_write_ready;
  memory_line_t stream_read;
  line_write_t  stream_write;
  logic received_valid, received_ready, to_send_valid, to_send_ready;
  stream_beat_t received, to_send;

  counts_t registers_counts, services_counts, receiver_counts, sender_counts;
  logic registers_busy, memory_busy, services_busy, receiver_busy, sender_busy, user_busy, awake;

  core_registers #(
    .NumCores(NumCores), .CodeBytes(CodeBytes), .MemoryBytes(MemoryBytes)
  ) u_registers (
    .run_o         (run),
    .program_o     (program_config),
    .stack_limits_o(stack_limits),
    .code_write_o  (code_write),
    .code_address_o(code_address),
    .code_data_o   (code_data),
    .stream_run_o  (stream_run),
    .stream_o      (stream_config),
    .asleep_i      (!awake && !services_busy && !landed),
    .faults_i      (faults),
    .in_thread_i   (in_thread),
    .threads_i     (threads),
    .access_valid_o(access_valid[Host]),
    .access_ready_i(access_ready[Host]),
    .access_o      (accesses[Host]),
    .word_i        (word),
    .help_valid_o  (help_valid[Host]),
    .help_done_i   (help_done[Host]),
    .help_o        (helps[Host]),
    .help_answer_i (help_answer),
    .counts_o      (registers_counts),
    .busy_o        (registers_busy),
    .*
  );

  for (genvar i = 0; i < NumCores; i++) begin : g_core
    core_tile #(.CoreIndex(i), .CodeBytes(CodeBytes)) u_tile (
      .clk_i,
      .time_ns_i,
      .run_i         (cleared),
      .config_i      (program_config),
      .stack_limit_i (stack_limits[i]),
      .code_write_i  (code_write),
      .code_address_i(code_address),
      .code_data_i   (code_data),
      .access_valid_o(access_valid[i]),
      .access_ready_i(access_ready[i]),
      .access_o      (accesses[i]),
      .word_i        (word),
      .help_valid_o  (help_valid[i]),
      .help_done_i   (help_done[i]),
      .help_o        (helps[i]),
      .help_answer_i (help_answer),
      .thread_due_i  (thread_due),
      .in_thread_o   (in_thread[i]),
      .thread_o      (threads[i]),
      .asleep_o      (asleep[i]),
      .fault_o       (faults[i])
    );
  end

  nic_memory #(.MemoryBytes(MemoryBytes), .WordPorts(Host + 1), .LinePorts(2)) u_memory (
    .clk_i,
    .rst_ni,
    .access_valid_i(access_valid),
    .access_ready_o(access_ready),
    .access_i      (accesses),
    .word_o        (word),
    .read_valid_i  ({stream_read_valid, read_valid_i}),
    .read_ready_o  ({stream_read_ready, read_ready_o}),
    .read_i        ('{read_i, stream_read}),
    .line_o,
    .write_valid_i ({stream_write_valid, write_valid_i}),
    .write_ready_o ({stream_write_ready, write_ready_o}),
    .write_i       ('{write_i, stream_write}),
    .landed_o      (landed),
    .landed_page_o (landed_page),
    .busy_o        (memory_busy)
  );

  core_services #(.Askers(StreamOut + 1), .MemoryBytes(MemoryBytes)) u_services (
    .run_i        (run),
    .cleared_o    (cleared),
    .valid_i      (help_valid),
    .done_o       (help_done),
    .request_i    (helps),
    .answer_o     (help_answer),
    .thread_due_o (thread_due),
    .landed_i     (landed),
    .landed_page_i(landed_page),
    .counts_o     (services_counts),
    .busy_o       (services_busy),
    .*
  );

  stream_receiver u_stream_in (
    .clk_i,
    .run_i        (stream_run),
    .config_i     (stream_config),
    .landed_i     (landed),
    .landed_page_i(landed_page),
    .read_valid_o (stream_read_valid),
    .read_ready_i (stream_read_ready),
    .read_o       (stream_read),
    .line_i       (line_o),
    .help_valid_o (help_valid[StreamIn]),
    .help_done_i  (help_done[StreamIn]),
    .help_o       (helps[StreamIn]),
    .out_valid_o  (received_valid),
    .out_ready_i  (received_ready),
    .out_o        (received),
    .counts_o     (receiver_counts),
    .busy_o       (receiver_busy)
  );

  user_logic u_user (
    .clk_i,
    .rst_ni     (stream_run),
    .in_valid_i (received_valid),
    .in_ready_o (received_ready),
    .in_i       (received),
    .out_valid_o(to_send_valid),
    .out_ready_i(to_send_ready),
    .out_o      (to_send),
    .busy_o     (user_busy)
  );

  stream_sender u_stream_out (
    .clk_i,
    .run_i        (stream_run),
    .config_i     (stream_config),
    .landed_i     (landed),
    .landed_page_i(landed_page),
    .in_valid_i   (to_send_valid),
    .in_ready_o   (to_send_ready),
    .in_i         (to_send),
    .write_valid_o(stream_write_valid),
    .write_ready_i(stream_write_ready),
    .write_o      (stream_write),
    .help_valid_o (help_valid[StreamOut]),
    .help_done_i  (help_done[StreamOut]),
    .help_o       (helps[StreamOut]),
    .counts_o     (sender_counts),
    .busy_o       (sender_busy)
  );

  assign awake    = run && (asleep & ~in_thread) != '1;
  assign counts_o = registers_counts | services_counts | receiver_counts | sender_counts;
  assign busy_o = awake || registers_busy || memory_busy || services_busy || receiver_busy
      || sender_busy || (stream_run && user_busy);
endmodule
