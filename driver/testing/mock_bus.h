#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <vector>

#include "driver/bus.h"
#include "hw/abi/abi.h"

namespace skerry {

// Records what the driver does, and answers its commands with success. It moves no data: a test
// reads the rings and writes the completions itself. Each read takes a microsecond.
//
// The calls are thread-safe. The fields are for when no other thread runs.
class MockBus : public Bus {
 public:
  struct Doorbell {
    abi::Doorbell kind{};
    std::uint32_t target = 0;
    std::uint32_t index = 0;

    bool operator==(const Doorbell&) const = default;
  };
  struct Mapping {
    std::span<const std::byte> memory;
    DmaAccess access{};
  };

  MockBus();

  std::uint32_t ReadRegister(std::uint32_t offset) override;
  void WriteRegister(std::uint32_t offset, std::uint32_t value) override;
  Result<DeviceAddress> MapDma(std::span<const std::byte> memory, DmaAccess access) override;
  Result<void> UnmapDma(DeviceAddress address) override;
  BusTime Now() override;
  bool WaitForInterrupt(BusTime deadline) override;
  bool Pause(BusTime deadline) override;

  // What is at a send ring's unit, or in a receive ring's descriptor, with that running index.
  std::span<const std::byte> SendUnits(std::uint32_t qp, std::uint32_t index) const;
  std::span<const std::byte> ReceiveDescriptor(std::uint32_t qp, std::uint32_t index) const;
  // The number at that running index of a shared receive queue's slot ring.
  std::uint16_t PostedSlot(std::uint32_t srq, std::uint32_t index) const;
  // Writes the next entry of a completion queue, with its phase.
  void Complete(std::uint32_t cq, abi::Completion entry);

  std::map<std::uint32_t, std::uint32_t> registers;
  std::map<std::uint32_t, abi::KeyConfig> keys;           // By key.
  std::map<std::uint32_t, abi::CqConfig> cqs;             // By index.
  std::map<std::uint32_t, abi::QpConfig> qps;             // By index, as last modified.
  std::map<std::uint32_t, abi::Path> paths;               // The same.
  std::map<std::uint32_t, abi::AddressConfig> addresses;  // By index: the valid ones.
  // A test's own entries: the key of the region that a window, by its index, is bound to.
  std::map<std::uint32_t, std::uint32_t> bindings;
  std::map<DeviceAddress, Mapping> mappings;
  std::vector<abi::Command> commands;
  std::vector<Doorbell> doorbells;
  std::deque<abi::EventWord> events;
  int reads = 0;
  int writes = 0;

  BusTime busy_until{0};
  bool silent = false;
  bool unmap_fails = false;
  std::size_t max_mappings = SIZE_MAX;
  std::optional<abi::CommandResult> refuse_next;
  // Runs after each doorbell and at the start of each wait, without the lock.
  std::function<void()> on_doorbell;
  std::function<void()> on_wait;

 private:
  void Run(abi::Command command);
  template <typename Layout>
  Layout Arguments(std::size_t offset = 0) const;
  void DestroyKey(std::uint32_t key);

  mutable std::mutex mutex_;
  std::array<std::uint32_t, abi::kRegCommandArgumentsWords> arguments_{};
  abi::CommandStatus status_;
  std::map<std::uint32_t, std::uint32_t> produced_;
  DeviceAddress last_address_ = 0;
  BusTime now_{0};
};

}  // namespace skerry
