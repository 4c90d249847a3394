#include <gtest/gtest.h>

#include <algorithm>
#include <chrono>
#include <deque>
#include <memory>
#include <string>
#include <vector>

#include "tests/network/host.h"
#include "tests/support/must.h"

namespace skerry::network_tests {
namespace {

using cosim::Must;
using namespace std::chrono_literals;

constexpr std::uint32_t kQkey = 0x0123'4567;
constexpr std::size_t kSlotBytes = kGrhBytes + 4096;

// A datagram queue pair with receives posted, and memory and completions of its own.
struct Member {
  static constexpr std::size_t kReceives = 32;

  explicit Member(Host& host)
      : memory(Must(MemoryRegion::Allocate(host.domain(), kReceives * kSlotBytes))),
        completions(Must(CompletionQueue::Create(host.device()))),
        qp(Must(QueuePair::Create(host.domain(), completions, {.service = Service::kDatagram}))) {
    for (const QpState state : {QpState::kInit, QpState::kReadyToReceive, QpState::kReadyToSend}) {
      Must(qp.Modify(state, {.connection{.qkey = kQkey}}));
    }
    for (std::size_t slot = 0; slot < kReceives; ++slot) {
      Must(qp.PostReceive({.id = slot, .local = memory.Slice(slot * kSlotBytes, kSlotBytes)}));
    }
  }

  // The messages that have come since the last call.
  std::vector<std::string> Take() {
    std::vector<std::string> messages;
    while (const std::optional<Completion> done = completions.Poll()) {
      EXPECT_TRUE(done->ok());
      const auto bytes = memory.bytes().subspan(done->id * kSlotBytes, done->length);
      const auto message = bytes.subspan(kGrhBytes);
      messages.emplace_back(reinterpret_cast<const char*>(message.data()), message.size());
    }
    return messages;
  }

  MemoryRegion memory;
  CompletionQueue completions;
  QueuePair qp;
};

using Messages = std::vector<std::string>;

class MulticastTest : public testing::TestWithParam<bool> {
 protected:
  void SetUp() override {
    sim::FabricOptions plan = Plan(3);
    plan.hostile = GetParam();
    fabric_ = Must(sim::Fabric::Create(plan));
    for (int nic = 0; nic < plan.nics; ++nic) {
      hosts_.emplace_back(*fabric_, nic);
    }
    sender_ = std::make_unique<Member>(hosts_[0]);
  }

  void Send(const IpAddress& group, Local from, const Messages& messages,
            QpNumber qpn = kMulticastQpn) {
    const AddressHandle address =
        Must(AddressHandle::Create(hosts_[0].device(), {.ip = group, .local_address = from}));
    std::size_t offset = 0;
    for (const std::string& message : messages) {
      std::ranges::copy(std::as_bytes(std::span(message)), &hosts_[0].memory().bytes()[offset]);
      Must(sender_->qp.PostSend({.local = hosts_[0].memory().Slice(offset, message.size()),
                                 .to = {&address, qpn, kQkey},
                                 .signalled = false}));
      offset += message.size();
    }
    ASSERT_TRUE(fabric_->RunUntilIdle(10ms));
  }

