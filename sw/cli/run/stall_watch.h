#pragma once

#include <chrono>
#include <condition_variable>
#include <mutex>
#include <string>
#include <thread>

namespace skerry::remote {
class Connection;
}

namespace skerry::cli {

// Says on standard error why work waits, whenever nothing has moved for `delay`. It is one more
// client of the daemon, in a thread of its own. Destruction waits if the daemon has neither greeted
// that client nor closed its socket.
class StallWatch {
 public:
  StallWatch(std::string socket_path, std::chrono::duration<double> delay);
  StallWatch(const StallWatch&) = delete;
  StallWatch& operator=(const StallWatch&) = delete;
  ~StallWatch();

 private:
  void Watch();
  void LookUntilStopped(remote::Connection& daemon);
  // Until the next look. False if it is time to stop.
  bool Rest();

  const std::string socket_path_;
  const std::chrono::duration<double> delay_;
  std::mutex mutex_;  // Guards the next two.
  bool stopping_ = false;
  remote::Connection* daemon_ = nullptr;
  std::condition_variable stopped_;
  std::thread thread_;
};

}  // namespace skerry::cli
