// Registers, doorbells, counters, events, and the commands on addresses and QPs.

#include "hw/host/host_fixture.h"

namespace skerry::bench {
namespace {

using namespace abi_pkg;
using engine_pkg::doorbell_t;
using engine_pkg::notice_t;
using engine_pkg::qp_answer_t;

// Pulses each counter with a chance of its own, and keeps the totals.
class Pulser : public Agent {
 public:
  Pulser(BenchBase& bench, Vhost_interface& dut) : Agent(bench), dut_(dut) {}

  void Drive() override {
    std::array<bool, NumCounters> counts{};
    for (unsigned i = 0; running && i < NumCounters; ++i) {
      if (i % 4 != 0 && !bench().Chance(1.0 / i)) continue;
      counts[i] = true;
      ++totals[i];
    }
    bench().Set(dut_.counts_i, counts);
  }

  bool running = true;
  std::array<std::uint32_t, NumCounters> totals{};

 private:
  Vhost_interface& dut_;
};

struct QpArguments {
  qp_config_t config;
  path_t path;

  static constexpr int kWidth = 32 * RegCommandArgumentsWords;
  static void ForEachField(auto& self, auto visit) {
    visit("path", self.path, qp_config_t::kWidth, path_t::kWidth);
    visit("config", self.config, 0, qp_config_t::kWidth);
  }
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
    doorbell.kind =
        std::array{DoorbellSend, DoorbellReceive, DoorbellPushBegin, DoorbellPushWord}[i % 4];
    doorbell.page = Random(1, 255);
    expected.push_back(doorbell);
    Ring(doorbell.kind, doorbell.page, doorbell.word.target, doorbell.word.index);
    Post(doorbell.page * PageBytes + 4 * (Chance(0.5) ? Random(7, 14) : Random(7, 1023)), 1);
  }
  write_responses_.set_stall_probability(1);
  Tick(200);
  write_responses_.set_stall_probability(GetParam().back_pressure);
  Quiesce();

  EXPECT_EQ(doorbells_.received(), expected);
  EXPECT_EQ(write_responses_.received(), std::deque<std::uint8_t>(600));
  EXPECT_EQ(ReadCounter("doorbells"), 150U);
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
  Post(RegRawQp, 0xFF4D0001);

  EXPECT_EQ(Read(RegVersion), AbiVersion);
  EXPECT_EQ(Read(RegQpCount), host_interface::NumQps);
  EXPECT_EQ(Read(RegCqCount), host_interface::NumCqs);
  EXPECT_EQ(Read(RegKeyCount), host_interface::NumKeys);
  EXPECT_EQ(Read(RegMac), 0x33445566U);
  EXPECT_EQ(Read(RegMac + 4), 0x1122U);
  EXPECT_EQ(Read(RegRawQp), 0x804D0001U);
  EXPECT_EQ(Get<engine_pkg::port_address_t>(dut.port_address_o),
            (engine_pkg::port_address_t{.mac = 0x112233445566,
                                        .raw = {.enabled = true, .qpn = 0x4D0001}}));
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
  for (const std::uint32_t code : {0U, 15U, 16U, 0x100U + CommandQueryQp}) {
    Post(RegCommand, code);
    EXPECT_EQ(AwaitCommand(), CommandResultUnknownCommand);
  }
  EXPECT_TRUE(qp_commands_.received().empty());
}

TEST_F(ControlTest, SetsEachAddressAloneAndTellsTheTwoVersionsApart) {
  engine_pkg::port_address_t expected;
  const auto set = [&](const address_config_t& config, bool is_ipv6) {
    engine_pkg::local_address_t& local = expected.locals[config.index];
    local = {.valid = config.valid, .is_ipv6 = is_ipv6, .vlan = config.vlan};
    Pack(std::array{config.ip_low, config.ip_high}, Signal(local.ip.data(), 128));
    Post(RegCommand, 0);
    ASSERT_EQ(RunCommand(CommandSetAddress, config), CommandResultOk);
    ASSERT_EQ(Get<engine_pkg::port_address_t>(dut.port_address_o), expected);
  };

  for (int bit = 0; bit < 128; ++bit) {
    auto config = RandomValue<address_config_t>();
    config.ip_high = 0;
    config.ip_low = 0xFFFF'7F4D'0001;
    (bit < 64 ? config.ip_low : config.ip_high) ^= 1ULL << bit % 64;
    set(config, bit >= 32);
  }
  EXPECT_TRUE(drains_.transfer_cycles().empty());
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
    auto arguments = RandomValue<QpArguments>();
    arguments.config.state = test.state;
    const std::size_t drains = drains_.transfer_cycles().size();
    StartCommand(test.command, arguments);
    StartCommand(CommandCreateQp, RandomValue<QpArguments>());

    EXPECT_TRUE(Status().busy);
    EXPECT_EQ(qp_commands_.Receive(), test.command);
    EXPECT_EQ(Get<qp_config_t>(dut.qp_config_o), arguments.config);
    EXPECT_EQ(Get<path_t>(dut.qp_path_o), arguments.path);
    qp_answers_.Send({.result = test.result, .state = test.state});
    EXPECT_EQ(AwaitCommand(), test.result);
    EXPECT_EQ(Status().qp_state, test.state);
    EXPECT_EQ(drains_.transfer_cycles().size() - drains, test.drains);
    EXPECT_TRUE(qp_commands_.received().empty());
  }
}

}  // namespace
}  // namespace skerry::bench
