#include "sim/timeline/timeline.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "sim/timeline/records.h"
#include "sim/timeline/trace_file.h"
#include "sim/timeline/tracer.h"

namespace skerry::sim {
namespace timeline {
namespace {

using Track = TraceFile::Track;

// An arrow's end lies this far inside its slice, so that no neighbour can claim it.
constexpr Time kInside{1};

std::string TitleOf(const FrameRecord& frame) {
  const std::string_view fate = NameOf(frame.fate);
  return (fate.empty() ? "" : fmt::format("{}: ", fate)) + (frame.packet.marked ? "marked " : "") +
         (frame.resent ? "resent " : "") + frame.packet.Label();
}

// As text, since JSON's numbers end at 53 bits.
std::string IdDetail(std::optional<std::uint64_t> id) {
  return id ? fmt::format(R"(,"id":"{}")", *id) : "";
}

std::string DetailsOf(const FrameRecord& frame) {
  std::string details = fmt::format(R"("bytes":{})", frame.bytes);
  if (frame.sender != kNoStation) {
    details += fmt::format(R"(,"frame":{})", frame.serial + 1);
  }
  if (frame.packet.kind != Packet::Kind::kOther) {
    details += fmt::format(R"(,"psn":{},"to_qp":{})", frame.packet.psn, frame.packet.qpn);
  }
  if (frame.packet.priority != 0) {
    details += fmt::format(R"(,"priority":{})", frame.packet.priority);
  }
  if (frame.source_qpn) {
    details += fmt::format(R"(,"from_qp":{})", *frame.source_qpn);
  }
  return details + IdDetail(frame.request_id);
}

std::string DetailsOf(const Request& request) {
  std::string details = fmt::format(R"("qp":{},"outcome":"{}","retries":{})", request.qpn,
                                    request.Outcome(), request.retry_count);
  if (request.opcode) {
    details += fmt::format(R"(,"bytes":{})", request.length);
  }
  if (request.psns > 0 && request.service != abi::Service::kDatagram) {
    details += fmt::format(R"(,"psn":{},"psns":{})", request.first_psn, request.psns);
  }
  return details + IdDetail(request.id);
}

class Timeline final : public Listener {
 public:
  explicit Timeline(TraceFile file) : file_(std::move(file)) {}

  void OnStart(std::span<const std::string> stations) override {
    names_.assign(stations.begin(), stations.end());
    ports_.resize(names_.size());
    // Viewers count time from the first event.
    file_.Mark({PortOf(0).doorbells, Time{0}}, "power-up");
  }
  void OnDoorbell(int nic, Time time, abi::Doorbell kind, abi::DoorbellWord word) override;
  void OnBurst(const Burst& burst) override;
  void OnSent(const FrameRecord& frame) override;
  void OnArrived(const FrameRecord& frame, int nic, Interval when) override;
  void OnDropped(const FrameRecord& frame) override {
    file_.Mark({PortOf(frame.sender).troubles, frame.sending.end}, "never arrived",
               DetailsOf(frame));
  }
  void OnRequest(const Request& request) override;
  void OnReceive(const Receive& receive) override;
  void OnQpGone(int nic, std::uint32_t qpn) override { qps_.erase({nic, qpn}); }
  Result<void> Finish(Time /*end*/) override { return file_.Close(); }

 private:
  // The tracks of a station. Each comes into being with its first use.
  struct Port {
    Track doorbells;
    Track transmit;
    Track receive;
    Track troubles;
    std::optional<std::pair<Lanes, Lanes>> dma{};  // Reads and writes.
    std::optional<Lanes> responder{};
  };

  struct QpTracks {
    Lanes sends;
    Lanes receives;
  };

  enum GroupRank : std::uint8_t { kPort, kQp, kResponder, kDma, kGroupRanks };

  std::uint32_t AddGroup(int station, GroupRank rank, std::string_view suffix) {
    return file_.AddGroup(names_[station] + std::string(suffix), station * kGroupRanks + rank);
  }
  Port& PortOf(int station);
  QpTracks& TracksOf(int nic, std::uint32_t qpn);
  void ShowResponder(const Request& request, Interval when);

