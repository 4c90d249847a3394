// Descriptors that are pushed through the doorbell page.

#include <gmock/gmock.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <deque>

#include "tests/support/matchers.h"
#include "tests/support/transfer.h"
#include "tests/support/two_nics.h"

namespace skerry::cosim {
namespace {

using abi::Doorbell;

class PushTest : public TwoNicsTest {};

TEST_F(PushTest, ALoneDescriptorOfOneUnitIsNotReadFromTheRing) {
  auto [alice, bob] = Connect({.first_index = 0xFFF0, .depth = 8, .push_descriptors = true});
  for (std::size_t length = 1; length <= 40; ++length) {
    const std::uint64_t reads = nic(0).Count("dma_reads");
    ASSERT_TRUE(Moves(alice, bob, {.length = length, .is_inline = true}));
    EXPECT_EQ(nic(0).Count("dma_reads") == reads, length <= 32) << length;
  }
  EXPECT_EQ(nic(0).Count("pushed_descriptors"), 32U);
  EXPECT_EQ(nic(0).Count("bad_send_doorbells"), 0U);
}

TEST_F(PushTest, AResendComesFromTheRing) {
  auto [alice, bob] = Connect({.timeout = 1, .push_descriptors = true});
  wire().DropOnce(alice, alice.psn());
  EXPECT_TRUE(Moves(alice, bob, {.length = 8, .is_inline = true}));
  EXPECT_EQ(nic(0).Count("pushed_descriptors"), 1U);
  EXPECT_EQ(nic(0).Count("tx_resent"), 1U);
}

TEST_F(PushTest, PushedAndReadDescriptorsOfSeveralQueuesKeepTheirOrder) {
  std::array pairs = {Connect({.push_descriptors = true}), Connect({.push_descriptors = true}),
                      Connect()};
  constexpr std::array kOpcodes = {Opcode::kWrite, Opcode::kSend, Opcode::kRead, Opcode::kFetchAdd};
  for (int round = 0; round < 25; ++round) {
    std::deque<Transfer> transfers;
    for (int i = 0; i < 6; ++i) {
      auto& [alice, bob] = pairs[random().Between(0, 2)];
      transfers.emplace_back(alice, bob, TransferOptions{kOpcodes[random().Between(0, 3)], 100})
          .Post();
      RunFor(Time{random().Between(0, 900)});
    }
    for (Transfer& transfer : transfers) ASSERT_TRUE(transfer.Finish());
  }
  EXPECT_GT(nic(0).Count("pushed_descriptors"), 20U);
  EXPECT_LT(nic(0).Count("pushed_descriptors"), 90U);
}

// Pushes other bytes than the driver then posts, so that those which land tell which copy served.
class ForgedPushTest : public TwoNicsTest {
 protected:
  ForgedPushTest() {
    const abi::SendHeader header = abi::SendHeader()
                                       .set_opcode(abi::WorkOpcode::kWrite)
                                       .set_units(1)
                                       .set_signalled(true)
                                       .set_is_inline(true)
                                       .set_length(pushed_.size())
                                       .set_remote_address(pair_.bob.remote_buffer().address)
                                       .set_remote_key(Raw(pair_.bob.remote_buffer().key));
    std::memcpy(unit_.data(), &header, sizeof(header));
    std::memcpy(&unit_[sizeof(header) / 4], pushed_.data(), pushed_.size());
  }

  void Begin(std::uint32_t page, std::uint32_t qp, std::uint32_t index) {
    nic(0).bus().Ring(page, Doorbell::kPushBegin, qp, index);
  }
  void Begin() { Begin(page_, qp_, posted_ + 1); }

  void Words(std::size_t from, std::size_t to, std::uint32_t page) {
    for (std::size_t i = from; i < to; ++i) {
      nic(0).bus().WriteRegister(
          page * abi::kPageBytes + 4 * static_cast<std::uint32_t>(Doorbell::kPushWord),
          unit_[i % unit_.size()]);
    }
  }

  void Push() {
    Begin();
    Words(0, 16, page_);
  }

  bool PushServes() {
    const Bytes posted = RandomBytes(pushed_.size());
    pair_.alice.PostWrite(posted, pair_.bob.remote_buffer());
    ++posted_;
    EXPECT_THAT(pair_.alice.AwaitCompletion(), CompletedOk());
    const bool served = std::ranges::equal(pair_.bob.memory().first(pushed_.size()), pushed_);
    EXPECT_THAT(pair_.bob.memory(), HoldsOnly(served ? pushed_ : posted));
    return served;
  }

  Pair pair_ = Connect();
  const std::uint32_t qp_ = IndexOf(pair_.alice.endpoint().qpn);
  const std::uint32_t page_ = nic(0).bus().qp_config_at(qp_).owner_page();
  const Bytes pushed_ = RandomBytes(32);
  std::array<std::uint32_t, 16> unit_{};
  std::uint32_t posted_ = 0;
};

TEST_F(ForgedPushTest, TheRingServesUnlessExactlyOneUnitFollowsItsOwnBeginning) {
  for (const std::size_t words : {0, 15, 16, 17, 32, 48}) {
    Begin();
    Words(0, words, page_);
    EXPECT_EQ(PushServes(), words == 16) << words;
  }

  Begin();
  Words(0, 8, page_);
  Begin(page_, qp_ + 1, posted_ + 1);
  Words(0, 16, page_);
  EXPECT_FALSE(PushServes()) << "another queue's push came between";

  Begin(page_, qp_, posted_ + 2);
  Words(0, 16, page_);
  EXPECT_FALSE(PushServes()) << "it was for a later doorbell";
}

TEST_F(ForgedPushTest, AnotherPageGivesNoWordOfADescriptor) {
  Begin(page_ + 1, qp_, posted_ + 1);
  Words(0, 16, page_ + 1);
  EXPECT_FALSE(PushServes());

  Begin();
  Words(0, 15, page_);
  Words(15, 16, page_ + 1);
  EXPECT_FALSE(PushServes());

  Begin(page_ + 1, qp_, posted_ + 1);
  Words(0, 16, page_ + 1);
  nic(0).bus().Ring(page_ + 1, Doorbell::kSend, qp_, posted_ + 1);
  EXPECT_FALSE(PushServes());
}

TEST_F(ForgedPushTest, APushDoesNotOutliveItsConnection) {
  Push();
  for (Side* side : {&pair_.alice, &pair_.bob}) Must(side->qp().Modify(QpState::kReset));
  pair_.alice.ConnectTo(pair_.bob.endpoint());
  pair_.bob.ConnectTo(pair_.alice.endpoint());
  EXPECT_FALSE(PushServes());
  Push();
  EXPECT_TRUE(PushServes());
}

}  // namespace
}  // namespace skerry::cosim
