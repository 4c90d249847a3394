#include "driver/remote/remote_connections.h"

#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <mutex>
#include <utility>

#include "driver/internal/common.h"
#include "driver/remote/connection.h"
#include "driver/remote/connection_calls.h"

namespace skerry::remote {
namespace {

using namespace std::chrono_literals;
using cm::Id;

// Longer private data is refused by the daemon. Much longer would not fit a message.
constexpr std::size_t kMaxDataBytes = 1024;

Result<void> CheckData(const std::vector<std::uint8_t>& data) {
  return internal::CheckRange("the length of the private data", data.size(), 0, kMaxDataBytes);
}

class RemoteConnections final : public cm::Connections {
 public:
  RemoteConnections(std::unique_ptr<Connection> connection, Descriptor tokens)
      : connection_(std::move(connection)), tokens_(std::move(tokens)) {}

  Result<Id> Create(cm::PortSpace space, Service service) override {
    return Ask(cm_call::kCreate, space, service);
  }
  Result<void> Destroy(Id id) override { return Ask(cm_call::kDestroy, id); }
  Result<void> SetOption(Id id, cm::Option option, std::uint32_t value) override {
    return Ask(cm_call::kSetOption, id, option, value);
  }
  Result<std::uint16_t> Bind(Id id, const cm::SocketAddress& local) override {
    return Ask(cm_call::kBind, id, local);
  }
  Result<void> Listen(Id id, std::uint32_t backlog) override {
    return Ask(cm_call::kListen, id, backlog);
  }
  Result<void> ResolveAddress(Id id, const cm::SocketAddress& peer,
                              std::chrono::milliseconds timeout) override {
    return Ask(cm_call::kResolveAddress, id, peer, timeout.count());
  }
  Result<void> ResolveRoute(Id id) override { return Ask(cm_call::kResolveRoute, id); }
  Result<void> Connect(Id id, const cm::Parameters& parameters) override {
    SKERRY_RETURN_IF_ERROR(CheckData(parameters.private_data));
    return Ask(cm_call::kConnect, id, parameters);
  }
  Result<void> Establish(Id id) override { return Ask(cm_call::kEstablish, id); }
  Result<void> Accept(Id id, const cm::Parameters& parameters) override {
    SKERRY_RETURN_IF_ERROR(CheckData(parameters.private_data));
    return Ask(cm_call::kAccept, id, parameters);
  }
  Result<void> Reject(Id id, cm::Reason reason, const std::vector<std::uint8_t>& data) override {
    SKERRY_RETURN_IF_ERROR(CheckData(data));
    return Ask(cm_call::kReject, id, reason, data);
  }
  Result<void> Notify(Id id) override { return Ask(cm_call::kNotify, id); }
  Result<void> Disconnect(Id id) override { return Ask(cm_call::kDisconnect, id); }
  Result<cm::Route> Query(Id id) override { return Ask(cm_call::kQuery, id); }
  Result<QueuePairAttributes> QpAttributes(Id id, QpState state) override {
    return Ask(cm_call::kQpAttributes, id, state);
  }

  Result<std::optional<cm::Event>> WaitForEvent(std::chrono::nanoseconds timeout) override {
    const auto now = []() -> BusTime {
      return std::chrono::steady_clock::now().time_since_epoch();
    };
    const BusTime deadline = internal::DeadlineAfter(now(), timeout);
    do {
      const BusTime left = std::clamp<BusTime>(deadline - now(), 0s, 1s);
      const timespec wait{.tv_sec = left / 1s, .tv_nsec = (left % 1s).count()};
      pollfd wanted{tokens_->get(), POLLIN};
      if (gone() || ppoll(&wanted, 1, &wait, nullptr) > 0) {
        if (auto event = Ask(cm_call::kTakeEvent); !event || *event) {
          return event;
        }
      }
    } while (now() < deadline);
    return std::optional<cm::Event>();
  }

  std::optional<int> event_fd() const override { return tokens_->get(); }

 private:
  bool gone() const { return getpid() != pid_ || connection_->severed(); }

  template <typename Answer, typename... Arguments>
  Result<Answer> Ask(Call<Answer, Arguments...> call,
                     const std::type_identity_t<Arguments>&... arguments) {
    // Before the lock: in a forked child, a thread that no longer exists may hold it.
    if (gone()) {
      return DaemonGone();
    }
    const std::lock_guard lock(mutex_);
    if (call.code == cm_call::kTakeEvent.code) {
      // If another event waits behind this one, the daemon sends a new token before it answers.
      DiscardTokens(*tokens_);
    }
    return connection_->Ask(call, arguments...);
  }

  const pid_t pid_ = getpid();
  const std::unique_ptr<Connection> connection_;
  const UninheritedSocket tokens_;
  std::mutex mutex_;  // Guards the connection.
};

}  // namespace

Result<std::shared_ptr<cm::Connections>> OpenConnections(const std::string& socket_path,
                                                         const std::string& device) {
  SKERRY_ASSIGN_OR_RETURN(auto connection, Connection::Open(socket_path));
  SKERRY_RETURN_IF_ERROR(connection->Ask(cm_call::kOpen, device));
  std::vector<Descriptor> files = connection->TakeDescriptors();
  if (files.size() != 1) {
    return NoRoomForDescriptors();
  }
  return std::make_shared<RemoteConnections>(std::move(connection), std::move(files[0]));
}

}  // namespace skerry::remote
