#pragma once

#include <poll.h>

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "driver/remote/socket.h"
#include "sw/daemon/client_process.h"
#include "sw/daemon/connection_tenancy.h"
#include "sw/daemon/shared_nics.h"
#include "sw/daemon/tenancy.h"

namespace skerry::daemon {

// One connection, from its greeting to its end. No call waits for the client.
class Session {
 public:
  static constexpr std::size_t kWatched = 3;

  // Greets the client. Null if it is refused, and then it has been told why.
  static std::unique_ptr<Session> Start(SharedNics& nics, remote::Descriptor socket);

  Session(SharedNics& nics, remote::Descriptor socket, std::shared_ptr<ClientProcess> process);

  std::array<pollfd, kWatched> Watched() const;
  // Takes what poll said of them.
  void Notice(std::span<const pollfd, kWatched> watched);

  // A round has a limit on one client's doorbells, so that a flood starves nobody else.
  void BeginRound();
  // False if there was none, or the limit is reached.
  bool PassOnDoorbells();
  // Answers the waiting request, once the doorbells before it have had their effect.
  void Answer(bool nics_idle, bool leftovers_remain);
  void AnnounceEvents();

  // False if there is still work.
  bool AnnounceSleep();
  void AnnounceWaking();

  bool ended() const { return ended_; }
  // Hangs up, which also ends DMA to the client. Gives what it held of a NIC, if anything.
  std::unique_ptr<Tenancy> Close();
  // What the client did, if that is why it ended.
  const std::string& offence() const { return offence_; }
  pid_t pid() const { return process_->pid(); }

 private:
  void ReadRequest();
  void Serve(Request& request);
  void Dismiss(std::string offence);

  SharedNics& nics_;
  std::shared_ptr<ClientProcess> process_;
  remote::Descriptor socket_;
  std::unique_ptr<Tenancy> tenancy_;                // Null until the client opens a device.
  std::unique_ptr<ConnectionTenancy> connections_;  // Or its connection manager.

  std::optional<remote::Message> request_;
  std::uint32_t doorbells_before_request_ = 0;  // Not yet passed on.
  BusTime settled_at_{0};                       // When those passed on have had their time.
  std::uint32_t allowance_ = 0;

  bool ended_ = false;
  std::string offence_;
};

}  // namespace skerry::daemon
