// The port spaces, and the way to a peer.
#include <algorithm>
#include <cerrno>
#include <string>

#include "driver/cm/manager.h"
#include "driver/internal/common.h"
#include "driver/internal/paths.h"
#include "driver/network/address_kinds.h"

namespace skerry::cm {
namespace {

using internal::IsUnspecified;

// Linux's usual range.
constexpr std::uint32_t kFirstEphemeralPort = 32768;
constexpr std::uint32_t kEphemeralPorts = 61000 - kFirstEphemeralPort;

// Whether an id that is bound to `bound` takes what is sent to `ip`.
bool Covers(const IpAddress& bound, bool one_family, const IpAddress& ip) {
  if (!IsUnspecified(bound)) {
    return bound == ip;
  }
  return bound.is_ipv4() == ip.is_ipv4() || (!bound.is_ipv4() && !one_family);
}

// Only these two count: ports may have other addresses of 127.0.0.0/8.
IpAddress Loopback(bool ipv4) {
  return ipv4 ? IpAddress({127, 0, 0, 1})
              : IpAddress::FromGid({0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1});
}

Error InUse(const SocketAddress& local) {
  return {ErrorCode::kBusy,
          "port " + std::to_string(local.port) + " of " + local.ip.ToString() + " is in use"};
}

}  // namespace

Result<void> Manager::SetOption(Record& record, Option option, std::uint32_t value) {
  switch (option) {
    case Option::kTypeOfService:
      SKERRY_RETURN_IF_ERROR(internal::CheckBits("the type of service", value, 8));
      record.traffic_class = record.route.traffic_class = value;
      return {};
    case Option::kAckTimeout:
      SKERRY_RETURN_IF_ERROR(internal::CheckBits("the ACK timeout", value, 5));
      record.ack_timeout = record.route.ack_timeout = value;
      return {};
    case Option::kReuseAddress:
      // An id that may be sharing its port cannot take that back.
      if (record.state == State::kListening || (value == 0 && record.state != State::kIdle)) {
        return OutOfTurn("a change of address reuse");
      }
      record.reuse_address = value != 0;
      return {};
    case Option::kOneFamily:
      if (record.state > State::kBound) {
        return OutOfTurn("a change of address families");
      }
      record.one_family = value != 0;
      return {};
  }
  return Error(ErrorCode::kInvalidArgument, "option is not an Option");
}

bool Manager::PortIsFree(const Record& record, const SocketAddress& local, bool may_share) {
  return FindIf([&](const Record& other) {
           const SocketAddress& taken = other.route.local;
           return other.holds_port && taken.port == local.port && other.space == record.space &&
                  &other != &record && !(may_share && other.reuse_address) &&
                  (Covers(taken.ip, other.one_family, local.ip) ||
                   Covers(local.ip, record.one_family, taken.ip));
         }) == nullptr;
}

Result<std::uint16_t> Manager::Bind(Record& record, const SocketAddress& local) {
  if (record.state != State::kIdle) {
    return OutOfTurn("binding");
  }
  std::optional<std::uint32_t> index;
  if (!IsUnspecified(local.ip)) {
    const auto own = std::ranges::find(port_.addresses, local.ip, &LocalAddress::ip);
    if (own == port_.addresses.end()) {
      return Error(ErrorCode::kInvalidArgument, local.ip.ToString() + " is not this device's");
    }
    index = own - port_.addresses.begin();
  }
  SocketAddress chosen = local;
  if (local.port == 0) {
    static_assert(kMaxIds < kEphemeralPorts, "The search must end.");
    do {
      chosen.port = kFirstEphemeralPort + next_port_++ % kEphemeralPorts;
    } while (!PortIsFree(record, chosen, /*may_share=*/false));
  } else if (!PortIsFree(record, local, record.reuse_address)) {
    return InUse(local);
  }
  record.route.local = chosen;
  record.route.local_address = index;
  record.holds_port = true;
  Enter(record, State::kBound);
  return chosen.port;
}

Result<void> Manager::Listen(Record& record, std::uint32_t backlog) {
  if (record.state == State::kIdle) {
    SKERRY_RETURN_IF_ERROR(Bind(record, {}));
  }
  if (record.state != State::kBound) {
    return OutOfTurn("listening");
  }
  if (!PortIsFree(record, record.route.local, /*may_share=*/false)) {
    return InUse(record.route.local);
  }
  record.reuse_address = false;
  record.room_in_backlog = backlog == 0 ? kMaxBacklog : std::min(backlog, kMaxBacklog);
  Enter(record, State::kListening);
  return {};
}

Record* Manager::FindListener(std::uint64_t service_id, const IpAddress& ip) {
  return FindIf([&](const Record& record) {
    const SocketAddress& local = record.route.local;
    return record.state == State::kListening && ServiceId(record.space, local.port) == service_id &&
           Covers(local.ip, record.one_family, ip);
  });
}

Result<void> Manager::ResolveAddress(Record& record, const SocketAddress& peer,
                                     std::chrono::milliseconds timeout) {
  if (record.state > State::kBound) {
    return OutOfTurn("resolving an address");
  }
  Route& route = record.route;
  const bool to_itself = IsUnspecified(peer.ip) || peer.ip == Loopback(peer.ip.is_ipv4());
  SKERRY_ASSIGN_OR_RETURN(
      const std::uint32_t index,
      internal::ChooseLocalAddress(
          port_.addresses, to_itself ? Loopback(peer.ip.is_ipv4()) : peer.ip, route.local_address));
  const IpAddress& own = port_.addresses[index].ip;
  if (record.state == State::kIdle) {
    SKERRY_RETURN_IF_ERROR(Bind(record, {own}));
  }
  route.local.ip = own;
  route.local_address = index;
  route.peer = {to_itself ? own : peer.ip, peer.port};
  Enter(record, State::kResolving,
        std::clamp<std::chrono::milliseconds>(timeout, {}, std::chrono::hours{1}));
  GoOnResolving(record);
  return {};
}

void Manager::GoOnResolving(Record& record) {
  Route& route = record.route;
  const Result<std::optional<MacAddress>> found =
      internal::IsGroup(route.peer.ip)
          ? std::optional(internal::GroupMac(route.peer.ip))
          : port_.lookup(route.local_address.value_or(0), route.peer.ip);
  if (!found) {
    Enter(record, State::kBound);
    Post(record, EventKind::kAddressError, -EHOSTUNREACH);
  } else if (const std::optional<MacAddress>& mac = *found) {
    route.next_hop = *mac;
    Enter(record, State::kResolved);
    Post(record, EventKind::kAddressResolved);
  } else {
    resolving_.push_back(record.local_id);
  }
}

Result<void> Manager::ResolveRoute(Record& record) {
  if (record.state != State::kResolved) {
    return OutOfTurn("resolving a route");
  }
  // Linux derives a connection's UDP source port from the label, so each gets another.
  record.route.flow_label = record.local_id >> 12;
  Enter(record, State::kRouted);
  Post(record, EventKind::kRouteResolved);
  return {};
}

}  // namespace skerry::cm
