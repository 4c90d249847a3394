#include "driver/vfio/vfio_bus.h"

#include <algorithm>
#include <string>
#include <thread>
#include <utility>

#include "driver/internal/common.h"
#include "driver/internal/identity.h"
#include "driver/vfio/opennic_mac.h"
#include "hw/abi/abi.h"

namespace skerry::vfio {
namespace {

using namespace std::chrono_literals;

// Once interrupts are known to work, a look is only for a card that has gone.
constexpr BusTime kPollWithInterrupts = 100ms;
// A wait spins for about as long as a completion takes, and then gives the core away.
constexpr BusTime kSpin = 200us;
constexpr BusTime kNap = 50us;

Error About(const BusSettings& settings, const Error& error) {
  return {error.code(), settings.address + ": " + error.message()};
}

Result<PciFunction> OpenFunction(const BusSettings& settings, const Host& host) {
  SKERRY_ASSIGN_OR_RETURN(const FunctionInfo function, host.Find(settings.address));
  if (function.vendor != settings.vendor) {
    const std::string vendor = internal::Hex(function.vendor, 4);
    return Error(ErrorCode::kDeviceFailure, "the device is not a Skerry NIC: its vendor is " +
                                                vendor + ". If your shell has that ID, add " +
                                                ",vendor=" + vendor + " to the name");
  }
  return PciFunction::Open(host, function);
}

}  // namespace

Result<std::unique_ptr<VfioBus>> VfioBus::Open(const BusSettings& settings, const Host& host) {
  auto function = OpenFunction(settings, host);
  if (!function) {
    return About(settings, function.error());
  }
  auto engine =
      Window::Map(function->device_fd(), settings.bar, settings.offset, abi::kRegisterBytes);
  if (!engine) {
    return About(settings, engine.error());
  }
  std::unique_ptr<VfioBus> bus(new VfioBus(settings, *std::move(function), *std::move(engine)));
  if (const auto started = bus->Start(); !started) {
    return About(settings, started.error());
  }
  return bus;
}

VfioBus::VfioBus(BusSettings settings, PciFunction function, Window engine)
    : settings_(std::move(settings)), function_(std::move(function)), engine_(std::move(engine)) {}

Result<void> VfioBus::Start() {
  SKERRY_RETURN_IF_ERROR(internal::CheckIdentity(*this));
  if (settings_.shell == Shell::kOpenNic) {
    SKERRY_ASSIGN_OR_RETURN(
        shell_, Window::Map(device_fd(), settings_.bar, 0, opennic::MacBase(opennic::kPorts)));
    SKERRY_RETURN_IF_ERROR(opennic::EnableMac(*shell_, settings_));
  }
  SKERRY_ASSIGN_OR_RETURN(std::vector<AddressRange> valid, function_.ValidAddresses());
  for (AddressRange& range : valid) {
    range.last = shell_ ? std::min(range.last, opennic::kBridgeBytes - 1) : range.last;
  }
  const bool wide = std::ranges::any_of(
      valid, [](const AddressRange& range) { return range.last > DmaSpace::kLowest; });
  dma_.emplace(container_fd(), valid, wide ? DmaSpace::kLowest : 1);
  SKERRY_ASSIGN_OR_RETURN(interrupt_, Interrupt::Enable(device_fd(), settings_.interrupt));
  started_ = true;
  return function_.SetBusMaster(true);
}

// Closing the device is not enough to end its DMA: a daemon's client may still hold it.
VfioBus::~VfioBus() {
  if (started_) {
    (void)function_.SetBusMaster(false);
  }
}

std::uint32_t VfioBus::ReadRegister(std::uint32_t offset) {
  return offset < abi::kRegisterBytes ? engine_.Read(offset) : kNoAnswer;
}

void VfioBus::WriteRegister(std::uint32_t offset, std::uint32_t value) {
  if (offset < abi::kRegisterBytes) {
    engine_.Write(offset, value);
  }
}

Result<DeviceAddress> VfioBus::MapDma(std::span<const std::byte> memory, DmaAccess access) {
  return dma_->Map(reinterpret_cast<std::uintptr_t>(memory.data()), memory.size(), access);
}

Error NoDmabufs() {
  return {ErrorCode::kUnsupported,
          "a card cannot reach a dmabuf, as VFIO maps only the memory of a process: "
          "use pinned host memory"};
}

Result<DeviceAddress> VfioBus::MapDmabuf(int /*descriptor*/, std::uint64_t /*offset*/,
                                         std::uint64_t /*length*/, DmaAccess /*access*/) {
  return NoDmabufs();
}

volatile std::uint32_t* VfioBus::RegisterAddress(std::uint32_t offset) {
  return engine_.AddressOf(offset);
}

Result<void> VfioBus::UnmapDma(DeviceAddress address) { return dma_->Unmap(address); }

BusTime VfioBus::Now() { return std::chrono::steady_clock::now().time_since_epoch(); }

std::chrono::nanoseconds VfioBus::poll_interval() const {
  return interrupt_->has_fired() ? std::max<BusTime>(kPollWithInterrupts, settings_.poll)
                                 : settings_.poll;
}

bool VfioBus::WaitForInterrupt(BusTime deadline) {
  const BusTime now = Now();
  const BusTime left = deadline > now ? deadline - now : BusTime::zero();
  const BusTime interval = poll_interval();
  return interrupt_->Wait(std::min(left, interval)) || interval < left;
}

bool VfioBus::Pause(BusTime deadline) { return SpinThenNap(deadline); }

bool SpinThenNap(BusTime deadline) {
  // Calls with one deadline are one wait.
  thread_local BusTime waiting_until{};
  thread_local BusTime waiting_since{};
  const BusTime now = std::chrono::steady_clock::now().time_since_epoch();
  if (now >= deadline) {
    return false;
  }
  if (std::exchange(waiting_until, deadline) != deadline) {
    waiting_since = now;
  }
  if (now - waiting_since > kSpin) {
    std::this_thread::sleep_for(std::min(kNap, deadline - now));
  }
  return true;
}

bool VfioBus::LinkIsUp() { return !shell_ || opennic::LinkIsUp(*shell_, settings_.port); }

}  // namespace skerry::vfio
