// Raw send queues: their depth, their errors and their share of the link.

#include <gmock/gmock.h>

#include "tests/raw/fixture.h"

namespace skerry::raw_tests {
namespace {

using testing::ElementsAre;

class SendTest : public RawTest {
 protected:
  // Of the bytes on the link, while a raw queue and a connection both have more to send.
  double RawShareBeside(std::size_t message_bytes) {
    constexpr std::size_t kFrameBytes = 1024;
    QueuePair from =
        Must(QueuePair::Create(alice_.domain, alice_.completions, {.send_depth = 2048}));
    QueuePair to = Must(QueuePair::Create(bob_.domain, bob_.completions));
    Must(Connect(from, to));
    const Sge frame =
        alice_.Stage(Frame({.to = MacAddress({2, 1, 1, 1, 1, 1}), .size = kFrameBytes}));
    const std::size_t total = 1 << 20;
    const std::vector frames(total / kFrameBytes, SendRequest{.local = frame, .signalled = false});
    const std::vector writes(total / message_bytes,
                             SendRequest{.opcode = Opcode::kWrite,
                                         .local = alice_.memory.Slice(0, message_bytes),
                                         .remote = bob_.memory.remote().At(0),
                                         .signalled = false});
    alice_.sender.PostSend(frames).value();
    from.PostSend(writes).value();
    fabric_->RunFor(10us);
    auto bytes = std::make_shared<std::pair<double, double>>();
    fabric_->ObserveFrames([bytes](const sim::Frame& sent, const sim::Fate&) {
      const auto size = static_cast<double>(sent.sender == 0 ? sent.bytes.size() : 0);
      (sent.bytes.size() == kFrameBytes ? bytes->first : bytes->second) += size;
    });
    fabric_->RunFor(70us);
    const auto [raw, rdma] = *bytes;
    EXPECT_GT(raw + rdma, 0.95 * 70e-6 * 100e9 / 8);
    return raw / (raw + rdma);
  }
};

TEST_F(SendTest, EightThousandFramesArePostedAtOnceAndArriveInOrder) {
  auto queue = bob_.Listen({.ethertype = kExperimental}, {.slots = Host::kDepth, .slot_bytes = 64});
  std::vector<Bytes> frames;
  std::vector<SendRequest> chain;
  for (std::uint32_t serial = 0; serial < Host::kDepth; ++serial) {
    frames.push_back(Frame({.size = 64, .serial = serial}));
    chain.push_back(
        {.local = alice_.Stage(frames.back()), .signalled = serial + 1 == Host::kDepth});
  }
  alice_.sender.PostSend(chain).value();
  EXPECT_EQ(alice_.sender.PostSend(chain[0]).status, PostStatus::kQueueFull);
  EXPECT_TRUE(Drain(queue, 1ms) == frames);
  EXPECT_TRUE(alice_.Await().ok());
  EXPECT_EQ(alice_.sender.send_room(), Host::kDepth);
}

TEST_F(SendTest, AFrameTooShortOrTooLongIsRefusedAndTheQueueStaysUsable) {
  auto queue = bob_.Listen({.ethertype = kExperimental}, {.slots = 4, .slot_bytes = 4096});
  const auto post = [this](std::size_t size) {
    return alice_.sender.PostSend({.local = alice_.Stage(Frame({.size = size}))});
  };
  EXPECT_TRUE(Refused(post(13), ErrorCode::kInvalidArgument, "at least the 14 bytes"));
  EXPECT_TRUE(Refused(post(4097), ErrorCode::kInvalidArgument, "frame longer than the MTU"));
  post(14).value();
  post(4096).value();
  Bytes padded = Frame({.size = 14});
  padded.resize(60);
  EXPECT_THAT(Drain(queue), ElementsAre(padded, Frame({.size = 4096})));
}

TEST_F(SendTest, ABadKeyFailsItsFrameAndTheQueueWorksAgainAfterAReset) {
  auto queue = bob_.Listen({.ethertype = kExperimental});
  const Bytes frame = Frame({.size = 300});
  const Sge good = alice_.Stage(frame);
  const std::vector pieces{Sge{good.address, 200, good.key},
                           Sge{good.address + 200, 100, LocalKey{Raw(good.key) ^ 1}}};
  const std::vector<SendRequest> chain{{.local = good, .checksums = true},
                                       {.local = pieces, .checksums = true},
                                       {.local = good, .checksums = true}};
  alice_.sender.PostSend(chain).value();
  EXPECT_EQ(alice_.Await().status, CompletionStatus::kSuccess);
  EXPECT_EQ(alice_.Await().status, CompletionStatus::kLocalProtectionError);
  EXPECT_EQ(alice_.Await().status, CompletionStatus::kFlushed);
  EXPECT_EQ(Must(alice_.sender.QueryState()), QpState::kError);

  Must(alice_.sender.Modify(QpState::kReset));
  Must(alice_.sender.Activate());
  alice_.sender.PostSend(chain[0]).value();
  EXPECT_THAT(Drain(queue), ElementsAre(frame, frame));
}

TEST_F(SendTest, FramesShareTheLinkEvenlyWithMessagesOfTheirSize) {
  EXPECT_NEAR(RawShareBeside(1024), 0.5, 0.05);
}

TEST_F(SendTest, LargeMessagesLeaveFramesNearlyHalfOfTheLink) {
  EXPECT_NEAR(RawShareBeside(1 << 20), 0.5, 0.1);
}

}  // namespace
}  // namespace skerry::raw_tests
