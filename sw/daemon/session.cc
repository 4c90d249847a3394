#include "sw/daemon/session.h"

#include <linux/sockios.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include <algorithm>
#include <functional>
#include <utility>

#include "driver/remote/connection_calls.h"
#include "driver/remote/inspection_calls.h"

namespace skerry::daemon {
namespace {

using namespace std::chrono_literals;
namespace call = remote::call;

constexpr std::uint32_t kDoorbellsPerRound = 256;

// On a real host a control call is a system call of about this length, and programs count on what
// they posted before it having gone that far.
constexpr BusTime kSettlingTime = 10us;

bool HasUnreadAnswer(const remote::Descriptor& socket) {
  int bytes = 0;
  return ioctl(socket.get(), SIOCOUTQ, &bytes) == 0 && bytes > 0;
}

void ServeInspections(SharedNics& nics, Request& request) {
  const auto by_name = [&nics](auto inspect) {
    return [&nics, inspect](const std::string& name, auto... arguments) {
      const Result<int> nic = FindNic(nics, name);
      return nic ? std::invoke(inspect, *nics.devices[*nic], arguments...) : nic.error();
    };
  };
  request.On(remote::inspection_call::kPort, by_name(&internal::LocalDevice::InspectPort));
  request.On(remote::inspection_call::kQps, by_name(&internal::LocalDevice::InspectQps));
  request.On(remote::inspection_call::kCounter, by_name(&internal::LocalDevice::ReadCounter));
}

}  // namespace

std::unique_ptr<Session> Session::Start(SharedNics& nics, remote::Descriptor socket) {
  const auto process = ClientProcess::Behind(socket);
  const auto greeting = process ? Result<remote::Version>(remote::Version{}) : process.error();
  if (!remote::Send(socket, remote::EncodeAnswer(greeting).bytes()) || !process) {
    return nullptr;
  }
  return std::make_unique<Session>(nics, std::move(socket), *process);
}

Session::Session(SharedNics& nics, remote::Descriptor socket,
                 std::shared_ptr<ClientProcess> process)
    : nics_(nics), process_(std::move(process)), socket_(std::move(socket)) {}

std::array<pollfd, Session::kWatched> Session::Watched() const {
  return {{{process_->handle().get(), POLLIN},
           {socket_.get(), POLLIN | POLLRDHUP},
           {tenancy_ ? tenancy_->tokens().get() : -1, POLLIN | POLLRDHUP}}};
}

void Session::Notice(std::span<const pollfd, kWatched> watched) {
  const pollfd& process = watched[0];
  const pollfd& socket = watched[1];
  const pollfd& tokens = watched[2];
  if (process.revents != 0 || ((socket.revents | tokens.revents) & ~POLLIN) != 0) {
    ended_ = true;
    return;
  }
  if (tokens.revents != 0) {
    remote::DiscardTokens(tenancy_->tokens());
  }
  if (socket.revents != 0) {
    ReadRequest();
  }
}

void Session::ReadRequest() {
  // So no more than one answer, with its files, ever waits for a client.
  if (request_ || HasUnreadAnswer(socket_)) {
    return Dismiss("it asked again before it had read an answer");
  }
  remote::Message message;
  switch (remote::Receive(socket_, message)) {
    case remote::Arrival::kNothing:
      return;
    case remote::Arrival::kOversized:
      return Dismiss("its message is too long");
    case remote::Arrival::kClosed:
      return Dismiss("its message is empty");
    case remote::Arrival::kMessage:
      request_ = std::move(message);
      doorbells_before_request_ = tenancy_ ? tenancy_->doorbells().backlog() : 0;
  }
}

void Session::BeginRound() { allowance_ = kDoorbellsPerRound; }

bool Session::PassOnDoorbells() {
  if (!tenancy_ || ended_ || allowance_ == 0) {
    return false;
  }
  const Result<std::uint32_t> count = tenancy_->doorbells().PassOn(allowance_);
  if (!count) {
    Dismiss(count.error().message());
    return false;
  }
  if (*count > 0 && (!request_ || doorbells_before_request_ > 0)) {
    settled_at_ = nics_.backend.Now() + kSettlingTime;
  }
  const bool emptied = *count < allowance_;
  doorbells_before_request_ -=
      emptied ? doorbells_before_request_ : std::min(*count, doorbells_before_request_);
  allowance_ -= *count;
  return *count > 0;
}

void Session::Answer(bool nics_idle, bool leftovers_remain) {
  if (!request_ || ended_ || doorbells_before_request_ > 0) {
    return;
  }
  Request request(request_->bytes);
  const bool urgent = request.code() == call::kTakeEvent.code;
  if (!urgent && !nics_idle && nics_.backend.Now() < settled_at_) {
    return;
  }
  // A program that follows a dead one expects to find all that it held free.
  if (leftovers_remain && request.code() == call::kOpen.code) {
    return;
  }
  Serve(request);
  if (!request.answer()) {
    return Dismiss("its message makes no sense");
  }
  ended_ = !remote::Send(socket_, request.answer()->bytes(), request.files());
  request_.reset();
}

void Session::Serve(Request& request) {
  request.On(call::kList, [this] {
    std::vector<DeviceListing> listings;
    for (const auto& device : nics_.devices) {
      listings.push_back({device->info().name, device->info().mac, device->info().ip});
    }
    return listings;
  });
  request.On(call::kReport, [this] { return nics_.Report(); });
  ServeInspections(nics_, request);
  if (tenancy_) {
    return tenancy_->Serve(request);
  }
  if (connections_) {
    return connections_->Serve(request);
  }
  request.On(remote::cm_call::kOpen, [&](const std::string& name) -> Result<void> {
    SKERRY_ASSIGN_OR_RETURN(connections_, ConnectionTenancy::Open(nics_, name, request.files()));
    return {};
  });
  request.On(call::kOpen, [&](const std::string& name) -> Result<internal::DeviceInfo> {
    SKERRY_ASSIGN_OR_RETURN(tenancy_, Tenancy::Open(nics_, name, process_, request.files()));
    return tenancy_->info();
  });
}

void Session::AnnounceEvents() {
  if (tenancy_) {
    tenancy_->AnnounceEvents();
  }
  if (connections_) {
    connections_->AnnounceEvents();
  }
}

bool Session::AnnounceSleep() {
  return !request_ && (!tenancy_ || tenancy_->doorbells().AnnounceSleep());
}

void Session::AnnounceWaking() {
  if (tenancy_) {
    tenancy_->doorbells().AnnounceWaking();
  }
}

std::unique_ptr<Tenancy> Session::Close() {
  shutdown(socket_.get(), SHUT_RDWR);
  if (tenancy_) {
    tenancy_->End();
  }
  return std::move(tenancy_);
}

void Session::Dismiss(std::string offence) {
  ended_ = true;
  offence_ = std::move(offence);
}

}  // namespace skerry::daemon
