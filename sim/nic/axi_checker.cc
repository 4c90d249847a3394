#include "sim/nic/axi_checker.h"

#include <sstream>
#include <string>

namespace skerry::sim {
namespace {

constexpr std::uint64_t kPageBytes = 4096;
constexpr std::uint8_t kSizeOf64Bytes = 6;
constexpr std::uint8_t kBurstIncr = 1;

[[gnu::cold]] void ReportChange(Cycle& cycle, const char* channel, bool still_valid) {
  cycle.Violate(std::string(channel) +
                (still_valid ? " changed its payload" : " withdrew its valid") +
                " before the handshake");
}

template <typename Payload>
void CheckHeld(Cycle& cycle, const char* channel, const Payload& offer, bool ready, Payload& held) {
  if (held.valid && offer != held) {
    ReportChange(cycle, channel, offer.valid);
  }
  if (offer.valid && !ready) {
    held = offer;
  } else {
    held.valid = false;
  }
}

const char* FlawOf(const AxiAddress& burst) {
  if (burst.burst != kBurstIncr) {
    return "is not INCR";
  }
  if (burst.size != kSizeOf64Bytes) {
    return "does not have 64-byte beats";
  }
  if (burst.address % kBeatBytes != 0) {
    return "is not aligned to 64 bytes";
  }
  if (burst.address % kPageBytes + (burst.len + 1U) * kBeatBytes > kPageBytes) {
    return "crosses a 4 KiB boundary";
  }
  return nullptr;
}

[[gnu::cold]] void ReportFlaw(Cycle& cycle, const char* channel, const AxiAddress& burst) {
  std::ostringstream text;
  text << channel << " burst of " << burst.len + 1 << " beats at 0x" << std::hex << burst.address
       << ' ' << FlawOf(burst);
  cycle.Violate(text.str());
}

void CheckBurst(Cycle& cycle, const char* channel, const AxiAddress& burst) {
  if (burst.valid && FlawOf(burst) != nullptr) {
    ReportFlaw(cycle, channel, burst);
  }
}

}  // namespace

void AxiChecker::Check(Cycle& cycle) {
  const Outputs& out = cycle.out;
  const Inputs& in = cycle.in;
  CheckHeld(cycle, "AXI AW", out.aw, in.aw_ready, aw_);
  CheckHeld(cycle, "AXI AR", out.ar, in.ar_ready, ar_);
  CheckHeld(cycle, "AXI W", out.w, in.w_ready, w_);
  CheckHeld(cycle, "transmit", out.tx, in.tx_ready, tx_);
  CheckHeld(cycle, "AXI-Lite B", out.control.b, in.control.b_ready, control_b_);
  CheckHeld(cycle, "AXI-Lite R", out.control.r, in.control.r_ready, control_r_);
  CheckBurst(cycle, "AXI write", out.aw);
  CheckBurst(cycle, "AXI read", out.ar);
}

}  // namespace skerry::sim
