#include "sw/cli/arguments.h"

#include <fmt/core.h>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <algorithm>
#include <charconv>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string_view>

#include "sw/cli/base/errors.h"

namespace skerry::cli {
namespace {

constexpr std::string_view kVersion = "0.1.0";

// Takes an argument's text, and says whether it was valid.
using Parser = std::function<bool(const std::string&)>;

// CLI11's own conversions read 010 as octal, and let nan through a range check.
template <typename Number>
std::optional<Number> ParseNumber(std::string_view text) {
  Number value{};
  const char* end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, value);
  return error == std::errc() && stop == end ? std::optional(value) : std::nullopt;
}

Parser Whole(std::uint64_t& target) {
  return [&target](const std::string& text) {
    const auto value = ParseNumber<std::uint64_t>(text);
    target = value.value_or(0);
    return value.has_value();
  };
}

Parser Nanoseconds(sim::Time& target) {
  return [&target](const std::string& text) {
    target = sim::Time(ParseNumber<sim::Time::rep>(text).value_or(-1));
    return target.count() >= 0;
  };
}

Parser Fraction(double& target) {
  return [&target](const std::string& text) {
    target = ParseNumber<double>(text).value_or(-1);
    return target >= 0 && target <= 1;
  };
}

Parser Path(std::string& target) {
  return [&target](const std::string& text) {
    target = text;
    return !text.empty();
  };
}

// CLI11 would take the option that follows for the missing name.
Parser OutputPath(std::string& target) {
  return [&target](const std::string& text) { return Path(target)(text) && text.front() != '-'; };
}

template <typename Value>
Parser OneOf(Value& target, std::vector<std::pair<std::string, Value>> choices) {
  return [&target, choices = std::move(choices)](const std::string& text) {
    const auto choice = std::ranges::find(choices, CLI::detail::to_lower(text),
                                          &std::pair<std::string, Value>::first);
    target = choice == choices.end() ? target : choice->second;
    return choice != choices.end();
  };
}

struct OptionText {
  std::string name;
  std::string placeholder;
  std::string expected;  // Completes "NAME must be ...".
  std::string help;
};

CLI::Option* Add(CLI::App& command, const OptionText& text, Parser parser) {
  const auto take = [text, parser = std::move(parser)](const CLI::results_t& values) {
    if (!parser(values.back())) {
      throw CLI::ValidationError(
          fmt::format("{} must be {}, not '{}'", text.name, text.expected, values.back()));
    }
    return true;
  };
  CLI::Option* option = command.add_option(text.name, take, text.help)->type_name(text.placeholder);
  return option->nonpositional() ? option->take_last() : option->required();
}

void AddFabricOptions(CLI::App& command, sim::FabricOptions& fabric) {
  const auto add = [&command](const OptionText& text, Parser parser) {
    return Add(command, text, std::move(parser))->group("Fabric");
  };
  add({"--seed", "N", "a whole number from 0 to 2^64 - 1",
       fmt::format("Equal seeds give equal runs (default: {})", fabric.seed)},
      Whole(fabric.seed));
  add({"--loss", "FRACTION", "a fraction from 0 to 1, such as 0.05",
       "Lose this share of the frames that NICs send"},
      Fraction(fabric.faults.loss));
  add({"--pcap", "FILE", "a file name", "Capture every frame, as pcapng"},
      OutputPath(fabric.pcap_path));
  add({"--wave", "FILE.fst", "a file name", "Record every signal, as FST"},
      OutputPath(fabric.wave.path));
  add({"--wave-from", "NS", "a whole number of nanoseconds",
       "Start the waveform at this simulated time"},
      Nanoseconds(fabric.wave.start));
  add({"--wave-cycles", "N", "a whole number",
       fmt::format("End it after N busy cycles (default: {}; 0: never)", fabric.wave.max_cycles)},
      Whole(fabric.wave.max_cycles));
}

void AddJsonFlag(CLI::App& command, bool& json) {
  command.add_flag_callback(
      "--json", [&json] { json = true; }, "Print one JSON object and nothing else");
}

void Describe(CLI::App& /*command*/, DemoOptions& /*options*/) {}

void Describe(CLI::App& command, CopyOptions& options) {
  Add(command, {"SRC", "", "a file name", "The file to read; - is standard input"},
      Path(options.source));
  Add(command, {"DST", "", "a file name", "Written only on success; - is standard output"},
      Path(options.destination));
  Add(command, {"--op", "OP", "write, read or send", "write (default), read or send"},
      OneOf(options.opcode,
            {{"write", Opcode::kWrite}, {"read", Opcode::kRead}, {"send", Opcode::kSend}}));
  Add(command,
      {"--mtu", "N", "256, 512, 1024, 2048 or 4096", "256, 512, 1024, 2048 or 4096 (default)"},
      OneOf(options.mtu, {{"256", Mtu::k256},
                          {"512", Mtu::k512},
                          {"1024", Mtu::k1024},
                          {"2048", Mtu::k2048},
                          {"4096", Mtu::k4096}}));
  AddJsonFlag(command, options.json);
}

void Describe(CLI::App& command, CheckOptions& options) {
  Add(command,
      {"CAPTURE", "", "a file name", "pcap or pcapng, gzipped or not; - is standard input"},
      Path(options.capture));
  command.add_flag_callback(
      "-q,--quiet", [&options] { options.quiet = true; }, "List only the corrupt frames");
  AddJsonFlag(command, options.json);
  command.footer("The exit code is 1 if a frame is corrupt. --loss spares the capture's frames.");
}

void Describe(CLI::App& command, BenchOptions& options) {
  command
      .add_option("SUITE", options.names,
                  "Suites or single figures (default: bandwidth, rate and latency)")
      ->type_name("");
  command.add_flag_callback(
      "--counters", [&options] { options.counters = true; },
      "Also print the NICs' counters that each run moved");
  AddJsonFlag(command, options.json);
  command.footer("Suites and their figures:\n" + ListSuites());
}

template <typename Options>
void AddCommand(CLI::App& app, Arguments& arguments, const char* name, const char* summary) {
  CLI::App& command = *app.add_subcommand(name, summary)->group("Commands")->footer("");
  const auto options = std::make_shared<Options>();
  Describe(command, *options);
  AddFabricOptions(command, arguments.fabric);
  command.callback([&command, &arguments, options] {
    for (const std::string option : {"--wave-from", "--wave-cycles"}) {
      if (command.count(option) > 0 && arguments.fabric.wave.path.empty()) {
        throw CLI::RequiresError(option, "--wave");
      }
    }
    arguments.command = *options;
  });
}

std::string CommandNames(const CLI::App& app) {
  std::string names;
  for (const CLI::App* command : app.get_subcommands({})) {
    names += (names.empty() ? "" : ", ") + command->get_name();
  }
  return names;
}

Error UsageError(const CLI::App& app, const std::vector<std::string>& words,
                 const std::string& cause) {
  if (!app.get_subcommands().empty()) {
    return BadInput(fmt::format("{}\nSee 'skerry {} --help'.", cause,
                                app.get_subcommands().front()->get_name()));
  }
  return BadInput(fmt::format(
      "{}; the commands are {}\nSee 'skerry --help'.",
      words.empty() ? "a command is missing" : fmt::format("'{}' is not a command", words.front()),
      CommandNames(app)));
}

}  // namespace

