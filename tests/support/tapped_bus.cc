#include "tests/support/tapped_bus.h"

#include <chrono>
#include <cstring>
#include <stdexcept>
#include <vector>

#include "tests/support/must.h"

namespace skerry::cosim {

template <typename Layout>
Layout TappedBus::Arguments(std::size_t first_byte) const {
  Layout layout;
  static_assert(sizeof(layout.words) <= sizeof(arguments_));
  std::memcpy(layout.words, &arguments_.at(first_byte / 4), sizeof(layout.words));
  return layout;
}

void TappedBus::WriteRegister(std::uint32_t offset, std::uint32_t value) {
  if (const std::uint32_t word = (offset - abi::kRegCommandArguments) / 4;
      word < arguments_.size()) {
    arguments_[word] = value;
  } else if (offset == abi::kRegCommand) {
    const auto command = static_cast<abi::Command>(value);
    if (command == abi::Command::kModifyQp) {
      const std::uint32_t index = IndexOf(QpNumber{Arguments<abi::QpConfig>().qpn()});
      qps_[index] = Arguments<abi::QpConfig>();
      paths_[index] = Arguments<abi::Path>(sizeof(abi::QpConfig));
    } else if (command == abi::Command::kCreateCq) {
      cqs_[Arguments<abi::CqConfig>().cq()] = Arguments<abi::CqConfig>();
    } else if (command == abi::Command::kCreateKey) {
      keys_[Arguments<abi::KeyConfig>().key()] = Arguments<abi::KeyConfig>();
    }
  }
  bus_.WriteRegister(offset, value);
}

Result<DeviceAddress> TappedBus::MapDma(std::span<const std::byte> memory, DmaAccess access) {
  SKERRY_ASSIGN_OR_RETURN(const DeviceAddress address, bus_.MapDma(memory, access));
  mappings_[address] = {memory};
  return address;
}

Result<void> TappedBus::UnmapDma(DeviceAddress address) {
  const auto mapping = mappings_.extract(address);
  if (mapping && mapping.mapped().withdrawn) {
    return {};
  }
  return bus_.UnmapDma(address);
}

auto TappedBus::MappingOf(DeviceAddress address) -> std::map<DeviceAddress, Mapping>::iterator {
  auto mapping = mappings_.upper_bound(address);
  if (mapping == mappings_.begin()) {
    throw std::out_of_range("that device address is not mapped");
  }
  --mapping;
  if (address - mapping->first >= mapping->second.memory.size()) {
    throw std::out_of_range("that device address is not mapped");
  }
  return mapping;
}

std::span<std::byte> TappedBus::Memory(DeviceAddress address, std::size_t size) {
  const auto mapping = MappingOf(address);
  const std::span memory = mapping->second.memory.subspan(address - mapping->first);
  if (size > memory.size()) {
    throw std::out_of_range("the mapping is shorter than that");
  }
  return {const_cast<std::byte*>(memory.data()), size};
}

void TappedBus::Withdraw(DeviceAddress address) {
  const auto mapping = MappingOf(address);
  Must(bus_.UnmapDma(mapping->first));
  mapping->second.withdrawn = true;
}

void TappedBus::Ring(std::uint32_t page, abi::Doorbell kind, std::uint32_t target,
                     std::uint32_t index) {
  bus_.WriteRegister(page * abi::kPageBytes + 4 * static_cast<std::uint32_t>(kind),
                     abi::DoorbellWord().set_target(target).set_index(index).words[0]);
}

abi::CommandResult TappedBus::Run(abi::Command command, std::span<const std::uint64_t> arguments) {
  for (std::uint32_t i = 0; i < arguments.size(); ++i) {
    bus_.WriteRegister(abi::kRegCommandArguments + 8 * i, arguments[i]);
    bus_.WriteRegister(abi::kRegCommandArguments + 8 * i + 4, arguments[i] >> 32);
  }
  bus_.WriteRegister(abi::kRegCommand, static_cast<std::uint32_t>(command));
  const BusTime deadline = Now() + std::chrono::milliseconds{1};
  while (Now() < deadline) {
    const abi::CommandStatus status{{bus_.ReadRegister(abi::kRegCommandStatus)}};
    if (!status.busy()) {
      return status.result();
    }
  }
  throw std::runtime_error("a command did not end");
}

abi::CommandResult TappedBus::Modify(const abi::QpConfig& config, const abi::Path& path) {
  std::vector<std::uint64_t> words(std::begin(config.words), std::end(config.words));
  words.insert(words.end(), std::begin(path.words), std::end(path.words));
  return Run(abi::Command::kModifyQp, words);
}

}  // namespace skerry::cosim
