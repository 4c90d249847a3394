#include "driver/status/explain.h"

#include <iomanip>
#include <string>
#include <utility>
#include <vector>

#include "driver/status/failure.h"
#include "driver/status/silence.h"
#include "driver/status/words.h"

namespace skerry::status {
namespace {

constexpr int kPriorityShift = 5;  // Within the traffic class.

void ExplainNotReady(const Ends& ends, Finding& finding) {
  constexpr std::uint32_t kMostCounted = (1U << abi::AckReport::kRnrRetriesBits) - 1;
  const std::uint32_t refusals = ends.qp.ack.rnr_retries();
  Say(finding, Cause::kNoReceive,
      Text(Name(ends.qp.number), " waits for ", PeerName(ends), " to post a receive for PSN ",
           ends.qp.ack.oldest_psn(), ", refused ", refusals == kMostCounted ? "at least " : "",
           Times(refusals)));
}

// Such as "the algorithm in slot 3". Empty if none governs it.
std::string GovernorOf(const Qp& qp) {
  const std::uint32_t slot = qp.attributes.connection.congestion_slot.value_or(kNoSlot);
  if (slot == kNoSlot) {
    return {};
  }
  return slot == kBuiltInSlot ? "DCQCN" : Text("the algorithm in slot ", slot);
}

void ExplainRate(const Qp& qp, Finding& finding) {
  const std::uint32_t rate = qp.attributes.connection.rate;
  const std::string limit =
      Text("its limit of ", std::setprecision(3), 100.0 * rate / kFullRate, "% of the link");
  const std::string governor = GovernorOf(qp);
  Say(finding, Cause::kRate,
      "the next packet waits to keep to " +
          (governor.empty()
               ? limit
               : "the rate that " + governor + " allows" + (rate == 0 ? "" : ", within " + limit)));
}

void ExplainObstacle(const Qp& qp, Finding& finding) {
  switch (qp.ring.obstacle()) {
    case abi::Obstacle::kFence:
      return Say(finding, Cause::kFence,
                 "a fenced request, a bind or an invalidation waits for those before it");
    case abi::Obstacle::kReadLimit:
      return Say(finding, Cause::kReadLimit,
                 Text("the next READ or atomic waits at its limit of ",
                      qp.attributes.connection.max_reads_out));
    case abi::Obstacle::kPsnWindow:
      return Say(finding, Cause::kPsnWindow,
                 "the next request waits, as half of all PSNs would be outstanding");
    case abi::Obstacle::kCredits:
      return Say(finding, Cause::kCredits,
                 "the next packet waits for credits: as much is unacknowledged as " +
                     GovernorOf(qp) + " allows");
    case abi::Obstacle::kRate:
      return ExplainRate(qp, finding);
    case abi::Obstacle::kPause:
      return Say(finding, Cause::kPaused,
                 Text("the link's other end has paused its priority, ",
                      qp.attributes.connection.traffic_class >> kPriorityShift));
    case abi::Obstacle::kTime:
      return Say(finding, Cause::kTimedWait, "a wait holds the queue until its time");
    case abi::Obstacle::kNone:
      if (qp.ack.oldest_index() != qp.ack.sent_index() &&
          qp.ack.sent_index() != qp.ring.posted_index()) {
        Say(finding, "later requests have not left yet");
      }
  }
}

void ExplainWait(const Ends& ends, bool stood_still, Finding& finding) {
  const Qp& qp = ends.qp;
  const std::uint32_t resends = qp.ack.retries();
  if (qp.service != Service::kReliable || qp.ack.oldest_psn() == qp.ack.next_psn()) {
    if (qp.state == QpState::kDraining) {
      return Say(finding, Cause::kDraining,
                 Name(qp.number) + " is draining, and begins no new request");
    }
    Say(finding, Name(qp.number) + " has requests that have not left yet");
    ExplainPort(ends.nic, finding);
  } else if (qp.ack.rnr_retries() != 0 && resends == 0) {
    ExplainNotReady(ends, finding);
  } else {
    Say(finding, Text(Name(qp.number), " waits for the ACK of PSN ", qp.ack.oldest_psn(),
                      resends == 0 ? "" : ", resent " + Times(resends),
                      qp.attributes.connection.timeout == 0 ? ", with no time-out" : ""));
    ExplainSilence(ends, stood_still || resends != 0, finding);
  }
  ExplainObstacle(qp, finding);
}

// What it has turned away since the last packet that it took.
void ExplainRefusal(const Ends& ends, Finding& finding) {
  const Qp& qp = ends.qp;
  const std::string name = finding.text.empty() ? Name(qp.number) : "it";
  const std::uint32_t expected = qp.receive.expected_psn();
  const bool is_reliable = qp.service == Service::kReliable;
  if (LacksReceive(qp)) {
    Say(finding, Cause::kNoReceive,
        Text(name, is_reliable ? " refused" : " dropped", " the last message, and has no receive ",
             qp.shared_receives ? "in its shared queue" : "posted"));
  } else if (is_reliable && qp.receive.refusal() == abi::Refusal::kAhead) {
    Say(finding, Text(name, " expects PSN ", expected, ", and has got only later ones"));
  } else if (is_reliable && qp.receive.refusal() == abi::Refusal::kDuplicate &&
             expected == Raw(qp.attributes.peer.psn)) {
    Say(finding, Cause::kWrongPsn,
        Text(name, " expects PSN ", expected, " as its first, and has got earlier ones"));
  } else if (qp.receive.refusal() > abi::Refusal::kNoReceive) {
    Say(finding, name + " dropped the last message as invalid");
    ExplainInvalidRequest(qp, ends.peer, finding);
  }
}

void ExplainUnfinishedRequests(const Qp& qp, Finding& finding) {
  const auto name = [&] { return finding.text.empty() ? Name(qp.number) : "it"; };
  if (qp.receive.in_message()) {
    Say(finding,
        Text(name(), " waits for the rest of a message, from PSN ", qp.receive.expected_psn()));
  }
  if (const std::uint32_t owed = qp.receive.responses(); owed != 0) {
    Say(finding, Text(name(), " still has to answer ", owed,
                      owed == 1 ? " READ or atomic" : " READs or atomics"));
  }
}

void ExplainCq(const Qp& qp, const internal::CqInspection& cq, Finding& finding) {
  const std::string name =
      Text(finding.text.empty() ? Name(qp.number) + "'s" : "its", " completion queue ", cq.index);
  // The size of a queue in NIC memory is not known, and given as 0.
  const bool full = cq.entries != 0 && cq.report.used() >= cq.entries;
  const std::string unpolled = Several(cq.entries, "unpolled completion");
  if (cq.report.failed()) {
    Say(finding, Cause::kCqOverrun,
        name + (full ? " overran, full with " + unpolled : " overran or could not be written") +
            ", and takes no more");
  } else if (full) {
    Say(finding, Cause::kCqFull,
        Text(name, " is full with ", unpolled, ", so one more overruns it"));
  }
}

std::optional<Finding> FindingOf(const Ends& ends, bool stood_still) {
  const Qp& qp = ends.qp;
  Finding finding;
  if (IsUnread(qp)) {
    Say(finding, Cause::kSlowHost,
        Name(qp.number) + " cannot be read in full, as the engine waits for the host's memory");
  } else if (HasFailed(qp)) {
    finding = ExplainFailure(ends);
  } else if (qp.state != QpState::kError) {
    if (IsBusy(qp)) {
      ExplainWait(ends, stood_still, finding);
    }
    ExplainRefusal(ends, finding);
    ExplainUnfinishedRequests(qp, finding);
  }
  ExplainCq(qp, qp.send_cq, finding);
  if (qp.receive_cq.index != qp.send_cq.index) {
    ExplainCq(qp, qp.receive_cq, finding);
  }
  return finding.text.empty() ? std::nullopt : std::optional(std::move(finding));
}

CqStatus StatusOf(const internal::CqInspection& cq) {
  return {cq.index, cq.entries, cq.report.used(), cq.report.failed()};
}

QpStatus StatusOf(const Ends& ends, bool stood_still) {
  const Qp& qp = ends.qp;
  QpStatus status{.number = qp.number,
                  .service = qp.service,
                  .state = qp.state,
                  .process_id = qp.process_id,
                  .busy = IsBusy(qp),
                  .rate = qp.attributes.connection.rate,
                  .resends = qp.ack.retries(),
                  .receives = qp.receive.receives(),
                  .send_cq = StatusOf(qp.send_cq),
                  .receive_cq = StatusOf(qp.receive_cq),
                  .finding = FindingOf(ends, stood_still)};
  if (HasFailed(qp) && qp.failure.status() == abi::Status::kRetryExceeded) {
    status.resends = qp.attributes.connection.retry_count;  // The engine counted one more.
  }
  if (HasPeer(qp)) {
    status.peer_ip = qp.attributes.peer.ip;
    status.peer_qpn = qp.attributes.peer.qpn;
    const ConnectionOptions& connection = qp.attributes.connection;
    status.congestion = {connection.congestion_slot.value_or(kNoSlot),
                         connection.probes.value_or(false)};
  }
  if (HasPeer(qp) && !IsUnread(qp)) {
    status.expected_psn = Psn{qp.receive.expected_psn()};
    if (qp.state != QpState::kReadyToReceive) {
      status.oldest_psn = Psn{qp.ack.oldest_psn()};
      status.next_psn = Psn{qp.ack.next_psn()};
    }
  }
  return status;
}

const char* ReasonFor(abi::Drop drop) {
  switch (drop) {
    case abi::Drop::kOtherService:
      return "its opcode is not of that QP's service";
    case abi::Drop::kUnknownQp:
      return "there was no such QP";
    case abi::Drop::kQpNotReady:
      return "that QP was not in a state that receives";
    case abi::Drop::kWrongPeer:
      return "it was not between the addresses which that QP connects";
    case abi::Drop::kWrongQkey:
      return "its Q_Key did not match";
    default:
      return "its partition key did not match";
  }
}

std::vector<Finding> FindingsOf(const Nic& nic) {
  std::vector<Finding> findings;
  if (nic.link_down()) {
    findings.push_back({"the link is down", {Cause::kLinkDown}});
  }
  for (const internal::SilentNeighbour& neighbour : nic.port.silent_neighbours) {
    // The answer to a first question may be on its way.
    if (neighbour.questions > 1) {
      findings.push_back(
          {Text("nobody ", neighbour.given_up ? "answered " : "answers ",
                neighbour.ip.is_ipv4() ? "ARP" : "neighbour discovery", " for ", neighbour.ip,
                neighbour.vlan == 0 ? "" : Text(" on VLAN ", neighbour.vlan), ", asked ",
                Times(neighbour.questions)),
           {Cause::kSilentNeighbour}});
    }
  }
  for (const std::string& fault : nic.port.algorithm_faults) {
    findings.push_back({fault, {Cause::kAlgorithmFault}});
  }
  // It may be long ago, so it is the cause of nothing.
  if (const abi::DropReport drop = nic.port.last_drop; drop.cause() != abi::Drop::kNone) {
    findings.push_back({Text("the last packet that reached no QP was for ",
                             Name(QpNumber{drop.qpn()}), ": ", ReasonFor(drop.cause())),
                        {}});
  }
  return findings;
}

}  // namespace

Status Explain(std::span<const Nic> nics, bool stood_still) {
  std::vector<DeviceStatus> devices;
  for (const Nic& nic : nics) {
    DeviceStatus device{nic.port.name, nic.port.mac, FindingsOf(nic), {}, {}};
    for (const Qp& qp : nic.qps) {
      device.qps.push_back(StatusOf(Ends::Of(nics, nic, qp), stood_still));
    }
    for (std::uint32_t number = 0; number < abi::kNumCounters; ++number) {
      device.counters.push_back({abi::kCounterNames[number], nic.port.counters[number]});
    }
    devices.push_back(std::move(device));
  }
  return Status(std::move(devices));
}

}  // namespace skerry::status
