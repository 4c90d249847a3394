// Connects the daemon's first device to its last, and then obeys its input: at "send" one end
// SENDs, and at "receive" the other posts a receive. It answers each line, after a completion if
// one is due.

#include <chrono>
#include <iostream>
#include <string>

#include "driver/skerry.h"

using namespace skerry;

namespace {

struct Host {
  explicit Host(const std::string& name) : device(Device::Open(name).value()) {}

  Device device;
  ProtectionDomain domain = ProtectionDomain::Create(device).value();
  MemoryRegion memory = MemoryRegion::Allocate(domain, 64).value();
  CompletionQueue completions = CompletionQueue::Create(device).value();
  QueuePair qp = QueuePair::Create(domain, completions, {.first_psn = Psn{4100}}).value();
};

}  // namespace

int main() {
  const std::vector<DeviceListing> devices = Device::List().value();
  Host sender(devices.front().name);
  Host receiver(devices.back().name);
  // A receiver-not-ready NAK costs 10 ms, so that the simulator mostly sleeps.
  Connect(sender.qp, receiver.qp, {.mtu = Mtu::k1024, .min_rnr_timer = 20}).value();
  std::cout << Raw(sender.qp.number()) << std::endl;

  int unmatched = 0;
  for (std::string order; std::getline(std::cin, order); std::cout << order << std::endl) {
    const int step = order == "send" ? 1 : -1;
    if (step > 0) {
      sender.qp.PostSend({.local = sender.memory.whole()}).value();
    } else {
      receiver.qp.PostReceive({.local = receiver.memory.whole()}).value();
    }
    if (unmatched * step < 0 && !sender.completions.Wait(std::chrono::seconds{100})) {
      return 1;
    }
    unmatched += step;
  }
}
