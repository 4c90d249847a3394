#include "sw/cli/run/stacks.h"

#include <array>
#include <cstdlib>

namespace skerry::cli {
namespace {

struct Setting {
  const char* variable;
  const char* value;
};

constexpr auto kSettings = std::to_array<Setting>({
    // Left alone, each would choose shared memory or TCP, and pass without touching a NIC.
    {"UCX_TLS", "rc_verbs,ud_verbs,self"},
    {"FI_PROVIDER", "verbs,ofi_rxm"},
    {"OMPI_MCA_pml", "ucx"},
    {"OMPI_MCA_osc", "ucx"},
    {"OMPI_MCA_btl", "self"},
    // Open MPI takes UCX only for the devices of one vendor.
    {"OMPI_MCA_opal_common_ucx_tls", "any"},
    {"OMPI_MCA_opal_common_ucx_devices", "any"},
    // For its default of 1,024 peers, libfabric wants a larger completion queue than there is.
    {"FI_UNIVERSE_SIZE", "256"},
    // UCX resends datagrams by the wall clock, on which the simulator is slow.
    {"UCX_UD_TIMER_TICK", "1s"},
    {"UCX_UD_TIMEOUT", "600s"},
    // Ranks mostly wait for the daemon, so they need no core of their own.
    {"OMPI_MCA_rmaps_base_oversubscribe", "1"},
    {"OMPI_MCA_hwloc_base_binding_policy", "none"},
});

}  // namespace

void ConfigureStacks() {
  for (const Setting& setting : kSettings) {
    setenv(setting.variable, setting.value, /*replace=*/0);
  }
}

}  // namespace skerry::cli
