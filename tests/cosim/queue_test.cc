// The life of a queue pair: its states, flushing, reset and reuse, and the commands behind them.

#include <algorithm>

#include "tests/support/matchers.h"
#include "tests/support/transfer.h"
#include "tests/support/two_nics.h"

namespace skerry::cosim {
namespace {

using abi::Command;
using abi::CommandResult;
using testing::ElementsAre;
using testing::IsEmpty;
using testing::SizeIs;

class QueueTest : public TwoNicsTest {
 protected:
  // Requests in flight both ways, with messages open, a gap, READs waiting and timers running.
  void StartTraffic(Side& alice, Side& bob) {
    wire().DropOnce(alice, alice.psn(random().Between(0, 30)));
    for (const auto& [from, to] : {std::pair{&alice, &bob}, std::pair{&bob, &alice}}) {
      Batch batch(*from, *to);
      for (int i = 0; i < 16; ++i) {
        const std::size_t length = random().Between(0, 7000);
        batch.Add(
            {random().Pick(OperationsOf(Service::kReliable)), length, random().Split(length, 3)});
      }
      batch.Post();
    }
    RunFor(Time{random().Between(0, 6000)});
  }

  static void ExpectEveryOperationWorks(Side& alice, Side& bob) {
    for (const auto& [from, to] : {std::pair{&alice, &bob}, std::pair{&bob, &alice}}) {
      Batch batch(*from, *to);
      for (const Opcode opcode : OperationsOf(Service::kReliable)) {
        batch.Add({opcode, 1500});
      }
      ASSERT_TRUE(batch.PostAndFinish());
    }
    EXPECT_THAT(alice.TakeCompletions(), IsEmpty());
    EXPECT_THAT(bob.TakeCompletions(), IsEmpty());
  }
};

TEST_F(QueueTest, AQueuePairAnswersFromReadyToReceiveOnAndSendsFromReadyToSendOn) {
  Side alice(nic(0), {});
  Side bob(nic(1), {});
  alice.ConnectTo(bob.qp().endpoint());
  const QueuePairAttributes attributes = bob.AttributesFor(alice.qp().endpoint());
  Transfer send(alice, bob, {Opcode::kSend, 100});

  send.PostRequest();
  Settle();
  Must(bob.qp().Modify(QpState::kInit, attributes));
  send.PostReceive();
  RunFor(150us);
  EXPECT_THAT(wire().From(bob), IsEmpty());
  EXPECT_EQ(nic(1).Count("rx_qp_not_ready"), 2U);

  Must(bob.qp().Modify(QpState::kReadyToReceive, attributes));
  ASSERT_TRUE(send.Finish());
  ASSERT_TRUE(Moves(alice, bob, {Opcode::kRead, 3000}));
  ASSERT_TRUE(Moves(alice, bob, {Opcode::kFetchAdd}));
  EXPECT_EQ(bob.qp().PostSend(SendRequest{}).status, PostStatus::kWrongState);

  Must(bob.qp().Modify(QpState::kReadyToSend, attributes));
  ExpectEveryOperationWorks(alice, bob);
}

TEST_F(QueueTest, TheNicAllowsTheTransitionsOfVerbsAndNoOthers) {
  using enum abi::QpState;
  constexpr std::array kStates = {kReset, kInit, kReadyToReceive, kReadyToSend, kDraining, kError};
  constexpr std::array kDriverStates = {QpState::kReset,          QpState::kInit,
                                        QpState::kReadyToReceive, QpState::kReadyToSend,
                                        QpState::kDraining,       QpState::kError};
  auto [alice, bob] = Connect();
  TappedBus& bus = nic(0).bus();
  abi::QpConfig config = bus.qp_config(alice.qp().number());
  const abi::Path path = bus.path(alice.qp().number());
  const auto move_to = [&](abi::QpState state) {
    return bus.Modify(config.set_state(state), path);
  };

  for (std::size_t from = 0; from < kStates.size(); ++from) {
    for (std::size_t to = 0; to < kStates.size(); ++to) {
      for (const abi::QpState step : std::span(kStates).first(from + 1)) {
        ASSERT_EQ(move_to(step), CommandResult::kOk);
      }
      const auto sends = [](abi::QpState state) {
        return state == kReadyToSend || state == kDraining;
      };
      const bool allowed = kStates[to] == kReset || to == from + 1 ||
                           (kStates[to] == kError && kStates[from] != kReset) ||
                           (to == from && kStates[to] == kInit) ||
                           (sends(kStates[from]) && sends(kStates[to]));

      EXPECT_EQ(move_to(kStates[to]), allowed ? CommandResult::kOk : CommandResult::kBadTransition)
          << "from " << from << " to " << to;
      EXPECT_EQ(alice.QueryState(), kDriverStates[allowed ? to : from]);
    }
  }
}

TEST_F(QueueTest, DestroyingWhatDoesNotExistFailsAndThenCreatingItSucceeds) {
  auto [alice, bob] = Connect();
  TappedBus& bus = nic(0).bus();
  const auto expect_life = [&](Command create, Command destroy,
                               std::span<const std::uint64_t> what) {
    EXPECT_EQ(bus.Run(destroy, what), CommandResult::kNotFound);
    EXPECT_EQ(bus.Run(create, what), CommandResult::kOk);
    EXPECT_EQ(bus.Run(create, what), CommandResult::kExists);
    EXPECT_EQ(bus.Run(destroy, what), CommandResult::kOk);
    EXPECT_EQ(bus.Run(destroy, what), CommandResult::kNotFound);
  };
  abi::QpConfig qp = bus.qp_config(alice.qp().number());
  abi::CqConfig cq = bus.cq_config(qp.send_cq());
  abi::KeyConfig key = bus.key_config(alice.region().lkey());

  expect_life(Command::kCreateQp, Command::kDestroyQp, qp.set_qpn(900).words);
  expect_life(Command::kCreateCq, Command::kDestroyCq, cq.set_cq(900).words);
  expect_life(Command::kCreateKey, Command::kDestroyKey, key.set_key(900 << 8).words);

  EXPECT_EQ(bus.Run(Command::kModifyQp, qp.words), CommandResult::kNotFound);
  EXPECT_EQ(bus.Run(Command::kCreateQp, qp.set_qpn(0x3FFF).words), CommandResult::kOutOfRange);
  EXPECT_EQ(bus.Run(Command::kCreateCq, cq.set_cq(0x3FFF).words), CommandResult::kOutOfRange);
  EXPECT_EQ(bus.Run(Command::kCreateKey, key.set_key(~0U).words), CommandResult::kOutOfRange);
  EXPECT_EQ(bus.Run(Command{15}, {}), CommandResult::kUnknownCommand);
  ExpectEveryOperationWorks(alice, bob);
}

TEST_F(QueueTest, TheErrorStateFlushesBothQueuesInOrderWithOneCompletionEach) {
  auto [alice, bob] = Connect({.timeout = 0, .max_reads_out = 2, .first_index = 0xFFF3});
  wire().DropAll(alice);
  std::vector<std::uint64_t> sends;
  std::vector<std::uint64_t> receives;
  const auto post = [](Side& side, Side& peer, auto& send_ids, auto& receive_ids) {
    Random& random = side.nic().random();
    for (int i = 0; i < 50; ++i) {
      const std::size_t length = random.Between(0, 2000);
      const Transfer transfer(side, peer,
                              {.opcode = random.Pick(OperationsOf(Service::kReliable)),
                               .length = length,
                               .pieces = random.Split(length, random.Between(1, 14)),
                               .signalled = random.OneIn(2)});
      send_ids.push_back(side.Post(transfer.request()));
      receive_ids.push_back(side.PostReceive(10));
    }
  };
  post(alice, bob, sends, receives);
  Settle();
  const std::size_t sent = wire().From(alice).size();

  Must(alice.qp().Modify(QpState::kError));
  post(alice, bob, sends, receives);
  Settle();
  post(alice, bob, sends, receives);

  std::vector<std::uint64_t> flushed_sends;
  std::vector<std::uint64_t> flushed_receives;
  for (const Completion& completion : alice.TakeCompletions(300)) {
    ASSERT_THAT(completion, CompletedWith(kFlushed));
    (IsReceive(completion) ? flushed_receives : flushed_sends).push_back(completion.id);
  }
  EXPECT_EQ(flushed_sends, sends);
  EXPECT_EQ(flushed_receives, receives);
  EXPECT_EQ(nic(0).Count("completions"), 300U);
  EXPECT_THAT(wire().From(alice), SizeIs(sent));
  EXPECT_THAT(nic(0).TakeEvents(), IsEmpty());
}

TEST_F(QueueTest, WheneverTheErrorStateStrikesEveryRequestCompletesOnce) {
  for (int round = 0; round < 24; ++round) {
    SCOPED_TRACE(testing::Message() << "round " << round);
    auto [alice, bob] = Connect({.timeout = 2, .retry_count = 1});
    StartTraffic(alice, bob);
    const std::size_t posted = 2 * 256 - alice.qp().send_room() - alice.qp().receive_room();

    Must(alice.qp().Modify(QpState::kError));

    const auto completions = alice.TakeCompletions(posted);
    ASSERT_THAT(completions, SizeIs(posted));
    for (const bool receives : {false, true}) {
      std::uint64_t last_id = 0;
      bool flushing = false;
      for (const Completion& completion : completions) {
        if (IsReceive(completion) == receives) {
          flushing = flushing || !completion.ok();
          ASSERT_THAT(completion, CompletedWith(flushing ? kFlushed : kSuccess));
          ASSERT_GT(completion.id, std::exchange(last_id, completion.id));
        }
      }
    }
  }
}

TEST_F(QueueTest, AQueuePairInTheErrorStateAnswersNothing) {
  auto [alice, bob] = Connect({.timeout = 1, .retry_count = 0});
  Must(bob.qp().Modify(QpState::kError));

  alice.PostWrite(RandomBytes(8), bob.remote_buffer());

  EXPECT_THAT(alice.AwaitCompletion(), CompletedWith(kRetryExceeded));
  EXPECT_THAT(wire().From(bob), IsEmpty());
  EXPECT_THAT(bob.memory(), Untouched());
}

TEST_F(QueueTest, TheErrorStateEndsTheResponsesToARead) {
  constexpr std::size_t kLength = 1 << 20;
  auto [alice, bob] = Connect({.timeout = 2, .retry_count = 0, .memory_bytes = 2 * kLength});
  alice.PostRead(kLength, bob.remote_buffer());
  RunFor(10us);

  Must(bob.qp().Modify(QpState::kError));

  EXPECT_THAT(alice.AwaitCompletion(), CompletedWith(kRetryExceeded));
  EXPECT_LT(wire().From(bob).size(), kLength / 1024 / 4);
}

TEST_F(QueueTest, AQueuePairThatIsResetInMidTrafficKeepsNothingOfItsConnection) {
  auto [alice, bob] = Connect({.first_index = 0xFFF0});
  for (int round = 0; round < 16; ++round) {
    SCOPED_TRACE(testing::Message() << "round " << round);
    StartTraffic(alice, bob);
    if (round % 2 == 1) {
      alice.PostWrite(RandomBytes(8), {});
      RunFor(Time{random().Between(0, 20'000)});
    }

    for (Side* side : {&alice, &bob}) {
      Must(side->qp().Modify(QpState::kReset));
      std::ranges::fill(side->memory(), kPoison);
    }
    wire().Heal();
    const std::size_t seen = wire().log().size();
    RunFor(300us);
    ASSERT_THAT(wire().log(), SizeIs(seen));
    ASSERT_THAT(alice.memory(), Untouched());
    ASSERT_THAT(bob.memory(), Untouched());

    alice.ConnectTo(bob.qp().endpoint());
    bob.ConnectTo(alice.qp().endpoint());
    ExpectEveryOperationWorks(alice, bob);
    ASSERT_THAT(wire().log()[seen].packet, PacketAt(kWriteFirst, alice.psn()));
    ASSERT_EQ(wire().From(alice).back().msn, OperationsOf(Service::kReliable).size());
    ASSERT_THAT(nic(1).TakeEvents(), IsEmpty());
  }
}

TEST_F(QueueTest, ThePlaceOfAQueuePairDestroyedInMidTrafficServesAnother) {
  // Only one place is free on each NIC. Destruction unmaps the rings, so a late access would show.
  std::vector<QueuePairPool> others;
  for (const int index : {0, 1}) {
    others.push_back(Must(QueuePairPool::Create(nic(index).domain(),
                                                nic(index).device().limits().queue_pairs - 1,
                                                {.send_depth = 1, .receive_depth = 1})));
  }
  for (int round = 0; round < 16; ++round) {
    SCOPED_TRACE(testing::Message() << "round " << round);
    auto [alice, bob] = Connect({.mtu = random().Pick(kMtus)});
    ExpectEveryOperationWorks(alice, bob);
    ASSERT_THAT(wire().NaksFrom(bob), IsEmpty());
    StartTraffic(alice, bob);
  }
}

TEST_F(QueueTest, AReceiveIsRefusedByNameInResetWhenFullAndWithTooManyEntries) {
  Side alice(nic(0), {});
  Side bob(nic(1), {.depth = 2, .receive_sges = 1});
  const std::array two = {bob.region().Slice(0, 8), bob.region().Slice(8, 8)};
  const auto refusal = [&](const std::vector<ReceiveRequest>& chain) {
    const PostResult result = bob.qp().PostReceive(chain);
    return std::pair{result.status, result.failed_id};
  };
  using Refusal = std::pair<PostStatus, std::uint64_t>;

  EXPECT_EQ(refusal({{1, two[0]}}), Refusal(PostStatus::kWrongState, 1));
  alice.ConnectTo(bob.qp().endpoint());
  bob.ConnectTo(alice.qp().endpoint());
  EXPECT_EQ(refusal({{2, two[0]}, {3, two}}), Refusal(PostStatus::kTooManySges, 3));
  EXPECT_EQ(refusal({{4, two[1]}, {5, two[1]}}), Refusal(PostStatus::kQueueFull, 5));

  for (int i = 0; i < 3; ++i) {
    alice.PostSend(RandomBytes(8));
  }
  EXPECT_THAT(bob.TakeCompletions(2), ElementsAre(CompletedOk({.id = 2}), CompletedOk({.id = 4})));
}

TEST_F(QueueTest, QueuesOfAnyDepthCanBeFilledLapAfterLap) {
  for (const std::uint32_t depth : {1, 2, 3, 16, 17}) {
    auto [alice, bob] = Connect({.first_index = 0xFFF9, .depth = depth, .cq = {.depth = depth}});
    for (int lap = 0; lap < 6; ++lap) {
      Batch batch(alice, bob);
      for (std::uint32_t i = 0; i < depth; ++i) {
        batch.Add({Opcode::kSend, 14, random().Split(14, lap % 2 == 0 ? 14 : 1 + i % 14)});
      }
      ASSERT_TRUE(batch.PostAndFinish()) << "depth " << depth;
    }
  }
}

}  // namespace
}  // namespace skerry::cosim
