#pragma once

#include "sim/nic/cycle.h"
#include "sim/nic/pins.h"

namespace skerry::sim {

// The rules that can be judged at the pins: what is offered stays until it is taken, and bursts
// have the shape that a PCIe bridge accepts. The neighbours check the rules that need their queues.
class AxiChecker {
 public:
  // After the neighbours have set the cycle's inputs.
  void Check(Cycle& cycle);

 private:
  // What each channel offered in vain in the last cycle, if `valid`.
  AxiAddress aw_;
  AxiAddress ar_;
  DataBeat w_;
  DataBeat tx_;
  AxiResponse control_b_;
  AxiResponse control_r_;
};

}  // namespace skerry::sim
