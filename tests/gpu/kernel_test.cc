// Kernels on CPU threads. Tests with "Threads" in their names also run under ThreadSanitizer.

#include "sw/gpu/kernel.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <cstring>
#include <future>
#include <numeric>
#include <tuple>
#include <vector>

#include "hw/abi/abi.h"
#include "sim/open.h"
#include "sw/gpu/gpu_bus.h"
#include "sw/gpu/host.h"
#include "tests/support/must.h"

namespace skerry::gpu {

void PrintTo(Status status, std::ostream* out) { *out << ToString(status); }

namespace {

using namespace std::chrono_literals;
using cosim::Must;
using testing::ElementsAre;
using testing::HasSubstr;
using Numbers = std::vector<std::uint32_t>;

constexpr std::uint16_t kEtherType = 0x88B5;
constexpr std::uint32_t kFrameBytes = 64;
constexpr std::size_t kNumberOffset = 16;
constexpr std::int64_t kMillisecond = 1'000'000;

// The header cannot include the ABI, which is not installed.
static_assert(sizeof(detail::Descriptor) == abi::kUnitBytes);
static_assert(sizeof(detail::Completion) == sizeof(abi::Completion));
static_assert(kMaxMessageBytes == abi::kMaxMessageBytes);

void WriteFrame(std::byte* frame, std::uint32_t number) {
  const std::uint8_t header[] = {255, 255, 255, 255, 255, 255, 2, 0, 0, 0, 0, 1, 0x88, 0xB5};
  std::memcpy(frame, header, sizeof header);
  std::memcpy(frame + kNumberOffset, &number, sizeof number);
}

std::uint32_t NumberOf(const std::byte* frame) {
  std::uint32_t number = 0;
  std::memcpy(&number, frame + kNumberOffset, sizeof number);
  return number;
}

Numbers Range(std::uint32_t count) {
  Numbers numbers(count);
  std::iota(numbers.begin(), numbers.end(), 0);
  return numbers;
}

template <typename Outcome>
std::string Refusal(const Outcome& outcome) {
  return outcome.ok() ? "it succeeded" : outcome.error().message();
}

struct Host {
  Host(sim::Fabric& fabric, int nic, Processor& processor)
      : bus(fabric, nic, processor),
        device(Must(Device::Open(bus, sim::DeviceOptionsOf(fabric, nic)))),
        domain(Must(ProtectionDomain::Create(device))),
        context(Must(Context::Create(processor, device, domain))) {}

  Buffer Allocate(std::size_t size, Place place = Place::kHost) const {
    return Must(Buffer::Allocate(
        context, size, place, {.remote_write = true, .remote_read = true, .remote_atomic = true}));
  }

  GpuBus bus;
  Device device;
  ProtectionDomain domain;
  Context context;
};

class KernelTest : public testing::Test {
 protected:
  KernelTest() {
    fabric_->ObserveFrames([this](const sim::Frame& frame, const sim::Fate&) {
      if (frame.bytes[12] == std::byte{0x88} && frame.bytes[13] == std::byte{0xB5}) {
        wire_.push_back(NumberOf(frame.bytes.data()));
        left_at_.push_back(frame.time);
      }
    });
    for (std::uint32_t number = 0; number < kFrames; ++number) {
      WriteFrame(frames_.data() + number * kFrameBytes, number);
    }
  }
  void TearDown() override {
    EXPECT_TRUE(fabric_->dma_faults().empty());
    Must(fabric_->Finish());
  }

