#pragma once

#include <gtest/gtest.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>

#include "sim/fabric.h"
#include "tests/support/evidence.h"
#include "tests/support/must.h"
#include "tests/support/nic.h"
#include "tests/support/random.h"
#include "tests/support/wire.h"

namespace skerry::cosim {

// Entries of Device::addresses. The first two are always there.
enum AddressKind : std::uint32_t { kLinkLocal, kIpv4, kTaggedIpv4, kIpv6, kTaggedIpv6 };
inline constexpr std::array kAddressKinds = {kLinkLocal, kIpv4, kTaggedIpv4, kIpv6, kTaggedIpv6};

// What TwoNicsTest and ScriptedPeerTest share. Any test fails if an RTL assertion fires, a bus rule
// is broken, a NIC sends a malformed frame or strays outside mapped memory, or the fabric does not
// go idle in the end. A failure prints the seed, the last packets and the counters, and leaves
// Evidence.
class CosimFixture : public testing::Test {
 protected:
  explicit CosimFixture(int nics);
  ~CosimFixture() override;

  void TearDown() override;

  // The fabric powers up with these when it is first used.
  sim::FabricOptions& platform() { return platform_; }
  // Checks the fabric as the end of a test does, and discards it. Its sides must be gone already.
  void PowerDown();
  // Gives each NIC an address of every kind below. Call it before the fabric's first use.
  void GiveEveryKindOfAddress();
  // For a test that withdraws a mapping.
  void AllowDmaFaults() { allow_dma_faults_ = true; }

  sim::Fabric& fabric();
  Nic& nic(int index = 0);
  Wire& wire();
  // Its draws depend on platform().seed and the test's name alone.
  Random& random();
  Bytes RandomBytes(std::size_t size) { return random().Bytes(size); }

  Time Now() { return fabric().Now(); }
  void RunFor(Time duration) { fabric().RunFor(duration); }
  void Settle() { nic().Settle(); }

 private:
  struct Running;

  Running& running();
  void Explain();

  sim::FabricOptions platform_;
  Evidence evidence_;
  bool allow_dma_faults_ = false;
  bool explained_ = false;
  std::unique_ptr<Running> running_;
};

}  // namespace skerry::cosim
