#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "tests/support/cosim_fixture.h"
#include "tests/support/frame.h"
#include "tests/support/packet.h"
#include "tests/support/side.h"

namespace skerry::cosim {

// The far end of a connection, played by the test. It sends only what it is told to.
class ScriptedPeer {
 public:
  // Some memory that the peer pretends to have.
  static constexpr RemoteAddress kBuffer{0x0123'4567'89AB'CDEF, RemoteKey{0xFEDC'BA98}};

  // Plays `side.peer()`.
  ScriptedPeer(Side& side, const Wire& wire);

  // The PSN that is `steps` past the first that the NIC expects from this peer.
  Psn psn(std::int64_t steps = 0) const { return first_psn_ + steps; }
  // What every packet carries, whatever its own route says. It has the side's service too, unless
  // it names another than kRc.
  Route& route() { return route_; }
  Bytes Frame(Packet packet) const;

  void Send(const Packet& packet) { SendFrame(Frame(packet)); }
  void SendAll(std::span<const Packet> packets);
  void SendFrame(std::span<const std::byte> frame);
  void Acknowledge(Psn psn, std::uint8_t syndrome = kAckWithoutCredits);

  // The next `count` packets that the NIC sends to this peer; fewer if time runs out.
  Packets Await(std::size_t count, Time timeout = kPatience);
  // Lets the fabric settle, and takes all the packets that have come.
  Packets Take();

 private:
  void Collect(Packets& packets, std::size_t most);

  Nic* nic_;
  const Wire* wire_;
  std::uint32_t qpn_;
  Psn first_psn_;
  WireService service_;
  Route route_;
  std::size_t seen_;
};

struct ScriptedPair {
  Side alice;
  ScriptedPeer peer;
};

// One NIC, whose cable ends in the test.
class ScriptedPeerTest : public CosimFixture {
 protected:
  ScriptedPeerTest() : CosimFixture(1) {}

  // A made-up endpoint, with a new QP number each time.
  Endpoint NewPeer();
  ScriptedPair Connect(const SideOptions& options = {}) { return Connect(options, NewPeer()); }
  ScriptedPair Connect(const SideOptions& options, const Endpoint& peer);

 private:
  std::uint32_t last_qpn_ = 0xAB'0000;
};

}  // namespace skerry::cosim
