#include "sim/host/iommu.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <vector>

namespace skerry::sim {
namespace {

using Outcome = DmaEvent::Outcome;

constexpr std::byte kOld{1};
constexpr std::byte kNew{2};

// Bytes 100 to 4199 of two pages are mapped.
class IommuTest : public testing::Test {
 protected:
  IommuTest() { memory_.fill(kOld); }

  Outcome Write(std::size_t offset, std::size_t size, std::vector<unsigned char> enables = {}) {
    return iommu_.Write(page_ + offset, std::vector(size, kNew), enables).outcome;
  }
  std::ptrdiff_t Written() const { return std::count(memory_.begin(), memory_.end(), kNew); }

  alignas(4096) std::array<std::byte, 8192> memory_{};
  Iommu iommu_;
  DeviceAddress address_ =
      iommu_.Map(std::span(memory_).subspan(100, 4100), DmaAccess::kReadWrite).value();
  DeviceAddress page_ = address_ - 100;
  std::array<std::byte, 64> line_{};
};

TEST_F(IommuTest, AnAddressIsAbove4GiBAndKeepsThePageOffset) {
  EXPECT_GT(address_, DeviceAddress{1} << 32);
  EXPECT_EQ(address_ % 4096, 100U);
}

TEST_F(IommuTest, WritesLandAtEveryAlignment) {
  for (std::size_t offset = 100; offset < 109; ++offset) {
    for (std::size_t size = 1; size < 26; ++size) {
      memory_.fill(kOld);
      ASSERT_EQ(Write(offset, size), Outcome::kOk);
      ASSERT_EQ(Written(), size);
      ASSERT_TRUE(memory_[offset] == kNew && memory_[offset + size - 1] == kNew);
    }
  }
}

TEST_F(IommuTest, ALineThatStraddlesTheBufferIsFilledOut) {
  EXPECT_EQ(iommu_.Read(page_ + 64, line_).outcome, Outcome::kOk);
  EXPECT_TRUE(line_[35] == Iommu::kFiller && line_[36] == kOld);
  EXPECT_EQ(iommu_.Read(page_ + 4160, line_).outcome, Outcome::kOk);
  EXPECT_TRUE(line_[39] == kOld && line_[40] == Iommu::kFiller);
}

TEST_F(IommuTest, StraysWithinAMappedPageAreNotedAndTouchNothingOutside) {
  EXPECT_EQ(iommu_.Read(page_, line_).outcome, Outcome::kOutsideBuffer);
  EXPECT_THAT(line_, testing::Each(Iommu::kFiller));
  EXPECT_EQ(iommu_.Read(page_ + 4224, line_).outcome, Outcome::kOutsideBuffer);
  EXPECT_EQ(Write(99, 2), Outcome::kOutsideBuffer);
  EXPECT_EQ(Write(4199, 2), Outcome::kOutsideBuffer);
  EXPECT_EQ(Written(), 2);
}

TEST_F(IommuTest, OnlyEnabledBytesCount) {
  EXPECT_EQ(Write(99, 4, {0, 0xFF, 0, 0xFF}), Outcome::kOk);
  EXPECT_TRUE(Written() == 2 && memory_[100] == kNew && memory_[102] == kNew);
  EXPECT_EQ(Write(99, 2, {0xFF, 0}), Outcome::kOutsideBuffer);
  EXPECT_EQ(Written(), 2);
}

TEST_F(IommuTest, RefusesNeighbouringPagesAndWritesToReadOnlyMemory) {
  const DeviceAddress read_only = iommu_.Map(memory_, DmaAccess::kReadOnly).value();
  EXPECT_EQ(iommu_.Read(page_ - 64, line_).outcome, Outcome::kUnmapped);
  EXPECT_EQ(Write(8192, 1), Outcome::kUnmapped);
  EXPECT_EQ(iommu_.Read(read_only, line_).outcome, Outcome::kOk);
  EXPECT_EQ(Write(read_only - page_, 1), Outcome::kReadOnly);
  EXPECT_EQ(Written(), 0);
}

TEST_F(IommuTest, AnUnmappedAddressStaysDead) {
  EXPECT_EQ(iommu_.Unmap(address_ + 1).error().code(), ErrorCode::kNotFound);
  ASSERT_TRUE(iommu_.Unmap(address_).ok());
  EXPECT_EQ(iommu_.Unmap(address_).error().code(), ErrorCode::kNotFound);
  ASSERT_TRUE(iommu_.Map(memory_, DmaAccess::kReadWrite).ok());
  EXPECT_EQ(Write(100, 1), Outcome::kUnmapped);
}

TEST_F(IommuTest, RefusesAnEmptyBuffer) {
  EXPECT_EQ(iommu_.Map({}, DmaAccess::kReadOnly).error().code(), ErrorCode::kInvalidArgument);
}

}  // namespace
}  // namespace skerry::sim
