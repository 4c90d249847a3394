#include "driver/status/view.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "driver/internal/common.h"
#include "driver/remote/connection.h"
#include "driver/remote/inspection_calls.h"

namespace skerry::status {
namespace {

using internal::IndexOf;

// The port comes last, so that its counters include whatever the queue pairs show.
Result<Nic> Gather(const auto& read_qps, const auto& read_port) {
  Nic nic;
  for (std::optional<std::uint32_t> index = 0; index;) {
    SKERRY_ASSIGN_OR_RETURN(const internal::QpInspections some, read_qps(*index));
    nic.qps.insert(nic.qps.end(), some.qps.begin(), some.qps.end());
    index = some.next_index;
  }
  SKERRY_ASSIGN_OR_RETURN(nic.port, read_port());
  if (nic.port.counters.size() != abi::kNumCounters) {
    return Error(ErrorCode::kUnsupported, "the device has other counters than this program knows");
  }
  return nic;
}

}  // namespace

bool Nic::Has(const IpAddress& ip) const {
  return std::ranges::find(port.addresses, ip, &LocalAddress::ip) != port.addresses.end();
}

const Qp* Nic::Find(QpNumber number) const {
  const auto found = std::ranges::lower_bound(qps, IndexOf(number), {},
                                              [](const Qp& qp) { return IndexOf(qp.number); });
  return found != qps.end() && found->number == number ? &*found : nullptr;
}

Result<Nic> Inspect(internal::ControlPlane& control) {
  return Gather([&](std::uint32_t index) { return control.InspectQps(index); },
                [&] { return control.InspectPort(); });
}

Result<std::vector<Nic>> Inspect(remote::Connection& daemon) {
  namespace call = remote::inspection_call;
  SKERRY_ASSIGN_OR_RETURN(const auto devices, daemon.Ask(remote::call::kList));
  std::vector<Nic> nics;
  for (const DeviceListing& device : devices) {
    SKERRY_ASSIGN_OR_RETURN(
        Nic nic,
        Gather([&](std::uint32_t index) { return daemon.Ask(call::kQps, device.name, index); },
               [&] { return daemon.Ask(call::kPort, device.name); }));
    nics.push_back(std::move(nic));
  }
  return nics;
}

bool IsBusy(const Qp& qp) {
  // The ring is reported first, so the oldest index may have passed it since.
  const auto units = static_cast<std::uint16_t>(qp.ring.posted_index() - qp.ack.oldest_index());
  return (qp.state == QpState::kReadyToSend || qp.state == QpState::kDraining) && qp.ack.valid() &&
         units != 0 && units <= 1U << abi::kMaxRingLog2;
}

bool IsUnread(const Qp& qp) {
  return qp.state != QpState::kReset && !(qp.ack.valid() && qp.receive.valid());
}

bool HasFailed(const Qp& qp) {
  return qp.state == QpState::kError && qp.failure.origin() != abi::FailureOrigin::kHost;
}

bool LacksReceive(const Qp& qp) {
  return qp.state != QpState::kError && qp.receive.refusal() == abi::Refusal::kNoReceive &&
         qp.receive.receives() == 0;
}

bool HasPeer(const Qp& qp) {
  return (qp.service == Service::kReliable || qp.service == Service::kUnreliable) &&
         qp.state != QpState::kReset && qp.state != QpState::kInit &&
         qp.attributes.peer.ip != IpAddress{} && qp.attributes.connection.local_address;
}

const LocalAddress& SourceOf(const Nic& nic, const Qp& qp) {
  return nic.port.addresses.at(qp.attributes.connection.local_address.value_or(0));
}

Ends Ends::Of(std::span<const Nic> nics, const Nic& nic, const Qp& qp) {
  if (!HasPeer(qp)) {
    return {nic, qp};
  }
  // Two VLANs may each have a NIC with the address.
  const Endpoint& peer = qp.attributes.peer;
  const auto likeness = [&peer](const Nic& other) {
    return 2 * static_cast<int>(other.Has(peer.ip)) + static_cast<int>(other.port.mac == peer.mac);
  };
  const Nic& best = *std::ranges::max_element(nics, {}, likeness);
  if (likeness(best) == 0) {
    return {nic, qp};
  }
  return {nic, qp, &best, best.Has(peer.ip) ? best.Find(peer.qpn) : nullptr};
}

}  // namespace skerry::status
