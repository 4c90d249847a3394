#include "sw/cli/serve/serve.h"

#include <array>
#include <chrono>
#include <optional>
#include <vector>

#include "driver/remote/socket.h"
#include "sw/cli/base/errors.h"
#include "sw/cli/base/fabric_run.h"
#include "sw/cli/base/output.h"
#include "sw/cli/base/signals.h"
#include "sw/cli/serve/served_card.h"
#include "sw/cli/serve/served_fabric.h"
#include "sw/cli/serve/signal_file.h"
#include "sw/cli/serve/summary.h"
#include "sw/daemon/listener.h"

namespace skerry::cli {
namespace {

Result<remote::Descriptor> DivertStopSignals() {
  std::vector<int> numbers{SIGINT, SIGTERM};
  struct sigaction hangup {};
  if (sigaction(SIGHUP, nullptr, &hangup) == 0 && hangup.sa_handler != SIG_IGN) {  // Under nohup.
    numbers.push_back(SIGHUP);
  }
  (void)std::signal(SIGPIPE, SIG_IGN);  // Whoever read the ready line may have left.
  return DivertSignals(numbers);
}

Result<std::optional<vfio::CardName>> CardToServe(const ServeOptions& options) {
  if (options.device.empty()) {
    return std::nullopt;
  }
  SKERRY_ASSIGN_OR_RETURN(vfio::CardName card, CardNamed(options.device, options.addresses));
  if (options.addresses.ips.empty() && options.device.find(",ip=") == std::string::npos) {
    return BadInput("--device needs --ip ADDRESS/PREFIX");
  }
  return card;
}

void SayReady(const daemon::Server& server, const std::string& socket,
              const std::vector<std::string>& pci_sockets) {
  for (int nic = 0; nic < server.nics(); ++nic) {
    const Device& device = server.device(nic);
    PrintLine(stdout, "{}  {}  {}", device.name(), device.mac().ToString(), device.ip().ToString());
  }
  for (const std::string& path : pci_sockets) {
    PrintLine(stdout, "a card for QEMU at {}", path);
  }
  PrintLine(stdout, "ready at {}", socket);
  (void)std::fflush(stdout);
  std::clearerr(stdout);  // The work is to serve, whether or not anybody reads this.
}

}  // namespace

Result<void> Serve(const ServeOptions& options, const FabricPlan& plan) {
  const auto start = std::chrono::steady_clock::now();
  const std::string socket = options.socket.empty() ? remote::SocketPath() : options.socket;
  if (std::ssize(options.pci_sockets) > plan.nics) {
    return BadInput(
        fmt::format("each --pci needs a NIC, and the fabric has {}; see --nics", plan.nics));
  }
  std::vector<FileArgument> sockets{{"--socket", socket}};
  for (const std::string& path : options.pci_sockets) {
    sockets.push_back({"--pci", path});
  }
  SKERRY_RETURN_IF_ERROR(CheckFiles(plan, sockets));
  SKERRY_ASSIGN_OR_RETURN(auto card, CardToServe(options));
  if (card) {
    card->device.congestion_control = plan.congestion_control;
  }
  // The socket comes first: a second daemon must not overwrite the first one's recordings.
  const auto listener = daemon::Listener::Open(socket);
  if (!listener) {
    return BadInput(listener.error().message());
  }
  const auto serve = [&](daemon::Server& server) -> Result<void> {
    SKERRY_ASSIGN_OR_RETURN(const remote::Descriptor signals, DivertStopSignals());
    SKERRY_RETURN_IF_ERROR(CheckNotStopped());
    SayReady(server, socket, options.pci_sockets);
    return server.ServeUntilReadable(std::array{signals.get()});
  };
  SKERRY_ASSIGN_OR_RETURN(
      const auto report,
      card ? ServeCard(*card, plan.stats_path, (*listener)->socket(), serve)
           : ServeFabric(plan, (*listener)->socket(), serve, options.pci_sockets));
  PrintSummary(report, std::chrono::steady_clock::now() - start);
  return {};
}

}  // namespace skerry::cli
