#include "driver/internal/inspection.h"

#include <array>
#include <cstring>
#include <map>

#include "driver/congestion/local_plane.h"
#include "driver/internal/codes.h"
#include "driver/internal/device_core.h"
#include "driver/internal/local_control_plane.h"
#include "driver/internal/local_device.h"
#include "driver/internal/paths.h"
#include "driver/network/network.h"

namespace skerry::internal {
namespace {

// How often to look for a report that a block has been too busy to give.
constexpr int kLooks = 16;

// The last word of every report has a bit that is zero, so it shows whether the device answers.
template <typename Report>
Result<Report> ReadReport(DeviceCore& core, std::uint32_t offset) {
  SKERRY_RETURN_IF_ERROR(core.registers.CheckAlive());
  std::array<std::uint32_t, sizeof(Report) / sizeof(std::uint32_t)> words{};
  for (std::size_t word = 0; word + 1 < words.size(); ++word, offset += sizeof(std::uint32_t)) {
    words[word] = core.bus.ReadRegister(offset);
  }
  SKERRY_ASSIGN_OR_RETURN(words.back(), core.registers.Read(offset));
  Report report;
  std::memcpy(report.words, words.data(), sizeof(report));
  return report;
}

// `valid` is in the first word, so the others are read after it has risen.
template <typename Report>
Result<Report> AwaitReport(DeviceCore& core, std::uint32_t offset) {
  for (int look = 0; look < kLooks; ++look) {
    SKERRY_ASSIGN_OR_RETURN(const Report report, ReadReport<Report>(core, offset));
    if (report.valid()) {
      return report;
    }
  }
  return Report{};
}

// Reads each completion queue once, however many queue pairs share it.
class QpInspector {
 public:
  explicit QpInspector(DeviceCore& core) : core_(core) {}

  Result<QpInspection> Inspect(const QpRecord& record) {
    QpInspection qp{.number = QpNumber{record.config.qpn()},
                    .service = record.shape.service,
                    .process_id = core_.owners[record.owner - 1].process_id,
                    .shared_receives = record.shape.shared_receives,
                    .attributes = record.attributes};
    if (const auto path = CompletePath(core_.info.addresses, PathOf(qp.attributes)); path.ok()) {
      qp.attributes.connection.local_address = path->local_address;
    }
    if (record.state != QpState::kReset) {
      SKERRY_RETURN_IF_ERROR(ReadReports(record, qp));
    }
    SKERRY_ASSIGN_OR_RETURN(qp.send_cq, InspectCq(record.config.send_cq()));
    SKERRY_ASSIGN_OR_RETURN(qp.receive_cq, InspectCq(record.config.receive_cq()));
    return qp;
  }

 private:
  Result<void> ReadReports(const QpRecord& record, QpInspection& qp) {
    SKERRY_ASSIGN_OR_RETURN(const abi::CommandStatus status,
                            core_.Run(abi::Command::kInspectQp, record.config, "queue pair"));
    qp.state = FromCode(status.qp_state()).value_or(QpState::kError);
    SKERRY_ASSIGN_OR_RETURN(qp.failure,
                            ReadReport<abi::FailureReport>(core_, abi::kRegFailureReport));
    SKERRY_ASSIGN_OR_RETURN(qp.ring, ReadReport<abi::RingReport>(core_, abi::kRegRingReport));
    SKERRY_ASSIGN_OR_RETURN(qp.ack, AwaitReport<abi::AckReport>(core_, abi::kRegAckReport));
    SKERRY_ASSIGN_OR_RETURN(qp.receive,
                            AwaitReport<abi::ReceiveReport>(core_, abi::kRegReceiveReport));
    return {};
  }

  Result<CqInspection> InspectCq(std::uint32_t index) {
    if (const auto known = cqs_.find(index); known != cqs_.end()) {
      return known->second;
    }
    SKERRY_RETURN_IF_ERROR(
        core_.Run(abi::Command::kInspectCq, abi::CqConfig().set_cq(index), "completion queue"));
    SKERRY_ASSIGN_OR_RETURN(const auto report, ReadReport<abi::CqReport>(core_, abi::kRegCqReport));
    const std::size_t entries = core_.cqs[index].ring->bytes().size() / sizeof(abi::Completion);
    return cqs_[index] = {index, static_cast<std::uint32_t>(entries), report};
  }

  DeviceCore& core_;
  std::map<std::uint32_t, CqInspection> cqs_;
};

Error OnlyForPrograms() {
  return {ErrorCode::kUnsupported, "address resolution cannot inspect itself"};
}

}  // namespace

Result<std::uint64_t> LocalDevice::ReadCounter(abi::Counter counter) {
  const std::lock_guard lock(core_->mutex);
  return core_->ReadCounter(counter);
}

Result<PortInspection> LocalDevice::InspectPort() {
  PortInspection port{.name = info().name, .mac = info().mac, .addresses = info().addresses};
  {
    const std::lock_guard lock(core_->mutex);
    SKERRY_ASSIGN_OR_RETURN(const auto frames, core_->ReadCounter(abi::Counter::kTxFrames));
    SKERRY_ASSIGN_OR_RETURN(const auto stalls, core_->ReadCounter(abi::Counter::kStallLinkCycles));
    for (std::uint32_t number = 0; number < abi::kNumCounters; ++number) {
      SKERRY_ASSIGN_OR_RETURN(const auto value, core_->ReadCounter(abi::Counter{number}));
      port.counters.push_back(value);
    }
    SKERRY_ASSIGN_OR_RETURN(const auto frames_now, core_->ReadCounter(abi::Counter::kTxFrames));
    port.mac_blocked = frames_now == frames &&
                       port.counters[static_cast<int>(abi::Counter::kStallLinkCycles)] != stalls;
    if (!core_->bus.LinkIsUp()) {
      port.link_up = false;  // A bus that cannot tell says yes.
    }
    SKERRY_ASSIGN_OR_RETURN(port.last_drop,
                            ReadReport<abi::DropReport>(*core_, abi::kRegDropReport));
  }
  SKERRY_ASSIGN_OR_RETURN(port.algorithm_faults, ReadAlgorithmFaults(*core_));
  const std::lock_guard lock(network_mutex_);
  if (network_) {
    port.silent_neighbours = network_->SilentNeighbours(core_->bus.Now());
    if (port.silent_neighbours.size() > PortInspection::kMostNeighbours) {
      port.silent_neighbours.resize(PortInspection::kMostNeighbours);
    }
  }
  return port;
}

Result<QpInspections> LocalDevice::InspectQps(std::uint32_t first_index) {
  const std::lock_guard lock(core_->mutex);
  QpInspector inspector(*core_);
  QpInspections found;
  for (std::uint32_t index = first_index; index < core_->qps.size(); ++index) {
    const QpRecord& record = core_->qps[index];
    if (!record.created || record.is_srq()) {
      continue;
    }
    if (found.qps.size() == QpInspections::kMost) {
      found.next_index = index;
      break;
    }
    SKERRY_ASSIGN_OR_RETURN(const QpInspection qp, inspector.Inspect(record));
    found.qps.push_back(qp);
  }
  return found;
}

Result<PortInspection> LocalControlPlane::InspectPort() {
  return device_ ? device_->InspectPort() : OnlyForPrograms();
}

Result<QpInspections> LocalControlPlane::InspectQps(std::uint32_t first_index) {
  return device_ ? device_->InspectQps(first_index) : OnlyForPrograms();
}

}  // namespace skerry::internal
