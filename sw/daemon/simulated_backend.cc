#include "sw/daemon/simulated_backend.h"

#include <algorithm>
#include <utility>

#include "sim/open.h"

namespace skerry::daemon {
namespace {

// A real peer is thousands of times faster than the fabric. Its frames stay in the socket until the
// port is about to run dry, which takes longer than the server's round. As the port is then busy,
// the server does not sleep on a socket that it will not read.
constexpr sim::Time kMostBacklog{1000};

class ProcessMemory final : public sim::ForeignMemory {
 public:
  explicit ProcessMemory(std::shared_ptr<ClientProcess> client) : client_(std::move(client)) {}

  bool Read(std::uint64_t address, std::span<std::byte> data) override {
    return client_->Read(address, data);
  }
  bool Write(std::uint64_t address, std::span<const std::byte> data) override {
    return client_->Write(address, data);
  }

 private:
  std::shared_ptr<ClientProcess> client_;
};

// The fabric reads and writes a client's regions where they are, so nothing is pinned.
class CopiedMemory final : public ClientMemory {
 public:
  CopiedMemory(sim::Fabric& fabric, int nic, std::shared_ptr<ClientProcess> client)
      : fabric_(fabric),
        nic_(nic),
        bus_lifetime_(fabric.bus(nic).lifetime()),
        client_(std::move(client)) {}

  Result<DeviceAddress> MapRegion(std::uint64_t pointer, std::uint64_t length,
                                  DmaAccess access) override {
    SKERRY_RETURN_IF_ERROR(client_->CheckMapped(pointer, length, access));
    return fabric_.MapForeignDma(nic_, std::make_shared<ProcessMemory>(client_), pointer, length,
                                 access);
  }
  Result<void> UnmapRegion(DeviceAddress address) override {
    return bus_lifetime_.expired() ? Result<void>() : fabric_.bus(nic_).UnmapDma(address);
  }

 private:
  sim::Fabric& fabric_;
  int nic_;
  std::weak_ptr<const void> bus_lifetime_;
  std::shared_ptr<ClientProcess> client_;
};

}  // namespace

SimulatedBackend::SimulatedBackend(sim::Fabric& fabric,
                                   std::span<const std::unique_ptr<SocketPort>> ports)
    : fabric_(fabric), ports_(ports) {
  fabric_.ListenOutside(
      [ports](int port, std::span<const std::byte> frame) { ports[port]->Send(frame); });
}

DeviceOptions SimulatedBackend::options(int nic) const {
  return sim::DeviceOptionsOf(fabric_, nic);
}

std::shared_ptr<ClientMemory> SimulatedBackend::MemoryOf(int nic,
                                                         std::shared_ptr<ClientProcess> client) {
  return std::make_shared<CopiedMemory>(fabric_, nic, std::move(client));
}

Result<Progress> SimulatedBackend::Work(std::chrono::nanoseconds limit) {
  const sim::Activity activity = fabric_.RunSlice(limit);
  if (activity.failed) {
    return Error(ErrorCode::kDeviceFailure, "the simulation failed");
  }
  return Progress{activity.idle, activity.next_timer.value_or(BusTime::max())};
}

std::chrono::nanoseconds SimulatedBackend::Watch(std::vector<pollfd>& watched) const {
  using Clock = SocketPort::Clock;
  Clock::time_point deadline = Clock::time_point::max();
  for (const auto& port : ports_) {
    std::ranges::copy(port->Watched(), std::back_inserter(watched));
    deadline = std::min(deadline, port->deadline());
  }
  return deadline == Clock::time_point::max()
             ? Clock::duration::max()
             : std::max(deadline - Clock::now(), Clock::duration::zero());
}

void SimulatedBackend::Notice(std::span<const pollfd> watched) {
  for (int port = 0; std::cmp_less(port, ports_.size()); ++port) {
    const FrameStream::Sink send = [this, port](std::span<const std::byte> frame) {
      (void)fabric_.SendFromOutside(port, frame);  // Work reports a fabric that has failed.
    };
    ports_[port]->Attend(watched.subspan(port * SocketPort::kWatched).first<SocketPort::kWatched>(),
                         fabric_.outside_backlog(port) < kMostBacklog ? send : nullptr,
                         SocketPort::Clock::now());
  }
}

remote::Report SimulatedBackend::Report() const {
  const sim::Statistics statistics = fabric_.statistics();
  remote::Report report{.simulated_ns = fabric_.Now().count()};
  for (int nic = 0; nic < nics(); ++nic) {
    const sim::PortStatistics& port = statistics.nics[nic];
    report.ports.push_back({.name = fabric_.identity(nic).name,
                            .frames_sent = port.sent.frames,
                            .bytes_sent = port.sent.bytes,
                            .frames_received = port.received.frames,
                            .bytes_received = port.received.bytes,
                            .busy_ns = port.busy.count()});
  }
  return report;
}

}  // namespace skerry::daemon
