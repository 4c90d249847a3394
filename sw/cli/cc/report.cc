#include "sw/cli/cc/report.h"

#include <nlohmann/json.hpp>
#include <vector>

#include "sw/cli/base/output.h"
#include "sw/cli/cc/settings.h"

namespace skerry::cli {
namespace {

using Json = nlohmann::ordered_json;
using std::to_string;

constexpr const char* kNoCore =
    "it has no congestion core, so its queue pairs keep their configured rate";

void PrintParameters(const std::vector<AlgorithmParameter>& parameters) {
  std::vector<TableRow> rows = {{"NAME", "VALUE", "DEFAULT", "RANGE", "MEANING"}};
  for (const auto& [name, description, value, default_value, least, most] : parameters) {
    rows.push_back({name, to_string(value), to_string(default_value),
                    fmt::format("{} to {}", least, most), description});
  }
  PrintTable(rows);
}

void PrintCounters(const std::vector<AlgorithmCounter>& counters) {
  std::vector<TableRow> rows = {{"NAME", "COUNT", "MEANING"}};
  for (const auto& [name, description, value] : counters) {
    rows.push_back({name, to_string(value), description});
  }
  PrintTable(rows);
}

void PrintSlots(const DeviceCongestion& device) {
  std::string governor = "no algorithm";
  std::vector<TableRow> rows = {{"SLOT", "NAME", "STATE", "DESCRIPTION"}};
  for (const Algorithm& algorithm : device.state.algorithms) {
    rows.push_back({to_string(algorithm.slot), algorithm.name,
                    algorithm.fault ? "stopped" : "running", algorithm.description});
    if (algorithm.slot == device.state.default_slot) {
      governor = fmt::format("{}, in slot {}", algorithm.name, algorithm.slot);
    }
  }
  PrintLine(stdout, "{}: new connections get {}", device.name, governor);
  PrintTable(rows);
}

void PrintDevice(const DeviceCongestion& device, CongestionView view) {
  if (view == CongestionView::kPort) {
    PrintLine(stdout, "{}:", device.name);
    return PrintParameters(ParametersOf(device.state.port));
  }
  if (!device.state.has_core) {
    return PrintLine(stdout, "{}: {}", device.name, kNoCore);
  }
  if (view == CongestionView::kSlots) {
    PrintSlots(device);
  }
  for (const Algorithm& algorithm : device.state.algorithms) {
    if (view != CongestionView::kSlots) {
      PrintLine(stdout, "{}: {}, in slot {}", device.name, algorithm.name, algorithm.slot);
      view == CongestionView::kCounters ? PrintCounters(algorithm.counters)
                                        : PrintParameters(algorithm.parameters);
    }
    if (algorithm.fault) {
      PrintLine(stdout, "  {} was stopped: {}. Its flows {}.", algorithm.name, *algorithm.fault,
                algorithm.slot == kBuiltInSlot ? "keep their configured rate"
                                               : "run the built-in algorithm");
    }
  }
}

Json Describe(const Algorithm& algorithm) {
  Json object = {{"slot", algorithm.slot},
                 {"name", algorithm.name},
                 {"description", algorithm.description},
                 {"fault", algorithm.fault ? Json(*algorithm.fault) : Json(nullptr)},
                 {"parameters", Json::object()},
                 {"counters", Json::object()}};
  for (const auto& [name, description, value, default_value, least, most] : algorithm.parameters) {
    object["parameters"][name] = {{"value", value},
                                  {"default", default_value},
                                  {"min", least},
                                  {"max", most},
                                  {"description", description}};
  }
  for (const AlgorithmCounter& counter : algorithm.counters) {
    object["counters"][counter.name] = counter.value;
  }
  return object;
}

Json Describe(const DeviceCongestion& device) {
  const CongestionState& state = device.state;
  Json object = {
      {"name", device.name},
      {"has_core", state.has_core},
      {"default_slot", state.default_slot != kNoSlot ? Json(state.default_slot) : Json(nullptr)},
      {"port", Json::object()},
      {"algorithms", Json::array()}};
  for (const AlgorithmParameter& setting : ParametersOf(state.port)) {
    object["port"][setting.name] = setting.value;
  }
  for (const Algorithm& algorithm : state.algorithms) {
    object["algorithms"].push_back(Describe(algorithm));
  }
  return object;
}

}  // namespace

void PrintCongestion(std::span<const DeviceCongestion> devices, CongestionView view) {
  for (const DeviceCongestion& device : devices) {
    PrintDevice(device, view);
  }
}

void PrintCongestionAsJson(std::span<const DeviceCongestion> devices) {
  Json root = {{"devices", Json::array()}};
  for (const DeviceCongestion& device : devices) {
    root["devices"].push_back(Describe(device));
  }
  PrintLine(stdout, "{}", root.dump(-1, ' ', false, Json::error_handler_t::replace));
}

}  // namespace skerry::cli
