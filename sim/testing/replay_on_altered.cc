// Replays a recording on the altered specimen, and prints what came of it.

#include <cstdlib>
#include <iostream>

#include "sim/replay.h"

int main(int argc, char** argv) {
  const auto result = skerry::sim::Replay(argc == 2 ? argv[1] : "");
  if (!result) {
    std::cout << result.error().message();
    return EXIT_FAILURE;
  }
  std::cout << (result->recording.rtl == skerry::sim::RtlName() ? "same RTL" : "other RTL");
  if (const auto& difference = result->difference) {
    std::cout << ", cycle " << difference->cycle << ": NIC " << difference->nic << " "
              << difference->what;
  }
  return EXIT_SUCCESS;
}
