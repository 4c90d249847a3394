#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "driver/congestion.h"
#include "driver/endpoint.h"
#include "driver/result.h"

namespace skerry::internal {

// The unit of the device's `cnp_interval`.
using CnpTicks = std::chrono::duration<std::uint32_t, std::ratio<64, std::nano::den>>;

// The part of a control plane that deals with congestion control. The calls are those of
// CongestionControl, and trust no argument.
class CongestionPlane {
 public:
  static constexpr std::size_t kMaxElfBytes = 4 << 20;

  CongestionPlane() = default;
  CongestionPlane(const CongestionPlane&) = delete;
  CongestionPlane& operator=(const CongestionPlane&) = delete;
  virtual ~CongestionPlane() = default;

  // What a new queue pair puts in its endpoint. A local plane reads no register, and cannot fail.
  virtual Result<CongestionTerms> Proposal() = 0;

  virtual Result<std::uint32_t> Load(const std::vector<std::byte>& elf,
                                     std::optional<std::uint32_t> slot) = 0;
  virtual Result<void> Unload(std::uint32_t slot) = 0;
  virtual Result<void> SetDefault(std::uint32_t slot) = 0;
  virtual Result<CongestionState> Query() = 0;
  virtual Result<Algorithm> Describe(std::uint32_t slot) = 0;
  virtual Result<void> SetParameters(std::uint32_t slot,
                                     const std::vector<ParameterSetting>& settings) = 0;
  virtual Result<void> ClearCounters(std::uint32_t slot) = 0;
  virtual Result<void> SetPort(const PortOptions& port) = 0;

  // These find the file, and name it in errors.
  Result<std::uint32_t> LoadNamed(const std::string& name_or_path,
                                  std::optional<std::uint32_t> slot);
  Result<std::uint32_t> Use(const std::string& name_or_path);
};

// The index of one of an algorithm's parameters or counters, which `kind` says. The error lists
// them.
template <typename Entry>
Result<std::size_t> FindNamed(const Algorithm& algorithm, const std::vector<Entry>& entries,
                              std::string_view kind, std::string_view name) {
  constexpr std::size_t kMaxQuotedBytes = 64;
  std::string names;
  for (std::size_t index = 0; index < entries.size(); ++index) {
    if (entries[index].name == name) {
      return index;
    }
    names += (index == 0 ? ", only " : ", ") + entries[index].name;
  }
  return Error(ErrorCode::kNotFound, algorithm.name + " has no " + std::string(kind) + " '" +
                                         std::string(name.substr(0, kMaxQuotedBytes)) + "'" +
                                         names);
}

}  // namespace skerry::internal
