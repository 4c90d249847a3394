#include "sw/cli/traffic/network.h"

#include <fmt/core.h>

#include <array>
#include <string_view>
#include <utility>

#include "sim/setup/flaws.h"
#include "sw/cli/base/errors.h"

namespace skerry::cli {
namespace {

constexpr double kDefaultGbps = 40;
constexpr sim::EcnOptions kDefaultMarking{.kmin_bytes = 5'000, .kmax_bytes = 200'000, .pmax = 0.05};

void Override(const NetworkFlags& flags, sim::SwitchOptions& options) {
  options.ecn.enabled |= flags.kmin_bytes || flags.kmax_bytes || flags.pmax;
  options.ecn.kmin_bytes = flags.kmin_bytes.value_or(options.ecn.kmin_bytes);
  options.ecn.kmax_bytes = flags.kmax_bytes.value_or(options.ecn.kmax_bytes);
  options.ecn.pmax = flags.pmax.value_or(options.ecn.pmax);
  options.pfc.enabled = flags.pfc.value_or(options.pfc.enabled || flags.xoff_bytes);
  if (flags.xoff_bytes) {
    options.pfc.xoff_bytes = flags.xoff_bytes;
    options.pfc.xon_bytes.reset();
  }
  if (flags.xon_bytes) {
    options.pfc.xon_bytes = flags.xon_bytes;
  }
  if (flags.buffer_bytes) {
    options.shared_buffer_bytes = flags.buffer_bytes;
  }
}

Error InTermsOfFlags(const sim::Flaw& flaw) {
  constexpr auto kFlags = std::to_array<std::pair<std::string_view, std::string_view>>(
      {{"kmin_bytes", "--kmin"},
       {"kmax_bytes", "--kmax"},
       {"xoff_bytes", "--xoff"},
       {"xon_bytes", "--xon"},
       {"shared_buffer_bytes", "--buffer"}});
  std::string_view name = flaw.field;
  for (const auto& [field, flag] : kFlags) {
    name = flaw.field.ends_with(field) ? flag : name;
  }
  return BadInput(fmt::format("{} {}", name, flaw.cause));
}

}  // namespace

Result<FabricPlan> PlanNetwork(FabricPlan plan, int nics, const NetworkFlags& flags) {
  plan.nics = nics;
  if (plan.file.empty()) {
    plan.link.gbps = kDefaultGbps;
    plan.ethernet_switch = {.ecn = kDefaultMarking};
  }
  plan.link.gbps = flags.gbps.value_or(plan.link.gbps);
  for (sim::NicSetup& setup : plan.setups) {
    if (setup.link && flags.gbps) {
      setup.link->gbps = *flags.gbps;
    }
  }
  sim::SwitchOptions shared = plan.ethernet_switch.value_or(sim::SwitchOptions{});
  Override(flags, shared);
  plan.ethernet_switch = shared;
  for (sim::SwitchSetup& setup : plan.switches) {
    if (setup.options) {
      Override(flags, *setup.options);
    }
  }
  if (const std::optional<sim::Flaw> flaw = sim::FindFlaw(plan)) {
    return InTermsOfFlags(*flaw);
  }
  return plan;
}

}  // namespace skerry::cli
