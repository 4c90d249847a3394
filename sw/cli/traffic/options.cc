#include "sw/cli/traffic/options.h"

#include <fmt/core.h>

#include <bit>
#include <cmath>
#include <span>

#include "sw/cli/traffic/quantity.h"

namespace skerry::cli {
namespace {

constexpr const char* kRate = "from 0.1 to 100";
constexpr const char* kSize = "a size up to 1 GiB, such as 200KB";
constexpr const char* kSpan = "a time from 1us to 10s, such as 30ms";
constexpr int kMostFlowsPerSender = 128;

std::optional<double> Amount(const std::string& text, std::span<const Unit> units, double least,
                             double most) {
  const Result<Quantity> quantity = ParseQuantity(text, units, '.');
  const double amount = quantity ? quantity->value * quantity->scale.value_or(1) : -1;
  return amount >= least && amount <= most ? std::optional(std::round(amount)) : std::nullopt;
}

Parser Size(std::optional<std::size_t>& target) {
  return [&target](const std::string& text) {
    const std::optional<double> bytes = Amount(text, ByteUnits(), 0, 1 << 30);
    target = static_cast<std::size_t>(bytes.value_or(0));
    return bytes.has_value();
  };
}

// A bare number is nanoseconds, so one that was meant in another unit is too small, and refused.
Parser Span(std::optional<sim::Time>& target, bool may_be_zero = false) {
  return [&target, may_be_zero](const std::string& text) {
    const std::optional<double> time = Amount(text, TimeUnits(), 0, 10e9);
    target = sim::Time(static_cast<sim::Time::rep>(time.value_or(0)));
    return time >= 1000 || (may_be_zero && time == 0);
  };
}

Parser Setting(std::vector<ParameterSetting>& target) {
  return [&target](const std::string& text) {
    const std::size_t equals = text.find('=');
    if (equals == 0 || equals == std::string::npos) {
      return false;
    }
    const auto value = ParseNumber<std::uint64_t>(text.substr(equals + 1));
    target.push_back({text.substr(0, equals), value.value_or(0)});
    return value.has_value();
  };
}

}  // namespace

std::vector<Flag> OwnFlags(IncastOptions& options) {
  return {
      {{"--senders", "N", fmt::format("a whole number from 1 to {}", sim::kMaxNics - 1),
        "NICs that send (default: 8, or all but the last of --fabric)"},
       InRange(options.senders, 1, sim::kMaxNics - 1)},
      {{"--flows-per-sender", "N", fmt::format("a whole number from 1 to {}", kMostFlowsPerSender),
        "Queue pairs of each (default: 1)"},
       InRange(options.flows_per_sender, 1, kMostFlowsPerSender)},
      {{"--receiver-gbps", "RATE", kRate, "The receiver's link, if it differs from the others"},
       InRange(options.receiver_gbps, 0.1, 100.0)},
      {{"--duration", "TIME", kSpan, "How long they send (default: 30ms)"}, Span(options.duration)},
      {{"--warm-up", "TIME", fmt::format("0, or {}", kSpan),
        "How much of that is not measured (default: a third)"},
       Span(options.warm_up, /*may_be_zero=*/true)},
  };
}

std::vector<Flag> OwnFlags(TrafficOptions& options) {
  return {
      {{"--flows", "FILE.csv", "a file name",
        "Columns: source, destination, bytes, start, algorithm; - is standard input"},
       Path(options.flows_path)},
      {{"--out", "FILE.csv", "a file name", "Write the flows with their completion times"},
       OutputPath(options.out_path)},
  };
}

std::vector<Flag> LoadFlags(LoadOptions& options) {
  return {
      {{"--param", "NAME=VALUE", "a name, = and a whole number",
        "Set a parameter of the algorithm; may be repeated", /*repeats=*/true},
       Setting(options.parameters)},
      {{"--mtu", "N", "256, 512, 1024, 2048 or 4096", "A packet's payload (default: 1024)"},
       [&options](const std::string& text) {
         const std::uint32_t bytes = ParseNumber<std::uint32_t>(text).value_or(0);
         options.mtu = Mtu{bytes};
         return std::has_single_bit(bytes) && bytes >= Raw(Mtu::k256) && bytes <= Raw(Mtu::k4096);
       }},
      {{"--plot", "FILE.svg", "a file name", "Draw each flow's rate and the queue over time"},
       OutputPath(options.plot_path)},
      {{"--csv", "FILE.csv", "a file name", "Write the same as a table"},
       OutputPath(options.csv_path)},
      {{"--interval", "TIME", kSpan, "Of their points (default: so that there are some 300)"},
       Span(options.interval)},
  };
}

std::vector<Flag> LinkAndSwitchFlags(NetworkFlags& flags) {
  return {
      {{"--gbps", "RATE", kRate, "Every NIC's link (default: 40)"},
       InRange(flags.gbps, 0.1, 100.0)},
      {{"--kmin", "SIZE", kSize, "Marking begins at this queue (default: 5KB)"},
       Size(flags.kmin_bytes)},
      {{"--kmax", "SIZE", kSize, "Every frame is marked beyond this (default: 200KB)"},
       Size(flags.kmax_bytes)},
      {{"--pmax", "FRACTION", "a fraction from 0 to 1, such as 0.05",
        "The chance of a mark at --kmax (default: 0.05)"},
       InRange(flags.pmax, 0.0, 1.0)},
      {{"--pfc", "on|off", "on or off", "Priority flow control (default: on)"},
       [&flags](const std::string& text) {
         flags.pfc = text == "on";
         return text == "on" || text == "off";
       }},
      {{"--xoff", "SIZE", kSize,
        "Pause a port that has this much waiting (default: 1/8 of the free buffer)"},
       Size(flags.xoff_bytes)},
      {{"--xon", "SIZE", kSize, "Let it go on at this (default: 16KiB less)"},
       Size(flags.xon_bytes)},
      {{"--buffer", "SIZE", kSize, "What a switch's ports share (default: 12MiB and the headroom)"},
       Size(flags.buffer_bytes)},
  };
}

}  // namespace skerry::cli
