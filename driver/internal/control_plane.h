#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

#include "driver/device.h"
#include "driver/internal/doorbells.h"
#include "driver/internal/qp_rules.h"
#include "driver/queue_pair.h"
#include "driver/result.h"
#include "hw/abi/abi.h"

namespace skerry::internal {

struct DeviceInfo {
  MacAddress mac;
  IpAddress ip;
  DeviceLimits limits;
};

struct KeyRequest {
  std::uint32_t domain = 0;
  std::span<const std::byte> memory;
  std::uint64_t virtual_address = 0;
  bool local_write = false;
  bool remote_write = false;
  bool remote_read = false;
};

struct CqRequest {
  ObjectId id{};
  std::uint32_t entries_log2 = 0;
  std::uint32_t first_index = 0;
};

struct CqGrant {
  std::uint32_t index = 0;
  std::span<std::byte> ring;  // Zeroed.
};

// A place in the device with its rings. It may hold many queue pairs, one after the other.
struct QpSlot {
  std::uint32_t index = 0;
  std::span<std::byte> send_ring;
  std::span<std::byte> receive_ring;
};

struct QpRequest {
  ObjectId id{};
  std::uint32_t domain = 0;
  std::uint32_t send_cq = 0;
  std::uint32_t receive_cq = 0;
};

// Everything that needs the device to itself: numbering, DMA mappings, commands and events. It owns
// the rings, as they must be where the device can reach them. Every call is thread-safe, and takes
// arguments that have been checked. A call that destroys gives up the object even when it fails.
class ControlPlane {
 public:
  ControlPlane() = default;
  ControlPlane(const ControlPlane&) = delete;
  ControlPlane& operator=(const ControlPlane&) = delete;
  virtual ~ControlPlane() = default;

  virtual const DeviceInfo& info() const = 0;
  virtual Doorbells doorbells() const = 0;

  virtual Result<std::uint32_t> CreateDomain() = 0;
  virtual void DestroyDomain(std::uint32_t domain) = 0;

  virtual Result<std::uint32_t> CreateKey(const KeyRequest& request) = 0;
  virtual Result<void> DestroyKey(std::uint32_t key) = 0;

  virtual Result<CqGrant> CreateCq(const CqRequest& request) = 0;
  virtual Result<void> DestroyCq(std::uint32_t index) = 0;

  virtual Result<QpSlot> ReserveQpSlot(const QpShape& shape) = 0;
  virtual void FreeQpSlot(std::uint32_t index) = 0;

  // Gives a number that the slot's recent queue pairs did not have.
  virtual Result<QpNumber> CreateQp(std::uint32_t index, const QpRequest& request) = 0;
  virtual Result<void> ModifyQp(std::uint32_t index, QpState state,
                                const QueuePairAttributes& attributes) = 0;
  virtual Result<QpState> QueryQp(std::uint32_t index) = 0;
  virtual Result<void> DestroyQp(std::uint32_t index) = 0;

  // Far from those that it gave lately.
  virtual Psn NextPsn() = 0;

  virtual Result<std::optional<Event>> WaitForEvent(std::chrono::nanoseconds timeout) = 0;
  virtual Result<std::uint64_t> ReadCounter(abi::Counter counter) = 0;
  virtual Result<std::chrono::nanoseconds> ReadClock() = 0;
};

}  // namespace skerry::internal
