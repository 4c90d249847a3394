#pragma once

#include <cstddef>

#include "sim/options.h"

namespace skerry::sim {

// The accounts of one switch's buffer: a pool for all frames, and headroom for those that still
// arrive after their sender was told to pause.
class SharedBuffer {
 public:
  // The frames of one priority that came in through one port, under flow control.
  struct Inlet {
    std::size_t most_headroom = 0;
    std::size_t headroom = 0;
    std::size_t pooled = 0;
    bool pausing = false;  // Never while it is empty.
  };

  // What one priority of a port with this cable may take.
  static std::size_t HeadroomFor(const SwitchOptions& options, const LinkOptions& link);

  // `headroom` is what all the inlets would need at once.
  SharedBuffer(const SwitchOptions& options, std::size_t ports, std::size_t headroom);

  // Without flow control. `queued` counts such frames in the queue that this one is for.
  bool Fits(std::size_t bytes, std::size_t queued) const;
  void Take(std::size_t bytes);
  void Release(std::size_t bytes) { pooled_ -= bytes; }

  // With it. Both may change `pausing`. False if even the headroom is full.
  bool Take(Inlet& inlet, std::size_t bytes);
  void Release(Inlet& inlet, std::size_t bytes);

  bool empty() const { return pooled_ + headroom_ == 0; }
  std::size_t size() const { return pool_size_ + headroom_size_; }
  std::size_t most_used() const { return most_used_; }

 private:
  std::size_t Free() const { return pool_size_ - pooled_; }
  std::size_t Xoff() const;
  std::size_t Xon() const;
  void NoteUse();

  PfcOptions pfc_;
  std::size_t headroom_size_;
  std::size_t pool_size_;
  std::size_t largest_share_;  // Of a queue without flow control.
  std::size_t headroom_ = 0;
  std::size_t pooled_ = 0;
  std::size_t most_used_ = 0;
};

}  // namespace skerry::sim
