#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "hw/testing/bench.h"
#include "notifier_bench.h"

namespace skerry::bench {
namespace {

using namespace abi_pkg;
using namespace engine_pkg;
using namespace roce_pkg;
using testing::ElementsAre;
using testing::IsEmpty;
using testing::Pair;
using testing::SizeIs;

constexpr std::uint64_t kIntervalNs = 6400;
constexpr int kExpressPriority = 6;
constexpr std::size_t kQueueDepth = 32;

// Collects what lasts only a cycle.
class Listener : public Agent {
 public:
  Listener(BenchBase& bench, const Vnotifier& dut) : Agent(bench), dut_(dut) {}

  const std::vector<arrived_t>& arrivals() const { return arrivals_; }
  const std::map<std::string, std::size_t>& counts() const { return counts_; }

  void Sample() override {
    if (const auto arrived = bench().Get<arrived_t>(dut_.arrived_o); arrived.valid) {
      arrivals_.push_back(arrived);
    }
    const auto counts = bench().Get<counts_t>(dut_.counts_o);
    counts_t::ForEachField(counts, [&](const char* name, bool counted, int, int) {
      if (counted) ++counts_[name];
    });
  }

 private:
  const Vnotifier& dut_;
  std::vector<arrived_t> arrivals_;
  std::map<std::string, std::size_t> counts_;
};

// QP n sends in priority n % 8, and its peer has agreed to probes.
class NotifierTest : public Bench<Vnotifier> {
 protected:
  NotifierTest() {
    Configure(true);
    Tick(notifier::NumQps + 1);
    for (std::uint16_t qp = 0; qp < notifier::NumQps; ++qp) Connect(qp, true);
  }

  void Configure(bool cnps) {
    Set(dut.port_config_i,
        port_config_t{
            .cnp_interval = kIntervalNs / 64, .cnp_dscp = kExpressPriority << 3, .cnps = cnps});
  }

  void Connect(std::uint16_t qp, bool probes, service_e service = ServiceReliable,
               qp_state_e state = QpStateReadyToSend) {
    qp_config_t settings;
    settings.service = service;
    settings.probes = probes;
    Set(dut.settings_i, settings);
    Set(dut.path_i, path_t{.traffic_class = static_cast<std::uint8_t>(qp % 8 << 5)});
    Set(dut.update_i,
        transport_pkg::qp_update_t{
            .write_state = true, .write_settings = true, .side = {qp}, .state = state});
    Tick();
    Set(dut.update_i, transport_pkg::qp_update_t{});
  }

  receive_pkg::request_t Hear(std::uint16_t qp, opcode_e opcode, std::uint32_t psn = 0,
                              bool marked = false) {
    auto packet = RandomValue<receive_pkg::request_t>();
    packet.qp = qp;
    packet.opcode = opcode;
    packet.psn = psn;
    Set(dut.packet_i, packet);
    dut.marked_i = marked ? 1 : 0;
    dut.heard_i = 1;
    Tick();
    dut.heard_i = 0;
    return packet;
  }

  void Mark(std::uint16_t qp) { Hear(qp, OpWriteMiddle, 77, true); }

  void Order(std::uint16_t qp) {
    orders_.Send({.qp = qp});
    orders_.Flush();
  }

  // The opcode and the QP of each signal that leaves.
  std::vector<std::pair<opcode_e, int>> Take() {
    Tick(2);
    RunUntil([&] { return dut.busy_o == 0; });
    std::vector<std::pair<opcode_e, int>> taken;
    while (!signals_.received().empty()) {
      const signal_t signal = signals_.Receive();
      taken.emplace_back(signal.opcode, signal.qp);
    }
    return taken;
  }

