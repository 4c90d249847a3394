// What a program does with queues, against a peer that the host drives.
#include <algorithm>

#include "tests/cores/cores_fixture.h"

namespace skerry::cosim {
namespace {

using testing::Each;
using testing::ElementsAreArray;
using testing::HasSubstr;
using testing::SizeIs;

class FirmwareWorkTest : public TwoNicsTest {
 protected:
  // The program is on NIC 0.
  void Start(const NicQueuePairOptions& options = {.user_data = 77}, ProgramOptions program = {}) {
    firmware_.emplace(nic(0), std::move(program));
    peer_.emplace(nic(1), SideOptions{});
    firmware_->ConnectTo(*peer_, options);
  }
  void TearDown() override {
    firmware_.reset();
    peer_.reset();
    TwoNicsTest::TearDown();
  }

  std::uint64_t Call(const char* function, std::initializer_list<std::uint64_t> arguments = {}) {
    return firmware_->Call(function, arguments);
  }
  Bytes Fill(std::size_t offset, std::size_t size) {
    Bytes bytes = RandomBytes(size);
    Must(firmware_->buffer.Write(offset, bytes));
    return bytes;
  }
  void ExpectSent(std::uint32_t index) {
    const CoreCompletion completion = firmware_->AwaitCompletion();
    EXPECT_EQ(completion.kind, SKERRY_SENT);
    EXPECT_EQ(completion.status, 0);
    EXPECT_EQ(completion.index, index);
  }

