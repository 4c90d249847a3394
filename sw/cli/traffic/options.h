#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "driver/congestion.h"
#include "driver/types.h"
#include "sim/options.h"
#include "sw/cli/base/flags.h"

namespace skerry::cli {

// What overrides the links and the switches.
struct NetworkFlags {
  std::optional<double> gbps;
  std::optional<std::size_t> kmin_bytes;
  std::optional<std::size_t> kmax_bytes;
  std::optional<double> pmax;
  std::optional<bool> pfc;
  std::optional<std::size_t> xoff_bytes;
  std::optional<std::size_t> xon_bytes;
  std::optional<std::size_t> buffer_bytes;
};

// What `bench incast` and `bench traffic` share.
struct LoadOptions {
  NetworkFlags network;
  Mtu mtu = Mtu::k1024;
  std::vector<ParameterSetting> parameters;
  std::string plot_path;
  std::string csv_path;
  std::optional<sim::Time> interval;
  bool json = false;
};

struct IncastOptions : LoadOptions {
  std::optional<int> senders;
  std::optional<int> flows_per_sender;
  std::optional<double> receiver_gbps;
  std::optional<sim::Time> duration;
  std::optional<sim::Time> warm_up;
};

struct TrafficOptions : LoadOptions {
  std::string flows_path;
  std::string out_path;
};

// They store into `options`.
std::vector<Flag> OwnFlags(IncastOptions& options);
std::vector<Flag> OwnFlags(TrafficOptions& options);
std::vector<Flag> LoadFlags(LoadOptions& options);
std::vector<Flag> LinkAndSwitchFlags(NetworkFlags& flags);

}  // namespace skerry::cli
