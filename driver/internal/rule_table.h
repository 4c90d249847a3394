#pragma once

#include <cstddef>
#include <vector>

#include "driver/internal/registers.h"
#include "driver/queue_pair.h"
#include "driver/result.h"
#include "driver/types.h"

namespace skerry::internal {

// The device's steering rules, in the order in which they win. Not thread-safe.
class RuleTable {
 public:
  explicit RuleTable(Registers& registers) : registers_(registers) {}

  Result<void> Add(QpNumber qpn, const SteeringRule& rule);
  Result<void> Remove(QpNumber qpn, const SteeringRule& rule);
  void RemoveAll(QpNumber qpn);

 private:
  struct Entry {
    QpNumber qpn{};
    SteeringRule rule;

    bool operator==(const Entry&) const = default;
  };

  Result<void> RemoveAt(std::size_t place);
  Result<void> Write(std::size_t place);

  Registers& registers_;
  std::vector<Entry> entries_;
};

}  // namespace skerry::internal
