// Posting. The descriptors are the host's, and each takes one unit.
#include "sw/firmware/core.h"

namespace abi = skerry::abi;
namespace runtime = skerry::runtime;
using namespace skerry::firmware;
using Opcode = abi::WorkOpcode;

namespace skerry::firmware {
namespace {

struct SendUnit {
  abi::SendHeader header;
  abi::Sge sge;
  abi::AtomicOperands operands;
};

static_assert(sizeof(SendUnit) == abi::kUnitBytes);
static_assert(sizeof(SendUnit) - sizeof(abi::SendHeader) == SKERRY_MAX_INLINE_BYTES);

// Bytes of a region.
struct Place {
  const runtime::Region& region() const { return At<runtime::Region>(AddressOf(handle)); }
  bool Holds(uint32_t length) const {
    return offset <= region().length && length <= region().length - offset;
  }
  abi::Sge AsSge(uint32_t length) const {
    return abi::Sge()
        .set_address(region().address + offset)
        .set_length(length)
        .set_key(region().key);
  }
  abi::SendHeader AsTarget(Opcode opcode) const {
    return abi::SendHeader()
        .set_opcode(opcode)
        .set_remote_address(region().address + offset)
        .set_remote_key(region().key);
  }

  const skerry_region* handle;
  uint64_t offset;
};

runtime::QueuePair& PairOf(skerry_qp* qp) { return At<runtime::QueuePair>(AddressOf(qp)); }

bool IsFull(const runtime::WorkQueue& queue) {
  return static_cast<uint16_t>(queue.posted - queue.completed) >= queue.depth;
}

template <typename Unit>
Unit& NextUnit(const runtime::WorkQueue& queue) {
  return At<Unit>(queue.ring + (queue.posted & queue.mask) * abi::kUnitBytes);
}

// Word by word, as the compiler would build a whole header on the stack first.
__attribute__((always_inline)) inline void WriteHeader(abi::SendHeader& to,
                                                       const abi::SendHeader& from,
                                                       bool signalled) {
  static_assert(abi::SendHeader::kUnitsOffset < 64 && abi::SendHeader::kSignalledOffset < 64);
  to.words[0] = from.words[0] | abi::SendHeader().set_units(1).set_signalled(signalled).words[0];
  to.words[1] = from.words[1];
  to.words[2] = from.words[2];
  to.words[3] = from.words[3];
}

// Aligned bytes go in whole words, with no loop. The engine ignores what follows the last byte.
__attribute__((always_inline)) inline void WriteInline(SendUnit& unit, const void* bytes,
                                                       uint32_t length) {
  if (AddressOf(bytes) % sizeof(Word) != 0) [[unlikely]] {
    CopyBytes(&unit.sge, bytes, length);
    return;
  }
#pragma GCC unroll 8
  for (uint32_t offset = 0; offset < SKERRY_MAX_INLINE_BYTES; offset += sizeof(Word)) {
    if (offset >= length) {
      break;
    }
    At<Word>(AddressOf(&unit.sge) + offset) = At<Word>(AddressOf(bytes) + offset);
  }
}

// `fill` writes what follows the header. A taken branch costs three cycles, hence the hints.
template <typename Fill>
__attribute__((always_inline)) inline skerry_post_status Post(skerry_qp* qp, bool copies,
                                                              const abi::SendHeader& header,
                                                              uint32_t flags, Fill fill) {
  runtime::QueuePair& pair = PairOf(qp);
  runtime::WorkQueue& sends = pair.sends;
  if ((pair.copies != 0) != copies) [[unlikely]] {
    return SKERRY_WRONG_QUEUE;
  }
  if (IsFull(sends)) [[unlikely]] {
    skerry_flush(qp);
    return SKERRY_QUEUE_FULL;
  }
  auto& unit = NextUnit<SendUnit>(sends);
  const uint32_t target = sends.target;
  const uint32_t posted = sends.posted + 1;
  // Only completions free the ring, so one comes every half ring, whether it is shown or not.
  const bool deferred = (flags & SKERRY_DEFER_REPORT) != 0;
  const bool signalled = !deferred || 2 * (posted - pair.signalled) >= sends.depth;
  if (signalled) [[unlikely]] {
    pair.signalled = posted;
    At<bool>(pair.hidden + (sends.posted & sends.mask)) = deferred;
  }
  WriteHeader(unit.header, header, signalled);
  fill(unit);
  sends.posted = posted;
  if ((flags & SKERRY_FLUSH) != 0) [[likely]] {
    Ring(abi::Doorbell::kSend, target, posted);
  }
  return SKERRY_POSTED;
}

__attribute__((always_inline)) inline skerry_post_status PostFrom(skerry_qp* qp,
                                                                  abi::SendHeader header,
                                                                  Place local, uint32_t length,
                                                                  uint32_t flags,
                                                                  bool copies = false) {
  if (!local.Holds(length)) {
    return SKERRY_OUT_OF_RANGE;
  }
  return Post(qp, copies, header.set_length(length).set_sge_count(1), flags,
              [&](SendUnit& unit) { unit.sge = local.AsSge(length); });
}

skerry_post_status PostBetween(skerry_qp* qp, Opcode opcode, Place local, Place remote,
                               uint32_t length, uint32_t immediate, uint32_t flags) {
  if (!remote.Holds(length)) {
    return SKERRY_OUT_OF_RANGE;
  }
  return PostFrom(qp, remote.AsTarget(opcode).set_immediate(immediate), local, length, flags);
}

skerry_post_status Signal(skerry_qp* qp, Place word, uint64_t value, uint32_t flags) {
  if (!word.Holds(sizeof value)) {
    return SKERRY_OUT_OF_RANGE;
  }
  return Post(qp, /*copies=*/false,
              word.AsTarget(Opcode::kWrite).set_is_inline(true).set_length(sizeof value), flags,
              [value](SendUnit& unit) { unit.sge.words[0] = value; });
}

void AppendReceive(runtime::WorkQueue& receives, Place to, uint32_t length) {
  NextUnit<abi::Sge>(receives) = to.AsSge(length);
  Ring(abi::Doorbell::kReceive, receives.target, ++receives.posted);
}

}  // namespace
}  // namespace skerry::firmware

