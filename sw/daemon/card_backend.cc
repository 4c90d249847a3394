#include "sw/daemon/card_backend.h"

#include <algorithm>

#include "sw/daemon/card_memory.h"

namespace skerry::daemon {
namespace {

using namespace std::chrono_literals;

// Events come in runs. So without an interrupt, a sleep is a fraction of the silence before it.
constexpr int kSilencePerSleep = 8;
constexpr BusTime kShortestSleep = 20us;

}  // namespace

std::shared_ptr<ClientMemory> CardBackend::MemoryOf(int /*nic*/,
                                                    std::shared_ptr<ClientProcess> client) {
  return std::make_shared<CardMemory>(
      bus_, [this, client = std::move(client)](std::vector<DeviceAddress> addresses) {
        held_.push_back({client, std::move(addresses)});
      });
}

void CardBackend::Serviced(int /*nic*/, std::uint64_t event_count) {
  const BusTime now = bus_.Now();
  if (std::exchange(event_count_, event_count) != event_count) {
    last_event_ = now;
  }
  BusTime sleep = bus_.poll_interval();
  if (!bus_.interrupt().has_fired()) {
    sleep = std::min(sleep, std::max((now - last_event_) / kSilencePerSleep, kShortestSleep));
  }
  next_look_ = now + sleep;
  look_now_ = false;
  bus_.interrupt().Unmask();
}

std::chrono::nanoseconds CardBackend::Watch(std::vector<pollfd>& watched) const {
  for (const HeldAddresses& held : held_) {
    watched.push_back({held.until_the_end_of->handle().get(), POLLIN});
  }
  watched.push_back({bus_.interrupt().fd(), POLLIN});
  return std::max(next_look_ - bus_.Now(), BusTime::zero());
}

void CardBackend::Notice(std::span<const pollfd> watched) {
  for (std::size_t index = 0; index < held_.size(); ++index) {
    if (watched[index].revents != 0) {
      for (const DeviceAddress address : std::exchange(held_[index].addresses, {})) {
        (void)bus_.dma().Unmap(address);
      }
    }
  }
  std::erase_if(held_, [](const HeldAddresses& held) { return held.addresses.empty(); });

  const bool fired = watched.back().revents != 0 && bus_.interrupt().Take();
  look_now_ = look_now_ || fired || bus_.Now() >= next_look_;
}

remote::Report CardBackend::Report() const {
  return {.simulated = false, .ports = {{.name = options_.name}}};
}

}  // namespace skerry::daemon
