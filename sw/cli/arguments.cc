#include "sw/cli/arguments.h"

#include <fmt/core.h>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <algorithm>
#include <memory>
#include <string_view>

#include "sw/cli/base/errors.h"
#include "sw/cli/base/flags.h"

namespace skerry::cli {
namespace {

constexpr std::string_view kVersion = "0.1.0";

template <typename Value>
Parser OneOf(Value& target, std::vector<std::pair<std::string, Value>> choices) {
  return [&target, choices = std::move(choices)](const std::string& text) {
    const auto choice = std::ranges::find(choices, CLI::detail::to_lower(text),
                                          &std::pair<std::string, Value>::first);
    target = choice == choices.end() ? target : choice->second;
    return choice != choices.end();
  };
}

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

void AddFabricFlags(CLI::App& command, const std::vector<Flag>& flags) {
  for (const Flag& flag : flags) {
    Add(command, flag.text, flag.parser)->group("Fabric");
  }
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
  AddFabricFlags(command, CommonFabricFlags(arguments.fabric));
  command.callback([&arguments, options] { arguments.command = *options; });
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
