#include "driver/device.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <memory>

#include "driver/testing/fixture.h"

namespace skerry {
namespace {

using namespace std::chrono_literals;

TEST(OpenTest, ProgramsTheAddressesAndReadsTheLimits) {
  MockBus bus;
  const Device device = Device::Open(bus, kNic).value();
  EXPECT_EQ(bus.registers[abi::kRegMac], 0x4B00'0001U);
  EXPECT_EQ(bus.registers[abi::kRegMac + 4], 0x0253U);
  EXPECT_EQ(bus.addresses.at(1).ip_low(), 0xFFFF'7F4D'0001U);
  EXPECT_EQ(bus.registers[abi::kRegInterruptEnable], 1U);
  EXPECT_EQ(device.limits().queue_pairs, 8U);
  EXPECT_EQ(device.limits().memory_regions, 4U);
}

TEST(OpenTest, WritesNothingToADeviceThatItDoesNotKnow) {
  struct Case {
    std::uint32_t offset;
    std::uint32_t value;
    ErrorCode code;
    const char* words;
  };
  for (const Case& bad : {
           Case{abi::kRegIdentity, 0x1234, ErrorCode::kDeviceFailure, "0x00001234"},
           Case{abi::kRegIdentity, Bus::kNoAnswer, ErrorCode::kDeviceFailure, "does not answer"},
           Case{abi::kRegVersion, 99, ErrorCode::kUnsupported, "version 99"},
           Case{abi::kRegQpCount, 1 << 20, ErrorCode::kDeviceFailure, "queue pairs"},
           Case{abi::kRegCqCount, 0, ErrorCode::kDeviceFailure, "completion queues"},
       }) {
    MockBus bus;
    bus.registers[bad.offset] = bad.value;
    EXPECT_TRUE(FailsWith(Device::Open(bus, kNic), bad.code, bad.words));
    EXPECT_EQ(bus.writes, 0);
  }
}

TEST(OpenTest, NamesABadOption) {
  MockBus bus;
  EXPECT_TRUE(FailsWith(Device::Open(bus, {.ip = kNic.ip}), ErrorCode::kInvalidArgument, "mac"));
  EXPECT_TRUE(FailsWith(Device::Open(bus, {.mac = kNic.mac}), ErrorCode::kInvalidArgument, "ip"));
  EXPECT_TRUE(FailsWith(Device::Open(bus, {.mac = kNic.mac, .ip = kNic.ip, .mtu = Mtu{1500}}),
                        ErrorCode::kInvalidArgument, "mtu"));
}

TEST(OpenTest, WaitsForTheTablesToClearButNotForEver) {
  MockBus bus;
  bus.busy_until = 100us;
  EXPECT_TRUE(Device::Open(bus, kNic).ok());
  EXPECT_GE(bus.Now(), 100us);

  bus.busy_until = 1h;
  EXPECT_TRUE(FailsWith(Device::Open(bus, kNic), ErrorCode::kDeviceFailure, "command_timeout"));
  EXPECT_LT(bus.Now(), 51ms);
}

using DeviceTest = DriverTest;

TEST_F(DeviceTest, ReadsWideRegistersWhoseLowWordIsAllOnes) {
  const std::uint32_t offset =
      abi::kRegCounters + 8 * static_cast<std::uint32_t>(abi::Counter::kTimeouts);
  bus_.registers[offset] = bus_.registers[abi::kRegClock] = 0xFFFF'FFFF;
  bus_.registers[offset + 4] = 2;
  EXPECT_EQ(device_.ReadCounter("timeouts").value(), 0x2'FFFF'FFFFU);
  EXPECT_EQ(device_.ReadClock().value(), 0xFFFF'FFFFns);

  const std::vector<Counter> counters = device_.ReadCounters().value();
  ASSERT_EQ(counters.size(), abi::kNumCounters);
  for (const Counter& counter : counters) {
    EXPECT_EQ(counter.value != 0, counter.name == "timeouts") << counter.name;
  }
  EXPECT_TRUE(FailsWith(device_.ReadCounter("nonsense"), ErrorCode::kNotFound, "nonsense"));
}

TEST_F(DeviceTest, EventsNameTheirSourceAndSkipUnknownOnes) {
  const QueuePair qp = NewQp();
  bus_.events = {EventOf(abi::EventKind::kQpFatal, 5), EventOf(abi::EventKind::kQpFatal, 9999),
                 EventOf(abi::EventKind::kQpAccessError, 0),
                 EventOf(abi::EventKind::kCqOverrun, 0)};
  EXPECT_EQ(device_.PollEvent().value(), (Event{EventKind::kQpAccessError, qp.id()}));
  EXPECT_EQ(device_.PollEvent().value(), (Event{EventKind::kCqOverrun, cq_.id()}));
  EXPECT_EQ(device_.PollEvent().value(), std::nullopt);
}

TEST_F(DeviceTest, TheEndOfReceivesMeansOneThingForASharedQueueAndAnotherForItsUser) {
  SharedReceiveQueue srq = SharedReceiveQueue::Create(domain_).value();
  const QueuePair qp = NewQp({.shared_receives = &srq});
  bus_.events = {EventOf(abi::EventKind::kReceivesEnd, 0), EventOf(abi::EventKind::kReceivesEnd, 1),
                 EventOf(abi::EventKind::kQpDrained, 1),
                 EventOf(abi::EventKind::kQpEstablished, 1)};
  EXPECT_EQ(device_.PollEvent().value(), (Event{EventKind::kSrqLimit, srq.id()}));
  for (const EventKind kind :
       {EventKind::kQpLastReceive, EventKind::kQpDrained, EventKind::kQpEstablished}) {
    EXPECT_EQ(device_.PollEvent().value(), (Event{kind, qp.id()}));
  }
}

TEST_F(DeviceTest, WaitsForAnEventUntilTheDeadline) {
  const BusTime start = bus_.Now();
  EXPECT_EQ(device_.WaitForEvent(10ms).value(), std::nullopt);
  EXPECT_GE(bus_.Now() - start, 10ms);
  EXPECT_LT(bus_.Now() - start, 10ms + 10us);

  bus_.on_wait = [&] { bus_.events.push_back(EventOf(abi::EventKind::kCompletion, 0)); };
  EXPECT_EQ(device_.WaitForEvent(BusTime::max()).value(),
            (Event{EventKind::kCompletion, cq_.id()}));
}

TEST_F(DeviceTest, AnEventDoesNotOutliveItsSource) {
  QueuePairPool pool = QueuePairPool::Create(domain_, 1).value();
  QueuePair qp = pool.Acquire(cq_).value();
  bus_.events = {EventOf(abi::EventKind::kQpFatal, 0), EventOf(abi::EventKind::kCompletion, 0)};
  pool.Release(qp).value();
  qp = pool.Acquire(cq_).value();
  EXPECT_EQ(device_.PollEvent().value(), (Event{EventKind::kCompletion, cq_.id()}));
  EXPECT_EQ(device_.PollEvent().value(), std::nullopt);

  bus_.events = {EventOf(abi::EventKind::kQpFatal, 0)};
  qp.Modify(QpState::kReset).value();
  EXPECT_EQ(device_.PollEvent().value(), std::nullopt);
}

// One of each object, which a test destroys one by one.
std::array<std::shared_ptr<void>, 6> MakeEverything(Bus& bus) {
  auto device = std::make_shared<Device>(Device::Open(bus, kNic).value());
  auto domain = std::make_shared<ProtectionDomain>(ProtectionDomain::Create(*device).value());
  auto cq = std::make_shared<CompletionQueue>(CompletionQueue::Create(*device).value());
  auto region = std::make_shared<MemoryRegion>(MemoryRegion::Allocate(*domain, 64).value());
  auto pool = std::make_shared<QueuePairPool>(QueuePairPool::Create(*domain, 2).value());
  auto qp = std::make_shared<QueuePair>(pool->Acquire(*cq).value());
  return {device, domain, cq, region, pool, qp};
}

TEST(LifetimeTest, EveryOrderOfDestructionLeavesNothingBehind) {
  std::array order{0, 1, 2, 3, 4, 5};
  do {
    MockBus bus;
    auto objects = MakeEverything(bus);
    for (const int object : order) {
      objects[object].reset();
      ASSERT_TRUE(bus.qps.empty() || !bus.cqs.empty());
    }
    ASSERT_TRUE(bus.qps.empty() && bus.cqs.empty() && bus.keys.empty() && bus.mappings.empty());
  } while (std::ranges::next_permutation(order).found);
}

TEST(LifetimeTest, ObjectsLeaveADestroyedBusAlone) {
  // A second bus takes the first one's place in memory, and would see any call.
  std::optional<MockBus> bus(std::in_place);
  auto objects = MakeEverything(*bus);
  bus.emplace();
  objects = {};
  EXPECT_EQ(bus->reads + bus->writes, 0);
}

TEST_F(DeviceTest, AQueuePairWithACompletionWaitingLeavesADestroyedBusAlone) {
  std::optional<MockBus> bus(std::in_place);
  auto objects = MakeEverything(*bus);
  QueuePair& qp = *static_cast<QueuePair*>(objects.back().get());
  qp.Connect(kPeer).value();
  qp.PostReceive({.id = 1}).value();
  bus->Complete(0, ReceiveDone(qp, 0));
  bus.emplace();
  objects = {};
  EXPECT_EQ(bus->reads + bus->writes, 0);
}

TEST_F(DeviceTest, OnceSilentItFailsAtOnceAndItsMemoryIsUnmapped) {
  QueuePair qp = ConnectedQp();
  MemoryRegion region = MemoryRegion::Allocate(domain_, 64).value();
  bus_.silent = true;
  EXPECT_TRUE(FailsWith(qp.QueryState(), ErrorCode::kDeviceFailure, "does not answer"));

  const int accesses = bus_.reads + bus_.writes;
  EXPECT_TRUE(device_.failed());
  EXPECT_EQ(device_.WaitForEvent(1h).value(), Event{.kind = EventKind::kDeviceFatal});
  EXPECT_TRUE(FailsWith(device_.WaitForEvent(1h), ErrorCode::kDeviceFailure));
  EXPECT_EQ(qp.PostSend({.id = 1}).status, PostStatus::kDeviceFailure);
  EXPECT_EQ(qp.PostReceive({.id = 1}).status, PostStatus::kDeviceFailure);
  EXPECT_FALSE(cq_.Wait(1h));
  EXPECT_TRUE(FailsWith(device_.ReadCounters(), ErrorCode::kDeviceFailure));
  EXPECT_TRUE(FailsWith(QueuePair::Create(domain_, cq_), ErrorCode::kDeviceFailure));
  EXPECT_TRUE(FailsWith(qp.Close(), ErrorCode::kDeviceFailure));
  EXPECT_TRUE(FailsWith(region.Close(), ErrorCode::kDeviceFailure));
  EXPECT_TRUE(FailsWith(cq_.Close(), ErrorCode::kDeviceFailure));
  EXPECT_EQ(bus_.reads + bus_.writes, accesses);
  EXPECT_TRUE(bus_.mappings.empty());
}

TEST_F(DeviceTest, AStuckCommandCostsOneTimeoutForAllObjects) {
  std::array qps{NewQp(), NewQp(), NewQp()};
  bus_.busy_until = 1h;
  for (QueuePair& qp : qps) {
    EXPECT_TRUE(FailsWith(qp.Close(), ErrorCode::kDeviceFailure, "still busy"));
  }
  EXPECT_LT(bus_.Now(), 51ms);
}

TEST_F(DeviceTest, MemoryThatCannotBeUnmappedIsNeverFreed) {
  MemoryRegion region = MemoryRegion::Allocate(domain_, 64).value();
  region.bytes()[0] = std::byte{7};
  bus_.unmap_fails = true;
  EXPECT_FALSE(region.Close().ok());
  cq_.Close().value();

  int sum = 0;  // Reading freed pages would crash.
  for (const auto& [address, mapping] : bus_.mappings) {
    sum += std::to_integer<int>(mapping.memory[0]);
  }
  EXPECT_EQ(bus_.mappings.size(), 2U);
  EXPECT_EQ(sum, 7);
}

}  // namespace
}  // namespace skerry
