#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "driver/result.h"
#include "sim/base/picos.h"
#include "sim/events.h"
#include "sim/identity.h"
#include "sim/link/capture.h"
#include "sim/nic/cycle.h"
#include "sim/nic/waveform.h"
#include "sim/options.h"
#include "sim/probe.h"
#include "sim/recording/file.h"
#include "sim/recording/pin_digest.h"
#include "sim/recording/recorder.h"
#include "sim/setup/topology.h"
#include "sim/statistics.h"
#include "sim/wave/trigger.h"

namespace skerry::sim {

// Whether anything wants to hear of each cycle and each work request.
inline bool IsWatched(const FabricOptions& options) {
  return !options.probes.empty() || !options.record_path.empty() || options.wave.trigger;
}

// All that a run leaves behind: its capture, waveform and recording, and what its probes make.
class RunFiles {
 public:
  // A replay names its `source`, from which a triggered waveform is then made.
  static Result<std::unique_ptr<RunFiles>> Create(const FabricOptions& options,
                                                  const std::vector<NicIdentity>& nics,
                                                  std::shared_ptr<const recording::File> source);

  // Null if it is not to be traced now.
  Waveform* WaveformOf(const NicIdentity& nic) const;

  bool recording() const { return recorder_ || window_recorder_; }
  // Something has entered the fabric.
  void Record(int station, const recording::Body& body);
  void OnCycle(int nic, const Cycle& cycle);
  void OnFrame(const Frame& frame, const Fate& fate);
  void OnWork(int nic, const WorkNote& note);
  void OnFailure(int nic);
  // Between steps of the run.
  void Pause(bool quiet);

  // Whether nothing that happens from now on can be of use to the waveform.
  bool HasWholeWaveform() const;
  void AddTo(Statistics& statistics) const;

  // The capture takes no more frames.
  void CloseCapture();
  // Everything before `end` has happened. Reports the same error each time.
  Result<void> Close(Picos end, const std::optional<std::string>& failure);

 private:
  RunFiles(WaveOptions wave, const std::vector<NicIdentity>& nics);

  Result<void> BeginWaveform(const FabricOptions& options, const std::vector<NicIdentity>& nics);
  std::size_t InterfaceOf(const Frame& frame, Capture& capture);
  void RecordAt(int station, Picos time, const recording::Body& body);
  void CloseRecorder(std::optional<recording::Recorder>& recorder, Picos end,
                     const std::optional<std::string>& failure);
  Result<void> CloseWaveform();
  void Keep(const Result<void>& result);

  const WaveOptions wave_;
  std::vector<std::string> shown_nics_;
  std::size_t injector_ = 0;  // Its interface in the capture.
  Topology topology_;
  std::map<int, std::size_t> pausers_;  // The interface of each switch port that has sent a pause.

  std::optional<Capture> capture_;
  std::unique_ptr<Waveform> waveform_;
  std::vector<std::shared_ptr<Probe>> probes_;
  std::optional<recording::Recorder> recorder_;
  std::vector<recording::PinDigest> digests_;

  std::shared_ptr<TriggerProbe> trigger_;
  std::shared_ptr<const recording::File> window_source_;
  std::optional<recording::Recorder> window_recorder_;
  std::optional<Time> window_cut_at_;

  bool closed_ = false;
  Result<void> first_error_;
};

}  // namespace skerry::sim
