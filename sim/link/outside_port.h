#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <systemc>
#include <vector>

#include "sim/base/frame_sockets.h"
#include "sim/base/picos.h"

namespace skerry::sim {

// The MAC of a station that lives outside the simulation.
class OutsidePort : public sc_core::sc_module {
 public:
  using Listener = std::function<void(std::span<const std::byte> frame)>;

  OutsidePort(const sc_core::sc_module_name& name, double gbps, Listener listener);

  // Pads a short frame, and sends it at line rate behind the earlier ones.
  void Send(std::span<const std::byte> frame);
  // How long it will take to send what it has been given.
  Picos backlog() const;

  FrameInSocket in{"in"};
  FrameOutSocket out{"out"};

 private:
  double gbps_;
  FrameReceiver receiver_;
  FrameSender sender_;
  std::vector<std::byte> padded_;
  Picos free_at_{0};
};

}  // namespace skerry::sim
