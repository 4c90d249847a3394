#include "driver/internal/local_control_plane.h"

#include <gtest/gtest.h>

#include <array>
#include <memory>

#include "driver/internal/dma.h"
#include "driver/testing/fixture.h"

namespace skerry::internal {
namespace {

using enum ErrorCode;

// Counts what an owner's plane holds of its memory.
class CountedMemory final : public OwnerMemory {
 public:
  explicit CountedMemory(Bus& bus) : process_(bus) {}

  Result<std::span<std::byte>> AllocateRing(std::size_t size) override {
    ++rings;
    return process_.AllocateRing(size);
  }
  void FreeRing(std::span<std::byte> ring) override {
    --rings;
    process_.FreeRing(ring);
  }
  Result<DeviceAddress> MapRegion(std::uint64_t pointer, std::uint64_t length,
                                  DmaAccess access) override {
    ++regions;
    return process_.MapRegion(pointer, length, access);
  }
  Result<void> UnmapRegion(DeviceAddress address) override {
    --regions;
    return process_.UnmapRegion(address);
  }

  int rings = 0;
  int regions = 0;

 private:
  ProcessMemory process_;
};

// An owner with one object of each kind, made without the public classes.
struct Client {
  Client(LocalDevice& device, Bus& bus)
      : memory(std::make_shared<CountedMemory>(bus)), plane(device.AddOwner(memory).value()) {
    plane->CreateQp(qp, {ObjectId{3}, domain, cq, cq, srq}).value();
  }

  static QpShape SharingShape() {
    QpShape shape = ShapeFor({}).value();
    shape.shared_receives = true;
    return shape;
  }

