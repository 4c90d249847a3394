#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "driver/congestion.h"
#include "driver/remote/protocol.h"

// The part of the protocol that carries a CongestionPlane.
namespace skerry::remote {

void Members(Codec auto& codec, AlgorithmParameter& value) {
  auto& [name, description, now, default_value, least, most] = value;
  codec(name, description, now, default_value, least, most);
}

void Members(Codec auto& codec, AlgorithmCounter& value) {
  auto& [name, description, count] = value;
  codec(name, description, count);
}

void Members(Codec auto& codec, Algorithm& value) {
  auto& [slot, name, description, parameters, counters, fault] = value;
  codec(slot, name, description, parameters, counters, fault);
}

template <Codec Way>
void Members(Way& codec, PortOptions& value) {
  auto& [ecn, cnps, cnp_interval, cnp_dscp, pause_obeyed, pause_sent] = value;
  std::int64_t interval_ns = cnp_interval.count();
  codec(ecn, cnps, interval_ns, cnp_dscp, pause_obeyed, pause_sent);
  if constexpr (std::is_same_v<Way, Reader>) {
    cnp_interval = std::chrono::nanoseconds{interval_ns};
  }
}

void Members(Codec auto& codec, CongestionState& value) {
  auto& [has_core, default_slot, port, algorithms] = value;
  codec(has_core, default_slot, port, algorithms);
}

void Members(Codec auto& codec, ParameterSetting& value) {
  auto& [name, number] = value;
  codec(name, number);
}

namespace congestion_call {

using Bytes = std::vector<std::byte>;
using Slot = std::uint32_t;

inline constexpr Call<CongestionTerms> kProposal{150};

// The calls behind these may not fit a message. So the request goes in pieces, each with its
// offset, kRun carries it out and gives the answer's size, and that comes back in pieces too.
inline constexpr std::size_t kPieceBytes = 4096;
inline constexpr Call<void, std::uint32_t, Bytes> kPutPiece{151};
inline constexpr Call<std::uint32_t> kRun{152};
inline constexpr Call<Bytes, std::uint32_t> kGetPiece{153};

inline constexpr Call<Slot, Bytes, std::optional<Slot>> kLoad{160};
inline constexpr Call<void, Slot> kUnload{161};
inline constexpr Call<void, Slot> kSetDefault{162};
inline constexpr Call<CongestionState> kQuery{163};
inline constexpr Call<Algorithm, Slot> kDescribe{164};
inline constexpr Call<void, Slot, std::vector<ParameterSetting>> kSetParameters{165};
inline constexpr Call<void, PortOptions> kSetPort{166};
inline constexpr Call<void, Slot> kClearCounters{167};

}  // namespace congestion_call
}  // namespace skerry::remote
