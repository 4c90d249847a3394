#include "sw/cli/report/ladder.h"

#include <algorithm>
#include <map>
#include <string_view>

namespace skerry::cli::report {
namespace {

using sim::timeline::FrameRecord;
using sim::timeline::kNoStation;
using sim::timeline::NameOf;
using sim::timeline::Packet;
using Row = Ladder::Row;

constexpr int kTroublesShown = 3;
constexpr std::size_t kRowsBeforeTrouble = 4;
constexpr int kRowsFromTrouble = 16;
constexpr int kRowsOfCalm = 8;
constexpr std::size_t kLastRows = 10;
constexpr Time kSilence{5'000};

// In pixels.
constexpr int kPageWidth = 960;
constexpr int kLeft = 170;
constexpr int kRight = 90;
constexpr int kNarrowestGap = 340;
constexpr int kHeading = 44;
constexpr int kRowHeight = 29;

bool IsTrouble(const FrameRecord& frame) {
  return frame.fate.lost || frame.fate.corrupted() || frame.retry || frame.packet.is_nak();
}

bool Continues(const Row& row, const FrameRecord& frame) {
  const FrameRecord& first = row.first;
  const Packet& packet = frame.packet;
  return NameOf(first.fate).empty() && NameOf(frame.fate).empty() && !IsTrouble(frame) &&
         packet.kind != Packet::Kind::kOther && frame.sending.begin - row.end < kSilence &&
         first.sender == frame.sender && first.receiver == frame.receiver &&
         first.resent == frame.resent && first.packet.kind == packet.kind &&
         first.packet.opcode == packet.opcode && first.packet.qpn == packet.qpn &&
         first.source_qpn == frame.source_qpn &&
         sim::timeline::PsnDistance(row.last_psn, packet.psn) > 0;
}

std::string_view StyleOf(const Row& row) {
  const FrameRecord& frame = row.first;
  if (frame.fate.lost || frame.fate.corrupted() || row.dropped > 0 || frame.packet.is_nak()) {
    return "bad";
  }
  if (frame.resent) {
    return "again";
  }
  return frame.packet.is_request() ? "request" : frame.packet.is_answer() ? "reply" : "other";
}

std::string DetailsOf(const Row& row) {
  const Packet& packet = row.first.packet;
  if (packet.kind == Packet::Kind::kOther) {
    return fmt::format("{} B", row.first.bytes);
  }
  if (packet.kind == Packet::Kind::kSignal) {
    return fmt::format("to QP {}", packet.qpn);
  }
  return fmt::format("PSN {}{} · to QP {}{}", packet.psn,
                     row.count > 1 ? fmt::format("–{}", row.last_psn) : "", packet.qpn,
                     row.payload_bytes > 0 ? " · " + Grouped(row.payload_bytes) + " B" : "");
}

std::string RemarkOn(const Row& row) {
  const FrameRecord& frame = row.first;
  std::string remark;
  const auto add = [&](std::string_view text) {
    remark += text.empty() ? "" : " · " + std::string(text);
  };
  add(frame.retry ? fmt::format("retry: {}", NameOf(*frame.retry)) : frame.resent ? "resent" : "");
  add(NameOf(frame.fate));
  add(row.dropped == 0 ? ""
      : row.count == 1 ? "never arrived"
                       : fmt::format("{} never arrived", row.dropped));
  add(frame.receiver != kNoStation ? "" : frame.packet.to_group() ? "to all" : "to no known MAC");
  return remark;
}

// Where each station's line is.
using Columns = std::map<int, int>;

void DrawRow(const Row& row, const Columns& columns, int y, std::string& svg) {
  const FrameRecord& frame = row.first;
  const int from = columns.at(frame.sender);
  const int far =
      from == columns.rbegin()->second ? columns.begin()->second : columns.rbegin()->second;
  const int goal = frame.receiver == kNoStation ? far : columns.at(frame.receiver);
  const int way = goal >= from ? 1 : -1;
  const bool arrives = !frame.fate.lost && row.dropped < row.count;
  const int to = goal == from ? from + kNarrowestGap / 2 : arrives ? goal : goal - way * 60;

  Put(svg, R"(<g class="{}"><text class="when" x="{}" y="{}">{}</text>)", StyleOf(row), kLeft - 60,
      y + 4, Moment(frame.sending.end));
  Put(svg, R"(<path class="arrow{}" d="M{} {}H{}"/>)", row.count > 1 ? " many" : "", from, y,
      to - way * 7);
  if (arrives) {
    Put(svg, R"(<path class="head" d="M{} {}l{} -4.5v9z"/>)", to, y, -way * 10);
  } else {
    Put(svg, R"(<path class="arrow many" d="M{} {}l10 10m0 -10l-10 10"/>)", to - 5, y - 5);
  }
  Put(svg,
      R"(<text class="label" x="{}" y="{}" text-anchor="{}"><tspan class="name">{}{}</tspan> )"
      R"({}<tspan class="name">{}</tspan></text></g>)",
      from + way * 12, y - 7, way > 0 ? "start" : "end", frame.packet.Label(),
      row.count > 1 ? " × " + Grouped(row.count) : "", DetailsOf(row), RemarkOn(row));
}

void DrawBreak(std::string_view style, std::string_view text, int right, int y, std::string& svg) {
  Put(svg,
      R"(<g class="{}"><rect x="{}" y="{}" width="{}" height="20" rx="4"/>)"
      R"(<text x="{}" y="{}">{}</text></g>)",
      style, kLeft - 20, y - 19, right - kLeft + 40, std::min(kLeft + right, kPageWidth + 80) / 2,
      y - 5, text);
}

}  // namespace

void Ladder::Add(const FrameRecord& frame) {
  ++frames_;
  if (std::deque<Row>& rows = latest_.empty() ? kept_ : latest_;
      !rows.empty() && Continues(rows.back(), frame)) {
    Row& row = rows.back();
    ++row.count;
    row.last_psn = frame.packet.psn;
    row.payload_bytes += frame.packet.payload_bytes;
    row.end = frame.sending.end;
    return;
  }

  // A trouble that goes on and on is shown once, and so is how it ends.
  const bool news = troubles_shown_ == 0 || frame.packet.kind == Packet::Kind::kErrorNak ||
                    (rows_to_keep_ == 0 && calm_rows_ >= kRowsOfCalm);
  calm_rows_ = IsTrouble(frame) ? 0 : std::min(calm_rows_ + 1, kRowsOfCalm);
  if (IsTrouble(frame) && news && troubles_shown_ < kTroublesShown) {
    const auto before = static_cast<std::ptrdiff_t>(std::min(latest_.size(), kRowsBeforeTrouble));
    kept_.insert(kept_.end(), latest_.end() - before, latest_.end());
    latest_.clear();
    rows_to_keep_ = std::max(rows_to_keep_, kRowsFromTrouble);
    ++troubles_shown_;
  }
  (rows_to_keep_ > 0 ? kept_ : latest_)
      .push_back({frame, 1, frame.packet.psn, frame.packet.payload_bytes, frame.sending.end});
  rows_to_keep_ = std::max(rows_to_keep_ - 1, 0);
  if (latest_.size() > kLastRows) {
    latest_.pop_front();
  }
}

void Ladder::MarkDropped(const FrameRecord& frame) {
  for (std::deque<Row>* rows : {&kept_, &latest_}) {
    for (Row& row : *rows) {
      row.dropped += frame.serial - row.first.serial < row.count ? 1 : 0;
    }
  }
}

void Ladder::Draw(const Names& names, std::string& page) const {
  Put(page, R"(<section id="ladder"><h2>Packets</h2>)");
  if (frames_ == 0) {
    Put(page, "<p>No frame was sent.</p></section>");
    return;
  }
  std::vector<Row> rows(kept_.begin(), kept_.end());
  rows.insert(rows.end(), latest_.begin(), latest_.end());
  Columns columns;
  std::uint64_t shown = 0;
  for (const Row& row : rows) {
    columns[row.first.sender] = columns[row.first.receiver] = 0;
    shown += row.count;
  }
  columns.erase(kNoStation);
  const int gaps = std::max(static_cast<int>(columns.size()) - 1, 1);
  const int gap = std::max((kPageWidth - kLeft - kRight) / gaps, kNarrowestGap);
  const int right = kLeft + gaps * gap;
  for (int x = kLeft; auto& column : columns) {
    column.second = std::exchange(x, x + gap);
  }

  std::string arrows;
  int y = kHeading;
  for (const Row* previous = nullptr; const Row& row : rows) {
    if (previous != nullptr) {
      const std::uint64_t missing = row.first.serial - previous->first.serial - previous->count;
      const Time pause = row.first.sending.begin - previous->end;
      if (missing > 0) {
        DrawBreak("left-out", Count(missing, "frame") + " left out", right, y += kRowHeight,
                  arrows);
      } else if (pause >= kSilence) {
        DrawBreak("silence", Duration(pause) + " of silence", right, y += kRowHeight, arrows);
      }
    }
    DrawRow(row, columns, y += kRowHeight, arrows);
    previous = &row;
  }

  Put(page, "<p>Frames in the order in which they left. {}</p>",
      shown == frames_
          ? "All are shown."
          : fmt::format("Shown are {} of {}: the first, those around the first troubles (at most "
                        "{}), and the last. <code>skerry replay</code> gives all of them, with "
                        "<code>--timeline</code> or <code>--pcap</code>.",
                        Grouped(shown), Grouped(frames_), kTroublesShown));
  Put(page, R"(<div class="wide"><svg width="{}" height="{}" role="img" aria-label="Ladder">)",
      right + kRight, y + 20);
  Put(page, R"(<text class="when" x="{}" y="23">time, µs</text>)", kLeft - 60);
  for (const auto& [station, x] : columns) {
    Put(page,
        R"(<path class="life" d="M{0} 34V{1}"/><text class="station" x="{0}" y="23">{2}</text>)", x,
        y + 16, names[station]);
  }
  Put(page, "{}</svg></div></section>", arrows);
}

}  // namespace skerry::cli::report
