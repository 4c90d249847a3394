#pragma once

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <span>

#include "driver/internal/doorbells.h"
#include "driver/work.h"
#include "hw/abi/abi.h"

// What every kind of work queue does when it posts.
namespace skerry::internal {

static_assert(abi::kRingIndexBits == 16, "Ring indices wrap as a std::uint16_t does.");

template <typename Layout>
std::byte* Put(std::byte* out, const Layout& layout) {
  std::memcpy(out, &layout, sizeof(layout));
  return out + sizeof(layout);
}

inline std::byte* PutSges(std::byte* out, std::span<const Sge> sges) {
  for (const Sge& sge : sges) {
    out =
        Put(out, abi::Sge().set_address(sge.address).set_length(sge.length).set_key(Raw(sge.key)));
  }
  return out;
}

inline void PutReceive(std::span<std::byte> descriptor, std::span<const Sge> sges) {
  std::fill(PutSges(descriptor.data(), sges), descriptor.data() + descriptor.size(), std::byte{0});
}

// The result of a post to a queue that takes none.
template <typename Request>
PostResult RefuseChain(std::span<const Request> chain,
                       PostStatus status = PostStatus::kWrongState) {
  return {.status = status, .failed_id = chain.empty() ? 0 : chain.front().id};
}

// Appends requests until one is refused.
template <typename Request, typename Append>
PostResult AppendChain(const Doorbells& doorbells, std::span<const Request> chain, Append append) {
  if (doorbells.failed()) {
    return RefuseChain(chain, PostStatus::kDeviceFailure);
  }
  PostResult result;
  for (const Request& request : chain) {
    result.status = append(request);
    if (!result.ok()) {
      result.failed_id = request.id;
      break;
    }
    ++result.posted;
  }
  return result;
}

}  // namespace skerry::internal
