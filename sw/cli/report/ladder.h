#pragma once

#include <cstdint>
#include <deque>
#include <string>
#include <vector>

#include "sim/timeline/records.h"
#include "sw/cli/report/markup.h"

namespace skerry::cli::report {

// The ladder diagram: the run's first frames, those around its first troubles, and its last.
class Ladder {
 public:
  void Add(const sim::timeline::FrameRecord& frame);
  void MarkDropped(const sim::timeline::FrameRecord& frame);
  void Draw(const Names& names, std::string& page) const;

  // One arrow: a frame, or several of one kind that follow each other.
  struct Row {
    sim::timeline::FrameRecord first;
    std::uint64_t count = 1;
    std::uint32_t last_psn = 0;
    std::uint64_t payload_bytes = 0;
    Time end{0};
    std::uint64_t dropped = 0;
  };

 private:
  static constexpr int kFirstRows = 20;

  std::deque<Row> kept_;
  std::deque<Row> latest_;  // Those behind the last that was kept.
  int rows_to_keep_ = kFirstRows;
  int troubles_shown_ = 0;
  int calm_rows_ = 0;  // Since the last trouble.
  std::uint64_t frames_ = 0;
};

}  // namespace skerry::cli::report
