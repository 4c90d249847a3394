#include "driver/types.h"

#include <ostream>

#include "driver/internal/common.h"

namespace skerry {

using internal::Hex;

const char* ToString(QpState state) {
  switch (state) {
    case QpState::kReset:
      return "reset";
    case QpState::kInit:
      return "init";
    case QpState::kReadyToReceive:
      return "ready to receive";
    case QpState::kReadyToSend:
      return "ready to send";
    case QpState::kError:
      return "error";
    case QpState::kDraining:
      return "draining";
  }
  return "an unknown state";
}

const char* ToString(Service service) {
  switch (service) {
    case Service::kReliable:
      return "reliable";
    case Service::kUnreliable:
      return "unreliable";
    case Service::kDatagram:
      return "datagram";
    case Service::kRaw:
      return "raw";
  }
  return "an unknown service";
}

std::ostream& operator<<(std::ostream& out, QpNumber number) { return out << Hex(Raw(number), 6); }
std::ostream& operator<<(std::ostream& out, Psn psn) { return out << Hex(Raw(psn), 6); }
std::ostream& operator<<(std::ostream& out, LocalKey key) { return out << Hex(Raw(key), 8); }
std::ostream& operator<<(std::ostream& out, RemoteKey key) { return out << Hex(Raw(key), 8); }
std::ostream& operator<<(std::ostream& out, ObjectId id) { return out << '#' << Raw(id); }
std::ostream& operator<<(std::ostream& out, Mtu mtu) { return out << Raw(mtu); }
std::ostream& operator<<(std::ostream& out, QpState state) { return out << ToString(state); }
std::ostream& operator<<(std::ostream& out, Service service) { return out << ToString(service); }

}  // namespace skerry
