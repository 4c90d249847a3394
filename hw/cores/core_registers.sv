// The host's registers for the cores, the NIC's memory and the stream port. It stops the program at
// its first fault.
module core_registers
  import abi_pkg::*;
  import cores_pkg::*;
  import engine_pkg::*;
  import rv32_pkg::*;
#(
  parameter int unsigned NumCores    = 2,
  parameter int unsigned CodeBytes   = 65536,
  parameter int unsigned MemoryBytes = 1 << 20
) (
  input logic        clk_i,
  input logic        rst_ni,
  input logic [63:0] time_ns_i,

  input  register_access_t core_access_i,
  output register_answer_t core_answer_o,

  output logic            run_o,
  output program_config_t program_o,
  output word_t           stack_limits_o[NumCores],
  output logic            code_write_o,
  output word_t           code_address_o,
  output word_t           code_data_o,
  output logic            stream_run_o,
  output stream_config_t  stream_o,

  input logic                asleep_i,
  input fault_t              faults_i [NumCores],
  input logic [NumCores-1:0] in_thread_i,
  input thread_t             threads_i[NumCores],

  output logic         access_valid_o,
  input  logic         access_ready_i,
  output word_access_t access_o,
  input  logic [63:0]  word_i,

  output logic    help_valid_o,
  input  logic    help_done_i,
  output help_t   help_o,
  input  thread_t help_answer_i,

  output counts_t counts_o,
  output logic    busy_o
);
  localparam memory_page_t Pages = memory_page_t'(MemoryBytes / PageBytes);

  typedef enum logic [2:0] {
    Idle,
    Storing,
    Loading,
    Loaded,
    Clearing
  } state_e;

  state_e state_q;
  program_status_t status_q;
  bus_request_t request;
  space_e space_q;
  word_access_t bridge_access;
  word_t address_q, data_q, loaded_data, fault_pc_q, fault_value_q;
  memory_line_t clear_line_q;
  word_t write_data, read_data;
  logic [11:0] write_register, read_register;
  logic write_valid, read;
  logic write, on_bus, bridge_access_valid, ready, wild, moves_on, one_byte_q, wild_q, stopped_q;

  core_bridge #(.IsCore(1'b0)) u_bridge (
    .owner_page_i    (program_o.owner_page),
    .valid_i         (on_bus),
    .ready_o         (ready),
    .request_i       (request),
    .data_o          (loaded_data),
    .wild_o          (wild),
    .access_valid_o  (bridge_access_valid),
    .access_o        (bridge_access),
    .thread_due_i    (1'b0),
    /* verilator lint_off PINCONNECTEMPTY */
    .in_thread_o     (),
    .thread_o        (),
    .asleep_o        (),
    .feeds_watchdog_o(),
    .aborts_o        (),
    /* verilator lint_on PINCONNECTEMPTY */
    .*
  );

  assign request = '{
          write: state_q == Storing,
          space: space_q,
          address: address_q,
          lanes: one_byte_q ? 4'd1 << address_q[1:0] : '1,
          data: data_q
      };
  assign on_bus         = state_q inside {Storing, Loading};
  assign moves_on       = on_bus && (ready || wild);
  assign access_valid_o = bridge_access_valid || state_q == Clearing;
  assign access_o = state_q == Clearing
      ? '{write: 1'b1, fills_line: 1'b1, line: clear_line_q, default: '0} : bridge_access;

  assign code_write_o   = state_q == Storing && !one_byte_q
      && address_q / CodeBytes == CoreCode / CodeBytes;
  assign code_address_o = address_q;
  assign code_data_o    = data_q;

  assign {write_valid, write_register, write_data, read, read_register} = core_access_i;
  assign core_answer_o = '{
          write_ready: state_q == Idle,
          read_done: state_q == (read_register == RegCoreBusData ? Loaded : Idle),
          read_data: read_data
      };

  assign write    = write_valid && state_q == Idle;
  assign run_o    = status_q.running;
  assign counts_o = '{program_faults: stopped_q, default: 1'b0};
  assign busy_o   = state_q != Idle;

  always_comb begin
    read_data = '0;
    if (read) begin
      case (read_register)
        RegCoreCount:         read_data = NumCores;
        RegCodeBytes:         read_data = CodeBytes;
        RegNicMemoryBytes:    read_data = MemoryBytes;
        RegCoreBusAddress:    read_data = address_q;
        RegCoreBusData:       read_data = wild_q ? '0 : loaded_data;
        RegProgramStatus:     read_data = status_q;
        RegProgramFaultPc:    read_data = fault_pc_q;
        RegProgramFaultValue: read_data = fault_value_q;
        default:              ;
      endcase
    end
  end

  // ---- The cores' bus ----

  always_ff @(posedge clk_i) begin
    if (moves_on) begin
      address_q <= address_q + (one_byte_q ? 32'd1 : 32'd4);
      wild_q    <= wild;
    end
    unique case (state_q)
      Idle:
      if (write) begin
        data_q       <= write_register == RegCoreBusByte ? {4{write_data[7:0]}} : write_data;
        one_byte_q   <= write_register == RegCoreBusByte;
        space_q      <= space_of(address_q, write_register != RegCoreBusByte, Pages);
        clear_line_q <= {write_data[OffsetBits-1:12], 6'd0};
        if (write_register == RegCoreBusAddress) address_q <= write_data;
        if (write_register inside {RegCoreBusData, RegCoreBusByte}) state_q <= Storing;
        if (write_register == RegNicMemoryClear && write_data < MemoryBytes) state_q <= Clearing;
      end else if (read && read_register == RegCoreBusData) begin
        one_byte_q <= 1'b0;
        space_q    <= space_of(address_q, 1'b1, Pages);
        state_q    <= Loading;
      end
      Storing: if (moves_on) state_q <= Idle;
      Loading: if (moves_on) state_q <= Loaded;
      Clearing:
      if (access_ready_i) begin
        clear_line_q[5:0] <= clear_line_q[5:0] + 1'b1;
        if (clear_line_q[5:0] == '1) state_q <= Idle;
      end
      default: state_q <= Idle;
    endcase
    if (!rst_ni) begin
      state_q   <= Idle;
      address_q <= '0;
    end
  end

  // ---- Settings ----

  function automatic logic writes_word(logic [11:0] first, int word);
    return write_register == first + 12'(4 * word);
  endfunction

  always_ff @(posedge clk_i) begin
    if (write) begin
      if (!run_o) begin
        for (int i = 0; i < RegProgramConfigWords; i++) begin
          if (writes_word(RegProgramConfig, i)) program_o[32*i+:32] <= write_data;
        end
        for (int i = 0; i < NumCores; i++) begin
          if (writes_word(RegProgramStackLimits, i)) stack_limits_o[i] <= write_data;
        end
      end
      for (int i = 0; i < RegStreamConfigWords; i++) begin
        if (!stream_run_o && writes_word(RegStreamConfig, i)) stream_o[32*i+:32] <= write_data;
      end
      if (write_register == RegStreamRun) stream_run_o <= write_data[0];
    end
    if (!rst_ni) stream_run_o <= 1'b0;
  end

  // ---- The program ----

  always_ff @(posedge clk_i) begin
    stopped_q <= 1'b0;
    if (run_o) begin
      status_q.asleep <= asleep_i;
      for (int i = NumCores - 1; i >= 0; i--) begin
        if (faults_i[i].cause != ProgramFaultNone) begin
          status_q           <= '0;
          status_q.fault     <= faults_i[i].cause;
          status_q.core      <= 3'(i);
          status_q.in_thread <= in_thread_i[i];
          status_q.thread    <= in_thread_i[i] ? threads_i[i] : '0;
          fault_pc_q         <= faults_i[i].pc;
          fault_value_q      <= faults_i[i].value;
          stopped_q          <= rst_ni;
        end
      end
    end
    if (write && write_register == RegProgramRun) begin
      if (write_data[0] && !run_o) begin
        status_q         <= '0;
        status_q.running <= 1'b1;
      end else if (!write_data[0]) {status_q.running, status_q.asleep} <= '0;
    end
    if (!rst_ni) begin
      status_q      <= '0;
      fault_pc_q    <= '0;
      fault_value_q <= '0;
    end
  end
endmodule
