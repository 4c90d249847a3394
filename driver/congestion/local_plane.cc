#include "driver/congestion/local_plane.h"

#include <mutex>

#include "driver/internal/codes.h"
#include "driver/internal/common.h"
#include "driver/internal/device_core.h"

namespace skerry::internal {
namespace {

Error NoCore() {
  return {ErrorCode::kUnsupported,
          "the device has no congestion core, so its queue pairs keep their configured rate"};
}

class LocalCongestionPlane final : public CongestionPlane {
 public:
  LocalCongestionPlane(DeviceCore& core, bool probes) : core_(core), proposal_{.probes = probes} {}

  Result<CongestionTerms> Proposal() override {
    const std::lock_guard lock(core_.mutex);
    return proposal_;
  }

  Result<std::uint32_t> Load(const std::vector<std::byte>& /*elf*/,
                             std::optional<std::uint32_t> /*slot*/) override {
    return NoCore();
  }
  Result<void> Unload(std::uint32_t /*slot*/) override { return NoCore(); }
  Result<void> ClearCounters(std::uint32_t /*slot*/) override { return NoCore(); }
  Result<Algorithm> Describe(std::uint32_t /*slot*/) override { return NoCore(); }
  Result<void> SetParameters(std::uint32_t /*slot*/,
                             const std::vector<ParameterSetting>& /*settings*/) override {
    return NoCore();
  }

  Result<void> SetDefault(std::uint32_t slot) override {
    SKERRY_RETURN_IF_ERROR(CheckSlot("slot", slot));
    const std::lock_guard lock(core_.mutex);
    proposal_.slot = slot;
    return {};
  }

  Result<CongestionState> Query() override {
    const std::lock_guard lock(core_.mutex);
    return CongestionState{.default_slot = proposal_.slot, .port = port_};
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
  DeviceCore& core_;  // Its lock guards the rest.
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
  const auto plane = std::make_shared<LocalCongestionPlane>(core, options.probes);
  SKERRY_RETURN_IF_ERROR(plane->SetPort(options.port));
  SKERRY_RETURN_IF_ERROR(plane->Use(options.congestion_control));
  return plane;
}

}  // namespace skerry::internal
