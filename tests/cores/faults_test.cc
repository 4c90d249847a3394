// Bad files, bad programs, and what a program can reach.
#include <elf.h>

#include <cstring>
#include <fstream>
#include <iterator>

#include "hw/abi/abi.h"
#include "tests/cores/cores_fixture.h"

namespace skerry::cosim {
namespace {

using testing::AllOf;
using testing::Each;
using testing::ElementsAreArray;
using testing::HasSubstr;
using testing::SizeIs;

class ProgramFaultTest : public TwoNicsTest {
 protected:
  ProgramFault FaultOf(const char* function, std::initializer_list<std::uint64_t> arguments) {
    Program program = Must(Program::Load(nic().device(), kExercises,
                                         {.memory_bytes = kMemoryBytes, .watchdog = 30us}));
    const std::string message =
        Refusal(program.Call(function, arguments, kPatience), ErrorCode::kProgramFault);
    const ProgramFault fault = Must(program.QueryFault()).value();
    EXPECT_EQ(message, std::string(kExercises) + " was stopped: " + fault.ToString());
    EXPECT_EQ(Refusal(program.Call("combine"), ErrorCode::kProgramFault), message);
    EXPECT_EQ(fault.entry, function);
    return fault;
  }

  void ExpectFault(const char* function, std::uint32_t address, FaultCause cause) {
    const ProgramFault fault = FaultOf(function, {address, 1});
    EXPECT_EQ(fault.cause, cause) << fault.ToString();
    EXPECT_EQ(fault.value, address) << fault.ToString();
    EXPECT_EQ(fault.function, function);
  }

  static Bytes GoodFile() {
    std::ifstream file(kExercises, std::ios::binary);
    const std::string text(std::istreambuf_iterator<char>(file), {});
    const auto bytes = std::as_bytes(std::span(text));
    return {bytes.begin(), bytes.end()};
  }

  std::string WhyNot(const Bytes& file, const ProgramOptions& options = {}) {
    return Refusal(Program::Load(nic().device(), file, "mine.elf", options),
                   ErrorCode::kInvalidArgument);
  }

  template <typename Change>
  std::string WhyNotAfter(Change change) {
    Bytes file = GoodFile();
    auto* header = reinterpret_cast<Elf32_Ehdr*>(file.data());
    change(*header, reinterpret_cast<Elf32_Phdr*>(&file[header->e_phoff]));
    return WhyNot(file);
  }

