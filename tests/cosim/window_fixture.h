#pragma once

#include <cstddef>

#include "tests/support/matchers.h"
#include "tests/support/transfer.h"
#include "tests/support/two_nics.h"

namespace skerry::cosim {

// Bob owns the windows, and Alice reaches through them.
class WindowFixture : public TwoNicsTest {
 protected:
  static constexpr WindowOptions kOpen = {
      .remote_write = true, .remote_read = true, .remote_atomic = true};
  static constexpr SideOptions kSmall = {.depth = 16, .memory_bytes = 32 << 10};
  static constexpr std::size_t kStart = 16 << 10;  // In Bob's memory, beyond what transfers reach.
  static constexpr std::size_t kLength = 3000;

  MemoryWindow NewWindow(WindowType type) {
    return Must(MemoryWindow::Create(nic(1).domain(), type));
  }

  static RemoteBuffer Bind(Side& bob, const Binding& binding) {
    const auto id = bob.PostBind(binding);
    EXPECT_THAT(bob.AwaitSendCompletion(), CompletedOk({.id = id, .opcode = Opcode::kBind}));
    return binding.remote();
  }

  static RemoteBuffer Bind(Side& bob, MemoryWindow& window, const WindowOptions& options = kOpen) {
    return Bind(bob, window.NextBinding(bob.region(), kStart, kLength, options));
  }

  // How an access of eight bytes ends.
  static CompletionStatus Try(Side& alice, RemoteAddress target, Opcode opcode = Opcode::kWrite) {
    alice.Post({.opcode = opcode, .local = alice.region().Slice(0, 8), .remote = target});
    return alice.AwaitSendCompletion().value().status;
  }
};

}  // namespace skerry::cosim
