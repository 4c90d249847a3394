#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "driver/result.h"
#include "sim/base/picos.h"
#include "sim/recording/codec.h"

// A recording's outer layer: its signature, and a chain of compressed and checked chunks.
namespace skerry::sim::recording {

inline constexpr std::uint32_t kFormatVersion = 1;

class File {
 public:
  // Fails with kInvalidArgument.
  static Result<std::shared_ptr<File>> Open(const std::string& path);
  // Both fail with kIo. The second has no name on the disk, and so ends with the process.
  static Result<std::shared_ptr<File>> Create(const std::string& path);
  static Result<std::shared_ptr<File>> CreateBeside(const std::string& path);

  File(std::string name, int descriptor) : name_(std::move(name)), descriptor_(descriptor) {}
  File(const File&) = delete;
  File& operator=(const File&) = delete;
  ~File();

  const std::string& name() const { return name_; }
  int descriptor() const { return descriptor_; }

  // "the recording 'NAME' is corrupt: `cause`".
  Error Corrupt(const std::string& cause) const;

 private:
  std::string name_;
  int descriptor_;
};

struct Chunk {
  enum class Kind : std::uint32_t { kSetup = 1, kRun = 2, kEnd = 3 };

  Kind kind = Kind::kRun;
  Picos until{0};  // This chunk and those before it hold every record of an earlier time.
  std::vector<std::byte> contents{};
};

class ChunkWriter {
 public:
  explicit ChunkWriter(std::shared_ptr<File> file);

  // Fails with kIo. What it has written by then is a recording that was cut short.
  Result<void> Write(Chunk::Kind kind, Picos until, Bytes contents);

 private:
  std::shared_ptr<File> file_;
  std::vector<std::byte> pending_;
  std::uint32_t last_check_;
};

// Every error is kInvalidArgument, and names the file.
class ChunkReader {
 public:
  static Result<ChunkReader> Begin(std::shared_ptr<const File> file);

  std::uint32_t version() const { return version_; }
  const File& file() const { return *file_; }

  // Nothing where the file ends or was cut.
  Result<std::optional<Chunk>> Next();
  Result<bool> AtEnd() const;

 private:
  explicit ChunkReader(std::shared_ptr<const File> file) : file_(std::move(file)) {}

  // Shorter at the end of the file.
  Result<std::vector<std::byte>> Read(std::uint64_t offset, std::size_t size) const;
  Result<std::optional<Chunk>> JudgeDamage(std::uint64_t chunk_begin, std::uint64_t end) const;

  std::shared_ptr<const File> file_;
  std::uint32_t version_ = 0;
  std::uint64_t offset_ = 0;
  std::uint32_t last_check_ = 0;
};

}  // namespace skerry::sim::recording
