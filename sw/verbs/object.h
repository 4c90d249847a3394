#pragma once

#include <memory>
#include <mutex>

namespace skerry::verbs {

// What a context owns. Each kind also derives from its struct of <infiniband/verbs.h>, which is
// what the program gets.
class Object {
 public:
  // While one of these lives, the object is in use. It may outlive the object.
  using Use = std::shared_ptr<const void>;

  Object() = default;
  Object(const Object&) = delete;
  virtual ~Object() = default;

  Use use() const { return users_; }
  bool in_use() const { return users_.use_count() > 1; }

  // The part of a destroying verb that may refuse or wait. Closing a context skips it.
  virtual void Retire() {}

 private:
  Use users_ = std::make_shared<char>();
};

// Guards a queue, unless the program has promised that one thread at a time uses it. It is
// recursive because a program may arm a completion queue between ibv_start_poll and ibv_end_poll.
class QueueLock {
 public:
  explicit QueueLock(bool needed) : needed_(needed) {}

  void lock() {
    if (needed_) {
      mutex_.lock();
    }
  }
  void unlock() {
    if (needed_) {
      mutex_.unlock();
    }
  }

 private:
  bool needed_;
  std::recursive_mutex mutex_;
};

}  // namespace skerry::verbs
