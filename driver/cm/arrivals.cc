// What each message does. Any may be a duplicate, or a stranger's.
#include <algorithm>
#include <utility>

#include "driver/cm/manager.h"
#include "driver/cm/timing.h"
#include "driver/internal/common.h"
#include "driver/network/address_kinds.h"

namespace skerry::cm {
namespace {

constexpr std::uint32_t kLargestMtuCode = 5;
constexpr BusTime kListenerGrace = kPatience / 2;

constexpr Mtu MtuOf(std::uint32_t code) { return Mtu{Raw(Mtu::k256) << (code - 1)}; }

bool IsWith(const Record& record, const Path& from) {
  return record.route.peer.ip == from.ip && record.route.local_address == from.local_address;
}

template <typename Body>
std::vector<std::uint8_t> DataOf(const Body& body) {
  return {body.private_data.begin(), body.private_data.end()};
}

// Takes over what a REQ or a REP says of the other end, and gives it as the owner sees it.
template <typename Body>
Parameters Adopt(Record& record, const Body& body) {
  record.remote_id = body.local_id;
  record.remote_guid = body.guid;
  record.remote_qpn = QpNumber{body.qpn};
  record.send_psn = Psn{body.psn};
  record.reads_in = body.initiator_depth;
  record.reads_out = body.responder_resources;
  record.rnr_retry = body.rnr_retry_count;
  record.remote_terms = TermsOf(body.ece);
  return {.qpn = record.remote_qpn,
          .responder_resources = record.reads_in,
          .initiator_depth = record.reads_out,
          .retry_count = record.passive ? record.retry_count : 0,
          .rnr_retry_count = record.rnr_retry,
          .flow_control = body.flow_control,
          .shared_receives = body.shared_receives,
          .private_data = DataOf(body)};
}

// Gives the record's request again, as another transaction.
Mad HalveMtu(Record& record) {
  record.route.mtu = Mtu{Raw(record.route.mtu) / 2};
  record.transaction += std::uint64_t{1} << 40;
  Req req = std::get<Req>(Decode(record.unanswered).value_or(Message()).body);
  --req.mtu;
  return Encode({record.transaction, req});
}

std::optional<Reason> FaultOf(const Req& req, const Record* listener, const Path& from,
                              const Port& port) {
  if (listener == nullptr) {
    return Reason::kInvalidServiceId;
  }
  const Transport transport =
      listener->service == Service::kReliable ? Transport::kReliable : Transport::kUnreliable;
  if (listener->is_datagram() || req.transport != transport) {
    return Reason::kInvalidTransport;
  }
  if (req.local_gid != from.ip.gid() ||
      req.remote_gid != port.addresses[from.local_address.value_or(0)].ip.gid()) {
    return Reason::kInvalidGid;
  }
  if (req.mtu == 0 || req.mtu > kLargestMtuCode || MtuOf(req.mtu) > port.mtu) {
    return Reason::kInvalidMtu;
  }
  return std::nullopt;
}

}  // namespace

void Manager::Receive(std::uint32_t local_address, const IpAddress& sender,
                      std::span<const std::uint8_t> bytes) {
  ++counters_.received;
  const std::optional<Message> message = Decode(bytes);
  if (!message || local_address >= port_.addresses.size() || !internal::IsUnicast(sender)) {
    ++counters_.malformed;
    return;
  }
  arrivals_.push_back({{.ip = sender, .local_address = local_address}, *message});
}

// A completion does not give the sender's MAC address, so a message waits here until that is known.
void Manager::HandleArrivals() {
  if (arrivals_.empty()) {
    return;
  }
  for (Arrival& arrival : std::exchange(arrivals_, {})) {
    const auto found = port_.lookup(arrival.from.local_address.value_or(0), arrival.from.ip);
    if (!found) {
      ++counters_.dropped;
    } else if (const std::optional<MacAddress>& mac = *found) {
      arrival.from.mac = *mac;
      std::visit([&](const auto& body) { this->Handle(arrival, body); }, arrival.message.body);
    } else {
      arrivals_.push_back(arrival);
    }
  }
  for (; arrivals_.size() > kMaxArrivals; arrivals_.pop_front()) {
    ++counters_.dropped;
  }
}

Record* Manager::FindByLocalId(const Path& from, std::uint32_t local_id) {
  const auto found = records_.find(local_id);
  const bool known = found != records_.end() && found->second.state >= State::kRequestSent &&
                     IsWith(found->second, from);
  return known ? &found->second : nullptr;
}

// Any remote id will do for a connection that has not heard its peer's yet.
Record* Manager::FindConnection(const Path& from, std::uint32_t local_id, std::uint32_t remote_id) {
  Record* record = FindByLocalId(from, local_id);
  const bool known = record != nullptr && !record->is_datagram() &&
                     record->remote_id.value_or(remote_id) == remote_id;
  return known ? record : nullptr;
}

Record* Manager::FindRequest(const Path& from, std::uint32_t remote_id, bool datagram) {
  return FindIf([&](const Record& record) {
    return record.passive && record.remote_id == remote_id && record.is_datagram() == datagram &&
           IsWith(record, from);
  });
}

// Null if there is no room. The peer hears nothing then, and so asks again.
Record* Manager::Admit(Record& listener, const Arrival& arrival, std::uint32_t remote_id,
                       std::uint16_t remote_port) {
  const Result<Record*> made = listener.room_in_backlog > 0
                                   ? NewRecord(listener.owner, listener.space, listener.service)
                                   : OutOfTurn("another request");
  if (!made) {
    ++counters_.dropped;
    return nullptr;
  }
  --listener.room_in_backlog;
  const Path& from = arrival.from;
  Record& record = **made;
  record.listener = listener.id;
  record.passive = true;
  record.remote_id = remote_id;
  record.transaction = arrival.message.transaction;
  record.route.local = {port_.addresses[from.local_address.value_or(0)].ip,
                        listener.route.local.port};
  record.route.peer = {from.ip, remote_port};
  record.route.local_address = from.local_address;
  record.route.next_hop = from.mac;
  record.route.traffic_class = listener.route.traffic_class;
  Enter(record, State::kRequestReceived);
  return &record;
}

// A peer that offers a queue pair which is connected here has forgotten that connection.
bool Manager::EndStaleConnection(std::uint64_t guid, QpNumber qpn) {
  Record* stale = FindIf([&](const Record& record) {
    return record.state >= State::kRequestReceived && record.state <= State::kEstablished &&
           !record.is_datagram() && record.remote_guid == guid && record.remote_qpn == qpn;
  });
  if (stale == nullptr) {
    return false;
  }
  if (stale->state == State::kEstablished) {
    BeginDisconnect(*stale);
  } else {
    Refuse(*stale, Reason::kStaleConnection);
    Post(*stale, EventKind::kRejected, static_cast<std::int32_t>(Reason::kStaleConnection));
  }
  return true;
}

void Manager::AnswerRepeatedRequest(Record& record) {
  const std::uint32_t remote_id = record.remote_id.value_or(0);
  if (record.last_word) {
    Send(record, *record.last_word);
  } else if (record.state == State::kRequestReceived && !record.is_datagram()) {
    Send(record, Encode({record.transaction,
                         Mra{record.local_id, remote_id, Subject::kRequest, kServiceTimeCode}}));
  } else if (record.state == State::kReplySent) {
    Send(record, record.unanswered);
  } else if (record.state >= State::kTimeWait) {
    Send(record, Encode({record.transaction, Rej{.local_id = record.local_id,
                                                 .remote_id = remote_id,
                                                 .reason = Reason::kStaleConnection}}));
  }
}

void Manager::Handle(const Arrival& arrival, const Req& req) {
  const Path& from = arrival.from;
  if (Record* known = FindRequest(from, req.local_id, /*datagram=*/false)) {
    return AnswerRepeatedRequest(*known);
  }
  Record* listener =
      FindListener(req.service_id, port_.addresses[from.local_address.value_or(0)].ip);
  const std::optional<IpHeader> header = DecodeIpHeader(req.ip_header);
  if (listener != nullptr && !header) {
    ++counters_.malformed;
    return;
  }
  std::optional<Reason> fault = FaultOf(req, listener, from, port_);
  if (!fault && EndStaleConnection(req.guid, QpNumber{req.qpn})) {
    fault = Reason::kStaleConnection;
  }
  if (fault) {
    return Send(from, Encode({arrival.message.transaction,
                              Rej{.remote_id = req.local_id, .reason = *fault}}));
  }
  if (Record* record = Admit(*listener, arrival, req.local_id, header->source_port)) {
    Route& route = record->route;
    route.mtu = MtuOf(req.mtu);
    route.traffic_class = listener->traffic_class.value_or(req.traffic_class);
    route.flow_label = req.flow_label;
    route.ack_timeout = listener->ack_timeout.value_or(req.ack_timeout);
    record->retry_count = req.retry_count;
    Post(*record, EventKind::kConnectRequest, 0, Adopt(*record, req));
  }
}

void Manager::Handle(const Arrival& arrival, const Mra& mra) {
  Record* record = FindConnection(arrival.from, mra.remote_id, mra.local_id);
  if (record != nullptr &&
      ((mra.subject == Subject::kRequest && record->state == State::kRequestSent) ||
       (mra.subject == Subject::kReply && record->state == State::kReplySent))) {
    // The resending goes on, or a REJ that is lost would cost all this time.
    const BusTime asked = now_ + TimeOf(mra.service_time);
    record->state_ends =
        std::min(std::max(record->state_ends, asked), record->first_sent + kLongestWait);
  }
}

void Manager::Handle(const Arrival& arrival, const Rej& rej) {
  Record* record = rej.remote_id != 0 ? FindConnection(arrival.from, rej.remote_id, rej.local_id)
                                      : FindRequest(arrival.from, rej.local_id, /*datagram=*/false);
  if (record == nullptr || record->state >= State::kDisconnectReceived) {
    return;
  }
  if (rej.reason == Reason::kInvalidMtu && !record->passive) {
    if (arrival.message.transaction != record->transaction) {
      return;  // It answers an offer that has been bettered.
    }
    if (record->state == State::kRequestSent && record->route.mtu > Mtu::k256) {
      return SendUntilAnswered(*record, State::kRequestSent, HalveMtu(*record));
    }
  }
  // perftest's server tells its client to go on, over their first connection, and only then listens
  // for the second. An emulated server loses that race, so the request is repeated for a while.
  if (rej.reason == Reason::kInvalidServiceId && record->state == State::kRequestSent &&
      now_ < record->first_sent + kListenerGrace && FindIf([record](const Record& other) {
        return other.state == State::kEstablished && other.owner == record->owner &&
               other.route.peer == record->route.peer;
      })) {
    return;
  }
  if (record->state == State::kDisconnectSent) {
    return EndDisconnect(*record, 0);
  }
  Enter(*record, State::kTimeWait, kTimeWait);
  Post(*record, EventKind::kRejected, static_cast<std::int32_t>(rej.reason),
       {.private_data = DataOf(rej)});
}

void Manager::Handle(const Arrival& arrival, const Rep& rep) {
  const std::uint64_t transaction = arrival.message.transaction;
  Record* record = FindConnection(arrival.from, rep.remote_id, rep.local_id);
  Rej rej{rep.remote_id, rep.local_id, Subject::kReply, 0, Reason::kInvalidId};
  if (record == nullptr || record->passive) {
    return Send(arrival.from, Encode({transaction, rej}));
  }
  switch (record->state) {
    case State::kRequestSent:
      if (EndStaleConnection(rep.guid, QpNumber{rep.qpn})) {
        rej.reason = Reason::kStaleConnection;
        SayLastWord(*record, {transaction, rej});
        return Post(*record, EventKind::kRejected, static_cast<std::int32_t>(rej.reason));
      }
      Enter(*record, State::kReplyReceived);
      return Post(*record, EventKind::kConnectResponse, 0, Adopt(*record, rep));
    case State::kReplyReceived:
      return Send(*record, Encode({transaction, Mra{rep.remote_id, rep.local_id, Subject::kReply,
                                                    kServiceTimeCode}}));
    case State::kEstablished:
    case State::kDisconnectSent:
      return Send(*record, Encode({transaction, Rtu{rep.remote_id, rep.local_id}}));
    default:
      return Send(*record, record->last_word.value_or(Encode({transaction, rej})));
  }
}

void Manager::Handle(const Arrival& arrival, const Rtu& rtu) {
  if (Record* record = FindConnection(arrival.from, rtu.remote_id, rtu.local_id)) {
    (void)Notify(*record);
  }
}

// It is answered at once, and also for a connection that is forgotten.
void Manager::Handle(const Arrival& arrival, const Dreq& dreq) {
  Record* record = FindConnection(arrival.from, dreq.remote_id, dreq.local_id);
  if (record != nullptr && record->state >= State::kReplySent &&
      record->state <= State::kDisconnectSent) {
    if (dreq.remote_qpn != Raw(record->qpn)) {
      ++counters_.malformed;
      return;
    }
    (void)Notify(*record);  // The RTU may have been lost.
    EndDisconnect(*record, 0);
  }
  Send(arrival.from, Encode({arrival.message.transaction, Drep{dreq.remote_id, dreq.local_id}}));
}

void Manager::Handle(const Arrival& arrival, const Drep& drep) {
  Record* record = FindConnection(arrival.from, drep.remote_id, drep.local_id);
  if (record != nullptr && record->state == State::kDisconnectSent) {
    EndDisconnect(*record, 0);
  }
}

void Manager::Handle(const Arrival& arrival, const SidrReq& req) {
  const Path& from = arrival.from;
  if (Record* known = FindRequest(from, req.request_id, /*datagram=*/true)) {
    return AnswerRepeatedRequest(*known);
  }
  Record* listener =
      FindListener(req.service_id, port_.addresses[from.local_address.value_or(0)].ip);
  if (listener == nullptr || !listener->is_datagram()) {
    return Send(from,
                Encode({arrival.message.transaction, SidrRep{.request_id = req.request_id,
                                                             .status = SidrRep::Status::kNoService,
                                                             .service_id = req.service_id}}));
  }
  const std::optional<IpHeader> header = DecodeIpHeader(req.ip_header);
  if (!header) {
    ++counters_.malformed;
  } else if (Record* record = Admit(*listener, arrival, req.request_id, header->source_port)) {
    Post(*record, EventKind::kConnectRequest, 0, {.private_data = DataOf(req)});
  }
}

void Manager::Handle(const Arrival& arrival, const SidrRep& rep) {
  Record* record = FindByLocalId(arrival.from, rep.request_id);
  if (record == nullptr || !record->is_datagram() || record->state != State::kRequestSent) {
    return;
  }
  Enter(*record, State::kClosed);
  Post(*record,
       rep.status == SidrRep::Status::kFound ? EventKind::kEstablished : EventKind::kUnreachable,
       static_cast<std::int32_t>(rep.status),
       {.qpn = QpNumber{rep.qpn}, .qkey = rep.qkey, .private_data = DataOf(rep)});
}

}  // namespace skerry::cm
