#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "driver/testing/allocations.h"
#include "sim/open.h"
#include "sw/onesided/internal/transfer.h"
#include "tests/onesided/fixture.h"

namespace skerry::onesided {
namespace {

constexpr std::size_t kWindowBytes = 16 << 10;
constexpr std::uint64_t kHuge = ~std::uint64_t{0};
constexpr GroupOptions kOptions{.queues = 2,
                                .queue_depth = 4,
                                .send_depth = 8,
                                .timeout = 5ms,
                                .connection = {.timeout = 4, .min_rnr_timer = 1}};
constexpr auto kInvalid = ErrorCode::kInvalidArgument;

template <typename Value>
testing::AssertionResult Fails(const Result<Value>& result, ErrorCode code, const char* words) {
  if (result.ok()) {
    return testing::AssertionFailure() << "It succeeded.";
  }
  const Error& error = result.error();
  return testing::AssertionResult(error.code() == code &&
                                  error.message().find(words) != std::string::npos)
         << "code " << static_cast<int>(error.code()) << ": " << error;
}

Bytes Number(int value) { return {static_cast<std::byte>(value)}; }

IpAddress Ip(const char* text) { return Must(IpAddress::Parse(text)); }

class GroupTest : public GroupFixture {
 protected:
  GroupTest() : GroupFixture(2) {}

  void Start(const GroupOptions& options = kOptions) {
    Form(options);
    near_ = RandomWindow(0, 0, kWindowBytes);
    far_ = RandomWindow(1, 0, kWindowBytes);
  }

  Group& alice() { return ranks_[0]; }
  Group& bob() { return ranks_[1]; }
  std::uint64_t Frames() {
    Settle();
    return fabric().statistics().frames_sent;
  }
  void CutOffBob() { Must(fabric().EnableMac(1, false, false)); }

