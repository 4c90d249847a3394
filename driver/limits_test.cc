#include <gtest/gtest.h>

#include <vector>

#include "driver/testing/fixture.h"

namespace skerry {
namespace {

// The fixture has a completion queue and a domain already.
using LimitsTest = DriverTest;

TEST_F(LimitsTest, CompletionQueuesAndDomainsRunOut) {
  std::vector<CompletionQueue> queues;
  while (queues.size() + 1 < device_.limits().completion_queues) {
    queues.push_back(CompletionQueue::Create(device_).value());
  }
  EXPECT_TRUE(FailsWith(CompletionQueue::Create(device_), ErrorCode::kTableFull, "all 8"));

  std::vector<ProtectionDomain> domains;
  while (domains.size() + 1 < device_.limits().protection_domains) {
    domains.push_back(ProtectionDomain::Create(device_).value());
  }
  EXPECT_TRUE(FailsWith(ProtectionDomain::Create(device_), ErrorCode::kTableFull, "all 65536"));
}

TEST_F(LimitsTest, ADatagramHasLessRoomForEntriesAndInlineData) {
  const auto create = [this](std::uint32_t sges, std::uint32_t inline_bytes) {
    return QueuePair::Create(
        domain_, cq_,
        {.service = Service::kDatagram, .max_send_sges = sges, .max_inline_bytes = inline_bytes});
  };
  EXPECT_TRUE(create(12, 192));
  EXPECT_TRUE(FailsWith(create(13, 192), ErrorCode::kInvalidArgument, "max_send_sges is 13"));
  EXPECT_TRUE(FailsWith(create(12, 193), ErrorCode::kInvalidArgument, "max_inline_bytes is 193"));
}

}  // namespace
}  // namespace skerry
