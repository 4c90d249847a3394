#include "sw/verbs/rdma_cm/manager.h"

#include <sys/epoll.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <thread>

#include "sw/verbs/rdma_cm/formats.h"
#include "sw/verbs/signals_blocked.h"

namespace skerry::verbs::rdma_cm {
namespace {

constexpr int kNoReader = -1;

auto OwnedBy(const Id& id) {
  return [handle = id.handle](const PendingEvent& event) { return event.owner == handle; };
}

bool IsRequest(const PendingEvent& event) { return event.response.id != event.owner; }

// As on Linux, the id of a request has no events until it has been accepted.
void Post(const Id& id, rdma_ucm_event_resp response) {
  if (id.user != 0) {
    response.uid = id.user;
    response.id = id.handle;
    id.channel->Put({response, id.handle});
  }
}

}  // namespace

Manager::Manager() : process_(getpid()), watched_(epoll_create1(EPOLL_CLOEXEC)) {}

Manager& Manager::OfThisProcess() {
  static std::atomic<Manager*> latest = nullptr;
  Manager* known = latest;
  if (known != nullptr && known->process_ == getpid()) {
    return *known;
  }
  std::unique_ptr<Manager> made(new Manager);
  return latest.compare_exchange_strong(known, made.get()) ? *made.release() : *known;
}

const Nics& Manager::nics() {
  if (nics_.empty()) {
    Nics opened = OpenNics();
    for (const std::shared_ptr<Nic>& nic : opened) {
      Watch(nic->connections->event_fd().value(), EPOLLIN);
    }
    nics_ = std::move(opened);
  }
  return nics_;
}

void Manager::AddChannel(Descriptor&& writer) {
  if (!running_) {
    const SignalsBlocked blocked;
    std::thread(&Manager::Run, this).detach();
    running_ = true;
  }
  Watch(writer.get(), EPOLLERR);
  const ino_t inode = InodeOf(writer.get());
  channels_[inode] = std::make_shared<Channel>(std::move(writer));
}

std::shared_ptr<Channel> Manager::FindChannel(int reader) const {
  const auto found = channels_.find(InodeOf(reader));
  return found != channels_.end() ? found->second : nullptr;
}

void Manager::DropAbandonedChannels() {
  std::erase_if(channels_, [&](const auto& entry) {
    const Channel& channel = *entry.second;
    if (!channel.abandoned()) {
      return false;
    }
    for (const std::unique_ptr<Id>& id : ids_) {
      if (id != nullptr && id->channel == &channel) {
        Destroy(*id, kNoReader);
      }
    }
    Unwatch(channel.writer());
    return true;
  });
}

Id& Manager::Add(std::unique_ptr<Id> id, Channel& channel) {
  auto place = std::ranges::find_if(ids_, [](const auto& held) { return held == nullptr; });
  if (place == ids_.end()) {
    place = ids_.emplace(place);
  }
  id->handle = static_cast<Handle>(place - ids_.begin());
  id->channel = &channel;
  *place = std::move(id);
  return **place;
}

Id& Manager::Find(const Channel& channel, Handle handle) const {
  if (handle >= ids_.size() || ids_[handle] == nullptr) {
    Refuse(ENOENT, "there is no such id");
  }
  Require(ids_[handle]->channel == &channel, "the id belongs to another channel");
  return *ids_[handle];
}

void Manager::Destroy(Id& id, int reader) {
  const auto concerns = [&](const PendingEvent& event) {
    return event.owner == id.handle || event.response.id == id.handle;
  };
  for (const PendingEvent& event : id.channel->TakeAll(reader, concerns)) {
    if (event.response.id != id.handle) {
      ids_[event.response.id].reset();  // A request that the program never saw.
    }
  }
  std::erase_if(memberships_, [&](const auto& entry) { return entry.second.id == &id; });
  ids_[id.handle].reset();
}

void Manager::Migrate(Id& id, int reader, Channel& to) {
  for (const PendingEvent& event : id.channel->TakeAll(reader, OwnedBy(id))) {
    if (IsRequest(event)) {
      ids_[event.response.id]->channel = &to;
    }
    to.Put(event);
  }
  id.channel = &to;
}

Handle Manager::Join(Id& id, const rdma_ucm_event_resp& joined) {
  const Handle membership = next_membership_++;
  memberships_[membership] = {&id};
  PendingEvent event{joined, id.handle, membership};
  event.response.id = id.handle;
  id.channel->Put(event);
  return membership;
}

std::uint32_t Manager::Leave(Channel& channel, int reader, Handle membership) {
  const auto found = memberships_.find(membership);
  if (found == memberships_.end()) {
    Refuse(ENOENT, "there is no such membership");
  }
  Require(found->second.id->channel == &channel, "the membership belongs to another channel");
  channel.TakeAll(reader,
                  [&](const PendingEvent& event) { return event.membership == membership; });
  return memberships_.extract(found).mapped().events_reported;
}

std::optional<rdma_ucm_event_resp> Manager::TakeEvent(Channel& channel, int reader) {
  const std::optional<PendingEvent> event = channel.Take(reader);
  if (!event) {
    return std::nullopt;
  }
  ++ids_[event->owner]->events_reported;
  if (event->membership) {
    ++memberships_.at(*event->membership).events_reported;
  }
  return event->response;
}

void Manager::Watch(int descriptor, std::uint32_t conditions) {
  epoll_event wanted{.events = conditions, .data = {.fd = descriptor}};
  if (epoll_ctl(watched_.get(), EPOLL_CTL_ADD, descriptor, &wanted) != 0) {
    Refuse(errno, "watching a descriptor");
  }
}

// Closing it is not enough, since a child of fork may have it too.
void Manager::Unwatch(int descriptor) {
  epoll_ctl(watched_.get(), EPOLL_CTL_DEL, descriptor, nullptr);
}

void Manager::Run() {
  for (;;) {
    epoll_event ready{};
    if (epoll_wait(watched_.get(), &ready, 1, -1) == 1) {
      const std::lock_guard lock(mutex_);
      ErrnoOf("delivering an rdma_cm event", [&] { Serve(ready.data.fd); });
    } else if (errno != EINTR) {
      return;  // The program has closed descriptors that were not its own.
    }
  }
}

void Manager::Serve(int descriptor) {
  const auto nic = std::ranges::find_if(
      nics_, [&](const auto& one) { return one->connections->event_fd() == descriptor; });
  if (nic == nics_.end()) {
    return DropAbandonedChannels();
  }
  for (;;) {
    const auto event = (*nic)->connections->WaitForEvent(std::chrono::nanoseconds(0));
    if (!event) {
      return AnnounceRemoval();
    }
    if (!event->has_value()) {
      return;
    }
    Deliver(*nic, **event);
  }
}

void Manager::Deliver(const std::shared_ptr<Nic>& nic, const cm::Event& event) {
  const bool is_request = event.kind == cm::EventKind::kConnectRequest;
  const auto found = nic->ids.find(is_request ? event.listener : event.id);
  if (found == nic->ids.end()) {
    if (is_request) {
      (void)nic->connections->Destroy(event.id);
    }
    return;
  }
  Id& id = *found->second;
  rdma_ucm_event_resp response = FormatEvent(event);
  if (is_request) {
    response.uid = id.user;
    response.id = Add(std::make_unique<Id>(id, nic, event), *id.channel).handle;
    id.channel->Put({response, id.handle});
  } else {
    id.has_path |= event.kind == cm::EventKind::kRouteResolved;
    Post(id, response);
  }
}

// One daemon has all the devices, so they go together. Linux would tell a wildcard listener
// nothing, but here it could only wait for ever.
void Manager::AnnounceRemoval() {
  for (const std::shared_ptr<Nic>& nic : nics_) {
    Unwatch(nic->connections->event_fd().value());
  }
  nics_.clear();
  for (const std::unique_ptr<Id>& id : ids_) {
    if (id != nullptr && id->bound()) {
      id->LoseDevice();
      Post(*id, FormatRemoval());
    }
  }
}

}  // namespace skerry::verbs::rdma_cm
