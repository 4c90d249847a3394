// The wrapper for the OpenNIC shell, with both of its clocks, a real engine and the real driver.

#include <gtest/gtest.h>

#include <algorithm>
#include <string>

#include "driver/skerry.h"
#include "hw/abi/abi.h"
#include "tests/shell/card.h"
#include "tests/support/must.h"

namespace skerry::shell {
namespace {

using namespace std::chrono_literals;
using cosim::Must;

constexpr std::size_t kMemoryBytes = 64 << 10;
constexpr AxilClock kDrifting{.period = Picos{8137}, .phase = Picos{700}};

std::uint32_t Count(Card& card, abi::Counter counter) {
  return card.ReadRegister(abi::kRegCounters + 8 * static_cast<std::uint32_t>(counter));
}

class ControlTest : public testing::TestWithParam<AxilClock> {
 protected:
  Card card_{GetParam()};
};

TEST_P(ControlTest, AnAccessDuringTheBoxResetWaitsForItsEnd) {
  card_.WriteRegister(abi::kRegScratch, 0x1234'5678);

  EXPECT_EQ(card_.ReadRegister(abi::kRegScratch), 0x1234'5678U);
  EXPECT_EQ(card_.ReadRegister(abi::kRegIdentity), abi::kIdentity);
}

TEST_P(ControlTest, NoDoorbellIsLostOrRepeatedAndAReadFollowsTheWritesBeforeIt) {
  card_.RunUntil([&] { return card_.reset_done(); });
  std::uint32_t rung = 0;
  for (const std::uint32_t burst : {1, 2, 15, 16, 17, 100}) {
    for (std::uint32_t index = 0; index < burst; ++index, ++rung) {
      card_.WriteRegister(abi::kRegisterBytes - abi::kPageBytes + 4 * (index % 5), 0);
      card_.WriteRegister(abi::kRegScratch, rung);
    }

    EXPECT_EQ(card_.ReadRegister(abi::kRegScratch), rung - 1);
    EXPECT_EQ(Count(card_, abi::Counter::kDoorbells), rung);
  }
}

TEST_P(ControlTest, WritesStreamAtTheRateOfTheSlowerClock) {
  card_.stalls().Disable();
  card_.RunUntil([&] { return card_.reset_done(); });
  const BusTime start = card_.Now();

  for (int index = 0; index < 200; ++index) {
    card_.WriteRegister(abi::kPageBytes, 0);
  }
  card_.RunUntil([&] { return card_.crossbar().open_writes() == 0; });

  EXPECT_LE(card_.Now() - start, 204 * std::max(GetParam().period, kAxisPeriod));
  EXPECT_EQ(Count(card_, abi::Counter::kDoorbells), 200U);
}

// The last is faster than the engine's clock, which fills the queue between them.
INSTANTIATE_TEST_SUITE_P(Clocks, ControlTest,
                         testing::Values(AxilClock{}, AxilClock{.phase = Picos{1300}}, kDrifting,
                                         AxilClock{.period = Picos{1709}}),
                         [](const auto& clock) {
                           return "Period" + std::to_string(clock.param.period.count()) + "Phase" +
                                  std::to_string(clock.param.phase.count());
                         });

TEST(TimeTest, CountsNanosecondsAndRunsOnThroughAUserReset) {
  Card card;
  card.stalls().Disable();
  card.RunUntil([&] { return card.reset_done(); });
  const std::uint32_t first = card.ReadRegister(abi::kRegTime);
  const BusTime start = card.Now();

  card.PulseUserReset();
  card.RunUntil([&] { return card.reset_done(); });

  const std::uint32_t second = card.ReadRegister(abi::kRegTime);
  EXPECT_EQ(BusTime{second - first}, card.Now() - start);
  EXPECT_EQ(card.ReadRegister(abi::kRegTime + 4), 0U);
}

struct Host {
  Host(Card& card, const std::string& number)
      : device(Must(Device::Open(card, {.mac = Must(MacAddress::Parse("02:00:00:00:00:0" + number)),
                                        .ip = Must(IpAddress::Parse("10.0.0." + number)),
                                        .address_resolution = false}))) {}

  SendRequest Request(Opcode opcode, const Host& peer, std::size_t length, std::size_t offset = 0) {
    return {.opcode = opcode,
            .local = memory.Slice(offset, length),
            .remote = peer.memory.remote().At(offset)};
  }

  bool Completes() {
    const std::optional<Completion> completion = completions.Wait(20us);
    return completion && completion->ok();
  }

  Device device;
  ProtectionDomain domain = Must(ProtectionDomain::Create(device));
  MemoryRegion memory = Must(
      MemoryRegion::Allocate(domain, kMemoryBytes, {.remote_write = true, .remote_read = true}));
  CompletionQueue completions = Must(CompletionQueue::Create(device));
  QueuePair qp = Must(QueuePair::Create(domain, completions));
};

class TwoCardsTest : public testing::Test {
 protected:
  TwoCardsTest() {
    first_.CableTo(second_);
    cosim::Random random(cosim::SeedFromEnvironment());
    random.Fill(alice_.memory.bytes());
    random.Fill(bob_.memory.bytes());
  }

  static bool Agree(Host& one, Host& other, std::size_t length, std::size_t offset = 0) {
    return std::ranges::equal(one.memory.bytes().subspan(offset, length),
                              other.memory.bytes().subspan(offset, length));
  }

  Card first_;
  Card second_{kDrifting};
  Host alice_{first_, "1"};
  Host bob_{second_, "2"};
};

TEST_F(TwoCardsTest, WriteAndReadMoveTheirBytesAndAShortFrameIsPaddedWithZeros) {
  Must(Connect(alice_.qp, bob_.qp, {.mtu = Mtu::k1024}));

  Must(alice_.qp.PostSend(alice_.Request(Opcode::kWrite, bob_, 5000, 3)));
  ASSERT_TRUE(alice_.Completes());
  EXPECT_TRUE(Agree(alice_, bob_, 5000, 3));

  Must(alice_.qp.PostSend(alice_.Request(Opcode::kRead, bob_, 3000, 8001)));
  ASSERT_TRUE(alice_.Completes());
  EXPECT_TRUE(Agree(alice_, bob_, 3000, 8001));

  // An empty SEND has 58 bytes.
  Must(bob_.qp.PostReceive(ReceiveRequest{}));
  Must(alice_.qp.PostSend(SendRequest{}));
  ASSERT_TRUE(bob_.Completes());
  const Frame& frame = first_.adapter().sent().back();
  EXPECT_EQ(Frame(frame.begin() + 58, frame.end()), Frame(2));
}

// This model is built with NumCores at 0.
TEST_F(TwoCardsTest, WithoutCoresTheDriverSaysSo) {
  EXPECT_EQ(Must(QueryCores(alice_.device)).cores, 0U);
  const Result<NicBuffer> buffer = NicBuffer::Allocate(alice_.device, 1);

  ASSERT_FALSE(buffer.ok());
  EXPECT_EQ(buffer.error().code(), ErrorCode::kUnsupported);
}

TEST_F(TwoCardsTest, WithoutCoresAQueuePairKeepsItsConfiguredRate) {
  constexpr std::size_t kFirst = 8;  // A queue pair may catch up on a short idle time.
  constexpr std::size_t kTimed = 32;
  constexpr double kNanosecondsEach = 8 * (1024 + 82) / 10.0;
  Must(Connect(alice_.qp, bob_.qp, {.mtu = Mtu::k1024, .rate = kFullRate / 10}));
  Must(alice_.qp.PostSend(alice_.Request(Opcode::kWrite, bob_, (kFirst + kTimed) * 1024)));
  const auto time_of_frame = [this](std::size_t number) {
    first_.RunUntil([&] { return first_.adapter().sent().size() >= number; });
    return static_cast<double>(first_.Now().count());
  };

  const double start = time_of_frame(kFirst);
  EXPECT_NEAR((time_of_frame(kFirst + kTimed) - start) / kTimed, kNanosecondsEach,
              0.05 * kNanosecondsEach);
  EXPECT_TRUE(alice_.Completes());
}

TEST_F(TwoCardsTest, AFrameTooLongForTheShellIsDroppedAndBlocksNoOther) {
  // With its headers, the first is the longest WRITE that fits 1,518 bytes.
  Must(Connect(alice_.qp, bob_.qp, {.mtu = Mtu::k2048}));
  Must(alice_.qp.PostSend(alice_.Request(Opcode::kWrite, bob_, 1440)));
  ASSERT_TRUE(alice_.Completes());
  Must(alice_.qp.PostSend(alice_.Request(Opcode::kWrite, bob_, 1441)));
  first_.RunFor(1us);

  Must(bob_.qp.PostSend(bob_.Request(Opcode::kWrite, alice_, 8)));

  EXPECT_TRUE(bob_.Completes());
  EXPECT_EQ(Count(first_, abi::Counter::kTxRequests), 2U);
  EXPECT_EQ(Count(second_, abi::Counter::kRxRequests), 1U);
}

TEST_F(TwoCardsTest, AUserResetInMidTransferBreaksNoRuleAndLeavesTheEngineAsNew) {
  Must(Connect(alice_.qp, bob_.qp, {.mtu = Mtu::k1024}));
  Must(alice_.qp.PostSend(alice_.Request(Opcode::kWrite, bob_, kMemoryBytes / 2)));
  Must(bob_.qp.PostSend(bob_.Request(Opcode::kWrite, alice_, kMemoryBytes / 2, kMemoryBytes / 2)));
  first_.RunUntil([&] { return Agree(alice_, bob_, 2100, kMemoryBytes / 2); });
  ASSERT_FALSE(first_.bridge().quiet());

  first_.PulseUserReset();
  EXPECT_FALSE(first_.reset_done());
  const BusTime deadline = first_.Now() + 20us;
  while (!first_.reset_done()) {
    ASSERT_EQ(first_.ReadRegister(abi::kRegIdentity), abi::kIdentity);
    ASSERT_LT(first_.Now(), deadline);
  }

  EXPECT_TRUE(first_.bridge().quiet());
  EXPECT_EQ(first_.ReadRegister(abi::kRegCommandStatus), 0U);
  Host carol(first_, "3");
  Host dave(second_, "4");
  dave.memory.bytes()[0] = std::byte{42};
  Must(Connect(carol.qp, dave.qp, {.mtu = Mtu::k1024}));
  Must(carol.qp.PostSend(carol.Request(Opcode::kRead, dave, 1)));
  ASSERT_TRUE(carol.Completes());
  EXPECT_EQ(carol.memory.bytes()[0], std::byte{42});
}

}  // namespace
}  // namespace skerry::shell
