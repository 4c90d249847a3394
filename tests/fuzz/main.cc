// Runs libFuzzer with a fuzzer's seeds and our limits. The arguments are libFuzzer's own.

#include <sys/personality.h>
#include <unistd.h>

#include <cstdint>
#include <cstdlib>
#include <deque>
#include <string>
#include <vector>

#include "tests/fuzz/fuzzer.h"

extern "C" {

int LLVMFuzzerRunDriver(int* argc, char*** argv, int (*try_input)(const std::uint8_t*, size_t));

const char* __asan_default_options() { return "quarantine_size_mb=32:malloc_context_size=8"; }
const char* __ubsan_default_options() { return "print_stacktrace=1:abort_on_error=1"; }
}

namespace skerry::fuzz {
namespace {

// Compared values feed the mutations, and some are addresses. Some containers forbid the remedy.
void RestartAtFixedAddresses(char** argv) {
  constexpr unsigned kOnlyAsk = 0xFFFF'FFFF;
  const int persona = personality(kOnlyAsk);
  if ((persona & ADDR_NO_RANDOMIZE) == 0 && personality(persona | ADDR_NO_RANDOMIZE) != -1) {
    execv("/proc/self/exe", argv);
  }
}

int TryInput(const std::uint8_t* data, std::size_t size) {
  Try(std::as_bytes(std::span(data, size)));
  return 0;
}

int Run(int argc, char** argv) {
  RestartAtFixedAddresses(argv);
  std::deque<MemoryFile> seeds;
  std::string paths;
  for (const Bytes& seed : Seeds()) {
    paths += seeds.empty() ? "" : ",";
    paths += seeds.emplace_back(seed).path();
  }

  std::vector<std::string> words = {argv[0],
                                    "-seed_inputs=" + paths,
                                    "-timeout=20",
                                    "-malloc_limit_mb=32",
                                    "-rss_limit_mb=1024",
                                    "-reload=0",
                                    "-print_final_stats=1"};
  if (const char* outputs = std::getenv("TEST_UNDECLARED_OUTPUTS_DIR")) {
    words.push_back("-artifact_prefix=" + std::string(outputs) + "/");
  }
  words.insert(words.end(), argv + 1, argv + argc);

  std::vector<char*> arguments(words.size() + 1);
  for (std::size_t i = 0; i < words.size(); ++i) {
    arguments[i] = words[i].data();
  }
  int count = static_cast<int>(words.size());
  char** first = arguments.data();
  return LLVMFuzzerRunDriver(&count, &first, TryInput);
}

}  // namespace
}  // namespace skerry::fuzz

int main(int argc, char** argv) { return skerry::fuzz::Run(argc, argv); }
