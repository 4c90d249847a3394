#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "sim/timeline/records.h"
#include "sw/cli/report/markup.h"

namespace skerry::cli::report {

// Each sender's payload over time, in bins that widen as the run grows.
class Throughput {
 public:
  void Add(const sim::timeline::FrameRecord& frame);
  void MarkDropped(const sim::timeline::FrameRecord& frame) {
    ++BinOf(frame, frame.sending.end).lost;
  }
  void Draw(const Names& names, std::string& page);

 private:
  struct Bin {
    double fresh = 0;  // Bytes.
    double resent = 0;
    std::uint64_t lost = 0;  // Frames.
  };
  // The place of each bin that is not empty, once long pauses are cut out.
  using Slots = std::map<std::int64_t, int>;

  Bin& BinOf(const sim::timeline::FrameRecord& frame, Time time) {
    return bins_[time / width_][frame.sender];
  }
  void Widen();
  Slots LayOut() const;
  void DrawSender(int sender, const Slots& slots, double top_gbps, std::string& page) const;
  double Gbps(double bytes) const { return 8 * bytes / static_cast<double>(width_.count()); }

  Time width_{125};
  std::map<std::int64_t, std::map<int, Bin>> bins_;  // By time, and then by sender.
};

}  // namespace skerry::cli::report
