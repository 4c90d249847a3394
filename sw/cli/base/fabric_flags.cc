#include "sw/cli/base/fabric_flags.h"

#include <fmt/core.h>

#include <limits>

#include "driver/congestion/image.h"
#include "driver/congestion/shipped.h"
#include "sim/fabric_file.h"
#include "sim/setup/flaws.h"
#include "sw/cli/base/errors.h"

namespace skerry::cli {
namespace {

Parser AnyWhole(std::optional<std::uint64_t>& target) {
  return InRange<std::uint64_t>(target, 0, std::numeric_limits<std::uint64_t>::max());
}

Parser Address(std::optional<IpAddress>& target) {
  return [&target](const std::string& text) {
    const auto ip = IpAddress::Parse(text);
    target = ip ? std::optional(*ip) : std::nullopt;
    return ip.ok();
  };
}

Parser AnotherPath(std::vector<std::string>& target) {
  return [&target](const std::string& text) { return OutputPath(target.emplace_back())(text); };
}

// Before any NIC is started, or any file overwritten.
Result<void> CheckAlgorithm(const std::string& name_or_path) {
  if (name_or_path == internal::kNoAlgorithmName) {
    return {};
  }
  const Result<std::vector<std::byte>> elf = internal::ReadAlgorithm(name_or_path);
  if (!elf) {
    return BadInput("--cc: " + elf.error().message());
  }
  if (const auto image = internal::AlgorithmImage::Parse(*elf); !image) {
    return BadInput(
        fmt::format("--cc: cannot load '{}': {}", name_or_path, image.error().message()));
  }
  return {};
}

void Override(const FabricFlags& flags, FabricPlan& plan) {
  plan.nics = flags.nics.value_or(plan.nics);
  plan.first_ip = flags.first_ip.value_or(plan.first_ip);
  plan.seed = flags.seed.value_or(plan.seed);
  plan.faults.loss = flags.loss.value_or(plan.faults.loss);
  for (sim::NicSetup& setup : plan.setups) {
    if (flags.first_ip) {
      setup.addresses.clear();
    }
    if (flags.loss && setup.faults) {
      setup.faults->loss = *flags.loss;
    }
  }
  if (!flags.congestion_control.empty()) {
    plan.congestion_control = flags.congestion_control;
  }
  plan.pcap_path = flags.pcap_path;
  plan.timeline_path = flags.timeline_path;
  plan.record_path = flags.record_path;
}

}  // namespace

std::vector<Flag> CommonFabricFlags(FabricFlags& flags) {
  const sim::FabricOptions defaults;
  std::vector<Flag> list = {
      {{"--fabric", "FILE.toml", "a file name",
        "NICs, links and faults; other options override it"},
       OutputPath(flags.file)},
      {{"--seed", "N", "a whole number from 0 to 2^64 - 1",
        fmt::format("Equal seeds give equal runs (default: {})", defaults.seed)},
       AnyWhole(flags.seed)},
      {{"--loss", "FRACTION", "a fraction from 0 to 1, such as 0.05",
        "Lose this share of the frames that NICs send"},
       InRange(flags.loss, 0.0, 1.0)},
      {{"--cc", "NAME|FILE.elf", "an algorithm's name or file",
        "Congestion control: dcqcn (the default), timely, rtt, none or a file"},
       OutputPath(flags.congestion_control)},
      {{"--stats", "FILE.json", "a file name", "Write each NIC's counters at the end"},
       OutputPath(flags.stats_path)},
      {{"--record", "FILE", "a file name", "Keep all that enters the fabric, for 'skerry replay'"},
       OutputPath(flags.record_path)},
  };
  const std::vector<Flag> views = ViewFlags(flags);
  list.insert(list.end(), views.begin(), views.end());
  return list;
}

std::vector<Flag> ViewFlags(FabricFlags& flags) {
  std::vector<Flag> list = {
      {{"--pcap", "FILE", "a file name", "Capture every frame, as pcapng"},
       OutputPath(flags.pcap_path)},
      {{"--timeline", "FILE.json", "a file name", "Follow each work request, for Perfetto"},
       OutputPath(flags.timeline_path)},
  };
  const std::vector<Flag> waves = ListWaveFlags(flags.wave);
  list.insert(list.end(), waves.begin(), waves.end());
  return list;
}

std::vector<Flag> NicFlags(FabricFlags& flags) {
  const sim::FabricOptions defaults;
  return {
      {{"--nics", "N", fmt::format("a whole number from 1 to {}", sim::kMaxNics),
        fmt::format("How many NICs; more than two get a switch (default: {})", defaults.nics)},
       InRange(flags.nics, 1, sim::kMaxNics)},
      {{"--first-ip", "ADDRESS", "an IPv4 or IPv6 address",
        fmt::format("The NICs count up from it (default: {})", defaults.first_ip.ToString())},
       Address(flags.first_ip)},
      {{"--port", "SOCKET", "a file name",
        "Listen there for a QEMU guest or another fabric; may be repeated", /*repeats=*/true},
       AnotherPath(flags.ports)},
      {{"--uplink", "SOCKET", "a file name", "Plug into another fabric's --port; may be repeated",
        /*repeats=*/true},
       AnotherPath(flags.uplinks)},
  };
}

Result<FabricPlan> PlanFabric(const FabricFlags& flags) {
  SKERRY_ASSIGN_OR_RETURN(const sim::WaveOptions wave, PlanWave(flags.wave));
  FabricPlan plan;
  if (!flags.file.empty()) {
    SKERRY_ASSIGN_OR_RETURN(static_cast<sim::FabricOptions&>(plan),
                            sim::LoadFabricFile(flags.file));
  }
  plan.file = flags.file;
  plan.wave = wave;
  plan.stats_path = flags.stats_path;
  plan.ports = flags.ports;
  plan.uplinks = flags.uplinks;
  plan.outside_ports = static_cast<int>(plan.ports.size() + plan.uplinks.size());
  if (plan.outside_ports > sim::kMaxOutsidePorts) {
    return BadInput(
        fmt::format("--port and --uplink may be given {} times in all", sim::kMaxOutsidePorts));
  }
  Override(flags, plan);
  SKERRY_RETURN_IF_ERROR(CheckAlgorithm(plan.congestion_control));
  if (const auto flaw = sim::FindFlaw(plan); flaw && flaw->field == "first_ip" && flags.first_ip) {
    return BadInput("--first-ip " + flaw->cause);
  }
  return plan;
}

Result<void> RequireTwoNics(const FabricPlan& plan, const std::string& command) {
  if (plan.nics < 2) {
    return BadInput(fmt::format("{} needs two NICs, and '{}' has one", command, plan.file));
  }
  return {};
}

}  // namespace skerry::cli
