#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <optional>
#include <vector>

#include "driver/address.h"
#include "driver/bus.h"
#include "driver/network/frames.h"
#include "driver/network/neighbour_cache.h"
#include "driver/result.h"

namespace skerry::internal {

// As much of IP as a RoCEv2 port needs from software: ARP, neighbour discovery and ping. Frames go
// in and come out, and the caller tells the time.
class IpStack {
 public:
  // An answer that finds this many frames waiting is dropped, and its question will come again.
  // Our own questions have more room.
  static constexpr std::size_t kMaxWaitingAnswers = 64;

  IpStack(const MacAddress& mac, std::vector<LocalAddress> addresses);

  // Takes any bytes.
  void Receive(FrameView bytes, BusTime now);

  // See Network::Lookup. The first question is due at once.
  Result<std::optional<MacAddress>> Lookup(std::size_t local, const IpAddress& peer, BusTime now);

  // Asks the questions that are due, and ends the searches that are late.
  void Advance(BusTime now);
  BusTime NextDeadline() const { return cache_.NextDeadline(); }
  const NeighbourCache& neighbours() const { return cache_; }

  // The next frame to send, if there is one.
  std::optional<FrameBytes> TakeFrame();

 private:
  void Handle(const EthernetHeader& from, const Arp& arp, BusTime now);
  void Handle(const EthernetHeader& from, const Solicitation& solicitation, BusTime now);
  void Handle(const EthernetHeader& from, const Advertisement& advertisement, BusTime now);
  void Handle(const EthernetHeader& from, const Echo& echo, BusTime now);

  bool Has(std::uint32_t vlan, const IpAddress& ip) const;
  // The IPv6 address that answers a message from `peer` to all nodes.
  std::optional<IpAddress> SpeakerFor(std::uint32_t vlan, const IpAddress& peer) const;
  void Answer(const EthernetHeader& from, const MacAddress& to, const Message& message);
  FrameBytes FrameFor(const NeighbourCache::Question& question) const;

  const MacAddress mac_;
  const std::vector<LocalAddress> addresses_;
  NeighbourCache cache_;
  std::deque<FrameBytes> waiting_;
};

}  // namespace skerry::internal
