#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <type_traits>
#include <vector>

#include "driver/internal/control_plane.h"
#include "driver/remote/members.h"
#include "driver/remote/wire.h"
#include "driver/result.h"

// What a client and a daemon say to each other. The daemon speaks first, with an answer that holds
// its Version. From then on it gives one answer to each request, and a client reads that before it
// asks again.
//
//   request: Version, the call's code, its arguments
//   answer:  true and the value, or false, an ErrorCode and a message
namespace skerry::remote {

inline constexpr std::uint16_t kProtocolVersion = 2;

struct Version {
  std::uint16_t protocol = kProtocolVersion;
  std::uint16_t abi = abi::kAbiVersion;  // Clients write the device's descriptors themselves.

  bool operator==(const Version&) const = default;
};

struct PortReport {
  std::string name;
  std::uint64_t frames_sent = 0;
  std::uint64_t bytes_sent = 0;
  std::uint64_t frames_received = 0;
  std::uint64_t bytes_received = 0;
  std::uint64_t frames_looped = 0;  // Within the NIC, so not among the others.
  std::int64_t busy_ns = 0;
};

// What the NICs have done since they started. Of a card, only frames are counted.
struct Report {
  bool simulated = true;
  std::int64_t simulated_ns = 0;
  std::vector<PortReport> ports;
};

void Members(Codec auto& codec, Version& value) { codec(value.protocol, value.abi); }

void Members(Codec auto& codec, PortReport& value) {
  auto& [name, frames_sent, bytes_sent, frames_received, bytes_received, frames_looped, busy_ns] =
      value;
  codec(name, frames_sent, bytes_sent, frames_received, bytes_received, frames_looped, busy_ns);
}

void Members(Codec auto& codec, Report& value) {
  codec(value.simulated, value.simulated_ns, value.ports);
}

// A call's code, with the types of its answer and its arguments.
template <typename Answer, typename... Arguments>
struct Call {
  std::uint32_t code;
};

namespace call {

using Index = std::uint32_t;
using Key = std::uint32_t;

inline constexpr Call<std::vector<DeviceListing>> kList{1};
inline constexpr Call<Report> kReport{2};
// Once for a connection. With the answer come the files of the LifePage and the DoorbellPage, and
// a socket for tokens: the daemon's say that an event waits, and the client's wake the daemon.
inline constexpr Call<internal::DeviceInfo, std::string> kOpen{3};

// The rest need an open device, and are those of ControlPlane. With an answer come the files of the
// rings that it grants, the send ring's first.
inline constexpr Call<Index> kCreateDomain{4};
inline constexpr Call<void, Index> kDestroyDomain{5};
inline constexpr Call<Key, internal::KeyRequest> kCreateKey{6};
inline constexpr Call<void, Key, internal::KeyRequest> kReplaceKey{7};
inline constexpr Call<void, Key, internal::IfBound> kDestroyKey{8};
inline constexpr Call<Key, Index, WindowType> kCreateWindow{9};
inline constexpr Call<void, Key> kUnbindWindow{10};
inline constexpr Call<void, Key> kDestroyWindow{11};
inline constexpr Call<Index, internal::CqRequest> kCreateCq{12};
inline constexpr Call<Index, Index, std::uint32_t, std::uint32_t> kResizeCq{13};
inline constexpr Call<void, Index> kDestroyCq{14};
inline constexpr Call<Index, internal::SrqRequest> kCreateSrq{15};
inline constexpr Call<void, Index, std::uint32_t> kSetSrqLimit{16};
inline constexpr Call<void, Index> kDestroySrq{17};
inline constexpr Call<Index, internal::QpShape> kReserveQpSlot{18};
inline constexpr Call<void, Index> kFreeQpSlot{19};
inline constexpr Call<QpNumber, Index, internal::QpRequest> kCreateQp{20};
inline constexpr Call<void, Index, QpState, QueuePairAttributes> kModifyQp{21};
inline constexpr Call<QpState, Index> kQueryQp{22};
inline constexpr Call<void, Index, IpAddress> kAttachQp{28};
inline constexpr Call<void, Index, IpAddress> kDetachQp{29};
inline constexpr Call<void, Index> kDestroyQp{23};
inline constexpr Call<std::uint64_t, std::uint32_t> kReadCounter{24};
inline constexpr Call<std::int64_t> kReadClock{25};
inline constexpr Call<bool> kLinkIsUp{32};
// Neither waits: the answer is empty while the question is open, or there is no event.
inline constexpr Call<std::optional<MacAddress>, IpAddress, Index> kLookup{26};
inline constexpr Call<std::optional<Event>> kTakeEvent{27};

}  // namespace call

template <typename Answer, typename... Arguments>
Writer EncodeRequest(Call<Answer, Arguments...> call,
                     const std::type_identity_t<Arguments>&... arguments) {
  Writer writer;
  writer(Version{}, call.code, arguments...);
  return writer;
}

template <typename Answer>
Writer EncodeAnswer(const Result<Answer>& answer) {
  Writer writer;
  writer(answer.ok());
  if (!answer.ok()) {
    writer(answer.error().code(), answer.error().message());
  } else if constexpr (!std::is_void_v<Answer>) {
    writer(*answer);
  }
  return writer;
}

template <typename Answer>
Result<Answer> DecodeAnswer(std::span<const std::byte> bytes) {
  Reader reader(bytes);
  bool ok = false;
  reader(ok);
  if (!ok) {
    ErrorCode code{};
    std::string message;
    if (reader(code, message); reader.finished()) {
      return Error(code, std::move(message));
    }
  } else if constexpr (std::is_void_v<Answer>) {
    if (reader.finished()) {
      return {};
    }
  } else {
    Answer answer{};
    if (reader(answer); reader.finished()) {
      return answer;
    }
  }
  return Error(ErrorCode::kDeviceFailure, "the daemon's answer makes no sense");
}

}  // namespace skerry::remote
