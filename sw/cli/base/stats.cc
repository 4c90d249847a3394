#include "sw/cli/base/stats.h"

#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <nlohmann/json.hpp>
#include <system_error>

#include "sim/identity.h"
#include "sw/cli/base/errors.h"

namespace skerry::cli {
namespace {

using Json = nlohmann::ordered_json;

Json ToJson(const std::optional<std::vector<Counter>>& counters) {
  if (!counters) {
    return nullptr;
  }
  Json object = Json::object();
  for (const Counter& counter : *counters) {
    object[std::string(counter.name)] = counter.value;
  }
  return object;
}

Json ToJson(const sim::Traffic& traffic) {
  return {{"frames", traffic.frames},
          {"bytes", traffic.bytes},
          {"first_ns", traffic.first.count()},
          {"last_ns", traffic.last.count()}};
}

Json ToJson(const sim::PortStatistics& port) {
  return {{"sent", ToJson(port.sent)},
          {"received", ToJson(port.received)},
          {"frames_lost", port.frames_lost},
          {"frames_corrupted", port.frames_corrupted},
          {"frames_duplicated", port.frames_duplicated},
          {"frames_delayed", port.frames_delayed},
          {"frames_overrun", port.frames_overrun}};
}

Json ToJson(const sim::SwitchPortStatistics& port) {
  return {{"frames_in", port.frames_in},
          {"frames_flooded", port.frames_flooded},
          {"frames_filtered", port.frames_filtered},
          {"frames_bad", port.frames_bad},
          {"pauses_received", port.pauses_received},
          {"frames_out", port.frames_out},
          {"frames_marked", port.frames_marked},
          {"frames_dropped", port.frames_dropped},
          {"drops",
           {{"port_full", port.drops.port_full},
            {"buffer_full", port.drops.buffer_full},
            {"headroom_full", port.drops.headroom_full}}},
          {"pauses_sent", port.pauses_sent},
          {"max_queued_bytes", port.max_queued_bytes},
          {"max_headroom_bytes", port.max_headroom_bytes}};
}

// "ports" has those of the stations, whichever switch they are on.
Json SwitchesToJson(const sim::Statistics& fabric) {
  Json all = {{"frames_marked", fabric.frames_marked},
              {"frames_dropped", fabric.frames_dropped},
              {"pause_frames", fabric.pause_frames}};
  for (const sim::SwitchStatistics& one : fabric.switches) {
    all["switches"][one.name] = {{"buffer_bytes", one.buffer_bytes},
                                 {"max_buffered_bytes", one.max_buffered_bytes}};
  }
  for (std::size_t index = 0; index < fabric.switch_ports.size(); ++index) {
    const sim::SwitchPortStatistics& port = fabric.switch_ports[index];
    const std::string& owner = fabric.switches[port.switch_index].name;
    if (index < fabric.nics.size() + fabric.outside_ports.size()) {
      all["ports"][port.name] = ToJson(port);
      all["ports"][port.name]["switch"] = owner;
    } else {
      all["switches"][owner]["trunks"][port.name] = ToJson(port);
    }
  }
  return all;
}

Json ToJson(const Stats& stats) {
  Json root = Json::object();
  if (!stats.error.empty()) {
    root["error"] = stats.error;
  }
  if (stats.simulated_time) {
    root["simulated_ns"] = stats.simulated_time->count();
  }
  root["nics"] = Json::object();
  for (std::size_t index = 0; index < stats.nics.size(); ++index) {
    const std::string& name = stats.nics[index].name;
    Json nic = {{"counters", ToJson(stats.nics[index].counters)}};
    if (stats.fabric && index < stats.fabric->nics.size()) {
      const sim::PortStatistics& port = stats.fabric->nics[index];
      nic["busy_ns"] = port.busy.count();
      nic["dma_faults"] = port.dma_faults;
      nic["link"] = ToJson(port);
    }
    root["nics"][name] = nic;
  }
  if (stats.fabric && !stats.fabric->switches.empty()) {
    root["switch"] = SwitchesToJson(*stats.fabric);
  }
  for (std::size_t index = 0; stats.fabric && index < stats.sockets.size(); ++index) {
    const std::string name = sim::OutsidePortName(static_cast<int>(index));
    root["outside"][name] = {{"socket", stats.sockets[index].path},
                             {"counters", ToJson(stats.sockets[index].counters)},
                             {"link", ToJson(stats.fabric->outside_ports[index])}};
  }
  return root;
}

// Returns the error number, or zero.
int WriteFile(const std::string& path, const std::string& text) {
  std::FILE* file = std::fopen(path.c_str(), "we");
  if (file == nullptr) {
    return errno;
  }
  const int error = std::fwrite(text.data(), 1, text.size(), file) == text.size() ? 0 : errno;
  return std::fclose(file) == 0 ? error : errno;
}

}  // namespace

Result<void> CreateStatsFile(const std::string& path) {
  // A pipe's reader would take the first closing for the end.
  std::error_code ignored;
  const int error = std::filesystem::is_fifo(path, ignored) ? 0 : WriteFile(path, "");
  return error == 0 ? Result<void>() : BadInput(Cannot("create", path, error));
}

Result<void> WriteStats(const std::string& path, const Stats& stats) {
  // The error may quote a file name that is not UTF-8.
  const int error =
      WriteFile(path, ToJson(stats).dump(2, ' ', false, Json::error_handler_t::replace) + '\n');
  return error == 0 ? Result<void>() : Failed(Cannot("write", path, error));
}

}  // namespace skerry::cli
