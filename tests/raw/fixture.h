#pragma once

#include <gtest/gtest.h>

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "driver/skerry.h"
#include "sim/fabric.h"
#include "tests/support/must.h"

namespace skerry::raw_tests {

using namespace std::chrono_literals;
using cosim::Must;
using Bytes = std::vector<std::byte>;

inline constexpr std::uint16_t kExperimental = 0x88B5;  // An EtherType.
inline constexpr std::uint16_t kIpv4 = 0x0800;
inline constexpr std::uint16_t kIpv6 = 0x86DD;

struct FrameShape {
  MacAddress to{};
  std::uint16_t ethertype = kExperimental;
  std::optional<std::uint16_t> udp_port{};  // With kIpv4 or kIpv6.
  bool tagged = false;
  bool fragment = false;
  std::size_t size = 100;
  std::uint32_t serial = 0;  // Its other bytes depend on this.
};

Bytes MakeFrame(const FrameShape& shape);

// Whether the call failed with this code, and these words in its message.
template <typename Outcome>
testing::AssertionResult Refused(const Outcome& outcome, ErrorCode code, std::string_view words) {
  if (outcome.ok()) {
    return testing::AssertionFailure() << "it succeeded";
  }
  const Error& error = outcome.error();
  return error.code() == code && error.message().find(words) != std::string::npos
             ? testing::AssertionSuccess()
             : testing::AssertionFailure() << error.message();
}

// An open NIC with an active raw queue pair. A failure throws.
struct Host {
  static constexpr std::uint32_t kDepth = 8192;

  explicit Host(Device opened);

  // Copies it to `memory`, whose room is reused in turn.
  Sge Stage(const Bytes& frame);
  // Returns once it has left.
  void Send(const Bytes& frame);
  Completion Await();
  RawReceiveQueue Listen(const SteeringRule& rule,
                         const RawReceiveOptions& options = {.slots = 16});
  std::uint64_t Count(std::string_view counter) const { return Must(device.ReadCounter(counter)); }

  Device device;
  ProtectionDomain domain;
  MemoryRegion memory;
  CompletionQueue completions;
  QueuePair sender;
  std::size_t staged = 0;
};

// What arrives in that time.
std::vector<Bytes> Drain(RawReceiveQueue& queue, std::chrono::nanoseconds timeout = 10us);

// Two NICs cabled to each other, with address resolution.
class RawTest : public testing::Test {
 protected:
  explicit RawTest(const sim::FabricOptions& options = {});
  void TearDown() override;

  // The same, to bob unless it names another.
  Bytes Frame(FrameShape shape = {}) const;

  std::unique_ptr<sim::Fabric> fabric_;
  Host alice_;
  Host bob_;
};

}  // namespace skerry::raw_tests
