#include "driver/remote/shared_doorbells.h"

#include <algorithm>
#include <chrono>
#include <thread>
#include <utility>

namespace skerry::remote {
namespace {

using namespace std::chrono_literals;

constexpr BusTime kPause = 50us;
constexpr BusTime kPauseWhileDaemonSleeps = 500us;
constexpr BusTime kRoomPause = 200us;
constexpr BusTime kRoomPatience = 120s;

}  // namespace

SharedDoorbells::SharedDoorbells(Connection& connection, const UninheritedSocket& tokens,
                                 UninheritedMemory life, UninheritedMemory page)
    : connection_(connection), tokens_(tokens), life_(std::move(life)), page_(std::move(page)) {}

void SharedDoorbells::Ring(abi::Doorbell kind, std::uint32_t word) {
  // Before the lock: in a forked child, a thread that no longer exists may hold it.
  if (failed()) {
    return;
  }
  const std::lock_guard lock(mutex_);
  if (Append({static_cast<std::uint32_t>(kind), word}) && page().daemon_sleeps.load() != 0 &&
      page().daemon_sleeps.exchange(0) != 0) {
    SendToken(*tokens_);
  }
}

// The doorbell that follows wakes the daemon.
void SharedDoorbells::Note(const WorkNote& note) {
  if (failed()) {
    return;
  }
  const std::uint32_t queue = static_cast<std::uint32_t>(note.queue)
                              << DoorbellPage::kNoteQueueShift;
  const std::lock_guard lock(mutex_);
  if (Append({DoorbellPage::kNoteBegins | note.target, static_cast<std::uint32_t>(note.id)})) {
    Append(
        {DoorbellPage::kNoteEnds | queue | note.index, static_cast<std::uint32_t>(note.id >> 32)});
  }
}

bool SharedDoorbells::Append(DoorbellPage::Entry entry) {
  if (!AwaitRoom()) {
    return false;
  }
  page().entries[rung_ % DoorbellPage::kEntries].store(entry, std::memory_order_relaxed);
  page().rung.store(++rung_);
  return true;
}

bool SharedDoorbells::AwaitRoom() {
  for (BusTime waited{0}; rung_ - page().taken.load() >= DoorbellPage::kEntries;
       waited += kRoomPause) {
    if (waited >= kRoomPatience) {
      connection_.Sever();
    }
    if (failed()) {
      return false;
    }
    SendToken(*tokens_);  // It sleeps on a page that is full of notes, or overwritten.
    std::this_thread::sleep_for(kRoomPause);
  }
  return true;
}

BusTime SharedDoorbells::Now() { return std::chrono::steady_clock::now().time_since_epoch(); }

bool SharedDoorbells::Pause(BusTime deadline) {
  const BusTime now = Now();
  if (now >= deadline || failed()) {
    return false;
  }
  const bool asleep = page().daemon_sleeps.load(std::memory_order_relaxed) != 0;
  std::this_thread::sleep_for(std::min(deadline - now, asleep ? kPauseWhileDaemonSleeps : kPause));
  return true;
}

bool SharedDoorbells::failed() const {
  return !life().alive() || page().dismissed.load(std::memory_order_relaxed) != 0 ||
         connection_.severed();
}

Error SharedDoorbells::Failure() const {
  if (life().alive() || life().last_words[0] == '\0') {
    return DaemonGone();
  }
  return {ErrorCode::kDeviceFailure,
          "the daemon has given up: " + std::string(life().last_words.data())};
}

}  // namespace skerry::remote
