#include "sim/link/shared_buffer.h"

#include <algorithm>

namespace skerry::sim {
namespace {

constexpr std::size_t kDefaultPool = std::size_t{12} << 20;
constexpr std::size_t kDefaultShare = std::size_t{1} << 20;
// What a NIC has under way when a pause reaches it, and the frames that both ends are sending.
constexpr std::size_t kReactionBytes = std::size_t{96} << 10;
constexpr std::size_t kHysteresis = std::size_t{16} << 10;
constexpr std::size_t kXoffDivisor = 8;

}  // namespace

std::size_t SharedBuffer::HeadroomFor(const SwitchOptions& options, const LinkOptions& link) {
  const auto delay = static_cast<double>((options.latency + 2 * link.latency).count());
  return options.pfc.headroom_bytes.value_or(kReactionBytes +
                                             static_cast<std::size_t>(delay * link.gbps / 8));
}

SharedBuffer::SharedBuffer(const SwitchOptions& options, std::size_t ports, std::size_t headroom)
    : pfc_(options.pfc),
      headroom_size_(headroom),
      // A queue may take what is free, so it takes one more for every port to get its limit.
      pool_size_(std::max(kDefaultPool, (ports + 1) * options.buffer_bytes.value_or(0))),
      largest_share_(options.buffer_bytes.value_or(kDefaultShare)) {
  if (const auto& total = options.shared_buffer_bytes) {
    headroom_size_ = std::min(headroom, *total / 2);
    pool_size_ = largest_share_ = *total - headroom_size_;
  }
}

bool SharedBuffer::Fits(std::size_t bytes, std::size_t queued) const {
  return queued + bytes <= std::min(Free(), largest_share_);
}

void SharedBuffer::Take(std::size_t bytes) {
  pooled_ += bytes;
  NoteUse();
}

bool SharedBuffer::Take(Inlet& inlet, std::size_t bytes) {
  if (inlet.pooled + bytes <= Xoff() && bytes <= Free()) {
    inlet.pooled += bytes;
    Take(bytes);
    return true;
  }
  const bool fits =
      inlet.headroom + bytes <= inlet.most_headroom && headroom_ + bytes <= headroom_size_;
  if (fits) {
    inlet.headroom += bytes;
    headroom_ += bytes;
    NoteUse();
  }
  inlet.pausing = inlet.pooled + inlet.headroom > 0;
  return fits;
}

// The headroom is made free first, to be whole again by the next pause.
void SharedBuffer::Release(Inlet& inlet, std::size_t bytes) {
  const std::size_t of_headroom = std::min(bytes, inlet.headroom);
  inlet.headroom -= of_headroom;
  headroom_ -= of_headroom;
  inlet.pooled -= bytes - of_headroom;
  Release(bytes - of_headroom);
  inlet.pausing = inlet.pausing && (inlet.headroom > 0 || inlet.pooled > Xon());
}

std::size_t SharedBuffer::Xoff() const { return pfc_.xoff_bytes.value_or(Free() / kXoffDivisor); }

std::size_t SharedBuffer::Xon() const {
  const std::size_t xoff = Xoff();
  return std::min(xoff, pfc_.xon_bytes.value_or(xoff - std::min(kHysteresis, xoff / 2)));
}

void SharedBuffer::NoteUse() { most_used_ = std::max(most_used_, pooled_ + headroom_); }

}  // namespace skerry::sim
