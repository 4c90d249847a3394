#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>

#include "driver/bus.h"
#include "driver/internal/bring_up.h"
#include "driver/internal/control_plane.h"
#include "driver/internal/dma.h"
#include "driver/internal/event_queue.h"
#include "driver/internal/index_table.h"
#include "driver/internal/member_table.h"
#include "driver/internal/registers.h"
#include "driver/internal/rule_table.h"
#include "driver/nic/allocations.h"

namespace skerry::internal {

// An `owner` is a doorbell page, and 0 in a record that is free. `users` counts the objects that
// need this one.
struct OwnerRecord {
  std::uint32_t owner = 0;
  EventQueue events{};
  bool told_of_failure = false;
  std::int32_t process_id = 0;  // 0 for the device's own.
};

struct DomainRecord {
  std::uint32_t owner = 0;
  std::uint32_t users = 0;
};

struct KeyRecord {
  std::uint32_t owner = 0;
  abi::KeyConfig config{};  // Its key outlasts the record's user, to count tags.
  DmaMapping mapping{};
  std::uint32_t rings = 0;  // That are placed in it.

  bool is_window() const { return config.kind() != abi::KeyKind::kRegion; }
};

struct CqRecord {
  std::uint32_t owner = 0;
  std::uint32_t users = 0;
  std::unique_ptr<DmaBuffer> ring{};
  KeyRecord* placed_in = nullptr;  // Then `ring` only gives its size.
};

// A slot, a slot with a queue pair in it, or a shared receive queue.
struct QpRecord {
  std::uint32_t owner = 0;
  std::uint32_t generation = 0;
  std::uint32_t users = 0;
  bool created = false;
  QpShape shape{};
  abi::QpConfig config{};           // Without the attributes.
  QpState state = QpState::kReset;  // As last set.
  QueuePairAttributes attributes{};
  std::unique_ptr<DmaBuffer> send_ring{};
  std::unique_ptr<DmaBuffer> receive_ring{};
  std::unique_ptr<DmaBuffer> response_ring{};
  KeyRecord* placed_in = nullptr;  // Its send ring, while this queue pair lives.

  bool is_srq() const { return config.service() == abi::Service::kSharedReceive; }
};

// What all the owners of one device share: its registers and its tables.
struct DeviceCore {
  DeviceCore(Bus& device_bus, const DeviceOptions& options, DeviceInfo device_info,
             const TableSizes& sizes);

  // Runs a command on an object, called `what` in errors, and fails if the device refuses it.
  template <typename Layout>
  Result<abi::CommandStatus> Run(abi::Command command, const Layout& arguments,
                                 std::string_view what) {
    return Judge(registers.Run(command, arguments), what);
  }

  // Fails with kBusy if the object lives on and all is well. After any other failure it is gone, or
  // the device has failed.
  template <typename Layout>
  Result<void> Destroy(abi::Command command, const Layout& arguments, std::string_view what) {
    return registers.bus_gone() ? Result<void>()
                                : JudgeDestroy(registers.Run(command, arguments), what);
  }

  Result<std::uint64_t> ReadCounter(abi::Counter counter);

  Psn NextPsn();

  Bus& bus;
  const DeviceInfo info;

  std::mutex mutex;  // Guards everything below, and Run and Destroy.
  ProcessMemory process;
  Registers registers;
  EventRouter events;
  IndexTable<OwnerRecord> owners;    // By doorbell page, less one.
  NicAllocations nic_memory{*this};  // Outlives the records, which map it.
  IndexTable<DomainRecord> domains;
  IndexTable<KeyRecord> keys;
  IndexTable<CqRecord> cqs;
  IndexTable<QpRecord> qps;
  MemberTable members{registers};
  RuleTable rules{registers};
  std::shared_ptr<CongestionPlane> congestion;  // Set by BringUp. It takes the lock itself.

 private:
  static Result<abi::CommandStatus> Judge(Result<abi::CommandStatus> status, std::string_view what);
  Result<void> JudgeDestroy(const Result<abi::CommandStatus>& status, std::string_view what);

  std::atomic<std::uint32_t> next_psn_;
};

struct QpRings {
  std::unique_ptr<DmaBuffer> send{};
  std::unique_ptr<DmaBuffer> receive{};
  std::unique_ptr<DmaBuffer> response{};
};

struct PlacedRing {
  KeyRecord* region = nullptr;
  DeviceAddress address = 0;
};

// Checks that a ring of that size can be there. Needs the core's lock.
Result<PlacedRing> FindRingPlace(DeviceCore& core, std::uint32_t owner, const RingPlace& place,
                                 std::size_t size, DmaAccess access);

// Takes a place in the table of queue pairs, and gives its index. Needs the core's lock.
Result<std::uint32_t> AddQpSlot(DeviceCore& core, std::uint32_t owner, std::uint32_t doorbell_page,
                                const QpShape& shape, QpRings rings);

}  // namespace skerry::internal
