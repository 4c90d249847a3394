#include "sw/cli/traffic/algorithms.h"

#include <fmt/core.h>

#include <algorithm>

#include "sw/cli/base/errors.h"
#include "sw/cli/traffic/quantity.h"

namespace skerry::cli {
namespace {

// A shipped algorithm's name may be in any case, and a path may not.
std::string Normalised(const std::string& written) {
  const std::vector<std::string> shipped = CongestionControl::Shipped();
  const std::string lowered = Lowered(written);
  return lowered == "none" || std::ranges::count(shipped, lowered) > 0 ? lowered : written;
}

// What the user named is at fault, unless the device is.
Error AsInput(const Error& error) {
  return error.code() == ErrorCode::kDeviceFailure || error.code() == ErrorCode::kTimeout
             ? error
             : BadInput(error.message());
}

}  // namespace

Algorithms::Algorithms(Testbed& testbed) : testbed_(testbed) {
  for (int nic = 0; nic < testbed.fabric().nics(); ++nic) {
    nics_.emplace_back(testbed.node(nic).device);
  }
}

Result<Algorithms::Choice> Algorithms::Choose(const std::string& written) {
  const std::string name =
      Normalised(written.empty() ? testbed_.options().congestion_control : written);
  if (!slots_.contains(name)) {
    SKERRY_ASSIGN_OR_RETURN(slots_[name], Load(name));
    chosen_.insert(slots_[name]);
  }
  return Choice{name, slots_[name]};
}

Result<std::uint32_t> Algorithms::Load(const std::string& name) {
  SKERRY_ASSIGN_OR_RETURN(const CongestionState state, nics_.front().Query());
  if (name == "none") {
    return kNoSlot;
  }
  if (!state.has_core) {
    return BadInput(fmt::format("'{}' needs a congestion core, and these NICs have none", name));
  }
  if (name == Normalised(testbed_.options().congestion_control)) {
    return state.default_slot;
  }
  if (name == CongestionControl::Shipped().front()) {
    return kBuiltInSlot;
  }
  // Two files may hold variants of one name, so the slot is not left to the driver.
  std::uint32_t slot = 0;
  while (std::ranges::count(state.algorithms, slot, &Algorithm::slot) > 0) {
    ++slot;
  }
  if (slot == kUserSlots) {
    return BadInput(fmt::format("'{}' finds no room: a NIC has {} slots", name, kUserSlots));
  }
  for (CongestionControl& nic : nics_) {
    if (const Result<std::uint32_t> loaded = nic.Load(name, slot); !loaded) {
      return AsInput(loaded.error());
    }
  }
  return slot;
}

Result<void> Algorithms::Set(const std::vector<ParameterSetting>& settings) {
  SKERRY_ASSIGN_OR_RETURN(const CongestionState state, nics_.front().Query());
  std::map<std::uint32_t, std::vector<ParameterSetting>> by_slot;
  for (const ParameterSetting& setting : settings) {
    std::string known;
    bool found = false;
    for (const Algorithm& algorithm : state.algorithms) {
      const bool chosen = chosen_.contains(algorithm.slot);
      for (const AlgorithmParameter& parameter : algorithm.parameters) {
        known += chosen ? fmt::format("\n  {}.{}", algorithm.name, parameter.name) : "";
        if (setting.name == algorithm.name + '.' + parameter.name ||
            (chosen && setting.name == parameter.name)) {
          by_slot[algorithm.slot].push_back({parameter.name, setting.value});
          found = true;
        }
      }
    }
    if (!found) {
      return BadInput(fmt::format("--param: there is no parameter '{}'. There are{}", setting.name,
                                  known.empty() ? " none" : ':' + known));
    }
  }
  for (const auto& [slot, own] : by_slot) {
    for (CongestionControl& nic : nics_) {
      if (const Result<void> set = nic.SetParameters(slot, own); !set) {
        return AsInput({set.error().code(), "--param: " + set.error().message()});
      }
    }
  }
  return {};
}

// A callback that loops shows only once the watchdog has ended it. The core runs one at a time, so
// a command that changes nothing returns only after that.
Result<void> Algorithms::AwaitRunningCallbacks() {
  if (std::ranges::any_of(chosen_, [](std::uint32_t slot) { return slot < kUserSlots; })) {
    for (CongestionControl& nic : nics_) {
      SKERRY_RETURN_IF_ERROR(nic.SetParameters(kBuiltInSlot, {}));
    }
  }
  return {};
}

Result<Algorithms::Account> Algorithms::Read() {
  SKERRY_RETURN_IF_ERROR(AwaitRunningCallbacks());
  Account account;
  for (const std::uint32_t slot : chosen_) {
    const std::size_t first = account.counters.size();
    bool failed = false;
    for (int nic = 0; slot != kNoSlot && std::cmp_less(nic, nics_.size()); ++nic) {
      SKERRY_ASSIGN_OR_RETURN(const Algorithm algorithm, nics_[nic].Describe(slot));
      account.counters.resize(first + algorithm.counters.size());
      for (std::size_t i = 0; i < algorithm.counters.size(); ++i) {
        account.counters[first + i].first = algorithm.name + '.' + algorithm.counters[i].name;
        account.counters[first + i].second += algorithm.counters[i].value;
      }
      if (algorithm.fault && !std::exchange(failed, true)) {
        account.faults.push_back(fmt::format("{} failed on {}: {}", algorithm.name,
                                             testbed_.node(nic).name, *algorithm.fault));
      }
    }
  }
  return account;
}

}  // namespace skerry::cli
