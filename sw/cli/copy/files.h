#pragma once

#include <sys/types.h>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "driver/result.h"

namespace skerry::cli {

// A file, pipe or device that is read from start to end.
class Source {
 public:
  // "-" is standard input.
  static Result<std::unique_ptr<Source>> Open(const std::string& path);

  Source(const Source&) = delete;
  Source& operator=(const Source&) = delete;
  ~Source();

  // What a regular file held when it was opened. Only Read knows where it ends.
  std::optional<std::uint64_t> expected_size() const { return expected_size_; }
  mode_t permissions() const { return permissions_; }

  // Fills `buffer` unless the source ends first. Returns the number of bytes.
  Result<std::size_t> Read(std::span<std::byte> buffer);

 private:
  explicit Source(std::string path) : path_(std::move(path)) {}

  std::string path_;
  int descriptor_ = -1;
  std::optional<std::uint64_t> expected_size_;
  mode_t permissions_ = 0666;
};

// Collects bytes out of sight, and gives them to their path all at once. Without a Commit, the path
// stays as it was and nothing is left behind.
class Destination {
 public:
  // "-" is standard output. A new file gets `permissions`, less the umask; an old one keeps its
  // own.
  static Result<std::unique_ptr<Destination>> Open(const std::string& path, mode_t permissions);

  Destination(const Destination&) = delete;
  Destination& operator=(const Destination&) = delete;
  ~Destination();

  bool is_standard_output() const { return is_standard_output_; }

  // Takes from a new file the permissions that are not among these.
  void LimitPermissions(mode_t permissions);

  Result<void> Append(std::span<const std::byte> bytes);
  // Replaces a file in one step. A pipe or a device gets the bytes now.
  Result<void> Commit();

 private:
  explicit Destination(std::string path) : path_(std::move(path)) {}

  Result<void> OpenStream();
  Result<void> OpenFile(mode_t permissions);
  bool CreateDraft(const std::string& directory, mode_t permissions);
  Result<void> PourIntoStream();
  Result<void> ReplaceFile();

  std::string path_;
  std::string target_;  // The file that is replaced: `path_`, with links followed.
  int stream_ = -1;     // Open instead, if there is no file to replace.
  bool is_standard_output_ = false;
  bool is_new_file_ = false;
  int draft_ = -1;
  std::string draft_directory_;
  std::string draft_name_;  // Empty while the draft has none.
};

}  // namespace skerry::cli
