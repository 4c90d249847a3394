#include "driver/nic/program_core.h"

#include <algorithm>
#include <bit>
#include <cstdio>
#include <utility>
#include <vector>

#include "driver/internal/common.h"

namespace skerry::internal {
namespace {

using namespace std::chrono_literals;
using runtime::Root;

constexpr std::chrono::nanoseconds kCycle = 4ns;
constexpr std::uint32_t kStackAlignment = 16;
constexpr std::uint32_t kLeastStackBytes = 512;
constexpr std::uint32_t kLeastPrintBytes = 64;
// An illegal instruction behind the code, for a core that runs off its end.
constexpr std::uint32_t kEndOfCode = 0;

void PrintToStandardOutput(std::string_view text) {
  (void)std::fwrite(text.data(), 1, text.size(), stdout);
  (void)std::fflush(stdout);
}

Result<void> CheckOptions(const ProgramOptions& options) {
  SKERRY_RETURN_IF_ERROR(CheckRange("memory_bytes", options.memory_bytes, 1, UINT32_MAX));
  SKERRY_RETURN_IF_ERROR(
      CheckRange("stack_bytes", options.stack_bytes, kLeastStackBytes, options.memory_bytes));
  SKERRY_RETURN_IF_ERROR(CheckRange("print_bytes", options.print_bytes, kLeastPrintBytes,
                                    std::min(options.memory_bytes, 1U << 30)));
  return CheckRange("watchdog, in nanoseconds,",
                    static_cast<std::uint64_t>(options.watchdog.count()), 0,
                    static_cast<std::uint64_t>((UINT32_MAX * kCycle).count()));
}

Error TooLarge(const std::string& name, const char* part, std::uint64_t size, std::uint64_t room,
               const char* limit) {
  return {ErrorCode::kInvalidArgument, name + " is too large: it needs " + std::to_string(size) +
                                           " bytes for its " + part + ", and " + limit + " " +
                                           std::to_string(room)};
}

}  // namespace

FaultCause CauseOf(abi::ProgramFault fault) {
  switch (fault) {
    case abi::ProgramFault::kIllegalInstruction:
      return FaultCause::kIllegalInstruction;
    case abi::ProgramFault::kWildAccess:
      return FaultCause::kWildAccess;
    case abi::ProgramFault::kMisalignedAccess:
      return FaultCause::kMisalignedAccess;
    case abi::ProgramFault::kWildJump:
      return FaultCause::kWildJump;
    case abi::ProgramFault::kStackOverflow:
      return FaultCause::kStackOverflow;
    case abi::ProgramFault::kWatchdog:
      return FaultCause::kWatchdog;
    default:
      return FaultCause::kAborted;
  }
}

Result<std::shared_ptr<ProgramCore>> ProgramCore::Load(const std::shared_ptr<ControlPlane>& control,
                                                       Elf elf, std::string name,
                                                       const ProgramOptions& options) {
  SKERRY_RETURN_IF_ERROR(CheckOptions(options));
  SKERRY_ASSIGN_OR_RETURN(const NicInfo info, control->nic().Info());
  if (info.cores != 0 && elf.code_bytes + sizeof kEndOfCode > info.code_bytes) {
    return TooLarge(name, "code", elf.code_bytes + sizeof kEndOfCode, info.code_bytes,
                    "the cores have");
  }
  SKERRY_ASSIGN_OR_RETURN(
      Block memory,
      Block::Allocate(control, NicUse::kProgram, AlignUp(options.memory_bytes, abi::kPageBytes)));
  auto core = std::make_shared<ProgramCore>(std::move(memory), std::move(elf), std::move(name),
                                            options, info.cores);
  SKERRY_RETURN_IF_ERROR(core->Start(options));
  return core;
}

ProgramCore::ProgramCore(Block memory, Elf elf, std::string name, const ProgramOptions& options,
                         std::uint32_t cores)
    : memory_(std::move(memory)),
      elf_(std::move(elf)),
      name_(std::move(name)),
      cores_(cores),
      print_(options.print ? options.print : PrintToStandardOutput) {}

Result<void> ProgramCore::Start(const ProgramOptions& options) {
  const Result<const ElfSymbol*> root = elf_.Find(runtime::kRootSymbol, /*function=*/false);
  if (!root.ok()) {
    return Error(ErrorCode::kInvalidArgument, name_ + " was not linked with the device library");
  }
  root_address_ = (*root)->address;

  // Behind the program's own data: the events' page, the stacks, the threads and the printed text.
  const auto stack_bytes =
      static_cast<std::uint32_t>(AlignUp(options.stack_bytes, kStackAlignment));
  const std::uint64_t events = AlignUp(elf_.data_bytes, abi::kPageBytes);
  const std::uint64_t stacks = events + abi::kPageBytes;
  const std::uint64_t threads = stacks + std::uint64_t{cores_} * stack_bytes;
  const std::uint64_t printed = threads + runtime::kEventThread * sizeof(runtime::Thread);
  const std::uint64_t end = printed + std::bit_ceil(options.print_bytes);
  if (end > memory_.size) {
    return TooLarge(name_, "data and stacks", end, memory_.size, "memory_bytes is");
  }
  const auto at = [](std::uint64_t offset) {
    return abi::kCoreMemory + static_cast<std::uint32_t>(offset);
  };
  heap_ = Heap(at(end), memory_.size - static_cast<std::uint32_t>(end));
  events_ = Heap(at(events), abi::kPageBytes);

  for (const ElfSegment& segment : elf_.segments) {
    SKERRY_RETURN_IF_ERROR(WriteBytes(nic(), segment.address, segment.bytes));
  }
  SKERRY_RETURN_IF_ERROR(WriteValue(nic(), abi::kCoreCode + elf_.code_bytes, kEndOfCode));
  const Result<std::uint32_t> version = ReadValue<std::uint32_t>(nic(), root_address_);
  if (version.ok() && (*version != runtime::kVersion || (*root)->size != sizeof(Root))) {
    return Error(ErrorCode::kInvalidArgument,
                 name_ + " was linked with another version of the device library: build it again");
  }

  const std::uint64_t watchdog_cycles = (options.watchdog + kCycle - 1ns) / kCycle;
  ProgramStart start{elf_.code_bytes, static_cast<std::uint32_t>(watchdog_cycles)};
  root_ = {.version = runtime::kVersion,
           .threads = at(threads),
           .events = at(events),
           .print_ring = at(printed),
           .print_bytes = std::bit_ceil(options.print_bytes)};
  for (std::uint32_t core = 0; core < cores_; ++core) {
    start.stack_limits.push_back(at(stacks) + core * stack_bytes);
    root_.stack_tops[core] = start.stack_limits.back() + stack_bytes;
  }
  SKERRY_RETURN_IF_ERROR(WriteValue(nic(), root_address_, root_));
  return nic().StartProgram(start);
}

Result<Block> ProgramCore::Lend(Heap& heap, CoreAddress address, std::uint32_t size) {
  const auto give = [self = shared_from_this(), &heap, address, size](const void*) {
    const std::lock_guard lock(self->mutex_);
    heap.Give(address, size);
  };
  Block block{memory_.control, address, size, {this, give}};
  SKERRY_RETURN_IF_ERROR(nic().Clear(address, size));
  return block;
}

Result<CoreAddress> ProgramCore::Take(std::uint64_t size, std::uint32_t alignment) {
  const std::lock_guard lock(mutex_);
  // Rings start pages, so they keep to one end and leave the other in one piece.
  const std::optional<CoreAddress> address = alignment < abi::kPageBytes
                                                 ? heap_.TakeLowest(size, alignment)
                                                 : heap_.TakeHighest(size, alignment);
  if (!address) {
    return Error(ErrorCode::kOutOfMemory,
                 name_ + " needs " + std::to_string(size) + " more bytes, and has " +
                     std::to_string(heap_.largest()) + " left in one piece: raise memory_bytes");
  }
  return *address;
}

Result<Block> ProgramCore::Allocate(std::uint64_t size, std::uint32_t alignment) {
  SKERRY_RETURN_IF_ERROR(CheckRange("size", size, 1, UINT64_MAX));
  SKERRY_ASSIGN_OR_RETURN(const CoreAddress address, Take(size, alignment));
  return Lend(heap_, address, static_cast<std::uint32_t>(size));
}

Result<Block> ProgramCore::AllocateEvent() {
  std::unique_lock lock(mutex_);
  const std::optional<CoreAddress> address = events_.TakeLowest(abi::kEventBytes, abi::kEventBytes);
  lock.unlock();
  if (!address) {
    return Error(ErrorCode::kTableFull, "all " +
                                            std::to_string(abi::kPageBytes / abi::kEventBytes) +
                                            " sync events of " + name_ + " are in use");
  }
  return Lend(events_, *address, abi::kEventBytes);
}

Result<Block> ProgramCore::Variable(std::string_view name) const {
  SKERRY_ASSIGN_OR_RETURN(const ElfSymbol* symbol, elf_.Find(name, /*function=*/false));
  return Block{memory_.control, symbol->address, symbol->size, shared_from_this()};
}

// A number rests for as long as it can, so that a late notification finds nobody.
Result<std::uint32_t> ProgramCore::TakeThread() {
  const std::lock_guard lock(mutex_);
  if (free_threads_.size() < abi::kMaxCores * 2 && root_.threads_used < runtime::kEventThread) {
    SKERRY_RETURN_IF_ERROR(
        WriteValue(nic(), root_address_ + offsetof(Root, threads_used), root_.threads_used + 1));
    return root_.threads_used++;
  }
  if (free_threads_.empty()) {
    return Error(ErrorCode::kTableFull, "all " + std::to_string(runtime::kEventThread) +
                                            " threads of " + name_ + " are in use");
  }
  const std::uint32_t thread = free_threads_.front();
  free_threads_.pop_front();
  return thread;
}

void ProgramCore::GiveThread(std::uint32_t thread) {
  const std::lock_guard lock(mutex_);
  free_threads_.push_back(thread);
}

CoreAddress ProgramCore::RecordOf(std::uint32_t thread) const {
  return root_.threads + thread * static_cast<std::uint32_t>(sizeof(runtime::Thread));
}

Result<bool> ProgramCore::IsRunning(std::uint32_t thread) const {
  std::vector<CoreAddress> running(cores_);
  SKERRY_RETURN_IF_ERROR(ReadBytes(nic(), root_address_ + offsetof(Root, running),
                                   std::as_writable_bytes(std::span(running))));
  return std::ranges::count(running, RecordOf(thread)) != 0;
}

Result<void> ProgramCore::Notify(std::uint32_t thread) const {
  return WriteValue(nic(), runtime::RegisterAddress(abi::CoreRegister::kNotify), thread);
}

Result<void> ProgramCore::Await(std::chrono::nanoseconds timeout, const std::string& what,
                                const std::function<Result<bool>()>& done) {
  constexpr BusTime kLongestPause = 2ms;
  const Doorbells clock = memory_.control->doorbells();
  const BusTime start = clock.Now();
  const BusTime deadline = DeadlineAfter(start, timeout);
  while (true) {
    const BusTime now = clock.Now();
    SKERRY_ASSIGN_OR_RETURN(const bool finished, done());
    if (finished) {
      return PassOnPrinted();
    }
    // It may have finished just before it was stopped.
    if (const Result<void> healthy = Check(); !healthy.ok()) {
      const Result<bool> late = done();
      return late.ok() && *late ? Result<void>() : healthy;
    }
    if (now >= deadline) {
      return Error(ErrorCode::kTimeout, "the time ran out while waiting for " + what);
    }
    const BusTime until = std::min(now + std::min((now - start) / 8, kLongestPause), deadline);
    while (clock.Now() < until && clock.Pause(until)) {
    }
  }
}

void ProgramCore::KeepUntil(std::shared_ptr<const void> kept, std::function<Result<bool>()> done) {
  const std::lock_guard lock(mutex_);
  if (!stopped_) {
    kept_.push_back({std::move(kept), std::move(done)});
  }
}

// Looks at a few each time, so that many waiting kernels do not make every launch slow.
void ProgramCore::DropWhatIsDone() {
  constexpr int kLooks = 4;
  std::unique_lock lock(mutex_);
  const bool short_of_threads =
      free_threads_.size() < cores_ && root_.threads_used + cores_ > runtime::kEventThread;
  for (auto looks = std::min<std::size_t>(kept_.size(), short_of_threads ? kept_.size() : kLooks);
       looks > 0 && !kept_.empty(); --looks) {
    Kept oldest = std::move(kept_.front());
    kept_.pop_front();
    lock.unlock();
    const Result<bool> done = oldest.done();
    if (done.ok() && *done) {
      oldest = {};
    }
    lock.lock();
    if (oldest.object) {
      kept_.push_back(std::move(oldest));
    }
  }
}

Result<void> ProgramCore::PassOnPrinted() {
  const std::lock_guard lock(print_mutex_);
  SKERRY_ASSIGN_OR_RETURN(
      const auto written,
      ReadValue<std::uint32_t>(nic(), root_address_ + offsetof(Root, print_written)));
  if (written == root_.print_read) {
    return {};
  }
  std::string text(std::min(written - root_.print_read, root_.print_bytes), '\0');
  const auto bytes = std::as_writable_bytes(std::span(text));
  const std::uint32_t offset = root_.print_read % root_.print_bytes;
  const std::size_t before_wrap = std::min<std::size_t>(text.size(), root_.print_bytes - offset);
  SKERRY_RETURN_IF_ERROR(ReadBytes(nic(), root_.print_ring + offset, bytes.first(before_wrap)));
  SKERRY_RETURN_IF_ERROR(ReadBytes(nic(), root_.print_ring, bytes.subspan(before_wrap)));
  SKERRY_RETURN_IF_ERROR(WriteValue(nic(), root_address_ + offsetof(Root, print_read), written));
  root_.print_read = written;

  SKERRY_ASSIGN_OR_RETURN(
      const auto lost, ReadValue<std::uint32_t>(nic(), root_address_ + offsetof(Root, print_lost)));
  if (lost != root_.print_lost) {
    text += "\n[" + std::to_string(lost - std::exchange(root_.print_lost, lost)) +
            " printed bytes found no room: raise print_bytes]\n";
  }
  print_(text);
  return {};
}

Result<std::optional<ProgramFault>> ProgramCore::QueryFault() {
  SKERRY_ASSIGN_OR_RETURN(const ProgramState state, nic().QueryProgram());
  const abi::ProgramStatus status{{state.status}};
  if (status.fault() == abi::ProgramFault::kNone) {
    return std::nullopt;
  }
  ProgramFault fault{CauseOf(status.fault()), state.fault_value, state.fault_pc};
  fault.core = status.core();
  if (fault.cause == FaultCause::kAborted) {
    SKERRY_ASSIGN_OR_RETURN(
        const auto caller,
        ReadValue<CoreAddress>(nic(), root_address_ + offsetof(Root, abort_caller)));
    fault.pc = caller != 0 ? caller : fault.pc;
  }
  fault.function = elf_.FunctionAt(fault.pc);
  if (status.in_thread() && status.thread() != runtime::kEventThread) {
    SKERRY_ASSIGN_OR_RETURN(const auto entry,
                            ReadValue<CoreAddress>(nic(), RecordOf(status.thread()) +
                                                              offsetof(runtime::Thread, function)));
    fault.entry = elf_.FunctionAt(entry);
  }
  return fault;
}

Result<bool> ProgramCore::IsStopped() {
  SKERRY_ASSIGN_OR_RETURN(const ProgramState state, nic().QueryProgram());
  return !abi::ProgramStatus{{state.status}}.running();
}

Result<void> ProgramCore::Check() {
  SKERRY_ASSIGN_OR_RETURN(const bool stopped, IsStopped());
  SKERRY_RETURN_IF_ERROR(PassOnPrinted());
  if (!stopped) {
    return {};
  }
  SKERRY_ASSIGN_OR_RETURN(const std::optional<ProgramFault> fault, QueryFault());
  return fault ? Error(ErrorCode::kProgramFault, name_ + " was stopped: " + fault->ToString())
               : Gone("program");
}

void ProgramCore::Stop() {
  if (nic().StopProgram().ok()) {
    (void)PassOnPrinted();
  }
  std::unique_lock lock(mutex_);
  stopped_ = true;
  const std::deque<Kept> dropped = std::exchange(kept_, {});
  lock.unlock();
}

}  // namespace skerry::internal
