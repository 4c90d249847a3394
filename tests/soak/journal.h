#pragma once

#include <cstdint>
#include <fstream>
#include <functional>
#include <string>

#include "tests/soak/workers.h"

namespace skerry::soak {

// A file with a line for each round that has passed, so that a run can go on where it stopped.
class Journal {
 public:
  // Creates the file, or gives `earlier` each round that it holds. Throws std::invalid_argument if
  // it cannot be written, is no journal, or has rounds of another size.
  Journal(const std::string& path, std::uint64_t round_requests,
          const std::function<void(const Outcome&)>& earlier);

  void Add(const Outcome& outcome);

 private:
  std::string path_;
  std::uint64_t round_requests_;
  std::ofstream file_;
};

}  // namespace skerry::soak
