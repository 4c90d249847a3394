// No frame, descriptor or doorbell, however wrong, hangs the engine or touches memory outside a
// registered region. The fixture sees a stray access, and a NIC that does not go idle.

#include <algorithm>
#include <cstring>
#include <deque>
#include <functional>

#include "tests/support/frame.h"
#include "tests/support/matchers.h"
#include "tests/support/transfer.h"
#include "tests/support/two_nics.h"

namespace skerry::cosim {
namespace {

using abi::Doorbell;
using testing::IsEmpty;

class RobustnessTest : public TwoNicsTest {
 protected:
  RobustnessTest() { GiveEveryKindOfAddress(); }

  // Runs `abuse` on one new connection after another, of any service and over any path. Then a
  // region of another domain must be untouched, and fresh connections must work.
  void Endure(int rounds, const std::function<void(Side& alice, Side& bob)>& abuse) {
    wire().KeepOnlyRecent();
    std::vector<ProtectionDomain> domains;
    std::vector<MemoryRegion> foreign;
    for (const int index : {0, 1}) {
      domains.push_back(Must(ProtectionDomain::Create(nic(index).device())));
      foreign.push_back(nic(index).Allocate(domains.back(), 4096, kEveryRight));
      foreign_[index] = foreign.back().whole();
    }
    for (int round = 0; round < rounds * (IsLongRun() ? 10 : 1) && !HasFailure(); ++round) {
      SCOPED_TRACE(testing::Message() << "round " << round);
      const SideOptions options{
          .service = round % 2 == 0 ? Service::kReliable : random().Pick(kServices),
          .local_address = random().Pick(kAddressKinds),
          .mtu = random().Pick({Mtu::k256, Mtu::k1024}),
          .timeout = 1,
          .retry_count = 2,
          .rnr_retry = 1,
          .max_reads_out = 4,
          .max_reads_in = 4,
          .first_index = static_cast<std::uint16_t>(random().Next()),
          .depth = 16,
          .receive_sges = random().Pick({1U, 4U, 16U}),
          .memory_bytes = 64 << 10};
      SharedReceiveQueue shared = Must(SharedReceiveQueue::Create(
          nic(1).domain(), {options.depth, options.receive_sges, options.first_index}));
      SideOptions sharing = options;
      sharing.shared_receives = random().OneIn(3) ? &shared : nullptr;
      auto [alice, bob] = Connect(options, sharing);
      windows_.clear();
      for (const int index : {0, 1}) {
        windows_.push_back(Must(MemoryWindow::Create(nic(index).domain(), WindowType::k2)));
      }
      abuse(alice, bob);
      RunFor(50us);
      Settle();
    }
    windows_.clear();

    for (const MemoryRegion& region : foreign) {
      EXPECT_THAT(region.bytes(), Untouched());
    }
    for (const Service service : kServices) {
      auto [alice, bob] = Connect({.service = service});
      for (const Opcode opcode : OperationsOf(service)) {
        EXPECT_TRUE(Moves(alice, bob, {opcode, 1000}));
        EXPECT_TRUE(Moves(bob, alice, {opcode, 1000}));
      }
    }
  }

  // Lets no time pass behind its doorbell. A connection binds its window first, and its last
  // request may invalidate either end's.
  void PostRandomRequests(Side& requester, Side& responder) {
    const SideOptions& options = requester.options();
    const bool is_datagram = options.service == Service::kDatagram;
    std::deque<Transfer> transfers;
    std::vector<SendRequest> chain;
    MemoryWindow& own = windows_[requester.nic().index()];
    if (!is_datagram) {
      chain.push_back(
          {.opcode = Opcode::kBind,
           .binding = own.NextBinding(requester.region(), 8, 4000, {true, true, true})});
    }
    for (int i = 0; i < 12; ++i) {
      const std::size_t length =
          random().Between(0, is_datagram ? Raw(options.mtu) : random().Pick({200, 2500}));
      Transfer& transfer = transfers.emplace_back(
          requester, responder,
          TransferOptions{
              .opcode = random().Pick(OperationsOf(options.service)),
              .length = length,
              .pieces = random().Split(length, random().Pick({1, 1, 3, 12})),
              .receive_pieces = random().Split(kGrhBytes + length, options.receive_sges),
              .is_inline = length < 100});
      transfer.PostReceive();
      chain.push_back(transfer.request());
    }
    if (options.service == Service::kReliable && random().OneIn(2)) {
      responder.PostReceive(0);
      chain.push_back({.opcode = Opcode::kSendWithInvalidate,
                       .invalidate = windows_[responder.nic().index()].rkey()});
    } else if (!is_datagram) {
      chain.push_back({.opcode = Opcode::kInvalidate, .invalidate = own.rkey()});
    }
    Must(requester.qp().PostSend(chain));
  }

  // Near misses find more than noise does.
  std::uint64_t Skew(std::uint64_t value) {
    return random().Pick<std::uint64_t>({value + 1, value - 1, value + random().Between(0, 2048),
                                         value ^ std::uint64_t{1} << random().Between(0, 31), 0,
                                         ~std::uint64_t{0}, random().Next()});
  }

