// What a daemon gives clients that behave.

#include <thread>

#include "tests/daemon/clients.h"

namespace skerry::daemon_test {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

TEST_F(DaemonTest, ListsItsDevicesAndNamesThemWhenOneIsMissing) {
  const std::vector<DeviceListing> devices = Must(Device::List());
  ASSERT_EQ(devices.size(), 2);
  const Device device = Must(Device::Open(devices[1].name));

  EXPECT_EQ(device.name(), "skerry1");
  EXPECT_EQ(device.ip().ToString(), "127.77.0.2");
  EXPECT_EQ(device.mac(), devices[1].mac);
  EXPECT_EQ(Device::Open("mlx5_0").error().message(),
            "the daemon has no device 'mlx5_0', only skerry0, skerry1");
}

TEST_F(DaemonTest, WritesBetweenTwoProcessesThatMakeNoCallMeanwhile) {
  Child target([](const Line& line) {
    Host bob("skerry1");
    line.Say(bob.qp.endpoint(bob.memory));
    Must(bob.qp.Connect(line.Hear<Endpoint>()));
    line.Say(true);
    const volatile std::byte& last = bob.memory.bytes().back();
    ASSERT_TRUE(Eventually([&last] { return last == std::byte{0xA5}; }));
    EXPECT_EQ(std::ranges::count(bob.memory.bytes(), std::byte{0xA5}), 4096);
  });
  Host alice("skerry0");
  const auto bob = target->Hear<Endpoint>();
  Must(alice.qp.Connect(bob));
  target->Say(alice.qp.endpoint());
  target->Hear<bool>();
  std::ranges::fill(alice.memory.bytes(), std::byte{0xA5});

  Must(alice.qp.PostSend(alice.WriteTo(bob.buffer)));

  EXPECT_TRUE(target.Succeeded());
  EXPECT_EQ(Must(alice.device.ReadCounter("tx_requests")), 1);
}

TEST_F(DaemonTest, HearsEveryDoorbellHoweverItFallsAgainstItsSleep) {
  Host host("skerry0");
  constexpr int kRounds = 300;
  const auto* page = reinterpret_cast<remote::DoorbellPage*>(
      MappingsOf(getpid(), "skerry-doorbells").at(0).data());

  for (int round = 1; round <= kRounds; ++round) {
    std::this_thread::sleep_for(round * 5us);
    host.completions.Arm();
    ASSERT_TRUE(Eventually([page] { return page->taken == page->rung; })) << round;
  }
}

TEST_F(DaemonTest, DropsNoDoorbellWhenItIsAWholePageBehind) {
  Host host("skerry0");
  constexpr std::uint32_t kCount = remote::DoorbellPage::kEntries + 100;
  const auto* page = reinterpret_cast<remote::DoorbellPage*>(
      MappingsOf(getpid(), "skerry-doorbells").at(0).data());
  const std::uint64_t before = Must(host.device.ReadCounter("doorbells"));

  daemon_.Suspend();
  std::jthread waker([&] {
    Eventually([page] { return page->rung - page->taken >= remote::DoorbellPage::kEntries; });
    daemon_.Resume();
  });
  for (std::uint32_t count = 0; count < kCount; ++count) {
    host.completions.Arm();
  }

  EXPECT_EQ(Must(host.device.ReadCounter("doorbells")) - before, kCount);
}

TEST_F(DaemonTest, TheEventDescriptorIsReadableWhileAnEventWaits) {
  Pair pair;
  const int events = pair.alice.device.event_fd().value();
  pair.alice.completions.Arm();
  pair.bob.completions.Arm();
  EXPECT_FALSE(IsReadable(events));

  ASSERT_TRUE(pair.Works());

  EXPECT_TRUE(IsReadable(events, kPatience));
  EXPECT_EQ(Must(pair.alice.device.PollEvent()),
            (Event{EventKind::kCompletion, pair.alice.completions.id()}));
  EXPECT_FALSE(IsReadable(events));
  EXPECT_EQ(Must(pair.alice.device.PollEvent()), std::nullopt);
}

TEST_F(DaemonTest, TheEventDescriptorStaysReadableForASecondEvent) {
  Host host("skerry0");
  CompletionQueue receives = Must(CompletionQueue::Create(host.device));
  QueuePair other = Must(QueuePair::Create(host.domain, receives));
  Must(Connect(host.qp, other));
  host.completions.Arm();
  receives.Arm();
  Must(other.PostReceive({.local = host.memory.whole()}));
  Must(host.qp.PostSend({.local = host.memory.Slice(0, 8)}));
  ASSERT_TRUE(host.AwaitCompletion().ok());
  Must(host.device.ReadClock());  // Lets the second event settle.

  EXPECT_EQ(Must(host.device.WaitForEvent(kPatience)).value().source, receives.id());

  EXPECT_TRUE(IsReadable(*host.device.event_fd(), kPatience));
  EXPECT_EQ(Must(host.device.PollEvent()).value().source, host.completions.id());
}

TEST_F(DaemonTest, AControlCallFindsWhatWasPostedBeforeItDone) {
  Pair pair;
  for (std::uint64_t id = 0; id < 3; ++id) {
    SendRequest write = pair.alice.WriteTo(pair.bob.memory.remote());
    write.id = id;
    Must(pair.alice.qp.PostSend(write));
  }

  EXPECT_FALSE(pair.alice.completions.Resize(2).ok());
  Must(pair.alice.completions.Resize(4));

  for (std::uint64_t id = 0; id < 3; ++id) {
    EXPECT_EQ(pair.alice.AwaitCompletion().id, id);
  }
  EXPECT_TRUE(pair.Works());
}

TEST_F(DaemonTest, ResolvesAddressesAndServesOthersWhileAQuestionIsOpen) {
  Pair pair;
  const IpAddress nobody = Must(IpAddress::Parse("127.77.0.99"));

  EXPECT_EQ(pair.alice.device.Resolve(nobody, {}, 0s).error().code(), ErrorCode::kTimeout);
  EXPECT_TRUE(pair.Works());

  EXPECT_EQ(Must(pair.alice.device.Resolve(pair.bob.device.ip(), {}, kPatience)),
            pair.bob.device.mac());
  EXPECT_EQ(pair.alice.device.Resolve(nobody, {}, kPatience).error().code(), ErrorCode::kNotFound);
}

TEST_F(DaemonTest, IdlesOnUnderAHundredthOfACoreAndNoFasterThanTheWall) {
  Pair pair({.timeout = 24});  // A minute.
  Must(pair.bob.qp.Close());
  Must(pair.alice.qp.PostSend(pair.alice.WriteTo(pair.bob.memory.remote())));
  ASSERT_TRUE(Eventually([&] { return Must(pair.bob.device.ReadCounter("rx_unknown_qp")) > 0; }));
  const Clock::time_point start = Clock::now();
  const auto clock_before = Must(pair.alice.device.ReadClock());
  const auto cpu_before = daemon_.CpuTime();

  std::this_thread::sleep_for(1s);

  EXPECT_LT(daemon_.CpuTime() - cpu_before, (Clock::now() - start) / 100);
  const auto simulated = Must(pair.alice.device.ReadClock()) - clock_before;
  EXPECT_GT(simulated, 0s);
  EXPECT_LT(simulated, Clock::now() - start);
  EXPECT_EQ(Must(pair.alice.device.ReadCounter("timeouts")), 0);
}

TEST_F(DaemonTest, AForkedChildConnectsAnewAndCannotDisturbItsParent) {
  std::optional<Pair> inherited(std::in_place);

  Child child([&inherited](const Line&) {
    Host& alice = inherited->alice;
    EXPECT_EQ(alice.qp.PostSend(alice.WriteTo({})).status, PostStatus::kDeviceFailure);
    EXPECT_FALSE(alice.device.ReadClock().ok());
    Pair own;
    inherited.reset();
    EXPECT_TRUE(own.Works());
  });

  EXPECT_TRUE(child.Succeeded());
  EXPECT_TRUE(inherited->Works());
}

TEST_F(DaemonTest, RefusesAClientWhenNoDoorbellPageIsLeft) {
  std::vector<Device> devices;
  Result<Device> next = Device::Open("skerry0");
  for (; next; next = Device::Open("skerry0")) {
    devices.push_back(std::move(*next));
  }

  EXPECT_EQ(next.error().code(), ErrorCode::kTableFull) << next.error();
  EXPECT_EQ(devices.size(), 253);
  devices.pop_back();
  EXPECT_TRUE(Pair().Works());
}

}  // namespace
}  // namespace skerry::daemon_test
