// Rate limits, and how a verbs queue pair learns what its peer proposes for congestion control.

#pragma once

#include <infiniband/verbs.h>

#include <cstdint>
#include <optional>

#include "driver/device.h"
#include "driver/endpoint.h"

namespace skerry::verbs {

ibv_packet_pacing_caps PacingOf(const Device& device);
// For ConnectionOptions::rate. 0 is no limit in both.
std::uint32_t RateOf(const Device& device, std::uint32_t kbps);

// The connection manager knows no queue pair, and only hands attributes to the program. The peer's
// terms travel in their LID, which RoCE does not use.
std::uint16_t AsLid(const CongestionTerms& terms);
std::optional<CongestionTerms> TermsInLid(std::uint16_t lid);

// For a peer that has said nothing: the same slot as this end, and probes only if it is one of the
// daemon's own NICs.
CongestionTerms PresumeTerms(const CongestionTerms& own, const MacAddress& peer);

}  // namespace skerry::verbs
