#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "driver/internal/control_plane.h"
#include "driver/result.h"
#include "hw/abi/abi.h"

namespace skerry::internal {

// As a core sees it.
using CoreAddress = std::uint32_t;

struct NicInfo {
  std::uint32_t cores = 0;
  std::uint32_t code_bytes = 0;
  std::uint32_t memory_bytes = 0;
};

// A device has one program and one stream port. Whoever has the memory of either has that too, with
// a doorbell page of its own, which rings the queues that lie in that memory.
enum class NicUse : std::uint8_t { kBuffer, kProgram, kStream };

struct ProgramStart {
  std::uint32_t code_bytes = 0;
  std::uint32_t watchdog_cycles = 0;
  std::vector<CoreAddress> stack_limits;  // One for each core.
};

struct ProgramState {
  std::uint32_t status = 0;  // An abi::ProgramStatus.
  CoreAddress fault_pc = 0;
  std::uint32_t fault_value = 0;
};

struct StreamStart {
  std::uint32_t slot_log2 = 0;
  std::uint32_t qp = 0;
  std::uint32_t send_cq = 0;
  std::uint32_t receive_cq = 0;
  std::uint32_t key = 0;
};

// Where things lie in the stream port's memory.
struct StreamLayout {
  static constexpr std::uint32_t kSendRing = 0;
  static constexpr std::uint32_t kReceiveRing = abi::kPageBytes;
  static constexpr std::uint32_t kSendCompletions = 2 * abi::kPageBytes;
  static constexpr std::uint32_t kReceiveCompletions = 3 * abi::kPageBytes;
  static constexpr std::uint32_t kSendSlots = 4 * abi::kPageBytes;
  static constexpr std::uint32_t kMinSlotLog2 = 8;  // So that the slots of each way fill pages.
  static constexpr std::uint32_t kMaxSlotLog2 = 20;

  std::uint32_t receive_slots() const { return kSendSlots + (abi::kStreamSlots << slot_log2); }
  std::uint32_t bytes() const { return receive_slots() + (abi::kStreamSlots << slot_log2); }

  std::uint32_t slot_log2 = 0;
};

// The part of a control plane that deals with the cores and the memory on the NIC. Every call is
// thread-safe, and reaches only what this owner has allocated.
class NicPlane {
 public:
  static constexpr std::uint32_t kMaxTransferBytes = 4096;

  NicPlane() = default;
  NicPlane(const NicPlane&) = delete;
  NicPlane& operator=(const NicPlane&) = delete;
  virtual ~NicPlane() = default;

  virtual Result<NicInfo> Info() = 0;

  // Whole pages, zeroed. A program's begin at abi::kCoreMemory.
  virtual Result<CoreAddress> Allocate(NicUse use, std::uint64_t bytes) = 0;
  // Stops the program or the stream port at once. The pages stay taken while a queue or a region
  // lies in them.
  virtual Result<void> Free(CoreAddress address) = 0;

  // These reach memory at any alignment. In whole words, and for the program's owner, they also
  // reach the event view, the cores' registers and the code.
  virtual Result<void> Write(CoreAddress address, const std::vector<std::byte>& bytes) = 0;
  virtual Result<std::vector<std::byte>> Read(CoreAddress address, std::uint32_t size) = 0;
  virtual Result<void> Clear(CoreAddress address, std::uint32_t size) = 0;

  // As in ControlPlane, which also destroys what they make. The key's `pointer` is a CoreAddress,
  // of memory or in the event view. Rings must be zeroed, and their indices start at 0.
  virtual Result<std::uint32_t> CreateKey(const KeyRequest& request) = 0;
  virtual Result<std::uint32_t> CreateCq(const CqRequest& request, CoreAddress ring) = 0;
  virtual Result<std::uint32_t> ReserveQpSlot(const QpShape& shape, CoreAddress send_ring,
                                              CoreAddress receive_ring) = 0;

  virtual Result<void> StartProgram(const ProgramStart& start) = 0;
  virtual Result<void> StopProgram() = 0;
  virtual Result<ProgramState> QueryProgram() = 0;

  virtual Result<void> StartStream(const StreamStart& start) = 0;
};

}  // namespace skerry::internal
