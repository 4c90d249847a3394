// Processes share a NIC's memory, and take turns with its cores.

#include "driver/program.h"
#include "driver/remote/nic_calls.h"
#include "tests/daemon/clients.h"

namespace skerry::daemon_test {
namespace {

namespace nic_call = remote::nic_call;

constexpr const char* kExercises = "tests/cores/exercises.elf";

template <typename T>
std::optional<ErrorCode> CodeOf(const Result<T>& outcome) {
  return outcome.ok() ? std::nullopt : std::optional(outcome.error().code());
}

TEST_F(DaemonTest, AKilledClientsProgramIsStoppedAndTheNextOneLoads) {
  Host heir("skerry0");
  Child victim([](const Line& line) {
    Host host("skerry0");
    Program program = Must(Program::Load(host.device, kExercises, {.watchdog = {}}));
    const NicCompletionQueue completions = Must(program.CreateCompletionQueue());
    const NicQueuePair copies = Must(program.CreateCopyQueue(host.domain, completions));
    const MemoryRegion region = Must(Must(program.Allocate(64)).Register(host.domain));
    Must(program.Launch("spin", {.threads = 2, .argument = 1ULL << 60}));
    line.Say(true);
    pause();
  });
  victim->Hear<bool>();
  EXPECT_EQ(CodeOf(Program::Load(heir.device, kExercises)), ErrorCode::kBusy);

  victim.Kill();

  const std::size_t all = Must(QueryCores(heir.device)).memory_bytes;
  ASSERT_TRUE(Eventually([&] { return NicBuffer::Allocate(heir.device, all).ok(); }));
  EXPECT_EQ(Must(Must(Program::Load(heir.device, kExercises)).Call("combine", {6, 7, 0, 1})), 42U);
}

TEST_F(DaemonTest, AClientReachesNeitherTheNicMemoryNorTheProgramOfAnother) {
  Host owner("skerry0");
  Program program = Must(Program::Load(owner.device, kExercises));
  const NicBuffer secret = Must(program.Allocate(8));
  const RawClient stranger("skerry0");
  remote::Connection& daemon = *stranger.connection;
  const std::uint32_t own = Must(daemon.Ask(nic_call::kAllocate, internal::NicUse::kBuffer, 1));
  const nic_call::Bytes word(4, std::byte{1});

  for (const std::uint32_t address : {secret.address(), own - 1, own + abi::kPageBytes - 3, 0U,
                                      abi::kCoreCode, abi::kCoreRegisters, abi::kCoreEvents}) {
    EXPECT_EQ(CodeOf(daemon.Ask(nic_call::kWrite, address, word)), ErrorCode::kNotFound) << address;
    EXPECT_EQ(CodeOf(daemon.Ask(nic_call::kRead, address, 4)), ErrorCode::kNotFound) << address;
    EXPECT_FALSE(daemon.Ask(nic_call::kClear, address, 4).ok()) << address;
  }
  const internal::KeyRequest region{.domain = Must(daemon.Ask(remote::call::kCreateDomain)),
                                    .pointer = secret.address(),
                                    .length = 8};
  EXPECT_EQ(CodeOf(daemon.Ask(nic_call::kCreateKey, region)), ErrorCode::kNotFound);
  EXPECT_EQ(CodeOf(daemon.Ask(nic_call::kCreateCq, {}, abi::kCoreMemory)), ErrorCode::kNotFound);
  EXPECT_EQ(CodeOf(daemon.Ask(nic_call::kFree, abi::kCoreMemory)), ErrorCode::kNotFound);
  EXPECT_EQ(CodeOf(daemon.Ask(nic_call::kStopProgram)), ErrorCode::kNotFound);

  EXPECT_EQ(Must(program.Call("sum_bytes", {secret.address(), 8})), 0U);
}

TEST_F(DaemonTest, AClientRingsNoDoorbellThroughTheCoresRegisters) {
  const RawClient client("skerry0");
  Must(client.connection->Ask(nic_call::kAllocate, internal::NicUse::kProgram, 1));

  EXPECT_EQ(
      CodeOf(client.connection->Ask(nic_call::kWrite, abi::kCoreRegisters, nic_call::Bytes(4))),
      ErrorCode::kInvalidArgument);
}

}  // namespace
}  // namespace skerry::daemon_test
