// Registers, doorbells, counters, events, and the commands on keys and QPs.

#include "hw/host/host_fixture.h"

namespace skerry::bench {
namespace {

using namespace abi_pkg;
using engine_pkg::doorbell_t;
using engine_pkg::key_update_t;
using engine_pkg::notice_t;
using engine_pkg::qp_answer_t;

// Pulses each counter with a chance of its own, and keeps the totals.
class Pulser : public Agent {
 public:
  Pulser(BenchBase& bench, Vhost_interface& dut) : Agent(bench), dut_(dut) {}

  void Drive() override {
    dut_.counts_i = 0;
    for (unsigned i = 0; running && i < NumCounters; ++i) {
      if (i % 4 != 0 && !bench().Chance(1.0 / i)) continue;
      dut_.counts_i |= 1ULL << i;
      ++totals[i];
    }
  }

  bool running = true;
  std::array<std::uint32_t, NumCounters> totals{};

 private:
  Vhost_interface& dut_;
};

class KeyUpdates : public Agent {
 public:
  KeyUpdates(BenchBase& bench, Vhost_interface& dut) : Agent(bench), dut_(dut) {}

  void Sample() override {
    const auto update = bench().Get<key_update_t>(dut_.key_update_o);
    if (update.valid) seen.push_back(update);
  }

  std::vector<key_update_t> seen;

