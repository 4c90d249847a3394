#include "sw/daemon/simulated_backend.h"

#include <utility>

#include "sim/open.h"

namespace skerry::daemon {
namespace {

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

}  // namespace

DeviceOptions SimulatedBackend::options(int nic) const {
  return sim::DeviceOptionsOf(fabric_, nic);
}

Result<DeviceAddress> SimulatedBackend::MapClientMemory(int nic,
                                                        std::shared_ptr<ClientProcess> client,
                                                        std::uint64_t address, std::uint64_t size,
                                                        DmaAccess access) {
  return fabric_.MapForeignDma(nic, std::make_shared<ProcessMemory>(std::move(client)), address,
                               size, access);
}

Result<Progress> SimulatedBackend::Work(std::chrono::nanoseconds limit) {
  const sim::Activity activity = fabric_.RunSlice(limit);
  if (activity.failed) {
    return Error(ErrorCode::kDeviceFailure, "the simulation failed");
  }
  return Progress{activity.idle, activity.next_timer.value_or(BusTime::max())};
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
