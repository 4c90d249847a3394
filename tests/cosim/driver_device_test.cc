#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <array>
#include <vector>

#include "driver/skerry.h"
#include "hw/abi/abi.h"
#include "tests/support/matchers.h"
#include "tests/support/two_nics.h"

namespace skerry::cosim {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

using DriverDeviceTest = TwoNicsTest;

TEST_F(DriverDeviceTest, AnEndlessWaitForNothingEndsAndLeavesTheDeviceUsable) {
  auto [alice, bob] = Connect();

  EXPECT_FALSE(alice.cq().Wait(std::chrono::nanoseconds::max()));

  alice.PostWrite(RandomBytes(8), bob.remote_buffer());
  EXPECT_THAT(alice.cq().Wait(std::chrono::nanoseconds::max()), CompletedOk());
}

TEST_F(DriverDeviceTest, ARefusedConnectionChangesNeitherQueuePair) {
  auto [alice, bob] = Connect();
  Side fresh(nic(0), {});
  Side unreliable(nic(1), {.service = Service::kUnreliable});

  const Result<void> to_other_service = skerry::Connect(fresh.qp(), unreliable.qp());
  const Result<void> to_connected = skerry::Connect(fresh.qp(), bob.qp());

  ASSERT_FALSE(to_other_service.ok());
  EXPECT_EQ(to_other_service.error().code(), ErrorCode::kInvalidArgument);
  ASSERT_FALSE(to_connected.ok());
  EXPECT_EQ(to_connected.error().code(), ErrorCode::kWrongState);
  EXPECT_EQ(fresh.QueryState(), QpState::kReset);
}

TEST_F(DriverDeviceTest, ParameterMessagesArriveAs64ByteSendsWithZerosBehindTheirWords) {
  auto [alice, bob] = Connect();
  const std::array messages{ParameterMessage({1, 2, 3, 4, 5, 6, 7, 0x0102'0304'0506'0708}),
                            ParameterMessage({9, 10, 11, 12, 13, 14, 15}),
                            ParameterMessage({16, 17, 18})};
  for (std::size_t index = 0; index < messages.size(); ++index) {
    bob.PostReceive(100, 100 * index);
    Must(alice.qp().PostParameters(messages[index], index));
  }

  const auto received = CompletedOk({.opcode = Opcode::kReceive, .length = 64});
  ASSERT_THAT(bob.TakeCompletions(3), ElementsAre(received, received, received));
  const auto words_at = [memory = bob.memory()](std::size_t offset) {
    return Must(ParameterMessage::FromBytes(memory.subspan(offset, 64))).words();
  };
  EXPECT_THAT(words_at(0), ElementsAre(1, 2, 3, 4, 5, 6, 7, 0x0102'0304'0506'0708));
  EXPECT_THAT(words_at(100), ElementsAre(9, 10, 11, 12, 13, 14, 15, 0));
  EXPECT_THAT(words_at(200), ElementsAre(16, 17, 18, 0, 0, 0, 0, 0));
  const Packet first = wire().RequestsFrom(alice).at(0);
  EXPECT_EQ(first.opcode, kSendOnly);
  EXPECT_EQ(first.payload.at(56), std::byte{0x08});
}

TEST_F(DriverDeviceTest, EncodedEndpointsAreAllThatAWriteNeeds) {
  Side alice(nic(0), {});
  Side bob(nic(1), {});
  const Endpoint remote = Must(Endpoint::Decode(bob.qp().endpoint(bob.region()).Encode()));
  Endpoint local = alice.qp().endpoint();
  local.psn = Psn{0xFFFFFF};
  Must(alice.qp().Connect(local, remote));
  Must(bob.qp().Connect(Must(Endpoint::Decode(local.Encode()))));

  const Bytes message = RandomBytes(5000);
  alice.PostWrite(message, remote.buffer.At(10));

  EXPECT_THAT(alice.AwaitCompletion(), CompletedOk());
  EXPECT_THAT(bob.memory(), HoldsOnly(message, 10));
  EXPECT_EQ(wire().log().at(0).packet.psn, Psn{0xFFFFFF});
}

TEST_F(DriverDeviceTest, AChainRingsOneDoorbellAndItsRequestsBeforeABadOneRun) {
  auto [alice, bob] = Connect();
  std::vector chain(20, SendRequest{.opcode = Opcode::kWrite, .signalled = false});
  chain[17] = {.id = 17, .opcode = Opcode::kWrite};
  chain[18] = {.id = 18, .opcode = Opcode::kReceive};

  const PostResult result = alice.qp().PostSend(chain);
  Settle();

  EXPECT_EQ(result.failed_id, 18U);
  EXPECT_EQ(nic(0).Count("doorbells"), 1U);
  EXPECT_EQ(nic(1).Count("rx_requests"), 18U);
  EXPECT_THAT(alice.TakeCompletions(1), ElementsAre(CompletedOk({.id = 17})));
}

// Rings of one entry, and rings that are exactly full whenever the driver allows.
TEST_F(DriverDeviceTest, QueuesThatAreJustDeepEnoughNeverOverflow) {
  for (const std::uint32_t depth : {1, 16}) {
    SCOPED_TRACE(depth);
    const QueuePairOptions options{.send_depth = depth,
                                   .receive_depth = depth,
                                   .max_send_sges = 2,
                                   .max_inline_bytes = 0,
                                   .first_index = 0xFFF5};
    const CompletionQueueOptions cq_options{.depth = depth, .first_index = 0x3FFF5};
    CompletionQueue sends = Must(CompletionQueue::Create(nic(0).device(), cq_options));
    CompletionQueue receives = Must(CompletionQueue::Create(nic(1).device(), cq_options));
    QueuePair alice = Must(QueuePair::Create(nic(0).domain(), sends, options));
    QueuePair bob = Must(QueuePair::Create(nic(1).domain(), receives, options));
    Must(skerry::Connect(alice, bob, {.min_rnr_timer = 1}));

    for (std::uint64_t posted = 0, done = 0; done < 60; ++done) {
      for (; posted < done + depth; ++posted) {
        Must(bob.PostReceive({.id = posted}));
        Must(alice.PostSend({.id = posted}));
      }
      ASSERT_THAT(receives.Wait(kPatience), CompletedOk({.id = done}));
      ASSERT_THAT(sends.Wait(kPatience), CompletedOk({.id = done}));
    }
  }
  EXPECT_EQ(nic(0).Count("bad_send_doorbells") + nic(1).Count("bad_receive_doorbells"), 0U);
  EXPECT_EQ(nic(0).Count("cq_overruns") + nic(1).Count("cq_overruns"), 0U);
}

TEST_F(DriverDeviceTest, TheLargestQueuesWork) {
  const DeviceLimits& limits = nic(0).device().limits();
  CompletionQueue cq =
      Must(CompletionQueue::Create(nic(0).device(), {.depth = limits.completion_queue_depth}));
  QueuePair qp = Must(QueuePair::Create(nic(0).domain(), cq,
                                        {.send_depth = limits.send_depth,
                                         .receive_depth = limits.receive_depth,
                                         .max_send_sges = limits.send_sges,
                                         .max_receive_sges = limits.receive_sges,
                                         .max_inline_bytes = limits.inline_bytes,
                                         .max_reads_in = limits.reads}));
  Side bob(nic(1), {});
  bob.ConnectTo(qp.endpoint());
  Must(qp.Connect(bob.qp().endpoint()));

  Must(qp.PostReceive(std::vector(limits.receive_depth, ReceiveRequest{.id = 1})));
  bob.PostSend({});
  EXPECT_THAT(cq.Wait(kPatience), CompletedOk({.id = 1}));
  const Bytes message = RandomBytes(limits.inline_bytes);
  Must(qp.PostSend(
      {.id = 2, .opcode = Opcode::kWrite, .inline_data = message, .remote = bob.remote_buffer()}));
  EXPECT_THAT(cq.Wait(kPatience), CompletedOk({.id = 2}));
  EXPECT_THAT(bob.memory(), HoldsOnly(message));
}

TEST_F(DriverDeviceTest, AnArmedQueueWakesASleeperOnceItsCompletionHasLanded) {
  auto [alice, bob] = Connect();
  bob.PostReceive(8);
  bob.PostReceive(8);
  bob.cq().Arm();
  EXPECT_EQ(Must(nic(1).device().WaitForEvent(20us)), std::nullopt);

  const Time posted = Now();
  alice.PostSend(RandomBytes(8));
  EXPECT_EQ(Must(nic(1).device().WaitForEvent(kPatience)),
            (Event{EventKind::kCompletion, bob.cq().id()}));
  EXPECT_LT(Now() - posted, 10us);
  const std::optional<Completion> done = bob.cq().Poll();
  ASSERT_THAT(done, CompletedOk());
  EXPECT_GT(done->timestamp, posted);
  EXPECT_LT(done->timestamp, Must(nic(1).device().ReadClock()));

  alice.PostSend(RandomBytes(8));
  EXPECT_THAT(nic(1).TakeEvents(), IsEmpty());
  bob.cq().Arm();
  EXPECT_THAT(nic(1).TakeEvents(), ElementsAre(Event{EventKind::kCompletion, bob.cq().id()}));
}

TEST_F(DriverDeviceTest, AnEventOutlastsTheDestructionOfAnotherQueuePair) {
  auto [alice, bob] = Connect();
  Side bystander(nic(1), {});
  alice.PostWrite(RandomBytes(8), {0, RemoteKey{0xBAD}});
  ASSERT_THAT(alice.AwaitCompletion(), CompletedWith(kRemoteAccessError));

  Must(bystander.qp().Close());

  EXPECT_THAT(nic(1).TakeEvents(), ElementsAre(Event{EventKind::kQpAccessError, bob.qp().id()}));
  EXPECT_EQ(bob.qp().Modify(QpState::kReadyToSend).error().message(),
            "a queue pair cannot go from error to ready to send");
}

TEST_F(DriverDeviceTest, DestroyingWhatDoesNotExistFailsAndTheNextCreateSucceeds) {
  Side lost(nic(0), {});
  TappedBus& bus = nic(0).bus();
  const abi::QpConfig qp = abi::QpConfig().set_qpn(Raw(lost.qp().number()));
  const abi::KeyConfig key = abi::KeyConfig().set_key(Raw(lost.region().lkey()));
  ASSERT_EQ(bus.Run(abi::Command::kDestroyQp, qp.words), abi::CommandResult::kOk);
  ASSERT_EQ(bus.Run(abi::Command::kDestroyKey, key.words), abi::CommandResult::kOk);
  ASSERT_EQ(bus.Run(abi::Command::kDestroyCq, abi::CqConfig().set_cq(0).words),
            abi::CommandResult::kOk);

  EXPECT_EQ(lost.qp().Close().error().code(), ErrorCode::kNotFound);
  EXPECT_EQ(lost.region().Close().error().code(), ErrorCode::kNotFound);
  EXPECT_EQ(lost.cq().Close().error().code(), ErrorCode::kNotFound);

  auto [alice, bob] = Connect();
  const Bytes message = RandomBytes(100);
  alice.PostWrite(message, bob.remote_buffer());
  EXPECT_THAT(alice.AwaitCompletion(), CompletedOk());
  EXPECT_THAT(bob.memory(), HoldsOnly(message));
}

// The fixture fails a test in which the NIC touches a ring or a region that is gone.
TEST_F(DriverDeviceTest, ObjectsMayBeDestroyedInAnyOrderInMidTransfer) {
  for (int first = 0; first < 4; ++first) {
    auto [alice, bob] = Connect();
    alice.PostWrite(RandomBytes(100'000), bob.remote_buffer());
    alice.PostRead(100'000, bob.remote_buffer(100'000));
    bob.PostWrite(RandomBytes(100'000), alice.remote_buffer(100'000));
    RunFor(2us);
    for (int step = first; step < first + 4; ++step) {
      if (step % 4 == 0) {
        Must(alice.qp().Close());
      } else if (step % 4 == 1) {
        const CompletionQueue dropped = std::move(alice.cq());
      } else {
        Must((step % 4 == 2 ? alice.region() : alice.outbox()).Close());
      }
    }
    Settle();
  }
  EXPECT_GT(nic(0).Count("rx_requests"), 0U);
  EXPECT_EQ(nic(0).Count("dma_read_errors") + nic(0).Count("dma_write_errors"), 0U);
}

}  // namespace
}  // namespace skerry::cosim
