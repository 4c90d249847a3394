#pragma once

#include <cstdint>
#include <functional>
#include <iosfwd>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "driver/address.h"
#include "driver/device.h"
#include "driver/endpoint.h"
#include "driver/result.h"
#include "driver/types.h"

namespace skerry {

// Why work waits or has failed. Each is named only on evidence; docs/status.md says which.
enum class Cause {
  kNoReceive,
  kWrongPsn,
  kWrongQpNumber,
  kWrongAddress,
  kWrongPartition,
  kWrongService,
  kMtuMismatch,
  kPeerNotReady,
  kPeerFailed,
  kLinkDown,
  kMacBlocked,
  kNotDelivered,  // The peer's NIC is in view, and the packet has not reached it.
  kAckMissing,    // It has, and the answer has not come back.
  kNoAnswer,      // Nothing in view says why.
  kSilentNeighbour,
  kRemoteKey,
  kLocalKey,
  kReceiveTooShort,
  kNotAllowed,
  kTooManyReads,
  kInvalidRequest,
  kBadResponse,
  kLocalFault,
  kCqFull,
  kCqOverrun,
  kFence,
  kReadLimit,
  kPsnWindow,
  kCredits,
  kRate,
  kPaused,
  kTimedWait,
  kDraining,
  kSlowHost,
  kAlgorithmFault,
};

// As in JSON, such as "wrong_psn".
const char* ToString(Cause cause);
std::ostream& operator<<(std::ostream& out, Cause cause);

// One sentence, whose wording may change between versions. Sound traffic has no causes.
struct Finding {
  std::string text;
  std::vector<Cause> causes;
};

struct CqStatus {
  std::uint32_t index = 0;
  std::uint32_t entries = 0;
  std::uint32_t unpolled = 0;
  bool failed = false;
};

struct QpStatus {
  QpNumber number{};
  Service service{};
  QpState state{};
  int process_id = 0;  // 0 for those of the device itself.
  bool busy = false;   // Its send queue has work that has not completed, and it has not failed.
  // These are empty where the service or the state has none.
  std::optional<IpAddress> peer_ip{};
  std::optional<QpNumber> peer_qpn{};
  std::optional<Psn> oldest_psn{};  // Not acknowledged, unless it is `next_psn`.
  std::optional<Psn> next_psn{};
  std::optional<Psn> expected_psn{};
  std::optional<CongestionTerms> congestion{};
  std::uint32_t rate = 0;      // As in ConnectionOptions.
  std::uint32_t resends = 0;   // Since the last progress.
  std::uint32_t receives = 0;  // Posted and not yet taken, in a shared queue if it uses one.
  CqStatus send_cq{};
  CqStatus receive_cq{};
  std::optional<Finding> finding{};  // Empty if it is idle and all is well.
};

struct DeviceStatus {
  std::string name;
  MacAddress mac{};
  std::vector<Finding> findings;  // About the port, and not one queue pair.
  std::vector<QpStatus> qps;      // Of every process.
  std::vector<Counter> counters;
};

// What some devices are doing, and why their work waits. Each is evidence for the others. Reading
// takes only registers, one queue pair after another: it stops no traffic and takes no event.
class Status {
 public:
  static Result<Status> Of(const std::vector<std::reference_wrapper<const Device>>& devices);
  // Every device of a running daemon, by default the one that Device::Open finds. Fails with
  // kNotFound if there is none.
  static Result<Status> OfDaemon(const std::string& socket_path = {});

  explicit Status(std::vector<DeviceStatus> devices) : devices_(std::move(devices)) {}

  const std::vector<DeviceStatus>& devices() const { return devices_; }

  // Every finding, behind the name of its device.
  std::vector<std::string> Lines() const;

 private:
  std::vector<DeviceStatus> devices_;
};

std::ostream& operator<<(std::ostream& out, const Status& status);

}  // namespace skerry
