// The main of every C++ test.

#include <gtest/gtest.h>

#include <cstdlib>
#include <iostream>

// libsystemc refers to sc_main from a main of its own, which this file's main replaces.
extern "C" [[gnu::weak]] int sc_main(int /*argc*/, char** /*argv*/) { return EXIT_FAILURE; }

int main(int argc, char** argv) {
  testing::InitGoogleTest(&argc, argv);
  const int status = RUN_ALL_TESTS();
  if (status == 0 && !GTEST_FLAG_GET(list_tests) &&
      testing::UnitTest::GetInstance()->test_to_run_count() == 0) {
    std::cerr << "This binary ran no test.\n";
    return EXIT_FAILURE;
  }
  return status;
}
