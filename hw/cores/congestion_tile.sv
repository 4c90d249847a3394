// The congestion core with its memories, its guard and its watchdog. It starts afresh when run_i
// rises, and reaches only the job's slot, the stack and the flow's context. done_o and fault_o
// depend on state alone, and stay until run_i falls.
module congestion_tile
  import abi_pkg::*;
  import congestion_pkg::*;
  import cores_pkg::*;
  import engine_pkg::*;
  import rv32_pkg::*;
#(
  parameter int unsigned NumQps = 1024
) (
  input logic        clk_i,
  input word_t       now_i,
  input logic [19:0] byte_time_i,

  input  logic         prepare_i,  // Before run_i: the results start as standing_i.
  input  standing_t    standing_i,
  input  logic         run_i,
  /* verilator lint_off UNUSEDSIGNAL */
  input  job_t         job_i,
  /* verilator lint_on UNUSEDSIGNAL */
  input  event_words_t event_i,
  input  logic         builtin_runs_i,
  output logic         done_o,
  output logic         refused_o,
  output results_t     results_o,
  output fault_t       fault_o,

  output logic        raise_valid_o,
  input  logic        raise_ready_i,
  output raise_word_t raise_o,

  input  logic         access_valid_i,  // The core waits for it.
  input  bank_access_t access_i,
  output word_t        data_o           // In the cycle after.
);
  localparam int unsigned PageWords = PageBytes / 4;
  localparam int unsigned QpBits = $clog2(NumQps);
  localparam bank_t StackPage = bank_t'(Banks);
  localparam int unsigned ResultWords = $bits(results_t) / 32;
  // An overflow is seen late, and what is stored until then must miss the data below.
  localparam word_t StackLimit = CoreMemory + PageBytes + 1024;

  typedef enum logic [1:0] {
    AreaData,
    AreaStack,
    AreaContext,
    AreaWords
  } area_e;

  bus_request_t request;
  fault_t core_fault, own_fault_q;
  area_e area_q;
  bank_t bank_q;
  word_t pc, page_word, context_word, other_word_q;
  logic [$clog2(CongestionWatchdogCycles)-1:0] cycles_q;
  logic valid, ready, halted_q, borrowing_q;

  rv32_core #(.CodeBytes(CongestionCodeBytes), .Banks(Banks)) u_core (
    .clk_i,
    .run_i,
    .bank_i        (bank_q),
    .code_limit_i  (CongestionCodeBytes),
    .pages_i       (memory_page_t'(4)),
    .stack_limit_i (StackLimit),
    .code_write_i  (access_valid_i && access_i.write && access_i.is_code),
    .code_address_i(32'({access_i.bank, access_i.word, 2'b00})),
    .code_data_i   (access_i.data),
    .bus_valid_o   (valid),
    .bus_ready_i   (ready),
    .bus_o         (request),
    .bus_data_i    (data_o),
    .pc_o          (pc),
    /* verilator lint_off PINCONNECTEMPTY */
    .retired_o     (),
    /* verilator lint_on PINCONNECTEMPTY */
    .fault_o       (core_fault)
  );

  assign ready   = !access_valid_i && !raise_valid_o && !halted_q;
  assign fault_o = core_fault.cause != ProgramFaultNone ? core_fault : own_fault_q;
  assign data_o  = area_q == AreaWords ? other_word_q
      : area_q == AreaContext ? context_word : page_word;

  // ---- Where an access goes ----

  area_e area;
  logic [5:0] word;
  logic acts;

  assign area = area_e'(request.address[13:12]);
  assign word = request.address[7:2];

  function automatic logic is_allowed();
    if (request.space != SpaceMemory) return 1'b0;
    case (area)
      AreaContext: return 32'(request.address[11:0]) < CongestionContextBytes;
      AreaWords:
      return request.address[11:8] == '0 && word <= CongestionWordBorrow
          && (!request.write || word >= CongestionWordResults);
      default: return 1'b1;
    endcase
  endfunction

  assign acts = valid && ready && is_allowed();

  // ---- The memories ----

  logic [3:0] lanes;

  assign lanes = request.write ? request.lanes : '0;

  word_ram #(.Words((Banks + 1) * PageWords)) u_pages (
    .clk_i,
    .valid_i(access_valid_i ? !access_i.is_code : acts && area inside {AreaData, AreaStack}),
    .index_i(access_valid_i ? {access_i.bank, access_i.word[11:2]}
        : {area == AreaStack ? StackPage : bank_q, request.address[11:2]}),
    .lanes_i(access_valid_i ? {4{access_i.write}} : lanes),
    .data_i(access_valid_i ? access_i.data : request.data),
    .data_o(page_word)
  );

  word_ram #(.Words(NumQps * 16)) u_contexts (
    .clk_i,
    .valid_i(acts && area == AreaContext),
    .index_i({job_i.qp[QpBits-1:0], word[3:0]}),
    .lanes_i(lanes),
    .data_i (request.data),
    .data_o (context_word)
  );

  // ---- The words ----

  function automatic word_t loaded_word();
    word_t found = '0;
    for (int i = 0; i < 32'(CongestionWordJob); i++) if (word == 6'(i)) found = event_i[32*i+:32];
    for (int i = 0; i < ResultWords; i++) begin
      if (word == CongestionWordResults + 6'(i)) found = results_o[32*i+:32];
    end
    case (word)
      CongestionWordJob:      return 32'(job_i.command);
      CongestionWordNow:      return now_i;
      CongestionWordByteTime: return 32'(byte_time_i);
      CongestionWordBorrow:   return 32'(borrowing_q);
      default:                return found;
    endcase
  endfunction

  always_ff @(posedge clk_i) begin
    if (access_valid_i) area_q <= AreaData;
    else if (acts) area_q <= area;
    if (acts && area == AreaWords && !request.write) other_word_q <= loaded_word();
  end

  always_ff @(posedge clk_i) begin
    if (prepare_i) begin
      results_o <= '{
          rate: 32'(standing_i.rate),
          credits: 32'(standing_i.credits),
          events: 32'(standing_i.events),
          transmit_bytes: 32'(standing_i.transmit_bytes),
          probe_serial: 32'(standing_i.probe_serial),
          default: '0
      };
    end else if (acts && area == AreaWords && request.write) begin
      for (int i = 0; i < 4 * ResultWords; i++) begin
        if (word == CongestionWordResults + 6'(i / 4) && request.lanes[i%4]) begin
          results_o[8*i+:8] <= request.data[8*(i%4)+:8];
        end
      end
    end
  end

  task automatic fail(program_fault_e cause, word_t value);
    own_fault_q <= '{cause, pc, value};
    halted_q    <= 1'b1;
  endtask

  always_ff @(posedge clk_i) begin
    if (!run_i) begin
      own_fault_q.cause <= ProgramFaultNone;
      bank_q            <= bank_of(job_i.slot);
      {done_o, halted_q, borrowing_q, raise_valid_o, cycles_q} <= '0;
    end else if (!halted_q) begin
      cycles_q <= cycles_q + 1'b1;
      if (raise_ready_i) raise_valid_o <= 1'b0;
      if (32'(cycles_q) == CongestionWatchdogCycles) fail(ProgramFaultWatchdog, '0);
      else if (valid && ready && !acts) fail(ProgramFaultWildAccess, request.address);
      else if (acts && area == AreaWords && request.write) begin
        case (word)
          CongestionWordDone:  {done_o, halted_q, refused_o} <= {2'b11, request.data != '0};
          CongestionWordAbort: fail(ProgramFaultAborted, request.data);
          CongestionWordRaise: {raise_valid_o, raise_o} <= {1'b1, request.data};
          CongestionWordBorrow: begin
            automatic logic borrows = builtin_runs_i && request.data != '0;
            borrowing_q <= borrows;
            bank_q      <= bank_of(borrows ? slot_t'(BuiltinSlot) : job_i.slot);
          end
          default: ;
        endcase
      end
    end else raise_valid_o <= 1'b0;
  end
endmodule
