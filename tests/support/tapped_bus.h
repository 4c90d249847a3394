#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <map>
#include <span>

#include "driver/bus.h"
#include "driver/types.h"
#include "hw/abi/abi.h"

namespace skerry::cosim {

// A QP's place in the NIC's tables, by which doorbells name it.
constexpr std::uint32_t IndexOf(QpNumber number) { return Raw(number) % (1U << abi::kQpIndexBits); }

// Passes every call on, and notes where the driver keeps its rings, so that a test can do what the
// driver never would. For one thread.
class TappedBus final : public Bus {
 public:
  explicit TappedBus(Bus& bus) : bus_(bus) {}

  std::uint32_t ReadRegister(std::uint32_t offset) override { return bus_.ReadRegister(offset); }
  void WriteRegister(std::uint32_t offset, std::uint32_t value) override;
  Result<DeviceAddress> MapDma(std::span<const std::byte> memory, DmaAccess access) override;
  Result<void> UnmapDma(DeviceAddress address) override;
  BusTime Now() override { return bus_.Now(); }
  bool WaitForInterrupt(BusTime deadline) override { return bus_.WaitForInterrupt(deadline); }
  bool Pause(BusTime deadline) override { return bus_.Pause(deadline); }
  bool wants_notes() const override { return bus_.wants_notes(); }
  void Note(const WorkNote& note) override { bus_.Note(note); }

  // What the NIC was last told of each object.
  const abi::QpConfig& qp_config(QpNumber number) const { return qps_.at(IndexOf(number)); }
  const abi::QpConfig& qp_config_at(std::uint32_t index) const { return qps_.at(index); }
  const abi::Path& path(QpNumber number) const { return paths_.at(IndexOf(number)); }
  const abi::CqConfig& cq_config(std::uint32_t index) const { return cqs_.at(index); }
  const abi::KeyConfig& key_config(LocalKey key) const { return keys_.at(Raw(key)); }

  // The host memory behind mapped device addresses.
  std::span<std::byte> Memory(DeviceAddress address, std::size_t size);
  // Ends the mapping that holds `address`, behind the driver's back.
  void Withdraw(DeviceAddress address);

  void Ring(std::uint32_t page, abi::Doorbell kind, std::uint32_t target, std::uint32_t index);
  abi::CommandResult Run(abi::Command command, std::span<const std::uint64_t> arguments);
  abi::CommandResult Modify(const abi::QpConfig& config, const abi::Path& path);

 private:
  struct Mapping {
    std::span<const std::byte> memory;
    bool withdrawn = false;
  };

  template <typename Layout>
  Layout Arguments(std::size_t first_byte = 0) const;
  std::map<DeviceAddress, Mapping>::iterator MappingOf(DeviceAddress address);

  Bus& bus_;
  std::array<std::uint32_t, abi::kRegCommandArgumentsWords> arguments_{};
  std::map<DeviceAddress, Mapping> mappings_;
  std::map<std::uint32_t, abi::QpConfig> qps_;
  std::map<std::uint32_t, abi::Path> paths_;
  std::map<std::uint32_t, abi::CqConfig> cqs_;
  std::map<std::uint32_t, abi::KeyConfig> keys_;
};

}  // namespace skerry::cosim
