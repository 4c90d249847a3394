// Keeps a link full of 1 MiB WRITEs, for cost.py to count instructions in SteadyState.

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <cstdlib>
#include <iostream>

#include "driver/skerry.h"
#include "sim/fabric.h"
#include "sim/open.h"

namespace skerry::sim {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t kMessageBytes = 1 << 20;
constexpr int kMessages = 2;
constexpr Time kWarmUp = 20us;
constexpr Time kWindow = 100us;  // It spans the end of one message and the start of the next.

struct Peer {
  Peer(Fabric& fabric, int nic) : device(OpenDevice(fabric, nic).value()) {}

  Device device;
  ProtectionDomain domain = ProtectionDomain::Create(device).value();
  MemoryRegion region =
      MemoryRegion::Allocate(domain, kMessageBytes, {.remote_write = true}).value();
  CompletionQueue completions = CompletionQueue::Create(device).value();
  QueuePair queue_pair = QueuePair::Create(domain, completions).value();
};

// Polls as an application does. Callgrind finds this function by its name.
[[gnu::noinline]] int SteadyState(Fabric& fabric, CompletionQueue& completions) {
  const Time end = fabric.Now() + kWindow;
  int succeeded = 0;
  while (const auto completion = completions.Wait(end - fabric.Now())) {
    succeeded += completion->ok() ? 1 : 0;
  }
  return succeeded;
}

int Run() {
  const auto fabric = Fabric::Create().value();
  Peer sender(*fabric, 0);
  Peer receiver(*fabric, 1);
  Connect(sender.queue_pair, receiver.queue_pair).value();
  std::ranges::generate(sender.region.bytes(), [state = std::uint32_t{1}]() mutable {
    state = state * 1'664'525 + 1'013'904'223;
    return static_cast<std::byte>(state >> 24);
  });
  for (int message = 0; message < kMessages; ++message) {
    sender.queue_pair
        .PostSend({.opcode = Opcode::kWrite,
                   .local = sender.region.whole(),
                   .remote = receiver.region.remote().At(0)})
        .value();
  }
  fabric->RunFor(kWarmUp);

  std::uint64_t bytes_landed = 0;
  fabric->ObserveDma([&bytes_landed](const DmaEvent& event) {
    bytes_landed += event.nic == 1 && event.write ? event.size : 0;
  });
  const std::uint64_t cycles_before = fabric->statistics().cycles_evaluated;
  const int succeeded = SteadyState(*fabric, sender.completions);
  const std::uint64_t cycles = fabric->statistics().cycles_evaluated - cycles_before;
  const double gbps = 8.0 * static_cast<double>(bytes_landed) / kWindow.count();

  if (succeeded == 0 || !std::ranges::equal(sender.region.bytes(), receiver.region.bytes())) {
    std::cerr << "The first WRITE did not arrive whole and in time, at " << gbps << " Gb/s.\n";
    return EXIT_FAILURE;
  }
  std::cout << R"({"cycles": )" << cycles << R"(, "gbps": )" << gbps << "}\n";
  return EXIT_SUCCESS;
}

}  // namespace
}  // namespace skerry::sim

int main() { return skerry::sim::Run(); }
