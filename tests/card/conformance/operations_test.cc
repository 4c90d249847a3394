// Every opcode and service, and how each reports its errors.

#include <array>
#include <cstring>

#include "tests/card/conformance/side.h"

namespace skerry::conformance {
namespace {

// Several packets at any MTU, from one odd address to another.
constexpr std::size_t kLength = kPage + 101;
constexpr std::size_t kFrom = 3;
constexpr std::size_t kTo = kPage - 7;
constexpr std::uint32_t kImmediate = 0x1234'5678;

class OperationsTest : public ConnectedTest {
 protected:
  // Any SEND or WRITE.
  void ExpectToMove(Opcode opcode);

  RemoteBuffer BindWindow(MemoryWindow& window) {
    const Binding binding = window.NextBinding(bob_.region, kTo, 8, {.remote_write = true});
    const Completion bound = bob_.Run({.opcode = Opcode::kBind, .binding = binding});
    EXPECT_TRUE(bound.ok() && bound.opcode == Opcode::kBind) << bound;
    return binding.remote();
  }
  CompletionStatus WriteWord(RemoteAddress target) {
    return alice_
        .Run({.opcode = Opcode::kWrite, .local = alice_.region.Slice(0, 8), .remote = target})
        .status;
  }
};

void OperationsTest::ExpectToMove(Opcode opcode) {
  SCOPED_TRACE(ToString(opcode));
  const bool is_write = opcode == Opcode::kWrite || opcode == Opcode::kWriteWithImmediate;
  const bool has_immediate =
      opcode == Opcode::kSendWithImmediate || opcode == Opcode::kWriteWithImmediate;
  const Bytes message = Refill(std::span(alice_.memory).subspan(kFrom, kLength));
  bob_.Poison();
  if (opcode != Opcode::kWrite) {
    Must(bob_.qp.PostReceive({.id = 2, .local = bob_.region.Slice(is_write ? 0 : kTo, kLength)}));
    Must(bob_.qp.QueryState());  // An unreliable sender must not overtake the receive.
  }

  const Completion sent = alice_.Run({.id = 1,
                                      .opcode = opcode,
                                      .local = alice_.region.Slice(kFrom, kLength),
                                      .remote = bob_.region.remote().At(kTo),
                                      .immediate = kImmediate});

  ASSERT_TRUE(sent.ok() && sent.id == 1 && sent.opcode == opcode) << sent;
  if (opcode != Opcode::kWrite) {
    const Completion received = bob_.Await();
    ASSERT_TRUE(received.ok() && received.id == 2 && received.length == kLength) << received;
    EXPECT_EQ(received.opcode, is_write ? Opcode::kReceiveWriteWithImmediate : Opcode::kReceive);
    EXPECT_EQ(received.immediate, has_immediate ? std::optional(kImmediate) : std::nullopt);
  }
  EXPECT_TRUE(HoldsOnly(bob_.memory, message, kTo));
}

TEST_F(OperationsTest, SendsAndWritesLandWithAndWithoutImmediateData) {
  for (const Opcode opcode :
       {Opcode::kSend, Opcode::kSendWithImmediate, Opcode::kWrite, Opcode::kWriteWithImmediate}) {
    ExpectToMove(opcode);
  }

  const ParameterMessage parameters({7, 8, 9});
  bob_.Poison();
  Must(bob_.qp.PostReceive({.local = bob_.region.whole()}));
  Must(alice_.qp.PostParameters(parameters));
  ASSERT_TRUE(bob_.Await().ok());
  EXPECT_TRUE(HoldsOnly(bob_.memory, parameters.bytes()));
}

TEST_F(OperationsTest, AReadScattersAndAtomicsReturnWhatTheyFound) {
  const Bytes message = Refill(std::span(bob_.memory).subspan(kFrom, kLength));
  const std::array pieces{alice_.region.Slice(kTo, 9), alice_.region.Slice(kTo + 9, kLength - 9)};
  const Completion read = alice_.Run(
      {.opcode = Opcode::kRead, .local = pieces, .remote = bob_.region.remote().At(kFrom)});
  ASSERT_TRUE(read.ok() && read.opcode == Opcode::kRead) << read;
  EXPECT_TRUE(HoldsOnly(alice_.memory, message, kTo));

  const auto first_word = [](const Side& side) {
    std::uint64_t word = 0;
    std::memcpy(&word, side.memory.data(), sizeof word);
    return word;
  };
  const auto run = [&](Opcode opcode, std::uint64_t compare, std::uint64_t operand) {
    const Completion done = alice_.Run({.opcode = opcode,
                                        .local = alice_.region.Slice(0, 8),
                                        .remote = bob_.region.remote().At(0),
                                        .compare = compare,
                                        .swap_or_add = operand});
    EXPECT_TRUE(done.ok() && done.opcode == opcode) << done;
    return first_word(alice_);
  };
  const std::uint64_t start = first_word(bob_);
  EXPECT_EQ(run(Opcode::kFetchAdd, 0, 5), start);
  EXPECT_EQ(run(Opcode::kCompareSwap, start, 1), start + 5);
  EXPECT_EQ(run(Opcode::kCompareSwap, start + 5, 42), start + 5);
  EXPECT_EQ(first_word(bob_), 42);
}

TEST_F(OperationsTest, AWindowWorksFromItsBindUntilEitherEndInvalidatesIt) {
  MemoryWindow window = Must(MemoryWindow::Create(bob_.domain, WindowType::k2));
  const RemoteBuffer first = BindWindow(window);
  const Bytes word = Refill(std::span(alice_.memory).first(8));
  EXPECT_EQ(WriteWord(first.At(0)), CompletionStatus::kSuccess);

  Must(bob_.qp.PostReceive(ReceiveRequest{}));
  EXPECT_TRUE(alice_.Run({.opcode = Opcode::kSendWithInvalidate, .invalidate = first.key}).ok());
  EXPECT_EQ(bob_.Await().invalidated, first.key);

  // A window that is still bound would refuse this.
  const RemoteBuffer second = BindWindow(window);
  EXPECT_TRUE(bob_.Run({.opcode = Opcode::kInvalidate, .invalidate = second.key}).ok());
  Refill(alice_.memory);
  EXPECT_EQ(WriteWord(second.At(0)), CompletionStatus::kRemoteAccessError);
  EXPECT_TRUE(HoldsOnly(bob_.memory, word, kTo));
}

TEST_F(OperationsTest, AnUnreliableConnectionFillsASharedReceiveQueue) {
  SharedReceiveQueue shared = Must(SharedReceiveQueue::Create(bob_.domain, {.depth = 4}));
  Reconnect(alice_.options(), {.service = Service::kUnreliable, .shared_receives = &shared});
  const Bytes message = Refill(std::span(alice_.memory).first(kLength));
  Must(shared.PostReceive({.id = 5, .local = bob_.region.Slice(kTo, kLength)}));
  Must(bob_.qp.QueryState());

  EXPECT_TRUE(alice_.Run({.local = alice_.region.Slice(0, kLength)}).ok());

  const Completion received = bob_.Await();
  ASSERT_TRUE(received.ok() && received.id == 5) << received;
  EXPECT_TRUE(HoldsOnly(bob_.memory, message, kTo));
}

TEST_F(OperationsTest, ADatagramFindsItsPeerAndNamesItsSender) {
  constexpr std::uint32_t kQkey = 0x1111;
  constexpr std::size_t kShort = 200;
  Reconnect({.mtu = alice_.device.mtu(), .qkey = kQkey}, {.service = Service::kDatagram});
  const MacAddress mac = Must(alice_.device.Resolve(bob_.device.ip(), {}, kPatience));
  const AddressHandle address = Must(AddressHandle::Create(alice_.device, {mac, bob_.device.ip()}));
  const Bytes message = Refill(std::span(alice_.memory).first(kShort));
  Must(bob_.qp.PostReceive({.local = bob_.region.whole()}));
  Must(bob_.qp.QueryState());

  Must(alice_.qp.PostSend(
      {.local = alice_.region.Slice(0, kShort), .to = {&address, bob_.qp.number(), kQkey}}));

  const Completion received = bob_.Await();
  ASSERT_TRUE(received.ok() && received.length == kGrhBytes + kShort) << received;
  EXPECT_EQ(received.source.value_or(DatagramSource{}).qpn, alice_.qp.number());
  EXPECT_TRUE(HoldsOnly(std::span(bob_.memory).subspan(kGrhBytes), message));
}

TEST_F(OperationsTest, AnArmedQueueWakesItsOwner) {
  Must(bob_.qp.PostReceive(ReceiveRequest{}));
  bob_.completions.Arm();
  EXPECT_EQ(Must(bob_.device.PollEvent()), std::nullopt);

  Must(alice_.qp.PostSend(SendRequest{}));

  EXPECT_EQ(Must(bob_.device.WaitForEvent(kPatience)),
            (Event{EventKind::kCompletion, bob_.completions.id()}));
  EXPECT_TRUE(bob_.completions.Poll().has_value());
}

using ErrorsTest = OperationsTest;

TEST_F(ErrorsTest, AWriteOutOfBoundsFailsAtBothEndsAndFlushesTheRest) {
  Refill(alice_.memory);
  Must(bob_.qp.PostReceive(ReceiveRequest{}));

  EXPECT_EQ(WriteWord(bob_.region.remote().At(Side::kBytes - 7)),
            CompletionStatus::kRemoteAccessError);

  EXPECT_EQ(WriteWord(bob_.region.remote().At(0)), CompletionStatus::kFlushed);
  EXPECT_EQ(bob_.Await().status, CompletionStatus::kFlushed);
  EXPECT_EQ(Must(bob_.device.WaitForEvent(kPatience)),
            (Event{EventKind::kQpAccessError, bob_.qp.id()}));
  EXPECT_EQ(Must(alice_.qp.QueryState()), QpState::kError);
  EXPECT_TRUE(HoldsOnly(bob_.memory, {}));
}

TEST_F(ErrorsTest, AnotherClientsKeyIsALocalProtectionError) {
  EXPECT_EQ(alice_.Run({.local = bob_.region.Slice(0, 8)}).status,
            CompletionStatus::kLocalProtectionError);
}

TEST_F(ErrorsTest, ASendLongerThanItsReceiveFailsAtBothEnds) {
  Must(bob_.qp.PostReceive({.local = bob_.region.Slice(0, 8)}));

  EXPECT_EQ(alice_.Run({.local = alice_.region.Slice(0, 9)}).status,
            CompletionStatus::kRemoteInvalidRequest);
  EXPECT_EQ(bob_.Await().status, CompletionStatus::kLocalLengthError);
}

TEST_F(ErrorsTest, RetriesRunOutWithoutAReceiveAndWithoutAPeer) {
  Reconnect({.mtu = alice_.device.mtu(), .rnr_retry = 1, .min_rnr_timer = 1});
  EXPECT_EQ(alice_.Run({}).status, CompletionStatus::kRnrRetryExceeded);

  Reconnect({.mtu = alice_.device.mtu(), .timeout = 8, .retry_count = 1});
  Must(bob_.qp.Close());
  EXPECT_EQ(alice_.Run({}).status, CompletionStatus::kRetryExceeded);
}

}  // namespace
}  // namespace skerry::conformance
