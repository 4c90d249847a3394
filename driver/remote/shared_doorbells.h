#pragma once

#include <cstdint>
#include <mutex>

#include "driver/internal/doorbells.h"
#include "driver/remote/connection.h"
#include "driver/remote/inheritance.h"
#include "driver/remote/shared_pages.h"

namespace skerry::remote {

// A client's end of its DoorbellPage. Its clock is the wall's.
class SharedDoorbells final : public internal::DoorbellPort {
 public:
  SharedDoorbells(Connection& connection, const UninheritedSocket& tokens, UninheritedMemory life,
                  UninheritedMemory page);

  // Makes a system call only if the daemon sleeps, or is a whole page behind.
  void Ring(abi::Doorbell kind, std::uint32_t word) override;
  BusTime Now() override;
  // Sleeps briefly, as the daemon may need this core.
  bool Pause(BusTime deadline) override;
  bool failed() const override;
  bool wants_notes() const override { return page().wants_notes.load() != 0; }
  void Note(const WorkNote& note) override;
  bool relayed() const override { return true; }

  // The error of a call once it has failed.
  Error Failure() const;

 private:
  const LifePage& life() const { return *reinterpret_cast<LifePage*>(life_.bytes().data()); }
  DoorbellPage& page() const { return *reinterpret_cast<DoorbellPage*>(page_.bytes().data()); }

  bool Append(DoorbellPage::Entry entry);
  bool AwaitRoom();

  Connection& connection_;
  const UninheritedSocket& tokens_;
  const UninheritedMemory life_;
  const UninheritedMemory page_;

  std::mutex mutex_;  // Threads share the page.
  std::uint32_t rung_ = 0;
};

}  // namespace skerry::remote
