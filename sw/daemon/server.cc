#include "sw/daemon/server.h"

#include <sys/resource.h>
#include <sys/socket.h>

#include <algorithm>
#include <utility>

#include "driver/internal/local_control_plane.h"
#include "sw/daemon/session.h"

namespace skerry::daemon {
namespace {

using namespace std::chrono_literals;

// A doorbell or a request waits no longer than this, by the NICs' clock, to be noticed.
constexpr BusTime kSlice = 500ns;
// Of a sleep without a timer, only this much counts. The simulated clock would not last a daemon
// that idles for months.
constexpr BusTime kMaxUntimedIdle = 10s;
constexpr BusTime kAcceptRetryTime = 100ms;

// A client takes four descriptors.
void RaiseDescriptorLimit() {
  if (rlimit limit{}; getrlimit(RLIMIT_NOFILE, &limit) == 0) {
    limit.rlim_cur = limit.rlim_max;
    setrlimit(RLIMIT_NOFILE, &limit);
  }
}

Result<void> PollFor(std::vector<pollfd>& watched, BusTime time) {
  const timespec timeout{.tv_sec = time / 1s, .tv_nsec = (time % 1s).count()};
  const timespec* limit = time == BusTime::max() ? nullptr : &timeout;
  if (ppoll(watched.data(), watched.size(), limit, nullptr) < 0 && errno != EINTR) {
    return remote::SystemError("wait for clients");
  }
  return {};
}

}  // namespace

Result<std::unique_ptr<Server>> Server::Create(Backend& backend, const remote::Descriptor& listener,
                                               Log log) {
  RaiseDescriptorLimit();
  std::unique_ptr<Server> server(new Server(backend, listener, std::move(log)));
  SKERRY_ASSIGN_OR_RETURN(server->nics_.sign_of_life, SignOfLife::Create());
  for (int nic = 0; nic < backend.nics(); ++nic) {
    SKERRY_ASSIGN_OR_RETURN(auto device,
                            internal::LocalDevice::Open(backend.bus(nic), backend.options(nic),
                                                        internal::ConnectionManager::kPaced));
    SKERRY_ASSIGN_OR_RETURN(auto owner, device->AddOwner());
    server->nics_.own_devices.emplace_back(std::move(owner));
    server->nics_.devices.push_back(std::move(device));
  }
  return server;
}

Server::Server(Backend& backend, const remote::Descriptor& listener, Log log)
    : nics_{backend}, listener_(listener), log_(std::move(log)) {}

Server::~Server() { nics_.sign_of_life.reset(); }

Result<void> Server::ServeUntilReadable(std::span<const int> descriptors) {
  std::vector<pollfd> watched;
  while (true) {
    watched.clear();
    for (const auto& session : sessions_) {
      std::ranges::copy(session->Watched(), std::back_inserter(watched));
    }
    const std::size_t backend = watched.size();
    const BusTime longest_sleep = nics_.backend.Watch(watched);
    const std::size_t listener = watched.size();
    watched.push_back({accepting_ ? listener_.get() : -1, POLLIN});
    for (const int descriptor : descriptors) {
      watched.push_back({descriptor, POLLIN});
    }
    SKERRY_RETURN_IF_ERROR(Poll(watched, longest_sleep));

    nics_.backend.Notice(std::span(watched).subspan(backend, listener - backend));
    for (std::size_t index = 0; index < sessions_.size(); ++index) {
      sessions_[index]->Notice(
          std::span(watched).subspan(index * Session::kWatched).first<Session::kWatched>());
    }
    accepting_ = true;
    if (watched[listener].revents != 0) {
      Accept();
    }
    SKERRY_RETURN_IF_ERROR(RunRound());
    if (std::ranges::any_of(std::span(watched).subspan(listener + 1), &pollfd::revents)) {
      return {};
    }
  }
}

Result<std::optional<BusTime>> Server::IdleTimeAhead() {
  SKERRY_ASSIGN_OR_RETURN(const Progress progress, nics_.backend.Work(BusTime::zero()));
  bool idle = progress.idle && abandoned_.empty();
  BusTime next = progress.next_timer;
  for (int nic = 0; nic < nics_.backend.nics(); ++nic) {
    idle = idle && !nics_.backend.interrupted(nic);
    next = std::min(next, nics_.devices[nic]->NextDeadline());
  }
  if (!idle) {
    return std::optional<BusTime>();
  }
  // At least a moment, so that a timer which is due this very instant runs.
  return std::optional(next == BusTime::max() ? next : std::max(next - nics_.backend.Now(), 1ns));
}

Result<void> Server::Poll(std::vector<pollfd>& watched, BusTime longest_sleep) {
  SKERRY_ASSIGN_OR_RETURN(const std::optional<BusTime> ahead, IdleTimeAhead());
  if (!ahead) {
    return PollFor(watched, BusTime::zero());
  }
  const bool may_sleep = std::ranges::all_of(sessions_, &Session::AnnounceSleep);
  const BusTime sleep =
      std::min({*ahead, longest_sleep, accepting_ ? BusTime::max() : kAcceptRetryTime});
  const Clock::time_point start = Clock::now();
  Result<void> polled = PollFor(watched, may_sleep ? sleep : BusTime::zero());
  std::ranges::for_each(sessions_, &Session::AnnounceWaking);

  // Idle time follows the wall clock. If it jumped, a retry budget would burn away while the peer's
  // process is still starting.
  const BusTime most = *ahead == BusTime::max() ? kMaxUntimedIdle : *ahead;
  nics_.backend.PassIdleTime(std::min<BusTime>(Clock::now() - start, most));
  return polled;
}

void Server::Accept() {
  remote::Descriptor socket(accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC));
  if (!socket) {
    accepting_ = errno == EAGAIN || errno == ECONNABORTED;
  } else if (auto session = Session::Start(nics_, std::move(socket))) {
    sessions_.push_back(std::move(session));
  }
}

