#include "sw/cli/arguments.h"

#include <fmt/core.h>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <algorithm>
#include <memory>
#include <string_view>
#include <type_traits>

#include "sw/cli/base/errors.h"
#include "sw/cli/base/flags.h"
#include "sw/cli/completion/completion.h"

namespace skerry::cli {
namespace {

constexpr std::string_view kVersion = "0.1.0";
constexpr const char* kFabricGroup = "Fabric";
constexpr const char* kCardGroup = "Card";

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
    for (const std::string& value : values) {
      if (!parser(value)) {
        throw CLI::ValidationError(
            fmt::format("{} must be {}, not '{}'", text.name, text.expected, value));
      }
    }
    return true;
  };
  CLI::Option* option = command.add_option(text.name, take, text.help)->type_name(text.placeholder);
  if (text.repeats) {
    return option->take_all();
  }
  return option->nonpositional() ? option->take_last() : option->required();
}

void AddFabricFlags(CLI::App& command, const std::vector<Flag>& flags) {
  for (const Flag& flag : flags) {
    Add(command, flag.text, flag.parser)->group(kFabricGroup);
  }
}

void AddJsonFlag(CLI::App& command, bool& json) {
  command.add_flag_callback(
      "--json", [&json] { json = true; }, "Print one JSON object and nothing else");
}

// For a command that works on a fabric of its own, or else on a device. `check` sees the rest.
void AddDeviceFlags(CLI::App& command, DeviceFlags& flags, std::function<void()> check) {
  for (const Flag& flag : TwoHostFlags(flags)) {
    CLI::Option* option = Add(command, flag.text, flag.parser)->group("Device");
    if (flag.text.name != "--device") {
      option->needs("--device");
    }
  }
  command.get_option("--listen")->excludes("--peer");
  command.parse_complete_callback([&command, &flags, check = std::move(check)] {
    for (const CLI::Option* option : command.get_options()) {
      if (!flags.name.empty() && option->count() > 0 && option->get_group() == kFabricGroup) {
        throw CLI::ValidationError(option->get_name() +
                                   " cannot be used with --device: it is for a simulated fabric");
      }
    }
    check();
  });
}

// Of two hosts, each names only its own file.
void SortFiles(CopyOptions& options) {
  if (!options.device.two_hosts() && options.destination.empty()) {
    throw CLI::ValidationError("DST is required");
  }
  if (options.device.two_hosts() && !options.destination.empty()) {
    throw CLI::ValidationError("name one file: SRC with --peer, or DST with --listen");
  }
  if (options.device.listen) {
    std::swap(options.source, options.destination);
  }
}

void Describe(CLI::App& command, CopyOptions& options) {
  Add(command, {"SRC", "", "a file name", "The file to read; - is standard input"},
      Path(options.source));
  Add(command, {"DST", "", "a file name", "Written only on success; - is standard output"},
      Path(options.destination))
      ->required(false);
  CLI::Option* op = Add(
      command, {"--op", "write|read|send", "write, read or send", "The operation (default: write)"},
      OneOf(options.opcode,
            {{"write", Opcode::kWrite}, {"read", Opcode::kRead}, {"send", Opcode::kSend}}));
  Add(command,
      {"--mtu", "N", "256, 512, 1024, 2048 or 4096",
       "256, 512, 1024, 2048 or 4096 (default: the ports', and 1024 on a card)"},
      CardMtuFlag(options.device.addresses).parser);
  AddJsonFlag(command, options.json);
  AddDeviceFlags(command, options.device, [&options] { SortFiles(options); });
  op->excludes("--listen");
  command.footer(
      "Between two hosts:\n  skerry copy DST --device NAME --listen HOST\n"
      "  skerry copy SRC --device NAME --peer HOST");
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
  CLI::Option* suites =
      command
          .add_option("SUITE", options.names,
                      "Suites or single figures (default: bandwidth, rate and latency)")
          ->type_name(SuiteNames() + "|incast|traffic");
  command.add_flag_callback(
      "--counters", [&options] { options.counters = true; },
      "Also print the NICs' counters that each run moved");
  CLI::Option* plot =
      Add(command,
          {"--plot", "FILE.svg", "a file name", "Draw rate against message size, from 'sizes'"},
          OutputPath(options.plot_path));
  CLI::Option* csv = Add(command, {"--csv", "FILE.csv", "a file name", "Write the same as a table"},
                         OutputPath(options.csv_path));
  AddJsonFlag(command, options.json);
  AddDeviceFlags(command, options.device, [] {});
  plot->excludes("--device");
  csv->excludes("--device");
  const Flag mtu = CardMtuFlag(options.device.addresses);
  Add(command, mtu.text, mtu.parser)->group("Device")->needs("--device");
  suites->excludes("--listen");
  command.footer("Suites and their figures:\n" + ListSuites());
}

