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
Layout MockBus::Arguments() const {
  Layout layout;
  std::memcpy(layout.words, arguments_.data(), sizeof(layout));
  return layout;
}

void MockBus::Run(abi::Command command) {
  commands.push_back(command);
  status_.set_result(std::exchange(refuse_next, std::nullopt).value_or(abi::CommandResult::kOk));
  if (status_.result() != abi::CommandResult::kOk) {
    return;
  }
  const auto key = Arguments<abi::KeyConfig>();
  const auto cq = Arguments<abi::CqConfig>();
  const auto qp = Arguments<abi::QpConfig>();
  const std::uint32_t qp_index = qp.qpn() % (1U << abi::kQpIndexBits);
  switch (command) {
    case abi::Command::kCreateKey:
      keys[key.key()] = key;
      break;
    case abi::Command::kDestroyKey:
      keys.erase(key.key());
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
      break;
    case abi::Command::kQueryQp:
      status_.set_qp_state(qps.at(qp_index).state());
      break;
    case abi::Command::kDestroyQp:
      qps.erase(qp_index);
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
