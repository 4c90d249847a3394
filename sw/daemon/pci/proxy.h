#pragma once

#include <poll.h>

#include <array>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>

#include "driver/remote/descriptor.h"
#include "driver/result.h"
#include "sw/daemon/pci/config_space.h"
#include "sw/daemon/pci/guest_dma.h"
#include "sw/daemon/pci/message.h"
#include "sw/daemon/pci/monitor.h"
#include "sw/daemon/pci/shell.h"

namespace skerry::daemon::pci {

// Presents a card to one QEMU at a time, which makes two connections: its x-pci-proxy-dev and a QMP
// monitor. It serves an event loop, and never waits for QEMU.
class Proxy {
 public:
  using Clock = std::chrono::steady_clock;

  static constexpr std::size_t kNewcomers = 4;
  static constexpr std::size_t kWatched = 3 + kNewcomers;
  static constexpr std::chrono::seconds kMonitorPatience{30};
  static constexpr std::chrono::seconds kRetryTime{1};

  // `listener` takes streams, and must outlive the proxy.
  Proxy(const remote::Descriptor& listener, Shell shell, Log log);

  // Where the engine's DMA is to go.
  const std::shared_ptr<GuestDma>& dma() const { return dma_; }

  // Attend is due when one of these is ready, and at the deadline.
  std::array<pollfd, kWatched> Watched() const;
  Clock::time_point deadline() const;
  void Attend(std::span<const pollfd, kWatched> ready, Clock::time_point now);

 private:
  void Accept(Clock::time_point now);
  void Seat(remote::Descriptor newcomer);
  Result<void> Converse(bool readable, Clock::time_point now);
  Result<void> Obey(const Message& message, Clock::time_point now);
  Result<void> AccessConfig(const ConfigAccess& access, bool write, Clock::time_point now);
  Result<void> AccessBar(const BarAccess& access, bool write);
  // Empty while the monitor may yet answer.
  std::optional<Result<DmaRoute>> Route(Clock::time_point now) const;
  void ResetAllButTheEngine();
  void Unplug(const Error& cause);

  const remote::Descriptor& listener_;
  Log log_;
  Shell shell_;
  ConfigSpace config_;
  std::shared_ptr<GuestDma> dma_ = std::make_shared<GuestDma>(log_);

  // Connections that have yet to speak. Each new one pushes the oldest out.
  std::array<remote::Descriptor, kNewcomers> newcomers_;
  std::optional<Clock::time_point> accept_at_;  // After an accept has failed.
  std::optional<MessageStream> device_;
  std::optional<Monitor> monitor_;
  // Set while the write that turns bus mastering on waits for the monitor, and so for its reply.
  std::optional<Clock::time_point> monitor_deadline_;
};

}  // namespace skerry::daemon::pci