void Describe(CLI::App& command, RunOptions& options) {
  // Only for the help: the command's words never reach the parser.
  command.add_option("COMMAND", "The program and its arguments, behind --")->type_name("...");
  CLI::Option* attach = command.add_flag_callback(
      "--attach", [&options] { options.attach = true; }, "Use a running 'skerry serve'");
  Add(command, {"--socket", "PATH", "a file name", "Where that listens, if not at its default"},
      OutputPath(options.socket))
      ->needs(attach);
  Add(command,
      {"--stall-after", "SECONDS", "0, or from 0.01 to 86400 seconds",
       "Say why work waits once nothing has moved this long (default: 5; 0 is never)"},
      [&options](const std::string& text) {
        options.stall_seconds = ParseNumber<double>(text).value_or(-1);
        return options.stall_seconds == 0 ||
               (options.stall_seconds >= 0.01 && options.stall_seconds <= 86400);
      });
  command.footer("The exit code is the command's, or 125 if skerry itself fails.");
}

CLI::Option* AddPciSockets(CLI::App& command, std::vector<std::string>& paths, const char* help) {
  return Add(command, {"--pci", "SOCKET", "a file name", help, /*repeats=*/true},
             [&paths](const std::string& text) { return OutputPath(paths.emplace_back())(text); });
}

void Describe(CLI::App& command, ServeOptions& options) {
  Add(command,
      {"--socket", "PATH", "a file name",
       "Where to listen (default: $SKERRY_SOCKET, or a private path)"},
      OutputPath(options.socket));
  CLI::Option* device =
      Add(command,
          {"--device", "NAME", "a card's name", "Serve this card, such as vfio:0000:03:00.0"},
          OutputPath(options.device))
          ->group(kCardGroup);
  std::vector<Flag> flags = CardAddressFlags(options.addresses);
  flags.push_back(CardMtuFlag(options.addresses));
  for (const Flag& flag : flags) {
    Add(command, flag.text, flag.parser)->group(kCardGroup)->needs(device);
  }
  AddPciSockets(command, options.pci_sockets,
                "Present the last NIC there, as a PCI card for QEMU; may be repeated")
      ->group(kFabricGroup);
  command.footer("It serves until SIGINT or SIGTERM. 'skerry run --attach' runs programs on it.");
}

void AddDaemonSocket(CLI::App& command, std::string& socket) {
  Add(command,
      {"--socket", "PATH", "a file name",
       "Where the daemon listens (default: $SKERRY_SOCKET, or its private path)"},
      OutputPath(socket));
}

void Describe(CLI::App& command, CcOptions& options) {
  using enum CcOptions::Action;
  Add(command,
      {"ACTION", "list|load|use|unload|get|set|counters|port",
       "list, load, use, unload, get, set, counters or port", "See below (default: list)"},
      OneOf(options.action, {{"list", kList},
                             {"load", kLoad},
                             {"use", kUse},
                             {"unload", kUnload},
                             {"get", kGet},
                             {"set", kSet},
                             {"counters", kCounters},
                             {"port", kPort}}))
      ->required(false);
  command.add_option("WORD", options.words, "The action's arguments")->type_name("...");
  Add(command,
      {"--slot", "N", "a slot from 0 to 7",
       "Where to load it (default: its own, or the first free one)"},
      [&options](const std::string& text) {
        options.slot = ParseNumber<std::uint32_t>(text);
        return options.slot && *options.slot < kUserSlots;
      });
  command.add_flag_callback(
      "--clear", [&options] { options.clear = true; }, "Zero the counters after reading them");
  AddDaemonSocket(command, options.socket);
  Add(command, {"--device", "NAME", "a device's name", "Only this one, such as skerry0"},
      OutputPath(options.device));
  AddJsonFlag(command, options.json);
  command.footer(
      "Actions, where ALGORITHM is a loaded one's name or slot:\n"
      "  list                              the slots, and what new connections get\n"
      "  load NAME|FILE.elf                loads timely, rtt or your own\n"
      "  use ALGORITHM|NAME|FILE.elf|none  gives it to new connections\n"
      "  unload ALGORITHM                  its flows fall back to dcqcn\n"
      "  get [ALGORITHM [NAME...]]         parameters, with their ranges\n"
      "  set [ALGORITHM] NAME=VALUE...     all of them, or none\n"
      "  counters [ALGORITHM [NAME...]]\n"
      "  port [NAME=VALUE...]              ECN, CNPs and pauses");
}

