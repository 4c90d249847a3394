#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "driver/device.h"
#include "driver/memory.h"
#include "driver/nic_memory.h"
#include "driver/program_objects.h"
#include "driver/result.h"

namespace skerry {

struct ProgramOptions {
  // All that it may reach: data, stacks, queues and what is allocated later. Whole pages of 4 KiB.
  std::uint32_t memory_bytes = 512 * 1024;
  std::uint32_t stack_bytes = 8 * 1024;  // Of each core. A thread keeps none between activations.
  // Longest that an activation may run without getting a completion; 0 is endless. At most 17 s.
  std::chrono::nanoseconds watchdog = std::chrono::milliseconds{1};
  // Printed text that waits for the host, rounded up to a power of two. What finds no room is
  // counted, and a line says so.
  std::uint32_t print_bytes = 16 * 1024;
  // Gets that text, in any call that waits for the program or checks it. It must not call the
  // program. By default the text goes to standard output.
  std::function<void(std::string_view)> print{};
};

enum class FaultCause {
  kIllegalInstruction,  // `value` is the instruction.
  kWildAccess,          // `value` is the address, as for the next two.
  kMisalignedAccess,
  kWildJump,
  kStackOverflow,  // `value` is the stack pointer.
  kWatchdog,
  kAborted,  // `value` is what the program gave to skerry_abort.
};

struct ProgramFault {
  FaultCause cause{};
  std::uint32_t value = 0;
  std::uint32_t pc = 0;
  std::string function;  // That holds the pc.
  std::string entry;     // The function of the thread, call or kernel that was running.
  std::uint32_t core = 0;

  // One sentence with all of the above.
  std::string ToString() const;
};

struct KernelOptions {
  std::uint32_t threads = 1;
  std::uint64_t argument = 0;
  // It begins once this event is at least `wait_threshold`, or else at once.
  std::optional<SyncEvent> wait{};
  std::uint64_t wait_threshold = 0;
  // When its last thread has ended, this event is set to `completion_value`, or raised by it.
  std::optional<SyncEvent> completion{};
  std::uint64_t completion_value = 1;
  bool completion_adds = false;
};

// Firmware on the cores of a NIC. docs/firmware.md shows how to write and build it.
//
// A NIC runs one program at a time. Destruction stops it, and the next can be loaded once all that
// was made from it is gone too. After a fault, calls that need the cores fail with kProgramFault,
// and its memory can still be read. Every call is thread-safe, and time-outs run on the bus's
// clock.
class Program {
 public:
  // A file that is no program for these cores, or is too large, is kInvalidArgument. Fails with
  // kBusy while the NIC has a program, and with kUnsupported if it has no cores.
  static Result<Program> Load(Device& device, const std::string& path,
                              const ProgramOptions& options = {});
  // The same for the bytes of a file, which errors call `name`.
  static Result<Program> Load(Device& device, std::span<const std::byte> file,
                              const std::string& name, const ProgramOptions& options = {});

  Program(Program&&) noexcept;
  Program& operator=(Program&&) noexcept;
  ~Program();

  // Zeroed memory of the program, aligned to 16 bytes.
  Result<NicBuffer> Allocate(std::size_t size);
  // The bytes of one of its global variables.
  Result<NicBuffer> Variable(std::string_view name);

  // A `skerry_region` in its memory, whose address is the handle. The region must be in the domain
  // of the queue pair that uses it, and must outlive that use.
  Result<NicBuffer> Hand(const MemoryRegion& region);
  Result<NicBuffer> Hand(const RemoteBuffer& remote);

  Result<SyncEvent> CreateEvent();
  // It sleeps until it is notified. `function` takes the argument, and returns nothing.
  Result<NicThread> CreateThread(std::string_view function, std::uint64_t argument = 0,
                                 std::size_t storage_bytes = 0);
  // `depth` is rounded up to a power of two.
  Result<NicCompletionQueue> CreateCompletionQueue(std::uint32_t depth = 128);
  Result<NicQueuePair> CreateQueuePair(ProtectionDomain& domain,
                                       const NicCompletionQueue& send_completions,
                                       const NicCompletionQueue& receive_completions,
                                       const NicQueuePairOptions& options = {});
  Result<NicQueuePair> CreateQueuePair(ProtectionDomain& domain,
                                       const NicCompletionQueue& completions,
                                       const NicQueuePairOptions& options = {}) {
    return CreateQueuePair(domain, completions, completions, options);
  }
  // For skerry_copy between regions of the domain. It is connected already, to itself.
  Result<NicQueuePair> CreateCopyQueue(ProtectionDomain& domain,
                                       const NicCompletionQueue& completions,
                                       std::uint32_t depth = 16, std::uint32_t user_data = 0);

  // Runs a function of up to four uint64_t, and gives the uint64_t that it returns. After kTimeout
  // it may still run.
  Result<std::uint64_t> Call(std::string_view function,
                             std::initializer_list<std::uint64_t> arguments = {},
                             std::chrono::nanoseconds timeout = std::chrono::seconds{10});

  // Has `function` run once for each of the kernel's threads, and returns without waiting.
  Result<void> Launch(std::string_view function, const KernelOptions& options);

  // Passes on what has been printed, and fails with kProgramFault if the program has been stopped.
  Result<void> Check();
  Result<std::optional<ProgramFault>> QueryFault();

 private:
  explicit Program(std::shared_ptr<internal::ProgramCore> core);

  Result<NicQueuePair> MakeQueuePair(ProtectionDomain& domain,
                                     const NicCompletionQueue& send_completions,
                                     const NicCompletionQueue& receive_completions,
                                     const NicQueuePairOptions& options, bool copies);

  std::shared_ptr<internal::ProgramCore> core_;  // Null once moved from.
};

const char* ToString(FaultCause cause);

}  // namespace skerry