  std::span<std::byte> near_;
  std::span<std::byte> far_;
};

TEST_F(GroupTest, PutAndGetAreOneWriteAndOneReadThatTheTargetsHostNeverSees) {
  Start();
  const Bytes theirs = Copy(far_.last(1000));
  const std::uint64_t completions = nic(1).Count("completions");
  const std::size_t before = wire().log().size();

  Must(alice().Put(near_.first(1000), {.rank = 1, .offset = 7}));
  Must(alice().Get(near_.last(1000), {.rank = 1, .offset = kWindowBytes - 1000}));

  EXPECT_EQ(Copy(far_.subspan(7, 1000)), Copy(near_.first(1000)));
  EXPECT_EQ(Copy(near_.last(1000)), theirs);
  EXPECT_EQ(nic(1).Count("completions"), completions);
  ASSERT_EQ(wire().log().size(), before + 4);
  EXPECT_TRUE(wire().log()[before + 1].packet.is_ack());
  EXPECT_TRUE(wire().log()[before + 3].packet.is_read_response());
}

TEST_F(GroupTest, ARequestIsCompleteOnlyLaterAndThenForGood) {
  Start();
  const Request request = Must(alice().StartPut(near_, {.rank = 1}));
  EXPECT_FALSE(Must(alice().Test(request)));
  EXPECT_FALSE(Must(alice().Test(request, 100ns)));
  EXPECT_TRUE(Must(alice().Test(request, 1ms)));
  EXPECT_EQ(Copy(far_), Copy(near_));
  EXPECT_TRUE(alice().Wait(request).ok());
  EXPECT_TRUE(Must(alice().Test(Request())));
}

TEST_F(GroupTest, AColumnOfMoreBlocksThanTheSendQueueHoldsArrivesWithOneRecord) {
  Start();
  Bytes expected = Copy(far_);
  for (std::size_t row = 0; row < 100; ++row) {
    std::copy_n(&near_[row * 8], 8, &expected[16 + row * 80]);
  }
  const Bytes note = RandomBytes(64);

  Must(alice().StartPut(near_.first(800), {1, 0, 16, Layout::Strided(8, 80, 100)}, note));

  const TargetCompletion record = Must(bob().TakeCompletion(1ms)).value();
  EXPECT_EQ(Copy(far_), expected);
  EXPECT_EQ(record.offset, 16U);
  EXPECT_EQ(record.size, 800U);
  EXPECT_EQ(Copy(record.data.bytes()), note);
  EXPECT_FALSE(Must(bob().TakeCompletion(100us)));
}

TEST_F(GroupTest, AGetsRecordWaitsForItsLostResponse) {
  Start();
  const Bytes theirs = Copy(far_.first(100));
  fabric().SetScript([lost = false](const sim::Frame& frame, sim::Fate& fate) mutable {
    fate.lost = frame.sender == 1 && !std::exchange(lost, true);
  });
  const Request request = Must(alice().StartGet(near_.first(100), {.rank = 1}, Bytes()));

  const TargetCompletion record = Must(bob().TakeCompletion(1ms)).value();
  random().Fill(far_);

  Must(alice().Wait(request));
  EXPECT_EQ(Copy(near_.first(100)), theirs);
  EXPECT_EQ(record.operation, Operation::kGet);
  EXPECT_TRUE(record.data.bytes().empty());
}

TEST_F(GroupTest, AfterAFenceEntriesAreThereEvenOnAHostileHost) {
  platform().hostile = true;
  Start();
  for (int round = 0; round < 40; ++round) {
    Must(alice().Append(1, 0, Number(round)));
    Must(alice().Fence(1));
    ASSERT_EQ(Copy(Must(bob().Take(0)).value().data.bytes()), Number(round));
  }
}

TEST_F(GroupTest, AFullQueuePushesBackAndHoldsUpNothingElse) {
  Start();
  for (int entry = 0; entry < 4; ++entry) {
    Must(alice().Append(1, 1, Number(entry)));
  }
  EXPECT_TRUE(
      Fails(alice().Append(1, 1, Number(9)), ErrorCode::kTimeout, "queue 1 of rank 1 stayed full"));
  EXPECT_FALSE(Must(alice().TryAppend(1, 1, Number(9))));
  EXPECT_TRUE(Must(alice().TryAppend(1, 0, Number(9))));
  Must(alice().Put(near_, {.rank = 1}, Bytes()));
  Must(bob().Append(1, 1, Number(4)));
  Must(bob().Fence(1));

  EXPECT_EQ(Copy(Must(bob().Take(1)).value().data.bytes()), Number(0));
  Must(alice().Append(1, 1, Number(5)));
  for (int entry = 1; entry <= 5; ++entry) {
    const QueueEntry taken = Must(bob().Take(1, 1ms)).value();
    EXPECT_EQ(Copy(taken.data.bytes()), Number(entry));
    EXPECT_EQ(taken.sender, entry == 4 ? 1U : 0U);
  }
  EXPECT_FALSE(Must(bob().Take(1, 100us)));
  EXPECT_EQ(nic(1).Count("tx_rnr_naks"), 0U);
}

TEST_F(GroupTest, APutWhoseRecordFindsNoRoomPlacesNothing) {
  Start();
  for (int record = 0; record < 4; ++record) {
    Must(alice().Put(near_.first(0), {.rank = 1}, Number(record)));
  }
  const Bytes before = Copy(far_);
  EXPECT_TRUE(Fails(alice().Put(near_, {.rank = 1}, Number(4)), ErrorCode::kTimeout,
                    "rank 1 has not taken"));
  Must(alice().Fence(1));
  EXPECT_EQ(Copy(far_), before);
}

TEST_F(GroupTest, BadOperationsAreNamedAndSendNothing) {
  Start();
  const std::uint64_t frames = Frames();
  const Bytes too_long(65);
  Bytes outside(65);
  const auto eight = near_.first(8);
  const auto sixteen = near_.first(16);
  const std::array<Extent, 2> last_outside = {{{0, 8}, {kWindowBytes - 7, 8}}};
  const std::array<Extent, 2> wrapping = {{{0, 8}, {kHuge - 3, 8}}};
  const Remote there{.rank = 1};

  EXPECT_TRUE(Fails(alice().Put(eight, {.rank = 2}), ErrorCode::kNotFound, "no rank 2"));
  EXPECT_TRUE(Fails(alice().Fence(2), ErrorCode::kNotFound, "no rank 2"));
  EXPECT_TRUE(Fails(alice().Put(eight, {1, 1}), ErrorCode::kNotFound, "rank 1 has no window 1"));
  EXPECT_TRUE(Fails(alice().Get(eight, {1, 64}), ErrorCode::kNotFound, "no window 64"));
  for (const std::uint64_t offset : {kWindowBytes - 7, kWindowBytes + 1, kHuge - 3}) {
    EXPECT_TRUE(Fails(alice().Put(eight, {1, 0, offset}), kInvalid, "outside window 0 of rank 1"));
    EXPECT_TRUE(Fails(alice().Get(eight, {1, 0, offset}, Bytes()), kInvalid, "outside window"));
  }
  const auto put_to = [&](const Layout& layout) { return alice().Put(sixteen, {1, 0, 0, layout}); };
  EXPECT_TRUE(Fails(put_to(Layout::Vector(last_outside)), kInvalid, "outside window"));
  EXPECT_TRUE(Fails(put_to(Layout::Vector(wrapping)), kInvalid, "64 bits"));
  EXPECT_TRUE(Fails(put_to(Layout::Strided(8, kWindowBytes - 7, 2)), kInvalid, "outside window"));
  EXPECT_TRUE(Fails(put_to(Layout::Strided(4, kHuge / 2, 4)), kInvalid, "64 bits"));
  EXPECT_TRUE(Fails(put_to(Layout::Strided(8, 7, 2)), kInvalid, "overlap"));
  EXPECT_TRUE(Fails(put_to(Layout::Strided(8, 9, 3)), kInvalid, "16 bytes, and the remote one 24"));
  EXPECT_TRUE(Fails(alice().Get({sixteen, Layout::Strided(8, 9, 2)}, there), kInvalid, "spans 17"));
  EXPECT_TRUE(Fails(alice().Put(outside, there), kInvalid, "not inside one of this rank's"));
  EXPECT_TRUE(Fails(alice().Get(std::span(outside).first(1), there), kInvalid, "not inside"));
  EXPECT_TRUE(Fails(alice().Get(std::span(&near_.back(), 2), there), kInvalid, "not inside"));
  EXPECT_TRUE(Fails(alice().Put(eight, there, too_long), kInvalid, "notice has 65 bytes"));
  EXPECT_TRUE(Fails(alice().Get(eight, there, too_long), kInvalid, "notice has 65 bytes"));
  EXPECT_TRUE(Fails(alice().Append(1, 0, too_long), kInvalid, "entry has 65 bytes"));
  EXPECT_TRUE(Fails(alice().Append(1, 2, eight), ErrorCode::kNotFound, "no queue 2"));
  EXPECT_TRUE(Fails(alice().TryAppend(1, 2, eight), ErrorCode::kNotFound, "no queue 2"));
  EXPECT_TRUE(Fails(alice().Take(2), ErrorCode::kNotFound, "no queue 2"));
  EXPECT_TRUE(Fails(alice().Expose(0, outside), kInvalid, "window 0 exists already"));
  EXPECT_TRUE(Fails(alice().Allocate(64, 1), kInvalid, "window 64 is beyond"));
  EXPECT_TRUE(Fails(alice().Allocate(1, 0), kInvalid, "empty"));
  EXPECT_TRUE(Fails(alice().Withdraw(1), ErrorCode::kNotFound, "no window 1"));
  EXPECT_EQ(Frames(), frames);

  // No place for a record has been used up either.
  const auto small = std::span(outside).first(64);
  for (int record = 0; record < 4; ++record) {
    Must(alice().Put(small, {1, 0, kWindowBytes - 64}, small));
  }
  EXPECT_EQ(Copy(far_.last(64)), Copy(small));
}

TEST_F(GroupTest, WindowsComeAndGoWithoutTheOtherRanksHelp) {
  Start();
  Bytes memory = RandomBytes(301);
  const std::span<std::byte> unaligned = std::span(memory).subspan(1);
  Must(bob().Expose(63, unaligned));
  EXPECT_EQ(Must(alice().WindowSize(1, 63)), 300U);
  Must(alice().Get(near_.first(300), {1, 63}));
  EXPECT_EQ(Copy(near_.first(300)), Copy(unaligned));

  Must(bob().StartPut(unaligned, {0, 0, 1000}));
  Must(bob().Withdraw(63));
  EXPECT_EQ(Copy(near_.subspan(1000, 300)), Copy(unaligned));
  EXPECT_TRUE(Fails(alice().Put(near_.first(8), {1, 63}), ErrorCode::kNotFound, "no window 63"));

  const std::span<std::byte> again = Must(bob().Allocate(63, 400));
  Must(alice().Put(near_.first(400), {1, 63}));
  EXPECT_EQ(Copy(again), Copy(near_.first(400)));
}

TEST_F(GroupTest, BadOptionsAndDescriptionsAreNamedAndAGoodJoinStillWorks) {
  Device& device = nic(0).device();
  EXPECT_TRUE(Fails(Group::Create(device, 2, 2), kInvalid, "rank is 2"));
  EXPECT_TRUE(Fails(Group::Create(device, 0, 0), kInvalid, "ranks is 0"));
  EXPECT_TRUE(Fails(Group::Create(device, 0, 2, {.queue_depth = 0}), kInvalid, "queue_depth is 0"));
  EXPECT_TRUE(Fails(Group::Create(device, 0, 2, {.queues = 30'000}), kInvalid, "too large"));
  EXPECT_TRUE(Fails(Group::Create(device, 0, 2, {.timeout = 0s}), kInvalid, "timeout"));

  GroupOptions modest = kOptions;
  modest.connection.mtu = Mtu::k256;
  modest.connection.max_reads_in = 1;
  Group one = Must(Group::Create(device, 0, 2, kOptions));
  Group other = Must(Group::Create(nic(1).device(), 1, 2, modest));
  const auto join = [&](const Description& second) {
    return one.Join(std::vector{second, one.description()});
  };
  const auto stranger = [&](Rank rank, std::uint32_t ranks, const GroupOptions& options) {
    return Description(Must(Group::Create(device, rank, ranks, options)).description());
  };
  const Description good = other.description();
  EXPECT_TRUE(Fails(one.Fence(0), ErrorCode::kWrongState, "not joined"));
  EXPECT_TRUE(Fails(one.Join({&good, 1}), kInvalid, "not 1"));
  EXPECT_TRUE(Fails(join(one.description()), kInvalid, "rank 0 is described twice"));
  EXPECT_TRUE(Fails(join(stranger(0, 2, kOptions)), kInvalid, "also calls itself rank 0"));
  EXPECT_TRUE(Fails(join(stranger(1, 3, kOptions)), kInvalid, "ranks is 3 at rank 1, and 2 here"));
  EXPECT_TRUE(Fails(join(stranger(1, 2, {})), kInvalid, "queues is 4 at rank 1"));
  EXPECT_TRUE(Fails(join(RandomBytes(200)), kInvalid, "description 0: it is not the description"));
  for (std::size_t size = 0; size < good.size(); ++size) {
    EXPECT_TRUE(Fails(join(Copy(std::span(good).first(size))), kInvalid, "description 0: it is"));
  }
  Description changed = good;
  changed.push_back({});
  EXPECT_TRUE(Fails(join(changed), kInvalid, "behind its end"));
  changed[7] = std::byte{2};
  EXPECT_TRUE(Fails(join(changed), ErrorCode::kUnsupported, "version 2"));

  Must(join(good));
  Must(other.Join(std::vector{one.description(), good}));
  EXPECT_TRUE(Fails(join(good), ErrorCode::kWrongState, "already"));
  const std::span<std::byte> here = Must(one.Allocate(0, 4000));
  const std::span<std::byte> there = Must(other.Allocate(0, 8000));
  random().Fill(there);
  Must(one.Get(here, {1, 0, 0, Layout::Strided(1000, 2000, 4)}));
  EXPECT_EQ(Copy(here.last(1000)), Copy(there.subspan(6000, 1000)));
}

TEST_F(GroupTest, ARankWithSeveralAddressesKeepsToTheOneThatItDescribed) {
  platform().setups = {{.addresses = {{.ip = Ip("10.1.0.1")}}},
                       {.addresses = {{.ip = Ip("10.2.0.1")}, {.ip = Ip("10.1.0.2")}}}};
  Start();
  Must(alice().Put(near_, {.rank = 1}));
  EXPECT_EQ(Copy(far_), Copy(near_));
}

TEST_F(GroupTest, ADeadPeerFailsWaitsAndFencesWhenTheRetriesRunOut) {
  Start();
  const Request done = Must(alice().StartPut(near_, {.rank = 1}));
  Must(alice().Wait(done));
  CutOffBob();
  const sim::Time start = Now();
  const Request put = Must(alice().StartPut(near_, {.rank = 1}));
  const Request get = Must(alice().StartGet(near_, {.rank = 1}, Bytes()));
  const char* lost = "rank 1 is lost: its NIC does not answer";

  EXPECT_TRUE(Fails(alice().Wait(get), ErrorCode::kTimeout, lost));
  EXPECT_TRUE(Fails(alice().Test(put), ErrorCode::kTimeout, lost));
  EXPECT_TRUE(Fails(alice().Fence(1), ErrorCode::kTimeout, lost));
  EXPECT_TRUE(Fails(alice().FenceAll(), ErrorCode::kTimeout, lost));
  EXPECT_TRUE(Fails(alice().Barrier(), ErrorCode::kTimeout, lost));
  EXPECT_TRUE(Fails(alice().StartPut(near_, {.rank = 1}), ErrorCode::kTimeout, lost));
  EXPECT_TRUE(Fails(alice().Append(1, 0, {}), ErrorCode::kTimeout, lost));
  EXPECT_TRUE(Fails(alice().TryAppend(1, 0, {}), ErrorCode::kTimeout, lost));
  EXPECT_LT(Now() - start, 1ms);

  EXPECT_TRUE(alice().Wait(done).ok());
  const std::span<std::byte> own = Must(alice().Allocate(1, 100));
  Must(alice().Put(near_.first(100), {0, 1}));
  EXPECT_EQ(Copy(own), Copy(near_.first(100)));
}

TEST_F(GroupTest, ADeadPeerIsNotTakenForAFullQueue) {
  Start();
  for (int entry = 0; entry < 4; ++entry) {
    Must(alice().Append(1, 0, Number(entry)));
  }
  Must(alice().Fence(1));
  CutOffBob();
  EXPECT_TRUE(Fails(alice().Append(1, 0, {}), ErrorCode::kTimeout, "rank 1 is lost"));
}

TEST_F(GroupTest, ADeadPeerIsNotTakenForLateAtABarrier) {
  Start();
  EXPECT_TRUE(Fails(alice().Barrier(), ErrorCode::kTimeout, "rank 1 has not come"));
  CutOffBob();
  EXPECT_TRUE(Fails(alice().Barrier(), ErrorCode::kTimeout, "rank 1 is lost"));
}

TEST_F(GroupTest, AFenceFindsAPeerThatHasLeftAndItsEntriesStay) {
  Start();
  Must(bob().Append(0, 0, Number(7)));
  Must(bob().Fence(0));
  ranks_.pop_back();
  EXPECT_TRUE(Fails(alice().Fence(1), ErrorCode::kTimeout, "rank 1 is lost"));
  EXPECT_EQ(Copy(Must(alice().Take(0)).value().data.bytes()), Number(7));
}

TEST_F(GroupTest, TheGroupsTimeoutEndsAWaitThatTheNicWouldNot) {
  GroupOptions options = kOptions;
  options.connection.timeout = 0;
  Start(options);
  CutOffBob();
  const sim::Time start = Now();
  EXPECT_TRUE(Fails(alice().Put(near_.first(800), {1, 0, 0, Layout::Strided(8, 16, 100)}),
                    ErrorCode::kTimeout, "rank 1 is lost: it completed nothing"));
  EXPECT_GE(Now() - start, options.timeout);
  EXPECT_LT(Now() - start, options.timeout + 100us);
}

TEST_F(GroupTest, ADeadlineHoldsWhileOtherWorkKeepsCompleting) {
  Start({.queue_depth = 64, .connection = kOptions.connection});
  RunFor(1s);
  for (int put = 0; put < 60; ++put) {
    Must(alice().StartPut(near_, {.rank = 1}));
  }
  const sim::Time start = Now();
  EXPECT_FALSE(Must(alice().Take(0, 30us)));
  EXPECT_GE(Now() - start, 30us);
  EXPECT_LT(Now() - start, 40us);
  Must(alice().Fence(1));
  EXPECT_GT(Now() - start, 70us);
}

TEST_F(GroupTest, ABarrierNamesWhoIsLateAndGoesOnAtTheNextCall) {
  Start();
  for (int round = 0; round < 3; ++round) {
    random().Fill(near_);
    Must(alice().StartPut(near_, {.rank = 1}));
    EXPECT_TRUE(Fails(alice().Barrier(), ErrorCode::kTimeout, "rank 1 has not come"));
    EXPECT_TRUE(Fails(alice().Barrier(), ErrorCode::kTimeout, "rank 1 has not come"));
    EXPECT_TRUE(bob().Barrier().ok());
    EXPECT_EQ(Copy(far_), Copy(near_));
    EXPECT_TRUE(alice().Barrier().ok());
  }
}

TEST_F(GroupTest, PostingAndTakingAllocateNothing) {
  // A recording would.
  platform().record_path.clear();
  Start();
  const Bytes note(64);
  const std::array<Extent, 2> pieces = {{{0, 100}, {500, 100}}};
  const auto round = [&](auto between) {
    const Request put = Must(alice().StartPut(near_.first(8), {.rank = 1}, note));
    Must(alice().StartGet({near_, Layout::Vector(pieces)}, {1, 0, 0, Layout::Strided(50, 60, 4)}));
    Must(alice().Append(1, 0, note));
    between();
    return Must(alice().Test(put)) && Must(bob().Take(0)) && Must(bob().TakeCompletion());
  };
  std::uint64_t allocations = 0;
  for (int count = 0; count < 50; ++count) {
    allocations -= AllocationsSoFar();
    const bool arrived = round([&] {
      allocations += AllocationsSoFar();
      RunFor(10us);
      allocations -= AllocationsSoFar();
    });
    allocations += AllocationsSoFar();
    ASSERT_TRUE(arrived);
  }
  EXPECT_EQ(allocations, 0U);
}

// A card that can be pulled out.
class RemovableBus final : public Bus {
 public:
  explicit RemovableBus(Bus& bus) : bus_(bus) {}

  void Remove() { removed_ = true; }

  std::uint32_t ReadRegister(std::uint32_t offset) override {
    return removed_ ? kNoAnswer : bus_.ReadRegister(offset);
  }
  void WriteRegister(std::uint32_t offset, std::uint32_t value) override {
    if (!removed_) {
      bus_.WriteRegister(offset, value);
    }
  }
  Result<DeviceAddress> MapDma(std::span<const std::byte> memory, DmaAccess access) override {
    return bus_.MapDma(memory, access);
  }
  Result<void> UnmapDma(DeviceAddress address) override { return bus_.UnmapDma(address); }
  BusTime Now() override { return bus_.Now(); }
  bool WaitForInterrupt(BusTime deadline) override { return bus_.WaitForInterrupt(deadline); }
  bool Pause(BusTime deadline) override { return bus_.Pause(deadline); }

 private:
  Bus& bus_;
  bool removed_ = false;
};

TEST(LoneRankTest, AFailedDeviceEndsEveryWait) {
  const auto fabric = Must(sim::Fabric::Create({.nics = 1}));
  RemovableBus bus(fabric->bus(0));
  Device device = Must(Device::Open(bus, sim::DeviceOptionsOf(*fabric, 0)));
  Group group = std::move(Must(Group::CreateAll(std::array{&device}, kOptions)).front());
  Must(group.Barrier());
  bus.Remove();

  EXPECT_TRUE(Fails(group.Fence(0), ErrorCode::kDeviceFailure, "own device has failed"));
  EXPECT_TRUE(Fails(group.Take(0, 1h), ErrorCode::kDeviceFailure, "own device has failed"));
}

// The far NIC is also the gateway, and its description names a MAC address that is not on the link.
TEST(RouterTest, ARankInAnotherSubnetIsReachedThroughTheGateway) {
  sim::FabricOptions plan;
  plan.setups = {{.addresses = {{.ip = Ip("10.1.0.1"), .gateway = Ip("10.1.0.254")}}},
                 {.addresses = {{.ip = Ip("10.2.0.1")}, {.ip = Ip("10.1.0.254")}}}};
  const auto fabric = Must(sim::Fabric::Create(plan));
  Device near = Must(sim::OpenDevice(*fabric, 0));
  Device far = Must(sim::OpenDevice(*fabric, 1));
  Group alice = Must(Group::Create(near, 0, 2, kOptions));
  Group bob = Must(Group::Create(far, 1, 2, kOptions));
  std::vector descriptions{alice.description(), bob.description()};
  Must(bob.Join(descriptions));
  const auto mac =
      std::ranges::search(descriptions[1], std::as_bytes(std::span(far.mac().bytes())));
  ASSERT_FALSE(mac.empty());
  mac.back() = std::byte{0x99};

  ASSERT_TRUE(Fails(alice.Join(descriptions), ErrorCode::kTimeout, "cannot connect to rank 1"));
  Must(far.AnswerNeighbours(1ms));
  Must(alice.Join(descriptions));
  EXPECT_TRUE(alice.Fence(1).ok());
}

TEST(TransferTest, ARunLongerThanAMessageMayBeIsCut) {
  using internal::Transfer;
  constexpr std::uint64_t kMost = Transfer::kMaxRequestBytes;
  const auto walk = Must(internal::Walk::Over({}, 4 * kMost + 5));
  Transfer transfer(Operation::kPut, nullptr, {.address = 100}, walk, {.address = 200}, walk);
  internal::SgeStore sges;
  for (std::uint64_t part = 0; part < 5; ++part) {
    ASSERT_FALSE(transfer.done());
    const SendRequest request = transfer.Next(sges);
    const Sge expected{100 + part * kMost, static_cast<std::uint32_t>(part < 4 ? kMost : 5)};
    EXPECT_TRUE(std::ranges::equal(request.local.view(), std::array{expected}));
    EXPECT_EQ(request.remote.address, 200 + part * kMost);
  }
  EXPECT_TRUE(transfer.done());
}

}  // namespace
}  // namespace skerry::onesided
