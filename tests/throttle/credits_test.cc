// The window of unacknowledged bytes, which only an algorithm can set.

#include <array>
#include <string>
#include <vector>

#include "driver/congestion.h"
#include "tests/support/matchers.h"
#include "tests/support/scripted_peer.h"
#include "tests/support/transfer.h"
#include "tests/support/two_nics.h"
#include "tests/throttle/fixed.elf.h"

namespace skerry::cosim {
namespace {

// Governs the connections that a NIC makes from now on.
class Governor {
 public:
  Governor(Nic& nic, std::uint32_t credits) : control_(nic.device()) {
    Must(control_.LoadElf(firmware::Fixed(), kSlot));
    Must(control_.SetDefault(kSlot));
    Set("credits", credits);
  }

  void Set(const std::string& name, std::uint32_t value) {
    Must(control_.SetParameter(kSlot, name, value));
  }

  static constexpr std::uint32_t kSlot = 0;

 private:
  CongestionControl control_;
};

class CreditsTest : public ScriptedPeerTest {
 protected:
  ScriptedPair ConnectGoverned() {
    Endpoint peer = NewPeer();
    peer.congestion.slot = Governor::kSlot;
    ScriptedPair pair = Connect({.timeout = 0}, peer);
    RunFor(10us);
    return pair;
  }
};

TEST_F(CreditsTest, AcknowledgementsRefillTheWindow) {
  const Governor governor(nic(), 4096);
  auto [alice, peer] = ConnectGoverned();

  const std::uint64_t id = alice.PostWrite(RandomBytes(10 << 10), ScriptedPeer::kBuffer);

  const Packets first = peer.Take();
  ASSERT_EQ(first.size(), 4U);
  EXPECT_TRUE(first.back().ack_request);
  EXPECT_GT(nic().Count("credit_waits"), 0U);
  peer.Acknowledge(alice.psn(0));
  EXPECT_EQ(peer.Take().size(), 1U);
  peer.Acknowledge(alice.psn(3));
  EXPECT_EQ(peer.Take().size(), 3U);
  peer.Acknowledge(alice.psn(7));
  EXPECT_EQ(peer.Take().size(), 2U);
  peer.Acknowledge(alice.psn(9));
  EXPECT_EQ(alice.TakeCompletions(1).at(0).id, id);
}

TEST_F(CreditsTest, MessagesTakeWholeGrainsAndReadsTheirLength) {
  const Governor governor(nic(), 3000 + 5 * 64);
  auto [alice, peer] = ConnectGoverned();

  alice.PostRead(3000, ScriptedPeer::kBuffer);
  for (int i = 0; i < 20; ++i) alice.PostWrite(RandomBytes(33), ScriptedPeer::kBuffer);

  EXPECT_EQ(peer.Take().size(), 1U + 5U);
}

TEST_F(CreditsTest, GoingBackReturnsThem) {
  const Governor governor(nic(), 3072);
  auto [alice, peer] = ConnectGoverned();
  alice.PostWrite(RandomBytes(10 << 10), ScriptedPeer::kBuffer);
  ASSERT_EQ(peer.Take().size(), 3U);

  peer.Acknowledge(alice.psn(1), kSequenceNak);

  const Packets again = peer.Take();
  ASSERT_EQ(again.size(), 3U);
  EXPECT_EQ(again.front().psn, alice.psn(1));
}

TEST_F(CreditsTest, AnAlgorithmReloadsThemWithoutAnAcknowledgement) {
  Governor governor(nic(), 1);
  governor.Set("period_ns", 20'000);
  auto [alice, peer] = ConnectGoverned();
  alice.PostWrite(RandomBytes(10 << 10), ScriptedPeer::kBuffer);
  EXPECT_EQ(peer.Await(10, 50us).size(), 1U);

  governor.Set("credits", 4096);
  EXPECT_EQ(peer.Await(10, 50us).size(), 3U);

  governor.Set("credits", 0);
  EXPECT_EQ(peer.Await(10, 50us).size(), 6U);
}

using CreditsBetweenNicsTest = TwoNicsTest;

TEST_F(CreditsBetweenNicsTest, NoWindowWedgesUnderLossWhileItChanges) {
  platform().faults.loss = 0.02;
  Governor governor(nic(0), 1);
  const Governor far_governor(nic(1), 0);
  governor.Set("period_ns", 5000);
  std::array pairs = {Connect(), Connect()};
  std::vector<Batch> batches;
  for (Pair& pair : pairs) {
    Batch& batch = batches.emplace_back(pair.alice, pair.bob);
    for (std::size_t i = 0; i < 50; ++i) batch.Add({kOperations[i % kOperations.size()], 81 * i});
    batch.Post();
  }

  for (const std::uint32_t credits : {0, 1, 5000, 0, 100, 1 << 23, 2048}) {
    RunFor(5us);
    governor.Set("credits", credits);
  }

  for (Batch& batch : batches) EXPECT_TRUE(batch.Finish(5ms));
  EXPECT_GT(nic(0).Count("credit_waits"), 0U);
  EXPECT_GT(nic(0).Count("tx_resent"), 0U);
}

}  // namespace
}  // namespace skerry::cosim
