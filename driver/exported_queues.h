#pragma once

#include <cstddef>
#include <cstdint>

// Queues as plain structs, for code that drives their rings by itself, such as a GPU's. They may be
// copied anywhere, and are valid while the objects that gave them live. docs/registers.md has the
// layouts of the rings, and docs/raw-queues.md the rules.
namespace skerry {

class MemoryRegion;

inline constexpr std::size_t kPlacementAlignment = 65536;

// Where a ring or a buffer is to be: in a region, at a multiple of kPlacementAlignment. The driver
// does not touch that memory, so it may be a GPU's. Without a region, the driver allocates whole
// pages of this process.
struct Placement {
  const MemoryRegion* region = nullptr;  // Read during the call only. The queue keeps it alive.
  std::size_t offset = 0;
};

// Ringing it is a 32-bit store of `word | (index & index_mask)`, after the writes to the ring.
struct ExportedDoorbell {
  // In a card's page of registers. Null where none is mapped, and only RingDoorbell reaches it.
  volatile std::uint32_t* address = nullptr;
  std::uint32_t word = 0;
  std::uint32_t index_mask = 0;
  std::uint32_t kind = 0;  // These two are the driver's.
  void* port = nullptr;
};

// Completion n is at `ring + n % entries`. It has landed once its phase is the inverse of
// `n / entries % 2`.
struct ExportedCompletionQueue {
  void* ring = nullptr;       // Of 32-byte `completion`.
  std::uint32_t entries = 0;  // A power of two.
  std::uint32_t next = 0;     // The first completion not yet taken.
  ExportedDoorbell consumed;  // Takes the first one not yet taken, and frees those before it.
};

// The send ring of a queue pair of any service. A descriptor's units are free again once it, or a
// later one, has completed.
struct ExportedSendQueue {
  void* ring = nullptr;     // Of 64-byte units.
  std::uint32_t units = 0;  // A power of two.
  std::uint32_t next = 0;   // Where the first descriptor goes. Completions give 16 bits of this.
  std::uint32_t qpn = 0;
  ExportedDoorbell posted;  // Takes the unit behind the last descriptor.
};

// Frame n lies in slot `n % completions.entries`, and completion n gives its length and its time.
// To free the frames before n, ring `completions.consumed` with n, and then `posted` with
// `n + completions.entries`.
struct ExportedReceiveQueue {
  void* buffer = nullptr;
  std::uint32_t slot_bytes = 0;
  ExportedCompletionQueue completions;
  ExportedDoorbell posted;
};

// These are for threads of the host, any number of them at once.
void RingDoorbell(const ExportedDoorbell& doorbell, std::uint32_t index);
// The pause between two polls, as in Bus::Pause. Simulated time passes only here.
bool PauseForDevice(const ExportedDoorbell& doorbell, std::int64_t timeout_ns);
// The clock of that time-out.
std::int64_t BusNanoseconds(const ExportedDoorbell& doorbell);
bool DeviceHasFailed(const ExportedDoorbell& doorbell);

}  // namespace skerry
