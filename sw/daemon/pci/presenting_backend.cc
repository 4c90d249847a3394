#include "sw/daemon/pci/presenting_backend.h"

#include <algorithm>
#include <iterator>
#include <string>

#include "driver/internal/registers.h"
#include "hw/abi/abi.h"

namespace skerry::daemon::pci {

using Clock = Proxy::Clock;

Result<void> PresentingBackend::Present(std::span<const std::unique_ptr<Listener>> listeners,
                                        const Log& log) {
  int nic = fabric_.nics() - static_cast<int>(listeners.size());
  for (const auto& listener : listeners) {
    const auto enable_mac = [&fabric = fabric_, nic](bool transmit, bool receive) {
      (void)fabric.EnableMac(nic, transmit, receive);  // Work reports a fabric that has failed.
    };
    const Log card_log = [log, path = listener->path()](const std::string& line) {
      log("card at '" + path + "': " + line);
    };
    cards_.emplace_back(listener->socket(), Shell(fabric_.bus(nic), enable_mac), card_log);
    SKERRY_RETURN_IF_ERROR(fabric_.PassDmaTo(nic++, cards_.back().dma()));
  }
  return {};
}

Result<std::vector<Counter>> PresentingBackend::ReadCounters(int nic) {
  internal::Registers registers(fabric_.bus(nic), /*command_timeout=*/{});
  std::vector<Counter> counters;
  for (const char* name : abi::kCounterNames) {
    const std::uint32_t offset = abi::kRegCounters + sizeof(std::uint64_t) * counters.size();
    SKERRY_ASSIGN_OR_RETURN(const std::uint64_t value, registers.Read64(offset));
    counters.push_back({name, value});
  }
  return counters;
}

std::chrono::nanoseconds PresentingBackend::Watch(std::vector<pollfd>& watched) const {
  std::chrono::nanoseconds sleep = SimulatedBackend::Watch(watched);
  for (const Proxy& card : cards_) {
    std::ranges::copy(card.Watched(), std::back_inserter(watched));
    if (card.deadline() != Clock::time_point::max()) {
      sleep = std::clamp(card.deadline() - Clock::now(), Clock::duration::zero(), sleep);
    }
  }
  return sleep;
}

void PresentingBackend::Notice(std::span<const pollfd> watched) {
  std::size_t next = watched.size() - cards_.size() * Proxy::kWatched;
  SimulatedBackend::Notice(watched.first(next));
  for (Proxy& card : cards_) {
    card.Attend(watched.subspan(next).first<Proxy::kWatched>(), Clock::now());
    next += Proxy::kWatched;
  }
}

}  // namespace skerry::daemon::pci
