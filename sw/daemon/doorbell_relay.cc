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
    : memory_(std::move(memory)), bus_(bus), page_offset_(device_page * abi::kPageBytes) {
  page().wants_notes = bus_.wants_notes() ? 1 : 0;
}

Result<std::uint32_t> DoorbellRelay::PassOn(std::uint32_t most) {
  const std::uint32_t waiting = backlog();
  if (waiting > DoorbellPage::kEntries) {
    return Overwritten();
  }
  const std::uint32_t count = std::min(waiting, most);
  for (const std::uint32_t end = taken_ + count; taken_ != end; ++taken_) {
    const DoorbellPage::Entry entry =
        page().entries[taken_ % DoorbellPage::kEntries].load(std::memory_order_relaxed);
    if (entry.kind < abi::kPageBytes / kWordBytes) {
      bus_.WriteRegister(page_offset_ + entry.kind * kWordBytes, entry.word);
    } else if (!bus_.wants_notes() || !TakeNote(entry)) {
      return Overwritten();
    }
  }
  page().taken.store(taken_, std::memory_order_release);
  return count;
}

bool DoorbellRelay::TakeNote(DoorbellPage::Entry entry) {
  if (const std::uint32_t target = entry.kind ^ DoorbellPage::kNoteBegins;
      target < 1U << abi::kQpIndexBits) {
    note_ = {.target = target, .id = entry.word};
    return true;
  }
  const std::uint32_t queue =
      (entry.kind ^ DoorbellPage::kNoteEnds) >> DoorbellPage::kNoteQueueShift;
  if (queue > static_cast<std::uint32_t>(WorkNote::Queue::kSharedReceive)) {
    return false;
  }
  note_.queue = static_cast<WorkNote::Queue>(queue);
  note_.index = static_cast<std::uint16_t>(entry.kind);
  note_.id |= std::uint64_t{entry.word} << 32;
  bus_.Note(note_);
  return true;
}

bool DoorbellRelay::AnnounceSleep() {
  page().daemon_sleeps.store(1);
  return backlog() == 0;
}

}  // namespace skerry::daemon
