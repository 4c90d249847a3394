// No frame, descriptor or doorbell, however wrong, hangs the engine or touches memory outside a
// permitted region. The fixture sees an access to what is not mapped, and a NIC that does not go
// idle. Decoys stand for what is mapped but forbidden.

#include <algorithm>
#include <array>
#include <cstring>
#include <deque>
#include <functional>

#include "tests/cosim/mutations.h"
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

  // Runs `abuse` on one new connection after another, of any service and over any path. No DMA may
  // reach a decoy or an idle bystander meanwhile, and then fresh connections must work.
  void Endure(int rounds, const std::function<void(Side& alice, Side& bob)>& abuse) {
    wire().KeepOnlyRecent();
    fabric().ObserveDma([this](const sim::DmaEvent& access) { Judge(access); });
    std::vector<ProtectionDomain> domains;
    for (const int index : {0, 1}) {
      domains.push_back(Must(ProtectionDomain::Create(nic(index).device())));
    }
    Pair bystanders = Connect({.depth = 16, .memory_bytes = 4096});
    Settle();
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
      std::vector<MemoryRegion> decoys;
      for (Side* side : {&alice, &bob}) {
        PlaceDecoys(*side, domains[side->nic().index()], decoys);
      }
      ForbidQueues(bystanders.alice);
      ForbidQueues(bystanders.bob);
      abuse(alice, bob);
      RunFor(50us);
      Settle();
      forbidden_.clear();
    }
    windows_.clear();

    EXPECT_TRUE(Moves(bystanders.alice, bystanders.bob, {Opcode::kSend, 1000}));
    for (const Service service : kServices) {
      auto [alice, bob] = Connect({.service = service});
      for (const Opcode opcode : OperationsOf(service)) {
        EXPECT_TRUE(Moves(alice, bob, {opcode, 1000}));
        EXPECT_TRUE(Moves(bob, alice, {opcode, 1000}));
      }
    }
  }

  void Judge(const sim::DmaEvent& access) {
    for (const Forbidden& range : forbidden_) {
      if (access.nic == range.nic && access.address < range.start + range.size &&
          range.start < access.address + access.size && !HasFailure()) {
        ADD_FAILURE() << "NIC " << access.nic << (access.write ? " wrote " : " read ")
                      << range.what;
      }
    }
  }

  // Regions at the virtual addresses of the side's own, so that only a key's checks protect them.
  void PlaceDecoys(Side& side, ProtectionDomain& foreign, std::vector<MemoryRegion>& decoys) {
    Nic& home = side.nic();
    const auto place = [&](ProtectionDomain& domain, const MemoryRegion& original,
                           MemoryOptions options, const char* what) {
      options.virtual_address = original.whole().address;
      const LocalKey key =
          decoys.emplace_back(home.Allocate(domain, original.size(), options)).lkey();
      forbidden_.push_back(
          {home.index(), home.bus().key_config(key).device_address(), original.size(), what});
      return Raw(key);
    };
    auto& keys = decoy_keys_[home.index()];
    keys[Raw(side.region().lkey())] = {
        place(foreign, side.region(), kEveryRight, "a region of another domain")};
    keys[Raw(side.outbox().lkey())] = {
        place(foreign, side.outbox(), kEveryRight, "a region of another domain")};
    // A descriptor that is spoilt or stale may name any region of its own domain.
    if (only_frames_) {
      for (const MemoryRegion* original : {&side.region(), &side.outbox()}) {
        keys[Raw(original->lkey())].push_back(
            place(home.domain(), *original, {}, "a region without remote rights"));
      }
    }
  }

  void ForbidQueues(Side& side) {
    const abi::QpConfig& qp = ConfigOf(side);
    const abi::CqConfig& cq = side.nic().bus().cq_config(qp.send_cq());
    for (const auto& [start, size] :
         {std::pair{qp.send_ring(), abi::kUnitBytes << qp.send_ring_log2()},
          {qp.receive_ring(), abi::kUnitBytes << qp.receive_ring_log2()},
          {qp.response_ring(), abi::kUnitBytes << qp.response_ring_log2()},
          {cq.ring(), sizeof(abi::Completion) << cq.entries_log2()}}) {
      forbidden_.push_back({side.nic().index(), start, size, "a bystander's ring"});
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

  struct Forbidden {
    int nic;
    DeviceAddress start;
    std::size_t size;
    const char* what;
  };

  bool only_frames_ = false;  // No descriptor is abused.
  std::vector<Forbidden> forbidden_;
  std::array<DecoyKeys, 2> decoy_keys_;  // On each NIC.
  std::vector<MemoryWindow> windows_;    // Of the abused connection, on each NIC.
};

TEST_F(RobustnessTest, MutatedFramesWithARightIcrc) {
  only_frames_ = true;
  std::uint64_t mutants = 0;
  bool mutating = false;
  fabric().ObserveFrames([&](const sim::Frame& frame, const sim::Fate&) {
    if (mutating && frame.sender != sim::Frame::kInjected && random().OneIn(5)) {
      const int receiver = 1 - frame.sender;
      const Bytes mutant = Mutant(random(), Decode(frame.bytes).value(), decoy_keys_[receiver],
                                  windows_[receiver].rkey());
      EXPECT_TRUE(fabric().Inject(receiver, mutant).ok());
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
      Scribble(random(), ring, decoy_keys_[ring.data() == sends.data() ? 0 : 1]);
      RunFor(pause);
    }
  });
  EXPECT_GT(nic(0).Count("bad_descriptors"), 0U);
}

TEST_F(RobustnessTest, WildNotificationsProbesAndPauses) {
  only_frames_ = true;
  platform().congestion_control = "rtt";
  bool mutating = false;
  fabric().ObserveFrames([&](const sim::Frame& frame, const sim::Fate&) {
    if (mutating && frame.sender != sim::Frame::kInjected && random().OneIn(3)) {
      const Bytes wild = random().OneIn(6) ? WildPause(random())
                                           : WildSignal(random(), Decode(frame.bytes).value());
      EXPECT_TRUE(fabric().Inject(1 - frame.sender, wild).ok());
    }
  });

  Endure(12, [&](Side& alice, Side& bob) {
    mutating = true;
    PostRandomRequests(alice, bob);
    PostRandomRequests(bob, alice);
    RunFor(20us);
    mutating = false;
    for (const int index : {0, 1}) {
      Must(fabric().Inject(index, PauseFrame(0xFF, 0)));
    }
  });

  for (const char* name :
       {"rx_marked", "rx_cnps", "tx_probe_replies", "rx_probe_replies", "rx_pause_frames"}) {
    EXPECT_GT(nic(0).Count(name) + nic(1).Count(name), 0U) << name;
  }
  PowerDown();  // While the observer's variables live.
}

TEST_F(RobustnessTest, RawQueuesWithWildFramesAndWaitsAndScribbledRings) {
  wire().AllowOtherFrames();
  Endure(24, [&](Side& alice, Side& bob) {
    const QueuePairOptions options{.service = Service::kRaw, .send_depth = 16, .receive_depth = 16};
    QueuePair sender = Must(QueuePair::Create(nic(0).domain(), alice.cq(), options));
    QueuePair receiver = Must(QueuePair::Create(nic(1).domain(), bob.cq(), options));
    RawReceiveQueue cyclic = Must(
        RawReceiveQueue::Create(nic(1).device(), nic(1).domain(), {.slots = 4, .slot_bytes = 128}));
    Must(sender.Activate());
    Must(receiver.Activate());
    Must(random().OneIn(3) ? cyclic.Steer({}) : receiver.Steer({}));

    const Time clock = Must(nic(0).device().ReadClock());
    std::vector<SendRequest> chain;
    for (int i = 0; i < 8; ++i) {
      const std::size_t room = random().Pick({64, 4096});
      Must(receiver.PostReceive({.local = bob.region().Slice(bob.memory().size() - room, room)}));
      chain.push_back({.opcode = Opcode::kWait, .time = clock + i * 1us});
      const Bytes frame = WildRawFrame(random(), bob.endpoint().mac, bob.local_address().ip);
      chain.push_back({.local = alice.Stage(frame), .checksums = true});
    }
    Must(sender.PostSend(chain));

    const int index = random().OneIn(3) ? 1 : 0;
    TappedBus& bus = nic(index).bus();
    const DeviceAddress ring = index == 0 ? bus.qp_config(sender.number()).send_ring()
                                          : bus.qp_config(receiver.number()).receive_ring();
    for (int i = 0; i < 3; ++i) {
      Scribble(random(), bus.Memory(ring, (index == 0 ? 16 : 8) * abi::kUnitBytes),
               decoy_keys_[index]);
    }
    RunFor(15us);
  });
  EXPECT_GT(nic(0).Count("time_waits"), 0U);
  EXPECT_GT(nic(0).Count("bad_descriptors"), 0U);
  EXPECT_GT(wire().other_frames().size(), 24U);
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
                        random().OneIn(8) ? Skew(random(), target) : target,
                        random().OneIn(2) ? Skew(random(), near) : near);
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

TEST_F(RobustnessTest, PushedDescriptorsThatDifferFromTheRing) {
  Endure(30, [&](Side& alice, Side& bob) {
    PostRandomRequests(alice, bob);
    Settle();
    TappedBus& bus = nic(0).bus();
    const abi::QpConfig& config = ConfigOf(alice);
    const std::span<std::byte> ring =
        bus.Memory(config.send_ring(), abi::kUnitBytes << config.send_ring_log2());
    const std::uint32_t qp = IndexOf(alice.qp().number());
    const std::uint32_t page = config.owner_page();
    // Only the index behind the last that was posted is taken, and then each next one.
    for (std::uint32_t i = 1; i < 50; ++i) {
      const std::uint32_t index = config.first_index() + i;
      std::array<std::uint32_t, abi::kUnitBytes / 4> unit{};
      const std::size_t model = (config.first_index() + random().Between(0, 8)) * abi::kUnitBytes;
      std::memcpy(unit.data(), &ring[model % ring.size()], abi::kUnitBytes);
      Scribble(random(), std::as_writable_bytes(std::span(unit)), decoy_keys_[0]);
      bus.Ring(page, Doorbell::kPushBegin, qp, index);
      for (const std::uint32_t word : std::span(unit).first(random().OneIn(20) ? 15 : 16)) {
        bus.WriteRegister(
            page * abi::kPageBytes + 4 * static_cast<std::uint32_t>(Doorbell::kPushWord), word);
      }
      bus.Ring(page, Doorbell::kSend, qp, index);
    }
  });
  EXPECT_GT(nic(0).Count("pushed_descriptors"), 30U);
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
