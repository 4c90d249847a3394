#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "driver/internal/control_plane.h"
#include "driver/internal/inspection.h"
#include "driver/result.h"

namespace skerry::remote {
class Connection;
}

// The facts that were read of some NICs. No two were read at the same instant.
namespace skerry::status {

using Qp = internal::QpInspection;

struct Nic {
  internal::PortInspection port;
  std::vector<Qp> qps;  // In the order of their indices.

  std::uint64_t Count(abi::Counter counter) const {
    return port.counters[static_cast<std::size_t>(counter)];
  }
  bool link_down() const { return port.link_up == false; }
  bool Has(const IpAddress& ip) const;
  const Qp* Find(QpNumber number) const;  // Null if there is none.
};

Result<Nic> Inspect(internal::ControlPlane& control);
Result<std::vector<Nic>> Inspect(remote::Connection& daemon);

// Its send ring holds work, and it has not failed.
bool IsBusy(const Qp& qp);
// The engine was too busy to fill both reports.
bool IsUnread(const Qp& qp);
// By itself, and not by a command.
bool HasFailed(const Qp& qp);
// It has turned a message away for want of a receive, and still has none.
bool LacksReceive(const Qp& qp);
// It is of a connected service, and has been told its peer.
bool HasPeer(const Qp& qp);

// A queue pair, and what is in view of its other end.
struct Ends {
  static Ends Of(std::span<const Nic> nics, const Nic& nic, const Qp& qp);

  const Nic& nic;
  const Qp& qp;
  const Nic* peer_nic = nullptr;  // Has the peer's IP address, or else its MAC address.
  const Qp* peer = nullptr;
};

// The address that a queue pair with a peer sends from.
const LocalAddress& SourceOf(const Nic& nic, const Qp& qp);

}  // namespace skerry::status
