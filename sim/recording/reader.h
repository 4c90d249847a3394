#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "driver/result.h"
#include "sim/base/picos.h"
#include "sim/identity.h"
#include "sim/options.h"
#include "sim/recording/file.h"
#include "sim/recording/records.h"

namespace skerry::sim::recording {

// The records of one chunk, and the bytes that they point into.
struct Batch {
  Chunk chunk;
  std::vector<Record> records;
};

// Gives a recording's records, none of which can harm a platform. Every error is kInvalidArgument,
// and names the file.
class Reader {
 public:
  static Result<Reader> Begin(std::shared_ptr<const File> file);

  std::uint32_t version() const { return chunks_.version(); }
  const std::string& rtl() const { return rtl_; }
  const FabricOptions& options() const { return options_; }
  const std::vector<NicIdentity>& nics() const { return nics_; }

  // Null after the last.
  Result<std::shared_ptr<const Batch>> Next();

  // Of what has been read so far.
  Picos until() const { return until_; }
  bool ended() const { return ended_; }
  const std::optional<std::string>& failure() const { return failure_; }

 private:
  explicit Reader(ChunkReader chunks) : chunks_(std::move(chunks)) {}

  Result<std::shared_ptr<const Batch>> ReadBatch();
  Result<void> TakeSetup(const Batch& batch);
  bool IsPossible(const Record& record) const;

  ChunkReader chunks_;
  std::string rtl_;
  FabricOptions options_;
  std::vector<NicIdentity> nics_;
  Picos until_{0};
  bool ended_ = false;
  std::optional<std::string> failure_;
};

}  // namespace skerry::sim::recording
