#include "sim/recording/recorder.h"

#include <utility>

#include "sim/setup/defaults.h"

namespace skerry::sim::recording {
namespace {

constexpr std::size_t kChunkBytes = 256 << 10;
constexpr std::chrono::milliseconds kLongestUnwritten{20};
constexpr std::size_t kLongestText = 4096;

std::optional<PlainSwitch> PlainPartOf(const std::optional<SwitchOptions>& options) {
  if (!options) {
    return std::nullopt;
  }
  return PlainSwitch{options->latency, options->buffer_bytes.value_or(PlainSwitch{}.buffer_bytes)};
}

}  // namespace

Result<Recorder> Recorder::Begin(std::shared_ptr<File> file, const FabricOptions& options,
                                 std::span<const NicIdentity> nics, const std::string& rtl) {
  Recorder recorder(std::move(file));
  RecordWriter& records = recorder.records_;
  records.Add(0, Picos{0},
              RunRecord{.rtl = rtl,
                        .title = options.title.substr(0, kLongestText),
                        .seed = options.seed,
                        .hostile = options.hostile,
                        .skip_idle = options.skip_idle,
                        .outside_ports = options.outside_ports,
                        .pcie = options.pcie,
                        .link = options.link,
                        .ethernet_switch = PlainPartOf(options.ethernet_switch)});
  if (const auto common = SwitchOf(options)) {
    records.Add(0, Picos{0}, SwitchRecord{{.options = common}});
  }
  for (const SwitchSetup& setup : options.switches) {
    records.Add(0, Picos{0}, SwitchRecord{setup});
  }
  for (const Trunk& trunk : options.trunks) {
    records.Add(0, Picos{0}, TrunkRecord{trunk});
  }
  for (int nic = 0; std::cmp_less(nic, nics.size()); ++nic) {
    records.Add(nic, Picos{0}, NicRecord{nics[nic]});
    records.Add(nic, Picos{0}, PortRecord{nics[nic].switch_name, nics[nic].pause_sent});
    for (const LocalAddress& address : nics[nic].addresses) {
      records.Add(nic, Picos{0}, AddressRecord{address});
    }
  }
  recorder.Flush(Chunk::Kind::kSetup, Picos{0});
  SKERRY_RETURN_IF_ERROR(recorder.written_);
  return recorder;
}

void Recorder::Add(Picos now, int station, Picos time, const Body& body) {
  records_.Add(station, time, body);
  if (records_.bytes().size() >= kChunkBytes) {
    Flush(Chunk::Kind::kRun, now);
  }
}

void Recorder::Pause(Picos now, bool quiet) {
  if (!records_.bytes().empty() &&
      (quiet || std::chrono::steady_clock::now() - flushed_at_ > kLongestUnwritten)) {
    Flush(Chunk::Kind::kRun, now);
  }
}

Result<void> Recorder::Close(Picos end, const std::optional<std::string>& failure) {
  if (failure) {
    records_.Add(0, end, FailureRecord{failure->substr(0, kLongestText)});
  }
  Flush(Chunk::Kind::kEnd, end);
  return written_;
}

void Recorder::Flush(Chunk::Kind kind, Picos until) {
  if (written_) {
    written_ = chunks_.Write(kind, until, records_.bytes());
  }
  records_.Clear();
  flushed_at_ = std::chrono::steady_clock::now();
}

}  // namespace skerry::sim::recording
