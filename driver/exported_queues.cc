#include "driver/exported_queues.h"

#include <chrono>

#include "driver/internal/common.h"
#include "driver/internal/doorbells.h"

namespace skerry {
namespace {

internal::DoorbellPort& PortOf(const ExportedDoorbell& doorbell) {
  return *static_cast<internal::DoorbellPort*>(doorbell.port);
}

}  // namespace

void RingDoorbell(const ExportedDoorbell& doorbell, std::uint32_t index) {
  internal::RingBeforeDoorbellBarrier();
  PortOf(doorbell).Ring(static_cast<abi::Doorbell>(doorbell.kind),
                        doorbell.word | (index & doorbell.index_mask));
}

bool PauseForDevice(const ExportedDoorbell& doorbell, std::int64_t timeout_ns) {
  internal::DoorbellPort& port = PortOf(doorbell);
  return port.Pause(internal::DeadlineAfter(port.Now(), std::chrono::nanoseconds(timeout_ns)));
}

std::int64_t BusNanoseconds(const ExportedDoorbell& doorbell) {
  return PortOf(doorbell).Now().count();
}

bool DeviceHasFailed(const ExportedDoorbell& doorbell) { return PortOf(doorbell).failed(); }

}  // namespace skerry
