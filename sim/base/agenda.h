#pragma once

#include <algorithm>
#include <cstdint>
#include <queue>
#include <systemc>
#include <tuple>
#include <vector>

#include "sim/base/picos.h"
#include "sim/base/transport.h"

namespace skerry::sim {

// A module's future work. TLM's payload event queues order ties by the order of the calls, which
// depends on how far each NIC has run ahead; here a tie goes to the lower rank first.
template <typename Task>
class Agenda {
 public:
  // Notified when a task is due.
  const sc_core::sc_event& event() const { return event_; }
  bool empty() const { return entries_.empty(); }

  void Add(Picos time, const Task& task, int rank = 0) {
    entries_.push({time, rank, added_++, task});
    Arm(time);
  }

  template <typename Handler>
  void RunDue(Handler handle) {
    const Picos now = KernelTime();
    armed_for_ = now;
    while (!entries_.empty() && entries_.top().time <= now) {
      const Task task = entries_.top().task;
      entries_.pop();
      handle(task, now);
    }
    armed_for_ = kNever;
    if (!entries_.empty()) {
      Arm(entries_.top().time);
    }
  }

 private:
  struct Entry {
    Picos time;
    int rank;
    std::uint64_t sequence;
    Task task;
  };

  struct Later {
    bool operator()(const Entry& a, const Entry& b) const {
      if (a.time != b.time) {
        return a.time > b.time;
      }
      return std::tie(a.rank, a.sequence) > std::tie(b.rank, b.sequence);
    }
  };

  void Arm(Picos time) {
    if (time < armed_for_) {
      armed_for_ = time;
      event_.notify(ToScTime(std::max(time - KernelTime(), Picos{0})));
    }
  }

  std::priority_queue<Entry, std::vector<Entry>, Later> entries_;
  std::uint64_t added_ = 0;
  Picos armed_for_ = kNever;
  sc_core::sc_event event_;
};

}  // namespace skerry::sim
