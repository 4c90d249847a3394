#pragma once

#include <cstdint>
#include <deque>
#include <optional>

namespace skerry::internal {

// Hands out the indices of one of the device's tables, and keeps a record for each. An index stays
// free for as long as possible, so that whatever still refers to its last user has time to die.
// Records outlast their users, which lets them count generations.
template <typename Record>
class IndexTable {
 public:
  explicit IndexTable(std::uint32_t capacity) : capacity_(capacity) {}

  std::uint32_t capacity() const { return capacity_; }

  std::optional<std::uint32_t> Take() {
    if (records_.size() < capacity_) {
      records_.emplace_back();
      return static_cast<std::uint32_t>(records_.size() - 1);
    }
    if (free_.empty()) {
      return std::nullopt;
    }
    const std::uint32_t index = free_.front();
    free_.pop_front();
    return index;
  }

  void Give(std::uint32_t index) { free_.push_back(index); }

  Record& operator[](std::uint32_t index) { return records_[index]; }

 private:
  std::uint32_t capacity_;
  std::deque<Record> records_;
  std::deque<std::uint32_t> free_;
};

}  // namespace skerry::internal
