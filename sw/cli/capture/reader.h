#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "driver/result.h"

namespace skerry::capture {

class Format;

// One captured frame.
struct Record {
  std::uint64_t number = 0;  // From 1, as Wireshark counts.
  // Ethernet: another link gets a header with zero addresses. An FCS stays on, because few captures
  // say that they hold one; the receiver ignores what follows the IP datagram. Valid until the next
  // record is read.
  std::span<const std::byte> frame{};
  std::size_t missing_bytes = 0;  // Those that the snap length cut off.
  bool wrong_fcs = false;         // The capture says that it holds an FCS, and that one is wrong.
  // The link's name, if it is of a type that cannot be read. `frame` is then empty.
  std::string unknown_link{};
};

// Streams the frames of a pcap or pcapng file, which may be gzipped. Errors name the file.
class Reader {
 public:
  // "-" is standard input.
  static Result<Reader> Open(const std::string& path);

  Reader(Reader&&) noexcept;
  Reader& operator=(Reader&&) noexcept;
  ~Reader();

  // Nothing at the end of the file.
  Result<std::optional<Record>> Next();

 private:
  Reader(std::string name, std::unique_ptr<Format> format);

  std::string name_;
  std::unique_ptr<Format> format_;
  std::uint64_t frames_ = 0;
  std::vector<std::byte> frame_;
};

}  // namespace skerry::capture
