#include <algorithm>
#include <cctype>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "sw/cli/arguments.h"
#include "sw/cli/base/errors.h"
#include "sw/cli/base/fabric_run.h"
#include "sw/cli/base/json.h"
#include "sw/cli/base/output.h"
#include "sw/cli/base/paths.h"
#include "sw/cli/base/signals.h"
#include "sw/cli/demo/demo.h"
#include "sw/cli/demo/halo.h"
#include "sw/cli/demo/ping_pong.h"
#include "sw/cli/demo/timed_send.h"

namespace skerry::cli {
namespace {

// Runs a command, and gives the exit code of one that got to its end.
class Dispatcher {
 public:
  explicit Dispatcher(const FabricPlan& fabric) : fabric_(fabric) {}

  Result<int> operator()(const Notice& notice) const {
    PrintLine(stdout, "{}", notice.text);
    return EXIT_SUCCESS;
  }

  Result<int> operator()(const DemoOptions& options) const {
    SKERRY_RETURN_IF_ERROR(CheckFiles(fabric_));
    switch (options.name) {
      case DemoOptions::Name::kTour:
        SKERRY_RETURN_IF_ERROR(Demo(fabric_));
        break;
      case DemoOptions::Name::kPingPong:
        SKERRY_RETURN_IF_ERROR(PingPongDemo(fabric_));
        break;
      case DemoOptions::Name::kOneSided:
        SKERRY_RETURN_IF_ERROR(HaloDemo(fabric_));
        break;
      case DemoOptions::Name::kTimedSend:
        SKERRY_RETURN_IF_ERROR(TimedSendDemo(fabric_, options.interval.value_or(kDefaultInterval)));
        break;
    }
    return EXIT_SUCCESS;
  }

  Result<int> operator()(const CopyOptions& options) const {
    SKERRY_RETURN_IF_ERROR(CheckFiles(
        fabric_, {{"SRC", options.source == "-" ? "/dev/stdin" : options.source},
                  {"DST", options.destination == "-" ? "/dev/stdout" : options.destination}}));
    SKERRY_RETURN_IF_ERROR(Copy(options, fabric_));
    return EXIT_SUCCESS;
  }

  Result<int> operator()(const CheckOptions& options) const {
    SKERRY_RETURN_IF_ERROR(CheckFiles(
        fabric_, {{"CAPTURE", options.capture == "-" ? "/dev/stdin" : options.capture}}));
    SKERRY_ASSIGN_OR_RETURN(const bool intact, Check(options, fabric_));
    return intact ? EXIT_SUCCESS : kExitFailed;
  }

  Result<int> operator()(const BenchOptions& options) const {
    SKERRY_RETURN_IF_ERROR(CheckFiles(fabric_));
    SKERRY_RETURN_IF_ERROR(Bench(options, fabric_));
    return EXIT_SUCCESS;
  }

  Result<int> operator()(const IncastOptions& options) const {
    SKERRY_ASSIGN_OR_RETURN(const bool sound, BenchIncast(options, fabric_));
    return sound ? EXIT_SUCCESS : kExitFailed;
  }

  Result<int> operator()(const TrafficOptions& options) const {
    SKERRY_ASSIGN_OR_RETURN(const bool sound, BenchTraffic(options, fabric_));
    return sound ? EXIT_SUCCESS : kExitFailed;
  }

  Result<int> operator()(const RunOptions& options) const { return RunCommand(options, fabric_); }

  Result<int> operator()(const ServeOptions& options) const {
    SKERRY_RETURN_IF_ERROR(Serve(options, fabric_));
    return EXIT_SUCCESS;
  }

  Result<int> operator()(const StatusOptions& options) const {
    SKERRY_RETURN_IF_ERROR(PrintStatus(options));
    return EXIT_SUCCESS;
  }

  Result<int> operator()(const CcOptions& options) const {
    SKERRY_RETURN_IF_ERROR(ControlCongestion(options));
    return EXIT_SUCCESS;
  }

  Result<int> operator()(const QemuOptions& options) const { return BecomeQemu(options); }

  Result<int> operator()(const ReplayCommandOptions& options) const {
    SKERRY_ASSIGN_OR_RETURN(const bool faithful, ReplayCommand(options, fabric_));
    return faithful ? EXIT_SUCCESS : kExitFailed;
  }

  Result<int> operator()(const ReportOptions& options) const {
    SKERRY_ASSIGN_OR_RETURN(const bool faithful, Report(options));
    return faithful ? EXIT_SUCCESS : kExitFailed;
  }

  Result<int> operator()(const DevicesOptions& options) const {
    SKERRY_RETURN_IF_ERROR(ListDevices(options));
    return EXIT_SUCCESS;
  }

  Result<int> operator()(const SelftestOptions& options) const {
    SKERRY_ASSIGN_OR_RETURN(const bool passed, Selftest(options));
    return passed ? EXIT_SUCCESS : kExitFailed;
  }

 private:
  const FabricPlan& fabric_;
};

// A word as a shell reads it back.
std::string ForShell(const std::string& word) {
  const auto is_plain = [](unsigned char c) {
    return std::isalnum(c) != 0 ||
           std::string_view("%+,-./:=@_").find(static_cast<char>(c)) != std::string_view::npos;
  };
  if (!word.empty() && std::ranges::all_of(word, is_plain)) {
    return word;
  }
  std::string quoted = "'";
  for (const char next : word) {
    quoted += next == '\'' ? R"('\'')" : std::string(1, next);
  }
  return quoted + "'";
}

Result<int> Run(const std::vector<std::string>& words) {
  SKERRY_ASSIGN_OR_RETURN(const Arguments arguments, ParseArguments(words));
  SKERRY_RETURN_IF_ERROR(EnterUsersDirectory());
  // Help needs no fabric, and so cannot fail on one.
  const bool is_notice = std::holds_alternative<Notice>(arguments.command);
  SKERRY_ASSIGN_OR_RETURN(FabricPlan plan,
                          PlanFabric(is_notice ? FabricFlags{} : arguments.fabric));
  plan.title = "skerry";
  for (const std::string& word : words) {
    plan.title += " " + ForShell(word);
  }
  SKERRY_ASSIGN_OR_RETURN(const int code, std::visit(Dispatcher(plan), arguments.command));
  if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0) {
    return Failed("cannot write to standard output");
  }
  return code;
}

int Main(const std::vector<std::string>& words) {
  // The command that `run` runs must inherit the signals as the user left them, and `status`
  // and `cc` have nothing to complete.
  if (!IsRun(words) && (words.empty() || (words.front() != "status" && words.front() != "cc"))) {
    CatchStopSignals();
  }
  const Result<int> code = Run(words);
  (void)std::fflush(stdout);
  if (code) {
    return *code;
  }
  DieIfStopped();
  PrintLine(stderr, "skerry: {}", code.error().message());
  if (IsRun(words)) {
    return kExitRunFailed;
  }
  if (std::ranges::find(words, "--json") != words.end()) {
    PrintJson({{"error", code.error().message()}});
  }
  return ExitCodeOf(code.error());
}

}  // namespace
}  // namespace skerry::cli

int main(int argc, char** argv) { return skerry::cli::Main({argv + 1, argv + argc}); }
