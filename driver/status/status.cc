#include "driver/status/status.h"

#include <ostream>

#include "driver/internal/common.h"
#include "driver/remote/connection.h"
#include "driver/status/explain.h"
#include "driver/status/view.h"

namespace skerry {

Result<Status> Status::Of(const std::vector<std::reference_wrapper<const Device>>& devices) {
  std::vector<status::Nic> nics;
  for (const Device& device : devices) {
    if (!device.control_) {
      return internal::Gone("device");
    }
    SKERRY_ASSIGN_OR_RETURN(status::Nic nic, status::Inspect(*device.control_));
    nics.push_back(std::move(nic));
  }
  return status::Explain(nics);
}

Result<Status> Status::OfDaemon(const std::string& socket_path) {
  SKERRY_ASSIGN_OR_RETURN(
      const auto daemon,
      remote::Connection::Open(socket_path.empty() ? remote::SocketPath() : socket_path));
  SKERRY_ASSIGN_OR_RETURN(const auto nics, status::Inspect(*daemon));
  return status::Explain(nics);
}

std::vector<std::string> Status::Lines() const {
  std::vector<std::string> lines;
  for (const DeviceStatus& device : devices_) {
    for (const QpStatus& qp : device.qps) {
      if (qp.finding) {
        lines.push_back(device.name + ": " + qp.finding->text);
      }
    }
    for (const Finding& finding : device.findings) {
      lines.push_back(device.name + ": " + finding.text);
    }
  }
  return lines;
}

std::ostream& operator<<(std::ostream& out, const Status& status) {
  for (const std::string& line : status.Lines()) {
    out << line << '\n';
  }
  return out;
}

const char* ToString(Cause cause) {
  switch (cause) {
    case Cause::kNoReceive:
      return "no_receive";
    case Cause::kWrongPsn:
      return "wrong_psn";
    case Cause::kWrongQpNumber:
      return "wrong_qp_number";
    case Cause::kWrongAddress:
      return "wrong_address";
    case Cause::kWrongPartition:
      return "wrong_partition";
    case Cause::kWrongService:
      return "wrong_service";
    case Cause::kMtuMismatch:
      return "mtu_mismatch";
    case Cause::kPeerNotReady:
      return "peer_not_ready";
    case Cause::kPeerFailed:
      return "peer_failed";
    case Cause::kLinkDown:
      return "link_down";
    case Cause::kMacBlocked:
      return "mac_blocked";
    case Cause::kNotDelivered:
      return "not_delivered";
    case Cause::kAckMissing:
      return "ack_missing";
    case Cause::kNoAnswer:
      return "no_answer";
    case Cause::kSilentNeighbour:
      return "silent_neighbour";
    case Cause::kRemoteKey:
      return "remote_key";
    case Cause::kLocalKey:
      return "local_key";
    case Cause::kReceiveTooShort:
      return "receive_too_short";
    case Cause::kNotAllowed:
      return "not_allowed";
    case Cause::kTooManyReads:
      return "too_many_reads";
    case Cause::kInvalidRequest:
      return "invalid_request";
    case Cause::kBadResponse:
      return "bad_response";
    case Cause::kLocalFault:
      return "local_fault";
    case Cause::kCqFull:
      return "cq_full";
    case Cause::kCqOverrun:
      return "cq_overrun";
    case Cause::kCredits:
      return "credits";
    case Cause::kRate:
      return "rate";
    case Cause::kPaused:
      return "paused";
    case Cause::kTimedWait:
      return "timed_wait";
    case Cause::kFence:
      return "fence";
    case Cause::kReadLimit:
      return "read_limit";
    case Cause::kPsnWindow:
      return "psn_window";
    case Cause::kDraining:
      return "draining";
    case Cause::kSlowHost:
      return "slow_host";
    case Cause::kAlgorithmFault:
      return "algorithm_fault";
  }
  return "unknown";
}

std::ostream& operator<<(std::ostream& out, Cause cause) { return out << ToString(cause); }

}  // namespace skerry
