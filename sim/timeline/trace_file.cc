#include "sim/timeline/trace_file.h"

#include <fmt/core.h>

#include <algorithm>
#include <cerrno>
#include <system_error>
#include <utility>

namespace skerry::sim::timeline {
namespace {

constexpr std::uint64_t kRanksOfLanes = 1 << 16;
constexpr std::size_t kFlushBytes = 16 << 10;
constexpr std::string_view kClosing = "\n]\n";

Error WriteError(const std::string& path, int error) {
  return {ErrorCode::kIo,
          "cannot write the timeline " + path + ": " + std::generic_category().message(error)};
}

// For names, which are ASCII.
std::string Escaped(std::string_view text) {
  std::string escaped;
  for (const char next : text) {
    const auto code = static_cast<unsigned char>(next);
    if (code < ' ' || code > '~' || next == '"' || next == '\\') {
      escaped += fmt::format("\\u{:04x}", code);
    } else {
      escaped += next;
    }
  }
  return escaped;
}

// Exactly, which a double would not be in a long run.
std::string Microseconds(Time time) {
  return fmt::format("{}.{:03}", time.count() / 1000, time.count() % 1000);
}

std::string Event(char phase, TraceFile::Point point, std::string_view name) {
  return fmt::format(",\n{{\"ph\":\"{}\",\"pid\":{},\"tid\":{},\"ts\":{},\"name\":\"{}\"", phase,
                     point.track.group, point.track.id, Microseconds(point.time), Escaped(name));
}

std::string Ending(std::string_view details) {
  return details.empty() ? "}" : fmt::format(",\"args\":{{{}}}}}", details);
}

std::string Metadata(std::string_view kind, TraceFile::Track track, std::string_view name,
                     std::uint64_t rank) {
  return Event('M', {track, Time{0}}, fmt::format("{}_name", kind)) +
         Ending(fmt::format(R"("name":"{}")", Escaped(name))) +
         Event('M', {track, Time{0}}, fmt::format("{}_sort_index", kind)) +
         Ending(fmt::format(R"("sort_index":{})", rank));
}

}  // namespace

TraceFile::TraceFile(std::string path, File file)
    : path_(std::move(path)), file_(std::move(file)) {}

Result<TraceFile> TraceFile::Create(const std::string& path) {
  File file(std::fopen(path.c_str(), "we"), &std::fclose);
  if (!file) {
    return WriteError(path, errno);
  }
  (void)std::setvbuf(file.get(), nullptr, _IONBF, 0);
  TraceFile trace(path, std::move(file));
  trace.seekable_ = std::ftell(trace.file_.get()) == 0;
  trace.Write(R"([{"ph":"M","pid":0,"tid":0,"name":"skerry","args":{"time":"simulated"}})");
  // A full disk should be known before the run, not after it.
  trace.Flush();
  if (trace.error_ != 0) {
    return WriteError(path, trace.error_);
  }
  return trace;
}

std::uint32_t TraceFile::AddGroup(std::string_view name, std::uint64_t rank) {
  ++last_id_;
  Write(Metadata("process", {last_id_, last_id_}, name, rank));
  return last_id_;
}

TraceFile::Track TraceFile::AddTrack(std::uint32_t group, std::string_view name,
                                     std::uint64_t rank) {
  const Track track{group, ++last_id_};
  Write(Metadata("thread", track, name, rank));
  return track;
}

void TraceFile::Slice(Track track, Interval when, std::string_view name, std::string_view details) {
  Write(Event('X', {track, when.begin}, name) + ",\"dur\":" + Microseconds(when.length()) +
        Ending(details));
}

void TraceFile::Mark(Point point, std::string_view name, std::string_view details) {
  Write(Event('i', point, name) + R"(,"s":"t")" + Ending(details));
}

void TraceFile::Arrow(Point from, Point to) {
  const std::string id = fmt::format(R"(,"cat":"cause","id":{})", ++arrows_);
  Write(Event('s', from, "cause") + id + "}" + Event('f', to, "cause") + id + R"(,"bp":"e"})");
}

void TraceFile::Write(std::string_view text) {
  pending_ += text;
  if (pending_.size() >= kFlushBytes) {
    Flush();
  }
}

void TraceFile::Flush() {
  // The next events overwrite the bracket. A pipe gets it only at the end.
  pending_ += seekable_ ? kClosing : "";
  if (file_ && error_ == 0 &&
      (std::fwrite(pending_.data(), 1, pending_.size(), file_.get()) != pending_.size() ||
       (seekable_ && std::fseek(file_.get(), -std::ssize(kClosing), SEEK_CUR) != 0))) {
    error_ = errno;
  }
  pending_.clear();
}

Result<void> TraceFile::Close() {
  pending_ += seekable_ ? "" : kClosing;
  Flush();
  if (file_ && std::fclose(file_.release()) != 0 && error_ == 0) {
    error_ = errno;
  }
  if (error_ != 0) {
    return WriteError(path_, error_);
  }
  return {};
}

TraceFile::Track Lanes::Take(TraceFile& file, Interval when) {
  auto lane =
      std::ranges::find_if(lanes_, [&](const Lane& it) { return it.free_at <= when.begin; });
  if (lane == lanes_.end()) {
    lane =
        lanes_.insert(lane, {file.AddTrack(group_, name_, rank_ * kRanksOfLanes + lanes_.size())});
  }
  lane->free_at = when.end;
  return lane->track;
}

}  // namespace skerry::sim::timeline
