#include "sw/verbs/rdma_cm/channel.h"

#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <iterator>

namespace skerry::verbs::rdma_cm {
namespace {

bool Reports(int descriptor, short condition) {
  pollfd watched{.fd = descriptor, .events = condition};
  while (poll(&watched, 1, 0) < 0 && errno == EINTR) {
  }
  return (watched.revents & condition) != 0;
}

}  // namespace

ino_t InodeOf(int descriptor) {
  struct stat status {};
  return fstat(descriptor, &status) == 0 ? status.st_ino : 0;
}

Channel::Channel(Descriptor&& writer) {
  writer_ = std::move(writer);
  sem_init(&arrivals_, 0, 0);
}

Channel::~Channel() { sem_destroy(&arrivals_); }

bool Channel::abandoned() const { return Reports(writer_.get(), POLLERR); }

void Channel::Put(const PendingEvent& event) {
  events_.push_back(event);
  if (!readable_) {
    readable_ = write(writer_.get(), "", 1) == 1;
  }
  sem_post(&arrivals_);
}

std::optional<PendingEvent> Channel::Take(int reader) {
  if (events_.empty()) {
    return std::nullopt;
  }
  const PendingEvent event = events_.front();
  events_.pop_front();
  UpdateReadable(reader);
  return event;
}

std::vector<PendingEvent> Channel::TakeAll(int reader,
                                           const std::function<bool(const PendingEvent&)>& wanted) {
  std::vector<PendingEvent> taken;
  std::ranges::copy_if(events_, std::back_inserter(taken), wanted);
  std::erase_if(events_, wanted);
  UpdateReadable(reader);
  return taken;
}

void Channel::UpdateReadable(int reader) {
  // While a thread waited, the program may have closed `reader` and opened another file under it.
  if (readable_ && events_.empty() && InodeOf(reader) == InodeOf(writer_.get())) {
    char byte = 0;
    readable_ = Reports(reader, POLLIN) && read(reader, &byte, 1) != 1;
  }
}

// A thread may be cancelled here, and AddressSanitizer would then leave this frame poisoned.
[[gnu::no_sanitize_address]] void Channel::Await() {
  if (sem_wait(&arrivals_) != 0) {
    Refuse(errno, "waiting for an event");
  }
}

}  // namespace skerry::verbs::rdma_cm
