#include "sw/cli/base/fabric_flags.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <limits>
#include <string_view>

#include "sim/fabric_file.h"
#include "sim/setup/flaws.h"
#include "sw/cli/base/errors.h"

namespace skerry::cli {
namespace {

template <typename Number>
Parser InRange(std::optional<Number>& target, Number least, Number most) {
  return [&target, least, most](const std::string& text) {
    target = ParseNumber<Number>(text);
    return target && *target >= least && *target <= most;
  };
}

Parser AnyWhole(std::optional<std::uint64_t>& target) {
  return InRange<std::uint64_t>(target, 0, std::numeric_limits<std::uint64_t>::max());
}

Parser Nanoseconds(std::optional<sim::Time>& target) {
  return [&target](const std::string& text) {
    target = sim::Time(ParseNumber<sim::Time::rep>(text).value_or(-1));
    return target->count() >= 0;
  };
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

// Viewers pick their reader by a file's ending.
bool NamesAnotherWaveFormat(std::string path) {
  constexpr std::array<std::string_view, 9> kEndings = {".vcd",  ".vcd.gz", ".evcd", ".ghw", ".lxt",
                                                        ".lxt2", ".vzt",    ".fsdb", ".vpd"};
  std::ranges::transform(path, path.begin(), [](unsigned char c) { return std::tolower(c); });
  return std::ranges::any_of(kEndings, [&path](auto ending) { return path.ends_with(ending); });
}

Result<void> CheckWaveFlags(const FabricFlags& flags) {
  if (flags.wave_path.empty() && (flags.wave_start || flags.wave_cycles)) {
    return BadInput(
        fmt::format("{} requires --wave", flags.wave_start ? "--wave-from" : "--wave-cycles"));
  }
  if (NamesAnotherWaveFormat(flags.wave_path)) {
    return BadInput(fmt::format(
        "--wave writes FST, so '{}' is the wrong name. End it in .fst; fst2vcd makes VCD of it",
        flags.wave_path));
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
  plan.pcap_path = flags.pcap_path;
  plan.wave.path = flags.wave_path;
  plan.wave.start = flags.wave_start.value_or(plan.wave.start);
  plan.wave.max_cycles = flags.wave_cycles.value_or(plan.wave.max_cycles);
}

}  // namespace

std::vector<Flag> CommonFabricFlags(FabricFlags& flags) {
  const sim::FabricOptions defaults;
  return {
      {{"--fabric", "FILE.toml", "a file name",
        "NICs, links and faults; other options override it"},
       OutputPath(flags.file)},
      {{"--seed", "N", "a whole number from 0 to 2^64 - 1",
        fmt::format("Equal seeds give equal runs (default: {})", defaults.seed)},
       AnyWhole(flags.seed)},
      {{"--loss", "FRACTION", "a fraction from 0 to 1, such as 0.05",
        "Lose this share of the frames that NICs send"},
       InRange(flags.loss, 0.0, 1.0)},
      {{"--stats", "FILE.json", "a file name", "Write each NIC's counters at the end"},
       OutputPath(flags.stats_path)},
      {{"--pcap", "FILE", "a file name", "Capture every frame, as pcapng"},
       OutputPath(flags.pcap_path)},
      {{"--wave", "FILE.fst", "a file name", "Record every signal, as FST"},
       OutputPath(flags.wave_path)},
      {{"--wave-from", "NS", "a whole number of nanoseconds",
        "Start the waveform at this simulated time"},
       Nanoseconds(flags.wave_start)},
      {{"--wave-cycles", "N", "a whole number",
        fmt::format("End it after N busy cycles (default: {}; 0: never)",
                    defaults.wave.max_cycles)},
       AnyWhole(flags.wave_cycles)},
  };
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
  SKERRY_RETURN_IF_ERROR(CheckWaveFlags(flags));
  FabricPlan plan;
  if (!flags.file.empty()) {
    SKERRY_ASSIGN_OR_RETURN(static_cast<sim::FabricOptions&>(plan),
                            sim::LoadFabricFile(flags.file));
  }
  plan.file = flags.file;
  plan.stats_path = flags.stats_path;
  plan.ports = flags.ports;
  plan.uplinks = flags.uplinks;
  plan.outside_ports = static_cast<int>(plan.ports.size() + plan.uplinks.size());
  if (plan.outside_ports > sim::kMaxOutsidePorts) {
    return BadInput(
        fmt::format("--port and --uplink may be given {} times in all", sim::kMaxOutsidePorts));
  }
  Override(flags, plan);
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
