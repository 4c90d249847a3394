#include "sw/connect/connection_map.h"

#include <algorithm>
#include <map>
#include <optional>
#include <string>
#include <utility>

#include "driver/skerry.h"
#include "sw/connect/channel.h"
#include "sw/connect/dialogue.h"
#include "sw/connect/handshake.h"
#include "sw/meeting/tcp.h"

namespace skerry::conn {
namespace {

using namespace std::chrono_literals;

Result<meeting::TcpAddress> Parse(std::string_view address) {
  if (const auto parsed = meeting::TcpAddress::Parse(address, kDefaultPort)) {
    return *parsed;
  }
  return Error(ErrorCode::kInvalidArgument,
               "the address must be HOST or HOST:PORT, with an IPv6 address in brackets, not '" +
                   std::string(address) + "'");
}

Error Within(const std::string& context, const Error& error) {
  return {error.code(), context + ": " + error.message()};
}

std::string NameOf(std::uint32_t id) { return "connection " + std::to_string(id); }

Error HandshakeFailed(std::uint32_t id, const Error& error) {
  return Within(NameOf(id) + ": the handshake failed", error);
}

}  // namespace

struct ConnectionMap::State {
  Device& device;
  MapOptions options;
  ProtectionDomain domain;
  QueuePairPool pool;
  std::map<std::uint32_t, std::unique_ptr<Connection>> connections{};
  std::optional<meeting::Listener> listener{};
};

Result<ConnectionMap> ConnectionMap::Create(Device& device, const MapOptions& options) {
  if (options.timeout <= 0ms) {
    return Error(ErrorCode::kInvalidArgument, "timeout must be more than 0");
  }
  if (options.peer_timeout < 1s || options.peer_timeout > 24h) {
    return Error(ErrorCode::kInvalidArgument, "peer_timeout must be from a second to a day");
  }
  SKERRY_RETURN_IF_ERROR(Channel::Check(options, device.limits()));
  SKERRY_ASSIGN_OR_RETURN(auto domain, ProtectionDomain::Create(device));
  SKERRY_ASSIGN_OR_RETURN(auto pool, QueuePairPool::Create(domain, options.capacity,
                                                           Channel::QueuePairOptionsOf(options)));
  return ConnectionMap(
      std::make_unique<State>(State{device, options, std::move(domain), std::move(pool)}));
}

ConnectionMap::ConnectionMap(std::unique_ptr<State> state) : state_(std::move(state)) {}
ConnectionMap::ConnectionMap(ConnectionMap&&) noexcept = default;
ConnectionMap& ConnectionMap::operator=(ConnectionMap&&) noexcept = default;
ConnectionMap::~ConnectionMap() = default;

Result<Connection*> ConnectionMap::Add(std::uint32_t id, std::size_t buffer_bytes) {
  if (state_->connections.contains(id)) {
    return Error(ErrorCode::kInvalidArgument, NameOf(id) + " exists already");
  }
  if (buffer_bytes == 0) {
    return Error(ErrorCode::kInvalidArgument, NameOf(id) + ": buffer_bytes is 0");
  }
  if (state_->pool.available() == 0) {
    return Error(ErrorCode::kTableFull, NameOf(id) + ": the map is at its capacity of " +
                                            std::to_string(state_->pool.size()));
  }
  auto channel =
      Channel::Create(state_->device, state_->domain, state_->pool, buffer_bytes, state_->options);
  if (!channel) {
    return Within(NameOf(id), channel.error());
  }
  std::unique_ptr<Connection> connection(
      new Connection(id, std::move(*channel), state_->options.timeout));
  return state_->connections.emplace(id, std::move(connection)).first->second.get();
}

Result<Connection*> ConnectionMap::Find(std::uint32_t id) {
  const auto found = state_->connections.find(id);
  if (found == state_->connections.end()) {
    return Error(ErrorCode::kNotFound, "there is no " + NameOf(id));
  }
  return found->second.get();
}

Result<void> ConnectionMap::Remove(std::uint32_t id) {
  SKERRY_RETURN_IF_ERROR(Find(id));
  state_->connections.erase(id);
  return {};
}

std::vector<std::uint32_t> ConnectionMap::ids() const {
  std::vector<std::uint32_t> all;
  for (const auto& [id, connection] : state_->connections) {
    all.push_back(id);
  }
  return all;
}

Result<std::uint16_t> ConnectionMap::Listen(std::string_view address) {
  if (state_->listener) {
    return Error(ErrorCode::kWrongState,
                 "the map listens already, at " + state_->listener->address().ToString());
  }
  SKERRY_ASSIGN_OR_RETURN(const meeting::TcpAddress place, Parse(address));
  SKERRY_ASSIGN_OR_RETURN(state_->listener, meeting::Listener::Open(place));
  return state_->listener->address().port;
}

Result<Connection*> ConnectionMap::Accept(Timeout timeout) {
  if (!state_->listener) {
    return Error(ErrorCode::kWrongState, "the map does not listen: call Listen first");
  }
  SKERRY_ASSIGN_OR_RETURN(auto socket,
                          state_->listener->Accept({timeout.value_or(state_->options.timeout)}));
  Handshake handshake(std::move(socket), state_->options.peer_timeout);
  const Result<std::uint32_t> id = handshake.AwaitRequest();
  if (!id) {
    return Within("a caller's handshake failed", id.error());
  }
  const Result<Connection*> found = Find(*id);
  if (!found || (*found)->dialogue_) {
    handshake.Refuse(found ? kIdInUse : kUnknownId);
    return Error(found ? ErrorCode::kBusy : ErrorCode::kNotFound,
                 "a caller asked for " + NameOf(*id) +
                     (found ? ", which has had its handshake" : ", which does not exist"));
  }
  Connection* connection = *found;
  if (const Result<void> outcome = handshake.Answer(*connection->channel_); !outcome) {
    return HandshakeFailed(*id, outcome.error());
  }
  connection->dialogue_ = std::make_unique<Dialogue>(handshake.TakePeer());
  return connection;
}

Result<void> ConnectionMap::AcceptAll(Timeout timeout) {
  while (std::ranges::any_of(state_->connections,
                             [](const auto& entry) { return !entry.second->dialogue_; })) {
    SKERRY_RETURN_IF_ERROR(Accept(timeout));
  }
  return {};
}

Result<Connection*> ConnectionMap::Connect(std::uint32_t id, std::string_view address) {
  SKERRY_ASSIGN_OR_RETURN(Connection* const connection, Find(id));
  if (connection->dialogue_) {
    return Error(ErrorCode::kWrongState,
                 NameOf(id) + " has had its handshake: remove it and add it again for another");
  }
  SKERRY_ASSIGN_OR_RETURN(const meeting::TcpAddress place, Parse(address));
  const std::chrono::milliseconds timeout = state_->options.peer_timeout;
  Result<remote::Descriptor> socket = meeting::Call(place, {timeout}, timeout);
  if (!socket) {
    return Within(NameOf(id), socket.error());
  }
  Handshake handshake(std::move(*socket), timeout);
  if (const Result<void> outcome = handshake.Request(id, *connection->channel_); !outcome) {
    return HandshakeFailed(id, outcome.error());
  }
  connection->dialogue_ = std::make_unique<Dialogue>(handshake.TakePeer());
  return connection;
}

Result<void> ConnectionMap::ConnectAll(std::string_view address) {
  for (const auto& [id, connection] : state_->connections) {
    if (!connection->dialogue_) {
      SKERRY_RETURN_IF_ERROR(Connect(id, address));
    }
  }
  return {};
}

}  // namespace skerry::conn
