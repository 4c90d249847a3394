// No frame, descriptor or doorbell, however wrong, hangs the engine or touches memory outside a
// registered region. The fixture sees a stray access, and a NIC that does not go idle.

#include <algorithm>
#include <cstring>
#include <functional>

#include "tests/support/matchers.h"
#include "tests/support/transfer.h"
#include "tests/support/two_nics.h"

namespace skerry::cosim {
namespace {

using abi::Doorbell;
using testing::ElementsAre;
using testing::IsEmpty;

class RobustnessTest : public TwoNicsTest {
 protected:
  // Runs `abuse` on one new connection after another. Then a region of another domain must be
  // untouched, and a fresh connection must work.
  void Endure(int rounds, const std::function<void(Side& alice, Side& bob)>& abuse) {
    wire().KeepOnlyRecent();
    std::vector<ProtectionDomain> domains;
    std::vector<MemoryRegion> foreign;
    for (const int index : {0, 1}) {
      domains.push_back(Must(ProtectionDomain::Create(nic(index).device())));
      foreign.push_back(nic(index).Allocate(domains.back(), 4096));
      foreign_[index] = foreign.back().whole();
    }
    for (int round = 0; round < rounds * (IsLongRun() ? 10 : 1) && !HasFailure(); ++round) {
      SCOPED_TRACE(testing::Message() << "round " << round);
      auto [alice, bob] = Connect({.mtu = random().Pick({Mtu::k256, Mtu::k1024}),
                                   .timeout = 1,
                                   .retry_count = 2,
                                   .rnr_retry = 1,
                                   .max_reads_out = 4,
                                   .max_reads_in = 4,
                                   .first_index = static_cast<std::uint16_t>(random().Next()),
                                   .depth = 16,
                                   .receive_sges = random().Pick({1U, 4U, 16U}),
                                   .memory_bytes = 64 << 10});
      abuse(alice, bob);
      RunFor(50us);
      Settle();
    }

    for (const MemoryRegion& region : foreign) {
      EXPECT_THAT(region.bytes(), Untouched());
    }
    auto [alice, bob] = Connect();
    for (const Opcode opcode : kOperations) {
      EXPECT_TRUE(Moves(alice, bob, {opcode, 2500}));
      EXPECT_TRUE(Moves(bob, alice, {opcode, 2500}));
    }
  }

  Batch RandomBatch(Side& requester, Side& responder) {
    Batch batch(requester, responder);
    for (int i = 0; i < 12; ++i) {
      const Opcode opcode = random().Pick(kOperations);
      const std::size_t length = random().Between(0, random().Pick({200, 2500}));
      batch.Add({.opcode = opcode,
                 .length = length,
                 .pieces = random().Split(length, random().Pick({1, 1, 3, 14})),
                 .receive_pieces = random().Split(length, responder.options().receive_sges),
                 .is_inline = opcode != Opcode::kRead && length < 100});
    }
    return batch;
  }

  // Near misses find more than noise does.
  std::uint64_t Skew(std::uint64_t value) {
    return random().Pick<std::uint64_t>({value + 1, value - 1, value + random().Between(0, 2048),
                                         value ^ std::uint64_t{1} << random().Between(0, 31), 0,
                                         ~std::uint64_t{0}, random().Next()});
  }

  Bytes Mutant(Packet packet, int receiver) {
    switch (random().Between(0, 9)) {
      case 0:
        packet.opcode = static_cast<WireOpcode>(random().Between(0, random().Pick({0x14, 0xFF})));
        break;
      case 1:
        packet.psn = Psn{0} + Skew(Raw(packet.psn)) % (1 << 24);
        break;
      case 2:
        packet.payload = RandomBytes(Skew(packet.payload.size()) % 4200);
        break;
      case 3:
        packet.length = Skew(packet.length);
        packet.syndrome = random().Next();
        break;
      case 4:
        packet.address = Skew(packet.address);
        packet.psn = packet.psn + random().Between(0, 1);
        break;
      case 5:
        packet.address = foreign_[receiver].address;
        packet.rkey = Raw(foreign_[receiver].key);
        break;
      case 6:
        packet.psn = packet.psn + -static_cast<int>(random().Between(0, 6));
        packet.length = random().Between(0, 9000);
        break;
      default:
        return Mangled(Encode(packet));
    }
    return Encode(packet);
  }

  Bytes Mangled(Bytes frame) {
    if (random().OneIn(8)) {
      frame.resize(random().Between(1, frame.size() + 100));
      return frame;
    }
    if (random().OneIn(2)) {
      frame.resize(
          random().Between(kBthOffset + 9, random().Pick<std::size_t>({80, frame.size() + 9})));
      SealLengths(frame);
    }
    const std::size_t at = random().Between(0, std::min<std::size_t>(frame.size() - 1, 73));
    frame[at] ^= std::byte{1} << random().Between(0, 7);
    SealIpChecksum(frame);
    SealIcrc(frame);
    return frame;
  }

