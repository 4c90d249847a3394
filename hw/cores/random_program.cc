#include "hw/cores/random_program.h"

#include <elf.h>
#include <gtest/gtest.h>

#include <array>
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <stdexcept>
#include <string>

namespace skerry::bench::rv32 {
namespace {

constexpr Word kPageBytes = 4096;
constexpr Word kDataBytes = kPageBytes + 4 * 32;
// Random instructions never write these two.
constexpr Word kBase = 3, kLoopCounter = 4;

void Append(Code& code, const Code& more) { code.insert(code.end(), more.begin(), more.end()); }

class Generator {
 public:
  explicit Generator(BenchBase& random) : random_(random) {}

  Word Value() {
    constexpr std::array<Word, 8> kEdges = {0,          1,          0xFFFFFFFF, 0x80000000,
                                            0x7FFFFFFF, 0x0000FFFF, 0xFFFF8000, 31};
    return random_.Chance(0.4) ? kEdges[Below(kEdges.size())] : Below(1ULL << 32) >> Below(2) * 24;
  }

  Code Steps(int count, int depth) {
    Code code;
    for (; count > 0; --count) Append(code, Step(depth));
    return code;
  }

 private:
  Word Below(std::uint64_t limit) { return static_cast<Word>(random_.Random(0, limit - 1)); }
  // Few registers, most of the time, so that neighbours depend on each other.
  Word Source() { return random_.Chance(0.75) ? 5 + Below(4) : Below(32); }
  Word Destination() {
    const Word rd = Source();
    return rd == kBase || rd == kLoopCounter ? 0 : rd;
  }
  std::int32_t Immediate() { return static_cast<std::int32_t>(Value() << 20) >> 20; }
  static std::int32_t BytesIn(const Code& code) { return 4 * static_cast<int>(code.size()); }

  Word Access(Word base) {
    const Word size = Below(3);
    const std::int32_t offset =
        (random_.Chance(0.5) ? Immediate() % 16 : Immediate()) & -(1 << size);
    if (random_.Chance(0.5)) return Store(size, base, offset, Source());
    return IType(kLoad, size | (size < 2 ? Below(2) << 2 : 0), Destination(), base, offset);
  }

  Word Arithmetic() {
    const Word funct3 = Below(8);
    const bool shifts = funct3 % 4 == 1;
    const Word alternate = funct3 == 5 || funct3 == 0 ? Below(2) << 5 : 0;
    if (random_.Chance(0.5)) return RType(alternate, funct3, Destination(), Source(), Source());
    return IType(kImmediate, funct3, Destination(), Source(),
                 shifts ? static_cast<std::int32_t>(alternate << 5 | Below(32)) : Immediate());
  }

  Code Jump(int depth) {
    constexpr std::array<Word, 6> kConditions = {0, 1, 4, 5, 6, 7};
    const Code skipped = Steps(static_cast<int>(Below(4)), depth + 1);
    const std::int32_t past = BytesIn(skipped) + 4;
    Code code;
    if (random_.Chance(0.7)) {
      code = {Branch(kConditions[Below(kConditions.size())], Source(), Source(), past)};
    } else if (random_.Chance(0.5)) {
      code = {Jal(Destination(), past)};
    } else {
      const auto ignored_bit = static_cast<std::int32_t>(Below(2));
      code = {UType(kAuipc, 6, 0), IType(kJalr, 0, Destination(), 6, past + 4 + ignored_bit)};
    }
    Append(code, skipped);
    return code;
  }

  Code Loop() {
    Code body = Steps(1 + static_cast<int>(Below(8)), 1);
    body.push_back(IType(kImmediate, 0, kLoopCounter, kLoopCounter, -1));
    Code code = LoadImmediate(kLoopCounter, 1 + Below(4));
    Append(code, body);
    code.push_back(Branch(1, kLoopCounter, 0, -BytesIn(body)));
    return code;
  }

  Code Step(int depth) {
    const Word choice = Below(100);
    if (choice < 35) return {Arithmetic()};
    if (choice < 47) return {RType(1, Below(8), Destination(), Source(), Source())};
    if (choice < 67) return {Access(kBase)};
    // An address that has only just been loaded.
    if (choice < 71) return {Store(2, kBase, 0, kBase), IType(kLoad, 2, 7, kBase, 0), Access(7)};
    if (choice < 81) return LoadImmediate(Destination(), Value());
    if (choice < 83) return {UType(kAuipc, Destination(), Value())};
    if (choice < 84) return {kFence};
    if (choice < 97) return depth < 3 ? Jump(depth) : Code{};
    return depth == 0 ? Loop() : Code{};
  }

