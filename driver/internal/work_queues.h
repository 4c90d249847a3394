#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <span>

#include "driver/internal/control_plane.h"
#include "driver/internal/doorbells.h"
#include "driver/internal/ledger.h"
#include "driver/internal/qp_rules.h"
#include "driver/internal/window_log.h"
#include "driver/work.h"

namespace skerry::internal {

// A send ring. QpShape makes it large enough that room in the ledger is room in the ring.
class SendQueue {
 public:
  SendQueue(Doorbells doorbells, const QpSlot& slot, const QueuePairOptions& options,
            const QpShape& shape, QpNumber number, WindowLog& windows);

  // Where a message is one packet, this is the longest.
  void SetMtu(Mtu mtu);

  PostResult Post(std::span<const SendRequest> chain);

  // Forgets all work, and starts at the ring's first index again.
  void Restart();

  Ledger& ledger() { return ledger_; }
  std::uint16_t next_index() const { return next_index_; }

 private:
  PostStatus Append(const SendRequest& request);
  // These five check what is particular to their opcodes, and write the descriptor.
  PostStatus AppendMessage(const SendRequest& request, abi::SendHeader header);
  PostStatus AppendAtomic(const SendRequest& request, abi::SendHeader header);
  PostStatus AppendBind(const SendRequest& request, abi::SendHeader header);
  PostStatus AppendInvalidate(const SendRequest& request, abi::SendHeader header);
  PostStatus AppendWait(const SendRequest& request, abi::SendHeader header);
  // Enters the request, writes its header and gives the place of its body. Null if the queue is
  // full.
  std::byte* Begin(const SendRequest& request, abi::SendHeader header, std::size_t body_bytes);
  // Moves past a descriptor of that size, and gives its bytes.
  std::byte* Claim(std::uint32_t units);
  void PadIfCrossingBlock(std::uint32_t units);

  const Doorbells doorbells_;
  const std::uint32_t qp_index_;
  const QpNumber number_;
  const Service service_;
  WindowLog& windows_;
  const std::span<std::byte> ring_;
  const std::uint32_t max_sges_;
  const std::uint32_t max_inline_bytes_;
  const bool pushes_;
  std::atomic<std::uint32_t> max_length_;
  const std::uint16_t first_index_;
  std::uint16_t next_index_;
  Ledger ledger_;
};

class ReceiveQueue {
 public:
  ReceiveQueue(Doorbells doorbells, const QpSlot& slot, const QueuePairOptions& options,
               const QpShape& shape);

  PostResult Post(std::span<const ReceiveRequest> chain);

  // Forgets all work, and starts at the ring's first index again.
  void Restart();

  Ledger& ledger() { return ledger_; }

 private:
  PostStatus Append(const ReceiveRequest& request);

  const Doorbells doorbells_;
  const std::uint32_t qp_index_;
  const std::span<std::byte> ring_;
  const std::size_t stride_;
  const std::uint32_t max_sges_;
  const std::uint16_t first_index_;
  std::uint16_t next_index_;
  Ledger ledger_;
};

}  // namespace skerry::internal
