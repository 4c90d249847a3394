#pragma once

#include <poll.h>

#include <chrono>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "driver/device.h"
#include "driver/remote/descriptor.h"
#include "sw/daemon/backend.h"
#include "sw/daemon/shared_nics.h"

namespace skerry::daemon {

class Session;
class Tenancy;

// Shares a backend's NICs among the clients of a socket, all in the thread that creates it.
// Destruction ends every session, which its client sees as a fatal event.
class Server {
 public:
  using Log = std::function<void(const std::string& line)>;

  // `backend` and `listener` must outlive every call but its destruction. `log` hears of clients
  // that break the protocol.
  static Result<std::unique_ptr<Server>> Create(Backend& backend,
                                                const remote::Descriptor& listener, Log log);

  ~Server();

  // Serves until one of the caller's descriptors is readable. Fails if a NIC does.
  Result<void> ServeUntilReadable(std::span<const int> descriptors);

  int nics() const { return nics_.backend.nics(); }
  const Device& device(int nic) const { return nics_.own_devices[nic]; }
  remote::Report Report() const { return nics_.Report(); }

 private:
  using Clock = std::chrono::steady_clock;

  Server(Backend& backend, const remote::Descriptor& listener, Log log);

  // Looks at the descriptors, and sleeps first if there is no work.
  Result<void> Poll(std::vector<pollfd>& watched, BusTime longest_sleep);
  // How long there will be none. Empty if there is some now.
  Result<std::optional<BusTime>> IdleTimeAhead();
  void Accept();
  Result<void> RunRound();
  void PassOnDoorbells();
  void RemoveEndedSessions();

  SharedNics nics_;
  const remote::Descriptor& listener_;
  Log log_;
  std::vector<std::unique_ptr<Session>> sessions_;
  std::vector<std::unique_ptr<Tenancy>> abandoned_;  // Of sessions that have ended.
  bool accepting_ = true;  // False for one poll after the process ran out of descriptors.
};

}  // namespace skerry::daemon