  BenchBase& random_;
};

Word Bits(std::int32_t value, int high, int low) {
  return static_cast<Word>(value) >> low & ((1U << (high - low + 1)) - 1);
}

Elf32_Phdr Segment(Word offset, Word address, std::size_t size, Word flags) {
  const auto bytes = static_cast<Word>(size);
  return {PT_LOAD, offset, address, address, bytes, bytes, flags, kPageBytes};
}

void WriteElf(const std::string& path, const Program& program, Word code_at, Word data_at) {
  const Elf32_Ehdr header{
      .e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS32, ELFDATA2LSB, EV_CURRENT},
      .e_type = ET_EXEC,
      .e_machine = EM_RISCV,
      .e_version = EV_CURRENT,
      .e_entry = code_at,
      .e_phoff = sizeof(Elf32_Ehdr),
      .e_ehsize = sizeof(Elf32_Ehdr),
      .e_phentsize = sizeof(Elf32_Phdr),
      .e_phnum = 2};
  const std::array segments = {
      Segment(3 * kPageBytes, code_at, 4 * program.code.size(), PF_R | PF_X),
      Segment(kPageBytes, data_at, program.data.size(), PF_R | PF_W)};
  std::ofstream file(path, std::ios::binary);
  const auto put = [&file](Word offset, const void* bytes, std::size_t size) {
    file.seekp(offset).write(static_cast<const char*>(bytes), static_cast<std::streamsize>(size));
  };
  put(0, &header, sizeof header);
  put(header.e_phoff, segments.data(), sizeof segments);
  put(segments[0].p_offset, program.code.data(), segments[0].p_filesz);
  put(segments[1].p_offset, program.data.data(), segments[1].p_filesz);
}

}  // namespace

Word RType(Word funct7, Word funct3, Word rd, Word rs1, Word rs2) {
  return funct7 << 25 | rs2 << 20 | rs1 << 15 | funct3 << 12 | rd << 7 | kRegister;
}

Word IType(Word major, Word funct3, Word rd, Word rs1, std::int32_t immediate) {
  return Bits(immediate, 11, 0) << 20 | rs1 << 15 | funct3 << 12 | rd << 7 | major;
}

Word UType(Word major, Word rd, Word upper) { return (upper & 0xFFFFF000) | rd << 7 | major; }

Word Store(Word size, Word base, std::int32_t offset, Word source) {
  return Bits(offset, 11, 5) << 25 | source << 20 | base << 15 | size << 12 |
         Bits(offset, 4, 0) << 7 | 0x23;
}

Word Branch(Word funct3, Word rs1, Word rs2, std::int32_t offset) {
  return Bits(offset, 12, 12) << 31 | Bits(offset, 10, 5) << 25 | rs2 << 20 | rs1 << 15 |
         funct3 << 12 | Bits(offset, 4, 1) << 8 | Bits(offset, 11, 11) << 7 | 0x63;
}

Word Jal(Word rd, std::int32_t offset) {
  return Bits(offset, 20, 20) << 31 | Bits(offset, 10, 1) << 21 | Bits(offset, 11, 11) << 20 |
         Bits(offset, 19, 12) << 12 | rd << 7 | 0x6F;
}

Code LoadImmediate(Word rd, Word value) {
  return {UType(kLui, rd, value + 0x800),
          IType(kImmediate, 0, rd, rd, static_cast<std::int32_t>(value))};
}

Program RandomProgram(BenchBase& random, Word data_address, int steps) {
  constexpr Word kA0 = 10, kA1 = 11, kA2 = 12, kA7 = 17, kWrite = 64, kExit = 93;
  Generator generator(random);
  Code code;
  for (Word rd = 1; rd < 32; ++rd) {
    Append(code,
           LoadImmediate(rd, rd == kBase ? data_address + kPageBytes / 2 : generator.Value()));
  }
  Append(code, generator.Steps(steps, 0));
  Append(code, LoadImmediate(kBase, data_address + kPageBytes));
  for (int source = 0; source < 32; ++source) code.push_back(Store(2, kBase, 4 * source, source));
  Append(code, LoadImmediate(kA0, 1));
  Append(code, LoadImmediate(kA1, data_address));
  Append(code, LoadImmediate(kA2, kDataBytes));
  Append(code, LoadImmediate(kA7, kWrite));
  code.push_back(kEcall);
  Append(code, LoadImmediate(kA0, 0));
  Append(code, LoadImmediate(kA7, kExit));
  code.push_back(kEcall);
  return {code, random.RandomBytes(kDataBytes)};
}

Bytes RunUnderQemu(const Program& program, Word code_address, Word data_address) {
  const std::string path = testing::TempDir() + "program.elf";
  WriteElf(path, program, code_address, data_address);
  std::filesystem::permissions(path, std::filesystem::perms::owner_all);
  FILE* output = popen(("timeout 60 qemu-riscv32 '" + path + "'").c_str(), "r");
  if (output == nullptr) throw std::runtime_error("cannot start qemu-riscv32");
  Bytes written(kDataBytes);
  written.resize(std::fread(written.data(), 1, written.size(), output));
  if (pclose(output) != 0) throw std::runtime_error("qemu-riscv32 failed on " + path);
  return written;
}

}  // namespace skerry::bench::rv32