void Describe(CLI::App& command, StatusOptions& options) {
  AddDaemonSocket(command, options.socket);
  Add(command, {"--device", "NAME", "a device's name", "Show only this one, such as skerry0"},
      OutputPath(options.device));
  AddJsonFlag(command, options.json);
}

void Describe(CLI::App& command, ReplayCommandOptions& options) {
  Add(command, {"RECORDING", "", "a file name", "What --record wrote"}, Path(options.recording));
  AddJsonFlag(command, options.json);
  command.footer("The exit code is 1 if a cycle differs, or if the trigger never fires.");
}

void Describe(CLI::App& command, ReportOptions& options) {
  Add(command, {"RECORDING", "", "a file name", "What --record wrote"}, Path(options.recording));
  Add(command, {"--out", "FILE.html", "a file name", "The page; - is standard output"},
      Path(options.out))
      ->required();
}

void Describe(CLI::App& command, DevicesOptions& options) {
  for (const Flag& flag : DevicesFlags(options)) {
    Add(command, flag.text, flag.parser);
  }
  AddJsonFlag(command, options.json);
}

void Describe(CLI::App& command, SelftestOptions& options) {
  for (const Flag& flag : SelftestFlags(options)) {
    Add(command, flag.text, flag.parser);
  }
  command.get_option("--device")->required();
  AddJsonFlag(command, options.json);
  command.footer("It stops at the first step that fails, and the exit code is then 1.");
}

// One that starts no fabric.
template <typename Options>
CLI::App& AddPlainCommand(CLI::App& app, Arguments& arguments, const char* name,
                          const char* summary) {
  CLI::App& command = *app.add_subcommand(name, summary)->group("Commands")->footer("");
  const auto options = std::make_shared<Options>();
  Describe(command, *options);
  command.callback([&arguments, &command, options] {
    if (command.get_subcommands().empty()) {
      arguments.command = *options;
    }
  });
  return command;
}

template <typename Options>
void AddCommand(CLI::App& app, Arguments& arguments, const char* name, const char* summary) {
  CLI::App& command = AddPlainCommand<Options>(app, arguments, name, summary);
  if constexpr (std::is_same_v<Options, RunOptions> || std::is_same_v<Options, ServeOptions>) {
    AddFabricFlags(command, NicFlags(arguments.fabric));
  }
  if constexpr (std::is_same_v<Options, ReplayCommandOptions>) {
    AddFabricFlags(command, ViewFlags(arguments.fabric));
  } else {
    AddFabricFlags(command, CommonFabricFlags(arguments.fabric));
  }
}

// A command under `bench`, which takes only --json and the fabric's flags from before its name.
template <typename Options>
CLI::App& AddLoadCommand(CLI::App& bench, Arguments& arguments, const char* name,
                         const char* summary) {
  CLI::App& command = *bench.add_subcommand(name, summary)->group("Congestion");
  const auto options = std::make_shared<Options>();
  for (const std::vector<Flag>& flags : {OwnFlags(*options), LoadFlags(*options)}) {
    for (const Flag& flag : flags) {
      Add(command, flag.text, flag.parser);
    }
  }
  AddJsonFlag(command, options->json);
  for (const Flag& flag : LinkAndSwitchFlags(options->network)) {
    Add(command, flag.text, flag.parser)->group("Links and switches");
  }
  AddFabricFlags(command, CommonFabricFlags(arguments.fabric));
  command.footer("With --fabric, the defaults of links and switches are the file's.");
  command.callback([&arguments, &bench, options, name] {
    for (const CLI::Option* option : bench.get_options()) {
      if (option->count() > 0 && option->get_name() == "--json") {
        options->json = true;
      } else if (option->count() > 0 && option->get_group() != kFabricGroup) {
        throw CLI::ValidationError(
            fmt::format("{} cannot come before {}", option->get_name(), name));
      }
    }
    arguments.command = *options;
  });
  return command;
}

