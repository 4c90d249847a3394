#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "driver/device.h"
#include "driver/result.h"
#include "driver/types.h"

namespace skerry {

struct AlgorithmParameter {
  std::string name;
  std::string description;
  std::uint32_t value = 0;
  std::uint32_t default_value = 0;
  std::uint32_t least = 0;
  std::uint32_t most = 0;
};

struct AlgorithmCounter {
  std::string name;
  std::string description;
  std::uint32_t value = 0;  // Starts at zero when the algorithm is loaded, and wraps.
};

struct Algorithm {
  std::uint32_t slot = 0;
  std::string name;
  std::string description;
  std::vector<AlgorithmParameter> parameters;
  std::vector<AlgorithmCounter> counters;
  // Why it was stopped, and where. Its flows have fallen back to the built-in algorithm.
  std::optional<std::string> fault;
};

struct CongestionState {
  // Without a congestion core there are no algorithms, and queue pairs keep their configured rate.
  bool has_core = false;
  std::uint32_t default_slot = kNoSlot;
  PortOptions port{};
  std::vector<Algorithm> algorithms;  // In the order of their slots.
};

struct ParameterSetting {
  std::string name;
  std::uint64_t value = 0;
};

// A device's congestion control, which all its users share and which may change while traffic runs.
// Every call is thread-safe. A refusal changes nothing. An empty slot or an unknown name fails with
// kNotFound, and what needs a core fails with kUnsupported if the device has none.
class CongestionControl {
 public:
  // It keeps the device alive.
  explicit CongestionControl(const Device& device) : control_(device.control_) {}

  // The names of the algorithms that come with the driver, the built-in one first.
  static std::vector<std::string> Shipped();

  // Loads a shipped algorithm by its name, or else an ELF file by its path, and gives its slot: by
  // default the one that holds an algorithm of the same name, or else the first free one. It takes
  // the place of what was there, whose flows start afresh. "dcqcn" without a slot is kBuiltInSlot.
  Result<std::uint32_t> Load(const std::string& name_or_path,
                             std::optional<std::uint32_t> slot = {});
  Result<std::uint32_t> LoadElf(std::span<const std::byte> elf,
                                std::optional<std::uint32_t> slot = {});
  // Its flows, and the default if it was that, fall back to the built-in algorithm.
  Result<void> Unload(std::uint32_t slot);

  // The slot that queue pairs propose from their next creation or reset on. It may be kNoSlot.
  Result<void> SetDefault(std::uint32_t slot);
  // Load and SetDefault, for anything that DeviceOptions::congestion_control may be.
  Result<std::uint32_t> Use(const std::string& name_or_path);

  Result<CongestionState> Query() const;
  Result<Algorithm> Describe(std::uint32_t slot) const;

  Result<std::uint32_t> GetParameter(std::uint32_t slot, std::string_view name) const;
  // All or none. Fails with kInvalidArgument if one is out of range or the algorithm refuses them.
  Result<void> SetParameters(std::uint32_t slot, const std::vector<ParameterSetting>& settings);
  Result<void> SetParameter(std::uint32_t slot, const std::string& name, std::uint64_t value) {
    return SetParameters(slot, {{name, value}});
  }
  Result<std::uint32_t> ReadCounter(std::uint32_t slot, std::string_view name) const;
  Result<void> ClearCounters(std::uint32_t slot);

  Result<void> SetPort(const PortOptions& port);

 private:
  std::shared_ptr<internal::ControlPlane> control_;
};

}  // namespace skerry
