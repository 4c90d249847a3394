#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

#include "driver/skerry.h"
#include "sw/cli/base/testbed.h"

namespace skerry::cli {

// One flow: a connection that WRITEs so many bytes, and compares them where they land.
class Transfer {
 public:
  static constexpr std::uint32_t kMostPosted = 32;

  struct Side {
    Node& node;
    CompletionQueue& completions;
  };

  // Its completions carry `id`.
  static Result<std::unique_ptr<Transfer>> Open(Testbed& testbed, std::uint64_t id, Side source,
                                                Side destination, std::uint64_t bytes,
                                                const ConnectionOptions& connection);

  // Posts as much as may be outstanding.
  Result<void> Fill();
  // For each successful completion.
  Result<void> Retire();

  bool done() const { return completed_ == messages_; }
  Endpoint sender() const { return source_.queue_pair.endpoint(); }
  Endpoint receiver() const { return destination_.queue_pair.endpoint(); }

 private:
  struct End {
    MemoryRegion memory;
    QueuePair queue_pair;
  };

  static Result<End> OpenEnd(Testbed& testbed, Side side, std::uint64_t bytes);

  Transfer(std::uint64_t id, std::uint64_t bytes, End source, End destination);

  std::size_t SizeOf(std::uint64_t message) const;

  std::uint64_t id_;
  std::uint64_t bytes_;
  std::uint64_t messages_;
  End source_;
  End destination_;
  std::uint64_t posted_ = 0;
  std::uint64_t completed_ = 0;
};

}  // namespace skerry::cli