Result<Arguments> ParseArguments(const std::vector<std::string>& words) {
  Arguments arguments;
  CLI::App app("Skerry is an open RoCEv2 NIC. These commands run its RTL in a simulator.",
               "skerry");
  app.get_formatter()->label("SUBCOMMAND", "COMMAND");
  app.get_formatter()->label("Positionals", "Arguments");
  app.get_formatter()->label("REQUIRED", "");
  app.get_formatter()->column_width(26);
  app.set_version_flag("--version", fmt::format("skerry {}", kVersion));
  app.require_subcommand(1);
  AddCommand<DemoOptions>(app, arguments, "demo", "Take a short, checked tour of two NICs");
  AddCommand<CopyOptions>(app, arguments, "copy", "Move a file from one NIC's host to the other's");
  AddCommand<CheckOptions>(app, arguments, "check",
                           "Give the receiver's verdict on each frame of a capture");
  AddCommand<BenchOptions>(app, arguments, "bench",
                           "Measure bandwidth, message rate, latency or the simulator");
  app.footer(
      "'skerry COMMAND --help' lists a command's options.\n"
      "Exit codes: 0 success, 1 the work failed, 2 bad usage or input.");

  try {
    app.parse(std::vector(words.rbegin(), words.rend()));
  } catch (const CLI::CallForHelp&) {
    arguments.command = Notice{CLI::detail::trim_copy(app.help())};
  } catch (const CLI::CallForVersion& version) {
    arguments.command = Notice{version.what()};
  } catch (const CLI::ParseError& error) {
    return UsageError(app, words, error.what());
  }
  return arguments;
}

}  // namespace skerry::cli
