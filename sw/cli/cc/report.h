#pragma once

#include <span>
#include <string>

#include "driver/congestion.h"

namespace skerry::cli {

struct DeviceCongestion {
  std::string name;
  CongestionState state;  // With only the algorithms, parameters and counters that were asked for.
};

enum class CongestionView { kSlots, kParameters, kCounters, kPort };

void PrintCongestion(std::span<const DeviceCongestion> devices, CongestionView view);
void PrintCongestionAsJson(std::span<const DeviceCongestion> devices);

}  // namespace skerry::cli
