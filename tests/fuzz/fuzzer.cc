#include "tests/fuzz/fuzzer.h"

#include <sys/mman.h>
#include <unistd.h>

#include <cstdlib>
#include <fstream>
#include <iostream>
#include <iterator>
#include <utility>

namespace skerry::fuzz {
namespace {

constexpr std::string_view kMark = "\n##\n";

}  // namespace

void Require(bool holds, std::string_view promise) {
  if (!holds) {
    std::cerr << "SUMMARY: broken promise: " << promise << "\n";
    std::abort();
  }
}

Bytes Join(const std::vector<Bytes>& pieces) {
  std::string input;
  for (const Bytes& piece : pieces) {
    input.append(TextOf(piece)).append(kMark);
  }
  return BytesOf(input);
}

std::vector<Bytes> Split(View input) {
  std::vector<Bytes> pieces;
  for (std::string_view rest = TextOf(input); !rest.empty();) {
    const std::size_t end = rest.find(kMark);
    pieces.push_back(BytesOf(rest.substr(0, end)));
    rest.remove_prefix(end == std::string_view::npos ? rest.size() : end + kMark.size());
  }
  return pieces;
}

Bytes BytesOf(std::string_view text) {
  const View bytes = std::as_bytes(std::span(text));
  return {bytes.begin(), bytes.end()};
}

std::string_view TextOf(View bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

Bytes ReadFile(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  Require(file.is_open(), path + " can be read");
  return BytesOf(std::string(std::istreambuf_iterator<char>(file), {}));
}

MemoryFile::MemoryFile(View contents) : descriptor_(memfd_create("skerry-fuzz", MFD_CLOEXEC)) {
  Require(std::cmp_equal(write(descriptor_, contents.data(), contents.size()), contents.size()),
          "a file can be made in memory");
}

MemoryFile::~MemoryFile() { close(descriptor_); }

std::string MemoryFile::path() const { return "/proc/self/fd/" + std::to_string(descriptor_); }

}  // namespace skerry::fuzz
