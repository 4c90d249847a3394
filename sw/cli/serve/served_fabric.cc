#include "sw/cli/serve/served_fabric.h"

#include <memory>
#include <string>
#include <vector>

#include "sw/cli/base/errors.h"
#include "sw/cli/base/fabric_run.h"
#include "sw/cli/serve/log.h"
#include "sw/cli/serve/summary.h"
#include "sw/daemon/pci/presenting_backend.h"
#include "sw/daemon/socket_port.h"

namespace skerry::cli {
namespace {

using SocketPorts = std::vector<std::unique_ptr<daemon::SocketPort>>;
using Listeners = std::vector<std::unique_ptr<daemon::Listener>>;

Result<SocketPorts> OpenPorts(const FabricPlan& plan) {
  SocketPorts ports;
  for (const auto& [paths, open] : {std::pair(&plan.ports, &daemon::SocketPort::Listen),
                                    std::pair(&plan.uplinks, &daemon::SocketPort::Connect)}) {
    for (const std::string& path : *paths) {
      auto port = open(path, LogIfThereIsRoom);
      if (!port) {
        return BadInput(port.error().message());
      }
      ports.push_back(std::move(*port));
    }
  }
  return ports;
}

Result<Listeners> OpenPciSockets(const std::vector<std::string>& paths) {
  Listeners listeners;
  for (const std::string& path : paths) {
    auto listener = daemon::Listener::Open(path, remote::Carries::kStream);
    if (!listener) {
      return BadInput(listener.error().message());
    }
    listeners.push_back(std::move(*listener));
  }
  return listeners;
}

std::vector<Stats::Socket> StatsOf(const SocketPorts& ports) {
  std::vector<Stats::Socket> sockets;
  for (const auto& port : ports) {
    const daemon::SocketPortCounts& counts = port->counts();
    sockets.push_back({port->path(),
                       {{"peers", counts.peers},
                        {"peers_left", counts.peers_left},
                        {"peers_cut", counts.peers_cut},
                        {"peers_stalled", counts.peers_stalled},
                        {"peers_wrong_length", counts.peers_wrong_length},
                        {"peers_refused", counts.peers_refused},
                        {"frames_unplugged", counts.frames_unplugged},
                        {"frames_overflowed", counts.frames_overflowed}}});
  }
  return sockets;
}

}  // namespace

Result<remote::Report> ServeFabric(const FabricPlan& plan, const remote::Descriptor& listener,
                                   const std::function<Result<void>(daemon::Server&)>& work,
                                   const std::vector<std::string>& pci_sockets) {
  // The sockets come first: a second daemon must not overwrite the first one's recordings.
  SKERRY_ASSIGN_OR_RETURN(const SocketPorts ports, OpenPorts(plan));
  SKERRY_ASSIGN_OR_RETURN(const Listeners cards, OpenPciSockets(pci_sockets));
  SKERRY_ASSIGN_OR_RETURN(auto fabric, StartFabric(plan));
  daemon::pci::PresentingBackend backend(*fabric, ports);
  SKERRY_RETURN_IF_ERROR(backend.Present(cards, LogIfThereIsRoom));
  const auto server = daemon::Server::Create(backend, listener, LogIfThereIsRoom);
  const auto report_now = [&server] { return server ? (*server)->Report() : remote::Report{}; };
  const remote::Report start = report_now();
  const Result<void> outcome = server ? work(**server) : server.error();
  remote::Report report = Since(start, report_now());
  const auto read_counters = [&](int nic) -> Result<std::vector<Counter>> {
    if (nic >= backend.nics()) {
      return backend.ReadCounters(nic);
    }
    return server ? (*server)->device(nic).ReadCounters() : server.error();
  };
  const Result<void> finished = FinishFabric(plan, *fabric, read_counters, outcome, StatsOf(ports));
  // Before the server, which then need not destroy its clients' objects one by one.
  fabric.reset();
  SKERRY_RETURN_IF_ERROR(finished);
  return report;
}

}  // namespace skerry::cli
