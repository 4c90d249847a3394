#include "sw/cli/report/page.h"

#include <algorithm>
#include <string_view>

#include "sw/cli/report/style.h"

namespace skerry::cli::report {
namespace {

using sim::timeline::Request;

constexpr std::size_t kFailuresListed = 6;
constexpr std::size_t kLongestTitle = 2000;

void DrawTile(std::string_view value, std::string_view label, std::string_view style,
              std::string& page) {
  Put(page, R"(<div><b class="{}">{}</b>{}</div>)", value == "0" ? "" : style, value, label);
}

void Warn(std::string_view text, std::string& page) {
  Put(page, R"(<p class="warning">{}</p>)", text);
}

}  // namespace

void Page::OnStart(std::span<const std::string> stations) {
  for (const std::string& station : stations) {
    names_.push_back(Escaped(station));
  }
}

void Page::OnSent(const sim::timeline::FrameRecord& frame) {
  ++frames_;
  frames_lost_ += frame.fate.lost || frame.fate.corrupted() ? 1 : 0;
  frames_resent_ += frame.resent ? 1 : 0;
  naks_ += frame.packet.is_nak() ? 1 : 0;
  ladder_.Add(frame);
  throughput_.Add(frame);
}

void Page::OnDropped(const sim::timeline::FrameRecord& frame) {
  ladder_.MarkDropped(frame);
  if (!frame.fate.corrupted()) {
    ++frames_lost_;
    throughput_.MarkDropped(frame);
  }
}

void Page::OnRequest(const Request& request) {
  ++requests_;
  if (request.succeeded()) {
    latency_.Add(request);
    return;
  }
  ++requests_failed_;
  const auto posted = [](const Request& it) { return it.when.begin; };
  first_failures_.insert(std::ranges::upper_bound(first_failures_, posted(request), {}, posted),
                         request);
  first_failures_.resize(std::min(first_failures_.size(), kFailuresListed));
}

void Page::OnReceive(const sim::timeline::Receive& receive) {
  if (receive.status != abi::Status::kSuccess && receive.status != abi::Status::kFlushed &&
      ++receives_failed_ <= kFailuresListed) {
    first_failed_receives_.push_back(receive);
  }
}

void Page::DrawHeading(const std::string& name, const sim::ReplayResult& replay,
                       std::string& page) const {
  const sim::RecordingInfo& recording = replay.recording;
  Put(page, "<h1>{}</h1>", Escaped(name));
  if (!recording.title.empty()) {
    Put(page, "<p><code>{}{}</code></p>", Escaped(recording.title.substr(0, kLongestTitle)),
        recording.title.size() > kLongestTitle ? " …" : "");
  }
  Put(page, "<p>A Skerry recording of {}, with seed {}. All times are simulated.</p>",
      Count(recording.nics.size(), "NIC"), recording.seed);
  Put(page,
      "<p>Requests are those that hosts posted. Those of threads on a NIC's cores, and of its "
      "stream port, show only as frames.</p>");
  if (recording.cut) {
    Warn(fmt::format("The recording was cut short at {} µs. The run went on beyond this page.",
                     Moment(recording.end)),
         page);
  }
  if (const auto& difference = replay.difference) {
    Warn(fmt::format(
             "This page ends at {} µs, where the replay differs from the recording on {}: {}",
             Moment(difference->time), names_[difference->nic], Escaped(difference->what)),
         page);
  }
  if (replay.failure) {
    Warn("The simulation failed: " + Escaped(*replay.failure), page);
  }

  Put(page, R"(<div class="tiles">)");
  DrawTile(Duration(replay.end), "simulated time", "", page);
  DrawTile(Grouped(requests_), "requests of hosts", "", page);
  DrawTile(Grouped(requests_failed_), "did not succeed", "bad", page);
  DrawTile(Grouped(frames_), "frames", "", page);
  DrawTile(Grouped(frames_lost_), "lost or corrupted", "bad", page);
  DrawTile(Grouped(frames_resent_), "resent", "again", page);
  DrawTile(Grouped(naks_), "NAKs", "bad", page);
  Put(page, "</div>");
}

void Page::DrawFailures(std::string& page) const {
  const std::uint64_t failed = requests_failed_ + receives_failed_;
  if (failed == 0) {
    return;
  }
  Put(page, R"(<section id="failures"><h2>What did not succeed</h2>)");
  if (const std::size_t listed = first_failures_.size() + first_failed_receives_.size();
      listed < failed) {
    Put(page, "<p>The first {} of {}.</p>", listed, Grouped(failed));
  }
  Put(page, R"(<table class="list"><tr><th>Request<th class="number">Doorbell, µs)"
            R"(<th class="number">First PSN<th class="number">Retries<th>End)");
  constexpr std::string_view kRow =
      R"(<tr><td>{}<td class="number">{}<td class="number">{}<td class="number">{}<td class="bad">{})";
  for (const Request& request : first_failures_) {
    Put(page, kRow, Describe(request, names_), Moment(request.when.begin),
        request.psns > 0 ? std::to_string(request.first_psn) : "", request.retry_count,
        request.Outcome());
  }
  for (const sim::timeline::Receive& receive : first_failed_receives_) {
    Put(page, kRow,
        fmt::format("receive{} on {} QP {}", receive.id ? fmt::format(", id {},", *receive.id) : "",
                    names_[receive.nic], receive.qpn),
        receive.posted ? Moment(*receive.posted) : "", "", "",
        sim::timeline::NameOf(receive.status));
  }
  Put(page, "</table>");
  if (!first_failures_.empty()) {
    Put(page, "<h3>The first ended after {}</h3>", Duration(first_failures_[0].when.length()));
    DrawWaterfall(first_failures_[0], page);
  }
  Put(page, "</section>");
}

std::string Page::Draw(const std::string& name, const sim::ReplayResult& replay) {
  std::string page;
  Put(page, R"(<!DOCTYPE html><html lang="en"><meta charset="utf-8">)");
  Put(page, R"(<meta http-equiv="Content-Security-Policy" )"
            R"(content="default-src 'none'; style-src 'unsafe-inline'">)");
  Put(page, R"(<meta name="viewport" content="width=device-width, initial-scale=1">)");
  Put(page, "<title>{} · Skerry</title><style>{}</style><main>", Escaped(name), kStyle);
  DrawHeading(name, replay, page);
  DrawFailures(page);
  throughput_.Draw(names_, page);
  if (requests_ > 0) {
    latency_.Draw(names_, page);
  }
  ladder_.Draw(names_, page);
  Put(page, "</main></html>");
  return page;
}

}  // namespace skerry::cli::report
