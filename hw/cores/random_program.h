// RV32IM programs that end, stay within their data, and run under Linux as well as on a core.

#pragma once

#include <cstdint>
#include <vector>

#include "hw/testing/bench.h"

namespace skerry::bench::rv32 {

using Word = std::uint32_t;
using Code = std::vector<Word>;

inline constexpr Word kLoad = 0x03, kImmediate = 0x13, kAuipc = 0x17, kRegister = 0x33, kLui = 0x37,
                      kJalr = 0x67;
inline constexpr Word kEcall = 0x73, kNop = 0x13, kFence = 0x0FF0000F;

Word RType(Word funct7, Word funct3, Word rd, Word rs1, Word rs2);
Word IType(Word major, Word funct3, Word rd, Word rs1, std::int32_t immediate);
Word UType(Word major, Word rd, Word upper);
Word Store(Word size, Word base, std::int32_t offset, Word source);
Word Branch(Word funct3, Word rs1, Word rs2, std::int32_t offset);
Word Jal(Word rd, std::int32_t offset);
Code LoadImmediate(Word rd, Word value);

// It works on a page of data, stores its registers behind that, and writes both to standard output.
// Its first `ecall` is that write.
struct Program {
  Code code;
  Bytes data;
};
Program RandomProgram(BenchBase& random, Word data_address, int steps);

// What qemu-riscv32 makes it write. Throws std::runtime_error if that fails.
Bytes RunUnderQemu(const Program& program, Word code_address, Word data_address);

}  // namespace skerry::bench::rv32
