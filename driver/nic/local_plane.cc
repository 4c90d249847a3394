#include "driver/nic/local_plane.h"

#include <algorithm>
#include <cstring>
#include <mutex>
#include <utility>

#include "driver/internal/common.h"
#include "driver/internal/device_core.h"
#include "driver/internal/local_control_plane.h"
#include "driver/nic/runtime_layout.h"

namespace skerry::internal {
namespace {

constexpr std::uint32_t kWordBytes = 4;

bool IsMemory(CoreAddress address) {
  return address >= abi::kCoreMemory && address < abi::kCoreRegisters;
}

std::uint32_t PageOf(CoreAddress address) { return (address - abi::kCoreMemory) / abi::kPageBytes; }

template <typename Layout>
void WriteLayout(Bus& bus, std::uint32_t first_register, const Layout& layout) {
  for (const std::uint64_t word : layout.words) {
    bus.WriteRegister(first_register, static_cast<std::uint32_t>(word));
    bus.WriteRegister(first_register + kWordBytes, static_cast<std::uint32_t>(word >> 32));
    first_register += sizeof word;
  }
}

}  // namespace

LocalNicPlane::~LocalNicPlane() {
  const std::lock_guard lock(core_.mutex);
  core_.nic_memory.FreeAll(owner_);
}

Result<NicInfo> LocalNicPlane::Info() {
  const std::lock_guard lock(core_.mutex);
  return core_.nic_memory.Info();
}

Result<CoreAddress> LocalNicPlane::Allocate(NicUse use, std::uint64_t bytes) {
  const std::lock_guard lock(core_.mutex);
  return core_.nic_memory.Allocate(owner_, use, bytes);
}

Result<void> LocalNicPlane::Free(CoreAddress address) {
  const std::lock_guard lock(core_.mutex);
  if (core_.registers.bus_gone()) {
    return {};
  }
  SKERRY_ASSIGN_OR_RETURN(const Allocation* allocation, core_.nic_memory.Find(owner_, address, 0));
  core_.nic_memory.Free(*allocation);
  return {};
}

Result<void> LocalNicPlane::CheckReach(CoreAddress address, std::size_t size) {
  SKERRY_RETURN_IF_ERROR(CheckRange("size", size, 0, kMaxTransferBytes));
  if (IsMemory(address) || address >= abi::kCoreEvents) {
    SKERRY_RETURN_IF_ERROR(core_.nic_memory.Find(owner_, address, size));
  } else {
    SKERRY_RETURN_IF_ERROR(core_.nic_memory.Find(owner_, NicUse::kProgram));
    const std::uint32_t space = address < abi::kCoreMemory ? abi::kCoreMemory : abi::kCoreEvents;
    SKERRY_RETURN_IF_ERROR(CheckRange("address", address, abi::kCoreCode, space - size));
    // A doorbell could ring with the last program's page, which may be another process's by now.
    const auto is = [=](abi::CoreRegister word) {
      return address == runtime::RegisterAddress(word) && size == kWordBytes;
    };
    if (address >= abi::kCoreRegisters && !is(abi::CoreRegister::kNotify) &&
        !is(abi::CoreRegister::kWatch)) {
      return Error(ErrorCode::kInvalidArgument, "address is a register that only a core may use");
    }
  }
  if (!IsMemory(address) && (address | size) % kWordBytes != 0) {
    return Error(ErrorCode::kInvalidArgument, "address and size must be whole words");
  }
  return {};
}

void LocalNicPlane::Store(CoreAddress address, std::span<const std::byte> bytes) {
  core_.bus.WriteRegister(abi::kRegCoreBusAddress, address);
  while (!bytes.empty()) {
    const std::uint32_t size =
        address % kWordBytes == 0 && bytes.size() >= kWordBytes ? kWordBytes : 1;
    std::uint32_t word = 0;
    std::memcpy(&word, bytes.data(), size);
    core_.bus.WriteRegister(size == 1 ? abi::kRegCoreBusByte : abi::kRegCoreBusData, word);
    address += size;
    bytes = bytes.subspan(size);
  }
}

Result<void> LocalNicPlane::Settle() {
  SKERRY_RETURN_IF_ERROR(core_.registers.Read(abi::kRegProgramStatus));
  return {};
}

Result<void> LocalNicPlane::Write(CoreAddress address, const std::vector<std::byte>& bytes) {
  const std::lock_guard lock(core_.mutex);
  SKERRY_RETURN_IF_ERROR(CheckReach(address, bytes.size()));
  Store(address, bytes);
  return Settle();
}

Result<std::vector<std::byte>> LocalNicPlane::Read(CoreAddress address, std::uint32_t size) {
  const std::lock_guard lock(core_.mutex);
  SKERRY_RETURN_IF_ERROR(CheckReach(address, size));
  const std::uint32_t skipped = address % kWordBytes;
  std::vector<std::uint32_t> words(AlignUp(skipped + size, kWordBytes) / kWordBytes);
  core_.bus.WriteRegister(abi::kRegCoreBusAddress, address - skipped);
  for (std::uint32_t& word : words) {
    word = core_.bus.ReadRegister(abi::kRegCoreBusData);
    // Memory may hold what a dead device reads as.
    if (word == Bus::kNoAnswer) {
      SKERRY_RETURN_IF_ERROR(Settle());
    }
  }
  const auto found = std::as_bytes(std::span(words)).subspan(skipped, size);
  return std::vector(found.begin(), found.end());
}

Result<void> LocalNicPlane::Clear(CoreAddress address, std::uint32_t size) {
  const std::lock_guard lock(core_.mutex);
  SKERRY_RETURN_IF_ERROR(CheckRange("address", address, abi::kCoreMemory, abi::kCoreRegisters));
  SKERRY_RETURN_IF_ERROR(core_.nic_memory.Find(owner_, address, size));
  for (const CoreAddress end = address + size; address < end;) {
    const std::uint32_t piece =
        std::min(abi::kPageBytes - address % abi::kPageBytes, end - address);
    if (piece == abi::kPageBytes) {
      core_.bus.WriteRegister(abi::kRegNicMemoryClear, address - abi::kCoreMemory);
    } else {
      Store(address, std::vector<std::byte>(piece));
    }
    address += piece;
  }
  return Settle();
}

Result<std::uint32_t> LocalNicPlane::CreateKey(const KeyRequest& request) {
  const std::lock_guard lock(core_.mutex);
  SKERRY_RETURN_IF_ERROR(core_.nic_memory.Find(owner_, request.pointer, request.length));
  return control_.AddRegion(core_.nic_memory, request);
}

Result<const Allocation*> LocalNicPlane::FindRing(CoreAddress address, std::size_t size) {
  SKERRY_ASSIGN_OR_RETURN(const Allocation* found, core_.nic_memory.Find(owner_, address, size));
  if (found->doorbell_page == 0 || !IsMemory(address) || address % abi::kPageBytes != 0) {
    return Error(ErrorCode::kInvalidArgument,
                 "ring must start a page of the program's or the stream port's memory");
  }
  return found;
}

Result<std::uint32_t> LocalNicPlane::CreateCq(const CqRequest& request, CoreAddress ring) {
  const std::lock_guard lock(core_.mutex);
  SKERRY_RETURN_IF_ERROR(CheckRange("entries_log2", request.entries_log2, 0, abi::kMaxCqLog2));
  SKERRY_RETURN_IF_ERROR(CheckRange("first_index", request.first_index, 0, 0));
  const std::size_t size = sizeof(abi::Completion) << request.entries_log2;
  SKERRY_ASSIGN_OR_RETURN(const Allocation* home, FindRing(ring, size));
  SKERRY_ASSIGN_OR_RETURN(auto buffer, DmaBuffer::Over(core_.nic_memory, ring, size));
  return control_.AddCq(request, std::move(buffer), home->doorbell_page);
}

Result<std::uint32_t> LocalNicPlane::ReserveQpSlot(const QpShape& shape, CoreAddress send_ring,
                                                   CoreAddress receive_ring) {
  SKERRY_RETURN_IF_ERROR(CheckShape(shape));
  if (!IsConnection(shape.service) || shape.shared_receives) {
    return Error(ErrorCode::kUnsupported,
                 "service must be a connection with receives of its own, for a queue pair on the "
                 "NIC");
  }
  const std::lock_guard lock(core_.mutex);
  NicAllocations& memory = core_.nic_memory;
  SKERRY_ASSIGN_OR_RETURN(const Allocation* home, FindRing(send_ring, shape.send_ring_bytes()));
  SKERRY_RETURN_IF_ERROR(FindRing(receive_ring, shape.receive_ring_bytes()));
  QpRings rings;
  SKERRY_ASSIGN_OR_RETURN(rings.send, DmaBuffer::Over(memory, send_ring, shape.send_ring_bytes()));
  SKERRY_ASSIGN_OR_RETURN(rings.receive,
                          DmaBuffer::Over(memory, receive_ring, shape.receive_ring_bytes()));
  SKERRY_ASSIGN_OR_RETURN(rings.response, memory.PrivateRing(shape.response_ring_bytes()));
  return AddQpSlot(core_, owner_, home->doorbell_page, shape, std::move(rings));
}

Result<void> LocalNicPlane::StartProgram(const ProgramStart& start) {
  const std::lock_guard lock(core_.mutex);
  SKERRY_ASSIGN_OR_RETURN(const Allocation* home, core_.nic_memory.Find(owner_, NicUse::kProgram));
  SKERRY_RETURN_IF_ERROR(CheckRange("stack_limits", start.stack_limits.size(), 0, abi::kMaxCores));
  WriteLayout(core_.bus, abi::kRegProgramConfig,
              abi::ProgramConfig()
                  .set_code_bytes(start.code_bytes)
                  .set_watchdog_cycles(start.watchdog_cycles)
                  .set_memory_pages(home->bytes / abi::kPageBytes)
                  .set_owner_page(home->doorbell_page));
  std::uint32_t limit_register = abi::kRegProgramStackLimits;
  for (const CoreAddress limit : start.stack_limits) {
    core_.bus.WriteRegister(std::exchange(limit_register, limit_register + kWordBytes), limit);
  }
  core_.bus.WriteRegister(abi::kRegProgramRun, 1);
  return Settle();
}

Result<void> LocalNicPlane::StopProgram() {
  const std::lock_guard lock(core_.mutex);
  SKERRY_RETURN_IF_ERROR(core_.nic_memory.Find(owner_, NicUse::kProgram));
  core_.bus.WriteRegister(abi::kRegProgramRun, 0);
  return Settle();
}

Result<ProgramState> LocalNicPlane::QueryProgram() {
  const std::lock_guard lock(core_.mutex);
  SKERRY_RETURN_IF_ERROR(core_.nic_memory.Find(owner_, NicUse::kProgram));
  ProgramState state;
  SKERRY_ASSIGN_OR_RETURN(state.status, core_.registers.Read(abi::kRegProgramStatus));
  if (abi::ProgramStatus{{state.status}}.fault() != abi::ProgramFault::kNone) {
    state.fault_value = core_.bus.ReadRegister(abi::kRegProgramFaultValue);
    SKERRY_ASSIGN_OR_RETURN(state.fault_pc, core_.registers.Read(abi::kRegProgramFaultPc));
  }
  return state;
}

Result<void> LocalNicPlane::StartStream(const StreamStart& start) {
  const std::lock_guard lock(core_.mutex);
  SKERRY_ASSIGN_OR_RETURN(const Allocation* home, core_.nic_memory.Find(owner_, NicUse::kStream));
  SKERRY_RETURN_IF_ERROR(CheckRange("slot_log2", start.slot_log2, StreamLayout::kMinSlotLog2,
                                    StreamLayout::kMaxSlotLog2));
  const StreamLayout layout{start.slot_log2};
  SKERRY_RETURN_IF_ERROR(core_.nic_memory.Find(owner_, home->address, layout.bytes()));
  const auto place = [home](std::uint32_t offset) { return PageOf(home->address + offset); };
  WriteLayout(core_.bus, abi::kRegStreamConfig,
              abi::StreamConfig()
                  .set_qp(start.qp)
                  .set_send_cq(start.send_cq)
                  .set_receive_cq(start.receive_cq)
                  .set_owner_page(home->doorbell_page)
                  .set_slot_log2(start.slot_log2)
                  .set_send_ring(place(StreamLayout::kSendRing))
                  .set_send_completions(place(StreamLayout::kSendCompletions))
                  .set_receive_completions(place(StreamLayout::kReceiveCompletions))
                  .set_send_slots(place(StreamLayout::kSendSlots))
                  .set_receive_slots(place(layout.receive_slots()))
                  .set_key(start.key));
  core_.bus.WriteRegister(abi::kRegStreamRun, 1);
  return Settle();
}

}  // namespace skerry::internal
