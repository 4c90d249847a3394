#include "driver/remote/connection.h"

#include <poll.h>
#include <sys/prctl.h>
#include <sys/socket.h>

#include <algorithm>
#include <chrono>

namespace skerry::remote {
namespace {

using namespace std::chrono_literals;

// The daemon may first have to destroy all that another client left, on a busy machine.
constexpr std::chrono::seconds kPatience = 120s;
constexpr std::chrono::nanoseconds kWaitStep = 1s;

std::string ToString(const Version& version) {
  return std::to_string(version.protocol) + "." + std::to_string(version.abi);
}

}  // namespace

Error DaemonGone() {
  return {ErrorCode::kDeviceFailure, "the daemon is gone, or serves this process no more"};
}

Error NoRoomForDescriptors() {
  return {ErrorCode::kOutOfMemory, "this process has too many open files to take the daemon's"};
}

Result<std::unique_ptr<Connection>> Connection::Open(const std::string& path) {
  SKERRY_ASSIGN_OR_RETURN(Descriptor socket, Connect(path));
  SKERRY_ASSIGN_OR_RETURN(const pid_t daemon, PeerOf(socket));
  // DMA needs the right to trace this process, which Yama gives only to ancestors unless told.
  // Without Yama the call fails, and is not needed.
  (void)prctl(PR_SET_PTRACER, daemon, 0, 0, 0);

  auto connection = std::make_unique<Connection>(std::move(socket));
  connection->path_ = path;
  SKERRY_RETURN_IF_ERROR(connection->AwaitAnswer());
  SKERRY_ASSIGN_OR_RETURN(const Version version, DecodeAnswer<Version>(connection->answer_.bytes));
  if (version != Version{}) {
    return Error(ErrorCode::kUnsupported, "the daemon at '" + path + "' speaks version " +
                                              ToString(version) + ", and this program " +
                                              ToString(Version{}));
  }
  return connection;
}

void Connection::Sever() {
  severed_ = true;
  shutdown(socket_->get(), SHUT_RDWR);
}

Result<void> Connection::Exchange(const Writer& request) {
  Result<void> outcome = Send(*socket_, request.bytes()) ? AwaitAnswer() : DaemonGone();
  if (!outcome) {
    Sever();  // A late answer would pass for the next one.
  }
  return outcome;
}

Result<void> Connection::AwaitAnswer() {
  // Counted in steps, so that time in which the whole job was suspended is not.
  for (std::chrono::nanoseconds waited{0}; waited < kPatience;) {
    const auto start = std::chrono::steady_clock::now();
    pollfd wanted{socket_->get(), POLLIN};
    poll(&wanted, 1, kWaitStep / 1ms);
    const Arrival arrival = Receive(*socket_, answer_, kMaxMessageDescriptors);
    if (arrival != Arrival::kNothing) {
      return arrival == Arrival::kMessage ? Result<void>() : DaemonGone();
    }
    waited += std::min(std::chrono::steady_clock::now() - start, kWaitStep);
  }
  return Error(ErrorCode::kDeviceFailure,
               "the daemon did not answer in " + std::to_string(kPatience.count()) + " s");
}

}  // namespace skerry::remote
