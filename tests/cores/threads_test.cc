// Calls, threads, kernels and sync events.
#include <array>
#include <vector>

#include "tests/cores/cores_fixture.h"

namespace skerry::cosim {
namespace {

using testing::AllOf;
using testing::Each;
using testing::EndsWith;
using testing::HasSubstr;
using testing::StartsWith;

using ThreadsTest = TwoNicsTest;

TEST_F(ThreadsTest, ACallTakesFourArgumentsAndGivesItsResult) {
  Exercises firmware(nic());

  EXPECT_EQ(firmware.Call("combine", {0x1'0000'0003, 5, 1ULL << 60, 1 << 20}),
            0x5'0000'000F + (1ULL << 40));
  EXPECT_THAT(
      Refusal(firmware.program.Call("combine", {1, 2, 3, 4, 5}), ErrorCode::kInvalidArgument),
      HasSubstr("arguments"));
  EXPECT_THAT(Refusal(firmware.program.Call("marks"), ErrorCode::kNotFound),
              HasSubstr("no function 'marks'"));
  EXPECT_EQ(firmware.Variable<std::uint32_t>("initialised"), 0x1234);
}

TEST_F(ThreadsTest, ACallThatTimesOutStillEndsAndLeavesTheProgramUsable) {
  Exercises firmware(nic());

  EXPECT_THAT(Refusal(firmware.program.Call("spin", {60'000}, 10us), ErrorCode::kTimeout),
              HasSubstr("spin"));
  EXPECT_EQ(firmware.Call("spin", {70'000}), 1);
  const auto before = Must(nic().device().ReadClock()).count();
  const std::uint64_t during = firmware.Call("read_clock");
  EXPECT_GT(during, before);
  EXPECT_LT(during, Must(nic().device().ReadClock()).count());
}

TEST_F(ThreadsTest, RunsCxxWithConstructorsVirtualCallsAndThreadLocals) {
  std::string printed;
  Program program = Must(Program::Load(nic().device(), "tests/cores/classes.elf",
                                       {.print = [&](std::string_view text) { printed += text; }}));

  EXPECT_EQ(printed, "constructed\n");
  EXPECT_EQ(Must(program.Call("shapes::ScaledArea", {2})), 99);
  EXPECT_EQ(Must(program.Call("shapes::ScaledArea", {1})), 50);
}

TEST_F(ThreadsTest, TheLibrarysOwnFunctionsLeaveTheirNamesToTheProgram) {
  Program program = Must(Program::Load(nic().device(), "tests/cores/classes.elf"));

  EXPECT_EQ(Must(program.Call("End")), 1);
  EXPECT_EQ(Must(program.Call("PutNumber")), 2);
}

TEST_F(ThreadsTest, PrintReachesTheHost) {
  Exercises firmware(nic());

  firmware.Call("print_all");

  EXPECT_EQ(firmware.printed,
            "-7 8 4000000000 ff|  -42|-0042|  a|z%|-5000000000 123456789 4 0x20\n");
}

TEST_F(ThreadsTest, PrintWrapsAroundAndSaysWhatFoundNoRoom) {
  Exercises firmware(nic(), {.print_bytes = 64});

  firmware.Call("print_lines", {4});
  firmware.Call("print_lines", {4});
  const std::string lines = "line 0000\nline 0001\nline 0002\nline 0003\n";
  EXPECT_EQ(std::exchange(firmware.printed, ""), lines + lines);

  Must(firmware.program.Launch("print_lines", {.argument = 8}));
  Settle();
  Must(firmware.program.Check());
  EXPECT_THAT(firmware.printed,
              AllOf(StartsWith(lines + "line 0004\nline 0005\nline\n"),
                    EndsWith("[16 printed bytes found no room: raise print_bytes]\n")));
}

TEST_F(ThreadsTest, AHundredThreadsWakeEachOtherAndKeepTheirOwnLocals) {
  constexpr int kThreads = 100;
  Exercises firmware(nic());
  std::vector<NicThread> threads;
  for (int i = 0; i < kThreads; ++i) {
    const std::uint64_t next = threads.empty() ? UINT64_MAX : threads.back().handle();
    threads.push_back(Must(firmware.program.CreateThread("relay", next, 8)));
  }

  for (int round = 1; round <= 4; ++round) {
    Must(threads.back().Notify());
    Settle();
    EXPECT_EQ(Must(firmware.event.Get()), kThreads * std::min(round, 3));
    EXPECT_EQ(Must(threads.front().HasFinished()), round >= 3);
  }
  for (const NicThread& thread : threads) {
    EXPECT_EQ((Must(thread.storage().Load<std::array<std::uint32_t, 2>>())),
              (std::array<std::uint32_t, 2>{103, 3}));
  }
}

TEST_F(ThreadsTest, ARunningThreadThatIsNotifiedRunsOnceMoreAndNeverOnTwoCores) {
  Exercises firmware(nic());
  const NicThread thread = Must(firmware.program.CreateThread("dawdle", 40'000, 8));

  for (int i = 0; i < 4; ++i) {
    Must(thread.Notify());
  }
  Settle();

  Must(firmware.program.Check());
  EXPECT_EQ(firmware.Variable<std::uint32_t>("dawdles"), 2);
}

TEST_F(ThreadsTest, ADestroyedThreadEndsItsActivationInItsOwnMemoryAndHasNoOther) {
  Exercises firmware(nic());
  std::optional thread = Must(firmware.program.CreateThread("dawdle", 40'000, 8));
  const std::uint32_t storage = thread->storage().address();
  Must(thread->Notify());
  Must(thread->Notify());

  thread.reset();

  std::vector<NicBuffer> later;
  for (int i = 0; i < 8; ++i) {
    EXPECT_NE(later.emplace_back(Must(firmware.program.Allocate(8))).address(), storage);
  }
  Settle();
  EXPECT_EQ(firmware.Variable<std::uint32_t>("dawdles"), 1);
}

TEST_F(ThreadsTest, ThreadNumbersRunOutAndComeBack) {
  Exercises firmware(nic());
  std::vector<NicThread> threads;
  Result<NicThread> next = firmware.program.CreateThread("relay");
  for (; next.ok(); next = firmware.program.CreateThread("relay")) {
    threads.push_back(std::move(*next));
  }

  EXPECT_EQ(threads.size(), 255);
  EXPECT_THAT(Refusal(next, ErrorCode::kTableFull), HasSubstr("255 threads"));
  threads.erase(threads.begin(), threads.begin() + 2);
  for (std::uint64_t i = 1; i <= 5; ++i) {
    Must(firmware.program.Launch(
        "count_under_lock",
        {.threads = 2, .argument = 1, .completion = firmware.event, .completion_value = i}));
    Settle();
    EXPECT_EQ(Must(firmware.event.Get()), i);
  }
  threads.clear();
}

TEST_F(ThreadsTest, SyncEventsRunOutAndComeBack) {
  Exercises firmware(nic());
  std::vector<SyncEvent> events;
  while (events.size() < 255) {  // The fixture has one.
    events.push_back(Must(firmware.program.CreateEvent()));
  }

  EXPECT_THAT(Refusal(firmware.program.CreateEvent(), ErrorCode::kTableFull),
              HasSubstr("all 256 sync events"));
  events.pop_back();
  EXPECT_TRUE(firmware.program.CreateEvent().ok());
}

TEST_F(ThreadsTest, AKernelRunsEachRankOnceBetweenItsEvents) {
  constexpr std::uint32_t kRanks = 300;
  Exercises firmware(nic());
  const SyncEvent go = Must(firmware.program.CreateEvent());
  Must(firmware.event.Set(10));

  Must(firmware.program.Launch("mark_rank", {.threads = kRanks,
                                             .argument = 2,
                                             .wait = go,
                                             .wait_threshold = 1ULL << 40,
                                             .completion = firmware.event,
                                             .completion_value = 5,
                                             .completion_adds = true}));
  Must(go.Set((1ULL << 40) - 1));
  Settle();
  EXPECT_EQ(firmware.Variable<std::uint32_t>("marks"), 0);
  Must(go.Add(1));

  EXPECT_EQ(Must(firmware.event.Wait(11, 2ms)), 15);
  EXPECT_THAT((firmware.Variable<std::array<std::uint32_t, kRanks>>("marks")),
              Each(2 * kRanks + 1));
  EXPECT_EQ(firmware.Variable<std::uint32_t>("marks", kRanks), 0);
  EXPECT_EQ(firmware.Variable<std::uint32_t>("cores_seen"), 0b11);
}

TEST_F(ThreadsTest, OneKernelsCompletionStartsTheNext) {
  Exercises firmware(nic());

  for (std::uint64_t step = 3; step > 0; --step) {
    Must(firmware.program.Launch("count_under_lock", {.threads = 4,
                                                      .argument = 50,
                                                      .wait = firmware.event,
                                                      .wait_threshold = step - 1,
                                                      .completion = firmware.event,
                                                      .completion_value = step}));
  }

  EXPECT_EQ(Must(firmware.event.Wait(3, 2ms)), 3);
  EXPECT_EQ(firmware.Variable<std::uint32_t>("marks"), 3 * 4 * 50);
}

TEST_F(ThreadsTest, AddsOfBothCoresTheHostAndAPeerAreAllCounted) {
  constexpr std::uint64_t kAddend = 0xFFFF'FFFF;
  Exercises firmware(nic(0));
  Side peer(nic(1), {});
  firmware.ConnectTo(peer);
  const MemoryRegion exported = Must(firmware.event.Export(nic(0).domain()));
  const RemoteAddress adder = exported.remote().At(8);

  Must(firmware.program.Launch("add_often", {.threads = 2, .argument = 400}));
  for (int i = 0; i < 20; ++i) {
    peer.PostWrite(std::as_bytes(std::span(&kAddend, 1)), adder);
    peer.PostFetchAdd(adder, kAddend);
    Must(firmware.event.Add(kAddend));
  }
  peer.PostRead(8, exported.remote().At(0), 64);
  Settle();

  EXPECT_THAT(peer.TakeCompletions(41), AllOf(testing::SizeIs(41), Each(CompletedOk())));
  EXPECT_EQ(peer.Load(64) % kAddend, 0);
  EXPECT_EQ(firmware.Call("exchange_event", {1ULL << 63}), (800 + 60) * kAddend);
  EXPECT_EQ(Must(firmware.event.Get()), 1ULL << 63);
}

TEST_F(ThreadsTest, APeerCannotWritePartOfAnEvent) {
  Exercises firmware(nic(0));
  Side peer(nic(1), {});
  firmware.ConnectTo(peer);
  const MemoryRegion exported = Must(firmware.event.Export(nic(0).domain()));

  peer.PostWrite(Bytes(4, std::byte{1}), exported.remote().At(8));

  EXPECT_EQ(peer.AwaitCompletion().value().status, CompletionStatus::kRemoteOperationError);
  EXPECT_EQ(Must(firmware.event.Get()), 0);
}

TEST_F(ThreadsTest, ThreadsWaitForAnEventAwakeOrAsleep) {
  Exercises firmware(nic());
  const NicThread early = Must(firmware.program.CreateThread("sleep_until_event", 5, 8));
  const NicThread late = Must(firmware.program.CreateThread("sleep_until_event", 9, 8));
  Must(early.Notify());
  Must(late.Notify());
  Settle();
  Must(firmware.program.Launch("wait_and_mark", {.argument = 5}));

  Must(firmware.event.Set(4));
  EXPECT_THAT(Refusal(firmware.event.Wait(5, 20us), ErrorCode::kTimeout), HasSubstr("it is 4"));
  EXPECT_FALSE(Must(early.HasFinished()));
  Must(firmware.event.Add(2));
  Settle();
  Must(firmware.event.Set(9));
  Settle();

  EXPECT_EQ(firmware.Variable<std::uint32_t>("marks"), 6);
  EXPECT_EQ(Must(early.storage().Load<std::uint64_t>()), 6);
  EXPECT_EQ(Must(late.storage().Load<std::uint64_t>()), 9);
}

}  // namespace
}  // namespace skerry::cosim