  std::shared_ptr<CountedMemory> memory;
  std::shared_ptr<LocalControlPlane> plane;
  std::uint32_t domain = plane->CreateDomain().value();
  std::uint32_t key = plane->CreateKey({.domain = domain, .pointer = 0x1000, .length = 8}).value();
  std::uint32_t window = plane->CreateWindow(domain, WindowType::k2).value();
  std::uint32_t cq = plane->CreateCq({ObjectId{1}, 4})->index;
  std::uint32_t srq = plane->CreateSrq({ObjectId{2}, domain, 4, 1})->index;
  std::uint32_t qp = plane->ReserveQpSlot(SharingShape())->index;
};

class OwnerTest : public testing::Test {
 protected:
  MockBus bus_;
  std::shared_ptr<LocalDevice> device_ = LocalDevice::Open(bus_, kNic).value();
  Client alice_{*device_, bus_};
  Client bob_{*device_, bus_};
};

TEST_F(OwnerTest, EachHasItsOwnPageAndEvents) {
  EXPECT_EQ(bus_.cqs.at(alice_.cq).owner_page(), 1U);
  EXPECT_EQ(bus_.qps.at(bob_.srq).owner_page(), 2U);
  bus_.events = {EventOf(abi::EventKind::kQpFatal, bob_.qp),
                 EventOf(abi::EventKind::kQpFatal, bob_.qp)};
  device_->Service().value();
  EXPECT_FALSE(alice_.plane->HasEvent());
  EXPECT_TRUE(bob_.plane->HasEvent());
  EXPECT_EQ(bob_.plane->TakeEvent(), (Event{EventKind::kQpFatal, ObjectId{3}}));
  EXPECT_FALSE(bob_.plane->HasEvent());
}

TEST_F(OwnerTest, AnotherOwnersObjectsDoNotExist) {
  ControlPlane& plane = *bob_.plane;
  const std::uint32_t slot = plane.ReserveQpSlot(Client::SharingShape())->index;
  bus_.commands.clear();
  EXPECT_TRUE(FailsWith(plane.CreateKey({.domain = alice_.domain}), kNotFound));
  EXPECT_TRUE(FailsWith(plane.ReplaceKey(alice_.key, {.domain = bob_.domain}), kNotFound));
  EXPECT_TRUE(FailsWith(plane.ReplaceKey(bob_.key, {.domain = alice_.domain}), kNotFound));
  EXPECT_TRUE(FailsWith(plane.DestroyKey(alice_.key, IfBound::kUnbindAll), kNotFound));
  EXPECT_TRUE(FailsWith(plane.CreateWindow(alice_.domain, WindowType::k1), kNotFound));
  EXPECT_TRUE(FailsWith(plane.UnbindWindow(alice_.window), kNotFound));
  EXPECT_TRUE(FailsWith(plane.DestroyWindow(alice_.window), kNotFound));
  EXPECT_TRUE(FailsWith(plane.ResizeCq(alice_.cq, 5, 0), kNotFound));
  EXPECT_TRUE(FailsWith(plane.DestroyCq(alice_.cq), kNotFound));
  EXPECT_TRUE(FailsWith(plane.CreateSrq({{}, alice_.domain, 4, 1}), kNotFound));
  EXPECT_TRUE(FailsWith(plane.SetSrqLimit(alice_.srq, 1), kNotFound));
  EXPECT_TRUE(FailsWith(plane.DestroySrq(alice_.srq), kNotFound));
  EXPECT_TRUE(FailsWith(plane.ModifyQp(alice_.qp, QpState::kInit, {}), kNotFound));
  EXPECT_TRUE(FailsWith(plane.QueryQp(alice_.qp), kNotFound));
  EXPECT_TRUE(FailsWith(plane.DestroyQp(alice_.qp), kNotFound));
  for (const QpRequest& request : {QpRequest{{}, alice_.domain, bob_.cq, bob_.cq, bob_.srq},
                                   {{}, bob_.domain, alice_.cq, bob_.cq, bob_.srq},
                                   {{}, bob_.domain, bob_.cq, alice_.cq, bob_.srq},
                                   {{}, bob_.domain, bob_.cq, bob_.cq, alice_.srq},
                                   {{}, bob_.domain, bob_.cq, bob_.cq, bob_.qp}}) {
    EXPECT_TRUE(FailsWith(plane.CreateQp(slot, request), kNotFound));
  }
  EXPECT_TRUE(bus_.commands.empty());
}

TEST_F(OwnerTest, NonsenseNeverReachesTheDevice) {
  ControlPlane& plane = *bob_.plane;
  bus_.commands.clear();
  EXPECT_TRUE(FailsWith(plane.QueryQp(UINT32_MAX), kNotFound));
  EXPECT_TRUE(FailsWith(plane.DestroyQp(bob_.srq), kNotFound));
  EXPECT_TRUE(
      FailsWith(plane.CreateQp(bob_.qp, {{}, bob_.domain, bob_.cq, bob_.cq, bob_.srq}), kNotFound));
  EXPECT_TRUE(FailsWith(plane.DestroyWindow(bob_.key), kNotFound));
  EXPECT_TRUE(FailsWith(plane.DestroyKey(bob_.key + 1, IfBound::kRefuse), kNotFound));
  EXPECT_TRUE(FailsWith(plane.CreateKey({bob_.domain, UINT64_MAX, 2}), kInvalidArgument));
  EXPECT_TRUE(
      FailsWith(plane.CreateWindow(bob_.domain, static_cast<WindowType>(2)), kInvalidArgument));
  EXPECT_TRUE(FailsWith(plane.CreateCq({{}, 64}), kInvalidArgument));
  EXPECT_TRUE(FailsWith(plane.ResizeCq(bob_.cq, 18, 0), kInvalidArgument));
  EXPECT_TRUE(FailsWith(plane.CreateSrq({{}, bob_.domain, 64, 1}), kInvalidArgument));
  EXPECT_TRUE(FailsWith(plane.ModifyQp(bob_.qp, static_cast<QpState>(7), {}), kWrongState));
  EXPECT_TRUE(FailsWith(plane.ModifyQp(bob_.qp, QpState::kInit, {.connection{.local_address = 9}}),
                        kInvalidArgument));
  EXPECT_TRUE(
      FailsWith(plane.ReadCounter(static_cast<abi::Counter>(abi::kNumCounters)), kInvalidArgument));
  EXPECT_TRUE(FailsWith(device_->Lookup(kPeer.ip, 9), kInvalidArgument));
  for (const auto field :
       {&QpShape::send_ring_log2, &QpShape::receive_ring_log2, &QpShape::response_ring_log2,
        &QpShape::receive_stride_log2, &QpShape::receive_sges}) {
    QpShape shape = ShapeFor({}).value();
    shape.*field = 17;
    EXPECT_TRUE(FailsWith(plane.ReserveQpSlot(shape), kInvalidArgument));
  }
  EXPECT_TRUE(bus_.commands.empty());
}

TEST_F(OwnerTest, NothingGoesBeforeWhatNeedsIt) {
  ControlPlane& plane = *bob_.plane;
  EXPECT_TRUE(FailsWith(plane.DestroyCq(bob_.cq), kBusy));
  EXPECT_TRUE(FailsWith(plane.DestroySrq(bob_.srq), kBusy));
  plane.FreeQpSlot(bob_.qp);
  plane.DestroyDomain(bob_.domain);
  EXPECT_TRUE(plane.QueryQp(bob_.qp).ok());
  EXPECT_TRUE(plane.CreateSrq({{}, bob_.domain, 4, 1}).ok());
}

TEST_F(OwnerTest, OneThatGoesTakesAllOfItsOwnAndNothingElse) {
  bus_.bindings[alice_.window >> abi::kKeyTagBits] = alice_.key;
  EXPECT_EQ(alice_.memory->rings, 4);  // Without the response ring.
  EXPECT_EQ(alice_.memory->regions, 1);
  const std::size_t mappings = bus_.mappings.size();
  bus_.commands.clear();

  alice_.plane.reset();
  using enum abi::Command;
  EXPECT_EQ(bus_.commands,
            (std::vector{kDestroyQp, kDestroyQp, kDestroyCq, kDestroyKey, kDestroyKey}));
  EXPECT_EQ(alice_.memory->rings + alice_.memory->regions, 0);
  EXPECT_EQ(bus_.mappings.size(), mappings / 2);
  EXPECT_TRUE(bus_.qps.contains(bob_.qp) && bus_.keys.contains(bob_.key));
  for (int client = 0; client < 300; ++client) {  // More than there are pages.
    EXPECT_FALSE(Client(*device_, bus_).plane->HasEvent());
  }
}

}  // namespace
}  // namespace skerry::internal
