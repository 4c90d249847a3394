#pragma once

#include <cstdint>
#include <iosfwd>
#include <string>
#include <vector>

#include "tests/soak/workers.h"

namespace skerry::soak {

// What a run has done. Only rounds that passed add to its counts.
class Report {
 public:
  // A single round is not expected to exercise every kind.
  Report(std::uint64_t rounds, std::uint64_t round_requests, bool needs_every_kind)
      : rounds_(rounds), round_requests_(round_requests), needs_every_kind_(needs_every_kind) {}

  void Add(const Outcome& outcome);
  // Adds a round that has just ended, and says so.
  void Announce(const Outcome& outcome, std::ostream& out);

  std::size_t failures() const { return failures_.size(); }
  bool ok() const { return passed_ == rounds_ && Unexercised().empty(); }
  void PrintText(std::ostream& out) const;
  void PrintJson(std::ostream& out) const;

 private:
  std::vector<std::string> Unexercised() const;
  std::string CommandFor(std::uint64_t seed) const;
  void PrintFailure(const Outcome& outcome, std::ostream& out) const;

  std::uint64_t rounds_;
  std::uint64_t round_requests_;
  bool needs_every_kind_;
  std::uint64_t passed_ = 0;
  Counts counts_{{"requests", 0}};
  std::uint64_t fresh_requests_ = 0;  // Without those of a journal.
  std::vector<Outcome> failures_;
};

}  // namespace skerry::soak
