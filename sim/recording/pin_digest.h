#pragma once

#include <cstdint>
#include <string>

#include "sim/nic/pins.h"
#include "sim/recording/records.h"

namespace skerry::sim::recording {

// Sums up what one NIC offers and takes in each cycle. Pins that mean nothing in that cycle are
// left out, so two designs agree for as long as their neighbours cannot tell them apart.
class PinDigest {
 public:
  // Without channels if nothing happens.
  PinsRecord Step(const Inputs& in, const Outputs& out);

 private:
  bool interrupt_ = false;
};

// Completes "skerry0 ...".
std::string DescribeDifference(const PinsRecord& recorded, const PinsRecord& replayed);

}  // namespace skerry::sim::recording
