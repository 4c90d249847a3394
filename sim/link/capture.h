#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "driver/result.h"
#include "sim/options.h"

namespace skerry::sim {

// Streams Ethernet frames to a pcapng file.
class Capture {
 public:
  // Each sender becomes an interface of that name. Fails with kIo if the file cannot be written.
  static Result<Capture> Create(const std::string& path, std::span<const std::string> senders);

  // One more, at any time. Returns its number.
  std::size_t AddSender(std::string_view name);

  // After an error, frames are dropped until Close reports it.
  void Add(std::size_t sender, Time time, std::span<const std::byte> frame,
           std::string_view comment = {});

  Result<void> Close();

 private:
  using File = std::unique_ptr<std::FILE, int (*)(std::FILE*)>;

  Capture(std::string path, File file);

  void BeginBlock(std::uint32_t type);
  template <typename Integer>
  void Put(Integer value);
  void PutPadded(std::span<const std::byte> bytes);
  void PutOption(std::uint16_t code, std::string_view value);
  void EndBlock();

  std::string path_;
  File file_;
  std::vector<std::byte> block_;
  std::size_t senders_ = 0;
  int error_ = 0;
};

}  // namespace skerry::sim
