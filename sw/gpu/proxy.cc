#include "sw/gpu/proxy.h"

#include <atomic>
#include <chrono>
#include <utility>

namespace skerry::gpu {

Proxy::Proxy(const detail::Link& link, std::shared_ptr<std::byte> memory, std::uint32_t posted)
    : link_(link), memory_(std::move(memory)), posted_(posted) {
  mailbox()->posted = posted;
  thread_ = std::jthread([this](const std::stop_token& stop) { Serve(stop); });
}

void Proxy::Serve(const std::stop_token& stop) {
  constexpr std::chrono::nanoseconds kSlice(detail::kPauseNanoseconds);
  while (!stop.stop_requested()) {
    if (DeviceHasFailed(link_.posted)) {
      std::atomic_ref(mailbox()->device_failed).store(1);
      return;
    }
    PassOn();
    // An idle simulation must not run faster than the kernels' own time.
    const auto end = std::chrono::steady_clock::now() + kSlice;
    if (!PauseForDevice(link_.posted, kSlice.count())) {
      std::this_thread::sleep_until(end);
    }
  }
}

// What has been posted may need the room of what was consumed before it. So `posted` is read first
// and rung last.
void Proxy::PassOn() {
  const std::uint32_t posted = detail::AcquireFromHost(mailbox()->posted);
  const std::uint32_t consumed = detail::AcquireFromHost(mailbox()->consumed);
  if (std::exchange(consumed_, consumed) != consumed) {
    RingDoorbell(link_.consumed, consumed);
  }
  if (std::exchange(posted_, posted) != posted) {
    RingDoorbell(link_.posted, posted);
  }
}

}  // namespace skerry::gpu
