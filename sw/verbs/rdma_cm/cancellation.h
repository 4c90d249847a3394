#pragma once

#include <pthread.h>

namespace skerry::verbs::rdma_cm {

// Sets whether the thread can be cancelled, for a while. A system call is never cancelled half
// done, and programs rely on that when they end their thread for events.
class Cancellation {
 public:
  explicit Cancellation(int state) { pthread_setcancelstate(state, &before_); }
  Cancellation(const Cancellation&) = delete;
  ~Cancellation() { pthread_setcancelstate(before_, nullptr); }

  int before() const { return before_; }

 private:
  int before_ = PTHREAD_CANCEL_ENABLE;
};

}  // namespace skerry::verbs::rdma_cm
