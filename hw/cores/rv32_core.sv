// An RV32IM core with its own copy of the code. Five stages, in order: fetch, decode, execute,
// memory, write back. It starts at CoreCode when run_i rises, and halts at its first fault.
//
// An instruction takes one cycle. A taken branch or jump takes three, and a load's value is two
// cycles late for the instruction behind it. bus_valid_o and bus_o depend on state alone.
module rv32_core
  import abi_pkg::*;
  import cores_pkg::*;
  import rv32_pkg::*;
#(
  parameter int unsigned CodeBytes = 65536,  // A power of two.
  parameter int unsigned Banks     = 1       // Codes of that size, which code_address_i counts through.
) (
  input logic         clk_i,
  input logic         run_i,
  input logic [3:0]   bank_i,
  input word_t        code_limit_i,  // Bytes.
  input memory_page_t pages_i,
  input word_t        stack_limit_i,

  input logic  code_write_i,
  input word_t code_address_i,
  input word_t code_data_i,

  output logic         bus_valid_o,
  input  logic         bus_ready_i,
  output bus_request_t bus_o,
  input  word_t        bus_data_i,

  output word_t  pc_o,  // Of the last instruction to reach the memory stage.
  output logic   retired_o,
  output fault_t fault_o
);
  localparam int unsigned CodeBits = $clog2(CodeBytes);
  typedef logic [CodeBits-1:2] pc_t;

  typedef struct packed {
    decoded_t decoded;
    pc_t      pc;
    word_t    a;
    word_t    b;
  } execute_t;

  typedef struct packed {
    unit_e           unit;
    register_index_t rd;
    logic [2:0]      funct3;
    logic            jumps;
    logic            accesses;
    logic            misaligned;
    space_e          space;
    pc_t             pc;
    word_t           address;  // Of an access, or the target of a jump.
    word_t           result;   // Or what is stored.
  } memory_t;

  typedef struct packed {
    register_index_t rd;
    logic            is_load;
    logic [2:0]      funct3;
    logic [1:0]      lane;
    pc_t             pc;
    word_t           result;
  } write_back_t;

  function automatic word_t address_of(pc_t pc);
    return CoreCode | 32'({pc, 2'b00});
  endfunction

  (* ram_style = "distributed" *) word_t registers[32];
  instruction_t instruction;
  execute_t     execute_q;
  memory_t      memory_q;
  write_back_t  write_back_q;
  pc_t decode_pc_q, fetch_pc, stack_pc_q;
  word_t product, stack_q;
  logic decode_valid_q, execute_valid_q, memory_valid_q, stack_moved_q;

  // ---- Who moves ----

  logic halted, accesses, redirects, memory_waits, multiplies, product_done, execute_waits;
  logic loads_soon, loads_now, awaits_load, decode_waits, fetches;

  function automatic logic is_on_its_way(register_index_t index);
    return (loads_soon && execute_q.decoded.rd == index) || (loads_now && memory_q.rd == index);
  endfunction

  assign halted       = !run_i || fault_o.cause != ProgramFaultNone;
  assign accesses     = memory_valid_q && memory_q.accesses;
  assign redirects    = memory_valid_q && memory_q.jumps;
  assign memory_waits = halted || (accesses && !(bus_valid_o && bus_ready_i));

  assign multiplies    = execute_valid_q && execute_q.decoded.unit == UnitMulDiv && !redirects;
  assign execute_waits = memory_waits || (multiplies && !product_done);

  assign loads_soon = execute_valid_q && execute_q.decoded.unit == UnitLoad
      && execute_q.decoded.rd != '0;
  assign loads_now = memory_valid_q && memory_q.unit == UnitLoad && memory_q.rd != '0;
  assign awaits_load = (reads_rs1(instruction) && is_on_its_way(instruction.rs1))
      || (reads_rs2(instruction) && is_on_its_way(instruction.rs2));
  assign decode_waits = execute_waits || (decode_valid_q && awaits_load);

  assign fetches  = !decode_waits || redirects;
  assign fetch_pc = redirects ? memory_q.address[CodeBits-1:2] : decode_pc_q + 1'b1;

  ram #(.T(instruction_t), .Depth(Banks * CodeBytes / 4), .IndexBits(32)) u_code (
    .clk_i,
    .write_i      (code_write_i),
    .write_index_i(code_address_i >> 2),
    .write_data_i (code_data_i),
    .read_i       (fetches),
    .read_index_i (32'({bank_i, fetch_pc})),
    .read_data_o  (instruction)
  );

  rv32_muldiv u_muldiv (
    .clk_i,
    .rst_ni  (run_i),
    .valid_i (multiplies),
    .funct3_i(execute_q.decoded.funct3),
    .a_i     (execute_q.a),
    .b_i     (execute_q.b),
    .done_o  (product_done),
    .taken_i (!memory_waits),
    .result_o(product)
  );

  assign pc_o        = address_of(memory_q.pc);
  assign bus_valid_o = accesses && !memory_q.misaligned && !halted;
  assign bus_o = '{
          write: memory_q.unit == UnitStore,
          space: memory_q.space,
          address: memory_q.address,
          lanes: lanes_of(memory_q.funct3[1:0], memory_q.address[1:0]),
          data: memory_q.result
      };

  // ---- What moves. It is worked out under its enable, so that a sleeping core costs little. ----

  function automatic memory_t executed(execute_t x);
    decoded_t d = x.decoded;
    word_t address = (d.from_pc ? address_of(x.pc) : x.a) + d.immediate;
    word_t result;
    case (d.unit)
      UnitUpper:   result = d.from_pc ? address : d.immediate;
      UnitStore:   result = in_every_lane(d.funct3[1:0], x.b);
      UnitJump:    result = address_of(x.pc + 1'b1);
      UnitMulDiv:  result = product;
      UnitIllegal: result = d.immediate;
      default:     result = alu(d.funct3, d.subtracts, x.a, d.by_immediate ? d.immediate : x.b);
    endcase
    return '{
        unit: d.unit,
        rd: d.rd,
        funct3: d.funct3,
        jumps: d.unit == UnitJump || (d.unit == UnitBranch && branch_taken(d.funct3, x.a, x.b)),
        accesses: d.unit inside {UnitLoad, UnitStore},
        misaligned: is_misaligned(d.funct3[1:0], address[1:0]),
        space: space_of(address, d.funct3[1], pages_i),
        pc: x.pc,
        address: {address[31:1], address[0] && d.unit != UnitJump},
        result: result
    };
  endfunction

  // The youngest value of a register, given what the execute and write-back stages make now.
  function automatic word_t operand(register_index_t index, word_t stored, word_t executing,
                                    word_t writing);
    if (index == '0) return '0;
    if (execute_valid_q && execute_q.decoded.rd == index) return executing;
    if (memory_valid_q && memory_q.rd == index) return memory_q.result;
    if (retired_o && write_back_q.rd == index) return writing;
    return stored;
  endfunction

  function automatic logic is_instruction(word_t address);
    return address >> CodeBits == CoreCode >> CodeBits && address[1:0] == '0
        && 32'(address[CodeBits-1:0]) < code_limit_i;
  endfunction

  always_ff @(posedge clk_i) begin
    stack_moved_q <= 1'b0;
    if (retired_o || !memory_waits) begin
      automatic word_t written = write_back_q.is_load
          ? loaded(write_back_q.funct3, write_back_q.lane, bus_data_i) : write_back_q.result;
      automatic memory_t next = executed(execute_q);

      if (retired_o) begin
        registers[write_back_q.rd] <= written;
        stack_moved_q <= write_back_q.rd == StackPointer;
        stack_q       <= written;
        stack_pc_q    <= write_back_q.pc;
      end

      retired_o <= memory_valid_q && !memory_waits && memory_q.unit != UnitIllegal;
      if (!memory_waits) begin
        write_back_q <= '{
            rd: memory_q.rd,
            is_load: memory_q.unit == UnitLoad,
            funct3: memory_q.funct3,
            lane: memory_q.address[1:0],
            pc: memory_q.pc,
            result: memory_q.result
        };
        memory_valid_q <= execute_valid_q && !execute_waits && !redirects;
        if (execute_valid_q && !redirects) memory_q <= next;
      end

      if (!execute_waits) begin
        execute_valid_q <= decode_valid_q && !awaits_load && !redirects;
        execute_q <= '{
            decoded: decode(instruction),
            pc: decode_pc_q,
            a: operand(instruction.rs1, registers[instruction.rs1], next.result, written),
            b: operand(instruction.rs2, registers[instruction.rs2], next.result, written)
        };
      end

      if (fetches) begin
        decode_valid_q <= 1'b1;
        decode_pc_q    <= fetch_pc;
      end
    end

    if (!halted) begin
      if (stack_moved_q && stack_q < stack_limit_i) begin
        fault_o <= '{ProgramFaultStackOverflow, address_of(stack_pc_q), stack_q};
      end else if (memory_valid_q && memory_q.unit == UnitIllegal) begin
        fault_o <= '{ProgramFaultIllegalInstruction, pc_o, memory_q.result};
      end else if (accesses && memory_q.misaligned) begin
        fault_o <= '{ProgramFaultMisalignedAccess, pc_o, memory_q.address};
      end else if (redirects && !is_instruction(memory_q.address)) begin
        fault_o <= '{ProgramFaultWildJump, pc_o, memory_q.address};
      end
    end

    if (!run_i) begin
      decode_valid_q  <= 1'b0;
      decode_pc_q     <= '1;
      execute_valid_q <= 1'b0;
      memory_valid_q  <= 1'b0;
      memory_q.pc     <= '0;
      retired_o       <= 1'b0;
      fault_o.cause   <= ProgramFaultNone;
    end
  end
endmodule