  Local FrameNumber(std::uint32_t number, std::uint32_t size = kFrameBytes) const {
    return frames_.local(number * kFrameBytes, size);
  }
  // Once all has left.
  const Numbers& Wire(const Sender& sender) {
    EXPECT_EQ(WaitForAll(sender.queue()), Status::kOk);
    fabric_->RunFor(20us);
    return wire_;
  }
  void Inject(std::uint32_t first, std::uint32_t count, std::size_t size = kFrameBytes) {
    std::vector<std::byte> frame(size);
    for (std::uint32_t number = first; number < first + count; ++number) {
      WriteFrame(frame.data(), number);
      Must(fabric_->Inject(1, frame));
    }
  }
  std::pair<Sender, Sender> Connected(const SenderOptions& options = {.depth = 128}) {
    std::pair ends(Must(Sender::ForRdma(alice_.context, options)),
                   Must(Sender::ForRdma(bob_.context, options)));
    Must(Connect(ends.first.queue_pair(), ends.second.queue_pair(), {.timeout = 3}));
    return ends;
  }

  static constexpr std::uint32_t kFrames = 256;

  CpuThreads cpu_;
  Numbers wire_;
  std::vector<sim::Time> left_at_;
  std::unique_ptr<sim::Fabric> fabric_ = Must(sim::Fabric::Create());
  Host alice_{*fabric_, 0, cpu_};
  Host bob_{*fabric_, 1, cpu_};
  Buffer frames_ = alice_.Allocate(kFrames * kFrameBytes);
};

using Way = std::tuple<Scope, Doorbells, Place>;
class ThreadsTest : public KernelTest, public testing::WithParamInterface<Way> {};

INSTANTIATE_TEST_SUITE_P(Ways, ThreadsTest,
                         testing::Values(Way{Scope::kThread, Doorbells::kDirect, Place::kHost},
                                         Way{Scope::kThread, Doorbells::kProxy, Place::kGpu},
                                         Way{Scope::kWarp, Doorbells::kProxy, Place::kHost},
                                         Way{Scope::kBlock, Doorbells::kDirect, Place::kGpu}));

TEST_P(ThreadsTest, SixtyFourDeliverEveryFrameOnceAndInReservationOrder) {
  const auto [scope, doorbells, place] = GetParam();
  constexpr std::uint32_t kThreads = 64;
  // The long case goes beyond the 16 bits of a completion's index.
  const bool is_long = scope == Scope::kBlock && std::getenv("SKERRY_LONG") != nullptr;
  const std::uint32_t rounds = is_long ? 1100 : 24;
  const std::uint32_t total = rounds * kThreads;
  const Buffer frames = alice_.Allocate(total * kFrameBytes, place);
  const Sender sender = Must(
      Sender::ForFrames(alice_.context, {.depth = 64, .place = place, .doorbells = doorbells}));
  ASSERT_EQ(sender.has_proxy(), doorbells == Doorbells::kProxy);
  Numbers by_ticket(total, UINT32_MAX);

  const std::uint32_t blocks = scope == Scope::kWarp ? 1 : 2;
  Must(cpu_.Run(blocks, kThreads / blocks, [&, scope = scope] {
    const std::uint32_t self = BlockIndex() * BlockThreads() + ThreadIndex();
    for (std::uint32_t number = self; number < total; number += kThreads) {
      WriteFrame(frames.data() + number * kFrameBytes, number);
      const Posted posted =
          Send(scope, sender.queue(), frames.local(number * kFrameBytes, kFrameBytes));
      ASSERT_EQ(posted.status, Status::kOk);
      EXPECT_EQ((posted.ticket - 1) % ThreadsOf(scope), RankIn(scope));
      by_ticket.at(posted.ticket - 1) = number;
    }
  }));

  EXPECT_EQ(Wire(sender), by_ticket);
  std::ranges::sort(by_ticket);
  EXPECT_EQ(by_ticket, Range(total));
}

TEST_P(ThreadsTest, AReceiverSeesEveryFrameOverLapsOfItsBuffer) {
  const auto [scope, doorbells, place] = GetParam();
  constexpr std::uint32_t kBatch = 12;
  constexpr std::uint32_t kTotal = 10 * kBatch;
  const Receiver receiver = Must(Receiver::Create(bob_.context, {.ethertype = kEtherType},
                                                  {32, kFrameBytes, place, doorbells}));
  Numbers seen(kTotal, UINT32_MAX);
  Must(cpu_.Run(1, scope == Scope::kThread ? 1 : kWarpThreads, [&, scope = scope] {
    for (std::uint32_t first = 0; first < kTotal; first += kBatch) {
      // It frees the last batch, which a proxy may pass on after the next has arrived.
      ASSERT_EQ(Receive(scope, receiver.queue(), 0, 0).count, 0U);
      if (ThreadIndex() == 0) {
        Inject(first, kBatch);
      }
      const Batch batch = Receive(scope, receiver.queue(), kBatch, 10'000 * kMillisecond);
      ASSERT_EQ(batch.count, kBatch);
      for (std::uint32_t i = RankIn(scope); i < batch.count; i += ThreadsOf(scope)) {
        seen.at(batch.first + i) = NumberOf(FrameOf(receiver.queue(), batch, i).bytes);
      }
    }
  }));
  EXPECT_EQ(seen, Range(kTotal));
}

// Threads seldom overtake each other by chance, so this one stops in the middle of a post.
TEST_F(KernelTest, ThreadsPublishOnlyBehindAnEarlierReservation) {
  const Sender sender = Must(Sender::ForFrames(alice_.context, {.depth = 16}));
  const SendQueue& queue = sender.queue();
  ASSERT_EQ(detail::Reserve(queue, 1, /*notify=*/false), 0U);
  auto later = std::async([&] { return Send(Scope::kThread, queue, FrameNumber(1)).ticket; });
  EXPECT_EQ(later.wait_for(200ms), std::future_status::timeout);
  fabric_->RunFor(10us);
  queue.ring[0] = detail::Describe(detail::Opcode::kSend, FrameNumber(0));
  detail::Publish(queue, 0, 1);
  EXPECT_EQ(later.get(), 2U);
  EXPECT_THAT(Wire(sender), ElementsAre(0, 1));
}

TEST_F(KernelTest, CompletionsComeOnlyWhereAskedAndOncePerHalfOfTheRing) {
  const Sender sender = Must(Sender::ForFrames(alice_.context, {.depth = 128}));
  const SendQueue& queue = sender.queue();
  Must(cpu_.Run(1, 25, [&] {
    for (const bool notify : {false, true, false}) {
      EXPECT_EQ(Send(Scope::kBlock, queue, FrameNumber(0), {.notify = notify}).status, Status::kOk);
    }
  }));
  fabric_->RunFor(20us);
  const auto completed = [&queue] {
    Numbers tickets;
    for (std::uint32_t i = 0; detail::HasLanded(queue.completions, queue.depth, i); ++i) {
      tickets.push_back(std::bit_cast<abi::Completion>(queue.completions[i]).index() + 1);
    }
    return tickets;
  };
  EXPECT_THAT(completed(), ElementsAre(50, 64));
  EXPECT_EQ(Poll(queue, 64), Status::kOk);
  EXPECT_EQ(Poll(queue, 65), Status::kPending);
  EXPECT_EQ(Wait(queue, 76), Status::kBadTicket);
  EXPECT_EQ(Wait(queue, 75), Status::kOk);
  EXPECT_THAT(completed(), ElementsAre(50, 64, 76));
  EXPECT_EQ(Wire(sender).size(), 75U);
}

TEST_F(KernelTest, AFullRingWaitsUntilItsPatienceEndsOrTheExitFlagIsSet) {
  const Sender sender = Must(Sender::ForFrames(alice_.context, {.depth = 16, .patience = 1ms}));
  const SendQueue& queue = sender.queue();
  const sim::Time due = Must(alice_.device.ReadClock()) + 1500us;
  ASSERT_EQ(SendAt(Scope::kThread, queue, due.count(), FrameNumber(0)).ticket, 2U);
  for (std::uint32_t number = 1; number < 15; ++number) {
    ASSERT_EQ(Send(Scope::kThread, queue, FrameNumber(number)).status, Status::kOk);
  }
  EXPECT_EQ(Send(Scope::kThread, queue, FrameNumber(99)).status, Status::kTimeout);
  alice_.context.SetExitFlag();
  Must(cpu_.Run(1, 4, [&] {
    EXPECT_TRUE(ShouldExit(Scope::kBlock, alice_.context.exit_flag()));
    EXPECT_EQ(Send(Scope::kBlock, queue, FrameNumber(99)).status, Status::kExiting);
  }));
  EXPECT_TRUE(wire_.empty());

  alice_.context.SetExitFlag(false);
  EXPECT_EQ(Send(Scope::kThread, queue, FrameNumber(15)).status, Status::kOk);
  ASSERT_EQ(Wire(sender), Range(16));
  EXPECT_GT(left_at_.front(), due);
}

TEST_F(KernelTest, TheNicFillsInChecksumsWhereAsked) {
  const Sender sender = Must(Sender::ForFrames(alice_.context, {.depth = 16}));
  const Receiver receiver = Must(Receiver::Create(bob_.context, {.ethertype = 0x0800}, {4}));
  const std::uint8_t ipv4[] = {8, 0, 0x45, 0, 0, 20, 0, 0, 0, 0};
  std::memcpy(frames_.data() + 12, ipv4, sizeof ipv4);
  for (const bool checksums : {false, true}) {
    ASSERT_EQ(Send(Scope::kThread, sender.queue(), FrameNumber(0), {.checksums = checksums}).status,
              Status::kOk);
    const Batch batch = Receive(Scope::kThread, receiver.queue(), 1, kMillisecond);
    ASSERT_EQ(batch.count, 1U);
    EXPECT_EQ(FrameOf(receiver.queue(), batch, 0).bytes[24], std::byte(checksums ? 0xBA : 0));
  }
}

TEST_F(KernelTest, BadInputPostsNothingAndLeavesTheQueueUsable) {
  const Sender sender = Must(Sender::ForFrames(alice_.context, {.depth = 64}));
  const SendQueue& queue = sender.queue();
  Must(cpu_.Run(1, 32, [&] {
    const auto one_has = [&](std::uint32_t size) {
      return Send(Scope::kWarp, queue, FrameNumber(9, ThreadIndex() == 7 ? size : kFrameBytes));
    };
    EXPECT_EQ(one_has(13).status, Status::kTooShort);
    EXPECT_EQ(one_has(4097).status, Status::kTooLong);
    EXPECT_EQ(SendAt(Scope::kBlock, queue, 0, FrameNumber(9)).status, Status::kRingTooSmall);
    EXPECT_EQ(Put(Scope::kWarp, queue, FrameNumber(9), {}).status, Status::kWrongService);
  }));
  Must(cpu_.Run(1, 33, [&] {
    EXPECT_EQ(Send(Scope::kWarp, queue, FrameNumber(9)).status, Status::kPartialWarp);
  }));
  EXPECT_EQ(Send(Scope::kThread, queue, FrameNumber(1, 14)).ticket, 1U);
  EXPECT_EQ(Send(Scope::kThread, queue, FrameNumber(2, 4096)).ticket, 2U);
  EXPECT_THAT(Wire(sender), ElementsAre(0, 2));
}

TEST_F(KernelTest, ABadKeyFailsTheQueueWhichSaysWhy) {
  const Sender sender = Must(Sender::ForFrames(alice_.context, {.depth = 16}));
  const SendQueue& queue = sender.queue();
  Local bad = FrameNumber(1);
  bad.key ^= 1;
  const Ticket good = Send(Scope::kThread, queue, FrameNumber(0)).ticket;
  EXPECT_EQ(Wait(queue, Send(Scope::kThread, queue, bad).ticket), Status::kBadKey);
  EXPECT_EQ(Wait(queue, good), Status::kOk);
  EXPECT_EQ(Send(Scope::kThread, queue, FrameNumber(2)).status, Status::kBadKey);
  EXPECT_THAT(Refusal(sender.Check()), HasSubstr("at ticket 2: local protection"));
}

TEST_F(KernelTest, BadOptionsAreNamed) {
  EXPECT_THAT(Refusal(Sender::ForFrames(alice_.context, {.depth = 100})),
              HasSubstr("depth is 100"));
  EXPECT_THAT(Refusal(Receiver::Create(bob_.context, {}, {0})), HasSubstr("slots is 0"));
  EXPECT_THAT(Refusal(Receiver::Create(bob_.context, {}, {4, 65})), HasSubstr("slot_bytes is 65"));
  EXPECT_THAT(Refusal(cpu_.Run(1, 1025, [] {})), HasSubstr("threads is 1025"));
  EXPECT_THAT(Refusal(cpu_.Run(16385, 1, [] {})), HasSubstr("the 16384 of a CPU"));
  CpuThreads stranger;
  const Context context = Must(Context::Create(stranger, alice_.device, alice_.domain));
  EXPECT_THAT(Refusal(Buffer::Allocate(context, 1, Place::kGpu)), HasSubstr("GpuBus"));
}

TEST_F(KernelTest, AReceiveReturnsAtItsCountOrAtItsTimeOut) {
  const Receiver receiver =
      Must(Receiver::Create(bob_.context, {.ethertype = kEtherType}, {16, 128}));
  const ReceiveQueue& queue = receiver.queue();
  const sim::Time start = fabric_->Now();
  Inject(0, 11, 100);
  Inject(11, 1, 129);
  const Batch full = Receive(Scope::kThread, queue, 10, 500'000);
  EXPECT_EQ(full.count, 10U);
  EXPECT_LT(fabric_->Now() - start, 10us);

  const sim::Time middle = fabric_->Now();
  const Batch rest = Receive(Scope::kThread, queue, 10, 505'000);
  EXPECT_EQ(fabric_->Now() - middle, 505us);
  EXPECT_EQ(rest.status, Status::kOk);
  ASSERT_EQ(rest.count, 2U);
  const Frame frame = FrameOf(queue, rest, 0);
  EXPECT_EQ(NumberOf(frame.bytes), 10U);
  EXPECT_EQ(frame.length, 100U);
  EXPECT_NEAR(frame.timestamp, start.count(), 1000);
  EXPECT_EQ(FrameOf(queue, rest, 1).length, 0U);

  ASSERT_EQ(Receive(Scope::kThread, queue, 1, 10'000).count, 0U);
  Inject(0, 19);
  fabric_->RunFor(10us);
  EXPECT_EQ(Receive(Scope::kThread, queue, 100, kMillisecond).count, 16U);
  ASSERT_EQ(Receive(Scope::kThread, queue, 1, 10'000).count, 0U);
  Inject(0, 1);
  EXPECT_EQ(FrameOf(queue, Receive(Scope::kThread, queue, 1, kMillisecond), 0).overflows, 3U);
  bob_.context.SetExitFlag();
  EXPECT_EQ(Receive(Scope::kThread, queue, 1, kForever).status, Status::kExiting);
}

TEST_F(KernelTest, ThreadsGetBackWhatTheyPut) {
  constexpr std::uint32_t kPiece = 300;
  constexpr std::uint32_t kBytes = kWarpThreads * kPiece;
  const Buffer here = alice_.Allocate(2 * kBytes, Place::kGpu);
  const Buffer there = bob_.Allocate(kBytes, Place::kGpu);
  const auto ends = Connected();
  const SendQueue& queue = ends.first.queue();
  Must(cpu_.Run(1, kWarpThreads, [&] {
    const std::uint32_t own = ThreadIndex() * kPiece;
    std::memset(here.data() + own, 1 + static_cast<int>(ThreadIndex()), kPiece);
    const Posted put = Put(Scope::kWarp, queue, here.local(own, kPiece), there.remote(own));
    EXPECT_EQ(Wait(queue, put.ticket), Status::kOk);
    EXPECT_EQ(std::memcmp(here.data() + own, there.data() + own, kPiece), 0);
    const Posted get = Get(Scope::kWarp, queue, here.local(kBytes + own, kPiece), there.remote(own),
                           {.notify = true});
    EXPECT_EQ(Wait(queue, get.ticket), Status::kOk);
    EXPECT_EQ(std::memcmp(here.data() + own, here.data() + kBytes + own, kPiece), 0);
  }));
}

TEST_F(KernelTest, RdmaSaysWhatWasWrong) {
  const Buffer there = bob_.Allocate(64);
  const auto ends = Connected();
  const SendQueue& queue = ends.first.queue();
  constexpr Scope kAlone = Scope::kThread;
  EXPECT_EQ(Send(kAlone, queue, FrameNumber(0)).status, Status::kWrongService);
  EXPECT_EQ(Get(kAlone, queue, FrameNumber(0, kMaxMessageBytes + 1), {}).status, Status::kTooLong);
  EXPECT_EQ(PutWithSignal(kAlone, queue, {}, {}, there.remote(4)).status, Status::kMisaligned);
  EXPECT_EQ(Wait(queue, PutWithSignal(kAlone, queue, {}, {}, there.remote(8), 5).ticket),
            Status::kOk);
  EXPECT_EQ(there.data()[8], std::byte{5});
  EXPECT_EQ(Wait(queue, Put(kAlone, queue, FrameNumber(0), there.remote(1)).ticket),
            Status::kBadRemoteKey);

  const auto cut_off = Connected();
  Must(fabric_->SetFaults({.loss = 1}));
  const SendQueue& other = cut_off.first.queue();
  EXPECT_EQ(Wait(other, Put(kAlone, other, FrameNumber(0), there.remote()).ticket),
            Status::kNoAnswer);
}

TEST_F(KernelTest, ThreadsNeverSeeASignalBeforeItsDataUnderLoss) {
  constexpr std::uint32_t kPuts = 48;
  constexpr std::uint32_t kPiece = 9000;
  const Buffer from = alice_.Allocate(kPuts * kPiece);
  const Buffer to = bob_.Allocate(kPuts * kPiece);
  const Buffer signal = bob_.Allocate(sizeof(std::uint64_t));
  auto& count = *reinterpret_cast<std::uint64_t*>(signal.data());
  const auto has_landed = [&](std::uint64_t put) {
    return std::memcmp(from.data() + put * kPiece, to.data() + put * kPiece, kPiece) == 0;
  };
  for (std::uint32_t put = 0; put < kPuts; ++put) {
    std::memset(from.data() + put * kPiece, 1 + static_cast<int>(put), kPiece);
  }
  const auto ends = Connected({.depth = 16});
  // A kernel looks only now and then, so this looks at every write of the signal.
  auto writes = std::make_shared<std::uint32_t>(0);
  fabric_->ObserveDma([&, writes, word = signal.data()](const sim::DmaEvent& event) {
    if (event.write && event.memory.data() == word) {
      ASSERT_LT(*writes, kPuts);
      EXPECT_TRUE(has_landed((*writes)++));
    }
  });
  Must(fabric_->SetFaults({.loss = 0.05, .duplication = 0.02, .reordering = 0.02}));

  Must(cpu_.Run(2, 1, [&] {
    for (std::uint32_t put = 0; put < kPuts; ++put) {
      if (BlockIndex() == 0) {
        ASSERT_EQ(
            PutWithSignal(Scope::kThread, ends.first.queue(), from.local(put * kPiece, kPiece),
                          to.remote(put * kPiece), signal.remote())
                .status,
            Status::kOk);
      } else {
        ASSERT_EQ(WaitForSignal(ends.second.queue(), count, put + 1), Status::kOk);
        EXPECT_TRUE(has_landed(put)) << put;
      }
    }
  }));
  EXPECT_EQ(WaitForAll(ends.first.queue()), Status::kOk);
  EXPECT_EQ(count, kPuts);
  EXPECT_EQ(*writes, kPuts);
  EXPECT_GT(Must(alice_.device.ReadCounter("tx_resent")), 0U);
}

}  // namespace
}  // namespace skerry::gpu
