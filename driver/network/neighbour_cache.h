#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "driver/address.h"
#include "driver/bus.h"
#include "driver/internal/inspection.h"
#include "driver/result.h"

namespace skerry::internal {

// Two VLANs may each have a host with the same address.
struct Neighbour {
  std::uint32_t vlan = 0;
  IpAddress ip{};
};

// The MAC addresses of neighbours, and when to ask for those that are sought.
class NeighbourCache {
 public:
  static constexpr std::size_t kCapacity = 1024;
  // A question is repeated after this, then after twice as long, and so on up to the longest.
  static constexpr BusTime kFirstInterval = std::chrono::microseconds{100};
  static constexpr BusTime kLongestInterval = std::chrono::milliseconds{50};
  static constexpr BusTime kPatience = std::chrono::seconds{1};
  // A failure stays this long, so that all who were waiting hear of it.
  static constexpr BusTime kFailureLifetime = std::chrono::milliseconds{100};
  static constexpr BusTime kLifetime = std::chrono::seconds{30};

  struct Question {
    std::size_t local = 0;  // Index of the address that asks.
    IpAddress ip{};
  };

  // Empty while it is sought. Fails with kNotFound if nobody has answered, and with kTableFull if
  // every entry is of a neighbour that is sought.
  Result<std::optional<MacAddress>> Lookup(const Neighbour& neighbour, std::size_t local,
                                           BusTime now);

  // What is known, without seeking it.
  std::optional<MacAddress> Peek(const Neighbour& neighbour, BusTime now) const;
  // Both record an address. Update does so only for a neighbour that has an entry.
  void Learn(const Neighbour& neighbour, const MacAddress& mac, BusTime now);
  void Update(const Neighbour& neighbour, const MacAddress& mac, BusTime now);
  // The next lookup asks again.
  void Doubt(const Neighbour& neighbour);

  // Also ends the searches that have run out of time.
  std::vector<Question> TakeDueQuestions(BusTime now);
  BusTime NextDeadline() const;

  // Those that are sought, and those that were given up less than kLifetime ago.
  std::vector<SilentNeighbour> Silent(BusTime now) const;

 private:
  using Key = std::pair<std::uint32_t, Gid>;
  enum class State { kSought, kKnown, kFailed };

  struct Entry {
    State state = State::kKnown;
    BusTime state_ends = BusTime::min();
    BusTime last_lookup = BusTime::min();
    MacAddress mac{};
    // While it is sought:
    std::size_t local = 0;
    BusTime next_question{};
    BusTime interval{};
    std::uint32_t questions = 0;
  };

  static Key KeyOf(const Neighbour& neighbour) { return {neighbour.vlan, neighbour.ip.gid()}; }
  static void GiveUpIfLate(Entry& entry, BusTime now);
  // A new entry has expired already. Null if there is no room.
  Entry* FindOrAdd(const Neighbour& neighbour);

  std::map<Key, Entry> entries_;
};

}  // namespace skerry::internal
