#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "driver/cm/connections.h"
#include "driver/device.h"
#include "driver/internal/doorbells.h"
#include "driver/internal/inspection.h"
#include "driver/internal/qp_rules.h"
#include "driver/memory_window.h"
#include "driver/queue_pair.h"
#include "driver/result.h"
#include "hw/abi/abi.h"

namespace skerry::internal {

class CongestionPlane;
class NicPlane;

struct DeviceInfo {
  std::string name;
  MacAddress mac;
  IpAddress ip;
  std::vector<LocalAddress> addresses;
  Mtu mtu = Mtu::k4096;
  double link_gbps = 0;
  DeviceLimits limits;
  // Sizes of the device's tables, which include what the control plane keeps for itself.
  std::uint32_t qp_indices = 0;
  std::uint32_t key_indices = 0;
};

struct KeyRequest {
  std::uint32_t domain = 0;
  std::uint64_t pointer = 0;  // In the owner's process.
  std::uint64_t length = 0;
  std::uint64_t virtual_address = 0;
  bool local_write = false;
  bool remote_write = false;
  bool remote_read = false;
  bool remote_atomic = false;
  bool bindable = false;

  DmaAccess access() const { return local_write ? DmaAccess::kReadWrite : DmaAccess::kReadOnly; }
};

// What destroying a region does if a window is bound to it.
enum class IfBound {
  kRefuse,     // Fails with kBusy, and keeps the region.
  kUnbindAll,  // Unbinds every window of the domain, as the device does not say which it is.
};

// A ring in a region of its owner's.
struct RingPlace {
  std::uint32_t key = 0;
  std::uint64_t offset = 0;
};

struct CqRequest {
  ObjectId id{};
  std::uint32_t entries_log2 = 0;
  std::uint32_t first_index = 0;
};

struct CqGrant {
  std::uint32_t index = 0;
  std::span<std::byte> ring;  // With its phases preset.
};

// A place in the device with its rings. It may hold many queue pairs, one after the other.
struct QpSlot {
  std::uint32_t index = 0;
  std::span<std::byte> send_ring;     // Of a shared receive queue: the slot ring.
  std::span<std::byte> receive_ring;  // Empty for a shape with `shared_receives`.
};

struct QpRequest {
  ObjectId id{};
  std::uint32_t domain = 0;
  std::uint32_t send_cq = 0;
  std::uint32_t receive_cq = 0;
  std::uint32_t srq = 0;  // For a shape with `shared_receives`.
};

struct SrqRequest {
  ObjectId id{};
  std::uint32_t domain = 0;
  std::uint32_t slots_log2 = 0;
  std::uint32_t sges = 0;
  std::uint32_t first_index = 0;
};

// One owner's way to everything that needs the device to itself: numbering, DMA mappings, commands
// and events. It owns the rings, as they must be where the device can reach them. Every call is
// thread-safe, and follows every doorbell that was rung before it. A call that destroys gives up
// the object even when it fails, unless it fails with kBusy.
class ControlPlane {
 public:
  ControlPlane() = default;
  ControlPlane(const ControlPlane&) = delete;
  ControlPlane& operator=(const ControlPlane&) = delete;
  virtual ~ControlPlane() = default;

  virtual const DeviceInfo& info() const = 0;
  virtual Doorbells doorbells() const = 0;
  virtual NicPlane& nic() = 0;
  virtual CongestionPlane& congestion() = 0;

  virtual Result<std::uint32_t> CreateDomain() = 0;
  virtual void DestroyDomain(std::uint32_t domain) = 0;

  virtual Result<std::uint32_t> CreateKey(const KeyRequest& request) = 0;
  // The request's `pointer` is an offset in the dmabuf.
  virtual Result<std::uint32_t> CreateDmabufKey(const KeyRequest& request, int descriptor) = 0;
  // A refusal changes nothing.
  virtual Result<void> ReplaceKey(std::uint32_t key, const KeyRequest& request) = 0;
  virtual Result<void> DestroyKey(std::uint32_t key, IfBound if_bound) = 0;

