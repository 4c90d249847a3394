#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "driver/queue_pair.h"
#include "driver/result.h"
#include "hw/abi/abi.h"

namespace skerry::internal {

struct DeviceInfo;

// The geometry of a queue pair's rings.
struct QpShape {
  Service service{};
  bool shared_receives = false;          // Then it has no receive ring.
  std::uint32_t send_ring_log2 = 0;      // Units.
  std::uint32_t receive_ring_log2 = 0;   // Descriptors.
  std::uint32_t response_ring_log2 = 0;  // Units.
  std::uint32_t receive_stride_log2 = 0;
  std::uint32_t receive_sges = 0;
  std::uint32_t first_index = 0;

  std::size_t send_ring_bytes() const { return std::size_t{abi::kUnitBytes} << send_ring_log2; }
  std::size_t receive_ring_bytes() const {
    return shared_receives
               ? 0
               : std::size_t{abi::kUnitBytes} << (receive_stride_log2 + receive_ring_log2);
  }
  std::size_t response_ring_bytes() const {
    return service == Service::kReliable ? std::size_t{abi::kUnitBytes} << response_ring_log2 : 0;
  }
  std::uint32_t max_reads_in() const {
    return std::min((1U << response_ring_log2) / 2, abi::kMaxReads);
  }
};

constexpr bool IsConnection(Service service) {
  return service == Service::kReliable || service == Service::kUnreliable;
}

constexpr bool Sends(QpState state) {
  return state == QpState::kReadyToSend || state == QpState::kDraining;
}
constexpr bool Receives(QpState state) { return state == QpState::kReadyToReceive || Sends(state); }
constexpr bool TakesAttributes(QpState state) { return state == QpState::kInit || Receives(state); }

constexpr std::uint32_t UnitsFor(std::size_t bytes) {
  return static_cast<std::uint32_t>((bytes + abi::kUnitBytes - 1) / abi::kUnitBytes);
}

// The least n with 2^n >= value.
std::uint32_t CeilLog2(std::uint32_t value);

// The deepest send queue whose descriptors, of up to `units` each, fit the largest ring.
std::uint32_t MaxSendDepth(std::uint32_t units);

// Checks the options, and sizes rings in which that many requests of any mix of sizes fit.
Result<QpShape> ShapeFor(const QueuePairOptions& options);

// Of a shared receive queue, which has only the receive ring.
Result<QpShape> SrqShapeFor(std::uint32_t slots_log2, std::uint32_t sges,
                            std::uint32_t first_index);
// For a shape that another process claims to have made.
Result<void> CheckShape(const QpShape& shape);

Result<void> CheckMtu(Mtu mtu);
// No datagram is larger than the port's MTU, and no frame is limited by it.
Mtu MtuInEffect(const DeviceInfo& device, Service service, Mtu wanted);

Result<void> CheckTransition(QpState from, QpState to);

// Whether a queue pair that was created with this service and `max_reads_in` may have `attributes`
// in `state`.
Result<void> CheckAttributes(const DeviceInfo& device, Service service, std::uint32_t max_reads_in,
                             QpState state, const QueuePairAttributes& attributes);

// Whether a queue pair in `state` may change from the one to the other.
Result<void> CheckChange(QpState state, const QueuePairAttributes& from,
                         const QueuePairAttributes& to);

}  // namespace skerry::internal
