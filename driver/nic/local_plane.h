#pragma once

#include <cstdint>

#include "driver/nic/plane.h"

namespace skerry::internal {

struct Allocation;
struct DeviceCore;
class LocalControlPlane;

// The NicPlane of a LocalControlPlane. Like that, it trusts no argument. Destruction stops and
// frees what the owner has left.
class LocalNicPlane final : public NicPlane {
 public:
  LocalNicPlane(DeviceCore& core, LocalControlPlane& control, std::uint32_t owner)
      : core_(core), control_(control), owner_(owner) {}
  ~LocalNicPlane() override;

  Result<NicInfo> Info() override;
  Result<CoreAddress> Allocate(NicUse use, std::uint64_t bytes) override;
  Result<void> Free(CoreAddress address) override;

  Result<void> Write(CoreAddress address, const std::vector<std::byte>& bytes) override;
  Result<std::vector<std::byte>> Read(CoreAddress address, std::uint32_t size) override;
  Result<void> Clear(CoreAddress address, std::uint32_t size) override;

  Result<std::uint32_t> CreateKey(const KeyRequest& request) override;
  Result<std::uint32_t> CreateCq(const CqRequest& request, CoreAddress ring) override;
  Result<std::uint32_t> ReserveQpSlot(const QpShape& shape, CoreAddress send_ring,
                                      CoreAddress receive_ring) override;

  Result<void> StartProgram(const ProgramStart& start) override;
  Result<void> StopProgram() override;
  Result<ProgramState> QueryProgram() override;
  Result<void> StartStream(const StreamStart& start) override;

 private:
  // These need the device's lock.
  Result<void> CheckReach(CoreAddress address, std::size_t size);
  Result<const Allocation*> FindRing(CoreAddress address, std::size_t size);
  void Store(CoreAddress address, std::span<const std::byte> bytes);
  // Waits until the writes so far have taken effect.
  Result<void> Settle();

  DeviceCore& core_;
  LocalControlPlane& control_;
  const std::uint32_t owner_;
};

}  // namespace skerry::internal
