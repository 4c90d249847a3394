#include "tests/cosim/workload/receive_pool.h"

#include <algorithm>
#include <utility>

#include "tests/support/must.h"

namespace skerry::cosim {
namespace {

bool IsPoisoned(std::span<const std::byte> bytes) {
  return std::ranges::count(bytes, kPoison) == std::ssize(bytes);
}

}  // namespace

ReceivePool::ReceivePool(Nic& nic, std::uint32_t depth, std::uint32_t sges, std::size_t longest,
                         Post post)
    : random_(nic.random()),
      sges_(sges),
      room_(kGrhBytes + longest),
      memory_(nic.Allocate(depth * (room_ + kAllGaps))),
      post_(std::move(post)),
      lists_(depth) {
  for (std::size_t slot = 0; slot < depth; ++slot) {
    PostSlot(slot);
  }
}

void ReceivePool::PostSlot(std::size_t slot) {
  lists_[slot] = Scatter(random_, slot * (room_ + kAllGaps), room_, sges_);
  Must(post_({.id = slot, .local = SgesOf(memory_, lists_[slot])}));
}

std::optional<Bytes> ReceivePool::Take(std::uint64_t id, std::size_t length,
                                       bool may_hold_remains) {
  Bytes bytes;
  for (const Piece& piece : lists_.at(id)) {
    const std::span room = memory_.bytes().subspan(piece.offset, piece.length);
    const std::span landed = room.first(std::min(room.size(), length - bytes.size()));
    bytes.insert(bytes.end(), landed.begin(), landed.end());
    std::ranges::fill(may_hold_remains ? room : landed, kPoison);
  }
  if (!IsPoisoned(memory_.bytes().subspan(id * (room_ + kAllGaps), room_ + kAllGaps))) {
    return std::nullopt;
  }
  PostSlot(id);
  return bytes;
}

bool ReceivePool::GuardsHold() {
  for (const std::vector<Piece>& list : lists_) {
    for (const Piece& piece : list) {
      std::ranges::fill(memory_.bytes().subspan(piece.offset, piece.length), kPoison);
    }
  }
  return IsPoisoned(memory_.bytes());
}

}  // namespace skerry::cosim
