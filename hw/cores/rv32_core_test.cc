#include <gtest/gtest.h>

#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <stdexcept>

#include "hw/cores/random_program.h"
#include "hw/testing/bench.h"
#include "rv32_core_bench.h"

namespace skerry::bench {
namespace {

using namespace rv32;
using abi_pkg::CoreCode;
using abi_pkg::CoreMemory;
using cores_pkg::fault_t;

class CoreTest : public Bench<Vrv32_core> {
 protected:
  // Runs until the core halts, which an `ecall` makes it do.
  fault_t Run(const Code& code) {
    dut.run_i = 0;
    dut.code_write_i = 1;
    for (Word i = 0; i < code.size(); ++i) {
      dut.code_address_i = CoreCode + 4 * i;
      dut.code_data_i = code[i];
      Tick();
    }
    dut.code_write_i = 0;
    dut.code_limit_i = 4 * code.size();
    dut.run_i = 1;
    for (cycles_ = 0; cycles_ < kDefaultDeadline; ++cycles_) {
      if (const auto fault = Get<fault_t>(dut.fault_o); fault.cause != abi_pkg::ProgramFaultNone) {
        return fault;
      }
      Cycle();
    }
    throw std::runtime_error("the program does not end");
  }

  void Cycle() {
    dut.bus_ready_i = Chance(refusals_) ? 0 : 1;
    Settle();
    auto found = static_cast<Word>(Random(0, UINT32_MAX));
    if (dut.bus_valid_o != 0 && dut.bus_ready_i != 0) {
      const auto request = Get<cores_pkg::bus_request_t>(dut.bus_o);
      std::uint8_t* word = &memory_.at((request.address & ~3U) - CoreMemory);
      for (int lane = 0; lane < 4; ++lane) {
        if (request.write && (request.lanes >> lane & 1) != 0)
          word[lane] = request.data >> 8 * lane;
      }
      if (!request.write) std::memcpy(&found, word, sizeof found);
    }
    Tick();
    dut.bus_data_i = found;
  }

  // What `middle` adds to a program that has pointed x5 at the memory.
  std::uint64_t CyclesOf(const Code& middle) {
    Code code = LoadImmediate(5, CoreMemory);
    code.push_back(kEcall);
    Run(code);
    const std::uint64_t without = cycles_;
    code.insert(code.end() - 1, middle.begin(), middle.end());
    Run(code);
    return cycles_ - without;
  }

  void ExpectFault(const Code& code, abi_pkg::program_fault_e cause, Word index, Word value) {
    const fault_t fault = Run(code);
    EXPECT_EQ(fault.cause, cause) << fault;
    EXPECT_EQ(fault.pc, CoreCode + 4 * index) << fault;
    EXPECT_EQ(fault.value, value) << fault;
  }

  Bytes memory_ = Bytes(64);
  double refusals_ = 0;
  std::uint64_t cycles_ = 0;
};

TEST_F(CoreTest, RandomProgramsLeaveTheSameRegistersAndMemoryAsQemu) {
  const int programs = std::getenv("SKERRY_LONG") != nullptr ? 600 : 24;
  for (int i = 0; i < programs; ++i) {
    const Program program = RandomProgram(*this, CoreMemory, i % 2 == 0 ? 1500 : 60);
    memory_ = program.data;
    refusals_ = i % 3 * 0.35;

    ASSERT_EQ(Run(program.code).value, kEcall) << "program " << i;
    ASSERT_EQ(memory_, RunUnderQemu(program, CoreCode, CoreMemory)) << "program " << i;
  }
}

TEST_F(CoreTest, TakesTheCyclesThatTheManualGives) {
  const Word add = RType(0, 0, 6, 6, 6);
  const Word load = IType(kLoad, 2, 6, 5, 0);
  EXPECT_EQ(CyclesOf({add, add, add}), 3);
  EXPECT_EQ(CyclesOf({add, Store(2, 5, 0, 6), load, load}), 4);
  EXPECT_EQ(CyclesOf({load, add}), 2 + 2);
  EXPECT_EQ(CyclesOf({load, kNop, kNop, add}), 4);
  EXPECT_EQ(CyclesOf({Branch(1, 0, 0, 4)}), 1);
  EXPECT_EQ(CyclesOf({Branch(0, 0, 0, 4)}), 3);
  EXPECT_EQ(CyclesOf({Jal(1, 4)}), 3);
  EXPECT_EQ(CyclesOf({RType(1, 0, 6, 5, 5), add}), 3 + 1);
  EXPECT_EQ(CyclesOf({RType(1, 4, 6, 5, 5), add}), 35 + 1);
}

TEST_F(CoreTest, HaltsAtWhatIsNotRv32imBeforeTheStoreBehindIt) {
  for (const Word word : {
           0x00000000U,  // All zeros
           0xFFFFFFFFU,  // All ones
           0x00100073U,  // ebreak
           0xC00022F3U,  // rdcycle
           0x00010001U,  // Two c.nop
           0x0062A32FU,  // amoadd.w
           0x0002A007U,  // flw
           0x0002B303U,  // ld
           0x0002E303U,  // lwu
           0x0062B023U,  // sd
           0x02029313U,  // slli by 32
           0x4062F333U,  // andn
           0x00002063U,  // A branch without a condition
           0x0000100FU,  // fence.i
       }) {
    ExpectFault({UType(kLui, 5, CoreMemory), word, Store(2, 5, 0, 5)},
                abi_pkg::ProgramFaultIllegalInstruction, 1, word);
    Tick(8);
    EXPECT_EQ(dut.bus_valid_o, 0);
    EXPECT_EQ(memory_, Bytes(64));
  }
}

TEST_F(CoreTest, IgnoresAnIllegalInstructionThatItJumpsOver) {
  ExpectFault({Jal(0, 12), 0, 0, kEcall}, abi_pkg::ProgramFaultIllegalInstruction, 3, kEcall);
}

TEST_F(CoreTest, HaltsAtAMisalignedAccessWithoutMakingIt) {
  const Word point = UType(kLui, 5, CoreMemory);
  ExpectFault({point, Store(2, 5, 2, 5)}, abi_pkg::ProgramFaultMisalignedAccess, 1, CoreMemory + 2);
  ExpectFault({point, IType(kLoad, 1, 6, 5, 1)}, abi_pkg::ProgramFaultMisalignedAccess, 1,
              CoreMemory + 1);
  EXPECT_EQ(memory_, Bytes(64));
}

TEST_F(CoreTest, BlamesTheJumpThatLeavesTheProgram) {
  ExpectFault({kNop, IType(kJalr, 0, 1, 0, 0), kNop}, abi_pkg::ProgramFaultWildJump, 1, 0);
  ExpectFault({kNop, Jal(0, 8), kNop}, abi_pkg::ProgramFaultWildJump, 1, CoreCode + 12);
  ExpectFault({kNop, Jal(0, -2), kNop}, abi_pkg::ProgramFaultWildJump, 1, CoreCode + 2);
}

TEST_F(CoreTest, HaltsWhenTheStackPointerPassesItsLimit) {
  dut.stack_limit_i = CoreMemory - 16;
  const Word push = IType(kImmediate, 0, 2, 2, -16);
  ExpectFault({UType(kLui, 2, CoreMemory), push, push, kNop, kNop, kNop, kEcall},
              abi_pkg::ProgramFaultStackOverflow, 2, CoreMemory - 32);
}

}  // namespace
}  // namespace skerry::bench
