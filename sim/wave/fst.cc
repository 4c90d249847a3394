#include "sim/wave/fst.h"

#include <lz4.h>

#include <cstdint>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <system_error>
#include <utility>

namespace skerry::sim {
namespace {

constexpr int kLz4HierarchyBlock = 6;
constexpr std::uint64_t kLargestHierarchy = 1 << 30;

// The first byte of a hierarchy's entry. Any other is the type of a signal.
enum Tag : std::uint8_t { kAttribute = 252, kAttributeEnd, kScope, kScopeEnd };
constexpr int kModuleScope = 0;
constexpr int kMiscellaneousAttribute = 0;
constexpr int kEnumTable = 7;

std::uint64_t BigEndian(std::istream& in) {
  std::uint64_t value = 0;
  for (int byte = 0; byte < 8; ++byte) {
    value = value << 8 | static_cast<std::uint8_t>(in.get());
  }
  return value;
}

std::string Text(std::istream& in) {
  std::string text;
  std::getline(in, text, '\0');
  return text;
}

void SkipNumber(std::istream& in) {
  while (in.get() >= 0x80) {
  }
}

// The file is a chain of blocks, each a type and a length that counts itself.
std::optional<std::string> ReadHierarchyBlock(const std::string& path) {
  std::error_code ignored;
  const std::uint64_t size = std::filesystem::file_size(path, ignored);
  std::ifstream file(path, std::ios::binary);
  std::optional<std::string> hierarchy;
  for (std::uint64_t position = 0; position < size;) {
    file.seekg(static_cast<std::streamoff>(position));
    const int type = file.get();
    const std::uint64_t length = BigEndian(file);
    if (!file || length < 8 || length >= size - position) {
      return std::nullopt;
    }
    position += 1 + length;
    if (type != kLz4HierarchyBlock) {
      continue;
    }
    const std::uint64_t unpacked = BigEndian(file);
    if (length < 16 || length > kLargestHierarchy || unpacked > kLargestHierarchy) {
      return std::nullopt;
    }
    std::string packed(length - 16, '\0');
    file.read(packed.data(), std::ssize(packed));
    if (std::cmp_not_equal(
            LZ4_decompress_safe(packed.data(), hierarchy.emplace(unpacked, '\0').data(),
                                static_cast<int>(packed.size()), static_cast<int>(unpacked)),
            unpacked)) {
      return std::nullopt;
    }
  }
  return hierarchy;
}

}  // namespace

std::optional<FstHierarchy> ReadFstHierarchy(const std::string& path) {
  std::optional<std::string> block = ReadHierarchyBlock(path);
  if (!block) {
    return std::nullopt;
  }
  FstHierarchy hierarchy;
  std::vector<std::string> prefixes = {""};
  bool next_is_enum = false;
  std::istringstream in(std::move(*block));
  for (int tag = in.get(); in && !prefixes.empty(); tag = in.get()) {
    if (tag == kScopeEnd) {
      prefixes.pop_back();
    } else if (tag == kScope) {
      const bool is_module = in.get() == kModuleScope;
      hierarchy.scopes.push_back({prefixes.back() + Text(in), is_module});
      prefixes.push_back(hierarchy.scopes.back().name + ".");
      Text(in);  // The module's name.
    } else if (tag == kAttribute) {
      const int type = in.get();
      const int subtype = in.get();
      // One with a text defines a table, and one without refers to it.
      next_is_enum = Text(in).empty() && type == kMiscellaneousAttribute && subtype == kEnumTable;
      SkipNumber(in);
    } else if (tag != kAttributeEnd) {
      in.get();  // Its direction.
      const std::string name = Text(in);
      const std::size_t space = name.find(' ');
      hierarchy.signals.push_back(
          {.name = prefixes.back() + name.substr(0, space),
           .range = space == std::string::npos ? "" : name.substr(space + 1),
           .is_enum = std::exchange(next_is_enum, false)});
      SkipNumber(in);  // Its width,
      SkipNumber(in);  // and the signal that it repeats.
    }
  }
  return hierarchy;
}

}  // namespace skerry::sim
