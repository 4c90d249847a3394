// The reset register, which a driver writes when it finds an engine that has been used.

#include <algorithm>

#include "tests/support/matchers.h"
#include "tests/support/transfer.h"
#include "tests/support/two_nics.h"

namespace skerry::cosim {
namespace {

using testing::IsEmpty;

// Clearing the tables takes eight cycles for each of 1,024 queue pairs.
constexpr Time kClearing = 32us;

class ResetTest : public TwoNicsTest {
 protected:
  static abi::CommandStatus StatusOf(Bus& bus) {
    return {{bus.ReadRegister(abi::kRegCommandStatus)}};
  }

  void AwaitReady(Bus& bus) {
    const Time deadline = Now() + kPatience;
    while (StatusOf(bus).busy()) {
      ASSERT_LT(Now(), deadline);
    }
  }

  static abi::CommandResult Query(Nic& nic, QpNumber number) {
    return nic.bus().Run(abi::Command::kQueryQp, abi::QpConfig().set_qpn(Raw(number)).words);
  }
};

TEST_F(ResetTest, OpeningAFreshEngineDoesNotWaitForOne) {
  const auto fresh = Must(sim::Fabric::Create({.nics = 1}));
  EXPECT_FALSE(StatusOf(fresh->bus(0)).used());
  const Time start = fresh->Now();

  const Device device = Must(Device::Open(
      fresh->bus(0),
      {.mac = fresh->identity(0).mac, .ip = fresh->identity(0).ip, .address_resolution = false}));

  EXPECT_LT(fresh->Now() - start, kClearing);
  EXPECT_TRUE(StatusOf(fresh->bus(0)).used());
}

TEST_F(ResetTest, ANewDriverFindsNothingOfOneThatDiedInMidTransfer) {
  auto [alice, bob] = Connect();
  alice.PostWrite(RandomBytes(100'000), bob.remote_buffer());
  bob.PostRead(100'000, alice.remote_buffer(), 100'000);
  RunFor(4us);

  Nic heir(fabric(), 0, random());
  Nic other_heir(fabric(), 1, random());

  EXPECT_EQ(Query(heir, alice.qp().number()), abi::CommandResult::kNotFound);
  EXPECT_EQ(heir.Count("tx_frames"), 0U);
  auto [carol, dave] = Join(Side(heir, {}), Side(other_heir, {}));
  for (const Opcode opcode : {Opcode::kWrite, Opcode::kRead, Opcode::kSend}) {
    EXPECT_TRUE(Moves(carol, dave, {opcode, 5000}));
  }
  EXPECT_THAT(heir.TakeEvents(), IsEmpty());
}

TEST_F(ResetTest, TheControlPortAnswersMeanwhileAndTheEngineIsNotIdle) {
  auto [alice, bob] = Connect();
  TappedBus& bus = nic(0).bus();
  bus.WriteRegister(abi::kRegScratch, 7);
  bus.WriteRegister(abi::kRegReset, 0);
  ASSERT_FALSE(StatusOf(bus).busy());
  alice.PostWrite(RandomBytes(100'000), bob.remote_buffer());
  RunFor(3us);

  bus.WriteRegister(abi::kRegReset, 1);
  const Time start = Now();
  EXPECT_TRUE(StatusOf(bus).busy());
  for (std::uint32_t index = 0; index < 100; ++index) {
    bus.Ring(1, abi::Doorbell{static_cast<std::uint8_t>(index % 5)}, 0, index);
  }
  EXPECT_EQ(bus.ReadRegister(abi::kRegIdentity), abi::kIdentity);
  EXPECT_LT(Now() - start, kClearing);

  ASSERT_TRUE(fabric().RunUntilIdle(kPatience));
  EXPECT_GT(Now() - start, kClearing);
  EXPECT_EQ(StatusOf(bus).words[0], 0U);
  EXPECT_EQ(bus.ReadRegister(abi::kRegScratch), 0U);
}

class ResetUnderTrafficTest : public ResetTest, public testing::WithParamInterface<bool> {
 protected:
  static constexpr std::size_t kMessageBytes = 6000;
  static constexpr std::size_t kMessages = 40;

  ResetUnderTrafficTest() {
    platform().hostile = GetParam();
    fabric().ObserveDma([this](const sim::DmaEvent& event) {
      last_sign_of_life_ = event.nic == 0 ? event.time : last_sign_of_life_;
      empty_writes_ += event.nic == 0 && event.write && event.size == 1 ? 1 : 0;
    });
    fabric().ObserveFrames([this](const sim::Frame& frame, const sim::Fate&) {
      last_sign_of_life_ = frame.sender == 0 ? frame.time : last_sign_of_life_;
    });
  }

  // Writes to consecutive places. Returns what the target would hold in the end.
  Bytes Flood(Side& from, Side& to) {
    Bytes all = RandomBytes(kMessages * kMessageBytes);
    std::ranges::replace(all, kPoison, std::byte{0});
    for (std::size_t at = 0; at < all.size(); at += kMessageBytes) {
      from.PostWrite(std::span(all).subspan(at, kMessageBytes), to.remote_buffer(at));
    }
    return all;
  }

  static std::size_t BytesLanded(const Side& side) {
    return std::ranges::find(side.memory(), kPoison) - side.memory().begin();
  }

  static std::size_t Successes(Side& side) {
    return std::ranges::count(side.TakeCompletions(), kSuccess, &Completion::status);
  }

  Time last_sign_of_life_{};
  int empty_writes_ = 0;  // The host sees a write without strobes as one byte that is not enabled.
};

// The fixture fails the test for a broken bus rule or a malformed frame.
TEST_P(ResetUnderTrafficTest, EndsWhatItHasBegunAndAcknowledgesOnlyWhatLanded) {
  for (int round = 0; round < 6; ++round) {
    SCOPED_TRACE(round);
    Nic victim(fabric(), 0, random());
    const SideOptions options{.mtu = Mtu::k4096, .timeout = 0};
    auto [alice, bob] = Join(Side(victim, options), Side(nic(1), options));
    const Bytes to_bob = Flood(alice, bob);
    const Bytes to_alice = Flood(bob, alice);
    ASSERT_TRUE(fabric().RunUntil([&] { return BytesLanded(alice) > 0; }, kPatience));
    RunFor(Time{random().Between(0, 4000)});

    victim.bus().WriteRegister(abi::kRegReset, 1);
    AwaitReady(victim.bus());
    const Time ready = Now();
    Settle();

    EXPECT_LT(last_sign_of_life_, ready - kClearing + 2us);
    EXPECT_LT(BytesLanded(alice), to_alice.size());
    EXPECT_THAT(alice.memory(), HoldsOnly(std::span(to_alice).first(BytesLanded(alice))));
    EXPECT_THAT(bob.memory(), HoldsOnly(std::span(to_bob).first(BytesLanded(bob))));
    EXPECT_LE(Successes(bob) * kMessageBytes, BytesLanded(alice));
    // The rest of a frame whose start it missed would count as something else than RoCEv2.
    EXPECT_EQ(victim.Count("rx_frames"), victim.Count("rx_icrc_ok"));
  }
  EXPECT_GT(empty_writes_, 0) << "No reset met a burst that was under way.";
}

INSTANTIATE_TEST_SUITE_P(Hosts, ResetUnderTrafficTest, testing::Bool(),
                         [](const auto& host) { return host.param ? "Hostile" : "Reference"; });

}  // namespace
}  // namespace skerry::cosim
