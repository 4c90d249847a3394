#include "sw/verbs/congestion.h"

#include <algorithm>
#include <cmath>
#include <string>

#include "hw/abi/abi.h"
#include "sw/verbs/errors.h"

namespace skerry::verbs {
namespace {

// These LIDs are of multicast groups, so no program gives one for a connection.
constexpr std::uint16_t kLidMark = 0xC000;
constexpr std::uint16_t kLidProbes = 0x100;
constexpr std::uint16_t kLidSlot = 0xFF;

double LinkKbps(const Device& device) { return device.link_gbps() * 1e6; }

}  // namespace

ibv_packet_pacing_caps PacingOf(const Device& device) {
  const auto kbps_of = [&device](std::uint32_t rate) {
    return static_cast<std::uint32_t>(
        std::min<double>(std::ceil(LinkKbps(device) * rate / kFullRate), UINT32_MAX));
  };
  return {.qp_rate_limit_min = kbps_of(abi::kLeastRate),
          .qp_rate_limit_max = kbps_of(kFullRate),
          .supported_qpts =
              1U << IBV_QPT_RC | 1U << IBV_QPT_UC | 1U << IBV_QPT_UD | 1U << IBV_QPT_RAW_PACKET};
}

std::uint32_t RateOf(const Device& device, std::uint32_t kbps) {
  const ibv_packet_pacing_caps range = PacingOf(device);
  Require(kbps == 0 || (kbps >= range.qp_rate_limit_min && kbps <= range.qp_rate_limit_max),
          "rate_limit must be 0, or from " + std::to_string(range.qp_rate_limit_min) + " to " +
              std::to_string(range.qp_rate_limit_max) + " kb/s");
  return std::min(static_cast<std::uint32_t>(std::lround(kbps / LinkKbps(device) * kFullRate)),
                  kFullRate);
}

std::uint16_t AsLid(const CongestionTerms& terms) {
  return static_cast<std::uint16_t>(kLidMark | (terms.probes ? kLidProbes : 0) | terms.slot);
}

std::optional<CongestionTerms> TermsInLid(std::uint16_t lid) {
  if ((lid & ~(kLidProbes | kLidSlot)) != kLidMark) {
    return std::nullopt;
  }
  return CongestionTerms{static_cast<std::uint32_t>(lid & kLidSlot), (lid & kLidProbes) != 0};
}

CongestionTerms PresumeTerms(const CongestionTerms& own, const MacAddress& peer) {
  const Result<std::vector<DeviceListing>> nics = Device::List();
  return {own.slot, nics && std::ranges::count(*nics, peer, &DeviceListing::mac) != 0};
}

}  // namespace skerry::verbs
