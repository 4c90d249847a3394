// The largest message at the smallest MTU, from end to end: half of all PSNs.

#include <cstring>

#include "tests/cosim/sparse_memory.h"
#include "tests/support/matchers.h"
#include "tests/support/two_nics.h"

namespace skerry::cosim {
namespace {

constexpr std::size_t kLargest = std::size_t{1} << 31;
constexpr std::size_t kStretch = std::size_t{1} << 20;

class WholeMessageTest : public TwoNicsTest {
 protected:
  void Move(Opcode opcode) {
    const bool is_read = opcode == Opcode::kRead;
    platform().record_path.clear();  // It would hold the whole message.
    auto [alice, bob] = Connect({.mtu = Mtu::k256});
    wire().KeepOnlyRecent();
    Must(fabric().SetFaults({.loss = 1e-5}));
    // Each stretch ends in random bytes, and is checked and discarded once they have landed.
    const SparseMemory source(kLargest);
    const SparseMemory target(kLargest);
    for (std::size_t end = kStretch; end <= kLargest; end += kStretch) {
      random().Fill(source.bytes().first(end).last(4096));
      source.bytes()[end - 1] = kPoison;
    }
    const auto near =
        Must(MemoryRegion::Register(nic(0).domain(), (is_read ? target : source).bytes()));
    const auto far = Must(
        MemoryRegion::Register(nic(1).domain(), (is_read ? source : target).bytes(), kOpenToPeer));

    alice.Post({.opcode = opcode, .local = near.whole(), .remote = far.remote().At(0)});
    alice.PostWrite(RandomBytes(8), bob.remote_buffer());

    for (std::size_t start = 0; start < kLargest; start += kStretch) {
      const std::span stretch = target.bytes().subspan(start, kStretch);
      ASSERT_TRUE(fabric().RunUntil([&] { return stretch.back() == kPoison; }, 2ms)) << start;
      ASSERT_EQ(std::memcmp(stretch.data(), &source.bytes()[start], kStretch), 0) << start;
      SparseMemory::Discard(stretch);
    }
    EXPECT_THAT(alice.TakeCompletions(2),
                testing::ElementsAre(CompletedOk({.length = kLargest}), CompletedOk()));
    EXPECT_THAT(wire().From(bob).back(), AckOf(alice.psn(1 << 23), 2));
  }
};

TEST_F(WholeMessageTest, Write) { Move(Opcode::kWrite); }

TEST_F(WholeMessageTest, Read) { Move(Opcode::kRead); }

}  // namespace
}  // namespace skerry::cosim
