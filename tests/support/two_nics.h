#pragma once

#include "tests/support/cosim_fixture.h"
#include "tests/support/side.h"

namespace skerry::cosim {

struct Pair {
  Side alice;  // On NIC 0.
  Side bob;    // On NIC 1.
};

// Two NICs cabled to each other.
class TwoNicsTest : public CosimFixture {
 protected:
  TwoNicsTest() : CosimFixture(2) {}

  Pair Connect(const SideOptions& both = {}) { return Connect(both, both); }
  Pair Connect(const SideOptions& alice, const SideOptions& bob) {
    Pair pair{Side(nic(0), alice), Side(nic(1), bob)};
    pair.alice.ConnectTo(pair.bob.qp().endpoint());
    pair.bob.ConnectTo(pair.alice.qp().endpoint());
    return pair;
  }
};

}  // namespace skerry::cosim
