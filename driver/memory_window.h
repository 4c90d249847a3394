#pragma once

#include <cstddef>
#include <memory>

#include "driver/memory.h"
#include "driver/result.h"
#include "driver/types.h"
#include "driver/work.h"

namespace skerry {

enum class WindowType {
  k1,  // Serves every queue pair of its domain. A bind replaces the last one.
  k2,  // Serves the queue pair that bound it, and must be invalidated before the next bind.
};

// A remote key for part of a bindable region, granted and revoked by requests on a connection's
// send queue: Opcode::kBind, kInvalidate and kSendWithInvalidate. Destruction revokes it and waits
// for DMA in flight.
class MemoryWindow {
 public:
  // It starts unbound. Fails with kTableFull when no key is free.
  static Result<MemoryWindow> Create(ProtectionDomain& domain, WindowType type);

  MemoryWindow(MemoryWindow&&) noexcept;
  MemoryWindow& operator=(MemoryWindow&&) noexcept;
  ~MemoryWindow();

  // Does now what destruction does, and reports how it went.
  Result<void> Close();

  WindowType type() const { return type_; }
  // The key of the latest NextBinding, or else the one that it was created with.
  RemoteKey rkey() const { return key_; }

  // Moves on to a new key, which works once a kBind with this binding has run. The NIC checks the
  // bounds and rights then.
  Binding NextBinding(const MemoryRegion& region, std::size_t offset, std::size_t length,
                      const WindowOptions& options);

 private:
  MemoryWindow(std::shared_ptr<internal::Domain> domain, WindowType type, RemoteKey key);

  std::shared_ptr<internal::Domain> domain_;  // Null once closed or moved from.
  WindowType type_{};
  RemoteKey key_{};
};

}  // namespace skerry
