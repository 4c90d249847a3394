// The triggers of waveforms, on the engine and through the driver.

#include "sim/wave/trigger.h"

#include <gmock/gmock.h>

#include <memory>
#include <string>

#include "sim/probe.h"
#include "sim/replay.h"
#include "tests/support/matchers.h"
#include "tests/support/two_nics.h"

namespace skerry::cosim {
namespace {

using Kind = sim::WaveTrigger::Kind;
using testing::HasSubstr;

class TriggerTest : public TwoNicsTest {
 protected:
  // Before the fabric's first use.
  std::shared_ptr<sim::TriggerProbe> Arm(const sim::WaveTrigger& trigger,
                                         const sim::WaveOptions& wave = {}) {
    auto probe = std::make_shared<sim::TriggerProbe>(wave, trigger);
    platform().probes.push_back(probe);
    return probe;
  }

  static std::string Told(const sim::TriggerProbe& probe) {
    const auto hit = probe.hit();
    return hit ? "nic" + std::to_string(hit->nic) + " " + hit->what : "nothing";
  }

  static std::string Packet(Psn psn, Side& to) {
    return "PSN " + std::to_string(Raw(psn)) + " to QP " + std::to_string(Raw(to.qp().number()));
  }

  // When the NIC first reads the address, once it has.
  std::shared_ptr<Time> WatchReadsOf(int nic, DeviceAddress address) {
    auto time = std::make_shared<Time>();
    fabric().ObserveDma([=](const sim::DmaEvent& event) {
      if (event.nic == nic && !event.write && address - event.address < event.size &&
          *time == Time{0}) {
        *time = event.time;
      }
    });
    return time;
  }
};

// A read reaches memory 250 ns after the NIC asked for it.
void ExpectJustBefore(const sim::TriggerProbe& probe, Time read) {
  EXPECT_THAT((read - probe.hit().value().time).count(),
              testing::AllOf(testing::Ge(250), testing::Le(1100)));
}

TEST_F(TriggerTest, AWorkRequestFiresWhenItsDescriptorIsFetched) {
  constexpr std::uint64_t kId = 0xFEDC'BA98'7654'3210;
  const auto send = Arm({Kind::kWorkRequest, kId});
  const auto receive = Arm({Kind::kWorkRequest, 2}, {.nics = {"skerry1"}});
  const auto unused = Arm({Kind::kWorkRequest, 3}, {.nics = {"skerry1"}});
  const auto never_posted = Arm({Kind::kWorkRequest, 99});
  auto [alice, bob] = Connect({.first_index = 0xFFFF});
  const auto send_read = WatchReadsOf(0, nic(0).bus().qp_config(alice.qp().number()).send_ring());
  const auto receive_read =
      WatchReadsOf(1, nic(1).bus().qp_config(bob.qp().number()).receive_ring());
  bob.PostReceive(64);
  RunFor(5us);
  alice.PostSend(RandomBytes(8));
  RunFor(5us);
  bob.PostReceive(64);
  RunFor(5us);
  alice.Post({.id = kId, .opcode = Opcode::kSend, .local = alice.Stage(RandomBytes(8))});
  EXPECT_EQ(alice.TakeCompletions(2).size(), 2U);
  const Time posted = Now();
  bob.PostReceive(64);

  EXPECT_EQ(Told(*send), "nic0 fetches work request " + std::to_string(kId));
  ExpectJustBefore(*send, *send_read);
  EXPECT_EQ(Told(*receive), "nic1 fetches work request 2");
  ExpectJustBefore(*receive, *receive_read);
  EXPECT_EQ(Told(*unused), "nic1 is given work request 3, and never fetches it");
  EXPECT_EQ(unused->hit().value().time, posted);
  EXPECT_EQ(Told(*never_posted), "nothing");
}

TEST_F(TriggerTest, ASharedReceiveFiresWhenAMessageTakesIt) {
  const auto second = Arm({Kind::kWorkRequest, 71});
  auto queue = Must(SharedReceiveQueue::Create(nic(1).domain(), {.depth = 4, .max_sges = 5}));
  auto [alice, bob] = Connect({}, {.shared_receives = &queue});
  for (const std::uint64_t id : {70, 71}) {
    Must(queue.PostReceive({.id = id, .local = bob.region().Slice(0, 64)}));
  }
  for (const char* state : {"never fetches it", "nic1 fetches work request 71"}) {
    Settle();
    alice.PostSend(RandomBytes(8));
    ASSERT_THAT(bob.AwaitCompletion(), CompletedOk());
    EXPECT_THAT(Told(*second), HasSubstr(state));
  }
}

TEST_F(TriggerTest, ALossFiresItsPacketThenTheNakThenTheRetryAndNoError) {
  const auto nak = Arm({Kind::kNak});
  const auto nak_at_its_receiver = Arm({Kind::kNak}, {.nics = {"skerry0"}});
  const auto nak_later = Arm({Kind::kNak}, {.start = 1s});
  const auto retry = Arm({Kind::kRetry});
  const auto error = Arm({Kind::kError});
  GiveEveryKindOfAddress();
  const Side spare(nic(1), {});  // So that the two ends have different numbers.
  auto [alice, bob] = Connect({.local_address = kTaggedIpv6, .first_psn = Psn{0xFFFFFE}});
  alice.PostWrite(RandomBytes(3000), bob.remote_buffer());
  ASSERT_THAT(alice.AwaitCompletion(), CompletedOk());
  EXPECT_EQ(Told(*retry), "nothing");

  wire().DropOnce(alice, alice.psn(4));
  alice.PostWrite(RandomBytes(3000), bob.remote_buffer());
  ASSERT_THAT(alice.AwaitCompletion(), CompletedOk());
  EXPECT_EQ(Told(*nak), "nic1 sends a sequence NAK for " + Packet(alice.psn(4), alice));
  EXPECT_THAT(Told(*nak_at_its_receiver), HasSubstr("nic0 is sent a sequence NAK"));
  EXPECT_EQ(Told(*retry), "nic0 sends " + Packet(alice.psn(4), bob) + " again");
  EXPECT_LT(nak->hit().value().time, retry->hit().value().time);
  EXPECT_EQ(Told(*nak_later), "nothing");
  EXPECT_EQ(Told(*error), "nothing");

  // The numbers are known only now, so these look at the recording. Either end names the packet.
  Must(fabric().Finish());
  for (Side* side : {&alice, &bob}) {
    const sim::WaveTrigger packet{.kind = Kind::kPacket, .qpn = Raw(side->qp().number()), .psn = 2};
    const auto probe = std::make_shared<sim::TriggerProbe>(sim::WaveOptions{}, packet);
    EXPECT_FALSE(Must(sim::Replay(platform().record_path, {.probes = {probe}})).difference);
    EXPECT_EQ(Told(*probe), "nic0 sends " + Packet(Psn{2}, bob));
  }
}

TEST_F(TriggerTest, AReadThatResumesIsARetryAndANewConnectionIsNot) {
  const auto retry = Arm({Kind::kRetry});
  auto [alice, bob] = Connect();
  for (const bool lose : {false, true}) {
    if (lose) {
      wire().DropOnce(bob, alice.psn(1));
    }
    alice.PostRead(3000, bob.Offer(RandomBytes(3000)));
    ASSERT_THAT(alice.AwaitCompletion(), CompletedOk());
    EXPECT_EQ(Told(*retry),
              lose ? "nic0 sends " + Packet(alice.psn(1), bob) + " again" : "nothing");
    Must(alice.qp().Modify(QpState::kReset));
    Must(bob.qp().Modify(QpState::kReset));
    alice.ConnectTo(bob.endpoint());
    bob.ConnectTo(alice.endpoint());
  }
}

TEST_F(TriggerTest, AnErrorIsAFatalNakOrAFailedCompletionAndNeverAFlush) {
  const auto anywhere = Arm({Kind::kError});
  const auto later = Arm({Kind::kError}, {.start = 200us});
  auto [alice, bob] = Connect();
  auto [carol, dave] = Connect({.timeout = 1, .retry_count = 0});
  dave.PostReceive(8);
  Must(dave.qp().Modify(QpState::kError));
  ASSERT_THAT(dave.AwaitCompletion(), CompletedWith(CompletionStatus::kFlushed));
  EXPECT_EQ(Told(*anywhere), "nothing");

  alice.PostWrite(RandomBytes(8), {bob.remote_buffer().address, RemoteKey{0xBAD}});
  RunFor(200us);
  EXPECT_EQ(Told(*anywhere), "nic1 sends a fatal NAK for " + Packet(alice.psn(), alice));
  carol.PostWrite(RandomBytes(8), dave.remote_buffer());
  ASSERT_TRUE(carol.AwaitCompletion().has_value());
  EXPECT_EQ(Told(*later), "nic0 completes a request of QP " +
                              std::to_string(Raw(carol.qp().number())) + " with status 12");
}

}  // namespace
}  // namespace skerry::cosim
