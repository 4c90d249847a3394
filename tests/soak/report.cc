#include "tests/soak/report.h"

#include <sys/resource.h>

#include <iomanip>
#include <nlohmann/json.hpp>
#include <ostream>

namespace skerry::soak {
namespace {

// What a run must have done at least once, by group.
const std::map<std::string, std::vector<std::string>>& RequiredKinds() {
  static const std::map<std::string, std::vector<std::string>> kinds = {
      {"reliable",
       {"send", "send_with_immediate", "send_with_invalidate", "write", "write_with_immediate",
        "read", "compare_swap", "fetch_add", "bind", "invalidate", "through_windows"}},
      {"unreliable", {"send", "send_with_immediate", "write", "write_with_immediate"}},
      {"datagram", {"send", "send_with_immediate"}},
      {"raw", {"send"}},
      {"received", {"private", "shared", "raw_frames"}},
      {"faults", {"lost", "corrupted", "duplicated", "reordered", "delayed"}},
      {"destroyed",
       {"queue_pairs", "completion_queues", "shared_receive_queues", "source_regions",
        "target_regions", "windows", "by_reset", "by_error_state"}},
      {"recovery", {"tx_resent", "timeouts", "rx_sequence_naks", "rx_rnr_naks", "rx_duplicates"}},
      {"throttling", {"rate_waits", "rx_cnps", "congestion_events"}},
      {"rounds", {"hostile_host", "congested_switch"}},
  };
  return kinds;
}

double CoreSecondsOfRounds() {
  rusage usage{};
  getrusage(RUSAGE_CHILDREN, &usage);
  return static_cast<double>(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) +
         1e-6 * static_cast<double>(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec);
}

std::uint64_t PerCoreSecond(std::uint64_t count) {
  return count == 0 ? 0 : static_cast<double>(count) / CoreSecondsOfRounds();
}

}  // namespace

void Report::Add(const Outcome& outcome) {
  if (outcome.failure) {
    failures_.push_back(outcome);
    return;
  }
  ++passed_;
  for (const auto& [name, count] : outcome.counts) {
    counts_[name] += count;
  }
}

void Report::Announce(const Outcome& outcome, std::ostream& out) {
  Add(outcome);
  if (outcome.failure) {
    PrintFailure(outcome, out);
    return;
  }
  fresh_requests_ += outcome.counts.at("requests");
  out << "Seed " << outcome.seed << " passed: " << passed_ << " of " << rounds_ << " rounds, "
      << counts_.at("requests") << " requests.\n";
}

std::vector<std::string> Report::Unexercised() const {
  std::vector<std::string> missing;
  for (const auto& [group, kinds] : RequiredKinds()) {
    for (const std::string& kind : kinds) {
      const std::string name = group + "." + kind;
      if (needs_every_kind_ && (!counts_.contains(name) || counts_.at(name) == 0)) {
        missing.push_back(name);
      }
    }
  }
  return missing;
}

std::string Report::CommandFor(std::uint64_t seed) const {
  return "tools/bazel run //tests/soak -- --only " + std::to_string(seed) + " --round-requests " +
         std::to_string(round_requests_);
}

void Report::PrintFailure(const Outcome& outcome, std::ostream& out) const {
  out << "Seed " << outcome.seed << " FAILED: " << *outcome.failure << "\n  Repeat it with "
      << CommandFor(outcome.seed) << "\n";
}

void Report::PrintText(std::ostream& out) const {
  for (const auto& [name, count] : counts_) {
    out << std::left << std::setw(40) << name << std::right << std::setw(14) << count << "\n";
  }
  out << "\n";
  for (const Outcome& failure : failures_) {
    PrintFailure(failure, out);
  }
  if (passed_ == rounds_) {
    for (const std::string& name : Unexercised()) {
      out << "Never exercised: " << name << "\n";
    }
  }
  out << (ok() ? "Passed" : "Not passed") << ": of " << rounds_ << " rounds, " << passed_
      << " passed, " << failures_.size() << " failed and " << rounds_ - passed_ - failures_.size()
      << " were not run. " << counts_.at("requests") << " requests, at "
      << PerCoreSecond(fresh_requests_) << " a core-second.\n";
}

void Report::PrintJson(std::ostream& out) const {
  nlohmann::json json = {{"ok", ok()},
                         {"rounds", rounds_},
                         {"rounds_passed", passed_},
                         {"requests_per_core_second", PerCoreSecond(fresh_requests_)},
                         {"counts", counts_},
                         {"unexercised", Unexercised()},
                         {"failures", nlohmann::json::array()}};
  for (const Outcome& failure : failures_) {
    json["failures"].push_back({{"seed", failure.seed},
                                {"error", *failure.failure},
                                {"command", CommandFor(failure.seed)}});
  }
  out << json.dump(2) << "\n";
}

}  // namespace skerry::soak
