#include "tests/cosim/workload/quarantine.h"

namespace skerry::cosim {

Quarantine::Quarantine(sim::Fabric& fabric) : fabric_(fabric) {
  fabric.ObserveDma([this](const sim::DmaEvent& event) { Judge(event); });
}

auto Quarantine::Forbid(std::span<const std::byte> memory, const std::string& what) -> Hold {
  const std::byte* const end = memory.data() + memory.size();
  areas_[end] = {memory.data(), what, fabric_.Now()};
  return {end, [this](const std::byte* key) { areas_.erase(key); }};
}

void Quarantine::Judge(const sim::DmaEvent& event) {
  const auto found = areas_.upper_bound(event.memory.data());
  if (breach_ || found == areas_.end() || event.memory.empty() ||
      event.memory.data() + event.memory.size() <= found->second.start) {
    return;
  }
  const Area& area = found->second;
  breach_ = "NIC " + std::to_string(event.nic) + (event.write ? " wrote " : " read ") + area.what +
            ", " + std::to_string((event.time - area.since).count()) + " ns after the call";
}

}  // namespace skerry::cosim
