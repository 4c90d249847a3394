#pragma once

#include <optional>
#include <vector>

#include "driver/address.h"
#include "driver/internal/registers.h"
#include "driver/result.h"
#include "driver/types.h"

namespace skerry::internal {

// The device's table of multicast members. It fills from the bottom, since every place up to the
// highest in use costs each datagram to a group a cycle. Not thread-safe.
class MemberTable {
 public:
  explicit MemberTable(Registers& registers) : registers_(registers) {}

  Result<void> Attach(QpNumber qpn, const IpAddress& group);
  Result<void> Detach(QpNumber qpn, const IpAddress& group);
  void DetachAll(QpNumber qpn);

 private:
  struct Member {
    QpNumber qpn{};
    IpAddress group;

    bool operator==(const Member&) const = default;
  };

  Result<void> Set(std::size_t place, const std::optional<Member>& member);

  Registers& registers_;
  std::vector<std::optional<Member>> places_;
};

}  // namespace skerry::internal
