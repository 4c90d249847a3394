#include "tools/tsan/race.h"

#include <atomic>
#include <thread>

namespace skerry {

void Race(int& count) {
  // The sanitizer may miss accesses at the very same moment. A relaxed flag orders nothing for it.
  std::atomic<bool> added = false;
  std::thread other([&] {
    ++count;
    added.store(true, std::memory_order_relaxed);
  });
  while (!added.load(std::memory_order_relaxed)) {
    std::this_thread::yield();
  }
  ++count;
  other.join();
}

}  // namespace skerry
