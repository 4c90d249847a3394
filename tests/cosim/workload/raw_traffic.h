#pragma once

#include <cstddef>
#include <vector>

#include "tests/cosim/workload/traffic.h"

namespace skerry::cosim {

inline constexpr std::uint16_t kRawEthertype = 0x88B5;

// Random frames from a raw queue pair into a RawReceiveQueue. Each that arrives must be one that
// was sent, but for the one bit that the link may flip, and in order if the link keeps it. A device
// can receive for one of these.
class RawTraffic final : public Traffic {
 public:
  RawTraffic(Nic& from, Nic& to, const WorkloadOptions& options);

  bool Step() override;
  bool Done() const override { return winding_down_ && completed_ == sent_.size(); }
  void FailIfWaiting() override;
  void Finish() override;
  void WindDown() override { winding_down_ = true; }

 private:
  void Post();
  void Receive();

  Nic& to_;
  WorkloadOptions options_;
  Side sender_;
  RawReceiveQueue inbox_;
  std::vector<Bytes> sent_;
  std::size_t completed_ = 0;
  std::size_t next_arrival_ = 0;
  std::size_t received_ = 0;
  bool winding_down_ = false;
};

}  // namespace skerry::cosim
