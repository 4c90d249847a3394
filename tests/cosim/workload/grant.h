#pragma once

#include <cstddef>
#include <optional>

#include "tests/cosim/workload/traffic.h"

namespace skerry::cosim {

// A memory window on the start of a side's memory. Its owner binds and invalidates it, and the peer
// uses and invalidates it, each only when the other cannot be hurt.
class Grant {
 public:
  // It stays within the first `bytes`.
  Grant(Side& owner, WindowType type, std::size_t bytes);

  // The owner's next bind or invalidation, if one is safe now.
  std::optional<SendRequest> Edit();
  // The key for a SEND with invalidate, if one is possible now. READs before it need a fence.
  std::optional<RemoteKey> Revoke();
  // Either of the above has completed at the owner.
  void Changed() { state_ = state_ == State::kBinding ? State::kBound : State::kFree; }

  // The peer's way to these bytes, if it is bound over them. Release follows once the access is
  // done.
  std::optional<RemoteAddress> Use(const Piece& piece);
  void Release() { --users_; }

  bool is_binding() const { return state_ == State::kBinding; }
  // Whoever is using it. No edit or use may follow.
  void Destroy();

 private:
  enum class State { kFree, kBinding, kBound, kRevoking };

  Side& owner_;
  MemoryWindow window_;
  std::size_t bytes_;
  State state_ = State::kFree;
  Binding binding_;
  std::size_t offset_ = 0;
  int users_ = 0;
};

}  // namespace skerry::cosim
