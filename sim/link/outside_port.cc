#include "sim/link/outside_port.h"

#include <algorithm>
#include <utility>

namespace skerry::sim {

OutsidePort::OutsidePort(const sc_core::sc_module_name& name, double gbps, Listener listener)
    : sc_module(name),
      gbps_(gbps),
      // Only a switch sends to it, and that has dropped the frames with a bad FCS.
      receiver_([listener = std::move(listener)](std::span<const std::byte> frame, bool /*bad_fcs*/,
                                                 Picos /*time*/) { listener(frame); }) {
  in.bind(receiver_);
  out.bind(sender_);
}

void OutsidePort::Send(std::span<const std::byte> frame) {
  padded_.assign(frame.begin(), frame.end());
  padded_.resize(std::max(frame.size(), kMinFrameBytes));
  free_at_ = std::max(free_at_, KernelTime()) + FrameTime(padded_.size(), gbps_);
  sender_.Send(*out[0], padded_, /*bad_fcs=*/false, free_at_);
}

Picos OutsidePort::backlog() const { return std::max(free_at_ - KernelTime(), Picos{0}); }

}  // namespace skerry::sim