void AddLoadCommands(CLI::App& bench, Arguments& arguments) {
  AddLoadCommand<IncastOptions>(bench, arguments, "incast",
                                "Many NICs send to one: utilisation, fairness, queue and delay");
  AddLoadCommand<TrafficOptions>(bench, arguments, "traffic",
                                 "Run the flows of a file, and time each")
      .get_option("--flows")
      ->required();
}

// Values are judged in the order of adding. The name comes last, as a wrong word in its place may
// be left over from a flag that lacks its value.
void AddDemoCommand(CLI::App& app, Arguments& arguments) {
  CLI::App& command = *app.add_subcommand("demo", "Take a short, checked tour of two NICs")
                           ->group("Commands")
                           ->footer("");
  const auto options = std::make_shared<DemoOptions>();
  AddFabricFlags(command, CommonFabricFlags(arguments.fabric));
  Add(command,
      {"NAME", "tour|pingpong|onesided|timed-send", "tour, pingpong, onesided or timed-send",
       "The operations one by one (the default), threads on the NICs' cores, a halo exchange, or "
       "timed bursts"},
      OneOf(options->name, {{"tour", DemoOptions::Name::kTour},
                            {"pingpong", DemoOptions::Name::kPingPong},
                            {"onesided", DemoOptions::Name::kOneSided},
                            {"timed-send", DemoOptions::Name::kTimedSend}}))
      ->required(false);
  Add(command,
      {"--interval", "US", "a whole number from 0 to 1000000",
       "Microseconds between the bursts of timed-send (default: 100)"},
      [options](const std::string& text) {
        const auto number = ParseNumber<std::uint32_t>(text);
        options->interval = std::chrono::microseconds(number.value_or(0));
        return number && options->interval <= std::chrono::seconds(1);
      });
  command.callback([&arguments, options] {
    if (options->interval && options->name != DemoOptions::Name::kTimedSend) {
      throw CLI::ValidationError("--interval is for 'demo timed-send' only");
    }
    arguments.command = *options;
  });
}

void AddQemuCommand(CLI::App& app, Arguments& arguments) {
  CLI::App& command = *app.add_subcommand("qemu", "Start QEMU with a simulated NIC as a PCI card")
                           ->group("Commands");
  const auto options = std::make_shared<QemuOptions>();
  AddPciSockets(command, options->sockets, "That of 'skerry serve'; may be repeated")->required();
  command.add_option("COMMAND", "QEMU and its arguments, behind --")->type_name("...");
  command.footer(
      "The guest needs q35, one processor, -device intel-iommu, and its RAM from a\n"
      "memory-backend-memfd with share=on.");
  command.callback([&arguments, options] { arguments.command = *options; });
}

// Cuts from `words` the command that `run` is to run, whose options are not ours. It starts behind
// "--", or else at the first word that is neither an option nor an option's value.
std::vector<std::string> CutOffCommand(const CLI::App& run, std::vector<std::string>& words) {
  auto word = words.begin() + 1;
  while (word != words.end() && word->starts_with('-') && *word != "--") {
    const CLI::Option* option = run.get_option_no_throw(*word++);
    if (option != nullptr && option->get_expected_min() > 0 && word != words.end() &&
        *word != "--") {
      ++word;
    }
  }
  std::vector command(word != words.end() && *word == "--" ? word + 1 : word, words.end());
  words.erase(word, words.end());
  return command;
}

void CheckRun(const CLI::App& run, const RunOptions& options) {
  if (options.command.empty()) {
    throw CLI::ValidationError("COMMAND is missing");
  }
  for (const CLI::Option* option : run.get_options()) {
    if (options.attach && option->count() > 0 && option->get_group() == kFabricGroup &&
        option->get_name() != "--stats") {
      throw CLI::ValidationError(fmt::format(
          "{} cannot be used with --attach: give it to 'skerry serve'", option->get_name()));
    }
  }
}

