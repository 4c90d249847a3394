#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "driver/endpoint.h"
#include "driver/result.h"
#include "sw/onesided/types.h"

namespace skerry::onesided::internal {

// What a Description says.
struct Member {
  Rank rank = 0;
  std::uint32_t windows = 0;
  std::uint32_t queues = 0;
  std::uint32_t queue_depth = 0;
  std::uint32_t mtu = 0;
  std::uint32_t max_reads_in = 0;
  std::vector<Endpoint> endpoints{};  // One for each rank to connect to.
};

Description Encode(const Member& member);

// The members by rank. Fails unless the descriptions are those of exactly one group with `self`.
Result<std::vector<Member>> DecodeGroup(std::span<const Description> descriptions,
                                        const Member& self);

}  // namespace skerry::onesided::internal