 private:
  Vhost_interface& dut_;
};

class ControlTest : public HostFixture {
 protected:
  StreamSink<doorbell_t> doorbells_{
      *this, {&dut.doorbell_valid_o, &dut.doorbell_ready_i, {&dut.doorbell_o}}};
  StreamMonitor<command_e> qp_commands_{*this,
                                        {&dut.qp_command_valid_o, nullptr, {&dut.qp_command_o}}};
  StreamSource<qp_answer_t> qp_answers_{*this,
                                        {&dut.qp_answer_valid_i, nullptr, {&dut.qp_answer_i}}};
};

using StalledControlTest = Stalled<ControlTest>;

TEST_P(StalledControlTest, AReadSeesTheWritesBeforeIt) {
  for (std::uint32_t i = 0; i < 100; ++i) {
    Ring(DoorbellSend, 1, 0, i);
    Post(RegScratch, i);
    ASSERT_EQ(Read(RegScratch), i);
  }
}

TEST_P(StalledControlTest, PassesOnEveryDoorbellAndAnswersEveryWrite) {
  std::deque<doorbell_t> expected;
  for (int i = 0; i < 300; ++i) {
    auto doorbell = RandomValue<doorbell_t>();
    doorbell.kind = Chance(0.5) ? DoorbellSend : DoorbellReceive;
    doorbell.page = Random(1, 255);
    expected.push_back(doorbell);
    Ring(doorbell.kind, doorbell.page, doorbell.word.target, doorbell.word.index);
    Post(doorbell.page * PageBytes + 4 * Random(4, 1023), 1);
  }
  write_responses_.set_stall_probability(1);
  Tick(200);
  write_responses_.set_stall_probability(GetParam().back_pressure);
  Quiesce();

  EXPECT_EQ(doorbells_.received(), expected);
  EXPECT_EQ(write_responses_.received(), std::deque<std::uint8_t>(600));
  EXPECT_EQ(ReadCounter("doorbells"), 300U);
}

INSTANTIATE_WITH_STALLS(StalledControlTest);

TEST_F(ControlTest, TakesADoorbellEveryCycleAndPassesItOnInOne) {
  for (int i = 0; i < 50; ++i) Ring(DoorbellSend, 1, 2, 3);
  Quiesce();

  EXPECT_EQ(doorbells_.transfer_cycles().front(), write_data_.transfer_cycles().front() + 1);
  EXPECT_EQ(doorbells_.transfer_cycles().back(), write_data_.transfer_cycles().front() + 50);
}

TEST_F(ControlTest, AStreamOfWritesDoesNotStarveARead) {
  for (int i = 0; i < 200; ++i) Ring(DoorbellSend, 1, 2, 3);
  Tick(10);
  read_addresses_.Send(RegIdentity);

  EXPECT_EQ(read_data_.Receive(10), Identity);
}

TEST_F(ControlTest, DescribesItsBuildAndHoldsItsAddress) {
  Post(RegMac, 0x33445566);
  Post(RegMac + 4, 0xFFFF1122);
  Post(RegIpv4, 0x7F4D0001);

  EXPECT_EQ(Read(RegVersion), AbiVersion);
  EXPECT_EQ(Read(RegQpCount), host_interface::NumQps);
  EXPECT_EQ(Read(RegCqCount), host_interface::NumCqs);
  EXPECT_EQ(Read(RegKeyCount), host_interface::NumKeys);
  EXPECT_EQ(Read(RegMac), 0x33445566U);
  EXPECT_EQ(Read(RegMac + 4), 0x1122U);
  EXPECT_EQ(Read(RegIpv4), 0x7F4D0001U);
  EXPECT_EQ(Get<engine_pkg::port_address_t>(dut.port_address_o),
            (engine_pkg::port_address_t{.mac = 0x112233445566, .ipv4 = 0x7F4D0001}));
}

TEST_F(ControlTest, UnknownOffsetsReadZeroAndIgnoreWrites) {
  notices_.Send({.kind = EventKindQpFatal});
  for (const std::uint32_t address :
       {0x2CU, 0x3FCU, RegCounters + 8 * NumCounters, 0x800U + RegScratch, PageBytes + RegScratch,
        PageBytes + RegEvent, RegisterBytes - 4}) {
    Post(address, ~0U);
    EXPECT_EQ(Read(address), 0U) << address;
  }
  EXPECT_EQ(Read(PageBytes + RegIdentity), 0U);
  EXPECT_EQ(Read(RegScratch), 0U);
  EXPECT_EQ(TakeEvents().size(), 1U);
}

TEST_F(ControlTest, TheLowWordOfTheTimeLatchesTheHighOne) {
  dut.time_ns_i = 0x1'FFFF'FFFC;
  EXPECT_EQ(Read(RegTime), 0xFFFFFFFCU);
  dut.time_ns_i = 0x2'0000'0000;
  EXPECT_EQ(Read(RegTime + 4), 1U);
}

TEST_F(ControlTest, CountersAreExactWhileAllOfThemCount) {
  Pulser pulser(*this, dut);
  for (int i = 0; i < 200; ++i) {
    const std::size_t n = Random(0, NumCounters - 1);
    const std::uint32_t before = pulser.totals[n];
    const std::uint32_t value = Read(RegCounters + 8 * n);
    ASSERT_GE(value, before);
    ASSERT_LE(value, pulser.totals[n]);
  }
  pulser.running = false;
  Quiesce();

  for (std::uint32_t n = 0; n < NumCounters; ++n) {
    EXPECT_EQ(Read(RegCounters + 8 * n), pulser.totals[n]) << n;
    EXPECT_EQ(Read(RegCounters + 8 * n + 4), 0U) << n;
  }
}

TEST_F(ControlTest, EventsWaitOnceEachInOrderAndRaiseTheInterruptIfEnabled) {
  const notice_t first{.kind = EventKindQpAccessError, .index = host_interface::NumQps - 1};
  const notice_t second{.kind = EventKindQpFatal, .index = host_interface::NumQps - 1};
  notices_.SendAll({first, first, second, first});
  Quiesce();
  EXPECT_FALSE(dut.irq_o);
  Post(RegInterruptEnable, 1);
  Quiesce();

  EXPECT_TRUE(dut.irq_o);
  EXPECT_EQ(TakeEvents(), (std::vector{first, second}));
  EXPECT_FALSE(dut.irq_o);
  EXPECT_EQ(Read(RegEvent), 0U);
}

TEST_F(ControlTest, IgnoresCommandsWhileItsTablesClear) {
  Reset();
  StartCommand(CommandQueryQp, qp_config_t{.qpn = 1});

  EXPECT_TRUE(Status().busy);
  RunUntil([this] { return dut.busy_o == 0; });
  EXPECT_EQ(cycle(), 8 * host_interface::NumQps + 8);
  EXPECT_TRUE(qp_commands_.received().empty());
}

TEST_F(ControlTest, RejectsUnknownCommands) {
  for (const std::uint32_t code : {0U, 9U, 0x100U + CommandQueryQp}) {
    Post(RegCommand, code);
    EXPECT_EQ(AwaitCommand(), CommandResultUnknownCommand);
  }
  EXPECT_TRUE(qp_commands_.received().empty());
}

TEST_F(ControlTest, BroadcastsOnlyTheKeyCommandsThatPass) {
  KeyUpdates updates(*this, dut);
  const key_config_t key{.device_address = 0x500,
                         .length = 0x20,
                         .start = 0x9000,
                         .remote_read = true,
                         .domain = 7,
                         .key = 0x05AA};
  const auto run = [this](command_e command, const key_config_t& config) {
    return RunCommand(command, config);
  };

  EXPECT_EQ(run(CommandDestroyKey, {}), CommandResultNotFound);
  EXPECT_EQ(run(CommandCreateKey, key), CommandResultOk);
  EXPECT_EQ(run(CommandCreateKey, {.key = 0x05AB}), CommandResultExists);
  EXPECT_EQ(run(CommandCreateKey, {.key = host_interface::NumKeys << 8}), CommandResultOutOfRange);
  EXPECT_EQ(run(CommandCreateKey, {.length = 2, .start = ~0ULL - 1}), CommandResultOutOfRange);
  EXPECT_EQ(run(CommandCreateKey, {.device_address = ~0ULL - 1, .length = 2}),
            CommandResultOutOfRange);
  EXPECT_EQ(run(CommandDestroyKey, {.key = 0x05AB}), CommandResultNotFound);
  EXPECT_TRUE(drains_.transfer_cycles().empty());
  EXPECT_EQ(run(CommandDestroyKey, {.key = 0x05AA}), CommandResultOk);
  EXPECT_EQ(run(CommandDestroyKey, {.key = 0x05AA}), CommandResultNotFound);

  EXPECT_EQ(drains_.transfer_cycles().size(), 1U);
  ASSERT_EQ(updates.seen.size(), 2U);
  EXPECT_EQ(updates.seen[0], (key_update_t{.valid = true,
                                           .index = 5,
                                           .entry = {.valid = true,
                                                     .tag = 0xAA,
                                                     .domain = 7,
                                                     .remote_read = true,
                                                     .start = 0x9000,
                                                     .limit = 0x9020,
                                                     .shift = 0x500ULL - 0x9000}}));
  EXPECT_EQ(updates.seen[1].index, 5U);
  EXPECT_FALSE(updates.seen[1].entry.valid);
}

TEST_F(ControlTest, HoldsAQpCommandUntilItIsAnsweredAndDrainsWhatTakesAway) {
  struct Case {
    command_e command;
    qp_state_e state;
    command_result_e result;
    std::size_t drains;
  };
  for (const Case& test : {Case{CommandCreateQp, QpStateReset, CommandResultOk, 0},
                           Case{CommandModifyQp, QpStateInit, CommandResultOk, 0},
                           Case{CommandModifyQp, QpStateReset, CommandResultOk, 1},
                           Case{CommandQueryQp, QpStateReset, CommandResultOk, 0},
                           Case{CommandDestroyQp, QpStateFree, CommandResultOk, 1},
                           Case{CommandDestroyQp, QpStateFree, CommandResultNotFound, 0}}) {
    auto config = RandomValue<qp_config_t>();
    config.state = test.state;
    const std::size_t drains = drains_.transfer_cycles().size();
    StartCommand(test.command, config);
    StartCommand(CommandCreateQp, RandomValue<qp_config_t>());

    EXPECT_TRUE(Status().busy);
    EXPECT_EQ(qp_commands_.Receive(), test.command);
    EXPECT_EQ(Get<qp_config_t>(dut.qp_config_o), config);
    qp_answers_.Send({.result = test.result, .state = test.state});
    EXPECT_EQ(AwaitCommand(), test.result);
    EXPECT_EQ(Status().qp_state, test.state);
    EXPECT_EQ(drains_.transfer_cycles().size() - drains, test.drains);
    EXPECT_TRUE(qp_commands_.received().empty());
  }
}

}  // namespace
}  // namespace skerry::bench
