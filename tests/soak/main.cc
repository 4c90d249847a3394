// The soak command: docs/soak.md.

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <optional>
#include <set>
#include <stdexcept>

#include "tests/soak/arguments.h"
#include "tests/soak/journal.h"
#include "tests/soak/report.h"
#include "tests/soak/workers.h"

namespace skerry::soak {
namespace {

constexpr std::size_t kMostFailures = 10;

// The first of a shard's seeds, which are in a row so that it meets every kind of round.
std::uint64_t FirstSeedOf(const Arguments& arguments, std::uint64_t shard) {
  return arguments.round.seed + shard * (arguments.rounds / arguments.shards) +
         std::min(shard, arguments.rounds % arguments.shards);
}

void CheckWritable(const std::string& flag, const std::string& path) {
  if (!path.empty() && !std::ofstream(path, std::ios::app)) {
    throw std::invalid_argument(flag + ": cannot write " + path);
  }
}

int Soak(const Arguments& arguments) {
  CheckWritable("--pcap", arguments.round.pcap_path);
  CheckWritable("--record", arguments.round.record_path);
  RoundOptions next = arguments.round;
  next.seed = FirstSeedOf(arguments, arguments.shard);
  const std::uint64_t end = FirstSeedOf(arguments, arguments.shard + 1);
  Report report(end - next.seed, next.requests, !arguments.only_one);

  std::set<std::uint64_t> passed_earlier;
  std::optional<Journal> journal;
  if (!arguments.journal.empty()) {
    journal.emplace(arguments.journal, next.requests, [&](const Outcome& round) {
      if (round.seed >= next.seed && round.seed < end && passed_earlier.insert(round.seed).second) {
        report.Add(round);
      }
    });
  }

  Workers workers(std::chrono::seconds(arguments.deadline_seconds));
  while (report.failures() < kMostFailures) {
    for (; next.seed < end && workers.running() < arguments.jobs; ++next.seed) {
      if (!passed_earlier.contains(next.seed)) {
        workers.Start(next);
      }
    }
    const std::optional<Outcome> outcome = workers.running() > 0 ? workers.Await() : std::nullopt;
    if (!outcome) {
      break;
    }
    if (journal && !outcome->failure) {
      journal->Add(*outcome);
    }
    report.Announce(*outcome, std::cerr);
  }

  if (arguments.json) {
    report.PrintJson(std::cout);
  } else {
    report.PrintText(std::cout);
  }
  return report.ok() ? 0 : 1;
}

}  // namespace
}  // namespace skerry::soak

int main(int argc, char** argv) {
  setenv("SYSTEMC_DISABLE_COPYRIGHT_MESSAGE", "1", /*replace=*/0);
  try {
    // Under `bazel run`, paths are meant from where the user stands.
    if (const char* directory = std::getenv("BUILD_WORKING_DIRECTORY")) {
      std::filesystem::current_path(directory);
    }
    const auto arguments = skerry::soak::ParseArguments(argc, argv);
    return arguments ? skerry::soak::Soak(*arguments) : 0;
  } catch (const std::invalid_argument& error) {
    std::cerr << "soak: " << error.what() << "\n";
    return 2;
  } catch (const std::exception& error) {
    std::cerr << "soak: " << error.what() << "\n";
    return 1;
  }
}
