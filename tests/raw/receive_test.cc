// Steering, and the cyclic buffer.

#include <gmock/gmock.h>

#include <array>

#include "tests/raw/fixture.h"

namespace skerry::raw_tests {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

constexpr MacAddress kStranger({2, 9, 9, 9, 9, 9});
constexpr MacAddress kBroadcast({0xFF, 0xFF, 0xFF, 0xFF, 0xFF, 0xFF});

using SteeringTest = RawTest;
using BufferTest = RawTest;

TEST_F(SteeringTest, EachFrameGoesByMacEthertypeOrUdpPort) {
  auto by_mac = bob_.Listen({.mac = kStranger});
  auto by_type = bob_.Listen({.ethertype = kExperimental});
  auto by_port = bob_.Listen({.udp_port = 5000});
  auto by_all = bob_.Listen({.mac = kStranger, .ethertype = kIpv6, .udp_port = 5000});
  const std::vector for_mac{Frame({.to = kStranger}),
                            Frame({.to = kStranger, .ethertype = kIpv4, .udp_port = 5000})};
  const std::vector for_type{Frame(), Frame({.tagged = true}), Frame({.to = kBroadcast})};
  std::vector<Bytes> for_port;
  for (const bool tagged : {false, true}) {
    for_port.push_back(Frame({.ethertype = kIpv4, .udp_port = 5000, .tagged = tagged}));
    for_port.push_back(Frame({.ethertype = kIpv6, .udp_port = 5000, .tagged = tagged}));
  }
  const std::vector<Bytes> for_all{Frame({.to = kStranger, .ethertype = kIpv6, .udp_port = 5000})};
  const std::vector for_none{Frame({.to = MacAddress({2, 9, 9, 9, 9, 8})}),
                             Frame({.ethertype = kExperimental + 1}),
                             Frame({.ethertype = kIpv4, .udp_port = 5001}),
                             Frame({.ethertype = kIpv4, .udp_port = 5000, .fragment = true})};
  const std::uint64_t drivers = bob_.Count("rx_raw_frames");
  for (const auto& frames : {for_none, for_mac, for_type, for_port, for_all}) {
    for (const Bytes& frame : frames) {
      alice_.Send(frame);
    }
  }
  EXPECT_EQ(Drain(by_mac), for_mac);
  EXPECT_EQ(Drain(by_type), for_type);
  EXPECT_EQ(Drain(by_port), for_port);
  EXPECT_EQ(Drain(by_all), for_all);
  EXPECT_EQ(bob_.Count("rx_steered_frames"), 10U);
  EXPECT_EQ(bob_.Count("rx_raw_frames") - drivers, 3U);
}

TEST_F(SteeringTest, PriorityComesBeforeDetailAndARuleEndsWithItsQueue) {
  const Bytes frame = Frame({.ethertype = kIpv4, .udp_port = 7});
  auto general = bob_.Listen({.ethertype = kIpv4, .priority = 1});
  std::optional special = bob_.Listen({.udp_port = 7, .priority = 1});
  auto first = bob_.Listen({});
  alice_.Send(frame);
  EXPECT_THAT(Drain(first), ElementsAre(frame));

  Must(first.Unsteer({}));
  alice_.Send(frame);
  EXPECT_THAT(Drain(*special), ElementsAre(frame));

  special.reset();
  alice_.Send(frame);
  EXPECT_THAT(Drain(general), ElementsAre(frame));
  EXPECT_THAT(Drain(first), IsEmpty());
}

TEST_F(SteeringTest, NoFrameStraysWhileOtherRulesComeAndGo) {
  constexpr std::uint32_t kFrames = 512;
  auto steady = bob_.Listen({.ethertype = kExperimental, .priority = 1}, {.slots = kFrames});
  auto other = bob_.Listen({.priority = 2});
  std::vector<Bytes> sent;
  for (std::uint32_t serial = 0; serial < kFrames; ++serial) {
    sent.push_back(Frame({.size = 1024, .serial = serial}));
    alice_.sender.PostSend({.local = alice_.Stage(sent.back()), .signalled = false}).value();
  }
  int changes = 0;
  for (const auto end = fabric_->Now() + 40us; fabric_->Now() < end; ++changes) {
    Must(other.Steer({.udp_port = 1}));
    Must(other.Unsteer({.udp_port = 1}));
  }
  EXPECT_GE(changes, 3);
  EXPECT_TRUE(Drain(steady, 50us) == sent);
  EXPECT_THAT(Drain(other), IsEmpty());
}

TEST_F(SteeringTest, ARuleForEverythingLeavesAddressResolutionAndRdmaWorking) {
  auto everything = bob_.Listen({});
  for (const IpAddress& ip : {bob_.device.ip(), bob_.device.addresses()[0].ip}) {
    (void)alice_.device.Resolve(ip, {}, 10us);
    Must(bob_.device.AnswerNeighbours());
    EXPECT_EQ(Must(alice_.device.Resolve(ip, {}, 10us)), bob_.device.mac());
  }
  QueuePair from = Must(QueuePair::Create(alice_.domain, alice_.completions));
  QueuePair to = Must(QueuePair::Create(bob_.domain, bob_.completions));
  Must(Connect(from, to));
  from.PostSend({.opcode = Opcode::kWrite,
                 .local = alice_.memory.Slice(0, 8),
                 .remote = bob_.memory.remote().At(0)})
      .value();
  EXPECT_TRUE(alice_.Await().ok());

  const std::vector<Bytes> copies = Drain(everything);
  ASSERT_EQ(copies.size(), 2U);
  EXPECT_EQ(copies[0][13], std::byte{0x06});  // ARP.
  EXPECT_EQ(copies[1][13], std::byte{0xDD});
  EXPECT_EQ(bob_.Count("rx_group_copies") + bob_.Count("rx_no_member"), 0U);
}

TEST_F(SteeringTest, BadRulesAreRefusedAndTheOthersStay) {
  auto queue = bob_.Listen({.udp_port = 1});
  EXPECT_TRUE(Refused(bob_.sender.Steer({.udp_port = 1}), ErrorCode::kBusy, "has that"));
  EXPECT_TRUE(Refused(bob_.sender.Unsteer({.udp_port = 1}), ErrorCode::kNotFound, "no such"));
  EXPECT_TRUE(Refused(queue.Steer({.udp_port = 4791}), ErrorCode::kInvalidArgument, "RoCEv2"));
  EXPECT_TRUE(Refused(queue.Steer({.ethertype = kExperimental, .udp_port = 2}),
                      ErrorCode::kInvalidArgument, "0x88b5"));
  QueuePair reliable = Must(QueuePair::Create(bob_.domain, bob_.completions));
  EXPECT_TRUE(Refused(reliable.Steer({}), ErrorCode::kInvalidArgument, "raw queue pair"));
  for (std::uint16_t port = 2; port <= 16; ++port) {
    Must(queue.Steer({.udp_port = port}));
  }
  EXPECT_TRUE(Refused(queue.Steer({.udp_port = 17}), ErrorCode::kTableFull, "all 16"));

  for (const int port : {1, 16, 17}) {
    alice_.Send(Frame({.ethertype = kIpv4, .udp_port = port}));
  }
  EXPECT_EQ(Drain(queue).size(), 2U);
}

TEST_F(BufferTest, AReceiveReturnsAtItsCountOrAtItsTimeOut) {
  auto queue = bob_.Listen({.ethertype = kExperimental});
  for (std::uint32_t serial = 0; serial < 5; ++serial) {
    alice_.sender.PostSend({.local = alice_.Stage(Frame({.serial = serial}))}).value();
  }
  std::array<ReceivedFrame, 3> frames;
  const sim::Time start = fabric_->Now();
  EXPECT_EQ(Must(queue.Receive(frames, 500us)), 3U);
  const sim::Time counted = fabric_->Now();
  EXPECT_LT(counted - start, 10us);
  EXPECT_EQ(Must(queue.Receive(frames, 500us)), 2U);
  EXPECT_EQ(fabric_->Now() - counted, 500us);
  EXPECT_THAT(frames[1].bytes, testing::ElementsAreArray(Frame({.serial = 4})));
}

TEST_F(BufferTest, AFullBufferCountsWhatItDropsAndIsNeverOverwritten) {
  auto queue = bob_.Listen({.ethertype = kExperimental}, {.slots = 4});
  auto beside = bob_.Listen({.ethertype = kExperimental + 1});
  std::uint32_t serial = 0;
  for (std::uint32_t lap = 0; lap < 3; ++lap) {
    const std::uint32_t first = serial;
    const auto send = [&](int count) {
      for (int i = 0; i < count; ++i) {
        alice_.Send(Frame({.serial = serial++}));
      }
    };
    send(7);
    std::array<ReceivedFrame, 8> frames;
    ASSERT_EQ(Must(queue.Receive(frames, 10us)), 4U);
    send(2);  // The slots are still the program's.
    fabric_->RunFor(10us);
    for (std::uint32_t i = 0; i < 4; ++i) {
      EXPECT_THAT(frames[i].bytes, testing::ElementsAreArray(Frame({.serial = first + i})));
      EXPECT_EQ(frames[i].overflows, 5 * lap);
    }
    EXPECT_EQ(Must(queue.ReadOverflows()), 5 * (lap + 1));
    EXPECT_THAT(Drain(queue), IsEmpty());
  }
  EXPECT_EQ(bob_.Count("rx_no_receive"), 15U);
  alice_.Send(Frame({.ethertype = kExperimental + 1}));
  EXPECT_EQ(Drain(beside).size(), 1U);
  EXPECT_EQ(Must(beside.ReadOverflows()), 0U);
}

TEST_F(BufferTest, AFrameLongerThanItsSlotIsReportedAndTheQueueGoesOn) {
  auto queue = bob_.Listen({.ethertype = kExperimental}, {.slots = 4, .slot_bytes = 128});
  for (const std::size_t size : {128, 129, 60}) {
    alice_.Send(Frame({.size = size}));
  }
  std::array<ReceivedFrame, 3> frames;
  ASSERT_EQ(Must(queue.Receive(frames, 10us)), 3U);
  EXPECT_THAT(frames[0].bytes, testing::ElementsAreArray(Frame({.size = 128})));
  EXPECT_EQ(frames[1].status, CompletionStatus::kLocalLengthError);
  EXPECT_THAT(frames[1].bytes, IsEmpty());
  EXPECT_THAT(frames[2].bytes, testing::ElementsAreArray(Frame({.size = 60})));
}

TEST_F(BufferTest, TheTimestampIsTheArrivalOnTheClockThatWasSet) {
  auto queue = bob_.Listen({.ethertype = kExperimental});
  auto left = std::make_shared<std::vector<sim::Time>>();
  fabric_->ObserveFrames(
      [left](const sim::Frame& frame, const sim::Fate&) { left->push_back(frame.time); });
  std::array<ReceivedFrame, 1> frame;
  const auto delay = [&](std::size_t size) {
    alice_.Send(Frame({.size = size}));
    EXPECT_EQ(Must(queue.Receive(frame, 10us)), 1U);
    // The simulated MAC hands a frame over once it is whole, at 64 bytes in 4 ns.
    return (frame[0].timestamp - left->back() - static_cast<int>(size / 64) * 4ns).count();
  };
  EXPECT_THAT(delay(60), testing::AllOf(testing::Ge(10), testing::Le(50)));
  Must(bob_.device.AdjustClock(100h));
  Must(bob_.device.AdjustClock(-1ns));
  const std::int64_t step = std::chrono::nanoseconds(100h).count();
  EXPECT_THAT(delay(2000) - step, testing::AllOf(testing::Ge(9), testing::Le(50)));

  Must(bob_.device.SetClock(7s));
  EXPECT_THAT(Must(bob_.device.ReadClock()),
              testing::AllOf(testing::Gt(7s), testing::Lt(7s + 5us)));
}

TEST_F(BufferTest, BadSizesAreRefused) {
  const auto refused = [this](const RawReceiveOptions& options, std::string_view words) {
    return Refused(RawReceiveQueue::Create(bob_.device, bob_.domain, options),
                   ErrorCode::kInvalidArgument, words);
  };
  EXPECT_TRUE(refused({.slots = 0}, "slots is 0"));
  EXPECT_TRUE(refused({.slots = 100}, "power of two"));
  EXPECT_TRUE(refused({.slots = 65536}, "slots is 65536"));
  EXPECT_TRUE(refused({.slot_bytes = 1500}, "multiple of 64"));
  EXPECT_TRUE(refused({.slot_bytes = 8192}, "slot_bytes is 8192"));
}

}  // namespace
}  // namespace skerry::raw_tests
