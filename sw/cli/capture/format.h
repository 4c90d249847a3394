#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>

#include "driver/result.h"
#include "sw/cli/capture/input.h"

namespace skerry::capture {

// A packet as its file holds it.
struct Packet {
  int link_type = 0;                   // A LINKTYPE_ or DLT_ number.
  std::span<const std::byte> bytes{};  // Valid until the next packet is read.
  std::size_t wire_size = 0;
  bool has_fcs = false;  // By the file's own word. Many hold one without saying so.
};

// A capture file's container.
class Format {
 public:
  Format() = default;
  Format(const Format&) = delete;
  Format& operator=(const Format&) = delete;
  virtual ~Format() = default;

  virtual Result<std::optional<Packet>> Next() = 0;
};

Result<std::unique_ptr<Format>> OpenPcap(std::unique_ptr<Input> input);
std::unique_ptr<Format> OpenPcapng(std::unique_ptr<Input> input);

}  // namespace skerry::capture
