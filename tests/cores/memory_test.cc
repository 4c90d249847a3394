// The NIC's memory as a region of the host's queue pairs, and the stream port.
#include <algorithm>
#include <cctype>
#include <vector>

#include "driver/stream_port.h"
#include "tests/cores/cores_fixture.h"

namespace skerry::cosim {
namespace {

using testing::AllOf;
using testing::Each;
using testing::ElementsAreArray;
using testing::HasSubstr;
using testing::SizeIs;

class NicMemoryTest : public TwoNicsTest, public testing::WithParamInterface<bool> {
 protected:
  NicMemoryTest() { platform().hostile = GetParam(); }

  StreamPort OpenPort(Side& peer, const StreamPortOptions& options = {}) {
    StreamPort port = Must(StreamPort::Open(nic(0).device(), options));
    Must(port.Connect(peer.endpoint(), {.mtu = Mtu::k1024, .timeout = 5, .min_rnr_timer = 1}));
    peer.ConnectTo(port.endpoint());
    return port;
  }
};

INSTANTIATE_TEST_SUITE_P(Hosts, NicMemoryTest, testing::Bool(),
                         [](const auto& info) { return info.param ? "Hostile" : "Reference"; });

TEST_P(NicMemoryTest, TheHostWritesAndReadsItAtAnyAlignment) {
  const NicBuffer buffer = Must(NicBuffer::Allocate(nic().device(), 4200));
  Bytes expected(buffer.size());

  for (const auto& [offset, size] : {std::pair{0, 4200}, {1, 2}, {3, 6}, {4090, 17}, {4200, 0}}) {
    const Bytes bytes = size == 2 ? Bytes(size, std::byte{0xFF}) : RandomBytes(size);
    Must(buffer.Write(offset, bytes));
    std::ranges::copy(bytes, expected.begin() + offset);
  }

  EXPECT_EQ(Read(buffer, 0, 40), Bytes(expected.begin(), expected.begin() + 40));
  EXPECT_EQ(Read(buffer, 4081, 119), Bytes(expected.begin() + 4081, expected.end()));
  EXPECT_THAT(Refusal(buffer.Store<std::uint64_t>(0, 4193), ErrorCode::kInvalidArgument),
              HasSubstr("bytes"));
  EXPECT_THAT(Refusal(NicBuffer::Allocate(nic().device(), 0), ErrorCode::kInvalidArgument),
              HasSubstr("size"));
}

TEST_P(NicMemoryTest, ARegionKeepsItTakenAndItComesBackZeroed) {
  const std::size_t all = Must(QueryCores(nic().device())).memory_bytes;
  NicBuffer buffer = Must(NicBuffer::Allocate(nic().device(), all));
  Must(buffer.Store(UINT64_MAX, all - 8));
  EXPECT_EQ(Must(buffer.Load<std::uint64_t>(all - 8)), UINT64_MAX);
  MemoryRegion region = Must(buffer.Register(nic().domain()));

  buffer = {};
  EXPECT_THAT(Refusal(NicBuffer::Allocate(nic().device(), 1), ErrorCode::kOutOfMemory),
              HasSubstr("0 of its 1048576"));
  Must(region.Close());

  EXPECT_EQ(Read(Must(NicBuffer::Allocate(nic().device(), all)), all - 8, 8), Bytes(8));
}

// Bursts to the two memories share AXI IDs, so their answers must be put back in order.
TEST_P(NicMemoryTest, ListsMixItWithHostMemoryAtBothEnds) {
  constexpr std::size_t kMessages = 24, kStride = 8192;
  auto [alice, bob] = Connect({.receive_sges = 4});
  const NicBuffer source = Must(NicBuffer::Allocate(nic(0).device(), 4096));
  const NicBuffer target = Must(NicBuffer::Allocate(nic(1).device(), kMessages * kStride));
  const MemoryRegion from = Must(source.Register(nic(0).domain()));
  const MemoryRegion to = Must(target.Register(nic(1).domain(), kEveryRight));
  const Bytes on_nic = RandomBytes(source.size());
  Must(source.Write(0, on_nic));

  std::vector<Bytes> messages;
  std::vector<std::size_t> cuts;
  for (std::size_t i = 0; i < kMessages; ++i) {
    Bytes& message = messages.emplace_back();
    std::vector<Sge> pieces;
    for (std::size_t piece = i % 2; piece < 4; ++piece) {
      const std::size_t size = random().Between(1, 1500), offset = random().Between(0, 2000);
      const Bytes bytes =
          piece % 2 == 0 ? RandomBytes(size) : Bytes(&on_nic[offset], &on_nic[offset + size]);
      pieces.push_back(piece % 2 == 0 ? alice.Stage(bytes) : from.Slice(offset, size));
      message.insert(message.end(), bytes.begin(), bytes.end());
    }
    const std::size_t cut = cuts.emplace_back(random().Between(1, message.size() - 1));
    const std::array list = {bob.region().Slice(i * kStride, cut),
                             to.Slice(i * kStride + i, kStride / 4 * 3)};
    bob.PostReceive(SgeList(list));
    alice.Post({.opcode = Opcode::kSend, .local = SgeList(pieces)});
  }
  ASSERT_THAT(bob.TakeCompletions(kMessages), AllOf(SizeIs(kMessages), Each(CompletedOk())));
  for (std::size_t i = 0; i < kMessages; ++i) {
    alice.PostRead(messages[i].size() - cuts[i], to.remote().At(i * kStride + i), i * kStride);
  }
  alice.PostFetchAdd(to.remote().At(target.size() - 8), 7, kMessages * kStride);

  ASSERT_THAT(alice.TakeCompletions(2 * kMessages + 1), Each(CompletedOk()));
  for (std::size_t i = 0; i < kMessages; ++i) {
    const std::span message(messages[i]);
    ASSERT_THAT(bob.memory().subspan(i * kStride, cuts[i]),
                ElementsAreArray(message.first(cuts[i])));
    ASSERT_THAT(alice.memory().subspan(i * kStride, message.size() - cuts[i]),
                ElementsAreArray(message.subspan(cuts[i])));
  }
  EXPECT_EQ(Must(target.Load<std::uint64_t>(target.size() - 8)), 7);
}

TEST_P(NicMemoryTest, AResetInMixedTrafficEndsAndStopsTheProgram) {
  auto [alice, bob] = Connect({.mtu = Mtu::k4096, .receive_sges = 2});
  Exercises firmware(nic(1), {.watchdog = 0ns});
  Must(firmware.program.Launch("spin", {.argument = 1ULL << 60}));
  for (int i = 0; i < 12; ++i) {
    const std::array list = {bob.region().Slice(0, 64), firmware.region.whole()};
    bob.PostReceive(SgeList(list));
    alice.PostSend(RandomBytes(16'000));
  }
  ASSERT_TRUE(bob.AwaitCompletion());

  Nic heir(fabric(), 1, random());

  Settle();
  EXPECT_EQ(Exercises(heir).Call("combine", {2, 3, 0, 1}), 6);
}

TEST_P(NicMemoryTest, TheExampleBlockAnswersEverySendInUpperCase) {
  constexpr std::size_t kMessages = 50, kStride = 4096;
  Side peer(nic(1), {});
  const StreamPort port = OpenPort(peer);
  std::vector<Bytes> messages;
  for (const std::size_t size : {0, 1, 63, 64, 65, 4095, 4096}) {
    messages.push_back(RandomBytes(size));
  }
  while (messages.size() < kMessages) {
    messages.push_back(RandomBytes(random().Between(0, 600)));
  }

  // With no receive at first, the port fills up both ways and pushes back.
  for (const Bytes& message : messages) {
    peer.PostSend(message);
  }
  RunFor(40us);
  for (std::size_t i = 0; i < kMessages; ++i) {
    peer.PostReceive(kStride, i * kStride);
  }

  for (std::size_t i = 0; i < kMessages; ++i) {
    Bytes expected = messages[i];
    for (std::byte& letter : expected) {
      letter = static_cast<std::byte>(std::toupper(static_cast<int>(letter)));
    }
    ASSERT_EQ(peer.AwaitReceiveCompletion().value().length, expected.size());
    ASSERT_THAT(peer.memory().subspan(i * kStride, expected.size()), ElementsAreArray(expected));
  }
  EXPECT_EQ(nic(0).Count("stream_received"), kMessages);
  EXPECT_EQ(nic(0).Count("stream_sent"), kMessages);
  EXPECT_EQ(HostBursts(nic(0)), 0);
}

TEST_P(NicMemoryTest, AMessageTooLongFailsTheStreamPortAndItOpensAnew) {
  for (const std::size_t size : {257, 256}) {
    Side peer(nic(1), {});
    const StreamPort port = OpenPort(peer, {.max_message_bytes = 256});
    EXPECT_THAT(Refusal(StreamPort::Open(nic(0).device()), ErrorCode::kBusy),
                HasSubstr("stream port"));
    peer.PostReceive(1024);

    peer.PostSend(RandomBytes(size));

    EXPECT_EQ(peer.AwaitReceiveCompletion().value().ok(), size == 256);
    Settle();
    EXPECT_EQ(Must(port.QueryState()), size == 256 ? QpState::kReadyToSend : QpState::kError);
  }
}

}  // namespace
}  // namespace skerry::cosim
