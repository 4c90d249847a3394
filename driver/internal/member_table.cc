#include "driver/internal/member_table.h"

#include <algorithm>
#include <string>

#include "driver/internal/codes.h"
#include "hw/abi/abi.h"

namespace skerry::internal {

static_assert(Raw(kMulticastQpn) == abi::kMulticastQpn);

Result<void> MemberTable::Attach(QpNumber qpn, const IpAddress& group) {
  if (!group.is_multicast()) {
    return Error(ErrorCode::kInvalidArgument,
                 "group is " + group.ToString() + ", which is no multicast address");
  }
  const std::optional member = Member{qpn, group};
  if (std::ranges::count(places_, member) != 0) {
    return {};
  }
  const auto free = std::ranges::find(places_, std::optional<Member>());
  const auto place = static_cast<std::size_t>(free - places_.begin());
  if (place == abi::kGroupMembers) {
    return Error(ErrorCode::kTableFull, "all " + std::to_string(abi::kGroupMembers) +
                                            " multicast attachments of the device are in use");
  }
  return Set(place, member);
}

Result<void> MemberTable::Detach(QpNumber qpn, const IpAddress& group) {
  const auto found = std::ranges::find(places_, std::optional(Member{qpn, group}));
  if (found == places_.end()) {
    return Error(ErrorCode::kNotFound, "the queue pair is not attached to " + group.ToString());
  }
  return Set(static_cast<std::size_t>(found - places_.begin()), std::nullopt);
}

void MemberTable::DetachAll(QpNumber qpn) {
  for (std::size_t place = 0; place < places_.size(); ++place) {
    if (const std::optional<Member>& member = places_[place]; member && member->qpn == qpn) {
      (void)Set(place, std::nullopt);
    }
  }
}

Result<void> MemberTable::Set(std::size_t place, const std::optional<Member>& member) {
  places_.resize(std::max(places_.size(), place + 1));
  places_[place] = member;
  while (!places_.empty() && !places_.back()) {
    places_.pop_back();
  }
  if (registers_.bus_gone() && !member) {
    return {};
  }
  abi::MemberConfig config = member ? MemberOf(member->group, member->qpn) : abi::MemberConfig();
  config.set_place(static_cast<std::uint32_t>(place))
      .set_places_in_use(static_cast<std::uint32_t>(places_.size()));
  SKERRY_RETURN_IF_ERROR(registers_.Run(abi::Command::kSetMember, config));
  return {};
}

}  // namespace skerry::internal
