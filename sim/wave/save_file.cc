#include "sim/wave/save_file.h"

#include <algorithm>
#include <array>
#include <filesystem>
#include <fstream>
#include <map>
#include <sstream>
#include <string_view>

#include "sim/wave/fst.h"
#include "sim/wave/pipeline.h"

namespace skerry::sim {
namespace {

using Signals = std::map<std::string_view, const FstHierarchy::Signal*>;

// GTKWave leaves it out when it saves.
constexpr std::string_view kOurMark = "[*] Written by Skerry, which replaces it until you save it";
constexpr std::string_view kTopModule = "skerry_nic";
constexpr Time kLeadBeforeMarker{200};

// Values of GTKWave's flags, which hold for the lines that follow them.
constexpr std::string_view kBinary = "@28";
constexpr std::string_view kHexadecimal = "@22";
constexpr std::string_view kDecimal = "@24";
constexpr std::string_view kByName = "@100000028";

// Numbers are shown as Wireshark and `skerry status` show them.
std::string_view FormatOf(const FstHierarchy::Signal& signal) {
  constexpr std::array<std::string_view, 9> kCounts = {
      "psn", "qp", "qpn", "target", "index", "units", "length", "size_o", "len_o"};
  if (signal.is_enum || signal.range.empty()) {
    return signal.is_enum ? kByName : kBinary;
  }
  return std::ranges::any_of(kCounts, [&](auto end) { return signal.name.ends_with(end); })
             ? kDecimal
             : kHexadecimal;
}

std::string Group(std::string_view title, bool open, const std::string& lines) {
  if (lines.empty()) {
    return "";
  }
  const std::string name = "\n-" + std::string(title) + "\n";
  return (open ? "@800200" : "@c00200") + name + lines + (open ? "@1000200" : "@1401200") + name;
}

// Signals that the waveform leaves out are left out here too.
std::string LinesOf(const Stage& stage, const std::string& nic, const Signals& signals) {
  std::string prefix = nic + ".";
  if (!stage.scope.empty()) {
    prefix += std::string(kTopModule) + "." + std::string(stage.scope) + ".";
  }
  std::ostringstream lines;
  std::istringstream names{std::string(stage.signals)};
  for (std::string name; names >> name;) {
    if (const auto found = signals.find(prefix + name); found != signals.end()) {
      const FstHierarchy::Signal& signal = *found->second;
      lines << FormatOf(signal) << "\n+{" << name << "} " << signal.name << signal.range << '\n';
    }
  }
  return lines.str();
}

bool IsSomebodyElses(const std::string& path) {
  std::error_code ignored;
  std::string first_line;
  return std::filesystem::is_other(path, ignored) ||
         (std::getline(std::ifstream(path), first_line) && first_line != kOurMark);
}

}  // namespace

std::string SaveFileOf(const std::string& wave_path) {
  constexpr std::string_view kEnding = ".fst";
  return wave_path.substr(0,
                          wave_path.size() - (wave_path.ends_with(kEnding) ? kEnding.size() : 0)) +
         ".gtkw";
}

Result<void> WriteSaveFile(const std::string& wave_path, const WaveView& view) {
  const std::string path = SaveFileOf(wave_path);
  if (IsSomebodyElses(path)) {
    return {};
  }
  const FstHierarchy hierarchy = ReadFstHierarchy(wave_path).value_or(FstHierarchy{});
  Signals signals;
  for (const FstHierarchy::Signal& signal : hierarchy.signals) {
    signals[signal.name] = &signal;
  }

  std::error_code ignored;
  const Time left = std::max(view.start, view.marker.value_or(Time{0}) - kLeadBeforeMarker);
  std::ofstream file(path);
  // With both names, GTKWave finds the waveform after the two have been moved together.
  file << kOurMark << "\n[dumpfile] \"" << std::filesystem::absolute(wave_path, ignored).string()
       << "\"\n[savefile] \"" << std::filesystem::absolute(path, ignored).string()
       << "\"\n[timestart] " << left.count() << "\n[size] 1600 1000\n*-6.0 "
       << view.marker.value_or(Time{-1}).count() << "\n[signals_width] 380\n";
  for (const std::string& nic : view.nics) {
    std::string stages;
    for (const Stage& stage : kPipeline) {
      stages += Group(stage.title, stage.open, LinesOf(stage, nic, signals));
    }
    file << Group(nic, nic == view.nics.front(), stages);
  }
  file.close();
  if (!file) {
    return Error(ErrorCode::kIo, "cannot write the save file " + path);
  }
  return {};
}

}  // namespace skerry::sim
