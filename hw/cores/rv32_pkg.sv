// The RV32IM instruction set: decoding, and everything that takes one cycle.
package rv32_pkg;
  typedef logic [31:0] word_t;
  typedef logic [4:0] register_index_t;

  localparam register_index_t StackPointer = 5'd2;

  typedef enum logic [6:0] {
    MajorLoad      = 7'b0000011,
    MajorFence     = 7'b0001111,
    MajorImmediate = 7'b0010011,
    MajorAuipc     = 7'b0010111,
    MajorStore     = 7'b0100011,
    MajorRegister  = 7'b0110011,
    MajorLui       = 7'b0110111,
    MajorBranch    = 7'b1100011,
    MajorJalr      = 7'b1100111,
    MajorJal       = 7'b1101111
  } major_e;

  typedef struct packed {
    logic [6:0]      funct7;
    register_index_t rs2;
    register_index_t rs1;
    logic [2:0]      funct3;
    register_index_t rd;
    logic [6:0]      major;
  } instruction_t;

  typedef enum logic [2:0] {
    UnitAlu,
    UnitUpper,
    UnitLoad,
    UnitStore,
    UnitBranch,
    UnitJump,
    UnitMulDiv,
    UnitIllegal
  } unit_e;

  typedef struct packed {
    unit_e           unit;
    register_index_t rd;  // 0 if it has no result.
    logic [2:0]      funct3;
    logic            subtracts;  // Or shifts arithmetically.
    logic            from_pc;    // The address is the immediate plus the pc, not plus rs1.
    logic            by_immediate;
    word_t           immediate;  // Of an illegal instruction: the instruction.
  } decoded_t;

  /* verilator lint_off UNUSEDSIGNAL */
  function automatic logic reads_rs1(instruction_t i);
    return !(i.major inside {MajorLui, MajorAuipc, MajorJal});
  endfunction

  function automatic logic reads_rs2(instruction_t i);
    return i.major inside {MajorRegister, MajorStore, MajorBranch};
  endfunction

  function automatic logic is_legal(instruction_t i);
    /* verilator lint_on UNUSEDSIGNAL */
    logic plain, alternate;
    plain     = i.funct7 == 7'b0000000;
    alternate = i.funct7 == 7'b0100000;
    case (i.major)
      MajorLui, MajorAuipc, MajorJal: return 1'b1;
      MajorJalr, MajorFence: return i.funct3 == 3'b000;
      MajorBranch: return i.funct3[2:1] != 2'b01;
      MajorLoad: return i.funct3[1:0] != 2'b11 && i.funct3 != 3'b110;
      MajorStore: return i.funct3 <= 3'b010;
      MajorImmediate: return i.funct3[1:0] != 2'b01 || plain || (alternate && i.funct3[2]);
      MajorRegister:
      return plain || i.funct7 == 7'b0000001 || (alternate && i.funct3 inside {3'b000, 3'b101});
      default: return 1'b0;
    endcase
  endfunction

  function automatic word_t immediate_of(instruction_t i);
    case (i.major)
      MajorLui, MajorAuipc: return {i[31:12], 12'd0};
      MajorJal:             return {{12{i[31]}}, i[19:12], i[20], i[30:21], 1'b0};
      MajorBranch:          return {{20{i[31]}}, i[7], i[30:25], i[11:8], 1'b0};
      MajorStore:           return {{21{i[31]}}, i[30:25], i[11:7]};
      default:              return {{21{i[31]}}, i[30:20]};
    endcase
  endfunction

  function automatic unit_e unit_of(logic [6:0] major, logic multiplies);
    case (major)
      MajorLui, MajorAuipc: return UnitUpper;
      MajorJal, MajorJalr:  return UnitJump;
      MajorBranch:          return UnitBranch;
      MajorLoad:            return UnitLoad;
      MajorStore:           return UnitStore;
      MajorRegister:        return multiplies ? UnitMulDiv : UnitAlu;
      default:              return UnitAlu;
    endcase
  endfunction

  // Accesses take effect in program order, so a fence has nothing to do.
  function automatic decoded_t decode(instruction_t i);
    logic legal = is_legal(i);
    return '{
        unit: legal ? unit_of(i.major, i.funct7[0]) : UnitIllegal,
        rd: i.major inside {MajorStore, MajorBranch, MajorFence} ? '0 : i.rd,
        funct3: i.funct3,
        subtracts: i.funct7[5] && (i.major == MajorRegister || i.funct3 == 3'b101),
        from_pc: i.major inside {MajorAuipc, MajorJal, MajorBranch},
        by_immediate: i.major != MajorRegister,
        immediate: legal ? immediate_of(i) : i
    };
  endfunction

  function automatic logic is_less(word_t a, word_t b, logic is_signed);
    return {a[31] ^ is_signed, a[30:0]} < {b[31] ^ is_signed, b[30:0]};
  endfunction

  function automatic word_t alu(logic [2:0] funct3, logic subtracts, word_t a, word_t b);
    case (funct3)
      3'b000:         return a + (subtracts ? ~b : b) + 32'(subtracts);
      3'b001:         return a << b[4:0];
      3'b010, 3'b011: return 32'(is_less(a, b, !funct3[0]));
      3'b100:         return a ^ b;
      3'b101:         return 32'($signed({subtracts && a[31], a}) >>> b[4:0]);
      3'b110:         return a | b;
      default:        return a & b;
    endcase
  endfunction

  function automatic logic branch_taken(logic [2:0] funct3, word_t a, word_t b);
    return (funct3[2] ? is_less(a, b, !funct3[1]) : a == b) != funct3[0];
  endfunction

  // `size` is the logarithm of the bytes in an access, and `lane` its first byte in the word.
  function automatic logic [3:0] lanes_of(logic [1:0] size, logic [1:0] lane);
    return {size[1], size[1], size != '0, 1'b1} << lane;
  endfunction

  function automatic logic is_misaligned(logic [1:0] size, logic [1:0] lane);
    return (lane & {size[1], size != '0}) != '0;
  endfunction

  function automatic word_t in_every_lane(logic [1:0] size, word_t value);
    return size[1] ? value : size[0] ? {2{value[15:0]}} : {4{value[7:0]}};
  endfunction

  function automatic word_t loaded(logic [2:0] funct3, logic [1:0] lane, word_t word);
    logic [15:0] half = lane[1] ? word[31:16] : word[15:0];
    logic [7:0] octet = lane[0] ? half[15:8] : half[7:0];
    if (funct3[1]) return word;
    if (funct3[0]) return {{16{half[15] && !funct3[2]}}, half};
    return {{24{octet[7] && !funct3[2]}}, octet};
  endfunction
endpackage
