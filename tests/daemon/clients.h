#pragma once

#include <gtest/gtest.h>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string_view>

#include "driver/remote/connection.h"
#include "driver/remote/shared_pages.h"
#include "driver/skerry.h"
#include "tests/daemon/processes.h"
#include "tests/support/must.h"

namespace skerry::daemon_test {

using cosim::Must;

// A client of the public driver, with one of everything.
struct Host {
  explicit Host(std::string_view name, std::size_t bytes = 4096);

  // A WRITE of all its memory to the start of the peer's.
  SendRequest WriteTo(const RemoteBuffer& peer) const;
  Completion AwaitCompletion();

  Device device;
  ProtectionDomain domain;
  MemoryRegion memory;
  CompletionQueue completions;
  QueuePair qp;
};

// Two connected clients, one on each NIC.
struct Pair {
  explicit Pair(const ConnectionOptions& options = {});

  // Whether fresh bytes arrive, both ways.
  testing::AssertionResult Works();

  Host alice{"skerry0"};
  Host bob{"skerry1"};
  std::uint8_t round = 0;
};

// A client that speaks the protocol itself, and so can say what the driver never would.
struct RawClient {
  explicit RawClient(const std::string& device);

  remote::DoorbellPage& page() const {
    return *reinterpret_cast<remote::DoorbellPage*>(doorbells.bytes().data());
  }
  void Ring(std::uint32_t kind, std::uint32_t word);
  // Whether the daemon ends the session.
  bool IsDropped() const;

  std::unique_ptr<remote::Connection> connection;
  std::vector<remote::Descriptor> files;  // As call::kOpen gives them.
  remote::UninheritedMemory doorbells;
};

class DaemonTest : public testing::Test {
 protected:
  Daemon daemon_;
};

}  // namespace skerry::daemon_test