  static constexpr std::uint32_t kMemoryBytes = 128 << 10;
};

TEST_F(ProgramFaultTest, RefusesByNameAFileThatIsNoProgram) {
  const auto says = [](const char* why) { return AllOf(HasSubstr("mine.elf"), HasSubstr(why)); };
  EXPECT_THAT(WhyNot({}), says("not an ELF file"));
  EXPECT_THAT(WhyNot(Bytes(100, std::byte{'#'})), says("not an ELF file"));
  EXPECT_THAT(WhyNotAfter([](auto& h, auto*) { h.e_machine = EM_ARM; }), says("another processor"));
  EXPECT_THAT(WhyNotAfter([](auto& h, auto*) { h.e_ident[EI_CLASS] = ELFCLASS64; }),
              says("64-bit"));
  EXPECT_THAT(WhyNotAfter([](auto& h, auto*) { h.e_flags = EF_RISCV_RVC; }), says("compressed"));
  EXPECT_THAT(WhyNotAfter([](auto& h, auto*) { h.e_type = ET_REL; }), says("not a linked program"));
  EXPECT_THAT(WhyNotAfter([](auto& h, auto*) { h.e_entry = 0x10074; }), says("firmware.ld"));
  EXPECT_THAT(WhyNotAfter([](auto& h, auto*) { h.e_shnum = 0; }), says("stripped"));
  EXPECT_THAT(WhyNotAfter([](auto& h, auto*) { h.e_phoff = 0xFFFFFFF0; }), says("cut short"));
  EXPECT_THAT(Refusal(Program::Load(nic().device(), "/proc/self/exe"), ErrorCode::kInvalidArgument),
              HasSubstr("/proc/self/exe"));
  EXPECT_THAT(Refusal(Program::Load(nic().device(), "missing.elf"), ErrorCode::kIo),
              HasSubstr("missing.elf"));
  const Bytes good = GoodFile();
  for (std::size_t size = 4; size < good.size(); size += 97) {
    ASSERT_THAT(WhyNot({good.begin(), good.begin() + size}), says("cut short")) << size;
  }
}

TEST_F(ProgramFaultTest, RefusesByNameAProgramThatIsTooLarge) {
  const auto segment = [](Elf32_Phdr* segments, bool code) {
    while (segments->p_type != PT_LOAD || ((segments->p_flags & PF_X) != 0) != code) {
      ++segments;
    }
    return segments;
  };
  EXPECT_THAT(WhyNotAfter([&](auto&, auto* s) { segment(s, true)->p_memsz = 65536; }),
              HasSubstr("mine.elf is too large: it needs 65540 bytes for its code"));
  EXPECT_THAT(WhyNotAfter([&](auto&, auto* s) { segment(s, false)->p_memsz = 600'000; }),
              AllOf(HasSubstr("mine.elf is too large"), HasSubstr("memory_bytes is 524288")));
  EXPECT_THAT(WhyNot(GoodFile(), {.stack_bytes = 16}), HasSubstr("stack_bytes"));
  EXPECT_THAT(WhyNot(GoodFile(), {.watchdog = -1ns}), HasSubstr("watchdog"));
  EXPECT_THAT(Refusal(Program::Load(nic().device(), kExercises, {.memory_bytes = 2 << 20}),
                      ErrorCode::kOutOfMemory),
              HasSubstr("1048576"));
  EXPECT_EQ(Exercises(nic()).Call("combine", {2, 3, 0, 1}), 6);
}

TEST_F(ProgramFaultTest, GivesTheCauseTheAddressAndTheFunction) {
  ExpectFault("load", 0, FaultCause::kWildAccess);
  ExpectFault("store", abi::kCoreMemory + 2, FaultCause::kMisalignedAccess);
  ExpectFault("jump", 0, FaultCause::kWildJump);
  ExpectFault("give_up", 42, FaultCause::kAborted);
  EXPECT_EQ(FaultOf("trap", {}).cause, FaultCause::kIllegalInstruction);
  EXPECT_EQ(FaultOf("spin", {40'000}).cause, FaultCause::kWatchdog);
  EXPECT_THAT(FaultOf("recurse", {1000}).ToString(),
              AllOf(HasSubstr("stack overflow"), HasSubstr("in descend, reached from recurse")));
  EXPECT_EQ(nic().Count("program_faults"), 7);
  EXPECT_EQ(Exercises(nic()).Call("recurse", {40}), 40 * 41 / 2);
}

TEST_F(ProgramFaultTest, AProgramReachesOnlyItsOwnMemory) {
  const NicBuffer other = Must(NicBuffer::Allocate(nic().device(), 4));

  for (const std::uint32_t address :
       {abi::kCoreMemory + kMemoryBytes, abi::kCoreMemory - 4, other.address(), abi::kCoreCode,
        other.address() - abi::kCoreMemory + abi::kCoreEvents + 4, abi::kCoreRegisters + 256}) {
    ExpectFault("store", address, FaultCause::kWildAccess);
  }
  ExpectFault("load", other.address(), FaultCause::kWildAccess);

  EXPECT_EQ(Must(other.Load<std::uint32_t>()), 0);
  EXPECT_EQ(Exercises(nic(), {.memory_bytes = kMemoryBytes})
                .Call("store", {abi::kCoreMemory + kMemoryBytes - 4, 0}),
            0);
}

TEST_F(ProgramFaultTest, AProgramRingsOnlyItsOwnQueuesAndUsesOnlyTheirDomain) {
  auto [alice, bob] = Connect();
  Exercises firmware(nic(0));
  Side peer(nic(1), {});
  firmware.ConnectTo(peer);
  const std::uint32_t hosts = Raw(alice.qp().number()) % (1U << abi::kQpIndexBits);

  firmware.Call("store", {abi::kCoreRegisters + 4 * static_cast<int>(abi::Doorbell::kSend),
                          abi::DoorbellWord().set_target(hosts).set_index(1).words[0]});
  Settle();
  EXPECT_EQ(nic(0).Count("bad_send_doorbells"), 1);
  EXPECT_EQ(alice.QueryState(), QpState::kReadyToSend);

  ProtectionDomain elsewhere = Must(ProtectionDomain::Create(nic(0).device()));
  const MemoryRegion secret = nic(0).Allocate(elsewhere, 64);
  firmware.Use(Must(firmware.program.CreateCopyQueue(nic(0).domain(), firmware.cq)));
  firmware.UseRemote(secret.remote());
  firmware.Call("copy", {0, 0, 0, 64});
  EXPECT_EQ(firmware.AwaitCompletion().status,
            static_cast<int>(CompletionStatus::kLocalProtectionError));
  EXPECT_EQ(Read(firmware.buffer, 0, 64), Bytes(64));
}

TEST_F(ProgramFaultTest, OtherTrafficGoesOnThroughAFaultAndTheNextLoad) {
  auto [alice, bob] = Connect();
  const Bytes message = RandomBytes(200'000);
  std::optional<Exercises> firmware(nic(0));
  EXPECT_THAT(Refusal(Program::Load(nic(0).device(), kExercises), ErrorCode::kBusy),
              HasSubstr("one program"));
  Must(firmware->buffer.Store<std::uint32_t>(0x5EC2E7));
  const std::uint32_t left_behind = firmware->buffer.address();

  alice.PostWrite(message, bob.remote_buffer());
  Must(firmware->program.Launch("trap", {.threads = 2}));
  EXPECT_THAT(Refusal(firmware->event.Wait(1, 1s), ErrorCode::kProgramFault),
              HasSubstr("illegal instruction 0x00100073"));
  EXPECT_EQ(Must(firmware->buffer.Load<std::uint32_t>()), 0x5EC2E7);
  firmware.reset();
  Program next = Must(Program::Load(nic(0).device(), kExercises));

  EXPECT_EQ(Must(next.Call("load", {left_behind})), 0);
  EXPECT_THAT(alice.TakeCompletions(1), AllOf(SizeIs(1), Each(CompletedOk())));
  EXPECT_THAT(bob.memory().first(message.size()), ElementsAreArray(message));
}

TEST_F(ProgramFaultTest, DestructionStopsAProgramThatWouldRunForEver) {
  std::optional program = Must(Program::Load(nic().device(), kExercises, {.watchdog = 0ns}));
  const SyncEvent event = Must(program->CreateEvent());
  Must(program->Launch("spin", {.threads = 2, .argument = 1ULL << 60, .completion = event}));

  program.reset();

  Settle();
  EXPECT_THAT(Refusal(event.Wait(1, 1s), ErrorCode::kNotFound), HasSubstr("program"));
}

}  // namespace
}  // namespace skerry::cosim
