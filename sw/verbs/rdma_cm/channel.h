#pragma once

#include <rdma/rdma_user_cm.h>
#include <semaphore.h>
#include <sys/types.h>

#include <cstdint>
#include <deque>
#include <functional>
#include <optional>
#include <vector>

#include "sw/verbs/descriptor.h"

namespace skerry::verbs::rdma_cm {

// The program's name for an id, or for its membership of a multicast group.
using Handle = std::uint32_t;

struct PendingEvent {
  rdma_ucm_event_resp response{};
  Handle owner = 0;  // The id that counts it. A request's is the listener.
  std::optional<Handle> membership{};
};

// The same for both ends of a pipe. 0 if the descriptor is not open.
ino_t InodeOf(int descriptor);

// The events of one open device file. Its pipe holds a byte while there are any.
//
// It keeps the writing end alone, and so sees when the program has closed the last of the others.
// What may empty the pipe borrows one of those as `reader`. Only Await is thread-safe.
class Channel {
 public:
  explicit Channel(Descriptor&& writer);
  Channel(const Channel&) = delete;
  ~Channel();

  int writer() const { return writer_.get(); }
  bool abandoned() const;

  void Put(const PendingEvent& event);
  std::optional<PendingEvent> Take(int reader);
  std::vector<PendingEvent> TakeAll(int reader,
                                    const std::function<bool(const PendingEvent&)>& wanted);

  // Returns when there may be an event. Obeys signals and cancellation as a system call does.
  void Await();

 private:
  void UpdateReadable(int reader);

  Descriptor writer_;
  sem_t arrivals_{};
  std::deque<PendingEvent> events_;
  bool readable_ = false;
};

}  // namespace skerry::verbs::rdma_cm
