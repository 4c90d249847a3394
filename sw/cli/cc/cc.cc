#include "sw/cli/cc/cc.h"

#include <algorithm>
#include <span>
#include <utility>

#include "driver/congestion.h"
#include "driver/congestion/plane.h"
#include "driver/congestion/shipped.h"
#include "driver/remote/remote_control_plane.h"
#include "driver/remote/socket.h"
#include "sw/cli/base/errors.h"
#include "sw/cli/base/output.h"
#include "sw/cli/cc/report.h"
#include "sw/cli/cc/settings.h"

namespace skerry::cli {
namespace {

using Action = CcOptions::Action;
using Words = std::span<const std::string>;

// What the words ask for.
struct Order {
  std::string algorithm;  // Its name, slot or file. Empty: all, or for `set` the default one.
  std::vector<std::string> names;  // Of parameters or counters. Empty: all.
  std::vector<ParameterSetting> settings;
};

struct Nic {
  std::string name;
  CongestionControl control;
  CongestionState state{};              // Before the command.
  std::optional<std::uint32_t> slot{};  // That the order is about.
};

Result<Order> ParseOrder(const CcOptions& options) {
  const Action action = options.action;
  if (options.slot && action != Action::kLoad && action != Action::kUse) {
    return BadInput("--slot goes only with load and use");
  }
  if (options.clear && action != Action::kCounters) {
    return BadInput("--clear goes only with counters");
  }
  Order order;
  Words words = options.words;
  const bool names_none =
      action == Action::kList || action == Action::kPort ||
      (action == Action::kSet && !words.empty() && words.front().find('=') != std::string::npos);
  if (!words.empty() && !names_none) {
    order.algorithm = words.front();
    words = words.subspan(1);
  }
  if (action == Action::kSet || action == Action::kPort) {
    SKERRY_ASSIGN_OR_RETURN(order.settings, ParseSettings(words));
    if (action == Action::kSet && order.settings.empty()) {
      return BadInput("set needs NAME=VALUE");
    }
  } else if (action == Action::kGet || action == Action::kCounters) {
    order.names.assign(words.begin(), words.end());
  } else if (!words.empty()) {
    return BadInput(fmt::format("'{}' is one argument too many", words.front()));
  } else if (action != Action::kList && order.algorithm.empty()) {
    return BadInput("the algorithm is missing");
  }
  return order;
}

Result<std::vector<Nic>> OpenNics(const CcOptions& options) {
  const std::string socket = options.socket.empty() ? remote::SocketPath() : options.socket;
  const auto daemon = remote::Connection::Open(socket);
  if (!daemon) {
    const bool absent = daemon.error().code() == ErrorCode::kNotFound;
    return Failed(daemon.error().message() + (absent ? "; 'skerry serve' starts one" : ""));
  }
  SKERRY_ASSIGN_OR_RETURN(const auto listings, (*daemon)->Ask(remote::call::kList));
  std::vector<Nic> nics;
  std::string names;
  for (const DeviceListing& listing : listings) {
    names += (names.empty() ? ", only " : ", ") + listing.name;
    if (options.device.empty() || options.device == listing.name) {
      SKERRY_ASSIGN_OR_RETURN(auto plane, remote::RemoteControlPlane::Open(socket, listing.name));
      Nic& nic = nics.emplace_back(Nic{listing.name, CongestionControl(Device(std::move(plane)))});
      SKERRY_ASSIGN_OR_RETURN(nic.state, nic.control.Query());
    }
  }
  if (nics.empty()) {
    return BadInput(fmt::format("the daemon has no device '{}'{}", options.device, names));
  }
  return nics;
}

// Of the loaded algorithm that `word` names, by its slot or its name.
Result<std::uint32_t> FindSlot(const CongestionState& state, const std::string& word) {
  std::vector<std::uint32_t> slots;
  std::string loaded;
  for (const Algorithm& algorithm : state.algorithms) {
    if (word == std::to_string(algorithm.slot)) {
      return algorithm.slot;
    }
    if (word.empty() ? algorithm.slot == state.default_slot : word == algorithm.name) {
      slots.push_back(algorithm.slot);
    }
    loaded += fmt::format(", {} in slot {}", algorithm.name, algorithm.slot);
  }
  if (slots.size() == 1) {
    return slots.front();
  }
  if (!slots.empty()) {
    return BadInput(
        fmt::format("{} is in slots {} and {}: name the slot", word, slots[0], slots[1]));
  }
  if (!state.has_core) {
    return Failed("it has no congestion core, so its queue pairs keep their configured rate");
  }
  return Error(ErrorCode::kNotFound,
               word.empty() ? "new connections get no algorithm, so name one"
                            : fmt::format("'{}' is not loaded, only{}", word, loaded.substr(1)));
}

template <typename Entry>
Result<void> KeepOnly(const std::vector<std::string>& names, const Algorithm& algorithm,
                      std::vector<Entry>& entries, const char* kind) {
  std::vector<Entry> kept;
  for (const std::string& name : names) {
    SKERRY_ASSIGN_OR_RETURN(const std::size_t index,
                            internal::FindNamed(algorithm, entries, kind, name));
    kept.push_back(entries[index]);
  }
  if (!names.empty()) {
    entries = std::move(kept);
  }
  return {};
}

Result<CongestionState> Narrow(CongestionState state, const Nic& nic, Action action,
                               const std::vector<std::string>& names) {
  std::erase_if(state.algorithms, [&nic](const Algorithm& algorithm) {
    return algorithm.slot != nic.slot.value_or(algorithm.slot);
  });
  for (Algorithm& algorithm : state.algorithms) {
    SKERRY_RETURN_IF_ERROR(action == Action::kCounters
                               ? KeepOnly(names, algorithm, algorithm.counters, "counter")
                               : KeepOnly(names, algorithm, algorithm.parameters, "parameter"));
  }
  return state;
}

// Finds what it can before any device is changed.
Result<void> Prepare(Nic& nic, const CcOptions& options, const Order& order) {
  const Action action = options.action;
  if (action == Action::kUse && !options.slot) {
    const Result<std::uint32_t> slot = FindSlot(nic.state, order.algorithm);
    if (slot) {
      nic.slot = *slot;
    } else if (slot.error().code() == ErrorCode::kInvalidArgument) {
      return slot.error();
    }
  } else if (action == Action::kSet ||
             (action != Action::kLoad && action != Action::kUse && !order.algorithm.empty())) {
    SKERRY_ASSIGN_OR_RETURN(nic.slot, FindSlot(nic.state, order.algorithm));
    SKERRY_RETURN_IF_ERROR(Narrow(nic.state, nic, action, order.names));
  }
  return {};
}

Result<void> Use(Nic& nic, const std::string& algorithm, std::optional<std::uint32_t> slot) {
  if (algorithm == internal::kNoAlgorithmName) {
    return nic.control.SetDefault(kNoSlot);
  }
  if (!nic.slot) {
    SKERRY_ASSIGN_OR_RETURN(nic.slot, nic.control.Load(algorithm, slot));
  }
  return nic.control.SetDefault(nic.slot.value_or(kNoSlot));
}

// Gives what is to be shown.
Result<CongestionState> CarryOut(Nic& nic, const CcOptions& options, const Order& order) {
  CongestionControl& control = nic.control;
  switch (options.action) {
    case Action::kList:
    case Action::kGet:
      return Narrow(nic.state, nic, options.action, order.names);
    case Action::kCounters:
      for (const Algorithm& algorithm : nic.state.algorithms) {
        // One that was stopped cannot, and keeps them as evidence.
        if (options.clear && !algorithm.fault &&
            algorithm.slot == nic.slot.value_or(algorithm.slot)) {
          SKERRY_RETURN_IF_ERROR(control.ClearCounters(algorithm.slot));
        }
      }
      return Narrow(nic.state, nic, options.action, order.names);
    case Action::kLoad: {
      SKERRY_ASSIGN_OR_RETURN(nic.slot, control.Load(order.algorithm, options.slot));
      break;
    }
    case Action::kUse:
      SKERRY_RETURN_IF_ERROR(Use(nic, order.algorithm, options.slot));
      break;
    case Action::kUnload:
      SKERRY_RETURN_IF_ERROR(control.Unload(nic.slot.value_or(kNoSlot)));
      break;
    case Action::kSet: {
      SKERRY_RETURN_IF_ERROR(control.SetParameters(nic.slot.value_or(kNoSlot), order.settings));
      std::vector<std::string> names(order.settings.size());
      std::ranges::transform(order.settings, names.begin(), &ParameterSetting::name);
      SKERRY_ASSIGN_OR_RETURN(CongestionState state, control.Query());
      return Narrow(std::move(state), nic, options.action, names);
    }
    case Action::kPort: {
      SKERRY_ASSIGN_OR_RETURN(const PortOptions port, WithSettings(nic.state.port, order.settings));
      SKERRY_RETURN_IF_ERROR(order.settings.empty() ? Result<void>() : control.SetPort(port));
    }
  }
  return control.Query();
}

// All that a user can get wrong is bad input.
Error Blame(const Nic& nic, const Error& error, const std::string& remark = {}) {
  const std::string message = fmt::format("{}: {}{}", nic.name, error.message(), remark);
  const ErrorCode code = error.code();
  return code == ErrorCode::kInvalidArgument || code == ErrorCode::kNotFound ||
                 code == ErrorCode::kIo
             ? BadInput(message)
             : Failed(message);
}

CongestionView ViewOf(Action action) {
  switch (action) {
    case Action::kGet:
    case Action::kSet:
      return CongestionView::kParameters;
    case Action::kCounters:
      return CongestionView::kCounters;
    case Action::kPort:
      return CongestionView::kPort;
    default:
      return CongestionView::kSlots;
  }
}

void Advise(const std::vector<Nic>& nics, const CcOptions& options) {
  const Nic& first = nics.front();
  const bool loaded = options.action == Action::kLoad;
  if ((loaded || options.action == Action::kUse) &&
      std::ranges::count(nics, first.slot, &Nic::slot) != std::ssize(nics)) {
    PrintLine(stderr,
              "skerry: the devices have it in different slots, so connections between them will "
              "not agree on it; see --slot");
  } else if (loaded && !options.json && first.slot && first.slot != first.state.default_slot) {
    PrintLine(stdout, "'skerry cc use {}' gives it to new connections.", *first.slot);
  }
}

}  // namespace

Result<void> ControlCongestion(const CcOptions& options) {
  SKERRY_ASSIGN_OR_RETURN(const Order order, ParseOrder(options));
  SKERRY_ASSIGN_OR_RETURN(std::vector<Nic> nics, OpenNics(options));
  for (Nic& nic : nics) {
    if (const Result<void> prepared = Prepare(nic, options, order); !prepared) {
      return Blame(nic, prepared.error());
    }
  }
  std::vector<DeviceCongestion> devices;
  for (Nic& nic : nics) {
    Result<CongestionState> state = CarryOut(nic, options, order);
    if (!state) {
      return Blame(nic, state.error(),
                   devices.empty() ? "" : "; the devices before it have taken the command");
    }
    devices.push_back({nic.name, std::move(*state)});
  }
  options.json ? PrintCongestionAsJson(devices) : PrintCongestion(devices, ViewOf(options.action));
  Advise(nics, options);
  return {};
}

}  // namespace skerry::cli