  const IpAddress group_ = Ip("239.129.2.3");
  std::unique_ptr<sim::Fabric> fabric_;
  std::deque<Host> hosts_;
  std::unique_ptr<Member> sender_;
};

TEST_P(MulticastTest, EveryMemberGetsEachDatagramOnceAndTheSenderToo) {
  Member neighbour(hosts_[0]);
  Member first(hosts_[1]);
  Member other_group(hosts_[1]);
  Member second(hosts_[1]);
  const std::vector<Member*> members{sender_.get(), &neighbour, &first, &second};
  const Messages messages{"one", "", std::string(4096, 'x'), std::string(1021, 'y'), "last"};

  for (const auto& [group, from] :
       {std::pair(group_, kIpv4), {group_, kVlanIpv4}, {Ip("ff0e::1:2"), kIpv6}}) {
    SCOPED_TRACE(from);
    Must(other_group.qp.Attach(Ip("239.1.2.3")));  // The same MAC address as group_.
    for (Member* member : members) {
      Must(member->qp.Attach(group));
    }
    Send(group, from, messages);
    for (Member* member : members) {
      EXPECT_EQ(member->Take(), messages);
    }
  }

  EXPECT_EQ(other_group.Take(), Messages());
  EXPECT_EQ(hosts_[0].Count("tx_requests"), 15U);
  EXPECT_EQ(hosts_[0].Count("looped_frames"), 15U);
  EXPECT_EQ(hosts_[1].Count("rx_group_copies"), 30U);
  EXPECT_EQ(hosts_[1].Count("rx_no_member"), 0U);
  EXPECT_EQ(hosts_[2].Count("rx_no_member"), 15U);
}

TEST_P(MulticastTest, FramesGoToTheGroupsMacAddress) {
  std::vector<std::string> destinations;
  fabric_->ObserveFrames([&](const sim::Frame& frame, const auto&...) {
    std::array<std::uint8_t, 6> mac{};
    std::ranges::copy(frame.bytes.first(mac.size()),
                      std::as_writable_bytes(std::span(mac)).begin());
    destinations.push_back(MacAddress(mac).ToString());
  });
  Send(group_, kIpv4, {"a"});
  Send(Ip("ff0e::102:304"), kIpv6, {"b"});
  EXPECT_EQ(destinations, (Messages{"01:00:5e:01:02:03", "33:33:01:02:03:04"}));
}

TEST_P(MulticastTest, DetachingAndDestroyingEndAMembership) {
  Member leaves(hosts_[1]);
  auto dies = std::make_unique<Member>(hosts_[1]);
  Member stays(hosts_[1]);
  for (Member* member : {&leaves, dies.get(), &stays}) {
    Must(member->qp.Attach(group_));
  }
  Must(leaves.qp.Detach(group_));
  dies.reset();

  Send(group_, kIpv4, {"hello"});

  EXPECT_EQ(leaves.Take(), Messages());
  EXPECT_EQ(stays.Take(), Messages{"hello"});
  EXPECT_EQ(hosts_[1].Count("rx_group_copies"), 1U);
  EXPECT_EQ(leaves.qp.Detach(group_).error().code(), ErrorCode::kNotFound);
}

TEST_P(MulticastTest, AMemberWithoutReceivesCostsTheOthersNothing) {
  Member starved(hosts_[1]);
  Must(starved.qp.Attach(group_));
  const Messages many(Member::kReceives, std::string(4000, 'z'));
  Send(group_, kIpv4, Messages(Member::kReceives, "small"));
  Member fed(hosts_[1]);
  Must(fed.qp.Attach(group_));

  // Twice the receive buffer, so each payload must have been freed.
  for (std::size_t sent = 0; sent < many.size(); sent += 8) {
    Send(group_, kIpv4, Messages(8, many[0]));
  }

  EXPECT_EQ(fed.Take(), many);
  EXPECT_EQ(hosts_[1].Count("rx_no_receive"), many.size());
}

TEST_P(MulticastTest, AGroupsAddressWithAnotherQpNumberIsDropped) {
  Member member(hosts_[1]);
  Must(member.qp.Attach(group_));
  Send(group_, kIpv4, {"hello"}, member.qp.number());
  EXPECT_EQ(member.Take(), Messages());
  EXPECT_EQ(hosts_[1].Count("rx_other_address"), 1U);
}

TEST_P(MulticastTest, TheWholeTableWorksAndBadAttachmentsAreRefused) {
  Member member(hosts_[1]);
  const std::uint32_t places = hosts_[1].device().limits().group_members;
  for (std::uint32_t place = 0; place < places; ++place) {
    Must(member.qp.Attach(Ip("239.0.0." + std::to_string(place))));
  }
  EXPECT_EQ(member.qp.Attach(group_).error().code(), ErrorCode::kTableFull);
  EXPECT_EQ(sender_->qp.Attach(Ip("10.0.0.2")).error().code(), ErrorCode::kInvalidArgument);
  EXPECT_EQ(hosts_[0].NewQueuePair().Attach(group_).error().code(), ErrorCode::kInvalidArgument);

  Send(Ip("239.0.0.0"), kIpv4, {"first"});
  Send(Ip("239.0.0." + std::to_string(places - 1)), kIpv4, {"last"});
  EXPECT_EQ(member.Take(), (Messages{"first", "last"}));
}

INSTANTIATE_TEST_SUITE_P(Hostile, MulticastTest, testing::Bool());

}  // namespace
}  // namespace skerry::network_tests
