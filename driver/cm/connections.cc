#include "driver/cm/connections.h"

#include <ostream>

namespace skerry::cm {

const char* ToString(EventKind kind) {
  switch (kind) {
    case EventKind::kAddressResolved:
      return "address resolved";
    case EventKind::kAddressError:
      return "address error";
    case EventKind::kRouteResolved:
      return "route resolved";
    case EventKind::kConnectRequest:
      return "connect request";
    case EventKind::kConnectResponse:
      return "connect response";
    case EventKind::kUnreachable:
      return "unreachable";
    case EventKind::kRejected:
      return "rejected";
    case EventKind::kEstablished:
      return "established";
    case EventKind::kDisconnected:
      return "disconnected";
    case EventKind::kTimeWaitExit:
      return "time-wait exit";
  }
  return "unknown event";
}

std::ostream& operator<<(std::ostream& out, EventKind kind) { return out << ToString(kind); }

}  // namespace skerry::cm
