#include "tests/soak/conditions.h"

#include <limits>
#include <string>

#include "tests/support/must.h"

namespace skerry::soak {
namespace {

using cosim::Must;
using cosim::Random;

sim::NicSetup WithEveryKindOfAddress(int host) {
  const auto on = [&](const std::string& network, std::uint32_t vlan) {
    return LocalAddress{.ip = Must(IpAddress::Parse(network + std::to_string(host))), .vlan = vlan};
  };
  return {.addresses = {on("127.77.0.", 0), on("127.77.1.", 7), on("2001:db8::", 0),
                        on("2001:db8:1::", 4094)}};
}

sim::LinkFaults EveryFault(Random& random) {
  const auto chance = [&] { return random.Pick({0.001, 0.002, 0.004, 0.01}); };
  return {.loss = chance(),
          .corruption = chance(),
          .duplication = chance(),
          .reordering = chance(),
          .delay = chance() / 4,
          .max_delay = sim::Time{random.Pick({500, 2000, 6000})}};
}

// One NIC's link is the slower, so that a queue builds up in the switch.
void Congest(sim::FabricOptions& platform, Random& random) {
  platform.ethernet_switch = {.ecn = {.kmin_bytes = 1000, .kmax_bytes = 20'000}};
  platform.setups[random.Between(0, 1)].link = {.gbps = 25};
  platform.nics_send_pauses = true;
  platform.congestion_control = random.Pick({"dcqcn", "dcqcn", "timely", "rtt"});
}

}  // namespace

Conditions ConditionsOf(std::uint64_t seed, Random& random) {
  Conditions conditions{
      .name = "faulty_cable",
      .platform = {.setups = {WithEveryKindOfAddress(1), WithEveryKindOfAddress(2)},
                   .seed = seed,
                   .nics_send_pauses = random.OneIn(2),
                   .faults = EveryFault(random)},
      .workload = {.requests = std::numeric_limits<int>::max(),
                   .timeout = random.Pick({5U, 6U}),
                   .longest = random.Pick({4200U, 9000U, 9000U, 20'000U}),
                   .thinning = random.Pick({8U, 16U, 32U, 32U}),
                   .rate_limits = true}};
  sim::FabricOptions& platform = conditions.platform;
  if (seed % 8 == 0) {
    conditions.name = "sound_cable";
    platform.faults = {};
  } else if (seed % 8 == 4) {
    conditions.name = "lossy_cable";
    platform.faults = {.loss = random.Pick({0.003, 0.01, 0.03})};
  } else if (seed % 4 == 2) {
    conditions.name = "congested_switch";
    conditions.workload.timeout = 7;
    Congest(platform, random);
  } else if (seed % 4 == 3) {
    conditions.name = "hostile_host";
    conditions.workload.timeout = 7;
    platform.hostile = true;
  }
  return conditions;
}

}  // namespace skerry::soak
