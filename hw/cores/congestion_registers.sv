// The host's registers for the congestion core. It keeps each slot's last fault.
module congestion_registers
  import abi_pkg::*;
  import congestion_pkg::*;
  import engine_pkg::*;
  import rv32_pkg::*;
(
  input logic clk_i,
  input logic rst_ni,

  input  register_access_t core_access_i,
  output register_answer_t core_answer_o,

  output congestion_command_e command_o,
  output slot_t               slot_o,
  input  logic                command_done_i,
  input  logic                command_refused_i,
  input  congestion_health_t  health_i,

  input logic              failed_i,
  input slot_t             failed_slot_i,
  input congestion_fault_t failure_i,
  input word_t             fault_pc_i,
  input word_t             fault_value_i,

  output logic         access_valid_o,
  output bank_access_t access_o,
  input  word_t        data_i,
  output logic         busy_o
);
  typedef enum logic [1:0] {
    Idle,
    Storing,
    Loading,
    Loaded
  } state_e;

  typedef struct packed {
    word_t             value;
    word_t             pc;
    congestion_fault_t failure;
  } report_t;

  report_t report;
  state_e  state_q;
  word_t address_q, write_data, read_data;
  logic [11:0] write_register, read_register;
  logic write_valid, write, read, stores, loads, commanding, reached_q;

  ram #(.T(report_t), .Depth(Banks)) u_reports (
    .clk_i,
    .write_i      (failed_i),
    .write_index_i(bank_of(failed_slot_i)),
    .write_data_i ({fault_value_i, fault_pc_i, failure_i}),
    .read_i       (loads),
    .read_index_i (bank_of(slot_o)),
    .read_data_o  (report)
  );

  assign {write_valid, write_register, write_data, read, read_register} = core_access_i;
  assign core_answer_o = '{
          write_ready: state_q == Idle,
          read_done: state_q == Loaded,
          read_data: read_data
      };

  assign write      = write_valid && state_q == Idle;
  assign stores     = write && write_register == RegCongestionData;
  assign loads      = read && !write && state_q == Idle && is_congestion_register(read_register);
  assign commanding = command_o != CongestionCommandNone;
  assign busy_o     = state_q != Idle || commanding;

  always_comb begin
    read_data = '0;
    if (state_q == Loaded) begin
      case (read_register)
        RegCongestionSlot:       read_data = 32'(slot_o);
        RegCongestionStatus:     read_data = 32'({command_refused_i && !commanding, commanding});
        RegCongestionHealth:     read_data = health_i;
        RegCongestionAddress:    read_data = address_q;
        RegCongestionData:       read_data = reached_q ? data_i : '0;
        RegCongestionFault:      read_data = report.failure;
        RegCongestionFaultPc:    read_data = report.pc;
        RegCongestionFaultValue: read_data = report.value;
        default:                 ;
      endcase
    end
  end

  always_ff @(posedge clk_i) begin
    access_valid_o <= 1'b0;
    if (command_done_i) command_o <= CongestionCommandNone;
    if (state_q != Idle) state_q <= state_q == Loading ? Loaded : Idle;
    if (loads) state_q <= Loading;
    if (stores) state_q <= Storing;

    if (stores || (loads && read_register == RegCongestionData)) begin
      automatic logic is_code = address_q / CongestionCodeBytes == CoreCode / CongestionCodeBytes;
      automatic logic reaches = is_code ? stores && !health_i.running[slot_o]
          : address_q / PageBytes == CoreMemory / PageBytes;
      access_valid_o <= reaches;
      reached_q      <= reaches;
      address_q      <= address_q + 32'd4;
      access_o <= '{
          write: stores,
          is_code: is_code,
          bank: bank_of(slot_o),
          word: address_q[$clog2(CongestionCodeBytes)-1:2],
          data: write_data
      };
    end

    if (write) begin
      if (write_register == RegCongestionAddress) address_q <= write_data;
      if (write_register == RegCongestionCommand && !commanding && write_data[31:2] == '0) begin
        command_o <= congestion_command_e'(write_data[1:0]);
      end
      if (write_register == RegCongestionSlot && !commanding
          && (write_data < CongestionSlots || write_data == BuiltinSlot)) begin
        slot_o <= slot_t'(write_data);
      end
    end

    if (!rst_ni) begin
      state_q   <= Idle;
      command_o <= CongestionCommandNone;
      {slot_o, address_q, access_valid_o} <= '0;
    end
  end
endmodule
