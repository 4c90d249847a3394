#include "sim/player.h"

#include <algorithm>
#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "sim/base/transport.h"
#include "sim/platform.h"
#include "sim/probe.h"
#include "sim/recording/pin_digest.h"
#include "sim/recording/script.h"
#include "sim/runner.h"
#include "sim/setup/flaws.h"

namespace skerry::sim {
namespace {

using recording::DmaRecord;
using recording::PinsRecord;
using recording::Script;

// How soon a request to stop, a complete waveform or a NIC that stays idle is noticed.
constexpr Picos kStep{2'000'000};
// A failure stops the run up to this long before or after the cycle that failed.
constexpr Picos kFailureSlack = kLookahead + 2 * kClockPeriod;

// Stands in for a fabric's programs, their memory, and chance. As a probe, it checks the NICs.
class Player final : public Probe {
 public:
  Player(Script script, const recording::Reader& whole)
      : script_(std::move(script)),
        end_(whole.until()),
        ended_in_failure_(whole.failure().has_value()),
        skips_idle_(whole.options().skip_idle),
        digests_(whole.nics().size()) {}

  Result<void> Run(Platform& platform, const ReplayOptions& options);
  void AnswerDma(int nic, DeviceAddress address, std::span<std::byte> data,
                 DmaEvent::Outcome& outcome);
  void OnCycle(int nic, Time time, const Inputs& in, const Outputs& out) override;

  const std::optional<Difference>& difference() const { return difference_; }

 private:
  int nics() const { return static_cast<int>(digests_.size()); }
  bool IsOver(const ReplayOptions& options) const;
  void Act(const recording::Record& record);
  void AccessRegisters(int nic);
  void DecideFate(const Frame& frame, Fate& fate);
  void FindMissedCycle(int nic, Picos before);
  void Differ(int nic, Picos time, std::string what);

