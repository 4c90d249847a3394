// Ids, their events and their timers. The rest of Manager is in addresses.cc, calls.cc and
// arrivals.cc.
#include "driver/cm/manager.h"

#include <algorithm>
#include <cerrno>
#include <string>
#include <utility>

#include "driver/cm/timing.h"
#include "driver/internal/common.h"

namespace skerry::cm {
namespace {

// The node GUID that verbs reports.
std::uint64_t GuidOf(const MacAddress& mac) {
  const IpAddress link_local = IpAddress::LinkLocal(mac);
  return AsNumber(std::span(link_local.gid()).last(sizeof(std::uint64_t)));
}

// Scatters serial numbers, so that those of one run say little of another's. One to one.
std::uint32_t CommunicationId(Id id, std::uint32_t seed) {
  return (static_cast<std::uint32_t>(id) + seed) * 0x9E37'79B1;
}

bool Fits(PortSpace space, Service service) {
  const bool connected = service == Service::kReliable || service == Service::kUnreliable;
  const bool datagram = service == Service::kDatagram;
  return (space == PortSpace::kTcp && connected) || (space == PortSpace::kUdp && datagram) ||
         (space == PortSpace::kIb && (connected || datagram));
}

}  // namespace

Manager::Manager(Port port, std::uint32_t seed)
    : port_(std::move(port)), guid_(GuidOf(port_.mac)), seed_(seed), next_port_(seed) {}

Error Manager::OutOfTurn(const char* call) {
  return {ErrorCode::kWrongState, std::string("the id's state does not allow ") + call};
}

Owner Manager::AddOwner() { return owners_.try_emplace(Owner{++last_serial_}).first->first; }

void Manager::RemoveOwner(Owner owner) {
  owners_.at(owner).events.clear();
  std::vector<Id> ids;
  for (const auto& [local_id, record] : records_) {
    if (record.owner == owner) {
      ids.push_back(record.id);
    }
  }
  for (const Id id : ids) {
    if (const Result<Record*> record = Find(owner, id)) {
      (void)Destroy(**record);
    }
  }
  owners_.erase(owner);
}

Result<Record*> Manager::Find(Owner owner, Id id) {
  const auto found = records_.find(CommunicationId(id, seed_));
  if (found == records_.end() || found->second.id != id || found->second.owner != owner) {
    return Error(ErrorCode::kNotFound, "there is no such connection id");
  }
  return &found->second;
}

Record* Manager::FindIf(const std::function<bool(const Record&)>& wanted) {
  for (auto& [local_id, record] : records_) {
    if (wanted(record)) {
      return &record;
    }
  }
  return nullptr;
}

Result<Record*> Manager::NewRecord(Owner owner, PortSpace space, Service service) {
  std::size_t& owned = owners_.at(owner).ids;
  if (records_.size() >= kMaxIds || owned >= kMaxIdsOfAnOwner) {
    return Error(ErrorCode::kTableFull, "no connection id is free");
  }
  ++owned;
  Id id{};
  std::uint32_t local_id = 0;
  while (local_id == 0 || records_.contains(local_id)) {
    id = Id{++last_serial_};
    local_id = CommunicationId(id, seed_);
  }
  return &(records_[local_id] = {.id = id,
                                 .owner = owner,
                                 .space = space,
                                 .service = service,
                                 .route{.mtu = port_.mtu, .ack_timeout = kAckTimeoutCode},
                                 .local_id = local_id,
                                 .transaction = local_id,
                                 .receive_psn = Psn{local_id >> 8}});
}

Result<Id> Manager::Create(Owner owner, PortSpace space, Service service) {
  if (!Fits(space, service)) {
    return Error(ErrorCode::kInvalidArgument, "the port space does not go with the service");
  }
  SKERRY_ASSIGN_OR_RETURN(const Record* record, NewRecord(owner, space, service));
  return record->id;
}

Result<void> Manager::Destroy(Record& record) {
  OwnerRecord& owner = owners_.at(std::exchange(record.owner, Owner::kNobody));
  --owner.ids;
  std::erase_if(owner.events, [&](const Event& event) { return event.id == record.id; });
  record.holds_port = false;
  record.listener = {};
  switch (record.state) {
    case State::kListening:
      while (Record* unseen = FindIf([&](const Record& r) { return r.listener == record.id; })) {
        (void)Destroy(*unseen);
      }
      break;
    case State::kRequestSent:
      if (!record.is_datagram()) {
        Refuse(record, Reason::kTimeout);
      }
      break;
    case State::kRequestReceived:
    case State::kReplySent:
    case State::kReplyReceived:
      Refuse(record, Reason::kConsumer);
      break;
    case State::kEstablished:
    case State::kDisconnectReceived:
      return Disconnect(record);
    default:
      break;
  }
  if (record.state != State::kDisconnectSent && record.state != State::kTimeWait) {
    records_.erase(std::uint32_t{record.local_id});
  }
  return {};
}

void Manager::Post(Record& record, EventKind kind, std::int32_t status, Parameters parameters) {
  if (record.owner == Owner::kNobody) {
    return;
  }
  std::deque<Event>& events = owners_.at(record.owner).events;
  if (kind == EventKind::kAddressError) {  // The only kind that an id can raise again.
    std::erase_if(events, [&](const Event& old) { return old.id == record.id; });
  }
  events.push_back({.kind = kind,
                    .id = record.id,
                    .listener = kind == EventKind::kConnectRequest ? record.listener : Id{},
                    .status = status,
                    .service = record.service,
                    .parameters = std::move(parameters),
                    .route = record.route});
}

std::optional<Event> Manager::TakeEvent(Owner owner) {
  std::deque<Event>& events = owners_.at(owner).events;
  if (events.empty()) {
    return std::nullopt;
  }
  Event event = std::move(events.front());
  events.pop_front();
  if (event.kind == EventKind::kConnectRequest) {
    ++Find(owner, event.listener).value()->room_in_backlog;
    Find(owner, event.id).value()->listener = {};
  }
  return event;
}

void Manager::Send(const Path& path, const Mad& mad) {
  if (departures_.size() < kMaxDepartures) {
    departures_.push_back({path, mad});
  } else {
    ++counters_.dropped;
  }
}

void Manager::Send(const Record& record, const Mad& mad) {
  const Route& route = record.route;
  Send({.mac = route.next_hop,
        .ip = route.peer.ip,
        .local_address = route.local_address,
        .traffic_class = route.traffic_class,
        .flow_label = route.flow_label},
       mad);
}

std::optional<Datagram> Manager::TakeDatagram() {
  if (departures_.empty()) {
    return std::nullopt;
  }
  const Datagram datagram = departures_.front();
  departures_.pop_front();
  ++counters_.sent;
  return datagram;
}

void Manager::SendUntilAnswered(Record& record, State state, const Mad& mad) {
  Enter(record, state, kPatience);
  record.unanswered = mad;
  record.first_sent = now_;
  record.resend_at = now_ + kResendInterval;
  next_deadline_ = std::min(next_deadline_, record.resend_at);
  Send(record, mad);
}

void Manager::Enter(Record& record, State state, std::optional<BusTime> limit) {
  record.state = state;
  record.resend_at = BusTime::max();
  record.state_ends = limit ? internal::DeadlineAfter(now_, *limit) : BusTime::max();
  next_deadline_ = std::min(next_deadline_, record.state_ends);
}

void Manager::Advance(BusTime now) {
  now_ = now;
  HandleArrivals();
  for (const std::uint32_t local_id : std::exchange(resolving_, {})) {
    if (const auto found = records_.find(local_id);
        found != records_.end() && found->second.state == State::kResolving) {
      GoOnResolving(found->second);
    }
  }
  if (now_ >= next_deadline_) {
    RunTimers();
  }
}

void Manager::RunTimers() {
  next_deadline_ = BusTime::max();
  for (auto& [local_id, record] : records_) {
    if (now_ >= record.state_ends) {
      TimeOut(record);
    } else if (now_ >= record.resend_at) {
      record.resend_at = now_ + kResendInterval;
      ++counters_.resent;
      Send(record, record.unanswered);
    }
    next_deadline_ = std::min({next_deadline_, record.resend_at, record.state_ends});
  }
  std::erase_if(records_, [](const auto& entry) {
    return entry.second.state == State::kClosed && entry.second.owner == Owner::kNobody;
  });
}

void Manager::TimeOut(Record& record) {
  switch (record.state) {
    case State::kResolving:
      std::erase(resolving_, record.local_id);
      Enter(record, State::kBound);
      return Post(record, EventKind::kAddressError, -ETIMEDOUT);
    case State::kRequestSent:
    case State::kReplySent:
      if (record.is_datagram()) {
        Enter(record, State::kClosed);
      } else {
        Refuse(record, Reason::kTimeout);
      }
      return Post(record, EventKind::kUnreachable, -ETIMEDOUT);
    case State::kDisconnectSent:
      return EndDisconnect(record, -ETIMEDOUT);
    default:
      Enter(record, State::kClosed);
      if (record.disconnected) {
        Post(record, EventKind::kTimeWaitExit);
      }
  }
}

}  // namespace skerry::cm
