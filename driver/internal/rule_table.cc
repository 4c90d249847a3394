#include "driver/internal/rule_table.h"

#include <algorithm>
#include <string>
#include <tuple>

#include "driver/internal/codes.h"
#include "driver/internal/common.h"
#include "hw/abi/abi.h"

// Rules move up or down by one place at a time, and the new copy is written before the old one is
// replaced. So a frame that arrives meanwhile still finds every rule that stays, in its order.
namespace skerry::internal {
namespace {

constexpr std::uint16_t kIpv4 = 0x0800;
constexpr std::uint16_t kIpv6 = 0x86DD;
constexpr std::uint16_t kRocev2Port = 4791;

// The lower wins.
auto RankOf(const SteeringRule& rule) {
  return std::tuple(rule.priority, !rule.udp_port, !rule.ethertype, !rule.mac);
}

Result<void> Check(const SteeringRule& rule) {
  if (rule.udp_port == kRocev2Port) {
    return Error(ErrorCode::kInvalidArgument, "udp_port is 4791, which is RoCEv2's");
  }
  if (rule.udp_port && rule.ethertype && rule.ethertype != kIpv4 && rule.ethertype != kIpv6) {
    return Error(ErrorCode::kInvalidArgument,
                 "ethertype is " + Hex(*rule.ethertype, 4) + ", whose frames have no udp_port");
  }
  return {};
}

}  // namespace

Result<void> RuleTable::Add(QpNumber qpn, const SteeringRule& rule) {
  SKERRY_RETURN_IF_ERROR(Check(rule));
  if (const auto same = std::ranges::find(entries_, rule, &Entry::rule); same != entries_.end()) {
    return Error(ErrorCode::kBusy,
                 "queue pair " + std::to_string(Raw(same->qpn)) + " has that steering rule");
  }
  if (entries_.size() == abi::kSteeringRules) {
    return Error(ErrorCode::kTableFull, "all " + std::to_string(abi::kSteeringRules) +
                                            " steering rules of the device are in use");
  }
  const auto behind = std::ranges::find_if(
      entries_, [&](const Entry& entry) { return RankOf(rule) < RankOf(entry.rule); });
  const auto place = static_cast<std::size_t>(behind - entries_.begin());
  entries_.insert(behind, {qpn, rule});
  for (std::size_t moved = entries_.size(); moved > place; --moved) {
    SKERRY_RETURN_IF_ERROR(Write(moved - 1));
  }
  return {};
}

Result<void> RuleTable::Remove(QpNumber qpn, const SteeringRule& rule) {
  const auto found = std::ranges::find(entries_, Entry{qpn, rule});
  if (found == entries_.end()) {
    return Error(ErrorCode::kNotFound, "the queue pair has no such steering rule");
  }
  return RemoveAt(static_cast<std::size_t>(found - entries_.begin()));
}

void RuleTable::RemoveAll(QpNumber qpn) {
  for (std::size_t place = entries_.size(); place > 0; --place) {
    if (entries_[place - 1].qpn == qpn) {
      (void)RemoveAt(place - 1);
    }
  }
}

Result<void> RuleTable::RemoveAt(std::size_t place) {
  entries_.erase(entries_.begin() + static_cast<std::ptrdiff_t>(place));
  for (; place <= entries_.size() && !registers_.bus_gone(); ++place) {
    SKERRY_RETURN_IF_ERROR(Write(place));
  }
  return {};
}

Result<void> RuleTable::Write(std::size_t place) {
  abi::RuleConfig config = abi::RuleConfig().set_place(static_cast<std::uint32_t>(place));
  if (place < entries_.size()) {
    const auto& [qpn, rule] = entries_[place];
    config.set_valid(true)
        .set_qpn(Raw(qpn))
        .set_by_mac(rule.mac.has_value())
        .set_mac(AsNumber(rule.mac.value_or(MacAddress()).bytes()))
        .set_by_ethertype(rule.ethertype.has_value())
        .set_ethertype(rule.ethertype.value_or(0))
        .set_by_udp_port(rule.udp_port.has_value())
        .set_udp_port(rule.udp_port.value_or(0));
  }
  SKERRY_RETURN_IF_ERROR(registers_.Run(abi::Command::kSetRule, config));
  return {};
}

}  // namespace skerry::internal
