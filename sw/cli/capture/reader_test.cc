#include "sw/cli/capture/reader.h"

#include <gtest/gtest.h>
#include <sys/resource.h>

#include <array>
#include <fstream>

namespace skerry::capture {
namespace {

std::int64_t PeakKib() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return usage.ru_maxrss;
}

TEST(ReaderTest, ABlockTakesMemoryOnlyAsItsBytesArrive) {
  const std::array<std::uint32_t, 3> section = {0x0A0D0D0A, 128 << 20, 0x1A2B3C4D};
  const std::string path = testing::TempDir() + "/boastful.pcapng";
  std::ofstream(path).write(reinterpret_cast<const char*>(section.data()), sizeof section);
  const std::int64_t before = PeakKib();

  const auto record = Reader::Open(path).value().Next();

  ASSERT_FALSE(record.ok());
  EXPECT_NE(record.error().message().find("is truncated"), std::string::npos);
  EXPECT_LT(PeakKib() - before, 16 << 10);
}

}  // namespace
}  // namespace skerry::capture
