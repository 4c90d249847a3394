#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "driver/address.h"
#include "driver/result.h"
#include "sim/options.h"
#include "sw/cli/base/flags.h"
#include "sw/cli/base/wave_flags.h"

namespace skerry::cli {

// What the command line says about the fabric.
struct FabricFlags {
  std::string file;
  std::optional<int> nics;
  std::optional<IpAddress> first_ip;
  std::optional<std::uint64_t> seed;
  std::optional<double> loss;
  std::string congestion_control;
  std::string pcap_path;
  WaveFlags wave;
  std::string timeline_path;
  std::string record_path;
  std::string stats_path;
  std::vector<std::string> ports;
  std::vector<std::string> uplinks;
};

// The flags of every command that starts a fabric. They store into `flags`.
std::vector<Flag> CommonFabricFlags(FabricFlags& flags);
// Those of them that `replay` has too.
std::vector<Flag> ViewFlags(FabricFlags& flags);
// --nics, --first-ip, --port and --uplink, for a command that serves any number of NICs.
std::vector<Flag> NicFlags(FabricFlags& flags);

// The fabric that a command is to start.
struct FabricPlan : sim::FabricOptions {
  std::string file{};           // Where it came from. Empty: from the flags alone.
  std::string stats_path{};     // Empty: no statistics.
  std::string timeline_path{};  // Empty: no timeline.
  // The sockets of the outside ports: first those that listen, then those that connect.
  std::vector<std::string> ports{};
  std::vector<std::string> uplinks{};
};

// Reads the fabric file, if there is one, and lets the flags override it.
Result<FabricPlan> PlanFabric(const FabricFlags& flags);

// For a command that works between the first two NICs.
Result<void> RequireTwoNics(const FabricPlan& plan, const std::string& command);

}  // namespace skerry::cli
