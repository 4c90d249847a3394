#pragma once

#include <cstdint>
#include <memory>
#include <string_view>

#include "driver/internal/completion_ring.h"
#include "driver/nic/block.h"
#include "driver/nic/program_core.h"
#include "driver/nic/runtime_layout.h"
#include "driver/nic_memory.h"
#include "driver/queue_pair.h"

// What the objects of driver/program_objects.h hold.
namespace skerry::internal {

struct EventParts {
  std::shared_ptr<ProgramCore> program;
  Block memory;
};

// A thread number with its record, for a thread, a call or a kernel's worker.
struct ThreadParts {
  // It is not activated yet. `record` needs only its role, its arguments, and a worker's launch.
  static Result<std::shared_ptr<ThreadParts>> Create(const std::shared_ptr<ProgramCore>& program,
                                                     std::string_view function,
                                                     runtime::Thread record,
                                                     std::size_t storage_bytes = 0);

  ThreadParts(std::shared_ptr<ProgramCore> owner, std::uint32_t thread)
      : program(std::move(owner)), number(thread) {}
  ThreadParts(const ThreadParts&) = delete;
  ThreadParts& operator=(const ThreadParts&) = delete;
  ~ThreadParts();

  CoreAddress record() const { return program->RecordOf(number); }
  Result<bool> HasFinished() const;

  const std::shared_ptr<ProgramCore> program;
  const std::uint32_t number;
  Block thread_locals;
  NicBuffer storage;
};

struct CompletionQueueParts {
  std::shared_ptr<ProgramCore> program;
  Block state;
  Block entries;
  std::shared_ptr<CompletionRing> ring;
};

struct QueuePairParts {
  static Result<std::shared_ptr<QueuePairParts>> Create(
      ProtectionDomain& domain, std::shared_ptr<const CompletionQueueParts> send_cq,
      std::shared_ptr<const CompletionQueueParts> receive_cq, const NicQueuePairOptions& options,
      bool copies);

  ~QueuePairParts();

  std::shared_ptr<const CompletionQueueParts> send_cq;
  std::shared_ptr<const CompletionQueueParts> receive_cq;
  Block state;
  Block send_ring;
  Block receive_ring;
  std::optional<QueuePair> queue_pair;
};

}  // namespace skerry::internal
