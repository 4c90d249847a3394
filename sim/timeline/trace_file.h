#pragma once

#include <cstdint>
#include <cstdio>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "driver/result.h"
#include "sim/timeline/records.h"

namespace skerry::sim::timeline {

// Writes the Trace Event Format's array of JSON objects, one on each line. The file is whole
// after every write, so that of a run that crashed still opens.
class TraceFile {
 public:
  // A group of tracks is a process to the format, and a track is a thread.
  struct Track {
    std::uint32_t group = 0;
    std::uint32_t id = 0;
  };

  struct Point {
    Track track;
    Time time;
  };

  static Result<TraceFile> Create(const std::string& path);

  // Viewers sort groups and tracks by rank, or else in the order in which they were added.
  std::uint32_t AddGroup(std::string_view name, std::uint64_t rank);
  Track AddTrack(std::uint32_t group, std::string_view name, std::uint64_t rank);

  // `details` holds members of a JSON object. Slices of one track must nest, the outer one first.
  void Slice(Track track, Interval when, std::string_view name, std::string_view details = "");
  void Mark(Point point, std::string_view name, std::string_view details = "");
  // Between the slices that hold these points.
  void Arrow(Point from, Point to);

  Result<void> Close();

 private:
  using File = std::unique_ptr<std::FILE, int (*)(std::FILE*)>;

  TraceFile(std::string path, File file);
  void Write(std::string_view text);
  void Flush();

  std::string path_;
  std::string pending_;
  bool seekable_ = false;
  File file_;
  int error_ = 0;
  std::uint32_t last_id_ = 0;
  std::uint64_t arrows_ = 0;
};

// Tracks of one name for slices that overlap, which one track cannot hold.
class Lanes {
 public:
  Lanes(std::uint32_t group, std::string name, std::uint32_t rank)
      : group_(group), name_(std::move(name)), rank_(rank) {}

  // The first track that is free from `when.begin` on. It is taken until `when.end`.
  TraceFile::Track Take(TraceFile& file, Interval when);

 private:
  struct Lane {
    TraceFile::Track track;
    Time free_at;
  };

  std::uint32_t group_;
  std::string name_;
  std::uint32_t rank_;
  std::vector<Lane> lanes_;
};

}  // namespace skerry::sim::timeline