extern "C" {

uint64_t skerry_region_size(const skerry_region* region) {
  return Place{region, 0}.region().length;
}

void* skerry_region_data(const skerry_region* region) {
  return &At<char>(static_cast<uint32_t>(Place{region, 0}.region().address));
}

void skerry_flush(skerry_qp* qp) {
  const runtime::WorkQueue& sends = PairOf(qp).sends;
  Ring(abi::Doorbell::kSend, sends.target, sends.posted);
}

skerry_post_status skerry_send(skerry_qp* qp, const skerry_region* from, uint64_t offset,
                               uint32_t length, uint32_t flags) {
  return PostFrom(qp, abi::SendHeader().set_opcode(Opcode::kSend), {from, offset}, length, flags);
}

skerry_post_status skerry_send_with_immediate(skerry_qp* qp, const skerry_region* from,
                                              uint64_t offset, uint32_t length, uint32_t immediate,
                                              uint32_t flags) {
  return PostFrom(qp,
                  abi::SendHeader().set_opcode(Opcode::kSendWithImmediate).set_immediate(immediate),
                  {from, offset}, length, flags);
}

skerry_post_status skerry_send_inline(skerry_qp* qp, const void* bytes, uint32_t length,
                                      uint32_t flags) {
  if (length > SKERRY_MAX_INLINE_BYTES) {
    return SKERRY_OUT_OF_RANGE;
  }
  abi::SendHeader header;
  header.set_opcode(Opcode::kSend).set_is_inline(true).set_length(length);
  return Post(qp, /*copies=*/false, header, flags,
              [=](SendUnit& unit) { WriteInline(unit, bytes, length); });
}

skerry_post_status skerry_receive(skerry_qp* qp, const skerry_region* to, uint64_t offset,
                                  uint32_t length) {
  runtime::QueuePair& pair = PairOf(qp);
  if (pair.copies != 0) {
    return SKERRY_WRONG_QUEUE;
  }
  if (!Place{to, offset}.Holds(length)) {
    return SKERRY_OUT_OF_RANGE;
  }
  if (IsFull(pair.receives)) {
    return SKERRY_QUEUE_FULL;
  }
  AppendReceive(pair.receives, {to, offset}, length);
  return SKERRY_POSTED;
}

skerry_post_status skerry_write(skerry_qp* qp, const skerry_region* remote, uint64_t remote_offset,
                                const skerry_region* from, uint64_t offset, uint32_t length,
                                uint32_t flags) {
  return PostBetween(qp, Opcode::kWrite, {from, offset}, {remote, remote_offset}, length, 0, flags);
}

skerry_post_status skerry_write_with_immediate(skerry_qp* qp, const skerry_region* remote,
                                               uint64_t remote_offset, const skerry_region* from,
                                               uint64_t offset, uint32_t length, uint32_t immediate,
                                               uint32_t flags) {
  return PostBetween(qp, Opcode::kWriteWithImmediate, {from, offset}, {remote, remote_offset},
                     length, immediate, flags);
}

skerry_post_status skerry_read(skerry_qp* qp, const skerry_region* to, uint64_t offset,
                               const skerry_region* remote, uint64_t remote_offset, uint32_t length,
                               uint32_t flags) {
  return PostBetween(qp, Opcode::kRead, {to, offset}, {remote, remote_offset}, length, 0, flags);
}

skerry_post_status skerry_fetch_add(skerry_qp* qp, const skerry_region* to, uint64_t offset,
                                    const skerry_region* remote, uint64_t remote_offset,
                                    uint64_t addend, uint32_t flags) {
  const Place local{to, offset};
  const Place target{remote, remote_offset};
  if (!local.Holds(abi::kAtomicBytes) || !target.Holds(abi::kAtomicBytes)) {
    return SKERRY_OUT_OF_RANGE;
  }
  const auto header =
      target.AsTarget(Opcode::kFetchAdd).set_length(abi::kAtomicBytes).set_sge_count(1);
  return Post(qp, /*copies=*/false, header, flags, [&](SendUnit& unit) {
    unit.sge = local.AsSge(abi::kAtomicBytes);
    unit.operands = abi::AtomicOperands().set_swap_or_add(addend);
  });
}

skerry_post_status skerry_copy(skerry_qp* copy_queue, const skerry_region* to, uint64_t to_offset,
                               const skerry_region* from, uint64_t from_offset, uint32_t length) {
  runtime::WorkQueue& receives = PairOf(copy_queue).receives;
  if (!Place{to, to_offset}.Holds(length)) {
    return SKERRY_OUT_OF_RANGE;
  }
  if (IsFull(receives)) {
    return SKERRY_QUEUE_FULL;
  }
  const skerry_post_status status =
      PostFrom(copy_queue, abi::SendHeader().set_opcode(Opcode::kSend), {from, from_offset}, length,
               SKERRY_DEFER_REPORT, /*copies=*/true);
  if (status == SKERRY_POSTED) {
    AppendReceive(receives, {to, to_offset}, length);
    skerry_flush(copy_queue);
  }
  return status;
}

skerry_post_status skerry_remote_event_set(skerry_qp* qp, const skerry_region* event,
                                           uint64_t value, uint32_t flags) {
  return Signal(qp, {event, 0}, value, flags);
}

skerry_post_status skerry_remote_event_add(skerry_qp* qp, const skerry_region* event,
                                           uint64_t value, uint32_t flags) {
  return Signal(qp, {event, sizeof value}, value, flags);
}

}  // extern "C"
