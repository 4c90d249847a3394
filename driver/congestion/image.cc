#include "driver/congestion/image.h"

#include <algorithm>
#include <cctype>
#include <cstring>
#include <set>
#include <string>
#include <utility>

#include "sw/firmware/congestion/layout.h"

namespace skerry::internal {
namespace {

namespace layout = congestion_runtime;
using layout::Description;
using layout::Kind;

Error Bad(std::string why) { return {ErrorCode::kInvalidArgument, std::move(why)}; }

Error Damaged() { return Bad("its names and ranges are damaged"); }

// It will be shown on a terminal.
std::string TextOf(std::span<const char> field) {
  std::string text(field.begin(), std::ranges::find(field, '\0'));
  std::ranges::replace_if(
      text, [](unsigned char letter) { return std::iscntrl(letter) != 0; }, ' ');
  return text;
}

Result<std::vector<Description>> TakeDescriptions(Elf& elf) {
  const auto segment = std::ranges::find(elf.segments, layout::kDescriptions, &ElfSegment::address);
  if (segment == elf.segments.end()) {
    return Bad("it has no SKERRY_CC_ALGORITHM");
  }
  if (segment->bytes.size() % sizeof(Description) != 0) {
    return Damaged();
  }
  std::vector<Description> entries(segment->bytes.size() / sizeof(Description));
  std::ranges::copy(segment->bytes, std::as_writable_bytes(std::span(entries)).begin());
  std::ranges::stable_sort(entries, {}, &Description::order);
  elf.segments.erase(segment);
  return entries;
}

Result<void> CheckVersion(const Elf& elf) {
  const auto data = std::ranges::find(elf.segments, layout::kMailbox, &ElfSegment::address);
  if (!elf.Find(layout::kMailboxSymbol, /*function=*/false) || data == elf.segments.end() ||
      data->bytes.size() < sizeof(layout::Mailbox)) {
    return Bad("it is not a congestion control algorithm: link it with Skerry's congestion.ld");
  }
  layout::Mailbox mailbox{};
  std::memcpy(&mailbox, data->bytes.data(), sizeof mailbox);
  if (mailbox.version != layout::kVersion) {
    return Bad("it was built for version " + std::to_string(mailbox.version) +
               " of the interface, and this is version " + std::to_string(layout::kVersion));
  }
  return {};
}

Result<void> CheckRoom(const Elf& elf) {
  for (const ElfSegment& segment : elf.segments) {
    const bool is_code = segment.address < abi::kCoreMemory;
    const std::size_t used =
        segment.address - (is_code ? abi::kCoreCode : abi::kCoreMemory) + segment.bytes.size();
    const std::size_t room = is_code ? abi::kCongestionCodeBytes : abi::kPageBytes;
    if (used > room) {
      return Bad("it has " + std::to_string(used) + " bytes of " + (is_code ? "code" : "data") +
                 ", and a slot holds " + std::to_string(room));
    }
    if (segment.address % sizeof(std::uint32_t) != 0) {
      return Bad("it is damaged");
    }
  }
  return {};
}

Result<void> Add(AlgorithmImage& image, const Description& entry) {
  Algorithm& algorithm = image.description;
  std::string name = TextOf(entry.name);
  if (entry.kind == Kind::kAlgorithm) {
    if (name.empty() || !algorithm.name.empty()) {
      return Bad("it must have one SKERRY_CC_ALGORITHM, with a name");
    }
    algorithm.name = std::move(name);
    algorithm.description = TextOf(entry.text);
    return {};
  }
  if (name.empty() || entry.variable - abi::kCoreMemory >= abi::kPageBytes ||
      entry.variable % sizeof(std::uint32_t) != 0 || entry.initial < entry.least ||
      entry.initial > entry.most) {
    return Damaged();
  }
  if (entry.kind == Kind::kParameter) {
    algorithm.parameters.push_back({std::move(name), TextOf(entry.text), entry.initial,
                                    entry.initial, entry.least, entry.most});
    image.parameters.push_back(entry.variable);
  } else if (entry.kind == Kind::kCounter) {
    algorithm.counters.push_back({std::move(name), TextOf(entry.text)});
    image.counters.push_back(entry.variable);
  } else {
    return Damaged();
  }
  return {};
}

// Two source files may each have a variable of one name.
template <typename Entry>
Result<void> CheckEntries(const std::vector<Entry>& entries, const char* kind, std::size_t most) {
  if (entries.size() > most) {
    return Bad("it has " + std::to_string(entries.size()) + " " + kind + ", and may have " +
               std::to_string(most));
  }
  std::set<std::string> names;
  for (const Entry& entry : entries) {
    if (!names.insert(entry.name).second) {
      return Bad(std::string("it has two ") + kind + " named " + entry.name);
    }
  }
  return {};
}

}  // namespace

Result<AlgorithmImage> AlgorithmImage::Parse(std::span<const std::byte> file) {
  AlgorithmImage image;
  SKERRY_ASSIGN_OR_RETURN(image.elf, Elf::Parse(file, "congestion.ld"));
  SKERRY_RETURN_IF_ERROR(CheckVersion(image.elf));
  SKERRY_ASSIGN_OR_RETURN(const std::vector<Description> entries, TakeDescriptions(image.elf));
  SKERRY_RETURN_IF_ERROR(CheckRoom(image.elf));
  for (const Description& entry : entries) {
    SKERRY_RETURN_IF_ERROR(Add(image, entry));
  }
  const Algorithm& algorithm = image.description;
  if (algorithm.name.empty()) {
    return Bad("it has no SKERRY_CC_ALGORITHM");
  }
  SKERRY_RETURN_IF_ERROR(CheckEntries(algorithm.parameters, "parameters", layout::kMaxParameters));
  SKERRY_RETURN_IF_ERROR(CheckEntries(algorithm.counters, "counters", layout::kMaxCounters));
  return image;
}

}  // namespace skerry::internal
