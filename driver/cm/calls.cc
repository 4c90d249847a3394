// What an owner does to a connection.
#include <algorithm>
#include <bit>

#include "driver/cm/manager.h"
#include "driver/cm/timing.h"
#include "driver/internal/common.h"
#include "driver/network/address_kinds.h"

namespace skerry::cm {
namespace {

constexpr std::uint32_t kMaxRetryCount = 7;
constexpr std::uint32_t kAckDelayCode = 15;

template <std::size_t kSize>
Bytes<kSize> Padded(const std::vector<std::uint8_t>& data) {
  Bytes<kSize> bytes{};
  std::copy_n(data.begin(), std::min(data.size(), kSize), bytes.begin());
  return bytes;
}

Result<void> CheckData(const std::vector<std::uint8_t>& data, std::size_t most) {
  return internal::CheckRange("the length of the private data", data.size(), 0, most);
}

Bytes<IpHeader::kBytes> IpHeaderOf(const Route& route) {
  return Encode(IpHeader{route.local.port, route.local.ip, route.peer.ip});
}

Req RequestOf(const Record& record, std::uint64_t guid, const Parameters& parameters,
              const CongestionTerms& terms) {
  const Route& route = record.route;
  return {.local_id = record.local_id,
          .service_id = ServiceId(record.space, route.peer.port),
          .guid = guid,
          .qpn = Raw(parameters.qpn),
          .responder_resources = parameters.responder_resources,
          .initiator_depth = parameters.initiator_depth,
          .remote_response_time = kResponseTimeCode,
          .transport =
              record.service == Service::kReliable ? Transport::kReliable : Transport::kUnreliable,
          .flow_control = parameters.flow_control,
          .psn = Raw(record.receive_psn),
          .local_response_time = kResponseTimeCode,
          .retry_count = record.retry_count,
          .mtu = static_cast<std::uint32_t>(std::bit_width(Raw(route.mtu) / Raw(Mtu::k256))),
          .rnr_retry_count = std::min(parameters.rnr_retry_count, kMaxRetryCount),
          .max_retries = kMaxRetries,
          .shared_receives = parameters.shared_receives,
          .local_gid = route.local.ip.gid(),
          .remote_gid = route.peer.ip.gid(),
          .flow_label = route.flow_label,
          .traffic_class = route.traffic_class,
          .hop_limit = route.hop_limit,
          .ack_timeout = route.ack_timeout,
          .ip_header = IpHeaderOf(route),
          .private_data = Padded<kConnectDataBytes>(parameters.private_data),
          .ece = EceOf(terms)};
}

Rep ReplyOf(const Record& record, std::uint64_t guid, const Parameters& parameters,
            const CongestionTerms& terms) {
  return {.local_id = record.local_id,
          .remote_id = record.remote_id.value_or(0),
          .qpn = Raw(parameters.qpn),
          .psn = Raw(record.receive_psn),
          .responder_resources = parameters.responder_resources,
          .initiator_depth = parameters.initiator_depth,
          .ack_delay = kAckDelayCode,
          .flow_control = parameters.flow_control,
          .rnr_retry_count = std::min(parameters.rnr_retry_count, kMaxRetryCount),
          .shared_receives = parameters.shared_receives,
          .guid = guid,
          .private_data = Padded<kAcceptDataBytes>(parameters.private_data),
          // A stranger would fail on options of another vendor than its own.
          .ece = record.remote_terms == CongestionTerms{} ? Ece{} : EceOf(terms)};
}

SidrRep AnswerOf(const Record& record, SidrRep::Status status,
                 const std::vector<std::uint8_t>& data) {
  const bool found = status == SidrRep::Status::kFound;
  return {.request_id = record.remote_id.value_or(0),
          .status = status,
          .qpn = Raw(record.qpn),
          .service_id = ServiceId(record.space, record.route.local.port),
          .qkey = found ? record.qkey : 0,
          .private_data = Padded<kAnswerDataBytes>(data)};
}

Subject SubjectIn(State state) {
  if (state == State::kRequestReceived) {
    return Subject::kRequest;
  }
  return state == State::kReplyReceived ? Subject::kReply : Subject::kOther;
}

}  // namespace

Result<void> Manager::CheckParameters(const Parameters& parameters, std::size_t data_bytes) const {
  using internal::CheckRange;
  SKERRY_RETURN_IF_ERROR(CheckRange("qpn", Raw(parameters.qpn), 0, internal::kMax24Bits));
  SKERRY_RETURN_IF_ERROR(
      CheckRange("responder_resources", parameters.responder_resources, 0, port_.max_reads));
  SKERRY_RETURN_IF_ERROR(
      CheckRange("initiator_depth", parameters.initiator_depth, 0, port_.max_reads));
  return CheckData(parameters.private_data, data_bytes);
}

Result<void> Manager::Connect(Record& record, const Parameters& parameters) {
  if (record.state != State::kRouted) {
    return OutOfTurn("connecting");
  }
  if (internal::IsGroup(record.route.peer.ip)) {
    return Error(ErrorCode::kInvalidArgument, "the peer is a group, which takes no connection");
  }
  Message message{record.transaction};
  if (record.is_datagram()) {
    SKERRY_RETURN_IF_ERROR(CheckData(parameters.private_data, kLookupDataBytes));
    message.body = SidrReq{.request_id = record.local_id,
                           .service_id = ServiceId(record.space, record.route.peer.port),
                           .ip_header = IpHeaderOf(record.route),
                           .private_data = Padded<kLookupDataBytes>(parameters.private_data)};
  } else {
    SKERRY_RETURN_IF_ERROR(CheckParameters(parameters, kConnectDataBytes));
    record.qpn = parameters.qpn;
    record.reads_in = parameters.responder_resources;
    record.reads_out = parameters.initiator_depth;
    record.retry_count = std::min(parameters.retry_count, kMaxRetryCount);
    message.body = RequestOf(record, guid_, parameters, port_.proposal());
  }
  SendUntilAnswered(record, State::kRequestSent, Encode(message));
  return {};
}

Result<void> Manager::Establish(Record& record) {
  if (record.state != State::kReplyReceived) {
    return OutOfTurn("establishing");
  }
  Enter(record, State::kEstablished);
  Send(record, Encode({record.transaction, Rtu{record.local_id, record.remote_id.value_or(0)}}));
  return {};
}

Result<void> Manager::Accept(Record& record, const Parameters& parameters) {
  if (record.state != State::kRequestReceived) {
    return OutOfTurn("accepting");
  }
  if (record.is_datagram()) {
    SKERRY_RETURN_IF_ERROR(CheckParameters(
        {.qpn = parameters.qpn, .private_data = parameters.private_data}, kAnswerDataBytes));
    record.qpn = parameters.qpn;
    record.qkey = parameters.qkey != 0 ? parameters.qkey : kDatagramQkey;
    SayLastWord(record, {record.transaction,
                         AnswerOf(record, SidrRep::Status::kFound, parameters.private_data)});
    return {};
  }
  SKERRY_RETURN_IF_ERROR(CheckParameters(parameters, kAcceptDataBytes));
  record.qpn = parameters.qpn;
  record.reads_in = parameters.responder_resources;
  record.reads_out = parameters.initiator_depth;
  SendUntilAnswered(
      record, State::kReplySent,
      Encode({record.transaction, ReplyOf(record, guid_, parameters, port_.proposal())}));
  return {};
}

Result<void> Manager::Reject(Record& record, Reason reason, const std::vector<std::uint8_t>& data) {
  if (record.state != State::kRequestReceived && record.state != State::kReplyReceived) {
    return OutOfTurn("rejecting");
  }
  SKERRY_RETURN_IF_ERROR(
      CheckData(data, record.is_datagram() ? kAnswerDataBytes : kRejectDataBytes));
  Refuse(record, reason, data);
  return {};
}

void Manager::Refuse(Record& record, Reason reason, const std::vector<std::uint8_t>& data) {
  if (record.is_datagram()) {
    return SayLastWord(record,
                       {record.transaction, AnswerOf(record, SidrRep::Status::kRejected, data)});
  }
  Rej rej{.local_id = record.local_id,
          .remote_id = record.remote_id.value_or(0),
          .subject = SubjectIn(record.state),
          .reason = reason,
          .private_data = Padded<kRejectDataBytes>(data)};
  if (reason == Reason::kTimeout) {
    rej.detail_bytes = sizeof guid_;
    rej.detail = guid_;
  }
  SayLastWord(record, {record.transaction, rej});
}

void Manager::SayLastWord(Record& record, const Message& message) {
  Enter(record, State::kTimeWait, kTimeWait);
  Send(record, record.last_word.emplace(Encode(message)));
}

Result<void> Manager::Notify(Record& record) {
  if (record.state == State::kEstablished) {
    return Error(ErrorCode::kBusy, "the connection is established already");
  }
  if (record.state != State::kReplySent) {
    return OutOfTurn("a notice of traffic");
  }
  Enter(record, State::kEstablished);
  Post(record, EventKind::kEstablished);
  return {};
}

void Manager::NoticeTraffic(QpNumber qpn) {
  if (Record* record =
          FindIf([qpn](const Record& r) { return r.state == State::kReplySent && r.qpn == qpn; })) {
    (void)Notify(*record);
  }
}

Result<void> Manager::Disconnect(Record& record) {
  if (record.state < State::kRequestSent) {
    return OutOfTurn("disconnecting");
  }
  if (record.state == State::kEstablished || record.state == State::kReplySent) {
    BeginDisconnect(record);
  } else if (record.state == State::kDisconnectReceived) {
    Enter(record, State::kTimeWait, kTimeWait);
  }
  return {};
}

void Manager::BeginDisconnect(Record& record) {
  const Dreq dreq{record.local_id, record.remote_id.value_or(0), Raw(record.remote_qpn)};
  const std::uint64_t new_transaction = std::uint64_t{1} << 32 | record.local_id;
  SendUntilAnswered(record, State::kDisconnectSent, Encode({new_transaction, dreq}));
}

void Manager::EndDisconnect(Record& record, std::int32_t status) {
  if (record.state == State::kDisconnectSent) {
    Enter(record, State::kTimeWait, kTimeWait);
  } else {
    Enter(record, State::kDisconnectReceived);
  }
  record.disconnected = true;
  Post(record, EventKind::kDisconnected, status);
}

Result<QueuePairAttributes> Manager::QpAttributes(Record& record, QpState state) const {
  if (state != QpState::kInit && state != QpState::kReadyToReceive &&
      state != QpState::kReadyToSend) {
    return Error(ErrorCode::kInvalidArgument, "state is none that a connection leads to");
  }
  const Route& route = record.route;
  if (record.is_datagram()) {
    return QueuePairAttributes{.connection{.mtu = route.mtu, .qkey = record.qkey}};
  }
  if (state != QpState::kInit && !record.remote_id) {
    return OutOfTurn("a queue pair to be connected yet");
  }
  return QueuePairAttributes{
      .peer{.mac = route.next_hop,
            .ip = route.peer.ip,
            .qpn = record.remote_qpn,
            .psn = record.receive_psn,
            .congestion = record.remote_terms},
      .send_psn = record.send_psn,
      .connection{.mtu = route.mtu,
                  .timeout = route.ack_timeout,
                  .retry_count = record.retry_count,
                  .rnr_retry = record.rnr_retry,
                  .min_rnr_timer = 0,  // The longest, as Linux has it.
                  .max_reads_out = std::min(record.reads_out, port_.max_reads),
                  .max_reads_in = std::min(record.reads_in, port_.max_reads),
                  .remote_read = record.reads_in != 0,
                  .remote_atomic = record.reads_in != 0,
                  .local_address = route.local_address,
                  .traffic_class = route.traffic_class,
                  .hop_limit = route.hop_limit,
                  .flow_label = route.flow_label}};
}

}  // namespace skerry::cm
