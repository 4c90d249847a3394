#pragma once

#include <optional>
#include <string>
#include <vector>

namespace skerry::sim {

// What an FST file declares. Names are whole paths, joined by dots.
struct FstHierarchy {
  struct Scope {
    std::string name;
    bool is_module = false;  // Otherwise it is a struct or an array.
  };

  struct Signal {
    std::string name;
    std::string range;  // Such as "[23:0]". Empty for a single wire.
    bool is_enum = false;
  };

  std::vector<Scope> scopes;
  std::vector<Signal> signals;
};

// Nothing unless the file is whole.
std::optional<FstHierarchy> ReadFstHierarchy(const std::string& path);

}  // namespace skerry::sim
