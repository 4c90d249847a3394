#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "driver/internal/control_plane.h"
#include "driver/remote/card_access.h"
#include "driver/remote/connection.h"
#include "driver/remote/inheritance.h"
#include "driver/remote/shared_doorbells.h"

namespace skerry::remote {

// Asks a daemon, which owns the device and shares the rings with this process.
class RemoteControlPlane final : public internal::ControlPlane {
 public:
  static Result<std::shared_ptr<RemoteControlPlane>> Open(const std::string& socket_path,
                                                          const std::string& device);

  RemoteControlPlane(std::unique_ptr<Connection> connection, internal::DeviceInfo info,
                     Descriptor tokens, UninheritedMemory life, UninheritedMemory doorbell_page);

  const internal::DeviceInfo& info() const override { return info_; }
  internal::Doorbells doorbells() const override {
    return card_ ? internal::Doorbells(*card_) : internal::Doorbells(doorbells_);
  }
  internal::NicPlane& nic() override { return *nic_; }
  internal::CongestionPlane& congestion() override { return *congestion_; }

  Result<std::uint32_t> CreateDomain() override;
  void DestroyDomain(std::uint32_t domain) override;

  Result<std::uint32_t> CreateKey(const internal::KeyRequest& request) override;
  Result<std::uint32_t> CreateDmabufKey(const internal::KeyRequest& request,
                                        int descriptor) override;
  Result<void> ReplaceKey(std::uint32_t key, const internal::KeyRequest& request) override;
  Result<void> DestroyKey(std::uint32_t key, internal::IfBound if_bound) override;

  Result<std::uint32_t> CreateWindow(std::uint32_t domain, WindowType type) override;
  Result<void> UnbindWindow(std::uint32_t key) override;
  Result<void> DestroyWindow(std::uint32_t key) override;

  Result<internal::CqGrant> CreateCq(const internal::CqRequest& request) override;
  Result<internal::CqGrant> ResizeCq(std::uint32_t index, std::uint32_t entries_log2,
                                     std::uint32_t consumed) override;
  Result<void> DestroyCq(std::uint32_t index) override;
  Result<void> PlaceCq(std::uint32_t index, const internal::RingPlace& place) override;

  Result<internal::QpSlot> CreateSrq(const internal::SrqRequest& request) override;
  Result<void> SetSrqLimit(std::uint32_t index, std::uint32_t limit) override;
  Result<void> DestroySrq(std::uint32_t index) override;

  Result<internal::QpSlot> ReserveQpSlot(const internal::QpShape& shape) override;
  void FreeQpSlot(std::uint32_t index) override;

  Result<QpNumber> CreateQp(std::uint32_t index, const internal::QpRequest& request) override;
  Result<void> ModifyQp(std::uint32_t index, QpState state,
                        const QueuePairAttributes& attributes) override;
  Result<QpState> QueryQp(std::uint32_t index) override;
  Result<void> AttachQp(std::uint32_t index, const IpAddress& group) override;
  Result<void> DetachQp(std::uint32_t index, const IpAddress& group) override;
  Result<void> Steer(std::uint32_t index, const SteeringRule& rule) override;
  Result<void> Unsteer(std::uint32_t index, const SteeringRule& rule) override;
  Result<void> PlaceSendRing(std::uint32_t index, const internal::RingPlace& place) override;
  Result<void> DestroyQp(std::uint32_t index) override;

  Psn NextPsn() override;

  Result<std::shared_ptr<cm::Connections>> OpenConnections() override;
  Result<std::vector<std::uint64_t>> ReadConnectionCounters() override;

  Result<MacAddress> Resolve(const IpAddress& peer, std::uint32_t local_address,
                             std::chrono::nanoseconds timeout) override;
  Result<void> AnswerNeighbours(std::chrono::nanoseconds duration) override;
  Result<std::optional<Event>> WaitForEvent(std::chrono::nanoseconds timeout) override;
  std::optional<int> event_fd() const override { return tokens_->get(); }
  Result<std::uint64_t> ReadCounter(abi::Counter counter) override;
  Result<std::chrono::nanoseconds> ReadClock() override;
  Result<void> AdjustClock(std::chrono::nanoseconds step) override;
  Result<bool> LinkIsUp() override;

  Result<internal::PortInspection> InspectPort() override;
  Result<internal::QpInspections> InspectQps(std::uint32_t first_index) override;

 private:
  friend class RemoteCongestionPlane;
  friend class RemoteNicPlane;

  using Rings = std::vector<UninheritedMemory>;
  using RingTable = std::map<std::uint32_t, Rings>;
  using Lock = std::unique_lock<std::mutex>;
  using DestroyCall = Call<void, std::uint32_t>;

  // Fails, and does not wait, once the daemon is gone.
  Result<Lock> TakeTurn();

  template <typename Answer, typename... Arguments>
  Result<Answer> Ask(Call<Answer, Arguments...> call,
                     const std::type_identity_t<Arguments>&... arguments) {
    SKERRY_ASSIGN_OR_RETURN(const Lock turn, TakeTurn());
    return connection_->Ask(call, arguments...);
  }

  // Runs `enter` with the turn, and on a card with the region pinned. It gives the region's key.
  Result<std::uint32_t> EnterRegion(const internal::KeyRequest& request,
                                    const std::function<Result<std::uint32_t>()>& enter);

  // Creates an object with `ring_count` rings and enters them in `table`, or leaves nothing.
  template <typename Request>
  Result<internal::QpSlot> CreateWithRings(Call<std::uint32_t, Request> create,
                                           const Request& request, std::size_t ring_count,
                                           RingTable& table, DestroyCall destroy);
  Result<void> DestroyWithRings(DestroyCall destroy, std::uint32_t index, RingTable& table);
  Result<Rings> MapGrantedRings(std::size_t count);

  Result<std::optional<Event>> TakeEvent();
  std::shared_ptr<internal::NicPlane> MakeNicPlane();
  std::shared_ptr<internal::CongestionPlane> MakeCongestionPlane();

  const std::unique_ptr<Connection> connection_;
  const internal::DeviceInfo info_;
  const UninheritedSocket tokens_;
  mutable SharedDoorbells doorbells_;
  std::unique_ptr<CardAccess> card_;  // Null unless the device is one.
  std::atomic<std::uint32_t> next_psn_;
  std::atomic<bool> told_of_failure_ = false;
  const std::shared_ptr<internal::NicPlane> nic_ = MakeNicPlane();
  const std::shared_ptr<internal::CongestionPlane> congestion_ = MakeCongestionPlane();

  std::mutex mutex_;  // Guards the connection and the tables.
  RingTable cq_rings_;
  RingTable qp_rings_;  // Shared receive queues have the indices of queue pairs.
  std::map<std::uint32_t, std::shared_ptr<void>> dmabufs_;  // By key.
};

}  // namespace skerry::remote