  std::optional<Exercises> firmware_;
  std::optional<Side> peer_;
};

TEST_F(FirmwareWorkTest, SendsFromNicMemoryWithoutAnyHostDma) {
  Start();
  const Bytes message = Fill(3, 2500);
  peer_->PostReceive(4000);
  peer_->PostReceive(32, 5000);
  peer_->PostReceive(0);

  EXPECT_EQ(Call("send", {3, message.size(), SKERRY_FLUSH}), SKERRY_POSTED);
  EXPECT_EQ(Call("send_inline", {5, 31}), SKERRY_POSTED);
  EXPECT_EQ(Call("send_immediate", {0xA1B2C3D4}), SKERRY_POSTED);

  const std::vector<Completion> received = peer_->TakeCompletions(3);
  ASSERT_THAT(received, testing::AllOf(SizeIs(3), Each(CompletedOk())));
  EXPECT_THAT(peer_->memory().first(message.size()), ElementsAreArray(message));
  EXPECT_THAT(peer_->memory().subspan(5000, 31), ElementsAreArray(&message[2], 31));
  EXPECT_EQ(received[2].immediate, 0xA1B2C3D4);
  for (std::uint32_t index = 0; index < 3; ++index) {
    ExpectSent(index);
  }
  EXPECT_EQ(HostBursts(nic(0)), 0);
  EXPECT_GT(nic(0).Count("nic_memory_reads"), 0);
}

TEST_F(FirmwareWorkTest, ReceivesMessagesAndImmediateData) {
  Start();
  const Bytes message = RandomBytes(1500);
  Call("receive", {7, 2000});
  Call("receive", {0, 0});
  Call("receive", {0, 0});

  peer_->PostSend(message);
  peer_->Post({.opcode = Opcode::kSendWithImmediate, .immediate = 11});
  peer_->Post({.opcode = Opcode::kWriteWithImmediate, .immediate = 12});

  const CoreCompletion first = firmware_->AwaitCompletion();
  EXPECT_EQ(first.kind, SKERRY_RECEIVED);
  EXPECT_EQ(first.length, message.size());
  EXPECT_EQ(first.user_data, 77);
  EXPECT_EQ(first.qp, firmware_->qp->handle());
  EXPECT_EQ(Read(firmware_->buffer, 7, message.size()), message);
  const CoreCompletion second = firmware_->AwaitCompletion();
  EXPECT_EQ(std::pair(second.kind, second.immediate),
            std::pair(0U + SKERRY_RECEIVED_WITH_IMMEDIATE, 11U));
  const CoreCompletion third = firmware_->AwaitCompletion();
  EXPECT_EQ(std::pair(third.kind, third.immediate),
            std::pair(0U + SKERRY_WRITTEN_WITH_IMMEDIATE, 12U));
  EXPECT_EQ(third.index, 2);
}

TEST_F(FirmwareWorkTest, AReceiveThatWasPostedBeforeConnectingTakesTheFirstMessage) {
  Exercises firmware(nic(0));
  Side peer(nic(1), {.rnr_retry = 0});
  firmware.Use(Must(firmware.program.CreateQueuePair(nic(0).domain(), firmware.cq)));
  firmware.Call("receive", {0, 8});

  Must(firmware.qp->queue_pair().Connect(peer.endpoint(), {.mtu = Mtu::k1024}));
  peer.ConnectTo(firmware.qp->queue_pair().endpoint());
  peer.PostSend(RandomBytes(8));

  EXPECT_THAT(peer.TakeCompletions(1), testing::ElementsAre(CompletedOk()));
}

TEST_F(FirmwareWorkTest, WritesReadsAndAdds) {
  Start();
  const Bytes message = Fill(0, 1100);
  const std::size_t counter = peer_->ReserveCounter(1ULL << 33);
  peer_->PostReceive(0);

  Call("write", {20'001, 0, message.size(), 0});
  Call("write", {30'000, 1, 9, 5});
  Call("read", {4093, 20'001, message.size()});
  Call("fetch_add", {8192, counter, 1ULL << 35});

  for (std::uint32_t index = 0; index < 4; ++index) {
    ExpectSent(index);
  }
  EXPECT_THAT(peer_->memory().subspan(30'000, 9), ElementsAreArray(&message[1], 9));
  EXPECT_EQ(peer_->AwaitCompletion().value().immediate, 5);
  EXPECT_EQ(Read(firmware_->buffer, 4093, message.size()), message);
  EXPECT_EQ(Must(firmware_->buffer.Load<std::uint64_t>(8192)), 1ULL << 33);
  EXPECT_EQ(peer_->Load(counter), (1ULL << 33) + (1ULL << 35));
}

TEST_F(FirmwareWorkTest, HoldsWorkBackUntilItIsFlushedAndDefersItsReport) {
  Start();
  for (int i = 0; i < 3; ++i) {
    peer_->PostReceive(8);
  }

  Call("send", {0, 8, SKERRY_DEFER_REPORT});
  Call("send", {0, 8, SKERRY_DEFER_REPORT});
  EXPECT_THAT(peer_->TakeCompletions(), SizeIs(0));
  Call("flush");
  EXPECT_THAT(peer_->TakeCompletions(), SizeIs(2));
  EXPECT_EQ(Call("has_completion"), 0);
  Call("send", {0, 8, SKERRY_FLUSH});

  ExpectSent(2);
  EXPECT_EQ(Call("has_completion"), 0);
}

TEST_F(FirmwareWorkTest, RefusesWhatDoesNotFitAndStaysUsable) {
  Start({.send_depth = 2, .receive_depth = 1});
  constexpr std::uint64_t kEnd = Exercises::kBufferBytes;

  EXPECT_EQ(Call("send", {kEnd - 7, 8, 0}), SKERRY_OUT_OF_RANGE);
  EXPECT_EQ(Call("send", {UINT64_MAX, 8, 0}), SKERRY_OUT_OF_RANGE);
  EXPECT_EQ(Call("send_inline", {0, 33}), SKERRY_OUT_OF_RANGE);
  EXPECT_EQ(Call("read", {0, peer_->region().size(), 1}), SKERRY_OUT_OF_RANGE);
  EXPECT_EQ(Call("receive", {kEnd, 1}), SKERRY_OUT_OF_RANGE);
  EXPECT_EQ(Call("copy", {0, 0, 0, 1}), SKERRY_WRONG_QUEUE);
  EXPECT_EQ(Call("receive", {0, 1}), SKERRY_POSTED);
  EXPECT_EQ(Call("receive", {0, 1}), SKERRY_QUEUE_FULL);
  EXPECT_EQ(Call("write", {0, 0, 8, 0}), SKERRY_POSTED);
  EXPECT_EQ(Call("write", {0, 0, 8, 0}), SKERRY_POSTED);
  EXPECT_EQ(Call("write", {0, 0, 8, 0}), SKERRY_QUEUE_FULL);
  ExpectSent(0);
  EXPECT_EQ(Call("write", {0, 0, 8, 0}), SKERRY_POSTED);

  QueuePair& from_host = firmware_->qp->queue_pair();
  EXPECT_EQ(from_host.PostSend({.opcode = Opcode::kSend}).status, PostStatus::kWrongState);
  EXPECT_EQ(from_host.PostReceive(ReceiveRequest{}).status, PostStatus::kWrongState);
  EXPECT_THAT(Refusal(from_host.Modify(QpState::kReset), ErrorCode::kUnsupported),
              HasSubstr("reset"));
}

TEST_F(FirmwareWorkTest, IsShownAFailureEvenOfADeferredRequest) {
  Start();
  Call("receive", {0, 8});
  peer_->PostReceive(1);

  Call("send", {0, 8, SKERRY_FLUSH | SKERRY_DEFER_REPORT});

  const CoreCompletion failure = firmware_->AwaitCompletion();
  EXPECT_EQ(failure.kind, SKERRY_SEND_FAILED);
  EXPECT_EQ(failure.status, static_cast<int>(CompletionStatus::kRemoteInvalidRequest));
  EXPECT_EQ(firmware_->AwaitCompletion().kind, SKERRY_RECEIVE_FAILED);
}

TEST_F(FirmwareWorkTest, SignalsARemoteEventOverManyLapsWithNoReport) {
  Exercises here(nic(0));
  Exercises there(nic(1));
  here.Use(Must(here.program.CreateQueuePair(nic(0).domain(), here.cq, {.send_depth = 4})));
  there.Use(Must(there.program.CreateQueuePair(nic(1).domain(), there.cq)));
  Must(skerry::Connect(here.qp->queue_pair(), there.qp->queue_pair()));
  const MemoryRegion exported = Must(there.event.Export(nic(1).domain()));
  here.UseRemote(exported.remote());

  here.Call("set_remote", {1ULL << 50});
  EXPECT_EQ(here.AwaitCompletion().kind, SKERRY_SENT);
  EXPECT_EQ(here.Call("add_remote_unreported", {300, 3}), 0);

  EXPECT_EQ(Must(there.event.Wait((1ULL << 50) + 900, kPatience)), (1ULL << 50) + 900);
  EXPECT_EQ(nic(0).Count("cq_overruns"), 0);
}

TEST_F(FirmwareWorkTest, CopiesToAndFromHostMemoryThatNoPeerMayTouch) {
  Exercises firmware(nic());
  const MemoryRegion host = nic().Allocate(20'000, {});
  const Bytes original = RandomBytes(9000);
  std::ranges::copy(original, host.bytes().begin());
  firmware.Use(Must(firmware.program.CreateCopyQueue(nic().domain(), firmware.cq, 1, 9)));
  firmware.UseRemote(host.remote());

  for (std::uint64_t lap = 0; lap < 5; ++lap) {
    EXPECT_EQ(firmware.Call("copy", {0, 5, 0, original.size()}), SKERRY_POSTED);
    EXPECT_EQ(firmware.AwaitCompletion().kind, SKERRY_COPIED);
    EXPECT_EQ(firmware.Call("copy", {1, 10'000 + lap, 5, original.size()}), SKERRY_POSTED);
    EXPECT_EQ(firmware.AwaitCompletion().length, original.size());
    EXPECT_THAT(host.bytes().subspan(10'000 + lap, original.size()), ElementsAreArray(original));
  }
  EXPECT_EQ(firmware.Call("send", {0, 1, 0}), SKERRY_WRONG_QUEUE);
}

TEST_F(FirmwareWorkTest, NoWakeUpIsLostWheneverAMessageLands) {
  constexpr int kMessages = 300;  // More than two laps of the completion queue.
  Start({.receive_depth = 16});
  for (int i = 0; i < 16; ++i) {
    Call("receive", {0, 64});
  }
  peer_->PostSend({});
  Settle();
  const NicThread thread = Must(firmware_->program.CreateThread("count_messages", 100));
  Must(thread.NotifyOn(firmware_->cq));

  // Each second message lands one cycle later in the activation that the first began.
  for (int pair = 0; pair < kMessages / 2; ++pair) {
    peer_->PostSend({});
    RunFor(900ns + pair * 4ns);
    peer_->PostSend({});
    Settle();
    peer_->TakeCompletions();
    ASSERT_EQ(Must(firmware_->event.Get()), 2 * pair + 3);
  }
}

TEST_F(FirmwareWorkTest, CompletionsKeepTheWatchdogAwayUntilTheyStop) {
  Start({}, {.watchdog = 20us});
  Call("receive", {0, 64});
  Must(firmware_->program.Launch("poll_for_ever", {}));

  for (int i = 0; i < 8; ++i) {
    peer_->PostSend({});
    RunFor(12us);
  }
  Must(firmware_->program.Check());
  RunFor(15us);

  const ProgramFault fault = Must(firmware_->program.QueryFault()).value();
  EXPECT_EQ(fault.cause, FaultCause::kWatchdog);
  EXPECT_EQ(fault.entry, "poll_for_ever");
}

}  // namespace
}  // namespace skerry::cosim
