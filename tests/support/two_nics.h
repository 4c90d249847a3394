#pragma once

#include <utility>

#include "tests/support/cosim_fixture.h"
#include "tests/support/side.h"

namespace skerry::cosim {

struct Pair {
  Side alice;  // On NIC 0.
  Side bob;    // On NIC 1, unless they are looped.
};

// Two NICs cabled to each other.
class TwoNicsTest : public CosimFixture {
 protected:
  TwoNicsTest() : CosimFixture(2) {}

  Pair Connect(const SideOptions& both = {}) { return Connect(both, both); }
  Pair Connect(const SideOptions& alice, const SideOptions& bob) {
    return Join(Side(nic(0), alice), Side(nic(1), bob));
  }
  // Both on NIC 0. The wire sees nothing of them.
  Pair Loop(const SideOptions& both = {}) { return Join(Side(nic(0), both), Side(nic(0), both)); }

  static Pair Join(Side alice, Side bob) {
    alice.ConnectTo(bob.endpoint());
    bob.ConnectTo(alice.endpoint());
    return {std::move(alice), std::move(bob)};
  }
};

}  // namespace skerry::cosim
