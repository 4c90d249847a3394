#include "tools/coverage/save.h"

#include <unistd.h>
#include <verilated.h>
#include <verilated_cov.h>

#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <mutex>
#include <string>
#include <unordered_set>

namespace skerry {

void SaveCoverage(VerilatedContext& context) {
  const char* folder = std::getenv("TEST_UNDECLARED_OUTPUTS_DIR");
  if (folder == nullptr) {
    return;
  }
  // Models may end after the statics.
  static auto& mutex = *new std::mutex;
  static auto& saved = *new std::unordered_set<std::string>;
  const std::scoped_lock lock(mutex);

  const std::string stem = std::string(folder) + "/" + std::to_string(getpid());
  const std::string counts = stem + ".counts";
  context.coveragep()->write(counts);
  // Another model of this context would write the counters of this one, which are gone by then.
  context.coveragep()->clear();

  // A test makes hundreds of models, so only what is news is kept: a point, and its first hit.
  std::ifstream input(counts);
  std::ofstream output(stem + ".points", std::ios::app);
  for (std::string line; std::getline(input, line);) {
    line = line.substr(0, line.rfind(' ')) + (line.ends_with(" 0") ? " 0" : " 1");
    if (line.starts_with("C '") && saved.insert(line).second) {
      output << line << '\n';
    }
  }
  static_cast<void>(std::remove(counts.c_str()));
}

}  // namespace skerry