  void Scribble(std::span<std::byte> ring) {
    const std::size_t unit = random().Between(0, ring.size() / abi::kUnitBytes - 1);
    const std::span bytes = ring.subspan(unit * abi::kUnitBytes, abi::kUnitBytes);
    if (random().OneIn(6)) {
      random().Fill(bytes);
    } else if (random().OneIn(6)) {
      const std::size_t other = random().Between(0, ring.size() / abi::kUnitBytes - 1);
      std::memmove(bytes.data(), &ring[other * abi::kUnitBytes], bytes.size());
    } else {
      bytes[random().Between(0, random().Pick({7, 63}))] ^= std::byte{1} << random().Between(0, 7);
    }
  }

  // The units of a ring that the first few descriptors lie in.
  static std::span<std::byte> Start(Side& side, DeviceAddress ring, std::uint32_t entries_log2,
                                    std::size_t entry_units) {
    const std::size_t entries = std::size_t{1} << entries_log2;
    const std::size_t first = side.options().first_index % entries;
    const std::size_t entry_bytes = entry_units * abi::kUnitBytes;
    return side.nic().bus().Memory(ring + first * entry_bytes,
                                   std::min<std::size_t>(entries - first, 20) * entry_bytes);
  }

  static const abi::QpConfig& ConfigOf(Side& side) {
    return side.nic().bus().qp_config(side.qp().number());
  }

