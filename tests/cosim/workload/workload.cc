#include "tests/cosim/workload/workload.h"

#include <stdexcept>

#include "tests/cosim/workload/message_traffic.h"
#include "tests/cosim/workload/reliable_traffic.h"

namespace skerry::cosim {

void RunWorkload(Nic& one, Nic& other, const WorkloadOptions& options) {
  ReliableTraffic reliable(one, other, options);
  MessageTraffic messages(one, other, options);
  one.Settle();
  const Time longest_silence = kPatience + 9 * TimeoutOf(options);
  sim::Fabric& fabric = one.fabric();
  Time last_progress = fabric.Now();
  while (!reliable.Done() || !messages.Done()) {
    const bool progressed = reliable.Step();
    if (messages.Step() || progressed) {
      last_progress = fabric.Now();
    }
    if (fabric.Now() - last_progress > longest_silence) {
      reliable.FailIfWaiting();
      messages.FailIfWaiting();
      throw std::runtime_error("the workload is stuck");
    }
    fabric.RunFor(Time{one.random().Between(50, 2000)});
  }
  one.Settle();
  reliable.Finish();
  messages.Finish();
}

}  // namespace skerry::cosim
