#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "driver/result.h"
#include "sim/base/picos.h"
#include "sim/identity.h"
#include "sim/options.h"
#include "sim/recording/file.h"
#include "sim/recording/records.h"

namespace skerry::sim::recording {

// Streams records to a file. After an error it drops them, until Close reports it.
class Recorder {
 public:
  // Fails with kIo.
  static Result<Recorder> Begin(std::shared_ptr<File> file, const FabricOptions& options,
                                std::span<const NicIdentity> nics, const std::string& rtl);

  // Every record of a time before `now` has been added.
  void Add(Picos now, int station, Picos time, const Body& body);
  // Between steps of the run. Writes out what a crash should not lose.
  void Pause(Picos now, bool quiet);

  Result<void> Close(Picos end, const std::optional<std::string>& failure);

 private:
  explicit Recorder(std::shared_ptr<File> file) : chunks_(std::move(file)) {}

  void Flush(Chunk::Kind kind, Picos until);

  ChunkWriter chunks_;
  RecordWriter records_;
  std::chrono::steady_clock::time_point flushed_at_;
  Result<void> written_;
};

}  // namespace skerry::sim::recording
