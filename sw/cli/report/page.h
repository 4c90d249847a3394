#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "sim/replay.h"
#include "sim/timeline/records.h"
#include "sw/cli/report/ladder.h"
#include "sw/cli/report/latency.h"
#include "sw/cli/report/markup.h"
#include "sw/cli/report/throughput.h"

namespace skerry::cli::report {

// Keeps a bounded summary of a run, and makes one HTML page of it that needs no script.
class Page final : public sim::timeline::Listener {
 public:
  void OnStart(std::span<const std::string> stations) override;
  void OnSent(const sim::timeline::FrameRecord& frame) override;
  void OnDropped(const sim::timeline::FrameRecord& frame) override;
  void OnRequest(const sim::timeline::Request& request) override;
  void OnReceive(const sim::timeline::Receive& receive) override;

  // `name` is the recording's.
  std::string Draw(const std::string& name, const sim::ReplayResult& replay);

 private:
  void DrawHeading(const std::string& name, const sim::ReplayResult& replay,
                   std::string& page) const;
  void DrawFailures(std::string& page) const;

  Names names_;
  Ladder ladder_;
  Throughput throughput_;
  Latency latency_;

  std::uint64_t frames_ = 0;
  std::uint64_t frames_lost_ = 0;
  std::uint64_t frames_resent_ = 0;
  std::uint64_t naks_ = 0;
  std::uint64_t requests_ = 0;
  std::uint64_t requests_failed_ = 0;
  std::uint64_t receives_failed_ = 0;  // Flushed ones are the normal end of a queue.
  std::vector<sim::timeline::Request> first_failures_;  // In the order of their doorbells.
  std::vector<sim::timeline::Receive> first_failed_receives_;
};

}  // namespace skerry::cli::report
