#include "driver/testing/mock_bus.h"

#include <algorithm>
#include <atomic>
#include <cstring>
#include <utility>

namespace skerry {

MockBus::MockBus()
    : registers{{abi::kRegIdentity, abi::kIdentity},
                {abi::kRegVersion, abi::kAbiVersion},
                {abi::kRegQpCount, 8},
                {abi::kRegCqCount, 8},
                {abi::kRegKeyCount, 4}} {
  doorbells.reserve(1024);
}

std::uint32_t MockBus::ReadRegister(std::uint32_t offset) {
  const std::lock_guard lock(mutex_);
  ++reads;
  now_ += std::chrono::microseconds{1};
  if (silent) {
    return kNoAnswer;
  }
  if (offset == abi::kRegCommandStatus) {
    return status_.set_busy(now_ < busy_until).words[0];
  }
  if (offset == abi::kRegEvent && !events.empty()) {
    const std::uint32_t word = events.front().set_valid(true).words[0];
    events.pop_front();
    return word;
  }
  return registers[offset];
}

void MockBus::WriteRegister(std::uint32_t offset, std::uint32_t value) {
  std::unique_lock lock(mutex_);
  ++writes;
  if (offset >= abi::kPageBytes) {
    const abi::DoorbellWord word{{value}};
    doorbells.push_back(
        {static_cast<abi::Doorbell>(offset % abi::kPageBytes / 4), word.target(), word.index()});
    lock.unlock();
    if (on_doorbell) {
      on_doorbell();
    }
  } else if (offset >= abi::kRegCommandArguments) {
    arguments_.at((offset - abi::kRegCommandArguments) / 4) = value;
  } else if (offset == abi::kRegCommand) {
    Run(static_cast<abi::Command>(value));
  } else {
    registers[offset] = value;
  }
}

template <typename Layout>
Layout MockBus::Arguments(std::size_t offset) const {
  Layout layout;
  std::memcpy(layout.words, &arguments_.at(offset / 4), sizeof(layout));
  return layout;
}

void MockBus::DestroyKey(std::uint32_t key) {
  if (std::ranges::any_of(bindings, [key](const auto& binding) { return binding.second == key; })) {
    status_.set_result(abi::CommandResult::kBusy);
    return;
  }
  const std::uint32_t index = key >> abi::kKeyTagBits;
  bindings.erase(index);
  std::erase_if(keys,
                [index](const auto& entry) { return entry.first >> abi::kKeyTagBits == index; });
}

void MockBus::Run(abi::Command command) {
  commands.push_back(command);
  status_.set_result(std::exchange(refuse_next, std::nullopt).value_or(abi::CommandResult::kOk));
  if (status_.result() != abi::CommandResult::kOk) {
    return;
  }
  const auto key = Arguments<abi::KeyConfig>();
  const auto cq = Arguments<abi::CqConfig>();
  const auto address = Arguments<abi::AddressConfig>();
  const auto qp = Arguments<abi::QpConfig>();
  const std::uint32_t qp_index = qp.qpn() % (1U << abi::kQpIndexBits);
  switch (command) {
    case abi::Command::kCreateKey:
      keys[key.key()] = key;
      break;
    case abi::Command::kDestroyKey:
      DestroyKey(key.key());
      break;
    case abi::Command::kCreateCq:
      cqs[cq.cq()] = cq;
      produced_[cq.cq()] = cq.first_index();
      break;
    case abi::Command::kDestroyCq:
      cqs.erase(cq.cq());
      break;
    case abi::Command::kCreateQp:
      qps[qp_index] = abi::QpConfig().set_qpn(qp.qpn()).set_state(abi::QpState::kReset);
      break;
    case abi::Command::kModifyQp:
      qps.at(qp_index) = qp;
      paths[qp_index] = Arguments<abi::Path>(sizeof(qp));
      break;
    case abi::Command::kQueryQp:
      status_.set_qp_state(qps.at(qp_index).state());
      break;
    case abi::Command::kDestroyQp:
      qps.erase(qp_index);
      break;
    case abi::Command::kMoveCq:
      cqs.at(cq.cq()).set_entries_log2(cq.entries_log2()).set_ring(cq.ring());
      break;
    case abi::Command::kSetAddress:
      addresses.erase(address.index());
      if (address.valid()) {
        addresses[address.index()] = address;
      }
      break;
    case abi::Command::kSetRule:
    case abi::Command::kSetMember:  // The mock receives no frames.
    case abi::Command::kInspectQp:  // Nor has it anything to report.
    case abi::Command::kInspectCq:
      break;
  }
}

Result<DeviceAddress> MockBus::MapDma(std::span<const std::byte> memory, DmaAccess access) {
  const std::lock_guard lock(mutex_);
  if (mappings.size() >= max_mappings) {
    return Error(ErrorCode::kOutOfMemory, "no more mappings");
  }
  last_address_ += DeviceAddress{1} << 32;
  const DeviceAddress address =
      last_address_ + reinterpret_cast<std::uintptr_t>(memory.data()) % abi::kPageBytes;
  mappings[address] = {memory, access};
  return address;
}

Result<void> MockBus::UnmapDma(DeviceAddress address) {
  const std::lock_guard lock(mutex_);
  if (unmap_fails || mappings.erase(address) == 0) {
    return Error(ErrorCode::kNotFound, "cannot unmap");
  }
  return {};
}

BusTime MockBus::Now() {
  const std::lock_guard lock(mutex_);
  return now_;
}

bool MockBus::WaitForInterrupt(BusTime deadline) {
  if (on_wait) {
    on_wait();
  }
  const std::lock_guard lock(mutex_);
  if (events.empty()) {
    now_ = std::max(now_, deadline);
  }
  return !events.empty();
}

bool MockBus::Pause(BusTime /*deadline*/) {
  if (on_wait) {
    on_wait();
  }
  const std::lock_guard lock(mutex_);
  now_ += std::chrono::microseconds{1};
  return true;
}

std::span<const std::byte> MockBus::SendUnits(std::uint32_t qp, std::uint32_t index) const {
  const std::lock_guard lock(mutex_);
  const abi::QpConfig& config = qps.at(qp);
  const std::size_t unit = index % (1U << config.send_ring_log2());
  return mappings.at(config.send_ring()).memory.subspan(unit * abi::kUnitBytes);
}

std::span<const std::byte> MockBus::ReceiveDescriptor(std::uint32_t qp, std::uint32_t index) const {
  const std::lock_guard lock(mutex_);
  const abi::QpConfig& config = qps.at(qp);
  const std::size_t stride = std::size_t{abi::kUnitBytes} << config.receive_stride_log2();
  return mappings.at(config.receive_ring())
      .memory.subspan(index % (1U << config.receive_ring_log2()) * stride, stride);
}

std::uint16_t MockBus::PostedSlot(std::uint32_t srq, std::uint32_t index) const {
  const std::lock_guard lock(mutex_);
  const abi::QpConfig& config = qps.at(srq);
  std::uint16_t slot = 0;
  const std::size_t place = index % (1U << config.receive_ring_log2());
  std::memcpy(&slot, &mappings.at(config.send_ring()).memory[place * sizeof(slot)], sizeof(slot));
  return slot;
}

void MockBus::Complete(std::uint32_t cq, abi::Completion entry) {
  const std::lock_guard lock(mutex_);
  const abi::CqConfig& config = cqs.at(cq);
  const std::uint32_t entries = 1U << config.entries_log2();
  const std::uint32_t index = produced_[cq]++;
  entry.set_phase((index & entries) == 0);
  auto* ring = reinterpret_cast<abi::Completion*>(
      const_cast<std::byte*>(mappings.at(config.ring()).memory.data()));
  for (std::size_t word = 0; word < std::size(entry.words); ++word) {
    std::atomic_ref(ring[index % entries].words[word]).store(entry.words[word]);
  }
}

}  // namespace skerry