  Script script_;
  const Picos end_;
  const bool ended_in_failure_;
  const bool skips_idle_;
  std::vector<recording::PinDigest> digests_;
  Platform* platform_ = nullptr;
  std::optional<Difference> difference_;
};

Result<void> Player::Run(Platform& platform, const ReplayOptions& options) {
  platform_ = &platform;
  platform.links().set_script([this](const Frame& frame, Fate& fate) { DecideFate(frame, fate); });
  for (Picos now = KernelTime(); !IsOver(options); now = KernelTime()) {
    SKERRY_ASSIGN_OR_RETURN(const Picos covered, script_.Cover(now));
    while (script_.actions().next_time() <= now) {
      Act(script_.actions().TakeAny());
    }
    if (now >= end_) {
      if (ended_in_failure_ && !platform.failure()) {
        platform.files().CloseCapture();
        platform.RunTo(now + kFailureSlack, Platform::kNoNews);
      }
      break;
    }
    const Picos busy_again = skips_idle_ && platform.IsQuiet() ? platform.NextTimer() : now;
    const bool had_failed = platform.failure().has_value();
    platform.RunTo(std::min({covered, script_.actions().next_time(), busy_again + kStep}),
                   Platform::kNoNews);
    if (had_failed && KernelTime() == now) {
      break;  // A probe has thrown, and SystemC cannot go on.
    }
    for (int nic = 0; nic < nics() && !platform.failure(); ++nic) {
      FindMissedCycle(nic, KernelTime());
    }
  }
  return {};
}

bool Player::IsOver(const ReplayOptions& options) const {
  const Picos now = KernelTime();
  const bool only_for_waves =
      !options.wave.path.empty() && options.pcap_path.empty() && options.probes.empty();
  // Until the differing cycle has passed, another NIC may yet show an earlier one.
  return (difference_ && now > difference_->time + kClockPeriod) ||
         (platform_->failure() && (!ended_in_failure_ || now + kFailureSlack < end_)) ||
         (only_for_waves && platform_->files().HasWholeWaveform()) ||
         (options.stop && options.stop());
}

void Player::Act(const recording::Record& record) {
  const int station = record.station;
  if (const auto* frame = std::get_if<recording::FrameRecord>(&record.body)) {
    platform_->Send(station, frame->bytes, frame->bad_fcs);
  } else if (const auto* mac = std::get_if<recording::MacRecord>(&record.body)) {
    platform_->EnableMac(station, mac->transmit, mac->receive);
  } else if (const auto* work = std::get_if<recording::NoteRecord>(&record.body)) {
    platform_->files().OnWork(station, work->note);
  } else {
    AccessRegisters(station);
  }
}

// An access that followed a DMA read of the same moment waits for that read.
void Player::AccessRegisters(int nic) {
  while (const auto* access =
             script_.station(nic).to_nic.Take<recording::RegisterRecord>(KernelTime())) {
    platform_->host(nic).Repeat(access->write, access->offset, access->value);
  }
}

void Player::AnswerDma(int nic, DeviceAddress address, std::span<std::byte> data,
                       DmaEvent::Outcome& outcome) {
  const Picos now = KernelTime();
  if (data.empty()) {
    const DmaRecord* fault = script_.station(nic).write_faults.Peek<DmaRecord>(now);
    if (fault != nullptr && fault->address == address) {
      outcome = fault->outcome;
      script_.station(nic).write_faults.TakeAny();
    }
    return;
  }
  const DmaRecord* read = script_.station(nic).to_nic.Take<DmaRecord>(now);
  if (read == nullptr || read->address != address || read->data.size() != data.size()) {
    std::ranges::fill(data, Iommu::kFiller);
    Differ(nic, now, "read memory that the recording does not have");
    return;
  }
  std::ranges::copy(read->data, data.begin());
  outcome = read->outcome;
  AccessRegisters(nic);
}

void Player::DecideFate(const Frame& frame, Fate& fate) {
  const auto* fault = script_.station(frame.sender).fates.Take<recording::FateRecord>(KernelTime());
  fate = fault != nullptr ? fault->fate : Fate{};
}

void Player::OnCycle(int nic, Time time, const Inputs& in, const Outputs& out) {
  FindMissedCycle(nic, time);
  const PinsRecord* found = script_.station(nic).pins.Take<PinsRecord>(time);
  const PinsRecord recorded = found != nullptr ? *found : PinsRecord{};
  if (const PinsRecord replayed = digests_[nic].Step(in, out); replayed != recorded) {
    Differ(nic, time, DescribeDifference(recorded, replayed));
  }
}

void Player::FindMissedCycle(int nic, Picos before) {
  Script::Queue& pins = script_.station(nic).pins;
  if (const Picos time = pins.next_time(); time < before) {
    Differ(nic, time, DescribeDifference(std::get<PinsRecord>(pins.TakeAny().body), {}));
  }
}

void Player::Differ(int nic, Picos time, std::string what) {
  if (time < end_ && (!difference_ || std::pair(Nanos(time), nic) <
                                          std::pair(difference_->time, difference_->nic))) {
    difference_ = {.nic = nic,
                   .cycle = static_cast<std::uint64_t>(time / kClockPeriod),
                   .time = Nanos(time),
                   .what = std::move(what)};
  }
}

}  // namespace

Result<recording::Reader> ReadToEnd(const std::shared_ptr<const recording::File>& file) {
  SKERRY_ASSIGN_OR_RETURN(recording::Reader reader, recording::Reader::Begin(file));
  for (bool more = true; more;) {
    SKERRY_ASSIGN_OR_RETURN(const auto batch, reader.Next());
    more = batch != nullptr;
  }
  return reader;
}

RecordingInfo InfoOf(const recording::Reader& whole) {
  return {.version = whole.version(),
          .rtl = whole.rtl(),
          .title = whole.options().title,
          .seed = whole.options().seed,
          .nics = whole.nics(),
          .outside_ports = whole.options().outside_ports,
          .end = Nanos(whole.until()),
          .cut = !whole.ended(),
          .failure = whole.failure()};
}

Result<ReplayResult> Play(const std::shared_ptr<const recording::File>& file,
                          const ReplayOptions& options) {
  SKERRY_ASSIGN_OR_RETURN(const recording::Reader whole, ReadToEnd(file));
  SKERRY_ASSIGN_OR_RETURN(recording::Reader reader, recording::Reader::Begin(file));
  const auto player = std::make_shared<Player>(Script(std::move(reader), whole.until()), whole);

  FabricOptions fabric = whole.options();
  fabric.pcap_path = options.pcap_path;
  fabric.wave = options.wave;
  fabric.probes = options.probes;
  fabric.probes.push_back(player);
  SKERRY_RETURN_IF_ERROR(Validate(fabric));
  Runner runner(fabric);
  SKERRY_RETURN_IF_ERROR(runner.Build(
      fabric, whole.nics(),
      {.file = file, .answer_dma = std::bind_front(&Player::AnswerDma, player.get())}));

  const Runner::Turn platform(runner);
  SKERRY_RETURN_IF_ERROR(player->Run(*platform, options));
  SKERRY_RETURN_IF_ERROR(platform->CloseFiles());
  return ReplayResult{.recording = InfoOf(whole),
                      .end = Nanos(std::min(KernelTime(), whole.until())),
                      .difference = player->difference(),
                      .failure = platform->failure(),
                      .statistics = platform->statistics()};
}

}  // namespace skerry::sim
