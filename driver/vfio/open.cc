#include "driver/vfio/open.h"

#include <pthread.h>

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <csignal>
#include <memory>
#include <mutex>
#include <shared_mutex>
#include <stop_token>
#include <thread>
#include <utility>

#include "driver/internal/local_control_plane.h"
#include "driver/internal/local_device.h"

namespace skerry::vfio {
namespace {

constexpr std::chrono::milliseconds kServicePeriod{10};

struct Forks {
  // Servants hold it while they work, so that no child starts with a lock that one of them has.
  std::shared_mutex gate;
  std::atomic<unsigned> generation{0};
};

// Never destroyed, as a program's static objects may outlive it otherwise.
Forks& WatchedForks() {
  static Forks* const forks = [] {
    pthread_atfork([] { WatchedForks().gate.lock(); }, [] { WatchedForks().gate.unlock(); },
                   [] {
                     std::construct_at(&WatchedForks().gate);  // Only its locker may unlock it.
                     ++WatchedForks().generation;
                   });
    return new Forks;
  }();
  return *forks;
}

// A forked child inherits the BAR and the container, so its copies of the parent's objects would
// destroy the originals. To them, this bus is a card that has gone.
class UninheritedBus final : public Bus {
 public:
  explicit UninheritedBus(std::shared_ptr<Bus> card) : card_(std::move(card)) {}

  bool in_child() const { return forks_.generation.load(std::memory_order_relaxed) != generation_; }

  std::uint32_t ReadRegister(std::uint32_t offset) override {
    return in_child() ? kNoAnswer : card_->ReadRegister(offset);
  }
  void WriteRegister(std::uint32_t offset, std::uint32_t value) override {
    if (!in_child()) {
      card_->WriteRegister(offset, value);
    }
  }
  Result<DeviceAddress> MapDma(std::span<const std::byte> memory, DmaAccess access) override {
    if (in_child()) {
      return Error(ErrorCode::kDeviceFailure, "the card belongs to the process that opened it");
    }
    return card_->MapDma(memory, access);
  }
  Result<DeviceAddress> MapDmabuf(int descriptor, std::uint64_t offset, std::uint64_t length,
                                  DmaAccess access) override {
    return card_->MapDmabuf(descriptor, offset, length, access);
  }
  volatile std::uint32_t* RegisterAddress(std::uint32_t offset) override {
    return in_child() ? nullptr : card_->RegisterAddress(offset);
  }
  Result<void> UnmapDma(DeviceAddress address) override {
    return in_child() ? Result<void>() : card_->UnmapDma(address);
  }
  BusTime Now() override { return card_->Now(); }
  bool WaitForInterrupt(BusTime deadline) override {
    return in_child() || card_->WaitForInterrupt(deadline);
  }
  bool Pause(BusTime deadline) override { return !in_child() && card_->Pause(deadline); }
  bool wants_notes() const override { return card_->wants_notes(); }
  void Note(const WorkNote& note) override { card_->Note(note); }
  bool LinkIsUp() override { return !in_child() && card_->LinkIsUp(); }

 private:
  const std::shared_ptr<Bus> card_;
  const Forks& forks_ = WatchedForks();
  const unsigned generation_ = forks_.generation;
};

// Destroyed from the bottom up.
struct OwnedDevice {
  explicit OwnedDevice(std::shared_ptr<Bus> card) : bus(std::move(card)) {}

  UninheritedBus bus;
  std::shared_ptr<internal::LocalControlPlane> control;
  std::jthread servant;
};

// A child has no servant to join, and must not turn off its parent's bus mastering.
void DestroyUnlessInChild(const OwnedDevice* owned) {
  if (!owned->bus.in_child()) {
    delete owned;
  }
}

void Serve(const std::stop_token& stop, const std::shared_ptr<internal::LocalDevice>& device) {
  std::mutex mutex;
  std::condition_variable_any stopped;
  std::unique_lock lock(mutex);
  while (!stopped.wait_for(lock, stop, kServicePeriod, [&] { return stop.stop_requested(); })) {
    const std::shared_lock no_fork(WatchedForks().gate);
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
  const std::shared_ptr<OwnedDevice> owned(new OwnedDevice(std::move(bus)), DestroyUnlessInChild);
  SKERRY_ASSIGN_OR_RETURN(const auto device, internal::LocalDevice::Open(owned->bus, options));
  SKERRY_ASSIGN_OR_RETURN(owned->control, device->AddOwner());
  owned->servant = StartServant(device);
  return Device(std::shared_ptr<internal::ControlPlane>(owned, owned->control.get()));
}

}  // namespace skerry::vfio
