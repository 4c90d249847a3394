#include "sw/daemon/connection_tenancy.h"

#include <chrono>
#include <functional>
#include <utility>

#include "driver/remote/connection_calls.h"
#include "driver/remote/socket.h"
#include "sw/daemon/tenancy.h"

namespace skerry::daemon {

namespace call = remote::cm_call;

Result<std::unique_ptr<ConnectionTenancy>> ConnectionTenancy::Open(
    SharedNics& nics, const std::string& name, std::vector<remote::Descriptor>& files) {
  SKERRY_ASSIGN_OR_RETURN(const int nic, FindNic(nics, name));
  SKERRY_ASSIGN_OR_RETURN(auto tokens, remote::SocketPair());
  SKERRY_ASSIGN_OR_RETURN(auto connections, cm::LocalConnections::Open(nics.devices[nic]));
  files.push_back(std::move(tokens.second));
  return std::make_unique<ConnectionTenancy>(std::move(connections), std::move(tokens.first));
}

ConnectionTenancy::ConnectionTenancy(std::shared_ptr<cm::LocalConnections> connections,
                                     remote::Descriptor tokens)
    : connections_(std::move(connections)), tokens_(std::move(tokens)) {}

// The connection manager checks every argument, so the handlers only pass them on.
void ConnectionTenancy::Serve(Request& request) {
  using cm::Connections;
  const auto pass_on = [&](auto code, auto method) {
    request.On(code, std::bind_front(method, connections_.get()));
  };
  pass_on(call::kCreate, &Connections::Create);
  pass_on(call::kDestroy, &Connections::Destroy);
  pass_on(call::kSetOption, &Connections::SetOption);
  pass_on(call::kBind, &Connections::Bind);
  pass_on(call::kListen, &Connections::Listen);
  pass_on(call::kResolveRoute, &Connections::ResolveRoute);
  pass_on(call::kConnect, &Connections::Connect);
  pass_on(call::kEstablish, &Connections::Establish);
  pass_on(call::kAccept, &Connections::Accept);
  pass_on(call::kReject, &Connections::Reject);
  pass_on(call::kNotify, &Connections::Notify);
  pass_on(call::kDisconnect, &Connections::Disconnect);
  pass_on(call::kQuery, &Connections::Query);
  pass_on(call::kQpAttributes, &Connections::QpAttributes);
  request.On(call::kResolveAddress,
             [this](cm::Id id, const cm::SocketAddress& peer, std::int64_t timeout_ms) {
               return connections_->ResolveAddress(id, peer, std::chrono::milliseconds(timeout_ms));
             });
  request.On(call::kTakeEvent, [this] {
    announced_ = false;  // The client has discarded its token.
    return connections_->TakeEvent();
  });
  AnnounceEvents();
}

void ConnectionTenancy::AnnounceEvents() {
  if (!announced_ && connections_->HasEvent()) {
    announced_ = true;
    remote::SendToken(tokens_);
  }
}

}  // namespace skerry::daemon
