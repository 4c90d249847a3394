#include "sim/wave/blocks.h"

#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <optional>
#include <string_view>
#include <system_error>

#include "sim/nic/engine.h"
#include "sim/nic/waveform.h"
#include "sim/wave/fst.h"

namespace skerry::sim {
namespace {

constexpr std::string_view kRoot = "nic";
constexpr std::string_view kInstancePrefix = ".u_";

// Verilator tells a design's names only to a waveform, so this writes an empty one.
Result<FstHierarchy> ReadDesign() {
  std::error_code ignored;
  std::string path = std::filesystem::temp_directory_path(ignored) / "skerry-design-XXXXXX";
  const int descriptor = mkstemp(path.data());
  std::optional<FstHierarchy> design;
  if (descriptor >= 0) {
    close(descriptor);
    if (const auto waveform = Waveform::Create({.path = path})) {
      const Engine engine(std::string(kRoot), std::nullopt, &(*waveform)->context());
      (void)(*waveform)->Close();
      design = ReadFstHierarchy(path);
    }
    unlink(path.c_str());
  }
  if (!design) {
    return Error(ErrorCode::kIo, "cannot write the temporary file " + path);
  }
  return *design;
}

// "nic.skerry_nic.u_net.u_receiver" is ".net.receiver". Empty outside the top module's instances.
std::string BlockOf(const FstHierarchy::Scope& scope) {
  const std::size_t first = scope.name.find(kInstancePrefix);
  std::string block = scope.is_module && first != std::string::npos ? scope.name.substr(first) : "";
  for (std::size_t at = 0; (at = block.find(kInstancePrefix, at)) != std::string::npos; ++at) {
    block.replace(at, kInstancePrefix.size(), ".");
  }
  return block;
}

// The top module's own signals, which lead from block to block.
std::vector<std::string> TopSignals(const FstHierarchy& design) {
  const auto depth = [](const std::string& name) { return std::ranges::count(name, '.'); };
  const auto clock = std::ranges::find_if(design.signals, [&](const FstHierarchy::Signal& signal) {
    return depth(signal.name) == 2 && signal.name.ends_with(".clk_i");
  });
  std::vector<std::string> found;
  if (clock == design.signals.end()) {
    return found;
  }
  const std::string top = clock->name.substr(0, clock->name.rfind('.') + 1);
  for (const FstHierarchy::Signal& signal : design.signals) {
    const std::string own = signal.name.substr(0, signal.name.find('.', top.size()));
    if (own.starts_with(top) && own.find(kInstancePrefix) == std::string::npos &&
        (found.empty() || found.back() != own)) {
      found.push_back(own);
    }
  }
  return found;
}

std::vector<std::string> Find(const FstHierarchy& design, const std::string& name) {
  if (name == "top") {
    return TopSignals(design);
  }
  std::vector<std::string> found;
  for (const FstHierarchy::Scope& scope : design.scopes) {
    const std::string block = BlockOf(scope);
    if (block.ends_with("." + name) || (!block.empty() && scope.name.ends_with("." + name))) {
      found.push_back(scope.name);
    }
  }
  return found;
}

std::string ListBlocks(const FstHierarchy& design) {
  std::string list = "top";
  for (const FstHierarchy::Scope& scope : design.scopes) {
    const std::string block = BlockOf(scope);
    if (!block.empty() && std::ranges::count(block, '.') <= 2) {
      list += ", " + block.substr(1);
    }
  }
  return list;
}

}  // namespace

Result<std::vector<std::string>> FindBlocks(const std::vector<std::string>& names) {
  std::vector<std::string> scopes;
  if (names.empty()) {
    return scopes;
  }
  SKERRY_ASSIGN_OR_RETURN(const FstHierarchy design, ReadDesign());
  for (const std::string& name : names) {
    const std::vector<std::string> found = Find(design, name);
    if (found.empty()) {
      return Error(ErrorCode::kInvalidArgument, "the waveform's block '" + name +
                                                    "' does not exist. There are " +
                                                    ListBlocks(design) + ", and those inside them");
    }
    for (const std::string& scope : found) {
      scopes.push_back(scope.substr(kRoot.size() + 1));
    }
  }
  return scopes;
}

}  // namespace skerry::sim
