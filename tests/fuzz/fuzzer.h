#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace skerry::fuzz {

using Bytes = std::vector<std::byte>;
using View = std::span<const std::byte>;

// Each fuzzer defines these two. The same input must always take the same path.
std::vector<Bytes> Seeds();
void Try(View input);

// Makes a finding of the current input, unless the promise holds.
void Require(bool holds, std::string_view promise);

// An input may be a sequence. A mark stands between its pieces, where a length would be spoilt by
// every insertion. Each piece is an allocation of its own, so that a read past its end is seen.
Bytes Join(const std::vector<Bytes>& pieces);
std::vector<Bytes> Split(View input);

Bytes BytesOf(std::string_view text);
std::string_view TextOf(View bytes);
Bytes ReadFile(const std::string& path);

// For a parser that takes a path.
class MemoryFile {
 public:
  explicit MemoryFile(View contents = {});
  MemoryFile(const MemoryFile&) = delete;
  MemoryFile& operator=(const MemoryFile&) = delete;
  ~MemoryFile();

  std::string path() const;

 private:
  int descriptor_;
};

}  // namespace skerry::fuzz
