#include "sw/daemon/pci/proxy.h"

#include <sys/socket.h>

#include <algorithm>
#include <string>
#include <utility>

#include "driver/remote/socket.h"
#include "driver/vfio/opennic.h"

namespace skerry::daemon::pci {
namespace {

enum Slot { kDevice, kMonitor, kListener, kFirstNewcomer };

// So that a QEMU which never pauses leaves time for the fabric and the clients.
constexpr int kMostMessagesARound = 32;
constexpr std::uint32_t kWordBytes = 4;

Result<void> CheckSize(std::uint32_t size, std::uint32_t most) {
  if (size == 0 || size > most) {
    return Error(ErrorCode::kInvalidArgument, "an access has " + std::to_string(size) + " bytes");
  }
  return {};
}

}  // namespace

Proxy::Proxy(const remote::Descriptor& listener, Shell shell, Log log)
    : listener_(listener), log_(std::move(log)), shell_(std::move(shell)) {}

std::array<pollfd, Proxy::kWatched> Proxy::Watched() const {
  std::array<pollfd, kWatched> watched{};
  watched[kDevice] = {device_ && !monitor_deadline_ ? device_->descriptor() : -1, POLLIN};
  watched[kMonitor] = {monitor_ ? monitor_->descriptor() : -1, POLLIN};
  watched[kListener] = {accept_at_ ? -1 : listener_.get(), POLLIN};
  for (std::size_t index = 0; index < kNewcomers; ++index) {
    watched[kFirstNewcomer + index] = {newcomers_[index].get(), POLLIN};
  }
  return watched;
}

Proxy::Clock::time_point Proxy::deadline() const {
  constexpr Clock::time_point kNever = Clock::time_point::max();
  return std::min(accept_at_.value_or(kNever), monitor_deadline_.value_or(kNever));
}

// Those who leave come first, as they make room for the newcomers.
void Proxy::Attend(std::span<const pollfd, kWatched> ready, Clock::time_point now) {
  if (ready[kMonitor].revents != 0 && !monitor_->Listen()) {
    monitor_.reset();
  }
  if (const Result<void> talk = Converse(ready[kDevice].revents != 0, now); !talk) {
    Unplug(talk.error());
  }
  for (std::size_t index = 0; index < kNewcomers; ++index) {
    if (ready[kFirstNewcomer + index].revents != 0) {
      Seat(std::move(newcomers_[index]));
    }
  }
  if (ready[kListener].revents != 0 || (accept_at_ && now >= *accept_at_)) {
    Accept(now);
  }
}

void Proxy::Accept(Clock::time_point now) {
  accept_at_.reset();
  remote::Descriptor socket(accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC));
  if (!socket) {
    if (errno != EAGAIN && errno != ECONNABORTED) {
      accept_at_ = now + kRetryTime;
    }
  } else if (const Result<pid_t> peer = remote::PeerOf(socket); !peer) {
    log_("refused a connection: " + peer.error().message());
  } else {
    std::shift_left(newcomers_.begin(), newcomers_.end(), 1);
    newcomers_.back() = std::move(socket);
  }
}

// QMP's greeting is JSON, and no command of the device starts as that does.
void Proxy::Seat(remote::Descriptor newcomer) {
  char first = 0;
  if (recv(newcomer.get(), &first, 1, MSG_PEEK | MSG_DONTWAIT) != 1) {
    return;
  }
  const bool is_monitor = first == '{';
  if (is_monitor ? monitor_.has_value() : device_.has_value()) {
    log_("refused a connection: another QEMU has the card");
  } else if (is_monitor) {
    monitor_.emplace(std::move(newcomer));
  } else {
    device_.emplace(std::move(newcomer));
  }
}

Result<void> Proxy::Converse(bool readable, Clock::time_point now) {
  for (int count = 0; readable && !monitor_deadline_ && count < kMostMessagesARound; ++count) {
    SKERRY_ASSIGN_OR_RETURN(const std::optional<Message> message, device_->Receive());
    if (!message) {
      break;
    }
    SKERRY_RETURN_IF_ERROR(Obey(*message, now));
  }
  const std::optional<Result<DmaRoute>> route = monitor_deadline_ ? Route(now) : std::nullopt;
  if (!route) {
    return {};
  }
  if (*route) {
    dma_->Allow(**route);
  } else {
    log_("the card's DMA will fail: " + route->error().message());
  }
  monitor_deadline_.reset();
  return device_->Reply(0);
}

