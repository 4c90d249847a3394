// Page 0 of the control port. A write takes effect in the next cycle. A read is answered
// combinationally, but for the low word of a counter.
module registers
  import abi_pkg::*;
  import engine_pkg::*;
  import host_pkg::*;
#(
  parameter int unsigned NumQps  = 1024,
  parameter int unsigned NumCqs  = NumQps,
  parameter int unsigned NumKeys = 4096
) (
  input  logic        clk_i,
  input  logic        rst_ni,
  input  logic [63:0] time_ns_i,

  input  logic        write_i,
  input  register_t   write_register_i,
  input  logic [31:0] write_data_i,
  input  logic        read_i,  // Stays until read_done_o.
  input  register_t   read_register_i,
  output logic        read_done_o,
  output logic [31:0] read_data_o,

  output logic [47:0]     mac_o,
  output raw_target_t     raw_target_o,
  output port_config_t    port_config_o,
  output clock_t          clock_o,
  output logic            command_o,  // write_data_i names it.
  output logic            reset_o,
  output arguments_t      arguments_o,
  input  command_status_t command_status_i,
  input  reports_t        reports_i,
  input  cq_report_t      cq_report_i,
  input  event_word_t     event_i,
  output logic            take_event_o,
  output logic            irq_o,
  input  counts_t         counts_i,
  output logic            busy_o
);
  localparam register_t HighWord = 12'd4;
  localparam raw_target_t RawTargetMask = '{qpn: '1, enabled: 1'b1, default: '0};
  localparam port_config_t PortConfigMask = '{
      byte_time: '1,
      ecn: 1'b1,
      cnps: 1'b1,
      cnp_dscp: '1,
      cnp_interval: '1,
      pause_obeyed: '1,
      pause_sent: '1,
      default: '0
  };

  logic [31:0] scratch_q, time_high_q, counter_high_q;
  logic [63:0] counter, offset;
  logic [31:0] clock_high_q;
  register_t   counter_offset;
  logic interrupt_enable_q, is_counter, reads_counter, counter_valid;

  assign command_o    = write_i && write_register_i == RegCommand;
  assign reset_o      = write_i && write_register_i == RegReset && write_data_i[0];
  assign take_event_o = read_i && read_register_i == RegEvent;
  assign irq_o        = interrupt_enable_q && event_i.valid;

  always_ff @(posedge clk_i) begin
    if (!rst_ni) begin
      scratch_q          <= '0;
      mac_o              <= '0;
      raw_target_o       <= '0;
      port_config_o      <= '0;
      interrupt_enable_q <= 1'b0;
    end else if (write_i) begin
      case (write_register_i)
        RegScratch:         scratch_q <= write_data_i;
        RegMac:             mac_o[31:0] <= write_data_i;
        RegMac + HighWord:  mac_o[47:32] <= write_data_i[15:0];
        RegRawQp:           raw_target_o <= write_data_i & RawTargetMask;
        RegInterruptEnable: interrupt_enable_q <= write_data_i[0];
        RegPortConfig:      port_config_o[31:0] <= write_data_i & PortConfigMask[31:0];
        RegPortConfig + HighWord: port_config_o[63:32] <= write_data_i & PortConfigMask[63:32];
        default:            ;
      endcase
    end
  end

  always_ff @(posedge clk_i) begin
    if (!rst_ni) arguments_o <= '0;
    else if (write_i && !command_status_i.busy) begin
      for (int i = 0; i < RegCommandArgumentsWords; i++) begin
        if (write_register_i == RegCommandArguments + register_t'(4 * i)) begin
          arguments_o[i] <= write_data_i;
        end
      end
    end
  end

  nic_clock u_clock (
    .clk_i,
    .rst_ni,
    .time_ns_i,
    .write_low_i (write_i && write_register_i == RegClockOffset),
    .write_high_i(write_i && write_register_i == RegClockOffset + HighWord),
    .write_data_i,
    .offset_o    (offset),
    .clock_o
  );

  assign counter_offset = read_register_i - RegCounters;
  assign is_counter     = 32'(counter_offset) < 8 * NumCounters;
  assign reads_counter  = read_i && is_counter && (counter_offset & HighWord) == '0;
  assign read_done_o    = !reads_counter || counter_valid;

  counters #(.Count(NumCounters)) u_counters (
    .clk_i,
    .rst_ni,
    .counts_i,
    .read_i       (reads_counter),
    .read_index_i (counter_offset[3+:$clog2(NumCounters)]),
    .value_valid_o(counter_valid),
    .value_o      (counter),
    .busy_o
  );

  always_comb begin
    read_data_o = '0;
    if (read_i) begin
      case (read_register_i)
        RegIdentity:        read_data_o = Identity;
        RegVersion:         read_data_o = AbiVersion;
        RegQpCount:         read_data_o = NumQps;
        RegCqCount:         read_data_o = NumCqs;
        RegKeyCount:        read_data_o = NumKeys;
        RegScratch:         read_data_o = scratch_q;
        RegTime:            read_data_o = time_ns_i[31:0];
        RegTime + HighWord: read_data_o = time_high_q;
        RegClock:           read_data_o = clock_o.ns[31:0];
        RegClock + HighWord: read_data_o = clock_high_q;
        RegClockOffset:     read_data_o = offset[31:0];
        RegClockOffset + HighWord: read_data_o = offset[63:32];
        RegMac:             read_data_o = mac_o[31:0];
        RegMac + HighWord:  read_data_o = 32'(mac_o[47:32]);
        RegRawQp:           read_data_o = raw_target_o;
        RegInterruptEnable: read_data_o = 32'(interrupt_enable_q);
        RegPortConfig:      read_data_o = port_config_o[31:0];
        RegPortConfig + HighWord: read_data_o = port_config_o[63:32];
        RegEvent:           read_data_o = event_i;
        RegCommandStatus:   read_data_o = command_status_i;
        RegCqReport:        read_data_o = cq_report_i;
        default:            if (is_counter) read_data_o = reads_counter ? counter[31:0] : counter_high_q;
      endcase
      for (int i = 0; i < $bits(reports_i) / 32; i++) begin
        if (read_register_i == RegFailureReport + register_t'(4 * i))
          read_data_o = reports_i[32*i+:32];
      end
    end
  end

  always_ff @(posedge clk_i) begin
    if (!rst_ni) begin
      time_high_q    <= '0;
      clock_high_q   <= '0;
      counter_high_q <= '0;
    end else begin
      if (read_i && read_register_i == RegTime) time_high_q <= time_ns_i[63:32];
      if (read_i && read_register_i == RegClock) clock_high_q <= clock_o.ns[63:32];
      if (counter_valid) counter_high_q <= counter[63:32];
    end
  end
endmodule
