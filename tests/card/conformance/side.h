#pragma once

#include <gtest/gtest.h>

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "driver/skerry.h"
#include "tests/daemon/processes.h"
#include "tests/support/must.h"

namespace skerry::conformance {

using cosim::Must;
using daemon_test::kPatience;
using Bytes = std::vector<std::byte>;

inline constexpr std::size_t kPage = 4096;
inline constexpr std::byte kPoison{0xA5};
inline constexpr MemoryOptions kEveryRight{
    .remote_write = true, .remote_read = true, .remote_atomic = true, .bindable = true};

// None, one or two names. Fails unless the daemon has them.
Result<void> ChooseDevices(std::span<const std::string> names);
const std::string& AlicesDevice();
const std::string& BobsDevice();

// Other bytes at each call.
Bytes FreshBytes(std::size_t size);
// Writes some to `target`, and returns them.
Bytes Refill(std::span<std::byte> target);

// Whether `memory` has `expected` at `offset`, and kPoison everywhere else.
testing::AssertionResult HoldsOnly(std::span<const std::byte> memory,
                                   std::span<const std::byte> expected, std::size_t offset = 0);

// A client with one of everything. Its memory is a vector on the heap, and starts as kPoison.
struct Side {
  static constexpr std::size_t kBytes = 3 * kPage;

  explicit Side(const std::string& device_name);

  // What suits the device.
  ConnectionOptions options() const { return {.mtu = device.mtu()}; }

  void Poison();
  // Throws if none comes.
  Completion Await();
  // Posts to `qp`, and awaits a completion.
  Completion Run(const SendRequest& request);

  Device device;
  ProtectionDomain domain;
  Bytes memory;
  MemoryRegion region;
  CompletionQueue completions;
  QueuePair qp;
};

// Two sides with a reliable connection.
class ConnectedTest : public testing::Test {
 protected:
  ConnectedTest();

  // Gives each a new queue pair. Alice's has the default options but for the service.
  void Reconnect(const ConnectionOptions& options, const QueuePairOptions& bobs = {});
  // Whether a WRITE from Alice arrives. It overwrites the memory of both.
  testing::AssertionResult Works();

  Side alice_{AlicesDevice()};
  Side bob_{BobsDevice()};
};

}  // namespace skerry::conformance
