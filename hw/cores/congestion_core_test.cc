#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <string>
#include <tuple>
#include <vector>

#include "hw/cores/congestion_fixture.h"
#include "sw/firmware/congestion/layout.h"

namespace skerry::bench {
namespace {

using namespace engine_pkg;
using abi::CongestionCommand;
using abi::kFullRate;
using abi::ProgramFault;
using congestion_runtime::kMailbox;
using congestion_runtime::Mailbox;
using testing::ElementsAre;
using testing::IsEmpty;
using Words = std::array<std::uint32_t, 4>;

flow_order_t Rate(std::uint16_t qp, std::uint32_t value) { return {qp, false, value}; }
flow_order_t Window(std::uint16_t qp, std::uint32_t value) { return {qp, true, value}; }

// ---- Events ----

using EventTest = CongestionBench;

TEST_F(EventTest, StartDescribesTheFlow) {
  ASSERT_TRUE(Load(3));
  flow_change_t settings = Settings(5, 3);
  settings.rate = 5000;
  Tell({.change = settings});
  const skerry_cc_event event = HeardOne(3);
  EXPECT_EQ(event.type, SKERRY_CC_START);
  EXPECT_EQ(std::tuple(event.flow, event.qpn, event.slot), std::tuple(5U, 0xAB0005U, 3U));
  EXPECT_EQ(std::tuple(event.mtu_bytes, event.can_probe, event.max_rate),
            std::tuple(1024U, 1U, 5000U));
  EXPECT_NEAR(Value(3, "link_mbps"), 40'000, 3);
  EXPECT_NEAR(Value(3, "rate_of_gigabit"), kFullRate / 40.0, 3);
}

TEST_F(EventTest, EachPieceOfNewsHasItsTypeAndFlags) {
  struct Case {
    flow_news_t news;
    std::uint32_t type;
    std::uint32_t flags = 0;
    std::uint32_t bytes = 0;
  };
  const auto arrived = [](arrived_kind_e kind) {
    return flow_news_t{.arrived = {.valid = true, .qp = 2, .kind = kind, .psn = 0xFEDCBA}};
  };
  const auto departed = [](departed_kind_e kind, bool ack_request) {
    return flow_news_t{.departed = {true, 2, kind, ack_request, 0xFEDCBA, 4096}};
  };
  ASSERT_TRUE(Load(0));
  Begin(2, 0);
  for (const Case& each : std::vector<Case>{
           {departed(DepartedData, false), SKERRY_CC_TRANSMIT, 0, 4096},
           {departed(DepartedData, true), SKERRY_CC_TRANSMIT, SKERRY_CC_ACK_EXPECTED, 4096},
           {departed(DepartedProbe, false), SKERRY_CC_TRANSMIT, SKERRY_CC_PROBE_SENT},
           {departed(DepartedAck, false), SKERRY_CC_ACK_SENT},
           {arrived(ArrivedAck), SKERRY_CC_ACK},
           {arrived(ArrivedNotReady), SKERRY_CC_NACK, SKERRY_CC_NOT_READY},
           {arrived(ArrivedOutOfSequence), SKERRY_CC_NACK, SKERRY_CC_OUT_OF_SEQUENCE},
           {arrived(ArrivedOtherNak), SKERRY_CC_NACK},
           {arrived(ArrivedCnp), SKERRY_CC_CNP},
           {{.repeated = {true, 2, 0xFEDCBA}}, SKERRY_CC_NACK, SKERRY_CC_DUPLICATE_READ}}) {
    SCOPED_TRACE(testing::PrintToString(each.news));
    Tell(each.news);
    const std::uint32_t told = now();
    const skerry_cc_event event = HeardOne(0);
    EXPECT_EQ(std::tuple(event.type, event.flags, event.bytes, event.count, event.serial),
              std::tuple(each.type, each.flags, each.bytes, 1U, 0xFEDCBAU));
    EXPECT_LE(event.time_ns - told, 2 * kCycleNs);
  }
}

TEST_F(EventTest, ARoundTripHasItsTimesAndWords) {
  ASSERT_TRUE(Load(0));
  Begin(1, 0);
  arrived_t reply{true, 1, ArrivedProbeReply, 0x011234, 100, 200, 300, {}};
  reply.words = std::bit_cast<Wide<128>>(Words{11, 12, 13, 14});
  Tell({.arrived = reply});
  const skerry_cc_event event = HeardOne(0);
  EXPECT_EQ(event.type, SKERRY_CC_ROUND_TRIP);
  EXPECT_EQ(std::tuple(event.probe_format, event.serial), std::tuple(1U, 0x1234U));
  EXPECT_EQ(std::tuple(event.probe_sent_ns, event.probe_received_ns, event.reply_sent_ns),
            std::tuple(100U, 200U, 300U));
  EXPECT_THAT(event.probe_words, ElementsAre(11, 12, 13, 14));
}

TEST_F(EventTest, FirmwareRaisesOneForAnotherFlow) {
  ASSERT_TRUE(Load(0, {{"acts_on", SKERRY_CC_CNP}, {"raise_code", 0xBEEF}, {"raise_offset", 3}}));
  Begin(1, 0);
  Begin(4, 0);
  Arrive(1, ArrivedCnp);
  const auto heard = Heard(0);
  ASSERT_EQ(heard.size(), 2);
  EXPECT_EQ(std::tuple(heard[1].event.type, heard[1].event.flow, heard[1].event.serial),
            std::tuple(SKERRY_CC_RAISED, 4U, 0xBEEFU));

  ASSERT_TRUE(SetParameters(0, {{"raise_offset", congestion_core::NumQps}}));
  Arrive(1, ArrivedCnp);
  EXPECT_EQ(HeardOne(0).type, SKERRY_CC_CNP) << "there is no such flow";
}

TEST_F(EventTest, EachFlowKeepsAContextThatStartsAsZeros) {
  ASSERT_TRUE(Load(0));
  Begin(6, 0);
  Begin(7, 0);
  const auto words_at = [&](std::uint16_t qp) {
    Arrive(qp, ArrivedAck);
    const witness_entry entry = Heard(0).at(0);
    return std::tuple(entry.first_word, entry.last_word);
  };
  EXPECT_EQ(words_at(6), std::tuple(1U, 1U));
  EXPECT_EQ(words_at(6), std::tuple(2U, 2U));
  EXPECT_EQ(words_at(7), std::tuple(1U, 1U));
  End(6);
  Begin(6, 0);
  EXPECT_EQ(words_at(6), std::tuple(1U, 1U));
}

TEST_F(EventTest, AMaskedEventNeverWakesTheCore) {
  ASSERT_TRUE(Load(0, {{"first_events", SKERRY_CC_CNP},
                       {"acts_on", SKERRY_CC_CNP},
                       {"masked", SKERRY_CC_CNP},
                       {"unmasked", SKERRY_CC_ACK}}));
  Begin(1, 0);
  Begin(2, 0);
  for (int i = 0; i < 20; ++i) {
    Arrive(1, ArrivedAck);
    Depart(1, DepartedData, 0, 1024);
    ASSERT_EQ(dut.busy_o, 0);
  }
  Arrive(1, ArrivedCnp);
  EXPECT_EQ(HeardOne(0).type, SKERRY_CC_CNP);

  Arrive(1, ArrivedCnp);
  Arrive(1, ArrivedAck);
  Arrive(2, ArrivedAck);
  const skerry_cc_event event = HeardOne(0);
  EXPECT_EQ(std::tuple(event.type, event.flow, event.count), std::tuple(SKERRY_CC_ACK, 1U, 1U));
}

TEST_F(EventTest, TransmitWaitsForItsBytesOrAProbe) {
  ASSERT_TRUE(Load(0, {{"acts_on", SKERRY_CC_START}, {"transmit_bytes", 3000}}));
  Begin(1, 0);
  Depart(1, DepartedData, 10, 1000, true);
  Depart(1, DepartedData, 11, 1000);
  EXPECT_THAT(Heard(0), IsEmpty());
  Depart(1, DepartedData, 12, 1000);
  const skerry_cc_event event = HeardOne(0);
  EXPECT_EQ(std::tuple(event.count, event.bytes, event.first_serial, event.serial, event.flags),
            std::tuple(3U, 3000U, 10U, 12U, SKERRY_CC_ACK_EXPECTED));
  Depart(1, DepartedProbe);
  EXPECT_EQ(HeardOne(0).flags, SKERRY_CC_PROBE_SENT);
}

TEST_F(EventTest, ThoseThatWaitMergeAndSaySo) {
  ASSERT_TRUE(Load(0, {{"dawdle", 4000}}));
  Begin(1, 0);
  Arrive(1, ArrivedAck);
  Tick(50);
  Arrive(1, ArrivedNotReady, 7);
  Tick(9);
  Arrive(1, ArrivedOutOfSequence, 8);
  const auto heard = Heard(0);
  ASSERT_EQ(heard.size(), 2);
  const skerry_cc_event& event = heard[1].event;
  EXPECT_EQ(event.flags, SKERRY_CC_OVERLOADED | SKERRY_CC_NOT_READY | SKERRY_CC_OUT_OF_SEQUENCE);
  EXPECT_EQ(std::tuple(event.count, event.first_serial, event.serial), std::tuple(2U, 7U, 8U));
  EXPECT_EQ(event.time_ns - event.first_time_ns, 10 * kCycleNs);
}

TEST_F(EventTest, AFloodFromEverySourceLosesNothing) {
  constexpr std::uint16_t kFlows = congestion_core::NumQps;
  ASSERT_TRUE(Load(0));
  for (std::uint16_t qp = 0; qp < kFlows; ++qp) Start(qp, 0);
  Rest();
  Values sent;
  const auto any_flow = [&] { return static_cast<std::uint16_t>(Random(0, kFlows - 1)); };
  for (int i = 0; i < 10'000; ++i) {
    flow_news_t news;
    if (Chance(0.9)) {
      const auto bytes = static_cast<std::uint16_t>(Random(0, 4096));
      const bool is_data = Chance(0.5);
      news.departed = {true, any_flow(), is_data ? DepartedData : DepartedAck, false, 0, bytes};
      ++sent[is_data ? "transmits" : "acks_sent"];
      sent["bytes"] += is_data ? bytes : 0;
    }
    if (Chance(0.9)) {
      const bool is_ack = Chance(0.5);
      news.arrived = {.valid = true, .qp = any_flow(), .kind = is_ack ? ArrivedAck : ArrivedCnp};
      ++sent[is_ack ? "acks" : "cnps"];
    }
    news.repeated = {Chance(0.1), any_flow(), 0};
    sent["nacks"] += news.repeated.valid ? 1 : 0;
    Tell(news);
  }
  Rest();
  for (const auto& [name, sum] : sent) EXPECT_EQ(Value(0, name), sum) << name;
}

TEST_F(EventTest, ANewFlowHearsNothingOfTheLastOnItsIndex) {
  ASSERT_TRUE(Load(0, {{"dawdle", 2000}}));
  Begin(1, 0);
  Arrive(1, ArrivedAck);
  Tick(50);
  Arrive(1, ArrivedCnp);
  End(1);
  Start(1, 0);
  const auto heard = Heard(0);
  ASSERT_EQ(heard.size(), 2);
  EXPECT_EQ(heard[1].event.type, SKERRY_CC_START);
  End(1);
  Arrive(1, ArrivedCnp);
  EXPECT_THAT(Heard(0), IsEmpty());
}

// ---- Timers ----

using TimerTest = CongestionBench;

TEST_F(TimerTest, ComesOnceAndNeverEarly) {
  ASSERT_TRUE(Load(0, {{"acts_on", SKERRY_CC_CNP}}));
  Begin(1, 0);
  for (const std::uint32_t ns : {1U, 5'000U, 55'000U, 3'000'000U}) {
    ASSERT_TRUE(SetParameters(0, {{"timer_ns", ns}}));
    Arrive(1, ArrivedCnp);
    Pass(2 * ns + 10'000);
    const auto heard = Heard(0);
    ASSERT_EQ(heard.size(), 2) << ns;
    EXPECT_EQ(heard[1].event.type, SKERRY_CC_TIMER);
    const std::uint32_t took = heard[1].event.time_ns - heard[0].event.time_ns;
    EXPECT_GE(took, ns);
    EXPECT_LE(took, ns + 3000);
  }
}

TEST_F(TimerTest, IsReplacedOrStopped) {
  ASSERT_TRUE(Load(0, {{"acts_on", SKERRY_CC_CNP}}));
  Begin(1, 0);
  const auto set_twice = [&](std::uint32_t first, std::uint32_t second) {
    for (const std::uint32_t ns : {first, second}) {
      EXPECT_TRUE(SetParameters(0, {{"timer_ns", ns}}));
      Arrive(1, ArrivedCnp);
      Rest();
    }
    Pass(400'000);
    return Heard(0);
  };
  for (const auto& [first, second] : {std::pair{20'000U, 200'000U}, {200'000U, 20'000U}}) {
    const auto heard = set_twice(first, second);
    ASSERT_EQ(heard.size(), 3);
    EXPECT_NEAR(heard[2].event.time_ns - heard[1].event.time_ns, second + 1500, 1500);
  }
  EXPECT_EQ(set_twice(20'000, SKERRY_CC_STOP_TIMER).size(), 2);
}

TEST_F(TimerTest, EveryFlowKeepsItsOwnGoing) {
  ASSERT_TRUE(Load(0, {{"acts_on", SKERRY_CC_START | SKERRY_CC_TIMER}, {"timer_ns", 1000}}));
  for (std::uint16_t qp = 0; qp < 8; ++qp) Start(qp, 0);
  Tick(20'000);
  ASSERT_TRUE(SetParameters(0, {{"acts_on", 0}}));
  const std::uint32_t before = Value(0, "timers");
  Pass(30'000);
  EXPECT_GT(before, 24);
  EXPECT_NEAR(Value(0, "timers") - before, 8, 1);
}

// ---- Results ----

using ResultTest = CongestionBench;

TEST_F(ResultTest, RateAndCreditsAreOrderedWhenTheyChange) {
  ASSERT_TRUE(Load(0, {{"acts_on", SKERRY_CC_CNP}, {"rate", 4096}, {"credits", 9000}}));
  Start(1, 0);
  EXPECT_THAT(TakeOrders(), ElementsAre(Rate(1, kFullRate), Window(1, 0)));
  Arrive(1, ArrivedCnp);
  EXPECT_THAT(TakeOrders(), ElementsAre(Rate(1, 4096), Window(1, 9000)));
  Arrive(1, ArrivedCnp);
  EXPECT_THAT(TakeOrders(), IsEmpty());
  EXPECT_EQ(Heard(0).back().rate, 4096);

  ASSERT_TRUE(SetParameters(0, {{"rate", 0}, {"credits", UINT32_MAX}}));
  Arrive(1, ArrivedCnp);
  EXPECT_THAT(TakeOrders(), ElementsAre(Rate(1, abi::kLeastRate), Window(1, 1 << 23)));
  ASSERT_TRUE(SetParameters(0, {{"rate", 1 << 21}, {"credits", 0}}));
  Arrive(1, ArrivedCnp);
  EXPECT_THAT(TakeOrders(), ElementsAre(Rate(1, kFullRate), Window(1, 0)));
}

TEST_F(ResultTest, TheRateOutlastsNewSettingsWithinTheirLimit) {
  ASSERT_TRUE(Load(0, {{"acts_on", SKERRY_CC_START}, {"rate", 8000}}));
  Begin(1, 0);
  flow_change_t settings = Settings(1, 0);
  settings.starts = false;
  for (const auto& [limit, rate] : {std::pair{0U, 8000U}, {5000U, 5000U}, {9000U, 8000U}}) {
    settings.rate = limit;
    Tell({.change = settings});
    EXPECT_THAT(TakeOrders(), ElementsAre(Rate(1, rate)));
  }
  EXPECT_THAT(Heard(0), IsEmpty());
}

TEST_F(ResultTest, ProbesHaveTheirFormatWordsAndSerials) {
  ASSERT_TRUE(
      Load(0, {{"acts_on", SKERRY_CC_CNP}, {"probe", 1}, {"probe_format", 1}, {"probe_word", 50}}));
  Begin(3, 0);
  for (std::uint16_t serial = 0; serial < 2; ++serial) {
    Arrive(3, ArrivedCnp);
    Arrive(3, ArrivedAck);
    Rest();
    ASSERT_EQ(probes.received().size(), 1);
    const probe_order_t probe = probes.Receive();
    EXPECT_EQ(std::tuple(probe.qp, probe.format, probe.serial), std::tuple(3, 1, serial));
    EXPECT_THAT(std::bit_cast<Words>(probe.words), ElementsAre(50, 51, 52, 53));
  }
}

// ---- Slots ----

using SlotTest = CongestionBench;

TEST_F(SlotTest, EachHasItsOwnFlowsAndParameters) {
  for (std::uint32_t slot = 0; slot < abi::kCongestionSlots; ++slot) {
    ASSERT_TRUE(Load(slot, {{"acts_on", SKERRY_CC_START}, {"rate", 1000 + slot}}));
  }
  ASSERT_TRUE(Load(kBuiltin, {{"acts_on", SKERRY_CC_START}, {"rate", 1015}}));
  EXPECT_EQ(Health().running(), 0x80FF);
  for (std::uint8_t slot = 0; slot <= kBuiltin; ++slot) {
    Start(slot, slot);
    EXPECT_EQ(TakeOrders().at(0), Rate(slot, slot < abi::kCongestionSlots ? 1000 + slot : 1015));
  }
}

TEST_F(SlotTest, FlowsMoveAsSlotsStartAndStop) {
  flow_change_t limited = Settings(9, 2);
  limited.rate = 7000;
  flow_change_t free = Settings(4, 2);
  free.governed = false;
  Tell({.change = limited});
  Tell({.change = free});
  EXPECT_THAT(TakeOrders(), IsEmpty());
  ASSERT_TRUE(Load(kBuiltin, {{"acts_on", SKERRY_CC_START}, {"rate", 1015}}));
  EXPECT_THAT(TakeOrders(), ElementsAre(Rate(9, 1015), Window(9, 0)));
  ASSERT_TRUE(Load(2, {{"acts_on", SKERRY_CC_START}, {"rate", 1002}, {"credits", 64}}));
  EXPECT_THAT(TakeOrders(), ElementsAre(Rate(9, 1002), Window(9, 64)));
  EXPECT_FALSE(Command(2, CongestionCommand::kStart));
  ASSERT_TRUE(Command(2, CongestionCommand::kStop));
  EXPECT_THAT(TakeOrders(), ElementsAre(Rate(9, 1015), Window(9, 0)));
  EXPECT_FALSE(Command(2, CongestionCommand::kCall));
  ASSERT_TRUE(Command(kBuiltin, CongestionCommand::kStop));
  EXPECT_THAT(TakeOrders(), ElementsAre(Rate(9, 7000), Window(9, 0)));
}

TEST_F(SlotTest, UserCodeCallsTheBuiltInAlgorithm) {
  ASSERT_TRUE(Load(
      0,
      {{"acts_on", SKERRY_CC_EVERY_EVENT}, {"first_events", 0}, {"rate", 1000}, {"borrows", 1}}));
  Start(1, 0);
  EXPECT_EQ(TakeOrders().at(0), Rate(1, 1000)) << "there is none yet";

  ASSERT_TRUE(Load(kBuiltin,
                   {{"first_events", SKERRY_CC_CNP}, {"acts_on", SKERRY_CC_CNP}, {"rate", 1015}}));
  Begin(2, 0);
  Arrive(2, ArrivedCnp);
  EXPECT_THAT(TakeOrders(), ElementsAre(Rate(2, 1015)));
  EXPECT_EQ(Value(0, "cnps"), 1);
  EXPECT_EQ(Value(kBuiltin, "cnps"), 1);
  EXPECT_EQ(Health().failed(), 0);
}

TEST_F(SlotTest, RefusedParametersChangeNothing) {
  EXPECT_FALSE(Load(0, {{"masked", 1}, {"unmasked", 1}}));
  EXPECT_EQ(Health().words[0], 0);
  ASSERT_TRUE(Load(0, {{"masked", 1}}));
  EXPECT_FALSE(SetParameters(0, {{"rate", 5}, {"unmasked", 1}}));
  EXPECT_EQ(std::tuple(Value(0, "rate"), Value(0, "unmasked")), std::tuple(kFullRate, 0U));
  const std::uint32_t start = Peek(0, Peek(0, kMailbox + offsetof(Mailbox, refusal)));
  EXPECT_EQ(std::string(reinterpret_cast<const char*>(&start), 4), "an e");
}

TEST_F(SlotTest, CountersAreCleared) {
  ASSERT_TRUE(Load(0, {{"rate", 5}}));
  Begin(1, 0);
  ASSERT_EQ(Value(0, "starts"), 1);
  Poke(0, kMailbox + offsetof(Mailbox, request),
       static_cast<std::uint32_t>(congestion_runtime::Request::kClearCounters));
  ASSERT_TRUE(Command(0, CongestionCommand::kCall));
  EXPECT_EQ(std::tuple(Value(0, "starts"), Value(0, "rate")), std::tuple(0U, 5U));
}

TEST_F(SlotTest, TheHostReadsWhileEventsRun) {
  ASSERT_TRUE(Load(0, {{"rate", 1234}}));
  Begin(1, 0);
  for (int i = 0; i < 300; ++i) {
    Depart(1, DepartedData, 0, 100);
    ASSERT_EQ(Value(0, "rate"), 1234);
  }
  Rest();
  EXPECT_EQ(Value(0, "bytes"), 30'000);
}

// ---- Faults ----

struct Vice {
  const char* name;
  witness_vice vice;
  ProgramFault cause;
  std::uint32_t value = 0;  // And the address that it aims at. 0 is not checked.
};

class FaultTest : public CongestionBench, public testing::WithParamInterface<Vice> {};

TEST_P(FaultTest, IsReportedAndTheFlowsFallBack) {
  const Vice vice = GetParam();
  ASSERT_TRUE(Load(kBuiltin, {{"acts_on", SKERRY_CC_START}, {"rate", 1015}}));
  ASSERT_TRUE(Load(6, {{"acts_on", SKERRY_CC_CNP},
                       {"rate", 1006},
                       {"vice", vice.vice},
                       {"vice_address", vice.value}}));
  Begin(1, 6);
  Begin(2, 6);
  Arrive(2, ArrivedCnp);
  EXPECT_THAT(TakeOrders(), ElementsAre(Rate(1, 1015), Window(1, 0), Rate(2, 1015), Window(2, 0)));
  EXPECT_EQ(std::tuple(Health().running(), Health().failed()), std::tuple(0x8000U, 1U << 6));

  Write(abi::kRegCongestionSlot, 6);
  const abi::CongestionFault fault{{Read(abi::kRegCongestionFault)}};
  EXPECT_EQ(std::tuple(fault.cause(), fault.in_event(), fault.event_type(), fault.qpn()),
            std::tuple(vice.cause, true, abi::CongestionEvent::kCnp, 0xAB0002U));
  EXPECT_LT(Read(abi::kRegCongestionFaultPc) - abi::kCoreCode, abi::kCongestionCodeBytes);
  if (vice.value != 0) {
    EXPECT_EQ(Read(abi::kRegCongestionFaultValue), vice.value);
  }

  ASSERT_TRUE(Load(6));
  EXPECT_EQ(Heard(6).size(), 2);
  EXPECT_EQ(Health().failed(), 0);
}

INSTANTIATE_TEST_SUITE_P(
    Vices, FaultTest,
    testing::Values(
        Vice{"Trap", WITNESS_TRAPS, ProgramFault::kIllegalInstruction},
        Vice{"NullStore", WITNESS_STORES, ProgramFault::kWildAccess},
        Vice{"BeyondTheContext", WITNESS_STORES, ProgramFault::kWildAccess,
             abi::kCongestionContext + abi::kCongestionContextBytes},
        Vice{"IntoTheEvent", WITNESS_STORES, ProgramFault::kWildAccess, abi::kCongestionWords},
        Vice{"IntoTheCode", WITNESS_STORES, ProgramFault::kWildAccess, abi::kCoreCode},
        Vice{"Misaligned", WITNESS_STORES, ProgramFault::kMisalignedAccess, abi::kCoreMemory + 1},
        Vice{"IntoTheNextSlot", WITNESS_JUMPS, ProgramFault::kWildJump,
             abi::kCoreCode + abi::kCongestionCodeBytes},
        Vice{"Recursion", WITNESS_RECURSES, ProgramFault::kStackOverflow},
        Vice{"Loop", WITNESS_LOOPS, ProgramFault::kWatchdog},
        Vice{"Abort", WITNESS_ABORTS, ProgramFault::kAborted, WITNESS_ABORT_CODE},
        Vice{"OwnDataToTheBuiltIn", WITNESS_LENDS_ITS_DATA, ProgramFault::kIllegalInstruction}),
    [](const auto& info) { return info.param.name; });

TEST_F(SlotTest, AFaultInACommandFailsTheSlot) {
  EXPECT_FALSE(Load(0, {{"host_vice", WITNESS_TRAPS}}));
  EXPECT_EQ(std::tuple(Health().running(), Health().failed()), std::tuple(0U, 1U));
  ASSERT_TRUE(Load(0, {{"acts_on", SKERRY_CC_START}, {"rate", 1000}}));
  Begin(1, 0);
  EXPECT_FALSE(SetParameters(0, {{"host_vice", WITNESS_TRAPS}}));
  EXPECT_FALSE(abi::CongestionFault{{Read(abi::kRegCongestionFault)}}.in_event());
  EXPECT_THAT(TakeOrders(), ElementsAre(Rate(1, kFullRate), Window(1, 0)));
}

TEST_F(SlotTest, WhenTheBuiltInFailsTooAFlowGoesBackToItsOwnRate) {
  ASSERT_TRUE(Load(kBuiltin, {{"acts_on", SKERRY_CC_START}, {"vice", WITNESS_TRAPS}}));
  ASSERT_TRUE(Load(0, {{"acts_on", SKERRY_CC_START}, {"rate", 64}, {"credits", 64}}));
  Begin(1, 0);
  ASSERT_TRUE(SetParameters(0, {{"acts_on", SKERRY_CC_ACK}, {"vice", WITNESS_TRAPS}}));
  Arrive(1, ArrivedAck);
  EXPECT_THAT(TakeOrders(), ElementsAre(Rate(1, kFullRate), Window(1, 0)));
  EXPECT_EQ(Health().failed(), 0x8001);
}

}  // namespace
}  // namespace skerry::bench
