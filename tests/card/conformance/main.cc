// Checks a NIC of a running daemon through the public driver, whether it is simulated or a card.

#include <gtest/gtest.h>

#include <algorithm>
#include <cstdlib>
#include <iostream>
#include <string>
#include <vector>

#include "tests/card/conformance/side.h"

namespace {

constexpr int kExitBadUsage = 2;
constexpr const char* kUsage =
    "usage: conformance [--gtest_filter=PATTERN] [DEVICE [PEER_DEVICE]]\n"
    "The devices are those of a running 'skerry serve'. The default is its first, in loopback.\n";

}  // namespace

int main(int argc, char** argv) {
  testing::InitGoogleTest(&argc, argv);
  const std::vector<std::string> names(argv + 1, argv + argc);
  if (names.size() > 2 ||
      std::ranges::any_of(names, [](const std::string& name) { return name.starts_with('-'); })) {
    std::cerr << kUsage;
    return kExitBadUsage;
  }
  if (GTEST_FLAG_GET(list_tests)) {
    return RUN_ALL_TESTS();
  }
  if (const auto chosen = skerry::conformance::ChooseDevices(names); !chosen) {
    std::cerr << "conformance: " << chosen.error() << '\n';
    return EXIT_FAILURE;
  }
  const int status = RUN_ALL_TESTS();
  if (testing::UnitTest::GetInstance()->test_to_run_count() == 0) {
    std::cerr << "conformance: no test matches the filter\n";
    return EXIT_FAILURE;
  }
  return status;
}
