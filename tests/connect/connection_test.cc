// Requests, counters, barriers and words between two connected ends, and how they end.

#include <algorithm>
#include <cstddef>
#include <deque>
#include <random>
#include <span>
#include <vector>

#include "tests/connect/fixture.h"

namespace skerry::conn {
namespace {

using Bytes = std::vector<std::byte>;
using enum ErrorCode;

Bytes Copy(std::span<const std::byte> bytes) { return {bytes.begin(), bytes.end()}; }

class ConnectionTest : public TwoMapsTest {
 protected:
  // Returns what the buffer then holds.
  Bytes Scramble(Connection& connection) {
    std::ranges::generate(connection.buffer(),
                          [this] { return static_cast<std::byte>(random_()); });
    return Copy(connection.buffer());
  }

  std::size_t Below(std::size_t limit) { return random_() % limit; }

  std::mt19937 random_{1};
};

TEST_F(ConnectionTest, WritesAndReadsMoveOnlyTheBytesAtTheirOffsets) {
  auto [alice, bob] = Connect(12'000, 9000);
  Bytes here = Scramble(alice);
  Bytes there = Scramble(bob);
  std::copy_n(&here[3], 5000, &there[4000]);
  std::copy_n(&there[11], 3000, &here[9000]);

  Must(alice.PostWrite({.local_offset = 3, .remote_offset = 4000, .length = 5000}));
  Must(alice.PostRead({.local_offset = 9000, .remote_offset = 11, .length = 3000}));
  Must(alice.Await({.acknowledged = 2}));

  EXPECT_EQ(Copy(alice.buffer()), here);
  EXPECT_EQ(Copy(bob.buffer()), there);
}

TEST_F(ConnectionTest, EachKindOfRequestMovesItsCountersAtBothEnds) {
  auto [alice, bob] = Connect();
  const auto expect = [&](const Result<void>& posted, Counters at_alice, Counters at_bob) {
    Must(posted);
    Barrier(alice, bob);
    EXPECT_EQ(alice.counters(), at_alice);
    EXPECT_EQ(bob.counters(), at_bob);
    alice.ClearAll();
    bob.ClearAll();
  };

  for (const std::size_t length : {0, 100}) {
    expect(alice.PostWrite({0, 0, length}), {.sent = 1, .acknowledged = 1}, {.landed = 1});
    expect(alice.PostRead({0, 0, length}), {.landed = 1, .acknowledged = 1}, {.sent = 1});
    expect(bob.PostSend(0, length), {.landed = 1}, {.sent = 1, .acknowledged = 1});
  }
  expect(alice.PostParameters(ParameterMessage({1, 2, 3})), {.sent = 1, .acknowledged = 1},
         {.landed = 1});
  expect(alice.PostWrite({0, 0, 8}, {.last = false}), {}, {});
  expect(alice.PostRead({0, 0, 8}, {.last = false}), {}, {});
  expect(alice.PostWrite({8, 8, 8}), {.sent = 1, .acknowledged = 1}, {.landed = 1});
}

TEST_F(ConnectionTest, AWriteIsCountedOnlyOnceAllItsPartsHaveLanded) {
  auto [alice, bob] = Connect(1 << 16, 1 << 16);
  const Bytes message = Scramble(alice);

  Must(alice.PostWrite({0, 0, 1 << 15}, {.last = false}));
  Must(alice.PostWrite({1 << 15, 1 << 15, 1 << 15}));
  for (int polls = 0; Must(bob.Poll()).landed == 0; ++polls) {
    ASSERT_LT(polls, 1000);
  }

  EXPECT_EQ(Copy(bob.buffer()), message);
}

TEST_F(ConnectionTest, ATargetThatMakesNoCallServesAndCountsAnyNumberOfRequests) {
  alices_options_.send_depth = 8;
  bobs_options_.inbox_depth = 1;
  auto [alice, bob] = Connect();

  for (int i = 0; i < 300; ++i) {
    Must(i % 10 == 0 ? alice.PostRead({0, 0, 8}) : alice.PostWrite({8, 8, 8}));
  }
  Must(alice.Drain());

  EXPECT_EQ(Must(bob.Poll()), (Counters{.landed = 270, .sent = 30}));
}

TEST_F(ConnectionTest, EachCounterIsClearedAloneAndForOneConnection) {
  auto [alice, bob] = Connect();
  Must(alices_->Add(8, 64));
  Must(bobs_->Add(8, 64));
  Connection& other = Meet(8).alice;
  for (Connection* connection : {&alice, &other}) {
    Must(connection->PostWrite({0, 0, 8}));
    Must(connection->PostWrite({0, 0, 8}));
    Must(connection->PostRead({8, 8, 8}));
  }
  fabric_->RunFor(20us);

  alice.Clear(CounterKind::kLanded);
  EXPECT_EQ(Must(alice.Poll()), (Counters{.sent = 2, .acknowledged = 3}));
  alice.Clear(CounterKind::kAcknowledged);
  EXPECT_EQ(Must(alice.Poll()), (Counters{.sent = 2}));
  alice.Clear(CounterKind::kSent);
  EXPECT_EQ(Must(alice.Poll()), Counters{});
  EXPECT_EQ(Must(other.Poll()), (Counters{1, 2, 3}));
}

TEST_F(ConnectionTest, AClearingRequestIsTheFirstThatCountsAsAcknowledged) {
  auto [alice, bob] = Connect();
  Must(alice.PostWrite({0, 0, 8}));
  Must(alice.Drain());
  Must(alice.PostWrite({0, 0, 8}));

  Must(alice.PostSend(0, 8, {.clear_acknowledged = true}));
  EXPECT_EQ(alice.counters(), (Counters{.sent = 1}));
  Must(alice.PostWrite({0, 0, 8}));
  Must(alice.Drain());

  EXPECT_EQ(alice.counters(), (Counters{.sent = 4, .acknowledged = 2}));
}

TEST_F(ConnectionTest, ARefusedRequestIsNamedAndChangesNothing) {
  bobs_options_.max_send_bytes = 64;
  auto [alice, bob] = Connect(200, 100);
  Must(alice.PostWrite({100, 0, 100}));
  Must(alice.Drain());
  int frames = 0;
  fabric_->SetScript([&](auto&&...) { ++frames; });
  const PostOptions clear{.clear_acknowledged = true};

  for (const auto& [outcome, words] : std::vector<std::pair<Result<void>, std::string>>{
           {alice.PostWrite({101, 0, 100}, clear),
            "connection 7: 100 bytes at offset 101 do not fit this end's buffer of 200 bytes"},
           {alice.PostWrite({0, 1, 100}, clear), "the peer's buffer of 100 bytes"},
           {alice.PostWrite({0, 101, 0}, clear), "the peer's buffer"},
           {alice.PostWrite({2, 2, SIZE_MAX}, clear), "this end's buffer"},
           {alice.PostRead({0, SIZE_MAX, 2}, clear), "the peer's buffer"},
           {alice.PostRead({200, 0, 1}, clear), "this end's buffer"},
           {alice.PostSend(199, 2, clear), "this end's buffer"},
           {alice.PostSend(0, 65, clear), "65 bytes exceeds the peer's max_send_bytes of 64"},
           {alice.PostSend(0, 1, {.clear_acknowledged = true, .last = false}), "`last`"}}) {
    EXPECT_TRUE(FailsWith(outcome, kInvalidArgument, words));
  }

  fabric_->RunFor(10us);
  fabric_->SetScript(nullptr);
  EXPECT_EQ(frames, 0);
  Must(alice.PostSend(136, 64));
  Must(alice.Drain());
  EXPECT_EQ(alice.counters(), (Counters{.sent = 2, .acknowledged = 2}));
}

TEST_F(ConnectionTest, SendsAndParametersShareTheInboxInOrder) {
  auto [alice, bob] = Connect();
  const Bytes source = Scramble(alice);
  const std::vector<ParameterMessage> calls{ParameterMessage({1, 2, 3, 4, 5, 6, 7, ~0UL}),
                                            ParameterMessage({9, 8, 7, 6, 5, 4, 3}),
                                            ParameterMessage({1, 1, 2})};
  Must(alice.PostSend(5, 4096));
  for (const ParameterMessage& call : calls) {
    Must(alice.PostParameters(call));
  }

  EXPECT_TRUE(FailsWith(bob.ReceiveParameters(), kInvalidArgument, "64 bytes, not 4096"));
  EXPECT_EQ(Must(bob.Receive()), Copy(std::span(source).subspan(5, 4096)));
  for (const ParameterMessage& call : calls) {
    EXPECT_EQ(Must(bob.ReceiveParameters()), call);
  }
  EXPECT_TRUE(FailsWith(bob.Receive(0ms), kTimeout, "waited 0 s for a message"));
}

TEST_F(ConnectionTest, AFullInboxHoldsTheSenderBackAndLosesNothing) {
  bobs_options_.inbox_depth = 2;
  auto [alice, bob] = Connect();
  for (std::uint64_t i = 0; i < 5; ++i) {
    Must(alice.PostParameters(ParameterMessage({i, i, i})));
  }
  Must(alice.Await({.acknowledged = 2}));
  fabric_->RunFor(50us);

  EXPECT_TRUE(FailsWith(alice.Drain(0ms), kTimeout, "is the peer's inbox full?"));
  EXPECT_TRUE(FailsWith(bob.Await({.landed = 3}, 0ms), kTimeout, "They are {landed 2,"));
  for (std::uint64_t i = 0; i < 5; ++i) {
    EXPECT_EQ(Must(bob.ReceiveParameters()), ParameterMessage({i, i, i}));
  }
  Must(alice.Drain());
}

TEST_F(ConnectionTest, ABarrierWaitsForThePeerAndMayBeTriedAgain) {
  auto [alice, bob] = Connect();
  const Bytes message = Scramble(alice);
  Must(alice.PostWrite({0, 0, message.size()}));
  Barrier(alice, bob);
  EXPECT_EQ(Copy(bob.buffer()), message);

  EXPECT_TRUE(FailsWith(alice.Barrier(20ms), kTimeout, "waited 0.02 s for the peer's barrier"));
  EXPECT_TRUE(FailsWith(alice.Barrier(0ms), kTimeout, "barrier"));
  Must(bob.Barrier());
  EXPECT_TRUE(FailsWith(bob.Barrier(20ms), kTimeout, "barrier"));
  Must(alice.Barrier());
  Barrier(alice, bob);
}

TEST_F(ConnectionTest, WordsKeepTheirOrderAcrossABarrierAndPushBack) {
  auto [alice, bob] = Connect();
  for (std::uint32_t i = 0; i < 1024; ++i) {
    Must(alice.SendWord(~i));
  }
  EXPECT_TRUE(FailsWith(alice.SendWord(0, 0ms), kTimeout, "the peer to take a word"));
  Barrier(alice, bob);

  for (std::uint32_t i = 0; i < 1030; ++i) {
    ASSERT_EQ(Must(bob.ReceiveWord()), ~i);
    Must(alice.SendWord(~(i + 1024)));
  }
  EXPECT_TRUE(FailsWith(alice.ReceiveWord(0ms), kTimeout, "a word"));
}

TEST_F(ConnectionTest, CloseCompletesTheRequestsOfBothEnds) {
  auto [alice, bob] = Connect();
  const Bytes message = Scramble(alice);
  Must(alice.PostWrite({0, 0, message.size()}));
  auto closed = Meanwhile([&end = alice] { return end.Close(); });

  EXPECT_TRUE(FailsWith(bob.Await({.landed = 2}), kIo, "the peer is closing"));
  Must(bob.PostParameters(ParameterMessage({1, 2, 3})));
  Must(bob.Close());
  Must(closed.get());

  EXPECT_EQ(Copy(bob.buffer()), message);
  EXPECT_EQ(Must(alice.ReceiveParameters()), ParameterMessage({1, 2, 3}));
  EXPECT_FALSE(alice.connected());
  EXPECT_TRUE(FailsWith(alice.PostWrite({0, 0, 1}), kWrongState, "it is closed"));
  Must(alice.Close());
}

TEST_F(ConnectionTest, APeerThatIsGoneFailsEveryCallButWhatItSentRemains) {
  auto [alice, bob] = Connect();
  Must(bob.PostWrite({0, 0, 8}));
  Must(bob.PostParameters(ParameterMessage({1, 2, 3})));
  Must(bob.SendWord(42));
  Must(bob.Drain());
  Must(bobs_->Remove(7));
  const std::string gone = "connection 7: the peer closed the connection";

  EXPECT_TRUE(FailsWith(alice.Await({.landed = 3}), kIo, gone));
  EXPECT_EQ(Must(alice.Poll()), (Counters{.landed = 2}));
  EXPECT_EQ(Must(alice.ReceiveParameters()), ParameterMessage({1, 2, 3}));
  EXPECT_EQ(Must(alice.ReceiveWord()), 42);
  EXPECT_TRUE(FailsWith(alice.Poll(), kIo, gone));
  EXPECT_TRUE(FailsWith(alice.Receive(), kIo, gone));
  EXPECT_TRUE(FailsWith(alice.ReceiveWord(), kIo, gone));
  EXPECT_TRUE(FailsWith(alice.SendWord(1), kIo, gone));
  EXPECT_TRUE(FailsWith(alice.PostWrite({0, 0, 1}), kIo, gone));
  EXPECT_TRUE(FailsWith(alice.Barrier(), kIo, gone));
  EXPECT_TRUE(FailsWith(alice.Close(), kIo, gone));

  Must(alices_->Remove(7));
  auto [new_alice, new_bob] = Connect();
  Must(new_alice.PostWrite({0, 0, 8}));
  Barrier(new_alice, new_bob);
  EXPECT_EQ(new_bob.counters(), (Counters{.landed = 1}));
}

TEST_F(ConnectionTest, ADeadLinkFailsTheWaitsOfBothEnds) {
  auto [alice, bob] = Connect();
  Must(fabric_->SetFaults({.loss = 1}));

  Must(alice.PostWrite({0, 0, 8}));

  EXPECT_TRUE(FailsWith(alice.Barrier(), kIo, "the peer's NIC did not answer"));
  EXPECT_TRUE(FailsWith(bob.Barrier(), kIo, "the peer failed: a WRITE completed with the status"));
  EXPECT_EQ(alice.counters(), Counters{});
}

TEST_F(ConnectionTest, EndsWithOtherMtusAndReadDepthsAgree) {
  alices_options_.transport.local_address = 0;  // IPv6.
  bobs_options_.transport = {.mtu = Mtu::k256, .timeout = 4, .max_reads_in = 1, .local_address = 0};
  auto [alice, bob] = Connect();
  const Bytes source = Scramble(bob);

  for (std::size_t offset = 0; offset < source.size(); offset += 1024) {
    Must(alice.PostRead({offset, offset, 1024}));
  }
  Must(alice.Drain());

  EXPECT_EQ(Copy(alice.buffer()), source);
  EXPECT_EQ(alice.remote().ip, bobs_nic_.addresses()[0].ip);
}

// A buffer's first quarter never changes. The peer WRITEs to the second, and READs land in the
// third.
TEST_F(ConnectionTest, ARandomMixOnALossyLinkMatchesAModelAndCountsEachMessageOnce) {
  constexpr std::size_t kQuarter = 8192;
  alices_options_.send_depth = 4;
  alices_options_.transport.mtu = Mtu::k1024;
  auto [alice, bob] = Connect(4 * kQuarter, 4 * kQuarter);
  struct Model {
    Connection& connection;
    Bytes buffer;
    Counters counters{};
    std::deque<Bytes> inbox{};
  };
  std::vector<Model> ends{{alice, Scramble(alice)}, {bob, Scramble(bob)}};
  Must(fabric_->SetFaults({.loss = 0.03, .duplication = 0.02, .reordering = 0.02}));

  for (int round = 0; round < 8; ++round) {
    for (int i = 0; i < 30; ++i) {
      const std::size_t side = Below(2);
      Model& self = ends[side];
      Model& peer = ends[1 - side];
      const std::size_t length = Below(4097);
      const std::size_t from = Below(kQuarter - length);
      const std::size_t to = kQuarter + Below(kQuarter - length);
      const std::size_t kind = Below(3);
      if (kind == 0) {
        Must(self.connection.PostWrite({from, to, length}));
        std::copy_n(&self.buffer[from], length, &peer.buffer[to]);
      } else if (kind == 1) {
        Must(self.connection.PostSend(from, length));
        peer.inbox.push_back(Copy({&self.buffer[from], length}));
      } else {
        Must(self.connection.PostRead({kQuarter + to, from, length}));
        std::copy_n(&peer.buffer[from], length, &self.buffer[kQuarter + to]);
      }
      ++self.counters.acknowledged;
      ++(kind == 2 ? peer : self).counters.sent;
      ++(kind == 2 ? self : peer).counters.landed;
    }
    Barrier(alice, bob);
    for (Model& end : ends) {
      ASSERT_EQ(end.connection.counters(), end.counters);
      ASSERT_EQ(Copy(end.connection.buffer()), end.buffer);
      for (; !end.inbox.empty(); end.inbox.pop_front()) {
        ASSERT_EQ(Must(end.connection.Receive(0ms)), end.inbox.front());
      }
    }
  }
  EXPECT_GT(Must(alices_nic_.ReadCounter("tx_resent")), 0);
}

}  // namespace
}  // namespace skerry::conn
