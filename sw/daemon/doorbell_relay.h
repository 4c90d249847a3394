#pragma once

#include <cstdint>

#include "driver/bus.h"
#include "driver/remote/shared_pages.h"
#include "sw/daemon/shared_memory.h"

namespace skerry::daemon {

// The daemon's end of a DoorbellPage. Whatever the client writes there can reach only the client's
// own page of the device, which then judges it.
class DoorbellRelay {
 public:
  DoorbellRelay(SharedMemory memory, Bus& bus, std::uint32_t device_page);
  // Tells the client that it is served no more.
  ~DoorbellRelay() { page().dismissed = 1; }

  // How many the client says are waiting.
  std::uint32_t backlog() const { return page().rung.load() - taken_; }
  // Passes on up to `most`, and returns how many. Fails if the page has been overwritten.
  Result<std::uint32_t> PassOn(std::uint32_t most);

  // Asks the client for a token with its next doorbell. False if one is waiting already.
  bool AnnounceSleep();
  void AnnounceWaking() { page().daemon_sleeps.store(0, std::memory_order_relaxed); }

 private:
  remote::DoorbellPage& page() const { return memory_.As<remote::DoorbellPage>(); }

  // False if it is no part of a note.
  bool TakeNote(remote::DoorbellPage::Entry entry);

  SharedMemory memory_;
  Bus& bus_;
  std::uint32_t page_offset_;
  std::uint32_t taken_ = 0;
  WorkNote note_;  // Between its two entries.
};

}  // namespace skerry::daemon
