#include "sw/verbs/events.h"

#include <poll.h>
#include <sys/eventfd.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>

#include "sw/verbs/signals_blocked.h"

namespace skerry::verbs {

void EventSource::CountDelivery() {
  const std::lock_guard lock(mutex_);
  ++unacknowledged_;
}

void EventSource::Acknowledge(unsigned count) {
  const std::lock_guard lock(mutex_);
  unacknowledged_ -= std::min(count, unacknowledged_);
  acknowledged_.notify_all();
}

void EventSource::AwaitAcknowledgements() {
  std::unique_lock lock(mutex_);
  acknowledged_.wait(lock, [this] { return unacknowledged_ == 0; });
}

Mailbox::Mailbox() {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    Refuse(errno, "opening a descriptor for events");
  }
  reader_ = Descriptor(ends[0]);
  writer_ = Descriptor(ends[1]);
}

void Mailbox::UpdateReadable() {
  char byte = 0;
  if (readable_ && letters_.empty()) {
    recv(reader_.get(), &byte, 1, MSG_DONTWAIT);
  } else if (!readable_ && !letters_.empty()) {
    send(writer_.get(), &byte, 1, MSG_DONTWAIT | MSG_NOSIGNAL);
  }
  readable_ = !letters_.empty();
}

void Mailbox::Put(const Letter& letter) {
  const std::lock_guard lock(mutex_);
  letters_.push_back(letter);
  UpdateReadable();
}

void Mailbox::DropLettersOf(const EventSource& source) {
  const std::lock_guard lock(mutex_);
  std::erase_if(letters_, [&](const Letter& letter) { return letter.source == &source; });
  UpdateReadable();
}

void Mailbox::Close() { shutdown(writer_.get(), SHUT_WR); }

std::optional<Mailbox::Letter> Mailbox::Take() {
  for (;;) {
    char byte = 0;
    if (const ssize_t peeked = recv(reader_.get(), &byte, 1, MSG_PEEK); peeked <= 0) {
      errno = peeked == 0 ? EIO : errno;
      return std::nullopt;
    }
    const std::lock_guard lock(mutex_);
    if (letters_.empty()) {
      continue;  // Another thread was quicker.
    }
    const Letter letter = letters_.front();
    letters_.pop_front();
    UpdateReadable();
    if (letter.source != nullptr) {
      letter.source->CountDelivery();
    }
    return letter;
  }
}

Dispatcher::Dispatcher(Device& device)
    : device_(device), stop_(eventfd(0, EFD_CLOEXEC)), asynchronous_(NewMailbox()) {
  const std::optional<int> descriptor = device.event_fd();
  RequireSupported(descriptor.has_value(), "a device without a descriptor for its events");
  const SignalsBlocked blocked;
  thread_ = std::thread(&Dispatcher::Run, this, *descriptor);
}

Dispatcher::~Dispatcher() {
  eventfd_write(stop_.get(), 1);
  thread_.join();
}

std::shared_ptr<Mailbox> Dispatcher::NewMailbox() {
  auto mailbox = std::make_shared<Mailbox>();
  const std::lock_guard lock(mutex_);
  if (failed_) {
    Refuse(EIO, "the device has failed");
  }
  std::erase_if(mailboxes_, [](const auto& earlier) { return earlier.expired(); });
  mailboxes_.push_back(mailbox);
  return mailbox;
}

void Dispatcher::Subscribe(ObjectId id, EventSource& source) {
  const std::lock_guard lock(mutex_);
  sources_[id] = &source;
}

void Dispatcher::Unsubscribe(ObjectId id, EventSource& source) {
  {
    const std::lock_guard lock(mutex_);
    sources_.erase(id);
    for (const auto& entry : mailboxes_) {
      if (const std::shared_ptr<Mailbox> mailbox = entry.lock()) {
        mailbox->DropLettersOf(source);
      }
    }
  }
  source.AwaitAcknowledgements();
}

void Dispatcher::Run(int event_descriptor) {
  pthread_setname_np(pthread_self(), "skerry-events");
  std::array<pollfd, 2> watched{{{stop_.get(), POLLIN, 0}, {event_descriptor, POLLIN, 0}}};
  do {
    if (poll(watched.data(), watched.size(), -1) > 0 && watched[0].revents != 0) {
      return;
    }
  } while (DispatchWaitingEvents());
  AnnounceFailure();
}

bool Dispatcher::DispatchWaitingEvents() {
  for (;;) {
    const Result<std::optional<Event>> taken = device_.PollEvent();
    if (!taken) {
      return false;
    }
    const std::optional<Event>& event = *taken;
    if (!event) {
      return true;
    }
    if (event->kind == EventKind::kDeviceFatal) {
      return false;
    }
    const std::lock_guard lock(mutex_);
    if (const auto found = sources_.find(event->source); found != sources_.end()) {
      found->second->OnEvent(event->kind);
    }
  }
}

void Dispatcher::AnnounceFailure() {
  const std::lock_guard lock(mutex_);
  failed_ = true;
  asynchronous_->Put({.event = {.event_type = IBV_EVENT_DEVICE_FATAL}});
  for (const auto& entry : mailboxes_) {
    if (const std::shared_ptr<Mailbox> mailbox = entry.lock()) {
      mailbox->Close();
    }
  }
}

}  // namespace skerry::verbs
