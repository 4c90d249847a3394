#include "tools/tsan/race.h"

#include <gtest/gtest.h>

namespace skerry {
namespace {

TEST(SanitizerTest, ARaceInALibraryEndsTheTest) {
  int count = 0;
  EXPECT_DEATH(Race(count), "ThreadSanitizer: data race");
}

}  // namespace
}  // namespace skerry
