#include "tests/soak/arguments.h"

#include <CLI/CLI.hpp>
#include <charconv>
#include <iostream>
#include <stdexcept>

namespace skerry::soak {
namespace {

constexpr std::uint64_t kLargest = 1'000'000'000'000;

// Decimal digits alone: CLI11 would take "-1", and "010" for 8.
std::uint64_t NumberIn(const std::string& flag, const std::string& text, std::uint64_t least,
                       std::uint64_t most) {
  std::uint64_t value = 0;
  const auto parsed = std::from_chars(text.data(), text.data() + text.size(), value);
  if (parsed.ec != std::errc() || parsed.ptr != text.data() + text.size() || value < least ||
      value > most) {
    throw std::invalid_argument(flag + ": '" + text + "' is not a number from " +
                                std::to_string(least) + " to " + std::to_string(most));
  }
  return value;
}

CLI::Option* AddNumber(CLI::App& app, const std::string& flag, std::uint64_t& value,
                       std::uint64_t least, std::uint64_t most, const std::string& help) {
  const auto parse = [=, &value](const std::string& text) {
    value = NumberIn(flag, text, least, most);
  };
  return app.add_option_function<std::string>(flag, parse, help)
      ->type_name("N")
      ->default_str(std::to_string(value));
}

void ParseShard(const std::string& text, Arguments& arguments) {
  const std::size_t slash = text.find('/');
  if (slash == std::string::npos) {
    throw std::invalid_argument("--shard: '" + text + "' is not I/N, such as 1/4");
  }
  arguments.shards = NumberIn("--shard", text.substr(slash + 1), 1, kLargest);
  arguments.shard = NumberIn("--shard", text.substr(0, slash), 1, arguments.shards) - 1;
  if (arguments.shards > arguments.rounds) {
    throw std::invalid_argument("--shard: the run has only " + std::to_string(arguments.rounds) +
                                " rounds for " + std::to_string(arguments.shards) + " shards");
  }
}

}  // namespace

std::optional<Arguments> ParseArguments(int argc, char** argv) {
  Arguments arguments;
  RoundOptions& round = arguments.round;
  std::uint64_t requests = 400'000;
  std::string shard = "1/1";

  CLI::App app(
      "Runs random work on two simulated NICs under faults, destroys objects in mid-flight, and\n"
      "checks every byte and completion. Each seed is a round of its own.",
      "soak");
  app.footer("Exit codes: 0 passed, 1 failed or stopped, 2 bad usage. See docs/soak.md.");
  const auto of_a_run = {
      AddNumber(app, "--requests", requests, 1, kLargest, "How many must succeed, over all shards"),
      AddNumber(app, "--seed", round.seed, 0, kLargest, "The first round's seed"),
      app.add_option("--shard", shard, "Run the I-th of N parts")->type_name("I/N"),
      AddNumber(app, "--jobs", arguments.jobs, 1, 256, "Rounds that run at once"),
      app.add_option("--journal", arguments.journal, "Note passed rounds, and skip those noted")
          ->type_name("FILE")};
  AddNumber(app, "--round-requests", round.requests, 1000, 200'000, "The size of a round");
  AddNumber(app, "--deadline", arguments.deadline_seconds, 1, 1'000'000,
            "Seconds of the wall clock after which a round fails");
  CLI::Option* const only =
      AddNumber(app, "--only", round.seed, 0, 2 * kLargest, "Run this one seed")->default_str("");
  for (CLI::Option* option : of_a_run) {
    only->excludes(option);
  }
  app.add_option("--pcap", round.pcap_path, "Capture its frames")->type_name("FILE")->needs(only);
  app.add_option("--record", round.record_path, "Record it for `skerry replay`")
      ->type_name("FILE")
      ->needs(only);
  app.add_flag("--json", arguments.json, "Print the report as one JSON object");

  try {
    app.parse(argc, argv);
  } catch (const CLI::CallForHelp&) {
    std::cout << app.help();
    return std::nullopt;
  } catch (const CLI::ParseError& error) {
    throw std::invalid_argument(error.what());
  }
  arguments.only_one = only->count() > 0;
  arguments.rounds = arguments.only_one ? 1 : (requests + round.requests - 1) / round.requests;
  ParseShard(shard, arguments);
  return arguments;
}

}  // namespace skerry::soak
