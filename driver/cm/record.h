#pragma once

#include <cstdint>
#include <optional>

#include "driver/bus.h"
#include "driver/cm/connections.h"
#include "driver/cm/messages.h"

namespace skerry::cm {

enum class Owner : std::uint64_t { kNobody };

// In the order in which an id goes through them. A datagram id ends after its request.
enum class State {
  kIdle,
  kBound,
  kListening,
  kResolving,
  kResolved,
  kRouted,
  kRequestSent,
  kRequestReceived,
  kReplySent,
  kReplyReceived,
  kEstablished,
  kDisconnectSent,
  kDisconnectReceived,  // And answered. The owner has yet to call Disconnect.
  kTimeWait,
  kClosed,
};

// All that is kept of an id. It outlives its owner's interest for as long as the peer may need it.
struct Record {
  Id id{};
  Owner owner = Owner::kNobody;
  PortSpace space = PortSpace::kTcp;
  Service service = Service::kReliable;
  State state = State::kIdle;
  Route route{};

  bool holds_port = false;  // Not an id that a request made: its port is the listener's.
  bool reuse_address = false;
  bool one_family = false;
  std::optional<std::uint32_t> traffic_class{};
  std::optional<std::uint32_t> ack_timeout{};

  std::uint32_t room_in_backlog = 0;
  Id listener{};  // Until the owner has taken the event of this id's request.

  bool passive = false;
  std::uint32_t local_id = 0;
  std::optional<std::uint32_t> remote_id{};
  std::uint64_t transaction = 0;
  std::uint64_t remote_guid = 0;

  QpNumber qpn{};
  QpNumber remote_qpn{};
  Psn receive_psn{};
  Psn send_psn{};
  std::uint32_t qkey = kDatagramQkey;
  std::uint32_t reads_in = 0;
  std::uint32_t reads_out = 0;
  std::uint32_t retry_count = 0;
  std::uint32_t rnr_retry = 0;
  CongestionTerms remote_terms{};

  Mad unanswered{};                // What is resent until `resend_at` is never.
  std::optional<Mad> last_word{};  // A REJ or SIDR_REP, for whatever the peer repeats.
  bool disconnected = false;
  BusTime first_sent{};
  BusTime resend_at = BusTime::max();
  BusTime state_ends = BusTime::max();

  bool is_datagram() const { return service == Service::kDatagram; }
};

}  // namespace skerry::cm
