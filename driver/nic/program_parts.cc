#include "driver/nic/program_parts.h"

#include <algorithm>
#include <cstddef>
#include <utility>
#include <vector>

#include "driver/internal/common.h"
#include "driver/internal/qp_rules.h"
#include "driver/nic/queues.h"

namespace skerry::internal {
namespace {

using runtime::Role;
using runtime::WorkQueue;

// A list entry's first word is its link, and so is a completion queue's.
static_assert(offsetof(WorkQueue, next) == 0 && offsetof(runtime::CompletionQueue, queues) == 0);

// One word changes last, so a core that walks the list meanwhile sees it whole.
Result<void> Link(const CompletionQueueParts& cq, CoreAddress entry) {
  NicPlane& nic = cq.program->nic();
  const std::lock_guard lock(cq.program->lists_mutex());
  SKERRY_ASSIGN_OR_RETURN(const auto first, ReadValue<CoreAddress>(nic, cq.state.address));
  SKERRY_RETURN_IF_ERROR(WriteValue(nic, entry, first));
  return WriteValue(nic, cq.state.address, entry);
}

Result<void> Unlink(const CompletionQueueParts& cq, CoreAddress entry) {
  NicPlane& nic = cq.program->nic();
  const std::lock_guard lock(cq.program->lists_mutex());
  CoreAddress link = cq.state.address;
  // The program may have overwritten the list with a loop.
  for (std::uint32_t steps = 2 * cq.state.control->info().qp_indices; steps > 0 && link != 0;
       --steps) {
    SKERRY_ASSIGN_OR_RETURN(const auto next, ReadValue<CoreAddress>(nic, link));
    if (next == entry) {
      SKERRY_ASSIGN_OR_RETURN(const auto behind, ReadValue<CoreAddress>(nic, entry));
      return WriteValue(nic, link, behind);
    }
    link = next;
  }
  return {};
}

}  // namespace

Result<std::shared_ptr<ThreadParts>> ThreadParts::Create(
    const std::shared_ptr<ProgramCore>& program, std::string_view function, runtime::Thread record,
    std::size_t storage_bytes) {
  const Elf& elf = program->elf();
  SKERRY_ASSIGN_OR_RETURN(const ElfSymbol* entry, elf.Find(function, /*function=*/true));
  program->DropWhatIsDone();
  SKERRY_ASSIGN_OR_RETURN(const std::uint32_t number, program->TakeThread());
  auto thread = std::make_shared<ThreadParts>(program, number);
  if (elf.thread_local_bytes != 0) {
    SKERRY_ASSIGN_OR_RETURN(thread->thread_locals,
                            program->Allocate(elf.thread_local_bytes, elf.thread_local_alignment));
  }
  if (storage_bytes != 0) {
    SKERRY_ASSIGN_OR_RETURN(const Block storage, program->Allocate(storage_bytes));
    thread->storage = NicBuffer(storage);
  }
  record.function = entry->address;
  record.thread_locals = thread->thread_locals.address;
  record.storage = thread->storage.address();
  SKERRY_RETURN_IF_ERROR(WriteValue(program->nic(), thread->record(), record));
  return thread;
}

ThreadParts::~ThreadParts() {
  if (!WriteValue(program->nic(), record() + offsetof(runtime::Thread, role), Role::kFinished)
           .ok()) {
    return;
  }
  const auto has_left = [&owner = *program, thread = number]() -> Result<bool> {
    SKERRY_ASSIGN_OR_RETURN(const bool running, owner.IsRunning(thread));
    return !running;
  };
  // An activation that is under way runs on, and needs its number and its memory until it ends.
  const auto give = [owner = program, thread = number, locals = thread_locals,
                     kept = storage](const void*) { owner->GiveThread(thread); };
  const std::shared_ptr<const void> remains(program.get(), give);
  if (const Result<bool> left = has_left(); left.ok() && !*left) {
    program->KeepUntil(remains, has_left);
  }
}

Result<bool> ThreadParts::HasFinished() const {
  SKERRY_ASSIGN_OR_RETURN(
      const Role role, ReadValue<Role>(program->nic(), record() + offsetof(runtime::Thread, role)));
  return role == Role::kFinished;
}

Result<std::shared_ptr<QueuePairParts>> QueuePairParts::Create(
    ProtectionDomain& domain, std::shared_ptr<const CompletionQueueParts> send_cq,
    std::shared_ptr<const CompletionQueueParts> receive_cq, const NicQueuePairOptions& options,
    bool copies) {
  ProgramCore& program = *send_cq->program;
  const QueuePairOptions usual = OneUnitOptions(options.service, options.send_depth,
                                                options.receive_depth, options.max_reads_in);
  SKERRY_ASSIGN_OR_RETURN(const QpShape shape, ShapeFor(usual));
  const std::uint32_t send_units = 1U << shape.send_ring_log2;

  auto parts = std::make_shared<QueuePairParts>();
  SKERRY_ASSIGN_OR_RETURN(parts->state, program.Allocate(sizeof(runtime::QueuePair) + send_units));
  SKERRY_ASSIGN_OR_RETURN(parts->send_ring,
                          program.Allocate(shape.send_ring_bytes(), abi::kPageBytes));
  SKERRY_ASSIGN_OR_RETURN(parts->receive_ring,
                          program.Allocate(shape.receive_ring_bytes(), abi::kPageBytes));
  SKERRY_ASSIGN_OR_RETURN(parts->queue_pair,
                          NicObjects::CreateQp(domain, usual, parts->send_ring, parts->receive_ring,
                                               send_cq->ring, receive_cq->ring));

  // The engine would drop the program's receive doorbells in kReset.
  SKERRY_RETURN_IF_ERROR(parts->queue_pair->Modify(QpState::kInit));

  const CoreAddress address = parts->state.address;
  const QpNumber number = parts->queue_pair->number();
  const auto side = [&](bool receives, const Block& ring, std::uint32_t depth) {
    return WorkQueue{.qpn = Raw(number),
                     .receives = receives ? 1U : 0U,
                     .user_data = options.user_data,
                     .pair = address,
                     .target = abi::DoorbellWord().set_target(IndexOf(number)).words[0],
                     .ring = ring.address,
                     .mask = ring.size / abi::kUnitBytes - 1,
                     .depth = depth};
  };
  const runtime::QueuePair state{
      .sends = side(false, parts->send_ring, options.send_depth),
      .receives = side(true, parts->receive_ring, options.receive_depth),
      .copies = copies ? 1U : 0U,
      .hidden = address + static_cast<std::uint32_t>(sizeof(runtime::QueuePair))};
  SKERRY_RETURN_IF_ERROR(WriteValue(program.nic(), address, state));
  parts->send_cq = std::move(send_cq);
  parts->receive_cq = std::move(receive_cq);
  SKERRY_RETURN_IF_ERROR(Link(*parts->send_cq, address + offsetof(runtime::QueuePair, sends)));
  SKERRY_RETURN_IF_ERROR(
      Link(*parts->receive_cq, address + offsetof(runtime::QueuePair, receives)));
  return parts;
}

QueuePairParts::~QueuePairParts() {
  if (send_cq) {
    (void)Unlink(*send_cq, state.address + offsetof(runtime::QueuePair, sends));
    (void)Unlink(*receive_cq, state.address + offsetof(runtime::QueuePair, receives));
  }
}

}  // namespace skerry::internal
