#include "sw/cli/base/wave_flags.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <string_view>
#include <utility>

#include "sw/cli/base/errors.h"
#include "sw/cli/base/output.h"

namespace skerry::cli {
namespace {

using Kind = sim::WaveTrigger::Kind;

constexpr const char* kNanoseconds = "a whole number of nanoseconds";
constexpr const char* kTriggers = "wr=ID, qp=N,psn=N, error, nak, retry or assertion";
constexpr std::uint64_t kLargest24Bits = 0xFF'FFFF;

Parser Nanoseconds(std::optional<sim::Time>& target) {
  return [&target](const std::string& text) {
    target = sim::Time(ParseNumber<sim::Time::rep>(text).value_or(-1));
    return target->count() >= 0;
  };
}

Parser Names(std::vector<std::string>& target) {
  return [&target](const std::string& text) {
    for (std::size_t begin = 0; begin <= text.size();) {
      const std::size_t end = std::min(text.find(',', begin), text.size());
      if (!OutputPath(target.emplace_back())(text.substr(begin, end - begin))) {
        return false;
      }
      begin = end + 1;
    }
    return true;
  };
}

// Takes "NAME=N" from the front of `text`. Programs print these numbers in hexadecimal too.
std::optional<std::uint64_t> TakeValue(std::string_view& text, std::string_view name) {
  if (!text.starts_with(name)) {
    return std::nullopt;
  }
  const bool is_hexadecimal = text.substr(name.size()).starts_with("0x");
  text.remove_prefix(name.size() + (is_hexadecimal ? 2 : 0));
  std::uint64_t value = 0;
  const auto [stop, error] =
      std::from_chars(text.data(), text.data() + text.size(), value, is_hexadecimal ? 16 : 10);
  text.remove_prefix(stop - text.data());
  return error == std::errc() ? std::optional(value) : std::nullopt;
}

std::optional<sim::WaveTrigger> ParseTrigger(std::string_view text) {
  for (const auto& [name, kind] : {std::pair{"error", Kind::kError},
                                   {"nak", Kind::kNak},
                                   {"retry", Kind::kRetry},
                                   {"assertion", Kind::kAssertion}}) {
    if (text == name) {
      return sim::WaveTrigger{.kind = kind};
    }
  }
  if (text.starts_with("wr=")) {
    const auto id = TakeValue(text, "wr=");
    return id && text.empty() ? std::optional<sim::WaveTrigger>({Kind::kWorkRequest, *id})
                              : std::nullopt;
  }
  const auto qpn = TakeValue(text, "qp=");
  const auto psn = TakeValue(text, ",psn=");
  if (!qpn || !psn || !text.empty() || std::max(*qpn, *psn) > kLargest24Bits) {
    return std::nullopt;
  }
  return sim::WaveTrigger{.kind = Kind::kPacket,
                          .qpn = static_cast<std::uint32_t>(*qpn),
                          .psn = static_cast<std::uint32_t>(*psn)};
}

// Viewers pick their reader by a file's ending.
bool NamesAnotherWaveFormat(std::string path) {
  constexpr std::array<std::string_view, 9> kEndings = {".vcd",  ".vcd.gz", ".evcd", ".ghw", ".lxt",
                                                        ".lxt2", ".vzt",    ".fsdb", ".vpd"};
  std::ranges::transform(path, path.begin(), [](unsigned char c) { return std::tolower(c); });
  return std::ranges::any_of(kEndings, [&path](auto ending) { return path.ends_with(ending); });
}

Result<void> Check(const WaveFlags& flags) {
  for (const auto& [name, given] : {std::pair{"--wave-from", flags.start.has_value()},
                                    {"--wave-to", flags.end.has_value()},
                                    {"--wave-cycles", flags.cycles.has_value()},
                                    {"--wave-nic", !flags.nics.empty()},
                                    {"--wave-block", !flags.blocks.empty()},
                                    {"--wave-trigger", flags.trigger.has_value()}}) {
    if (given && flags.path.empty()) {
      return BadInput(fmt::format("{} requires --wave", name));
    }
  }
  if (!flags.trigger && (flags.before || flags.after)) {
    return BadInput(
        fmt::format("--wave-{} requires --wave-trigger", flags.before ? "before" : "after"));
  }
  if (flags.end && flags.end < flags.start) {
    return BadInput("--wave-to must not be earlier than --wave-from");
  }
  if (NamesAnotherWaveFormat(flags.path)) {
    return BadInput(fmt::format(
        "--wave writes FST, so '{}' is the wrong name. End it in .fst; fst2vcd makes VCD of it",
        flags.path));
  }
  return {};
}

}  // namespace

std::vector<Flag> ListWaveFlags(WaveFlags& flags) {
  const sim::WaveTrigger window;
  return {
      {{"--wave", "FILE.fst", "a file name", "Write the signals as FST, and FILE.gtkw for GTKWave"},
       OutputPath(flags.path)},
      {{"--wave-from", "NS", kNanoseconds, "Start the waveform at this simulated time"},
       Nanoseconds(flags.start)},
      {{"--wave-to", "NS", kNanoseconds, "End it at this time"}, Nanoseconds(flags.end)},
      {{"--wave-cycles", "N", "a whole number",
        fmt::format("End it after N busy cycles (default: {}; 0: never)",
                    sim::WaveOptions().max_cycles)},
       [&flags](const std::string& text) { return Whole(flags.cycles.emplace())(text); }},
      {{"--wave-nic", "NAME", "a NIC's name", "Show only these NICs, such as skerry0",
        /*repeats=*/true},
       Names(flags.nics)},
      {{"--wave-block", "NAME", "a block's name", "Show only these blocks, such as net,requester",
        /*repeats=*/true},
       Names(flags.blocks)},
      {{"--wave-trigger", "WHAT", kTriggers, fmt::format("Show only around {}", kTriggers)},
       [&flags](const std::string& text) {
         flags.trigger = ParseTrigger(text);
         return flags.trigger.has_value();
       }},
      {{"--wave-before", "NS", kNanoseconds,
        fmt::format("How long before the trigger (default: {})", window.before.count())},
       Nanoseconds(flags.before)},
      {{"--wave-after", "NS", kNanoseconds,
        fmt::format("How long after it (default: {})", window.after.count())},
       Nanoseconds(flags.after)},
  };
}

Result<sim::WaveOptions> PlanWave(const WaveFlags& flags) {
  SKERRY_RETURN_IF_ERROR(Check(flags));
  sim::WaveOptions wave{.path = flags.path,
                        .end = flags.end,
                        .nics = flags.nics,
                        .blocks = flags.blocks,
                        .trigger = flags.trigger};
  wave.start = flags.start.value_or(wave.start);
  wave.max_cycles = flags.cycles.value_or(wave.max_cycles);
  if (wave.trigger) {
    wave.trigger->before = flags.before.value_or(wave.trigger->before);
    wave.trigger->after = flags.after.value_or(wave.trigger->after);
  }
  return wave;
}

Error AsRefusal(const Error& error) {
  constexpr std::string_view kField = "wave.nics";
  if (error.message().starts_with(kField)) {
    return BadInput("--wave-nic" + error.message().substr(kField.size()));
  }
  return error.code() == ErrorCode::kIo ? BadInput(error.message()) : error;
}

void ReportOnWave(const sim::WaveOptions& wave, const sim::Statistics& statistics, sim::Time end,
                  const std::vector<std::string>& nic_names) {
  if (const auto& hit = statistics.wave_trigger) {
    PrintLine(stderr, "skerry: the waveform is around {} ns, where {} {}", hit->time.count(),
              nic_names.at(hit->nic), hit->what);
  } else if (wave.trigger) {
    PrintLine(stderr, "skerry: there is no waveform: the trigger never fired");
  }
  if (const auto& cut_at = statistics.wave_cut_at) {
    PrintLine(stderr,
              "skerry: the waveform ends at {}, after {} busy cycles; see --wave-cycles and "
              "--wave-from",
              FormatTime(*cut_at), wave.max_cycles);
  } else if (!wave.path.empty() && !wave.trigger && wave.start >= end) {
    PrintLine(stderr,
              "skerry: the waveform is empty: the run ended at {} ns, before --wave-from {}",
              end.count(), wave.start.count());
  }
}

}  // namespace skerry::cli
