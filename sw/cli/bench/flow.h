#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <vector>

#include "driver/skerry.h"
#include "sw/cli/base/testbed.h"

namespace skerry::cli {

// What one NIC keeps asking of the other.
struct Traffic {
  Opcode opcode = Opcode::kWrite;  // Or kRead, or kSend on one queue pair.
  std::size_t message_bytes = 0;
  std::uint32_t posted = 0;        // Requests outstanding, over all queue pairs.
  std::uint32_t per_doorbell = 1;  // The last of each such chain is signalled.
  std::uint32_t queue_pairs = 1;   // Chains go to them in turn.
  ConnectionOptions connection{};
};

// Keeps one direction's requests posted, and compares every payload byte that they move.
class Flow {
 public:
  static Result<std::unique_ptr<Flow>> Open(Testbed& testbed, int requester,
                                            const Traffic& traffic);

  // Posts as much as may be outstanding.
  Result<void> Fill();
  // Whether there are completions for Retire.
  bool Poll();
  // Checks the data of those completions, and makes room for more requests.
  Result<void> Retire();

  std::uint64_t completed() const { return completed_; }  // Messages.
  bool drained() const { return free_slots_.size() == chain_in_slot_.size(); }

 private:
  struct End {
    MemoryRegion memory;
    CompletionQueue completions;
    std::vector<QueuePair> queue_pairs;
  };

  static Result<End> OpenEnd(Testbed& testbed, Node& node, const Traffic& traffic);

  Flow(Testbed& testbed, int index, const Traffic& traffic, End requester, End responder);

  std::size_t chain_bytes() const { return traffic_.per_doorbell * traffic_.message_bytes; }
  std::span<std::byte> Origin(std::size_t slot) const;
  std::size_t TargetOffset(std::size_t slot) const;
  Result<void> PostChain(std::size_t slot);
  Result<void> PostReceives();
  Result<void> RetireReceives();

  Testbed& testbed_;
  int index_;
  Traffic traffic_;
  End requester_;
  End responder_;
  // A slot is the memory of one outstanding chain. Chains of different queue pairs end in any
  // order.
  std::vector<std::uint64_t> chain_in_slot_;
  std::deque<std::size_t> free_slots_;
  std::optional<Completion> polled_;
  std::uint64_t chains_ = 0;
  std::uint64_t receives_ = 0;
  std::uint64_t completed_ = 0;
  std::size_t next_queue_pair_ = 0;
};

}  // namespace skerry::cli
