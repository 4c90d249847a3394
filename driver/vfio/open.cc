#include "driver/vfio/open.h"

#include <pthread.h>

#include <chrono>
#include <condition_variable>
#include <csignal>
#include <mutex>
#include <stop_token>
#include <thread>
#include <utility>

#include "driver/internal/local_control_plane.h"
#include "driver/internal/local_device.h"

namespace skerry::vfio {
namespace {

constexpr std::chrono::milliseconds kServicePeriod{10};

// Destroyed from the bottom up.
struct OwnedDevice {
  std::shared_ptr<Bus> bus;
  std::shared_ptr<internal::LocalControlPlane> control;
  std::jthread servant;
};

void Serve(const std::stop_token& stop, const std::shared_ptr<internal::LocalDevice>& device) {
  std::mutex mutex;
  std::condition_variable_any stopped;
  std::unique_lock lock(mutex);
  while (!stopped.wait_for(lock, stop, kServicePeriod, [&] { return stop.stop_requested(); })) {
    (void)device->Service();  // A failure stays with the device, whose next call reports it.
  }
}

// The thread takes none of the program's signals.
std::jthread StartServant(const std::shared_ptr<internal::LocalDevice>& device) {
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, &before);
  std::jthread servant(Serve, device);
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  return servant;
}

}  // namespace

Result<Device> OpenDevice(std::shared_ptr<Bus> bus, const DeviceOptions& options) {
  const auto owned = std::make_shared<OwnedDevice>();
  owned->bus = std::move(bus);
  SKERRY_ASSIGN_OR_RETURN(const auto device, internal::LocalDevice::Open(*owned->bus, options));
  SKERRY_ASSIGN_OR_RETURN(owned->control, device->AddOwner());
  owned->servant = StartServant(device);
  return Device(std::shared_ptr<internal::ControlPlane>(owned, owned->control.get()));
}

}  // namespace skerry::vfio
