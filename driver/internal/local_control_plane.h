#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "driver/internal/control_plane.h"
#include "driver/internal/local_device.h"
#include "driver/internal/owner_memory.h"

namespace skerry::internal {

class DmaBuffer;
struct OwnerRecord;

// One owner of a LocalDevice: a doorbell page, the objects that obey it, and their events. It
// trusts no argument: an object that is not this owner's is kNotFound, and one that another object
// needs is kBusy. Destruction destroys whatever is left, and drains its DMA.
//
// Only Resolve, AnswerNeighbours and WaitForEvent wait for more than the device's own commands.
class LocalControlPlane final : public ControlPlane {
 public:
  // `device` is null for the owner that is the device's own: its address resolution and its
  // connection manager.
  static Result<std::shared_ptr<LocalControlPlane>> Create(std::shared_ptr<DeviceCore> core,
                                                           std::shared_ptr<LocalDevice> device,
                                                           std::shared_ptr<OwnerMemory> memory);

  LocalControlPlane(std::shared_ptr<DeviceCore> core, std::shared_ptr<LocalDevice> device,
                    std::shared_ptr<OwnerMemory> memory, std::uint32_t page);
  ~LocalControlPlane() override;

  std::uint32_t doorbell_page() const { return page_; }
  // For inspections, if the owner is another process than this.
  void SetProcessId(std::int32_t process_id);

  // Of the events that the device has handed over: neither reads a register. Besides
  // LocalDevice::Service, any owner's call that destroys or resets may hand some over.
  bool HasEvent();
  std::optional<Event> TakeEvent();

  const DeviceInfo& info() const override;
  Doorbells doorbells() const override;
  NicPlane& nic() override { return *nic_; }
  CongestionPlane& congestion() override;

  Result<std::uint32_t> CreateDomain() override;
  void DestroyDomain(std::uint32_t domain) override;

  Result<std::uint32_t> CreateKey(const KeyRequest& request) override;
  Result<std::uint32_t> CreateDmabufKey(const KeyRequest& request, int descriptor) override;
  Result<void> ReplaceKey(std::uint32_t key, const KeyRequest& request) override;
  Result<void> DestroyKey(std::uint32_t key, IfBound if_bound) override;

  Result<std::uint32_t> CreateWindow(std::uint32_t domain, WindowType type) override;
  Result<void> UnbindWindow(std::uint32_t key) override;
  Result<void> DestroyWindow(std::uint32_t key) override;

  Result<CqGrant> CreateCq(const CqRequest& request) override;
  Result<CqGrant> ResizeCq(std::uint32_t index, std::uint32_t entries_log2,
                           std::uint32_t consumed) override;
  Result<void> DestroyCq(std::uint32_t index) override;
  Result<void> PlaceCq(std::uint32_t index, const RingPlace& place) override;

  Result<QpSlot> CreateSrq(const SrqRequest& request) override;
  Result<void> SetSrqLimit(std::uint32_t index, std::uint32_t limit) override;
  Result<void> DestroySrq(std::uint32_t index) override;

  Result<QpSlot> ReserveQpSlot(const QpShape& shape) override;
  void FreeQpSlot(std::uint32_t index) override;

  Result<QpNumber> CreateQp(std::uint32_t index, const QpRequest& request) override;
  Result<void> ModifyQp(std::uint32_t index, QpState state,
                        const QueuePairAttributes& attributes) override;
  Result<QpState> QueryQp(std::uint32_t index) override;
  Result<void> AttachQp(std::uint32_t index, const IpAddress& group) override;
  Result<void> DetachQp(std::uint32_t index, const IpAddress& group) override;
  Result<void> Steer(std::uint32_t index, const SteeringRule& rule) override;
  Result<void> Unsteer(std::uint32_t index, const SteeringRule& rule) override;
  Result<void> PlaceSendRing(std::uint32_t index, const RingPlace& place) override;
  Result<void> DestroyQp(std::uint32_t index) override;

  Psn NextPsn() override;

  Result<std::shared_ptr<cm::Connections>> OpenConnections() override;
  Result<std::vector<std::uint64_t>> ReadConnectionCounters() override;

  Result<MacAddress> Resolve(const IpAddress& peer, std::uint32_t local_address,
                             std::chrono::nanoseconds timeout) override;
  Result<void> AnswerNeighbours(std::chrono::nanoseconds duration) override;
  Result<std::optional<Event>> WaitForEvent(std::chrono::nanoseconds timeout) override;
  std::optional<int> event_fd() const override { return std::nullopt; }
  Result<std::uint64_t> ReadCounter(abi::Counter counter) override;
  Result<std::chrono::nanoseconds> ReadClock() override;
  Result<void> AdjustClock(std::chrono::nanoseconds step) override;
  Result<bool> LinkIsUp() override;

  Result<PortInspection> InspectPort() override;
  Result<QpInspections> InspectQps(std::uint32_t first_index) override;

 private:
  friend class LocalNicPlane;

  // These three need the core's lock.
  OwnerRecord& owner();
  Result<std::uint32_t> AddRegion(OwnerMemory& memory, const KeyRequest& request);
  Result<std::uint32_t> AddCq(const CqRequest& request, std::unique_ptr<DmaBuffer> ring,
                              std::uint32_t doorbell_page);

  std::uint32_t KeyAt(std::uint32_t index);

  // Services the device until `done` says so or `timeout` has passed.
  template <typename Done>
  Result<void> ServeUntil(std::chrono::nanoseconds timeout, Done done);

  const std::shared_ptr<DeviceCore> core_;
  const std::shared_ptr<LocalDevice> device_;
  const std::shared_ptr<OwnerMemory> memory_;
  const std::uint32_t page_;
  const std::unique_ptr<DoorbellPort> doorbells_;
  std::unique_ptr<NicPlane> nic_;
};

}  // namespace skerry::internal