void CheckServe(const CLI::App& serve, const ServeOptions& options) {
  for (const CLI::Option* option : serve.get_options()) {
    const std::string name = option->get_name();
    if (!options.device.empty() && option->count() > 0 && option->get_group() != kCardGroup &&
        name != "--socket" && name != "--stats" && name != "--cc") {
      throw CLI::ValidationError(
          fmt::format("{} cannot be used with --device: it is for simulated NICs", name));
    }
  }
}

std::string CommandNames(const CLI::App& app) {
  std::string names;
  for (const CLI::App* command : app.get_subcommands({})) {
    names += (names.empty() ? "" : ", ") + command->get_name();
  }
  return names;
}

Syntax SyntaxOf(const CLI::App& command) {
  Syntax syntax{command.get_name()};
  for (const CLI::Option* option : command.get_options()) {
    syntax.options.push_back(
        {option->get_name(), option->get_expected_min() > 0, option->get_type_name()});
  }
  for (const CLI::App* inner : command.get_subcommands({})) {
    syntax.commands.push_back(SyntaxOf(*inner));
  }
  return syntax;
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

Result<Arguments> ParseArguments(std::vector<std::string> words) {
  Arguments arguments;
  CLI::App app("Skerry is an open RoCEv2 NIC. These commands run its RTL in a simulator.",
               "skerry");
  app.get_formatter()->label("SUBCOMMAND", "COMMAND");
  app.get_formatter()->label("Positionals", "Arguments");
  app.get_formatter()->label("REQUIRED", "");
  app.get_formatter()->column_width(26);
  app.set_version_flag("--version", fmt::format("skerry {}", kVersion));
  app.require_subcommand(1);
  AddDemoCommand(app, arguments);
  AddCommand<CopyOptions>(app, arguments, "copy", "Move a file from one NIC's host to the other's");
  AddCommand<CheckOptions>(app, arguments, "check",
                           "Give the receiver's verdict on each frame of a capture");
  AddCommand<BenchOptions>(app, arguments, "bench",
                           "Measure bandwidth, message rate, latency and more");
  AddLoadCommands(*app.get_subcommand("bench"), arguments);
  AddCommand<RunOptions>(app, arguments, "run",
                         "Run an unmodified verbs program on simulated NICs");
  AddCommand<ServeOptions>(app, arguments, "serve", "Keep a fabric or a card ready for programs");
  AddPlainCommand<StatusOptions>(app, arguments, "status",
                                 "Say why a running daemon's queue pairs wait");
  AddPlainCommand<CcOptions>(app, arguments, "cc",
                             "Load, tune and watch a running daemon's congestion control");
  AddQemuCommand(app, arguments);
  AddCommand<ReplayCommandOptions>(
      app, arguments, "replay", "Run a recorded fabric again, for its capture, waves or timeline");
  AddPlainCommand<ReportOptions>(app, arguments, "report",
                                 "Draw a recording's packets, throughput and latency on one page");
  AddPlainCommand<DevicesOptions>(app, arguments, "devices",
                                  "List PCI cards, and what the host lacks for them");
  AddPlainCommand<SelftestOptions>(app, arguments, "selftest",
                                   "Test a device's registers, DMA, loopback and link");
  app.footer(
      "'skerry COMMAND --help' lists a command's options.\n"
      "Exit codes: 0 success, 1 the work failed, 2 bad usage or input.");

  if (!words.empty() && words.front() == "--complete") {
    return Arguments{Notice{Complete(SyntaxOf(app), {words.begin() + 1, words.end()})}};
  }
  const CLI::App& run = *app.get_subcommand("run");
  const bool has_command = IsRun(words) || (!words.empty() && words.front() == "qemu");
  const auto command = has_command ? CutOffCommand(*app.get_subcommand(words.front()), words)
                                   : std::vector<std::string>();
  try {
    app.parse(std::vector(words.rbegin(), words.rend()));
    if (auto* options = std::get_if<RunOptions>(&arguments.command)) {
      options->command = command;
      CheckRun(run, *options);
    }
    if (const auto* options = std::get_if<ServeOptions>(&arguments.command)) {
      CheckServe(*app.get_subcommand("serve"), *options);
    }
    if (auto* options = std::get_if<QemuOptions>(&arguments.command)) {
      options->command = command;
    }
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
