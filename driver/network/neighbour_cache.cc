#include "driver/network/neighbour_cache.h"

#include <algorithm>
#include <string>
#include <tuple>

namespace skerry::internal {
namespace {

Error NoAnswerFrom(const Neighbour& neighbour) {
  return {ErrorCode::kNotFound,
          "nobody answers " + std::string(neighbour.ip.is_ipv4() ? "ARP" : "neighbour discovery") +
              " for " + neighbour.ip.ToString() +
              (neighbour.vlan == 0 ? "" : " on VLAN " + std::to_string(neighbour.vlan))};
}

}  // namespace

Result<std::optional<MacAddress>> NeighbourCache::Lookup(const Neighbour& neighbour,
                                                         std::size_t local, BusTime now) {
  Entry* entry = FindOrAdd(neighbour);
  if (entry == nullptr) {
    return Error(ErrorCode::kTableFull,
                 std::to_string(kCapacity) + " other addresses are being resolved");
  }
  GiveUpIfLate(*entry, now);
  // A kernel goes on using an old address while it checks it. But a queue pair keeps the one that
  // it is given, so here the check comes first.
  if (now >= entry->state_ends) {
    *entry = {.state = State::kSought,
              .state_ends = now + kPatience,
              .local = local,
              .next_question = now,
              .interval = kFirstInterval};
  }
  entry->last_lookup = now;
  if (entry->state == State::kFailed) {
    return NoAnswerFrom(neighbour);
  }
  return entry->state == State::kKnown ? std::optional(entry->mac) : std::nullopt;
}

std::optional<MacAddress> NeighbourCache::Peek(const Neighbour& neighbour, BusTime now) const {
  const auto found = entries_.find(KeyOf(neighbour));
  if (found == entries_.end() || found->second.state != State::kKnown ||
      now >= found->second.state_ends) {
    return std::nullopt;
  }
  return found->second.mac;
}

void NeighbourCache::Learn(const Neighbour& neighbour, const MacAddress& mac, BusTime now) {
  if (Entry* entry = FindOrAdd(neighbour)) {
    *entry = {.state_ends = now + kLifetime, .last_lookup = entry->last_lookup, .mac = mac};
  }
}

void NeighbourCache::Update(const Neighbour& neighbour, const MacAddress& mac, BusTime now) {
  if (entries_.contains(KeyOf(neighbour))) {
    Learn(neighbour, mac, now);
  }
}

void NeighbourCache::Doubt(const Neighbour& neighbour) {
  const auto found = entries_.find(KeyOf(neighbour));
  if (found != entries_.end() && found->second.state == State::kKnown) {
    found->second.state_ends = BusTime::min();
  }
}

std::vector<NeighbourCache::Question> NeighbourCache::TakeDueQuestions(BusTime now) {
  std::vector<Question> questions;
  for (auto& [key, entry] : entries_) {
    GiveUpIfLate(entry, now);
    if (entry.state == State::kSought && now >= entry.next_question) {
      questions.push_back({entry.local, IpAddress::FromGid(key.second)});
      ++entry.questions;
      entry.next_question = now + entry.interval;
      entry.interval = std::min(2 * entry.interval, kLongestInterval);
    }
  }
  return questions;
}

BusTime NeighbourCache::NextDeadline() const {
  BusTime deadline = BusTime::max();
  for (const auto& [key, entry] : entries_) {
    if (entry.state == State::kSought) {
      deadline = std::min({deadline, entry.next_question, entry.state_ends});
    }
  }
  return deadline;
}

std::vector<SilentNeighbour> NeighbourCache::Silent(BusTime now) const {
  std::vector<SilentNeighbour> silent;
  for (const auto& [key, entry] : entries_) {
    if (entry.state != State::kKnown && now < entry.state_ends + kLifetime) {
      silent.push_back({.ip = IpAddress::FromGid(key.second),
                        .vlan = key.first,
                        .questions = entry.questions,
                        .given_up = entry.state == State::kFailed});
    }
  }
  return silent;
}

void NeighbourCache::GiveUpIfLate(Entry& entry, BusTime now) {
  if (entry.state == State::kSought && now >= entry.state_ends) {
    entry.state = State::kFailed;
    entry.state_ends = now + kFailureLifetime;
  }
}

NeighbourCache::Entry* NeighbourCache::FindOrAdd(const Neighbour& neighbour) {
  const Key key = KeyOf(neighbour);
  if (entries_.size() == kCapacity && !entries_.contains(key)) {
    // Those that were never looked up go first, so a flood of strangers displaces only its own.
    const auto least_needed = std::ranges::min_element(entries_, {}, [](const auto& item) {
      const Entry& entry = item.second;
      return std::tuple(entry.state == State::kSought, entry.last_lookup, entry.state_ends);
    });
    if (least_needed->second.state == State::kSought) {
      return nullptr;
    }
    entries_.erase(least_needed);
  }
  return &entries_[key];
}

}  // namespace skerry::internal
