#pragma once

#include <chrono>
#include <functional>
#include <optional>
#include <string>

#include "driver/bus.h"
#include "driver/device.h"

// The steps of the self-test. Each relies on those before it.
namespace skerry::cli::selftest {

struct Finding {
  std::string what;
  std::string cause{};  // The likely one. Empty if the step passed.

  bool passed() const { return cause.empty(); }
};

// Without a driver: the identity, and that a register holds what is written to it.
Finding CheckBus(Bus& bus);
// Why the engine's first commands may have failed.
Finding ExplainStart(const Error& error);
Finding CheckClock(Device& device);

// The engine reads one descriptor and writes its completion, with no frame and no payload. That
// raises an event, whose interrupt `after_event` may look for and describe.
Finding CheckDma(Device& device, std::chrono::nanoseconds timeout,
                 const std::function<std::string()>& after_event = {});

// A WRITE, a READ and a SEND between two of its queue pairs, with every byte compared.
Finding CheckLoopback(Device& device, std::chrono::nanoseconds timeout);

Finding CheckLink(Device& device, std::chrono::nanoseconds timeout);
// The peer answers ARP or neighbour discovery.
Finding CheckPeer(Device& device, const IpAddress& peer, std::chrono::nanoseconds timeout);

}  // namespace skerry::cli::selftest
