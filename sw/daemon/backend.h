#pragma once

#include <poll.h>

#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "driver/bus.h"
#include "driver/device.h"
#include "driver/remote/protocol.h"
#include "driver/result.h"
#include "sw/daemon/client_memory.h"
#include "sw/daemon/client_process.h"

namespace skerry::daemon {

struct Progress {
  // Nothing happens before `next_timer`, unless software acts.
  bool idle = false;
  BusTime next_timer = BusTime::max();
};

// The NICs that a server shares. Their buses have one clock.
class Backend {
 public:
  Backend() = default;
  Backend(const Backend&) = delete;
  Backend& operator=(const Backend&) = delete;
  virtual ~Backend() = default;

  virtual int nics() const = 0;
  virtual Bus& bus(int nic) = 0;
  virtual DeviceOptions options(int nic) const = 0;

  // How the NIC reaches a client that opens it.
  virtual std::shared_ptr<ClientMemory> MemoryOf(int nic,
                                                 std::shared_ptr<ClientProcess> client) = 0;

  // Lets NICs that need this thread work for at most `limit`. Zero only asks. An error is final.
  virtual Result<Progress> Work(std::chrono::nanoseconds limit) = 0;
  // The NICs have been idle for this long by the wall clock.
  virtual void PassIdleTime(std::chrono::nanoseconds time) = 0;
  virtual bool interrupted(int nic) const = 0;
  // The server has taken the NIC's events, which now number `event_count` in all.
  virtual void Serviced(int /*nic*/, std::uint64_t /*event_count*/) {}

  // Adds descriptors of its own to the server's poll, and returns the longest that this may sleep.
  virtual std::chrono::nanoseconds Watch(std::vector<pollfd>& watched) const = 0;
  // After each poll, with those descriptors.
  virtual void Notice(std::span<const pollfd> watched) = 0;

  virtual remote::Report Report() const = 0;

  BusTime Now() { return bus(0).Now(); }
};

}  // namespace skerry::daemon
