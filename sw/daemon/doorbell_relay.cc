#include "sw/daemon/doorbell_relay.h"

#include <algorithm>
#include <utility>

#include "hw/abi/abi.h"

namespace skerry::daemon {
namespace {

using remote::DoorbellPage;

constexpr std::uint32_t kWordBytes = sizeof(std::uint32_t);

Error Overwritten() { return {ErrorCode::kInvalidArgument, "it overwrote its doorbell page"}; }

}  // namespace

DoorbellRelay::DoorbellRelay(SharedMemory memory, Bus& bus, std::uint32_t device_page)
    : memory_(std::move(memory)), bus_(bus), page_offset_(device_page * abi::kPageBytes) {}

Result<std::uint32_t> DoorbellRelay::PassOn(std::uint32_t most) {
  const std::uint32_t waiting = backlog();
  if (waiting > DoorbellPage::kEntries) {
    return Overwritten();
  }
  const std::uint32_t count = std::min(waiting, most);
  for (const std::uint32_t end = taken_ + count; taken_ != end; ++taken_) {
    const DoorbellPage::Entry entry =
        page().entries[taken_ % DoorbellPage::kEntries].load(std::memory_order_relaxed);
    if (entry.kind >= abi::kPageBytes / kWordBytes) {
      return Overwritten();
    }
    bus_.WriteRegister(page_offset_ + entry.kind * kWordBytes, entry.word);
  }
  page().taken.store(taken_, std::memory_order_release);
  return count;
}

bool DoorbellRelay::AnnounceSleep() {
  page().daemon_sleeps.store(1);
  return backlog() == 0;
}

}  // namespace skerry::daemon
