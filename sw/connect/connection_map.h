#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string_view>
#include <vector>

#include "driver/device.h"
#include "driver/queue_pair.h"
#include "driver/result.h"
#include "sw/connect/connection.h"

namespace skerry::conn {

// Addresses are HOST or HOST:PORT, with an IPv6 address in brackets.
inline constexpr std::string_view kLoopback = "127.0.0.1";
inline constexpr std::uint16_t kDefaultPort = 18488;

// The two ends of a connection may differ in any of these.
struct MapOptions {
  std::size_t capacity = 64;            // Queue pairs in the pool, and so connections.
  std::uint32_t send_depth = 128;       // Requests that may be outstanding on each.
  std::uint32_t inbox_depth = 32;       // SENDs that may wait for Receive.
  std::uint32_t max_send_bytes = 4096;  // The longest of them. At least a parameter message's 64.
  // The longest wait of a call that is given no other.
  std::chrono::milliseconds timeout = std::chrono::seconds{60};
  // How long a peer may take to start listening or to answer in the handshake, and how long it may
  // be silent afterwards. From a second to a day. A busy peer is not silent: a thread speaks for
  // it.
  std::chrono::milliseconds peer_timeout = std::chrono::seconds{10};
  // `mtu` and `max_reads_out` are lowered to what both ends can do.
  ConnectionOptions transport{};
};

// The connections of one device, by id. Two ends that have each added an id meet over TCP: one
// listens and accepts, and the other connects. A failed handshake leaves the connection as it was.
//
// One thread at a time may use the map, while others use its connections.
class ConnectionMap {
 public:
  // `device` must stay where it is for as long as the map lives.
  static Result<ConnectionMap> Create(Device& device, const MapOptions& options = {});

  ConnectionMap(ConnectionMap&&) noexcept;
  ConnectionMap& operator=(ConnectionMap&&) noexcept;
  ~ConnectionMap();

  // The connection stays where it is until it is removed. Fails with kInvalidArgument if the id is
  // taken, and with kTableFull if the pool is empty.
  Result<Connection*> Add(std::uint32_t id, std::size_t buffer_bytes);
  // Calls that name an unknown id fail with kNotFound.
  Result<Connection*> Find(std::uint32_t id);
  // Returns its queue pair to the pool. Without Connection::Close, outstanding work is dropped.
  Result<void> Remove(std::uint32_t id);
  // In ascending order.
  std::vector<std::uint32_t> ids() const;

  // Returns the port, as 0 is any free one. A map listens at one address.
  Result<std::uint16_t> Listen(std::string_view address = kLoopback);
  // Takes one caller, and returns the connection that it asked for. After a failure, the map still
  // listens.
  Result<Connection*> Accept(Timeout timeout = {});
  // Accepts until every connection has a peer, or one fails. `timeout` is for each.
  Result<void> AcceptAll(Timeout timeout = {});

  // Fails with kNotFound too if the listener lacks the id, and with kBusy if another has taken it.
  Result<Connection*> Connect(std::uint32_t id, std::string_view address = kLoopback);
  // Connects each that has no peer, until one fails.
  Result<void> ConnectAll(std::string_view address = kLoopback);

 private:
  struct State;

  explicit ConnectionMap(std::unique_ptr<State> state);

  std::unique_ptr<State> state_;  // Null once moved from: the map may then only be assigned to.
};

}  // namespace skerry::conn
