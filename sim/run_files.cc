#include "sim/run_files.h"

#include <algorithm>
#include <filesystem>
#include <string_view>
#include <system_error>
#include <utility>

#include "sim/base/transport.h"
#include "sim/player.h"
#include "sim/replay.h"
#include "sim/wave/blocks.h"
#include "sim/wave/save_file.h"

namespace skerry::sim {
namespace {

using recording::File;
using recording::Recorder;

std::string_view CommentOn(const Fate& fate) {
  if (fate.lost) {
    return "lost on the link";
  }
  if (fate.corrupted()) {
    return "corrupted on the link";
  }
  if (fate.duplicates > 0) {
    return "duplicated on the link";
  }
  return fate.delay > Time{0} ? "delayed on the link" : "";
}

std::vector<std::string> SendersOf(const std::vector<NicIdentity>& nics, int outside_ports) {
  std::vector<std::string> senders;
  senders.reserve(nics.size() + outside_ports + 1);
  for (const NicIdentity& nic : nics) {
    senders.push_back(nic.name);
  }
  for (int port = 0; port < outside_ports; ++port) {
    senders.push_back(OutsidePortName(port));
  }
  senders.emplace_back("injected");
  return senders;
}

}  // namespace

RunFiles::RunFiles(WaveOptions wave, const std::vector<NicIdentity>& nics)
    : wave_(std::move(wave)), digests_(nics.size()) {
  for (const NicIdentity& nic : nics) {
    if (Shows(wave_, nic.name)) {
      shown_nics_.push_back(nic.name);
    }
  }
}

Result<std::unique_ptr<RunFiles>> RunFiles::Create(const FabricOptions& options,
                                                   const std::vector<NicIdentity>& nics,
                                                   std::shared_ptr<const File> source) {
  std::unique_ptr<RunFiles> files(new RunFiles(options.wave, nics));
  files->probes_ = options.probes;
  files->window_source_ = std::move(source);
  if (!options.wave.path.empty()) {
    SKERRY_RETURN_IF_ERROR(files->BeginWaveform(options, nics));
  }
  if (!options.pcap_path.empty()) {
    const std::vector<std::string> senders = SendersOf(nics, options.outside_ports);
    SKERRY_ASSIGN_OR_RETURN(files->capture_, Capture::Create(options.pcap_path, senders));
    files->injector_ = senders.size() - 1;
    files->topology_ = TopologyOf(options, nics);
  }
  if (!options.record_path.empty()) {
    SKERRY_ASSIGN_OR_RETURN(const auto file, File::Create(options.record_path));
    SKERRY_ASSIGN_OR_RETURN(files->recorder_, Recorder::Begin(file, options, nics, RtlName()));
  }
  for (const auto& probe : files->probes_) {
    probe->OnStart(nics, options.outside_ports);
  }
  return files;
}

// With a trigger too, so that what is wrong with the options is known before the run.
Result<void> RunFiles::BeginWaveform(const FabricOptions& options,
                                     const std::vector<NicIdentity>& nics) {
  SKERRY_ASSIGN_OR_RETURN(const std::vector<std::string> blocks, FindBlocks(wave_.blocks));
  SKERRY_ASSIGN_OR_RETURN(waveform_, Waveform::Create(wave_));
  if (!blocks.empty()) {
    for (const std::string& nic : shown_nics_) {
      waveform_->Select(nic, blocks);
    }
  }
  if (!wave_.trigger) {
    return {};
  }
  waveform_.reset();
  trigger_ = std::make_shared<TriggerProbe>(wave_, *wave_.trigger);
  probes_.push_back(trigger_);
  if (!window_source_) {
    SKERRY_ASSIGN_OR_RETURN(const auto file, File::CreateBeside(wave_.path));
    SKERRY_ASSIGN_OR_RETURN(window_recorder_, Recorder::Begin(file, options, nics, RtlName()));
    window_source_ = file;
  }
  return {};
}

Waveform* RunFiles::WaveformOf(const NicIdentity& nic) const {
  return Shows(wave_, nic.name) ? waveform_.get() : nullptr;
}

void RunFiles::Record(int station, const recording::Body& body) {
  RecordAt(station, KernelTime(), body);
}

void RunFiles::RecordAt(int station, Picos time, const recording::Body& body) {
  for (std::optional<Recorder>* recorder : {&recorder_, &window_recorder_}) {
    if (*recorder) {
      (*recorder)->Add(KernelTime(), station, time, body);
    }
  }
}

void RunFiles::OnCycle(int nic, const Cycle& cycle) {
  if (recording()) {
    if (const auto pins = digests_[nic].Step(cycle.in, cycle.out); pins.channels != 0) {
      RecordAt(nic, cycle.time, pins);
    }
  }
  for (const auto& probe : probes_) {
    probe->OnCycle(nic, Nanos(cycle.time), cycle.in, cycle.out);
  }
}

std::size_t RunFiles::InterfaceOf(const Frame& frame, Capture& capture) {
  if (frame.sender != Frame::kSwitch) {
    return frame.sender == Frame::kInjected ? injector_ : static_cast<std::size_t>(frame.sender);
  }
  const auto [pauser, is_new] = pausers_.try_emplace(frame.switch_port);
  if (is_new) {
    const Topology::Port& port = topology_.ports[frame.switch_port];
    pauser->second =
        capture.AddSender(topology_.switches[port.switch_index].name + ">" + port.name);
  }
  return pauser->second;
}

void RunFiles::OnFrame(const Frame& frame, const Fate& fate) {
  const std::string_view fault = CommentOn(fate);
  if (capture_) {
    capture_->Add(InterfaceOf(frame, *capture_), frame.time, frame.bytes, fault);
  }
  if (frame.sender >= 0 && (!fault.empty() || fate.keeps_order)) {
    Record(frame.sender, recording::FateRecord{fate});
  }
  for (const auto& probe : probes_) {
    probe->OnFrame(frame, fate);
  }
}

void RunFiles::OnWork(int nic, const WorkNote& note) {
  Record(nic, recording::NoteRecord{note});
  for (const auto& probe : probes_) {
    probe->OnWork(nic, Nanos(KernelTime()), note);
  }
}

void RunFiles::OnFailure(int nic) {
  if (trigger_ && !closed_) {
    trigger_->OnFailure(nic);
  }
}

void RunFiles::Pause(bool quiet) {
  if (recorder_) {
    recorder_->Pause(KernelTime(), quiet);
  }
  if (window_recorder_ && HasWholeWaveform()) {
    CloseRecorder(window_recorder_, KernelTime(), std::nullopt);
  }
}

bool RunFiles::HasWholeWaveform() const {
  const Time now = Nanos(KernelTime());
  return (trigger_ && trigger_->IsSettled(now)) || (waveform_ && waveform_->cut_at()) ||
         now - Nanos(kLookahead) > wave_.end.value_or(now);
}

void RunFiles::AddTo(Statistics& statistics) const {
  statistics.wave_cut_at = waveform_ ? waveform_->cut_at() : window_cut_at_;
  statistics.wave_trigger = trigger_ ? trigger_->hit() : std::nullopt;
}

void RunFiles::CloseCapture() {
  if (capture_) {
    Keep(capture_->Close());
    capture_.reset();
  }
}

Result<void> RunFiles::Close(Picos end, const std::optional<std::string>& failure) {
  if (!std::exchange(closed_, true)) {
    CloseRecorder(recorder_, end, failure);
    CloseRecorder(window_recorder_, end, failure);
    CloseCapture();
    for (const auto& probe : std::exchange(probes_, {})) {
      Keep(probe->Finish(Nanos(end)));
    }
    Keep(CloseWaveform());
    window_source_.reset();
  }
  return first_error_;
}

void RunFiles::CloseRecorder(std::optional<Recorder>& recorder, Picos end,
                             const std::optional<std::string>& failure) {
  if (recorder) {
    Keep(recorder->Close(end, failure));
    recorder.reset();
  }
}

Result<void> RunFiles::CloseWaveform() {
  if (waveform_) {
    SKERRY_RETURN_IF_ERROR(waveform_->Close(Nanos(KernelTime())));
    return WriteSaveFile(wave_.path, {.nics = shown_nics_, .start = wave_.start});
  }
  if (!trigger_) {
    return {};
  }
  const std::optional<TriggerHit> hit = trigger_->hit();
  if (!hit) {
    std::error_code ignored;
    std::filesystem::remove(wave_.path, ignored);
    return {};
  }
  const WaveOptions window = trigger_->WindowAround(*hit);
  SKERRY_ASSIGN_OR_RETURN(const ReplayResult played, Play(window_source_, {.wave = window}));
  window_cut_at_ = played.statistics.wave_cut_at;
  std::vector<std::string> nics = shown_nics_;
  const auto fired = std::ranges::find(nics, played.recording.nics[hit->nic].name);
  std::rotate(nics.begin(), fired, fired + 1);
  return WriteSaveFile(wave_.path, {.nics = nics, .start = window.start, .marker = hit->time});
}

void RunFiles::Keep(const Result<void>& result) {
  if (first_error_) {
    first_error_ = result;
  }
}

}  // namespace skerry::sim
