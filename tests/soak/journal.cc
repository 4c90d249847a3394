#include "tests/soak/journal.h"

#include <sstream>
#include <stdexcept>

namespace skerry::soak {

// A line is "seed S size N", then each name and its count, and then "passed".
Journal::Journal(const std::string& path, std::uint64_t round_requests,
                 const std::function<void(const Outcome&)>& earlier)
    : path_(path), round_requests_(round_requests), file_(path, std::ios::app) {
  if (!file_) {
    throw std::invalid_argument("--journal: cannot write " + path);
  }
  std::ifstream lines(path);
  std::string line;
  for (int number = 1; std::getline(lines, line); ++number) {
    const std::string place = "--journal: line " + std::to_string(number) + " of " + path;
    std::istringstream words(line);
    Counts counts;
    std::string name;
    while (words >> name && name != "passed" && words >> counts[name]) {
    }
    if (name != "passed" || lines.eof() || !counts.contains("seed") || !counts.contains("size")) {
      throw std::invalid_argument(place + " is not a whole round");
    }
    if (const std::uint64_t size = counts.extract("size").mapped(); size != round_requests) {
      throw std::invalid_argument(place + " needs --round-requests " + std::to_string(size));
    }
    const std::uint64_t seed = counts.extract("seed").mapped();
    earlier({seed, counts});
  }
}

void Journal::Add(const Outcome& outcome) {
  std::string line =
      "seed " + std::to_string(outcome.seed) + " size " + std::to_string(round_requests_);
  for (const auto& [name, count] : outcome.counts) {
    line += " " + name + " " + std::to_string(count);
  }
  if (!(file_ << line + " passed\n" << std::flush)) {
    throw std::runtime_error("cannot write " + path_);
  }
}

}  // namespace skerry::soak
