#include "sw/cli/cc/settings.h"

#include <fmt/core.h>

#include <array>
#include <charconv>
#include <chrono>
#include <string_view>

#include "driver/congestion/plane.h"
#include "driver/internal/common.h"
#include "sw/cli/base/errors.h"

namespace skerry::cli {
namespace {

struct PortSetting {
  const char* name;
  const char* description;
  std::uint32_t most;
  std::uint32_t (*get)(const PortOptions&);
  void (*set)(PortOptions&, std::uint32_t);
};

template <auto kMember>
constexpr PortSetting Plain(const char* name, const char* description, std::uint32_t most) {
  return {name, description, most,
          [](const PortOptions& port) -> std::uint32_t { return port.*kMember; },
          [](PortOptions& port, std::uint32_t value) {
            port.*kMember = static_cast<std::remove_reference_t<decltype(port.*kMember)>>(value);
          }};
}

constexpr std::array kPortSettings{
    Plain<&PortOptions::ecn>("ecn", "Connections send frames that a switch may mark.", 1),
    Plain<&PortOptions::cnps>("cnps", "Marked frames are answered with CNPs.", 1),
    PortSetting{"cnp_interval_ns", "The least time between two CNPs of one QP.", 4'000'000,
                [](const PortOptions& port) {
                  return static_cast<std::uint32_t>(port.cnp_interval.count());
                },
                [](PortOptions& port, std::uint32_t value) {
                  port.cnp_interval = std::chrono::nanoseconds{value};
                }},
    Plain<&PortOptions::cnp_dscp>("cnp_dscp", "The DSCP of CNPs.", 63),
    Plain<&PortOptions::pause_obeyed>("pause_obeyed",
                                      "A bit for each priority that pause frames may stop.", 255),
    Plain<&PortOptions::pause_sent>(
        "pause_sent", "A bit for each priority that it pauses when its buffer fills.", 255),
};

Result<std::uint64_t> ParseValue(const std::string& name, std::string_view text) {
  const bool hexadecimal = text.starts_with("0x");
  const std::string_view digits = text.substr(hexadecimal ? 2 : 0);
  const char* end = digits.data() + digits.size();
  std::uint64_t value = 0;
  const auto [stop, error] = std::from_chars(digits.data(), end, value, hexadecimal ? 16 : 10);
  if (error != std::errc() || stop != end) {
    return BadInput(
        fmt::format("{} must be a whole number of up to 32 bits, not '{}'", name, text));
  }
  return value;
}

}  // namespace

Result<std::vector<ParameterSetting>> ParseSettings(std::span<const std::string> words) {
  std::vector<ParameterSetting> settings;
  for (auto word = words.begin(); word != words.end(); ++word) {
    const std::size_t sign = word->find('=');
    const std::string name = word->substr(0, sign);
    if (sign == std::string::npos && ++word == words.end()) {
      return BadInput(fmt::format("'{0}' lacks its value: write {0}=VALUE", name));
    }
    SKERRY_ASSIGN_OR_RETURN(
        const std::uint64_t value,
        ParseValue(name, sign == std::string::npos ? *word : word->substr(sign + 1)));
    settings.push_back({name, value});
  }
  return settings;
}

std::vector<AlgorithmParameter> ParametersOf(const PortOptions& port) {
  std::vector<AlgorithmParameter> parameters;
  parameters.reserve(kPortSettings.size());
  for (const PortSetting& setting : kPortSettings) {
    parameters.push_back(
        {setting.name, setting.description, setting.get(port), setting.get({}), 0, setting.most});
  }
  return parameters;
}

Result<PortOptions> WithSettings(PortOptions port, const std::vector<ParameterSetting>& settings) {
  for (const auto& [name, value] : settings) {
    SKERRY_ASSIGN_OR_RETURN(
        const std::size_t index,
        internal::FindNamed({.name = "the port"}, ParametersOf(port), "setting", name));
    const PortSetting& setting = kPortSettings.at(index);
    SKERRY_RETURN_IF_ERROR(internal::CheckRange(name, value, 0, setting.most));
    setting.set(port, static_cast<std::uint32_t>(value));
  }
  return port;
}

}  // namespace skerry::cli
