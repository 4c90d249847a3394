#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "driver/nic/block.h"
#include "driver/nic/elf.h"
#include "driver/nic/heap.h"
#include "driver/nic/runtime_layout.h"
#include "driver/program.h"

namespace skerry::internal {

FaultCause CauseOf(abi::ProgramFault fault);
// ProgramFault::ToString without the core.
std::string WhatAndWhere(const ProgramFault& fault);

// A loaded program: its memory, its thread numbers, and the ways to learn what it does. Every call
// is thread-safe.
class ProgramCore : public std::enable_shared_from_this<ProgramCore> {
 public:
  // The cores are running when it returns, and sleep.
  static Result<std::shared_ptr<ProgramCore>> Load(const std::shared_ptr<ControlPlane>& control,
                                                   Elf elf, std::string name,
                                                   const ProgramOptions& options);

  ProgramCore(Block memory, Elf elf, std::string name, const ProgramOptions& options,
              std::uint32_t cores);

  NicPlane& nic() const { return memory_.control->nic(); }
  const Elf& elf() const { return elf_; }
  std::uint32_t cores() const { return cores_; }

  // Zeroed. Each keeps the program's memory alive.
  Result<Block> Allocate(std::uint64_t size, std::uint32_t alignment = 16);
  Result<Block> AllocateEvent();
  Result<Block> Variable(std::string_view name) const;

  Result<std::uint32_t> TakeThread();
  // The thread has finished, and no core is in it.
  void GiveThread(std::uint32_t thread);
  CoreAddress RecordOf(std::uint32_t thread) const;
  Result<bool> IsRunning(std::uint32_t thread) const;
  Result<void> Notify(std::uint32_t thread) const;

  // Polls until `done` says so. `what` names the wait in its time-out.
  Result<void> Await(std::chrono::nanoseconds timeout, const std::string& what,
                     const std::function<Result<bool>()>& done);
  // Keeps something that the cores may still use, until `done` says so or the program is stopped.
  void KeepUntil(std::shared_ptr<const void> kept, std::function<Result<bool>()> done);
  void DropWhatIsDone();

  Result<void> Check();
  Result<std::optional<ProgramFault>> QueryFault();
  Result<bool> IsStopped();
  void Stop();

  // Held while a completion queue's list of work queues changes.
  std::mutex& lists_mutex() { return lists_mutex_; }

 private:
  struct Kept {
    std::shared_ptr<const void> object;
    std::function<Result<bool>()> done;
  };

  Result<void> Start(const ProgramOptions& options);
  Result<CoreAddress> Take(std::uint64_t size, std::uint32_t alignment);
  Result<Block> Lend(Heap& heap, CoreAddress address, std::uint32_t size);
  Result<void> PassOnPrinted();

  const Block memory_;
  const Elf elf_;
  const std::string name_;
  const std::uint32_t cores_;
  const std::function<void(std::string_view)> print_;
  CoreAddress root_address_ = 0;

  std::mutex mutex_;  // Guards the next six, but for what Start has set in the root.
  runtime::Root root_{};
  Heap heap_;
  Heap events_;
  std::deque<std::uint32_t> free_threads_;
  std::deque<Kept> kept_;
  bool stopped_ = false;

  std::mutex print_mutex_;  // Guards the root's counts of printed text.
  std::mutex lists_mutex_;
};

}  // namespace skerry::internal