Result<void> Proxy::Obey(const Message& message, Clock::time_point now) {
  switch (const Command command = message.header.command) {
    case Command::kShareRam: {
      SKERRY_ASSIGN_OR_RETURN(auto ram,
                              GuestRam::Map(message.body<RamRanges>(), message.descriptors));
      dma_->set_ram(std::move(ram));
      return {};
    }
    case Command::kWriteConfig:
    case Command::kReadConfig:
      return AccessConfig(message.body<ConfigAccess>(), command == Command::kWriteConfig, now);
    case Command::kWriteBar:
    case Command::kReadBar:
      return AccessBar(message.body<BarAccess>(), command == Command::kWriteBar);
    case Command::kReset:
      ResetAllButTheEngine();
      shell_.ResetEngine();
      return device_->Reply(0);
    case Command::kShareInterrupt:
    case Command::kReply:
      break;
  }
  return {};
}

Result<void> Proxy::AccessConfig(const ConfigAccess& access, bool write, Clock::time_point now) {
  SKERRY_RETURN_IF_ERROR(CheckSize(access.size, kWordBytes));
  if (!write) {
    return device_->Reply(config_.Read(access.offset, access.size));
  }
  // The monitor knows the card by its BAR, and lists that only while it is decoded.
  const auto is_enabled = [this] { return config_.is_bus_master() && config_.decodes_memory(); };
  const bool was_enabled = is_enabled();
  config_.Write(access.offset, access.size, access.value);
  if (!config_.is_bus_master()) {
    dma_->Forbid();
  }
  if (was_enabled || !is_enabled()) {
    return device_->Reply(0);
  }
  if (monitor_) {
    monitor_->Ask(config_.bar_address());
  }
  monitor_deadline_ = now + kMonitorPatience;
  return {};
}

// The shell's port is one word wide, and has no strobes: a short write clears the word's other
// bytes.
Result<void> Proxy::AccessBar(const BarAccess& access, bool write) {
  SKERRY_RETURN_IF_ERROR(CheckSize(access.size, sizeof access.value));
  const std::uint32_t offset = access.address % vfio::opennic::kBarBytes;
  std::uint64_t answer = 0;
  for (std::uint32_t done = 0; done < access.size;) {
    const std::uint32_t within = (offset + done) % kWordBytes;
    const std::uint32_t word = offset + done - within;
    const std::uint32_t size = std::min(access.size - done, kWordBytes - within);
    const std::uint64_t mask = (std::uint64_t{1} << (8 * size)) - 1;
    if (write) {
      shell_.Write(word, (access.value >> (8 * done) & mask) << (8 * within));
    } else {
      answer |= (shell_.Read(word) >> (8 * within) & mask) << (8 * done);
    }
    done += size;
  }
  return device_->Reply(answer);
}

std::optional<Result<DmaRoute>> Proxy::Route(Clock::time_point now) const {
  if (dma_->ram().empty()) {
    return Error(ErrorCode::kNotFound,
                 "the guest's RAM is not shared; give QEMU a memory-backend-memfd with share=on");
  }
  if (!monitor_) {
    return Error(ErrorCode::kNotFound, "QEMU's monitor is not connected; use 'skerry qemu'");
  }
  if (!monitor_->answer() && now >= *monitor_deadline_) {
    return Error(ErrorCode::kTimeout, "QEMU's monitor does not answer");
  }
  return monitor_->answer();
}

void Proxy::ResetAllButTheEngine() {
  config_ = {};
  dma_->Forbid();
  shell_.ResetMac();
}

// The engine keeps its counters until the next QEMU resets it, as each does when it starts.
void Proxy::Unplug(const Error& cause) {
  log_((cause.code() == ErrorCode::kNotFound ? "" : "dropped QEMU: ") + cause.message());
  ResetAllButTheEngine();
  dma_->set_ram({});
  device_.reset();
  monitor_.reset();
  monitor_deadline_.reset();
}

}  // namespace skerry::daemon::pci
