#include "sw/meeting/tcp.h"

#include <netdb.h>
#include <netinet/in.h>
#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <cerrno>
#include <charconv>
#include <cstring>
#include <memory>
#include <thread>

#include "sw/meeting/message.h"

namespace skerry::meeting {
namespace {

using Clock = std::chrono::steady_clock;
using remote::Descriptor;
using Candidates = std::unique_ptr<addrinfo, void (*)(addrinfo*)>;

constexpr std::chrono::milliseconds kTick{100};

Error Cannot(ErrorCode code, const std::string& verb, const TcpAddress& address, int cause) {
  return {code, "cannot " + verb + " '" + address.ToString() + "': " + std::strerror(cause)};
}

// In milliseconds, so that the longest timeout does not overflow.
std::chrono::milliseconds Since(Clock::time_point start) {
  return std::chrono::floor<std::chrono::milliseconds>(Clock::now() - start);
}

std::optional<std::uint16_t> ParsePort(std::string_view text) {
  std::uint16_t port = 0;
  const char* end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, port);
  return error == std::errc() && stop == end ? std::optional(port) : std::nullopt;
}

Result<Candidates> LookUp(const TcpAddress& address) {
  const addrinfo hints{.ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  const std::string port = std::to_string(address.port);
  if (const int error = getaddrinfo(address.host.c_str(), port.c_str(), &hints, &found)) {
    return Error(ErrorCode::kInvalidArgument,
                 "cannot find the host '" + address.host + "': " + gai_strerror(error));
  }
  return Candidates(found, freeaddrinfo);
}

Descriptor SocketFor(const addrinfo& candidate) {
  return Descriptor(socket(candidate.ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
}

// False once patience has run out. It looks at least once.
bool AwaitReady(const Descriptor& socket, short events, Clock::time_point start,
                const Patience& patience) {
  pollfd wanted{socket.get(), events};
  for (std::chrono::milliseconds wait{0}; poll(&wanted, 1, static_cast<int>(wait.count())) <= 0;) {
    const std::chrono::milliseconds spent = Since(start);
    if (patience.given_up() || spent >= patience.timeout) {
      return false;
    }
    wait = std::min(kTick, patience.timeout - spent);
  }
  return true;
}

std::uint16_t PortOf(const Descriptor& socket) {
  sockaddr_in6 bound{};  // IPv4 has its port in the same place.
  socklen_t size = sizeof bound;
  getsockname(socket.get(), reinterpret_cast<sockaddr*>(&bound), &size);
  return ntohs(bound.sin6_port);
}

// Returns 0, or the cause of the failure.
int Try(const Descriptor& socket, const addrinfo& candidate, const Patience& patience) {
  if (!socket || (connect(socket.get(), candidate.ai_addr, candidate.ai_addrlen) != 0 &&
                  errno != EINPROGRESS)) {
    return errno;
  }
  int cause = ETIMEDOUT;
  socklen_t size = sizeof cause;
  if (AwaitReady(socket, POLLOUT, Clock::now(), patience)) {
    getsockopt(socket.get(), SOL_SOCKET, SO_ERROR, &cause, &size);
  }
  return cause;
}

}  // namespace

std::optional<TcpAddress> TcpAddress::Parse(std::string_view text, std::uint16_t default_port) {
  const bool bracketed = text.starts_with('[');
  const std::size_t end = text.find(bracketed ? ']' : ':');
  if (bracketed && end == std::string_view::npos) {
    return std::nullopt;
  }
  const std::string_view host = bracketed ? text.substr(1, end - 1) : text.substr(0, end);
  const std::string_view rest = text.substr(host.size() + (bracketed ? 2 : 0));
  std::optional<std::uint16_t> port = default_port;
  if (!rest.empty()) {
    port = rest.starts_with(':') ? ParsePort(rest.substr(1)) : std::nullopt;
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

Result<Listener> Listener::Open(const TcpAddress& address) {
  SKERRY_ASSIGN_OR_RETURN(const Candidates candidates, LookUp(address));
  int cause = 0;
  for (const addrinfo* each = candidates.get(); each != nullptr; each = each->ai_next) {
    Descriptor socket = SocketFor(*each);
    const int on = 1;
    if (socket && setsockopt(socket.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) == 0 &&
        bind(socket.get(), each->ai_addr, each->ai_addrlen) == 0 &&
        listen(socket.get(), SOMAXCONN) == 0) {
      const std::uint16_t port = PortOf(socket);
      return Listener(std::move(socket), {address.host, port});
    }
    cause = errno;
  }
  return Cannot(ErrorCode::kInvalidArgument, "listen at", address, cause);
}

Result<Descriptor> Listener::Accept(const Patience& patience) const {
  for (const auto start = Clock::now(); AwaitReady(socket_, POLLIN, start, patience);) {
    if (Descriptor caller{accept4(socket_.get(), nullptr, nullptr, SOCK_CLOEXEC)}) {
      return caller;
    }
    if (errno != EAGAIN && errno != ECONNABORTED && errno != EINTR) {
      return Cannot(ErrorCode::kIo, "accept a peer at", address_, errno);
    }
  }
  return Error(ErrorCode::kTimeout,
               "no peer came to " + address_.ToString() + " in " + InSeconds(patience.timeout));
}

Result<Descriptor> Call(const TcpAddress& address, const Patience& patience,
                        std::chrono::milliseconds listener_may_start) {
  SKERRY_ASSIGN_OR_RETURN(const Candidates candidates, LookUp(address));
  const auto start = Clock::now();
  while (true) {
    int cause = 0;
    for (const addrinfo* each = candidates.get(); each != nullptr; each = each->ai_next) {
      Descriptor socket = SocketFor(*each);
      const int outcome = Try(socket, *each, patience);
      if (outcome == 0) {
        return socket;
      }
      cause = cause == ECONNREFUSED ? cause : outcome;
    }
    if (cause != ECONNREFUSED || patience.given_up() || Since(start) >= listener_may_start) {
      return Cannot(ErrorCode::kIo, "reach the peer at", address, cause);
    }
    std::this_thread::sleep_for(kTick);
  }
}

}  // namespace skerry::meeting