  TraceFile file_;
  std::vector<std::string> names_;
  std::vector<std::optional<Port>> ports_;
  std::map<std::pair<int, std::uint32_t>, QpTracks> qps_;
};

Timeline::Port& Timeline::PortOf(int station) {
  if (!ports_[station]) {
    const std::uint32_t group = AddGroup(station, kPort, "");
    ports_[station] =
        Port{file_.AddTrack(group, "doorbells", 0), file_.AddTrack(group, "transmit", 1),
             file_.AddTrack(group, "receive", 2), file_.AddTrack(group, "troubles", 3)};
  }
  return *ports_[station];
}

Timeline::QpTracks& Timeline::TracksOf(int nic, std::uint32_t qpn) {
  auto qp = qps_.find({nic, qpn});
  if (qp == qps_.end()) {
    const std::uint32_t group = AddGroup(nic, kQp, fmt::format(" QP {}", qpn));
    qp = qps_.emplace(std::pair(nic, qpn),
                      QpTracks{{group, "send queue", 0}, {group, "receive queue", 1}})
             .first;
  }
  return qp->second;
}

void Timeline::OnDoorbell(int nic, Time time, abi::Doorbell kind, abi::DoorbellWord word) {
  constexpr std::array<std::string_view, 5> kNames = {"send doorbell", "receive doorbell",
                                                      "completions taken", "arm", "arm solicited"};
  file_.Mark({PortOf(nic).doorbells, time}, kNames[static_cast<std::size_t>(kind)],
             fmt::format(R"("queue":{},"index":{})", word.target(), word.index()));
}

void Timeline::OnBurst(const Burst& burst) {
  constexpr std::array<std::string_view, 5> kNames = {
      "data", "send descriptors", "receive descriptors", "response ring", "completion"};
  Port& port = PortOf(burst.nic);
  if (!port.dma) {
    const std::uint32_t group = AddGroup(burst.nic, kDma, " DMA");
    port.dma.emplace(Lanes(group, "read", 0), Lanes(group, "write", 1));
  }
  std::string details = fmt::format(R"("address":"{:#x}","beats":{})", burst.address, burst.beats);
  if (burst.purpose != Burst::Purpose::kData) {
    details += fmt::format(R"(,"queue":{})", burst.queue);
  }
  const std::string_view name = kNames[static_cast<std::size_t>(burst.purpose)];
  file_.Slice((burst.write ? port.dma->second : port.dma->first).Take(file_, burst.when),
              burst.when, name, details);
  if (burst.failed) {
    file_.Mark({port.troubles, burst.when.end}, fmt::format("DMA failed: {}", name), details);
  }
}

void Timeline::OnSent(const FrameRecord& frame) {
  const Port& port = PortOf(frame.sender);
  const std::string details = DetailsOf(frame);
  file_.Slice(port.transmit, frame.sending, TitleOf(frame), details);
  if (frame.retry) {
    file_.Mark({port.troubles, frame.sending.begin}, fmt::format("retry: {}", NameOf(*frame.retry)),
               details);
  }
  if (frame.fate.lost || frame.fate.corrupted() || frame.packet.is_nak()) {
    file_.Mark({port.troubles, frame.sending.end}, TitleOf(frame), details);
  }
}

void Timeline::OnArrived(const FrameRecord& frame, int nic, Interval when) {
  const Track track = PortOf(nic).receive;
  file_.Slice(track, when, TitleOf(frame), DetailsOf(frame));
  if (frame.packet.is_pause()) {
    file_.Mark({PortOf(nic).troubles, when.end}, TitleOf(frame), DetailsOf(frame));
  }
  if (frame.sender != kNoStation && frame.sending.length() > kInside) {
    file_.Arrow({PortOf(frame.sender).transmit, frame.sending.end - kInside},
                {track, when.begin + kInside});
  }
}

void Timeline::OnRequest(const Request& request) {
  const Port& port = PortOf(request.nic);
  const Track track = TracksOf(request.nic, request.qpn).sends.Take(file_, request.when);
  const std::string details = DetailsOf(request);
  const std::string name =
      request.Operation() + (request.succeeded() ? "" : fmt::format(": {}", request.Outcome()));
  file_.Slice(track, request.when, name, details);
  for (const Span& span : request.spans) {
    file_.Slice(track, span.when, NameOf(span.stage));
    if (span.stage == Stage::kResponder && request.responder != kNoStation) {
      ShowResponder(request, span.when);
    }
  }
  for (const Retry& retry : request.retries) {
    if (retry.time + kInside < request.when.end) {
      file_.Mark({track, retry.time + kInside}, fmt::format("retry: {}", NameOf(retry.cause)));
    }
  }
  if (request.sent) {
    file_.Arrow({track, *request.sent + kInside}, {port.transmit, *request.sent + 2 * kInside});
  }
  if (request.answered) {
    file_.Arrow({port.receive, *request.answered - 2 * kInside},
                {track, *request.answered - kInside});
  }
  if (request.ending == Request::Ending::kCompleted && !request.succeeded() &&
      request.status != abi::Status::kFlushed) {
    file_.Mark({port.troubles, request.when.end}, name, details);
  }
}

void Timeline::ShowResponder(const Request& request, Interval when) {
  Port& port = PortOf(request.responder);
  if (!port.responder) {
    port.responder.emplace(AddGroup(request.responder, kResponder, " responder"), "request", 0);
  }
  file_.Slice(port.responder->Take(file_, when), when,
              fmt::format("{} from {}", request.Operation(), names_[request.nic]),
              DetailsOf(request));
}

void Timeline::OnReceive(const Receive& receive) {
  const Port& port = PortOf(receive.nic);
  const Interval when{receive.arrival.value_or(receive.completion).begin, receive.completion.end};
  const Track track = TracksOf(receive.nic, receive.qpn).receives.Take(file_, when);
  const bool failed = receive.status != abi::Status::kSuccess;
  const std::string name = failed ? fmt::format("receive: {}", NameOf(receive.status)) : "receive";
  std::string details = fmt::format(R"("qp":{},"outcome":"{}","bytes":{}{})", receive.qpn,
                                    NameOf(receive.status), receive.length, IdDetail(receive.id));
  if (receive.posted) {
    details += fmt::format(R"(,"doorbell_ns":{})", receive.posted->count());
  }
  file_.Slice(track, when, name, details);
  if (receive.arrival) {
    file_.Slice(track, *receive.arrival, "arriving");
    file_.Slice(track, {receive.arrival->end, receive.completion.begin}, "placing");
    file_.Arrow({port.receive, when.begin + kInside}, {track, when.begin + 2 * kInside});
  }
  file_.Slice(track, receive.completion, NameOf(Stage::kCompletion));
  if (failed && receive.status != abi::Status::kFlushed) {
    file_.Mark({port.troubles, when.end}, name, details);
  }
}

}  // namespace
}  // namespace timeline

Result<std::shared_ptr<Probe>> CreateTimeline(const std::string& path) {
  SKERRY_ASSIGN_OR_RETURN(auto file, timeline::TraceFile::Create(path));
  return timeline::MakeTracer(std::make_shared<timeline::Timeline>(std::move(file)));
}

}  // namespace skerry::sim
