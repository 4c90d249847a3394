#include "driver/program.h"

#include <algorithm>
#include <cstring>
#include <utility>
#include <vector>

#include "driver/internal/common.h"
#include "driver/internal/qp_rules.h"
#include "driver/nic/program_parts.h"
#include "driver/nic/queues.h"

namespace skerry {
namespace {

using internal::Block;
using internal::CheckRange;
using internal::Hex;
using internal::ThreadParts;
using runtime::Role;

Error Unloaded() { return internal::Gone("program"); }

// What a kernel needs until its last thread has ended.
struct Kernel {
  KernelOptions options;
  Block launch;
  std::vector<std::shared_ptr<ThreadParts>> workers;
};

}  // namespace

const char* ToString(FaultCause cause) {
  switch (cause) {
    case FaultCause::kIllegalInstruction:
      return "illegal instruction";
    case FaultCause::kWildAccess:
      return "wild access";
    case FaultCause::kMisalignedAccess:
      return "misaligned access";
    case FaultCause::kWildJump:
      return "wild jump";
    case FaultCause::kStackOverflow:
      return "stack overflow";
    case FaultCause::kWatchdog:
      return "watchdog overrun";
    case FaultCause::kAborted:
      return "abort";
  }
  return "unknown fault";
}

std::string internal::WhatAndWhere(const ProgramFault& fault) {
  const auto& [cause, value, pc, function, entry, core] = fault;
  std::string text = skerry::ToString(cause);
  if (cause == FaultCause::kAborted) {
    text += " with code " + std::to_string(value);
  } else if (cause != FaultCause::kWatchdog) {
    text += (cause == FaultCause::kIllegalInstruction ? " " : " to ") + Hex(value, 8);
  }
  text += " at " + Hex(pc, 8) + (function.empty() ? "" : " in " + function);
  if (!entry.empty() && entry != function) {
    text += ", reached from " + entry;
  }
  return text;
}

std::string ProgramFault::ToString() const {
  return internal::WhatAndWhere(*this) + ", on core " + std::to_string(core);
}

Result<Program> Program::Load(Device& device, const std::string& path,
                              const ProgramOptions& options) {
  SKERRY_ASSIGN_OR_RETURN(const std::vector<std::byte> file, internal::ReadElfFile(path));
  return Load(device, file, path, options);
}

Result<Program> Program::Load(Device& device, std::span<const std::byte> file,
                              const std::string& name, const ProgramOptions& options) {
  SKERRY_ASSIGN_OR_RETURN(const auto control, internal::NicObjects::ControlOf(device));
  Result<internal::Elf> elf = internal::Elf::Parse(file);
  if (!elf.ok()) {
    return Error(elf.error().code(),
                 name + " is no program for the cores: " + elf.error().message());
  }
  SKERRY_ASSIGN_OR_RETURN(auto core,
                          internal::ProgramCore::Load(control, std::move(*elf), name, options));
  Program program(std::move(core));
  SKERRY_RETURN_IF_ERROR(program.Call(runtime::kInitialiseSymbol));
  return program;
}

Program::Program(std::shared_ptr<internal::ProgramCore> core) : core_(std::move(core)) {}
Program::Program(Program&&) noexcept = default;

Program& Program::operator=(Program&& other) noexcept {
  Program taken(std::move(other));
  std::swap(core_, taken.core_);
  return *this;
}

Program::~Program() {
  if (core_) {
    core_->Stop();
  }
}

Result<NicBuffer> Program::Allocate(std::size_t size) {
  SKERRY_ASSIGN_OR_RETURN(const Block block, core_ ? core_->Allocate(size) : Unloaded());
  return NicBuffer(block);
}

Result<NicBuffer> Program::Variable(std::string_view name) {
  SKERRY_ASSIGN_OR_RETURN(const Block block, core_ ? core_->Variable(name) : Unloaded());
  return NicBuffer(block);
}

Result<NicBuffer> Program::Hand(const MemoryRegion& region) {
  return Raw(region.lkey()) == 0 ? internal::Gone("memory region") : Hand(region.remote());
}

Result<NicBuffer> Program::Hand(const RemoteBuffer& remote) {
  SKERRY_ASSIGN_OR_RETURN(NicBuffer handle, Allocate(sizeof(runtime::Region)));
  SKERRY_RETURN_IF_ERROR(
      handle.Store(runtime::Region{remote.address, remote.length, Raw(remote.key), 0}));
  return handle;
}

Result<SyncEvent> Program::CreateEvent() {
  SKERRY_ASSIGN_OR_RETURN(const Block memory, core_ ? core_->AllocateEvent() : Unloaded());
  return SyncEvent(std::make_shared<internal::EventParts>(core_, memory));
}

Result<NicThread> Program::CreateThread(std::string_view function, std::uint64_t argument,
                                        std::size_t storage_bytes) {
  SKERRY_RETURN_IF_ERROR(Check());
  SKERRY_ASSIGN_OR_RETURN(
      auto parts,
      ThreadParts::Create(core_, function, {.arguments = {argument}, .role = Role::kThread},
                          storage_bytes));
  return NicThread(std::move(parts));
}

Result<NicCompletionQueue> Program::CreateCompletionQueue(std::uint32_t depth) {
  if (!core_) {
    return Unloaded();
  }
  SKERRY_RETURN_IF_ERROR(CheckRange("depth", depth, 1, 1U << abi::kMaxCqLog2));
  const std::uint32_t entries_log2 = internal::CeilLog2(depth);
  SKERRY_ASSIGN_OR_RETURN(const Block state, core_->Allocate(sizeof(runtime::CompletionQueue)));
  // Whole pages, as any write to one of them wakes the thread that watches it.
  SKERRY_ASSIGN_OR_RETURN(
      const Block entries,
      core_->Allocate(internal::AlignUp(sizeof(abi::Completion) << entries_log2, abi::kPageBytes),
                      abi::kPageBytes));
  SKERRY_ASSIGN_OR_RETURN(auto ring, internal::NicObjects::CreateCq(entries, entries_log2));
  const runtime::CompletionQueue queue{
      .target = abi::DoorbellWord().set_target(ring->index()).words[0],
      .ring = entries.address,
      .size = 1U << entries_log2};
  SKERRY_RETURN_IF_ERROR(WriteValue(core_->nic(), state.address, queue));
  return NicCompletionQueue(
      std::make_shared<internal::CompletionQueueParts>(core_, state, entries, std::move(ring)));
}

Result<NicQueuePair> Program::MakeQueuePair(ProtectionDomain& domain,
                                            const NicCompletionQueue& send_completions,
                                            const NicCompletionQueue& receive_completions,
                                            const NicQueuePairOptions& options, bool copies) {
  for (const NicCompletionQueue* queue : {&send_completions, &receive_completions}) {
    if (!core_ || !queue->parts_) {
      return core_ ? internal::Gone("completion queue") : Unloaded();
    }
    if (queue->parts_->program != core_) {
      return Error(ErrorCode::kInvalidArgument, "the completion queue is of another program");
    }
  }
  SKERRY_ASSIGN_OR_RETURN(
      auto parts, internal::QueuePairParts::Create(domain, send_completions.parts_,
                                                   receive_completions.parts_, options, copies));
  return NicQueuePair(std::move(parts));
}

Result<NicQueuePair> Program::CreateQueuePair(ProtectionDomain& domain,
                                              const NicCompletionQueue& send_completions,
                                              const NicCompletionQueue& receive_completions,
                                              const NicQueuePairOptions& options) {
  return MakeQueuePair(domain, send_completions, receive_completions, options, /*copies=*/false);
}

// A copy is a SEND into a receive of the same queue pair, so it needs no remote right.
Result<NicQueuePair> Program::CreateCopyQueue(ProtectionDomain& domain,
                                              const NicCompletionQueue& completions,
                                              std::uint32_t depth, std::uint32_t user_data) {
  constexpr std::uint32_t kSendsPerCopy = 4;  // Sends are freed late, and half a ring at a time.
  SKERRY_RETURN_IF_ERROR(CheckRange("depth", depth, 1, internal::MaxSendDepth(1) / kSendsPerCopy));
  const NicQueuePairOptions options{.send_depth = kSendsPerCopy * depth,
                                    .receive_depth = depth,
                                    .max_reads_in = 0,
                                    .user_data = user_data};
  SKERRY_ASSIGN_OR_RETURN(NicQueuePair queue, MakeQueuePair(domain, completions, completions,
                                                            options, /*copies=*/true));
  const ConnectionOptions to_itself{.mtu = queue.parts_->state.control->info().mtu,
                                    .timeout = 6,
                                    .max_reads_in = 0,
                                    .remote_write = false,
                                    .remote_read = false,
                                    .remote_atomic = false};
  SKERRY_RETURN_IF_ERROR(Connect(queue.queue_pair(), queue.queue_pair(), to_itself));
  return queue;
}

Result<std::uint64_t> Program::Call(std::string_view function,
                                    std::initializer_list<std::uint64_t> arguments,
                                    std::chrono::nanoseconds timeout) {
  SKERRY_RETURN_IF_ERROR(Check());
  SKERRY_RETURN_IF_ERROR(
      CheckRange("the number of arguments", arguments.size(), 0, runtime::kMaxArguments));
  runtime::Thread record{.role = Role::kCall};
  std::ranges::copy(arguments, record.arguments);
  SKERRY_ASSIGN_OR_RETURN(const auto call, ThreadParts::Create(core_, function, record));
  SKERRY_RETURN_IF_ERROR(core_->Notify(call->number));
  const auto returned = [call] { return call->HasFinished(); };
  const Result<void> waited = core_->Await(timeout, std::string(function), returned);
  if (internal::FailedWith(waited, ErrorCode::kTimeout)) {
    core_->KeepUntil(call, returned);
  }
  SKERRY_RETURN_IF_ERROR(waited);
  return internal::ReadValue<std::uint64_t>(core_->nic(), call->record());
}

Result<void> Program::Launch(std::string_view function, const KernelOptions& options) {
  SKERRY_RETURN_IF_ERROR(Check());
  SKERRY_RETURN_IF_ERROR(CheckRange("threads", options.threads, 1, UINT32_MAX));
  for (const std::optional<SyncEvent>& event : {options.wait, options.completion}) {
    if (event && (!event->parts_ || event->parts_->program != core_)) {
      return Error(ErrorCode::kInvalidArgument,
                   "wait and completion must be this program's events");
    }
  }
  const auto kernel = std::make_shared<Kernel>(options);
  SKERRY_ASSIGN_OR_RETURN(kernel->launch, core_->Allocate(sizeof(runtime::Launch)));
  runtime::Launch launch{.threshold = options.wait_threshold,
                         .completion_value = options.completion_value,
                         .wait_event = options.wait ? options.wait->handle() : 0,
                         .completion_event = options.completion ? options.completion->handle() : 0,
                         .completion_adds = options.completion_adds ? 1U : 0U,
                         .ranks = options.threads,
                         .worker_count = std::min(options.threads, core_->cores())};
  const runtime::Thread record{
      .arguments = {options.argument}, .launch = kernel->launch.address, .role = Role::kWorker};
  for (std::uint32_t i = 0; i < launch.worker_count; ++i) {
    SKERRY_ASSIGN_OR_RETURN(auto worker, ThreadParts::Create(core_, function, record));
    launch.workers[i] = worker->number;
    kernel->workers.push_back(std::move(worker));
  }
  SKERRY_RETURN_IF_ERROR(WriteValue(core_->nic(), kernel->launch.address, launch));
  core_->KeepUntil(kernel, [&workers = kernel->workers]() -> Result<bool> {
    return std::ranges::all_of(workers, [](const std::shared_ptr<ThreadParts>& worker) {
      const Result<bool> finished = worker->HasFinished();
      return finished.ok() && *finished;
    });
  });
  return core_->Notify(launch.workers[0]);
}

Result<void> Program::Check() { return core_ ? core_->Check() : Unloaded(); }

Result<std::optional<ProgramFault>> Program::QueryFault() {
  return core_ ? core_->QueryFault() : Unloaded();
}

}  // namespace skerry
