#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "tests/cosim/workload/traffic.h"

namespace skerry::cosim {

// Keeps a receive queue, shared or not, full of receives that any message fits.
class ReceivePool {
 public:
  using Post = std::function<PostResult(const ReceiveRequest&)>;

  ReceivePool(Nic& nic, std::uint32_t depth, std::uint32_t sges, std::size_t longest, Post post);

  // A sender promises a message before it posts it, so that the message finds a receive.
  bool Promise() { return promised_ < lists_.size() && ++promised_ != 0; }
  void Resolve() { --promised_; }

  // The bytes of a completed receive, which is then posted again. Nothing if the NIC wrote beside
  // the receive, or in it beyond `length` where no broken message may have been before.
  std::optional<Bytes> Take(std::uint64_t id, std::size_t length, bool may_hold_remains);
  // Whether every byte between the receives is untouched. It ends the pool's use.
  bool GuardsHold();
  std::span<const std::byte> memory() const { return memory_.bytes(); }

 private:
  void PostSlot(std::size_t slot);

  Random& random_;
  std::uint32_t sges_;
  std::size_t room_;
  MemoryRegion memory_;
  Post post_;
  std::vector<std::vector<Piece>> lists_;
  std::size_t promised_ = 0;
};

}  // namespace skerry::cosim
