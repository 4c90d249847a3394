#include "sw/cli/capture/reader.h"

#include <fmt/core.h>

#include <array>
#include <string_view>
#include <utility>

#include "sw/cli/capture/format.h"
#include "sw/cli/capture/input.h"
#include "sw/cli/capture/link.h"

namespace skerry::capture {
namespace {

using std::literals::operator""sv;

constexpr auto kPcapngMagic = "\n\r\r\n"sv;

struct Packer {
  std::string_view magic;
  std::string_view name;
};

constexpr std::array<Packer, 5> kOtherPackers = {{{"\x28\xB5\x2F\xFD"sv, "zstd"},
                                                  {"\x04\x22\x4D\x18"sv, "lz4"},
                                                  {"\xFD\x37\x7A\x58"sv, "xz"},
                                                  {"BZh"sv, "bzip2"},
                                                  {"PK\x03\x04"sv, "zip"}}};

Result<std::unique_ptr<Format>> OpenFormat(const std::string& path) {
  SKERRY_ASSIGN_OR_RETURN(auto input, Input::Open(path));
  if (input->magic().empty()) {
    return Error(ErrorCode::kInvalidArgument, "the file is empty, not a pcap or pcapng capture");
  }
  for (const Packer& packer : kOtherPackers) {
    if (input->magic().starts_with(packer.magic)) {
      return Error(ErrorCode::kUnsupported,
                   fmt::format("the file is compressed with {}: unpack it first", packer.name));
    }
  }
  if (input->magic() == kPcapngMagic) {
    return OpenPcapng(std::move(input));
  }
  return OpenPcap(std::move(input));
}

}  // namespace

Result<Reader> Reader::Open(const std::string& path) {
  std::string name = path == "-" ? "standard input" : fmt::format("'{}'", path);
  auto format = OpenFormat(path);
  if (!format) {
    return Error(format.error().code(),
                 fmt::format("cannot read {}: {}", name, format.error().message()));
  }
  return Reader(std::move(name), std::move(*format));
}

Reader::Reader(std::string name, std::unique_ptr<Format> format)
    : name_(std::move(name)), format_(std::move(format)) {}
Reader::Reader(Reader&&) noexcept = default;
Reader& Reader::operator=(Reader&&) noexcept = default;
Reader::~Reader() = default;

Result<std::optional<Record>> Reader::Next() {
  const auto packet = format_->Next();
  if (!packet) {
    return Error(packet.error().code(), fmt::format("cannot read frame {} of {}: {}", frames_ + 1,
                                                    name_, packet.error().message()));
  }
  if (!*packet) {
    return std::nullopt;
  }
  Record record = ToEthernet(**packet, frame_);
  record.number = ++frames_;
  return record;
}

}  // namespace skerry::capture
