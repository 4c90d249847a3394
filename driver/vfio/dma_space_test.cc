#include "driver/vfio/dma_space.h"

#include <gtest/gtest.h>
#include <unistd.h>

#include <cstdint>

namespace skerry::vfio {
namespace {

constexpr std::uint64_t kMiB = 1 << 20;
constexpr std::uint64_t kPointer = 0x7F00'0000'0000;

class AddressAllocatorTest : public testing::Test {
 protected:
  const std::uint64_t page_ = getpagesize();
};

TEST_F(AddressAllocatorTest, OverlappingBuffersGetPagesOfTheirOwnWithAGapBetween) {
  AddressAllocator addresses({{0, ~DeviceAddress{0}}}, kMiB);
  const DeviceAddress first = addresses.Take(kPointer + page_ - 1, 2).value();
  EXPECT_EQ(first, kMiB + page_ - 1);
  EXPECT_EQ(addresses.Find(first).value().last, kMiB + 2 * page_ - 1);
  EXPECT_EQ(addresses.Take(kPointer + 5, page_).value(), kMiB + 3 * page_ + 5);
  EXPECT_EQ(addresses.Find(kMiB).error().code(), ErrorCode::kNotFound);
}

TEST_F(AddressAllocatorTest, ABufferNeverSpansAHoleBetweenTheValidRanges) {
  AddressAllocator addresses({{0, kMiB - 1}, {2 * kMiB, 4 * kMiB - 1}}, 1);
  EXPECT_EQ(addresses.Take(kPointer, kMiB).value(), 2 * kMiB);
  EXPECT_EQ(addresses.Take(kPointer, kMiB).error().code(), ErrorCode::kOutOfMemory);
  EXPECT_EQ(addresses.Take(kPointer, 1).value(), page_);
}

TEST_F(AddressAllocatorTest, WhatIsGivenBackJoinsBothNeighbours) {
  AddressAllocator addresses({{kMiB, kMiB + 6 * page_ - 1}}, 1);
  const DeviceAddress low = addresses.Take(kPointer, 1).value();
  const DeviceAddress middle = addresses.Take(kPointer, 1).value();
  const DeviceAddress high = addresses.Take(kPointer, 1).value();
  addresses.Give(low);
  addresses.Give(high);
  EXPECT_FALSE(addresses.Take(kPointer, 2 * page_).ok());
  addresses.Give(middle);
  EXPECT_EQ(addresses.Take(kPointer, 5 * page_).value(), kMiB);
}

TEST_F(AddressAllocatorTest, ALargeBufferKeepsItsPlaceInAHugePage) {
  AddressAllocator addresses({{0, 64 * kMiB - 1}}, 2 * kMiB);
  EXPECT_EQ(addresses.Take(kPointer + kMiB + 9, 4 * kMiB).value(), 3 * kMiB + 9);
  EXPECT_EQ(addresses.Take(kPointer, 1).value(), 2 * kMiB);
}

TEST_F(AddressAllocatorTest, AnEmptyOrEndlessBufferIsRefused) {
  AddressAllocator addresses({{0, ~DeviceAddress{0}}}, 1);
  EXPECT_EQ(addresses.Take(kPointer, 0).error().code(), ErrorCode::kInvalidArgument);
  EXPECT_EQ(addresses.Take(kPointer + 1, ~0ULL).error().code(), ErrorCode::kInvalidArgument);
}

}  // namespace
}  // namespace skerry::vfio
