#pragma once

#include <fstream>
#include <iterator>
#include <string>

namespace skerry::sim {

inline std::string Contents(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  return {std::istreambuf_iterator<char>(file), {}};
}

}  // namespace skerry::sim
