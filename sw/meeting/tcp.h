#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "driver/remote/descriptor.h"
#include "driver/result.h"

namespace skerry::meeting {

struct TcpAddress {
  // HOST, HOST:PORT, or either with an IPv6 address in brackets.
  static std::optional<TcpAddress> Parse(std::string_view text, std::uint16_t default_port);
  std::string ToString() const;

  std::string host;
  std::uint16_t port = 0;
};

// How long to wait for the other host.
struct Patience {
  std::chrono::milliseconds timeout{};
  std::function<bool()> given_up = [] { return false; };  // Asked ten times a second.
};

class Listener {
 public:
  // Fails with kInvalidArgument if the address cannot be had.
  static Result<Listener> Open(const TcpAddress& address);

  // With the port that it got, as port 0 is any free one.
  const TcpAddress& address() const { return address_; }

  // Fails with kTimeout if nobody calls.
  Result<remote::Descriptor> Accept(const Patience& patience) const;

 private:
  Listener(remote::Descriptor socket, TcpAddress address)
      : socket_(std::move(socket)), address_(std::move(address)) {}

  remote::Descriptor socket_;
  TcpAddress address_;
};

// Tries again for `listener_may_start` while nothing listens. Fails with kInvalidArgument for an
// unknown host, and otherwise with kIo.
Result<remote::Descriptor> Call(const TcpAddress& address, const Patience& patience,
                                std::chrono::milliseconds listener_may_start);

}  // namespace skerry::meeting
