#include "driver/congestion.h"

#include "driver/congestion/plane.h"
#include "driver/congestion/shipped.h"
#include "driver/internal/common.h"
#include "driver/internal/control_plane.h"

namespace skerry {
namespace {

Error Closed() { return internal::Gone("device"); }

}  // namespace

std::vector<std::string> CongestionControl::Shipped() {
  std::vector<std::string> names;
  for (const internal::ShippedAlgorithm& algorithm : internal::ShippedAlgorithms()) {
    names.emplace_back(algorithm.name);
  }
  return names;
}

Result<std::uint32_t> CongestionControl::Load(const std::string& name_or_path,
                                              std::optional<std::uint32_t> slot) {
  return control_ ? control_->congestion().LoadNamed(name_or_path, slot) : Closed();
}

Result<std::uint32_t> CongestionControl::LoadElf(std::span<const std::byte> elf,
                                                 std::optional<std::uint32_t> slot) {
  SKERRY_RETURN_IF_ERROR(internal::CheckRange("the size of the ELF file", elf.size(), 0,
                                              internal::CongestionPlane::kMaxElfBytes));
  return control_ ? control_->congestion().Load({elf.begin(), elf.end()}, slot) : Closed();
}

Result<void> CongestionControl::Unload(std::uint32_t slot) {
  return control_ ? control_->congestion().Unload(slot) : Closed();
}

Result<void> CongestionControl::SetDefault(std::uint32_t slot) {
  return control_ ? control_->congestion().SetDefault(slot) : Closed();
}

Result<std::uint32_t> CongestionControl::Use(const std::string& name_or_path) {
  return control_ ? control_->congestion().Use(name_or_path) : Closed();
}

Result<CongestionState> CongestionControl::Query() const {
  return control_ ? control_->congestion().Query() : Closed();
}

Result<Algorithm> CongestionControl::Describe(std::uint32_t slot) const {
  return control_ ? control_->congestion().Describe(slot) : Closed();
}

Result<std::uint32_t> CongestionControl::GetParameter(std::uint32_t slot,
                                                      std::string_view name) const {
  SKERRY_ASSIGN_OR_RETURN(const Algorithm algorithm, Describe(slot));
  SKERRY_ASSIGN_OR_RETURN(const std::size_t index,
                          internal::FindNamed(algorithm, algorithm.parameters, "parameter", name));
  return algorithm.parameters[index].value;
}

Result<void> CongestionControl::SetParameters(std::uint32_t slot,
                                              const std::vector<ParameterSetting>& settings) {
  return control_ ? control_->congestion().SetParameters(slot, settings) : Closed();
}

Result<std::uint32_t> CongestionControl::ReadCounter(std::uint32_t slot,
                                                     std::string_view name) const {
  SKERRY_ASSIGN_OR_RETURN(const Algorithm algorithm, Describe(slot));
  SKERRY_ASSIGN_OR_RETURN(const std::size_t index,
                          internal::FindNamed(algorithm, algorithm.counters, "counter", name));
  return algorithm.counters[index].value;
}

Result<void> CongestionControl::ClearCounters(std::uint32_t slot) {
  return control_ ? control_->congestion().ClearCounters(slot) : Closed();
}

Result<void> CongestionControl::SetPort(const PortOptions& port) {
  return control_ ? control_->congestion().SetPort(port) : Closed();
}

}  // namespace skerry