  // A region that no abused QP may reach, on each NIC.
  std::array<Sge, 2> foreign_{};
};

TEST_F(RobustnessTest, MutatedFramesWithARightIcrc) {
  std::uint64_t mutants = 0;
  bool mutating = false;
  fabric().ObserveFrames([&](const sim::Frame& frame, const sim::Fate&) {
    if (mutating && frame.sender != sim::Frame::kInjected && random().OneIn(5)) {
      const int receiver = 1 - frame.sender;
      EXPECT_TRUE(fabric().Inject(receiver, Mutant(Decode(frame.bytes).value(), receiver)).ok());
      ++mutants;
    }
  });

  Endure(60, [&](Side& alice, Side& bob) {
    // Unless the true frames are late, a mutant is a mere duplicate.
    const sim::Fate late = {.delay = random().Pick({0ns, 500ns}), .keeps_order = true};
    wire().Afflict(alice, {}, late, Wire::kAlways);
    wire().Afflict(bob, {}, late, Wire::kAlways);
    mutating = true;
    RandomBatch(alice, bob).Post();
    RandomBatch(bob, alice).Post();
    RunFor(30us);
    mutating = false;
    wire().Heal();
  });

  EXPECT_GT(mutants, 500U);
  for (const char* name : {"rx_invalid_requests", "rx_key_faults", "rx_stale_responses"}) {
    EXPECT_GT(nic(0).Count(name) + nic(1).Count(name), 0U) << name;
  }
  PowerDown();  // While the observer's variables live.
}

TEST_F(RobustnessTest, RingsScribbledOnBeforeAndWhileTheEngineReadsThem) {
  Endure(100, [&](Side& alice, Side& bob) {
    const abi::QpConfig& near = ConfigOf(alice);
    const abi::QpConfig& far = ConfigOf(bob);
    const std::span sends = Start(alice, near.send_ring(), near.send_ring_log2(), 1);
    const std::span ring = random().Pick(
        {sends, sends, Start(bob, far.response_ring(), far.response_ring_log2(), 1),
         Start(bob, far.receive_ring(), far.receive_ring_log2(), 1U << far.receive_stride_log2())});
    // A loss makes the engine read descriptors again.
    wire().DropOnce(random().OneIn(2) ? alice : bob, alice.psn(random().Between(0, 12)));

    RandomBatch(alice, bob).Post();

    const Time pause{random().Pick({0, 300, 1500})};
    for (int i = 0; i < 12; ++i) {
      Scribble(ring);
      RunFor(pause);
    }
  });
  EXPECT_GT(nic(0).Count("bad_descriptors"), 0U);
}

TEST_F(RobustnessTest, WildDoorbells) {
  Endure(60, [&](Side& alice, Side& bob) {
    RandomBatch(alice, bob).Post();
    RandomBatch(bob, alice).Post();
    const abi::QpConfig& config = ConfigOf(alice);
    for (int i = 0; i < 20; ++i) {
      const auto kind = static_cast<Doorbell>(random().Between(0, 3));
      const bool of_qp = kind == Doorbell::kSend || kind == Doorbell::kReceive;
      const std::uint32_t target = of_qp ? IndexOf(alice.qp().number()) : config.send_cq();
      const std::uint32_t near = (of_qp ? config.first_index() : 0) + random().Between(0, 70);
      nic(0).bus().Ring(random().OneIn(8) ? random().Between(1, 255) : config.owner_page(), kind,
                        random().OneIn(8) ? Skew(target) : target,
                        random().OneIn(2) ? Skew(near) : near);
      RunFor(Time{random().Between(0, 400)});
    }
    // Words of a doorbell page that are no doorbell.
    nic(0).bus().WriteRegister(
        config.owner_page() * abi::kPageBytes + 4 * random().Between(4, 1023), random().Next());
  });
  for (const char* name : {"bad_send_doorbells", "bad_receive_doorbells", "bad_cq_doorbells"}) {
    EXPECT_GT(nic(0).Count(name), 0U) << name;
  }
}

TEST_F(RobustnessTest, AWrongDoorbellIsDroppedAndARepeatedOneChangesNothing) {
  auto [alice, bob] = Connect({.depth = 16});
  ASSERT_TRUE(Moves(alice, bob, {Opcode::kSend, 8}));
  ASSERT_TRUE(Moves(bob, alice, {Opcode::kSend, 8}));
  const abi::QpConfig& config = ConfigOf(alice);
  const std::uint32_t qp = IndexOf(alice.qp().number());
  const std::uint32_t page = config.owner_page();
  TappedBus& bus = nic(0).bus();
  const std::size_t packets = wire().log().size();

  for (const auto& [kind, size] :
       {std::pair{Doorbell::kSend, 1U << config.send_ring_log2()},
        std::pair{Doorbell::kReceive, 1U << config.receive_ring_log2()}}) {
    bus.Ring(page, kind, qp, 1);
    bus.Ring(page + 1, kind, qp, 2);
    bus.Ring(page, kind, qp, 0);
    bus.Ring(page, kind, qp, 1 + size + 1);
    bus.Ring(page, kind, qp + 1, 2);
    bus.Ring(page, kind, qp + 0x2000, 2);
  }
  bus.Ring(page + 1, Doorbell::kCqArm, config.send_cq(), 0);
  bus.Ring(page, Doorbell::kCqConsumed, config.send_cq(), 3);
  bus.Ring(page, Doorbell::kCqArm, config.send_cq() + 0x2000, 0);

  EXPECT_THAT(nic(0).TakeEvents(), IsEmpty());
  EXPECT_EQ(wire().log().size(), packets);
  EXPECT_EQ(nic(0).Count("bad_send_doorbells"), 5U);
  EXPECT_EQ(nic(0).Count("bad_receive_doorbells"), 5U);
  EXPECT_EQ(nic(0).Count("bad_cq_doorbells"), 3U);
  EXPECT_TRUE(Moves(alice, bob, {Opcode::kSend, 8}));
  EXPECT_TRUE(Moves(bob, alice, {Opcode::kSend, 8}));
}

TEST_F(RobustnessTest, AMalformedDescriptorFailsInItsTurnAndSendsNothing) {
  using Header = abi::SendHeader;
  const std::vector<std::pair<std::function<void(Header&)>, CompletionStatus>> cases = {
      {[](Header& header) { header.set_opcode(abi::WorkOpcode{0}); }, kLocalOperationError},
      {[](Header& header) { header.set_opcode(abi::WorkOpcode{0x84}); }, kLocalOperationError},
      {[](Header& header) { header.set_opcode(abi::WorkOpcode::kReadResponse); },
       kLocalOperationError},
      {[](Header& header) { header.set_units(0); }, kLocalOperationError},
      {[](Header& header) { header.set_units(5); }, kLocalOperationError},
      {[](Header& header) { header.set_sge_count(3); }, kLocalOperationError},
      {[](Header& header) { header.set_sge_count(0).set_is_inline(true); }, kLocalOperationError},
      {[](Header& header) { header.set_length(101); }, kLocalLengthError},
      {[](Header& header) { header.set_sge_count(0); }, kLocalOperationError}};
  for (std::size_t i = 0; i < cases.size(); ++i) {
    SCOPED_TRACE(testing::Message() << "case " << i);
    auto [alice, bob] = Connect();
    const std::span ring = nic(0).bus().Memory(ConfigOf(alice).send_ring(), 2 * abi::kUnitBytes);
    alice.PostWrite({}, bob.remote_buffer());
    alice.PostWrite(RandomBytes(100), bob.remote_buffer());

    // The doorbell is still on its way.
    cases[i].first(reinterpret_cast<Header&>(ring[abi::kUnitBytes]));

    EXPECT_THAT(alice.TakeCompletions(2),
                ElementsAre(CompletedOk({.id = 1}), CompletedWith(cases[i].second, 2)));
    EXPECT_THAT(wire().PsnsFrom(alice), ElementsAre(alice.psn()));
  }
}

}  // namespace
}  // namespace skerry::cosim
