// Several processes share the device.

#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "tests/card/conformance/side.h"

namespace skerry::conformance {
namespace {

using daemon_test::Child;
using daemon_test::Eventually;
using daemon_test::Line;

constexpr int kOutstanding = 8;

using ProcessesTest = ConnectedTest;

ConnectionOptions Impatient(const Side& side) {
  return {.mtu = side.device.mtu(), .timeout = 10, .retry_count = 2};
}

// From the first page of one side to the last of the other.
SendRequest PageTo(const RemoteBuffer& peer, const Side& from) {
  return {.opcode = Opcode::kWrite,
          .local = from.region.Slice(0, kPage),
          .remote = peer.At(Side::kBytes - kPage)};
}

// A card would finish any one transfer before the signal came, so this never stops.
void WriteForEver(const Line& line) {
  Side side(BobsDevice());
  const auto peer = line.Hear<Endpoint>();
  Must(side.qp.Connect(peer, Impatient(side)));
  line.Say(side.qp.endpoint(side.region));
  line.Hear<bool>();
  std::ranges::fill(side.memory, ~kPoison);
  for (int posted = 0; posted < kOutstanding; ++posted) {
    Must(side.qp.PostSend(PageTo(peer.buffer, side)));
  }
  while (side.Await().ok()) {
    Must(side.qp.PostSend(PageTo(peer.buffer, side)));
  }
}

TEST_F(ProcessesTest, OneThatIsKilledInMidTransferLosesItsObjectsAndHarmsNobody) {
  Side survivor(AlicesDevice());
  Child victim(WriteForEver);
  victim->Say(survivor.qp.endpoint(survivor.region));
  const auto peer = victim->Hear<Endpoint>();
  Must(survivor.qp.Connect(peer, Impatient(survivor)));
  victim->Say(true);
  const SendRequest write = PageTo(peer.buffer, survivor);
  ASSERT_TRUE(Eventually([&] { return survivor.memory.back() == ~kPoison; }));
  ASSERT_TRUE(survivor.Run(write).ok());
  for (int posted = 0; posted < kOutstanding; ++posted) {
    Must(survivor.qp.PostSend(write));
  }

  victim.Kill();

  EXPECT_TRUE(Eventually([&] { return !survivor.Run(write).ok(); }));
  // Opening waits until all that the dead one left has been destroyed.
  const Device newcomer = Must(Device::Open(BobsDevice()));
  survivor.Poison();
  EXPECT_TRUE(Works());
  EXPECT_TRUE(HoldsOnly(survivor.memory, {}));

  const std::uint64_t strays = Must(newcomer.ReadCounter("rx_unknown_qp"));
  Must(alice_.qp.Modify(QpState::kReset));
  Must(alice_.qp.Connect(peer, Impatient(alice_)));
  EXPECT_EQ(alice_.Run({}).status, CompletionStatus::kRetryExceeded);
  EXPECT_GT(Must(newcomer.ReadCounter("rx_unknown_qp")), strays);
}

TEST_F(ProcessesTest, AForkedChildNeitherSharesNorDisturbsItsParentsObjects) {
  Child child([this](const Line& line) {
    EXPECT_TRUE(alice_.device.failed());
    EXPECT_FALSE(alice_.region.Close().ok());
    EXPECT_FALSE(bob_.qp.Close().ok());
    line.Say(true);
    line.Hear<bool>();
    EXPECT_TRUE(HoldsOnly(bob_.memory, {}));
  });
  child->Hear<bool>();

  EXPECT_TRUE(Works());

  child->Say(true);
  EXPECT_TRUE(child.Succeeded());
}

TEST_F(ProcessesTest, AControlCallFollowsEarlierDoorbells) {
  constexpr std::uint64_t kPosts = 20;
  const std::uint64_t before = Must(bob_.device.ReadCounter("doorbells"));

  for (std::uint64_t post = 0; post < kPosts; ++post) {
    Must(bob_.qp.PostReceive(ReceiveRequest{}));
  }

  EXPECT_GE(Must(bob_.device.ReadCounter("doorbells")), before + kPosts);
}

TEST(DataPathTest, MakesNoSystemCallOnACard) {
  if (Must(Device::Open(AlicesDevice())).doorbells_relayed()) {
    GTEST_SKIP() << "a post may have to wake the daemon that relays this device's doorbells";
  }
  Child child([](const Line&) {
    Side side(AlicesDevice());
    Must(side.qp.Connect(side.qp.endpoint(), side.options()));
    const Bytes message = Refill(std::span(side.memory).first(kPage));
    // From here on, the kernel kills it for any call but read, write and exit.
    ASSERT_EQ(prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT), 0);

    bool ok = side.qp.PostReceive({.local = side.region.Slice(kPage, kPage)}).ok() &&
              side.qp.PostSend({.local = side.region.Slice(0, kPage)}).ok();
    for (int completed = 0; ok && completed < 2;) {
      if (const std::optional<Completion> done = side.completions.Poll()) {
        ok = done->ok();
        ++completed;
      }
    }
    ok = ok && std::ranges::equal(std::span(side.memory).subspan(kPage, kPage), message);
    syscall(SYS_exit, ok ? EXIT_SUCCESS : EXIT_FAILURE);
  });

  EXPECT_TRUE(child.Succeeded());
}

}  // namespace
}  // namespace skerry::conformance
