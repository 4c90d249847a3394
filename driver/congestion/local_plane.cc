#include "driver/congestion/local_plane.h"

#include <mutex>
#include <string>
#include <utility>

#include "driver/congestion/shipped.h"
#include "driver/congestion/slots.h"
#include "driver/internal/codes.h"
#include "driver/internal/common.h"
#include "driver/internal/device_core.h"

namespace skerry::internal {
namespace {

Error NoCore() {
  return {ErrorCode::kUnsupported,
          "the device has no congestion core, so its queue pairs keep their configured rate"};
}

static_assert(kUserSlots == abi::kCongestionSlots && kBuiltInSlot == abi::kBuiltinSlot);

Result<void> CheckUserSlot(std::uint32_t slot) {
  if (slot == kBuiltInSlot) {
    return Error(ErrorCode::kInvalidArgument, "slot 15 keeps the built-in algorithm");
  }
  return CheckRange("slot", slot, 0, kUserSlots - 1);
}

class LocalCongestionPlane final : public CongestionPlane {
 public:
  LocalCongestionPlane(DeviceCore& core, const DeviceOptions& options)
      : core_(core),
        slots_(core.bus, core.registers, options.command_timeout),
        proposal_{.slot = kNoSlot, .probes = options.probes} {}

  // Before any other call.
  Result<void> StartCore() {
    SKERRY_ASSIGN_OR_RETURN(const std::uint32_t cores, core_.registers.Read(abi::kRegCoreCount));
    if (cores == 0) {
      return {};
    }
    SKERRY_ASSIGN_OR_RETURN(AlgorithmImage image,
                            AlgorithmImage::Parse(ShippedAlgorithms().front().elf));
    proposal_.slot = kBuiltInSlot;
    return slots_.Load(kBuiltInSlot, std::move(image));
  }

  Result<CongestionTerms> Proposal() override {
    const std::lock_guard lock(core_.mutex);
    return proposal_;
  }

  Result<std::uint32_t> Load(const std::vector<std::byte>& elf,
                             std::optional<std::uint32_t> wanted) override {
    SKERRY_RETURN_IF_ERROR(CheckUserSlot(wanted.value_or(0)));
    SKERRY_ASSIGN_OR_RETURN(AlgorithmImage image, AlgorithmImage::Parse(elf));
    const std::lock_guard lock(core_.mutex);
    if (!has_core()) {
      return NoCore();
    }
    SKERRY_ASSIGN_OR_RETURN(const std::uint32_t slot,
                            wanted ? *wanted : SlotFor(image.description.name));
    const Result<void> loaded = slots_.Load(slot, std::move(image));
    KeepDefaultLoaded();
    SKERRY_RETURN_IF_ERROR(loaded);
    return slot;
  }

  Result<void> Unload(std::uint32_t slot) override {
    const std::lock_guard lock(core_.mutex);
    SKERRY_RETURN_IF_ERROR(CheckLoaded(slot));
    SKERRY_RETURN_IF_ERROR(CheckUserSlot(slot));
    Result<void> unloaded = slots_.Unload(slot);
    KeepDefaultLoaded();
    return unloaded;
  }

  Result<void> SetDefault(std::uint32_t slot) override {
    const std::lock_guard lock(core_.mutex);
    if (slot != kNoSlot) {
      SKERRY_RETURN_IF_ERROR(CheckLoaded(slot));
    }
    proposal_.slot = slot;
    return {};
  }

  Result<CongestionState> Query() override {
    const std::lock_guard lock(core_.mutex);
    CongestionState state{.has_core = has_core(), .default_slot = proposal_.slot, .port = port_};
    for (const auto& [slot, image] : slots_.loaded()) {
      SKERRY_ASSIGN_OR_RETURN(state.algorithms.emplace_back(), slots_.Describe(slot));
    }
    return state;
  }

  Result<Algorithm> Describe(std::uint32_t slot) override {
    const std::lock_guard lock(core_.mutex);
    SKERRY_RETURN_IF_ERROR(CheckLoaded(slot));
    return slots_.Describe(slot);
  }

  // Reads less than Query.
  Result<std::vector<std::string>> Faults() {
    const std::lock_guard lock(core_.mutex);
    std::vector<std::string> faults;
    for (const auto& [slot, image] : slots_.loaded()) {
      SKERRY_ASSIGN_OR_RETURN(const std::optional<std::string> fault, slots_.FaultOf(slot));
      if (fault) {
        faults.push_back(
            image.description.name + " in slot " + std::to_string(slot) + " was stopped (" +
            *fault + "), and its flows " +
            (slot == kBuiltInSlot ? "keep their configured rate" : "run the built-in algorithm"));
      }
    }
    return faults;
  }

