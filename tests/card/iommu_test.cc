// Runs in the guest, on the card that $CARD names: the proxy must obey the tables that Linux
// writes.

#include <gtest/gtest.h>

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <memory>
#include <optional>

#include "driver/skerry.h"
#include "driver/vfio/vfio_bus.h"
#include "tests/support/must.h"
#include "tests/support/tapped_bus.h"

namespace skerry {
namespace {

using cosim::Must;
using namespace std::chrono_literals;

constexpr std::size_t kBytes = 3 * 4096;

TEST(IommuTest, APageThatWasJustWrittenIsOutOfReachOnceItIsReadOnlyOrUnmapped) {
  const char* name = std::getenv("CARD");
  const vfio::CardName card = Must(vfio::ParseName(name != nullptr ? name : ""));
  const std::unique_ptr<vfio::VfioBus> bus = Must(vfio::VfioBus::Open(card.bus));
  cosim::TappedBus tapped(*bus);
  Device device = Must(Device::Open(tapped, card.device));
  ProtectionDomain domain = Must(ProtectionDomain::Create(device));
  MemoryRegion source = Must(MemoryRegion::Allocate(domain, kBytes));
  MemoryRegion target = Must(MemoryRegion::Allocate(domain, kBytes, {.remote_write = true}));

  const auto write = [&](std::byte value) {
    CompletionQueue completions = Must(CompletionQueue::Create(device));
    QueuePair qp = Must(QueuePair::Create(domain, completions));
    QueuePair peer = Must(QueuePair::Create(domain, completions));
    Must(Connect(qp, peer, {.mtu = device.mtu(), .timeout = 0}));
    std::ranges::fill(source.bytes(), value);
    Must(qp.PostSend(
        {.opcode = Opcode::kWrite, .local = source.whole(), .remote = target.remote().At(0)}));
    return completions.Wait(120s).value().status;
  };
  const auto remap = [&](MemoryRegion& region, std::optional<DmaAccess> access) {
    const DeviceAddress address = tapped.key_config(region.lkey()).device_address();
    const auto pointer = reinterpret_cast<std::uintptr_t>(region.bytes().data());
    Must(vfio::UnmapAt(bus->container_fd(), address, kBytes));
    if (access) {
      Must(vfio::MapAt(bus->container_fd(), address, pointer, kBytes, *access));
    }
  };

  EXPECT_EQ(write(std::byte{1}), CompletionStatus::kSuccess);
  remap(target, DmaAccess::kReadOnly);
  EXPECT_EQ(write(std::byte{2}), CompletionStatus::kRemoteOperationError);
  remap(target, DmaAccess::kReadWrite);
  remap(source, std::nullopt);
  EXPECT_EQ(write(std::byte{3}), CompletionStatus::kLocalProtectionError);
  EXPECT_EQ(std::ranges::count(target.bytes(), std::byte{1}), kBytes);
}

}  // namespace
}  // namespace skerry
