#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "driver/result.h"
#include "sim/identity.h"
#include "sim/options.h"
#include "sim/statistics.h"

// Recordings, which docs/recording.md describes.
namespace skerry::sim {

// A digest of the sources of the RTL in this program.
std::string RtlName();

struct RecordingInfo {
  std::uint32_t version = 0;  // Of the format.
  std::string rtl{};          // The RtlName of the program that made it.
  std::string title{};        // FabricOptions::title.
  std::uint64_t seed = 0;
  std::vector<NicIdentity> nics{};
  int outside_ports = 0;
  Time end{0};
  bool cut = false;                      // The run went on beyond `end`, but the file does not.
  std::optional<std::string> failure{};  // The assertion or bus rule that ended the run.
};

// Reads and checks a whole recording. Fails with kInvalidArgument and the file's name if it cannot
// be read, is corrupt, or is no recording.
Result<RecordingInfo> InspectRecording(const std::string& path);

struct ReplayOptions {
  std::string pcap_path{};  // Empty: no capture.
  WaveOptions wave{};
  std::vector<std::shared_ptr<Probe>> probes{};
  // Asked often. True ends the replay early, with its files complete.
  std::function<bool()> stop{};
};

// The first cycle in which a NIC's pins are not as they were recorded.
struct Difference {
  int nic = 0;
  std::uint64_t cycle = 0;  // Since power-up, idle ones too.
  Time time{0};
  std::string what{};
};

struct ReplayResult {
  RecordingInfo recording{};
  Time end{0};
  // The replay ends there: what was recorded afterwards answered another design.
  std::optional<Difference> difference{};
  std::optional<std::string> failure{};  // An assertion or a bus rule, in this run.
  Statistics statistics{};
};

// Runs a recorded fabric again, without its programs. Fails as InspectRecording does before it
// creates any file, as Fabric::Create does for its options, and with kIo if a file cannot be
// written whole.
Result<ReplayResult> Replay(const std::string& path, const ReplayOptions& options = {});

}  // namespace skerry::sim