  Bytes Mutant(Packet packet, int receiver) {
    switch (random().Between(0, 11)) {
      case 0:
        packet.opcode = static_cast<WireOpcode>(random().Between(0, random().Pick({0x17, 0xFF})));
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
      case 7:
        packet.opcode = random().Pick({kCompareSwap, kFetchAdd, kAtomicAcknowledge});
        packet.psn = packet.psn + -static_cast<int>(random().Between(0, 3));
        packet.address &= ~std::uint64_t{7};
        packet.payload.clear();
        break;
      case 8:
        packet.opcode = random().Pick({kSendLastInvalidate, kSendOnlyInvalidate});
        packet.rkey = random().Pick({Raw(windows_[receiver].rkey()), Raw(foreign_[receiver].key)});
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
    const std::size_t bth = FrameLayout(frame).bth;
    if (random().OneIn(2)) {
      frame.resize(random().Between(bth + 9, random().Pick({bth + 44, frame.size() + 9})));
      SealLengths(frame);
    }
    const std::size_t at = random().Between(0, std::min<std::size_t>(frame.size() - 1, bth + 40));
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
    } else if (random().OneIn(4)) {
      bytes[0] = static_cast<std::byte>(random().Between(1, 13));  // Another opcode.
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

  // That of its shared receive queue, if it has one.
  static const abi::QpConfig& ReceiveConfigOf(Side& side) {
    return side.nic().bus().qp_config_at(ConfigOf(side).receive_queue());
  }

  // A region that no abused QP may reach, on each NIC.
  std::array<Sge, 2> foreign_{};
  std::vector<MemoryWindow> windows_;  // Of the abused connection, on each NIC.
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
    PostRandomRequests(alice, bob);
    PostRandomRequests(bob, alice);
    RunFor(30us);
    mutating = false;
    wire().Heal();
  });

  EXPECT_GT(mutants, 500U);
  for (const char* name : {"rx_invalid_requests", "rx_key_faults", "rx_stale_responses",
                           "rx_broken_messages", "rx_atomics_forgotten", "window_faults"}) {
    EXPECT_GT(nic(0).Count(name) + nic(1).Count(name), 0U) << name;
  }
  PowerDown();  // While the observer's variables live.
}

TEST_F(RobustnessTest, RingsScribbledOnBeforeAndWhileTheEngineReadsThem) {
  Endure(100, [&](Side& alice, Side& bob) {
    const abi::QpConfig& near = ConfigOf(alice);
    const abi::QpConfig& far = ConfigOf(bob);
    const std::span sends = Start(alice, near.send_ring(), near.send_ring_log2(), 1);
    const abi::QpConfig& receives = ReceiveConfigOf(bob);
    const std::size_t stride = 1U << receives.receive_stride_log2();
    std::vector rings = {sends, sends};
    if (bob.options().shared_receives != nullptr) {
      rings.push_back(nic(1).bus().Memory(receives.receive_ring(), 16 * stride * abi::kUnitBytes));
      rings.push_back(nic(1).bus().Memory(receives.send_ring(), abi::kUnitBytes));
    } else {
      rings.push_back(Start(bob, receives.receive_ring(), receives.receive_ring_log2(), stride));
    }
    if (bob.options().service == Service::kReliable) {
      rings.push_back(Start(bob, far.response_ring(), far.response_ring_log2(), 1));
    }
    const std::span ring = random().Pick(rings);
    // A loss makes the engine read descriptors again.
    wire().DropOnce(random().OneIn(2) ? alice : bob, alice.psn(random().Between(0, 12)));

    PostRandomRequests(alice, bob);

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
    PostRandomRequests(alice, bob);
    PostRandomRequests(bob, alice);
    const abi::QpConfig& config = ConfigOf(bob);
    for (int i = 0; i < 20; ++i) {
      const auto kind = static_cast<Doorbell>(random().Between(0, 4));
      const bool of_qp = kind == Doorbell::kSend || kind == Doorbell::kReceive;
      const std::uint32_t target =
          of_qp ? random().Pick<std::uint32_t>({IndexOf(bob.qp().number()), config.receive_queue()})
                : config.send_cq();
      const std::uint32_t near = (of_qp ? config.first_index() : 0) + random().Between(0, 70);
      nic(1).bus().Ring(random().OneIn(8) ? random().Between(1, 255) : config.owner_page(), kind,
                        random().OneIn(8) ? Skew(target) : target,
                        random().OneIn(2) ? Skew(near) : near);
      RunFor(Time{random().Between(0, 400)});
    }
    // Stray parts of a push, and words of a doorbell page that are no doorbell.
    nic(1).bus().WriteRegister(
        config.owner_page() * abi::kPageBytes + 4 * random().Between(5, 1023), random().Next());
  });
  for (const char* name : {"bad_send_doorbells", "bad_receive_doorbells", "bad_cq_doorbells"}) {
    EXPECT_GT(nic(1).Count(name), 0U) << name;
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

}  // namespace
}  // namespace skerry::cosim
