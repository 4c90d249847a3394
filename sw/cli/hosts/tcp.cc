#include "sw/cli/hosts/tcp.h"

#include <netdb.h>
#include <netinet/in.h>
#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <cerrno>
#include <memory>
#include <thread>

#include "sw/cli/base/errors.h"
#include "sw/cli/base/flags.h"
#include "sw/cli/base/output.h"
#include "sw/cli/base/signals.h"

namespace skerry::cli {
namespace {

using Clock = std::chrono::steady_clock;
using remote::Descriptor;
using Candidates = std::unique_ptr<addrinfo, void (*)(addrinfo*)>;

constexpr std::chrono::milliseconds kTick{100};
constexpr std::chrono::seconds kListenerMayStart{5};

Result<Candidates> LookUp(const TcpAddress& address) {
  const addrinfo hints{.ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  const std::string port = std::to_string(address.port);
  if (const int error = getaddrinfo(address.host.c_str(), port.c_str(), &hints, &found)) {
    return BadInput(
        fmt::format("cannot find the host '{}': {}", address.host, gai_strerror(error)));
  }
  return Candidates(found, freeaddrinfo);
}

Descriptor SocketFor(const addrinfo& candidate) {
  return Descriptor(socket(candidate.ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
}

// False at the deadline, and on a stop signal.
bool AwaitReady(const Descriptor& socket, short events, Clock::time_point deadline) {
  pollfd wanted{socket.get(), events};
  while (!StopRequested() && Clock::now() < deadline) {
    if (poll(&wanted, 1, kTick.count()) > 0) {
      return true;
    }
  }
  return false;
}

Result<Descriptor> Listen(const TcpAddress& address) {
  SKERRY_ASSIGN_OR_RETURN(const Candidates candidates, LookUp(address));
  int cause = 0;
  for (const addrinfo* each = candidates.get(); each != nullptr; each = each->ai_next) {
    Descriptor listener = SocketFor(*each);
    const int on = 1;
    if (listener && setsockopt(listener.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) == 0 &&
        bind(listener.get(), each->ai_addr, each->ai_addrlen) == 0 &&
        listen(listener.get(), 1) == 0) {
      return listener;
    }
    cause = errno;
  }
  return BadInput(Cannot("listen at", address.ToString(), cause));
}

std::uint16_t PortOf(const Descriptor& socket) {
  sockaddr_in6 bound{};  // IPv4 has its port in the same place.
  socklen_t size = sizeof bound;
  getsockname(socket.get(), reinterpret_cast<sockaddr*>(&bound), &size);
  return ntohs(bound.sin6_port);
}

// Returns 0, or the cause of the failure.
int Call(const Descriptor& socket, const addrinfo& candidate, Clock::time_point deadline) {
  if (!socket || (connect(socket.get(), candidate.ai_addr, candidate.ai_addrlen) != 0 &&
                  errno != EINPROGRESS)) {
    return errno;
  }
  int cause = ETIMEDOUT;
  socklen_t size = sizeof cause;
  if (AwaitReady(socket, POLLOUT, deadline)) {
    getsockopt(socket.get(), SOL_SOCKET, SO_ERROR, &cause, &size);
  }
  return cause;
}

}  // namespace

std::optional<TcpAddress> TcpAddress::Parse(std::string_view text) {
  const bool bracketed = text.starts_with('[');
  const std::size_t end = text.find(bracketed ? ']' : ':');
  if (bracketed && end == std::string_view::npos) {
    return std::nullopt;
  }
  const std::string_view host = bracketed ? text.substr(1, end - 1) : text.substr(0, end);
  const std::string_view rest = text.substr(host.size() + (bracketed ? 2 : 0));
  std::optional<std::uint16_t> port = kDefaultPort;
  if (!rest.empty()) {
    port = rest.starts_with(':') ? ParseNumber<std::uint16_t>(rest.substr(1)) : std::nullopt;
  }
  if (host.empty() || host.starts_with('-') || !port) {
    return std::nullopt;
  }
  return TcpAddress{std::string(host), *port};
}

std::string TcpAddress::ToString() const {
  return (host.find(':') == std::string::npos ? host : '[' + host + ']') + ':' +
         std::to_string(port);
}

Result<Descriptor> AcceptOne(const TcpAddress& address, std::chrono::seconds timeout) {
  SKERRY_ASSIGN_OR_RETURN(const Descriptor listener, Listen(address));
  const std::string place = TcpAddress{address.host, PortOf(listener)}.ToString();
  PrintLine(stderr, "skerry: listening at {}", place);
  for (const auto deadline = Clock::now() + timeout; AwaitReady(listener, POLLIN, deadline);) {
    if (Descriptor caller{accept4(listener.get(), nullptr, nullptr, SOCK_CLOEXEC)}) {
      return caller;
    }
    if (errno != EAGAIN && errno != ECONNABORTED && errno != EINTR) {
      return Failed(Cannot("accept a peer at", place, errno));
    }
  }
  SKERRY_RETURN_IF_ERROR(CheckNotStopped());
  return Failed(fmt::format("no peer came to {} in {} s; see --timeout", place, timeout.count()));
}

Result<Descriptor> ConnectTo(const TcpAddress& address, std::chrono::seconds timeout) {
  SKERRY_ASSIGN_OR_RETURN(const Candidates candidates, LookUp(address));
  const auto start = Clock::now();
  while (true) {
    int cause = 0;
    for (const addrinfo* each = candidates.get(); each != nullptr; each = each->ai_next) {
      Descriptor socket = SocketFor(*each);
      const int outcome = Call(socket, *each, Clock::now() + timeout);
      if (outcome == 0) {
        return socket;
      }
      cause = cause == ECONNREFUSED ? cause : outcome;
    }
    SKERRY_RETURN_IF_ERROR(CheckNotStopped());
    if (cause != ECONNREFUSED || Clock::now() - start >= std::min(timeout, kListenerMayStart)) {
      return Failed(Cannot("reach the peer at", address.ToString(), cause) +
                    "; start the command with --listen there first");
    }
    std::this_thread::sleep_for(kTick);
  }
}

}  // namespace skerry::cli
