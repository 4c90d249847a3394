#pragma once

#include <algorithm>
#include <cstdint>
#include <sstream>
#include <string>
#include <string_view>

#include "driver/status/status.h"
#include "driver/status/view.h"

namespace skerry::status {

template <typename... Parts>
std::string Text(const Parts&... parts) {
  std::ostringstream out;
  (out << ... << parts);
  return out.str();
}

inline std::string Times(std::uint32_t count) {
  return count == 1 ? "once" : Text(count, " times");
}

inline std::string Several(std::uint64_t count, std::string_view noun) {
  return Text(count, " ", noun, count == 1 ? "" : "s");
}

inline std::string Name(QpNumber number) { return Text("QP ", Raw(number)); }

// Such as "skerry1's QP 17", or what is known of it from this side.
inline std::string PeerName(const Ends& ends) {
  const Endpoint& peer = ends.qp.attributes.peer;
  return ends.peer != nullptr ? Text(ends.peer_nic->port.name, "'s ", Name(peer.qpn))
                              : Text(Name(peer.qpn), " at ", peer.ip);
}

// Adds a clause to a finding.
inline void Say(Finding& finding, const std::string& clause) {
  finding.text += (finding.text.empty() ? "" : "; ") + clause;
}

inline void Say(Finding& finding, Cause cause, const std::string& clause) {
  Say(finding, clause);
  if (std::ranges::find(finding.causes, cause) == finding.causes.end()) {
    finding.causes.push_back(cause);
  }
}

}  // namespace skerry::status
