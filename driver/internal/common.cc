#include "driver/internal/common.h"

#include <array>
#include <atomic>
#include <cinttypes>
#include <cstdio>

namespace skerry::internal {

ObjectId NewObjectId() {
  static std::atomic<std::uint64_t> last{0};
  return ObjectId{++last};
}

std::string Hex(std::uint64_t value, int digits) {
  std::array<char, 24> text{};
  (void)std::snprintf(text.data(), text.size(), "0x%0*" PRIx64, digits, value);
  return text.data();
}

Result<void> CheckRange(std::string_view name, std::uint64_t value, std::uint64_t least,
                        std::uint64_t most) {
  if (value >= least && value <= most) {
    return {};
  }
  return Error(ErrorCode::kInvalidArgument, std::string(name) + " is " + std::to_string(value) +
                                                ", and must be from " + std::to_string(least) +
                                                " to " + std::to_string(most));
}

Result<void> CheckSlot(std::string_view name, std::uint32_t slot) {
  if (slot < kUserSlots || slot == kBuiltInSlot || slot == kNoSlot) {
    return {};
  }
  return Error(ErrorCode::kInvalidArgument,
               std::string(name) + " is " + std::to_string(slot) + ", and must be 0 to 7, or 15");
}

Error Gone(std::string_view what) {
  return {ErrorCode::kNotFound,
          "the " + std::string(what) + " was already closed, released or moved from"};
}

}  // namespace skerry::internal
