#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "driver/remote/descriptor.h"
#include "driver/result.h"

namespace skerry::cli {

struct TcpAddress {
  static constexpr std::uint16_t kDefaultPort = 18600;

  // HOST, HOST:PORT, or either with an IPv6 address in brackets.
  static std::optional<TcpAddress> Parse(std::string_view text);
  std::string ToString() const;

  std::string host;
  std::uint16_t port = kDefaultPort;
};

// Says on standard error where it listens, as port 0 is any free one, and takes one caller.
Result<remote::Descriptor> AcceptOne(const TcpAddress& address, std::chrono::seconds timeout);

// Tries again for a few seconds if nothing listens yet.
Result<remote::Descriptor> ConnectTo(const TcpAddress& address, std::chrono::seconds timeout);

}  // namespace skerry::cli
