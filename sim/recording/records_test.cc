#include "sim/recording/records.h"

#include <gtest/gtest.h>

namespace skerry::sim::recording {
namespace {

TEST(RecordsTest, AChunkOfMoreRecordsThanAnyRecorderWritesIsMalformed) {
  // Four zeros are the shortest record, and 4 MiB of them pack into 16 KiB.
  const std::vector<std::byte> zeros(4 << 20);

  EXPECT_TRUE(ParseRecords(Bytes(zeros).first(260 << 10)).has_value());
  EXPECT_FALSE(ParseRecords(zeros).has_value());
}

}  // namespace
}  // namespace skerry::sim::recording