  // The last two take the window's key with the latest tag that it was given.
  virtual Result<std::uint32_t> CreateWindow(std::uint32_t domain, WindowType type) = 0;
  virtual Result<void> UnbindWindow(std::uint32_t key) = 0;
  virtual Result<void> DestroyWindow(std::uint32_t key) = 0;

  virtual Result<CqGrant> CreateCq(const CqRequest& request) = 0;
  // Gives a new ring that holds the completions from `consumed` on, and frees the old one. Nobody
  // may touch the old one meanwhile. A refusal changes nothing.
  virtual Result<CqGrant> ResizeCq(std::uint32_t index, std::uint32_t entries_log2,
                                   std::uint32_t consumed) = 0;
  virtual Result<void> DestroyCq(std::uint32_t index) = 0;
  // Of a queue that no queue pair uses yet. The region is busy until the queue is destroyed.
  virtual Result<void> PlaceCq(std::uint32_t index, const RingPlace& place) = 0;

  virtual Result<QpSlot> CreateSrq(const SrqRequest& request) = 0;
  virtual Result<void> SetSrqLimit(std::uint32_t index, std::uint32_t limit) = 0;
  virtual Result<void> DestroySrq(std::uint32_t index) = 0;

  virtual Result<QpSlot> ReserveQpSlot(const QpShape& shape) = 0;
  virtual void FreeQpSlot(std::uint32_t index) = 0;

  // Gives a number that the slot's recent queue pairs did not have.
  virtual Result<QpNumber> CreateQp(std::uint32_t index, const QpRequest& request) = 0;
  virtual Result<void> ModifyQp(std::uint32_t index, QpState state,
                                const QueuePairAttributes& attributes) = 0;
  virtual Result<QpState> QueryQp(std::uint32_t index) = 0;
  virtual Result<void> AttachQp(std::uint32_t index, const IpAddress& group) = 0;
  virtual Result<void> DetachQp(std::uint32_t index, const IpAddress& group) = 0;
  virtual Result<void> Steer(std::uint32_t index, const SteeringRule& rule) = 0;
  virtual Result<void> Unsteer(std::uint32_t index, const SteeringRule& rule) = 0;
  // Of a queue pair in kReset. The region is busy until the queue pair is destroyed.
  virtual Result<void> PlaceSendRing(std::uint32_t index, const RingPlace& place) = 0;
  virtual Result<void> DestroyQp(std::uint32_t index) = 0;

  // Far from those that it gave lately.
  virtual Psn NextPsn() = 0;

  // A new owner of the device's connection manager, which may outlive this. Fails with
  // kUnsupported if there is none.
  virtual Result<std::shared_ptr<cm::Connections>> OpenConnections() = 0;
  // The values of its cm::Counters. Empty if there is none.
  virtual Result<std::vector<std::uint64_t>> ReadConnectionCounters() = 0;

  // These are as in Device. After kDeviceFatal, WaitForEvent fails with kDeviceFailure.
  virtual Result<MacAddress> Resolve(const IpAddress& peer, std::uint32_t local_address,
                                     std::chrono::nanoseconds timeout) = 0;
  virtual Result<void> AnswerNeighbours(std::chrono::nanoseconds duration) = 0;
  virtual Result<std::optional<Event>> WaitForEvent(std::chrono::nanoseconds timeout) = 0;
  virtual std::optional<int> event_fd() const = 0;
  virtual Result<std::uint64_t> ReadCounter(abi::Counter counter) = 0;
  virtual Result<std::chrono::nanoseconds> ReadClock() = 0;
  virtual Result<void> AdjustClock(std::chrono::nanoseconds step) = 0;
  virtual Result<bool> LinkIsUp() = 0;

  // These see every owner's objects, and change nothing.
  virtual Result<PortInspection> InspectPort() = 0;
  virtual Result<QpInspections> InspectQps(std::uint32_t first_index) = 0;
};

}  // namespace skerry::internal