Result<void> Server::RunRound() {
  PassOnDoorbells();
  RemoveEndedSessions();
  std::erase_if(abandoned_, [](const auto& tenancy) { return !tenancy->DestroyOneLeftover(); });
  SKERRY_ASSIGN_OR_RETURN(const Progress progress, nics_.backend.Work(kSlice));
  for (int nic = 0; nic < nics_.backend.nics(); ++nic) {
    internal::LocalDevice& device = *nics_.devices[nic];
    if (nics_.backend.interrupted(nic) || device.NextDeadline() <= nics_.backend.Now()) {
      if (const Result<void> serviced = device.Service(); !serviced) {
        const Error failure(serviced.error().code(),
                            device.info().name + ": " + serviced.error().message());
        nics_.sign_of_life->LeaveLastWords(failure.message());
        return failure;
      }
      nics_.backend.Serviced(nic, device.EventCount());
    }
  }
  for (const auto& session : sessions_) {
    session->Answer(progress.idle, !abandoned_.empty());
  }
  RemoveEndedSessions();
  std::ranges::for_each(sessions_, &Session::AnnounceEvents);
  return {};
}

// One client posts a receive and tells another, which then sends. A single pass could see the
// second doorbell and not the first, so passes go on until one finds nothing.
void Server::PassOnDoorbells() {
  std::ranges::for_each(sessions_, &Session::BeginRound);
  for (bool found = true; found;) {
    found = false;
    for (const auto& session : sessions_) {
      found |= session->PassOnDoorbells();
    }
  }
}

void Server::RemoveEndedSessions() {
  for (const auto& session : sessions_) {
    if (!session->ended()) {
      continue;
    }
    if (!session->offence().empty()) {
      log_("dropped process " + std::to_string(session->pid()) + ": " + session->offence());
    }
    if (auto tenancy = session->Close()) {
      abandoned_.push_back(std::move(tenancy));
    }
  }
  std::erase_if(sessions_, [](const auto& session) { return session->ended(); });
}

}  // namespace skerry::daemon