  StreamSource<probe_order_t> orders_{*this,
                                      {&dut.probe_valid_i, &dut.probe_ready_o, {&dut.probe_i}}};
  StreamSink<signal_t> signals_{*this, {&dut.signal_valid_o, &dut.signal_ready_i, {&dut.signal_o}}};
  Listener listener_{*this, dut};
};

TEST_F(NotifierTest, NotifiesEachQpAtOnceAndThenOnceAnInterval) {
  // From power-up, and across the wrap of the times that it keeps.
  for (const std::uint64_t start : {0ULL, (1ULL << 32) - 100'000, (1ULL << 33) - 100}) {
    dut.time_ns_i = start;
    for (const std::uint16_t qp : {1, 1, 2, 1, 2}) Mark(qp);
    EXPECT_THAT(Take(), ElementsAre(Pair(OpCnp, 1), Pair(OpCnp, 2)));

    dut.time_ns_i = start + kIntervalNs - 1;
    Mark(1);
    EXPECT_THAT(Take(), IsEmpty());

    dut.time_ns_i = start + kIntervalNs;
    Mark(1);
    const signal_t cnp = signals_.Receive();
    EXPECT_TRUE(cnp.opcode == OpCnp && cnp.express && cnp.psn == 0) << cnp;
  }
  EXPECT_THAT(listener_.counts(), ElementsAre(Pair("rx_marked", 21)));
}

TEST_F(NotifierTest, OnlyCountsMarksWhileNotificationsAreOff) {
  Configure(false);
  Mark(1);
  EXPECT_THAT(Take(), IsEmpty());
  EXPECT_THAT(listener_.counts(), ElementsAre(Pair("rx_marked", 1)));
}

TEST_F(NotifierTest, AnswersAProbeInThePriorityThatItsFormatAsksFor) {
  for (const std::uint32_t format : {0, 1}) {
    const auto probe = Hear(3, OpProbe, format << 16 | 0xBEEF);
    EXPECT_EQ(signals_.Receive(), (signal_t{.qp = 3,
                                            .opcode = OpProbeReply,
                                            .express = format == 0,
                                            .psn = probe.psn,
                                            .address = probe.address,
                                            .operands = probe.operands}));
  }
}

TEST_F(NotifierTest, SendsAnOrderedProbeWhoseWordsComeBackWithTheReply) {
  probe_order_t order{.qp = 5, .format = 1, .serial = 0x1234};
  for (std::size_t byte = 0; byte < 16; ++byte) order.words.at(byte) = byte;
  orders_.Send(order);
  const signal_t probe = signals_.Receive();
  signal_t expected{.qp = 5, .opcode = OpProbe, .psn = 0x01'1234};
  expected.operands.swap_or_add = 0x0302'0100'0706'0504;
  expected.operands.compare = 0x0B0A'0908'0F0E'0D0C;
  EXPECT_EQ(probe, expected);

  Set(dut.packet_i, receive_pkg::request_t{.qp = 5,
                                           .opcode = OpProbeReply,
                                           .psn = probe.psn,
                                           .address = 100ULL << 32 | 200,
                                           .rkey = 300,
                                           .operands = probe.operands});
  dut.heard_i = 1;
  Tick();
  dut.heard_i = 0;

  EXPECT_THAT(Take(), IsEmpty());
  EXPECT_THAT(listener_.arrivals(), ElementsAre(arrived_t{.valid = true,
                                                          .qp = 5,
                                                          .kind = ArrivedProbeReply,
                                                          .psn = probe.psn,
                                                          .probe_sent = 100,
                                                          .probe_received = 200,
                                                          .reply_sent = 300,
                                                          .words = order.words}));
  EXPECT_THAT(listener_.counts(), ElementsAre(Pair("rx_probe_replies", 1)));
}

TEST_F(NotifierTest, TellsNotificationsAndEachKindOfAcknowledgement) {
  const std::map<std::uint8_t, arrived_kind_e> kinds = {{0x1F, ArrivedAck},
                                                        {0x20, ArrivedNotReady},
                                                        {0x60, ArrivedOutOfSequence},
                                                        {0x62, ArrivedOtherNak}};
  for (const auto& [syndrome, kind] : kinds) {
    dut.syndrome_i = syndrome;
    Hear(9, OpAcknowledge, syndrome);
    Tick();
    const arrived_t arrived = listener_.arrivals().back();
    EXPECT_TRUE(arrived.qp == 9 && arrived.kind == kind && arrived.psn == syndrome) << arrived;
  }
  Hear(4, OpCnp);

  EXPECT_THAT(Take(), IsEmpty());
  ASSERT_THAT(listener_.arrivals(), SizeIs(5));
  EXPECT_EQ(listener_.arrivals().back().kind, ArrivedCnp);
  EXPECT_THAT(listener_.counts(), ElementsAre(Pair("rx_cnps", 1)));
}

TEST_F(NotifierTest, RefusesProbesEitherWayUnlessALiveConnectionHasAgreed) {
  Connect(1, false);
  Connect(2, true, ServiceDatagram);
  Connect(3, true, ServiceReliable, QpStateError);
  Hear(1, OpProbe);
  Hear(1, OpProbeReply);
  for (const std::uint16_t qp : {1, 2, 3}) Order(qp);
  Order(notifier::NumQps);

  EXPECT_THAT(Take(), IsEmpty());
  EXPECT_THAT(listener_.arrivals(), IsEmpty());
  EXPECT_THAT(listener_.counts(), ElementsAre(Pair("probes_refused", 6)));
}

TEST_F(NotifierTest, APausedPriorityKeepsItsSignalsAndHoldsUpNoOthers) {
  dut.paused_i = 1 << 3;
  Order(3);
  Hear(3, OpProbe, 1 << 16);
  Hear(3, OpProbe, 0);
  Mark(3);
  EXPECT_THAT(Take(), ElementsAre(Pair(OpProbeReply, 3), Pair(OpCnp, 3)));

  dut.paused_i = 1 << kExpressPriority;
  Mark(4);
  EXPECT_THAT(Take(), ElementsAre(Pair(OpProbe, 3), Pair(OpProbeReply, 3)));

  dut.paused_i = 0;
  EXPECT_THAT(Take(), ElementsAre(Pair(OpCnp, 4)));
}

TEST_F(NotifierTest, ADroppedNotificationStartsNoInterval) {
  dut.paused_i = 1 << kExpressPriority;
  for (std::uint16_t qp = 0; qp <= kQueueDepth; ++qp) Mark(qp);
  Order(1);
  EXPECT_THAT(Take(), ElementsAre(Pair(OpProbe, 1)));
  EXPECT_EQ(listener_.counts().at("signals_dropped"), 1);

  dut.paused_i = 0;
  EXPECT_THAT(Take(), SizeIs(kQueueDepth));
  Mark(0);
  Mark(kQueueDepth);
  EXPECT_THAT(Take(), ElementsAre(Pair(OpCnp, kQueueDepth)));
}

TEST_F(NotifierTest, WithdrawsWhatWaitedWhileItsQpWasGivenAnotherPeer) {
  dut.paused_i = 0xFF;
  Order(1);
  Mark(2);
  Mark(1);
  Connect(1, false);
  Connect(2, false, ServiceRaw);
  dut.paused_i = 0;

  EXPECT_THAT(Take(), ElementsAre(Pair(OpCnp, 1)));
  EXPECT_THAT(listener_.counts(), ElementsAre(Pair("probes_refused", 1), Pair("rx_marked", 2),
                                              Pair("signals_dropped", 1)));
}

TEST_F(NotifierTest, EverySignalLeavesInOrderOrIsCountedUnderRandomPauses) {
  constexpr std::uint32_t kEach = 2000;
  signals_.set_stall_probability(0.3);
  for (std::uint16_t serial = 0; serial < kEach; ++serial) {
    orders_.Send({.qp = static_cast<std::uint16_t>(Random(0, 7)), .serial = serial});
  }
  for (std::uint32_t serial = 0; serial < kEach; ++serial) {
    if (Chance(0.01)) dut.paused_i = Random(0, 0xFF);
    Hear(Random(0, 7), OpProbe, 1 << 16 | serial);
    Tick(Random(0, 2));
  }
  orders_.Flush();
  dut.paused_i = 0;
  Tick(1000);

  const std::size_t dropped = listener_.counts().at("signals_dropped");
  EXPECT_EQ(signals_.received().size() + dropped, 2 * kEach);
  EXPECT_LT(dropped, kEach);
  std::map<std::pair<opcode_e, int>, std::uint32_t> least_next;
  for (const signal_t& signal : signals_.received()) {
    std::uint32_t& least = least_next[{signal.opcode, signal.qp}];
    ASSERT_GE(signal.psn, least);
    least = signal.psn + 1;
  }
}

}  // namespace
}  // namespace skerry::bench
