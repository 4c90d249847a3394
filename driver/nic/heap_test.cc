#include "driver/nic/heap.h"

#include <gtest/gtest.h>

namespace skerry::internal {
namespace {

TEST(HeapTest, TakesFromEitherEndAndKeepsWhatAlignmentSkips) {
  Heap heap(100, 900);

  EXPECT_EQ(heap.TakeLowest(10, 64), 128U);
  EXPECT_EQ(heap.TakeLowest(28, 4), 100U);
  EXPECT_EQ(heap.TakeHighest(10, 256), 768U);
  EXPECT_EQ(heap.TakeHighest(222, 1), 778U);
  EXPECT_EQ(heap.largest(), 768U - 138U);
  EXPECT_EQ(heap.TakeLowest(631, 1), std::nullopt);
  EXPECT_EQ(heap.TakeHighest(UINT64_MAX, 1), std::nullopt);
}

TEST(HeapTest, JoinsWhatIsGivenBackWithBothNeighbours) {
  Heap heap(0, 30);
  ASSERT_EQ(heap.TakeLowest(30, 1), 0U);

  heap.Give(0, 10);
  heap.Give(20, 10);
  EXPECT_EQ(heap.FreeFrom(0), 10U);
  heap.Give(10, 10);

  EXPECT_EQ(heap.FreeFrom(0), 30U);
}

}  // namespace
}  // namespace skerry::internal
