#pragma once

#include <cstdint>
#include <deque>
#include <string>

#include "driver/result.h"

namespace skerry::internal {

// Hands out the indices of one of the device's tables, and keeps a record for each, which names its
// owner. An index stays free for as long as possible, so that whatever still refers to its last
// user has time to die. Records outlast their users, which lets them count generations.
template <typename Record>
class IndexTable {
 public:
  // `entry` names one in errors.
  IndexTable(std::uint32_t capacity, const char* entry) : capacity_(capacity), entry_(entry) {}

  // No index from here on has been given yet.
  std::uint32_t size() const { return static_cast<std::uint32_t>(records_.size()); }

  Result<std::uint32_t> Take(std::uint32_t owner) {
    std::uint32_t index = size();
    if (index < capacity_) {
      records_.emplace_back();
    } else if (!free_.empty()) {
      index = free_.front();
      free_.pop_front();
    } else {
      return Error(ErrorCode::kTableFull, "all " + std::to_string(capacity_) + " " + entry_ +
                                              "s of the device are in use");
    }
    records_[index].owner = owner;
    return index;
  }

  void Give(std::uint32_t index) {
    records_[index].owner = 0;
    free_.push_back(index);
  }

  // For an index that cannot be trusted.
  Result<Record*> Find(std::uint32_t index, std::uint32_t owner) {
    if (index >= size() || records_[index].owner != owner) {
      return NotFound();
    }
    return &records_[index];
  }

  Error NotFound() const {
    return {ErrorCode::kNotFound, std::string("there is no such ") + entry_};
  }

  Record& operator[](std::uint32_t index) { return records_[index]; }

 private:
  std::uint32_t capacity_;
  const char* entry_;
  std::deque<Record> records_;
  std::deque<std::uint32_t> free_;
};

}  // namespace skerry::internal
