#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <string_view>
#include <variant>

#include "driver/bus.h"
#include "driver/internal/control_plane.h"
#include "driver/internal/dma.h"
#include "driver/internal/event_queue.h"
#include "driver/internal/index_table.h"
#include "driver/internal/registers.h"

namespace skerry::internal {

// Programs a device that this process has to itself, over its bus.
class LocalControlPlane final : public ControlPlane {
 public:
  static Result<std::shared_ptr<ControlPlane>> Open(Bus& bus, const DeviceOptions& options);

  LocalControlPlane(Bus& bus, const DeviceOptions& options, const DeviceLimits& limits);

  const DeviceInfo& info() const override { return info_; }
  Doorbells doorbells() const override { return {bus_, kDoorbellPage}; }

  Result<std::uint32_t> CreateDomain() override;
  void DestroyDomain(std::uint32_t domain) override;

  Result<std::uint32_t> CreateKey(const KeyRequest& request) override;
  Result<void> DestroyKey(std::uint32_t key) override;

  Result<CqGrant> CreateCq(const CqRequest& request) override;
  Result<void> DestroyCq(std::uint32_t index) override;

  Result<QpSlot> ReserveQpSlot(const QpShape& shape) override;
  void FreeQpSlot(std::uint32_t index) override;

  Result<QpNumber> CreateQp(std::uint32_t index, const QpRequest& request) override;
  Result<void> ModifyQp(std::uint32_t index, QpState state,
                        const QueuePairAttributes& attributes) override;
  Result<QpState> QueryQp(std::uint32_t index) override;
  Result<void> DestroyQp(std::uint32_t index) override;

  Psn NextPsn() override;

  Result<std::optional<Event>> WaitForEvent(std::chrono::nanoseconds timeout) override;
  Result<std::uint64_t> ReadCounter(abi::Counter counter) override;
  Result<std::chrono::nanoseconds> ReadClock() override;

 private:
  static constexpr std::uint32_t kDoorbellPage = 1;

  struct KeyRecord {
    std::uint32_t tag = 0;
    DmaMapping mapping;
  };
  struct CqRecord {
    ObjectId id{};
    std::unique_ptr<DmaBuffer> ring;
  };
  struct QpRecord {
    std::uint32_t generation = 0;
    ObjectId id{};
    abi::QpConfig config;  // Without the attributes.
    std::unique_ptr<DmaBuffer> send_ring;
    std::unique_ptr<DmaBuffer> receive_ring;
    std::unique_ptr<DmaBuffer> response_ring;
  };

  // Runs a command on an object, called `what` in errors, and fails if the device refuses it.
  template <typename Layout>
  Result<abi::CommandStatus> Run(abi::Command command, const Layout& arguments,
                                 std::string_view what);
  template <typename Layout>
  Result<void> Destroy(abi::Command command, const Layout& arguments, std::string_view what);

  Bus& bus_;
  const DeviceInfo info_;
  std::atomic<std::uint32_t> next_psn_;

  std::mutex mutex_;  // Guards everything below.
  Registers registers_;
  EventQueue events_;
  IndexTable<std::monostate> domains_;
  IndexTable<KeyRecord> keys_;
  IndexTable<CqRecord> cqs_;
  IndexTable<QpRecord> qps_;
};

}  // namespace skerry::internal