  Result<void> SetParameters(std::uint32_t slot,
                             const std::vector<ParameterSetting>& settings) override {
    const std::lock_guard lock(core_.mutex);
    SKERRY_RETURN_IF_ERROR(CheckLoaded(slot));
    const AlgorithmImage& image = slots_.loaded().at(slot);
    const Algorithm& algorithm = image.description;
    CongestionSlots::Values values;
    for (const auto& [name, value] : settings) {
      SKERRY_ASSIGN_OR_RETURN(const std::size_t index,
                              FindNamed(algorithm, algorithm.parameters, "parameter", name));
      const AlgorithmParameter& parameter = algorithm.parameters[index];
      SKERRY_RETURN_IF_ERROR(CheckRange(name, value, parameter.least, parameter.most));
      values[image.parameters[index]] = static_cast<std::uint32_t>(value);
    }
    return slots_.SetParameters(slot, values);
  }

  Result<void> ClearCounters(std::uint32_t slot) override {
    const std::lock_guard lock(core_.mutex);
    SKERRY_RETURN_IF_ERROR(CheckLoaded(slot));
    return slots_.ClearCounters(slot);
  }

  Result<void> SetPort(const PortOptions& port) override {
    SKERRY_RETURN_IF_ERROR(CheckPort(port));
    const std::lock_guard lock(core_.mutex);
    SKERRY_RETURN_IF_ERROR(core_.registers.CheckAlive());
    const std::uint64_t config = ToCode(port, core_.info.link_gbps).words[0];
    core_.bus.WriteRegister(abi::kRegPortConfig, static_cast<std::uint32_t>(config));
    core_.bus.WriteRegister(abi::kRegPortConfig + 4, static_cast<std::uint32_t>(config >> 32));
    // Writes are posted, and a read follows them.
    SKERRY_RETURN_IF_ERROR(core_.registers.Read(abi::kRegIdentity));
    port_ = port;
    return {};
  }

 private:
  bool has_core() const { return !slots_.loaded().empty(); }

  Result<void> CheckLoaded(std::uint32_t slot) const {
    SKERRY_RETURN_IF_ERROR(CheckSlot("slot", slot));
    if (slots_.loaded().contains(slot)) {
      return {};
    }
    return has_core() ? Error(ErrorCode::kNotFound, "slot " + std::to_string(slot) + " is empty")
                      : NoCore();
  }

  Result<std::uint32_t> SlotFor(const std::string& name) const {
    for (const auto& [slot, image] : slots_.loaded()) {
      if (slot < kUserSlots && image.description.name == name) {
        return slot;
      }
    }
    for (std::uint32_t slot = 0; slot < kUserSlots; ++slot) {
      if (!slots_.loaded().contains(slot)) {
        return slot;
      }
    }
    return Error(ErrorCode::kTableFull, "all 8 slots are taken: unload one, or name one");
  }

  void KeepDefaultLoaded() {
    if (proposal_.slot < kUserSlots && !slots_.loaded().contains(proposal_.slot)) {
      proposal_.slot = kBuiltInSlot;
    }
  }

  DeviceCore& core_;  // Its lock guards the rest.
  CongestionSlots slots_;
  CongestionTerms proposal_;
  PortOptions port_;
};

}  // namespace

Result<void> CheckPort(const PortOptions& port) {
  constexpr std::chrono::nanoseconds kLongestInterval = std::chrono::milliseconds{4};
  if (port.cnp_interval.count() < 0) {
    return Error(ErrorCode::kInvalidArgument, "cnp_interval is negative");
  }
  SKERRY_RETURN_IF_ERROR(CheckRange("cnp_interval, in nanoseconds,", port.cnp_interval.count(), 0,
                                    kLongestInterval.count()));
  return CheckBits("cnp_dscp", port.cnp_dscp, abi::PortConfig::kCnpDscpBits);
}

Result<std::shared_ptr<CongestionPlane>> StartCongestionControl(DeviceCore& core,
                                                                const DeviceOptions& options) {
  auto plane = std::make_shared<LocalCongestionPlane>(core, options);
  SKERRY_RETURN_IF_ERROR(plane->SetPort(options.port));
  SKERRY_RETURN_IF_ERROR(plane->StartCore());
  // That is the default already, and a device without a core does without.
  if (options.congestion_control != kBuiltInName) {
    SKERRY_RETURN_IF_ERROR(plane->Use(options.congestion_control));
  }
  return plane;
}

Result<std::vector<std::string>> ReadAlgorithmFaults(DeviceCore& core) {
  return static_cast<LocalCongestionPlane&>(*core.congestion).Faults();
}

}  // namespace skerry::internal
