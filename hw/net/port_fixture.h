// net_port between a MAC, a transport that sends packets, and a host that takes payloads.

#pragma once

#include <gtest/gtest.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <string>
#include <utility>
#include <vector>

#include "hw/net/port_agents.h"
#include "hw/net/reference.h"
#include "net_port_bench.h"

namespace skerry::bench {

struct MacBeat {
  bool error = false;
  Wide<512> data{};
  std::uint64_t keep = 0;
  bool last = false;

  static void ForEachField(auto& self, auto visit) {
    visit("error", self.error, 577, 1);
    visit("data", self.data, 65, 512);
    visit("keep", self.keep, 1, 64);
    visit("last", self.last, 0, 1);
  }
};

struct LinkBeat {
  std::uint16_t size = 0;
  Wide<512> data{};
  std::uint64_t keep = 0;
  bool last = false;

  static void ForEachField(auto& self, auto visit) {
    visit("size", self.size, 577, 16);
    visit("data", self.data, 65, 512);
    visit("keep", self.keep, 1, 64);
    visit("last", self.last, 0, 1);
  }
};

struct Local {
  bool ipv6 = false;
  std::uint16_t vlan = 0;
  reference::Ip ip;
};

inline constexpr std::uint64_t kPortMac = 0x02'A1'B2'C3'D4'E5;
inline constexpr std::uint32_t kRawQpn = 0xAB'CDEF;

// The first four are the encapsulations. The last two differ from the first two only by a VLAN.
inline constexpr std::size_t kEncapsulations = 4;
inline constexpr std::array<Local, abi_pkg::LocalAddresses> kLocals = {{
    {false, 0, reference::Ipv4(0xC0'A8'07'09)},
    {true, 0, {0xFE80'0000'0000'0000, 0x00A1'B2FF'FEC3'D4E5}},
    {false, 5, reference::Ipv4(0x0A'00'05'01)},
    {true, 0x800, {0x2001'0DB8'1234'5678, 0x9ABC'DEF0'1357'9BDF}},
    {false, 0, reference::Ipv4(0xAC'10'FE'63)},
    {true, 0, {0xFD00'1111'2222'3333, 0x4444'5555'6666'7777}},
    {false, 0xFFF, reference::Ipv4(0xC0'A8'07'09)},
    {true, 0x123, {0xFE80'0000'0000'0000, 0x00A1'B2FF'FEC3'D4E5}},
}};

// One opcode for each length of headers.
inline constexpr std::uint8_t kDatagram = 0x64;
inline constexpr std::array<std::uint8_t, 7> kHeaderShapes = {
    roce_pkg::OpSendOnly,  roce_pkg::OpReadResponseOnly,   kDatagram,           kDatagram + 1,
    roce_pkg::OpWriteOnly, roce_pkg::OpWriteOnlyImmediate, roce_pkg::OpFetchAdd};

Bytes Flipped(Bytes bytes, std::size_t offset, std::uint8_t bits);
Bytes Sealed(Bytes bytes);

// The port starts with kLocals, and with no raw QP.
class PortTest : public Bench<Vnet_port> {
 protected:
  PortTest();

  void SetLocal(std::size_t index, const Local& local, bool valid = true);
  // In the IP version and the VLAN of that frame.
  void SetOnlyAddress(std::uint64_t mac, reference::Ip ip, const reference::Frame& frame);
  void EnableRawQp();

  std::uint8_t RandomOpcode();
  std::size_t RandomLocal() { return Random(0, kLocals.size() - 1); }
  // Random frames to one of kLocals, from one, and between two that are alike.
  reference::Frame Incoming(std::uint8_t opcode, std::size_t length, std::size_t local = 0);
  reference::Frame Outgoing(std::uint8_t opcode, std::size_t length, std::size_t local = 0);
  reference::Frame Looped(std::uint8_t opcode, std::size_t length, std::size_t local = 0);
  // The same frame to each of the first of kLocals.
  std::vector<reference::Frame> Encapsulations(const reference::Frame& frame);
  Bytes RawFrame(std::size_t size, std::uint64_t destination = kPortMac);

  // These queue a frame on the wire, with the verdict that it should get.
  void Arrive(const reference::Frame& frame, const std::string& verdict = kDelivered);
  void Arrive(const Bytes& bytes, const std::string& verdict = kDelivered);
  void ArriveAsBeats(const std::vector<MacBeat>& beats, const Bytes& bytes,
                     const std::string& verdict);

  // These queue a packet. Its frame is then owed to the link, or by its MAC address to the host.
  engine_pkg::tx_packet_t PacketFor(const reference::Frame& frame) const;
  void Transmit(const reference::Frame& frame);
  void TransmitHeader(reference::Frame frame);
  void TransmitPayload(const Bytes& payload);
  void TransmitRaw(const Bytes& bytes);
  Bytes ReceiveFrame();

  // Only where nothing is looped, since the order of verdicts is then the wire's.
  void ExpectVerdicts();
  // Every verdict, every delivery, every frame on the link, and nothing else.
  void ExpectAll();

  struct Owed {
    Bytes bytes;
    bool is_raw = false;
    std::uint64_t sent_ns = 0;  // Of a frame from the wire.
  };
  testing::AssertionResult Matches(const Delivery& delivery, const Owed& owed) const;

  StreamSource<MacBeat> mac_{
      *this,
      {&dut.rx_tvalid_i,
       nullptr,
       {&dut.rx_tuser_error_i, &dut.rx_tdata_i, &dut.rx_tkeep_i, &dut.rx_tlast_i}}};
  Host host_{*this, dut};
  StreamSource<engine_pkg::tx_packet_t> packets_{
      *this, {&dut.tx_packet_valid_i, &dut.tx_packet_ready_o, {&dut.tx_packet_i}}};
  StreamSource<Wide<512>> payload_{*this,
                                   {&dut.payload_valid_i, &dut.payload_ready_o, {&dut.payload_i}}};
  StreamSink<LinkBeat> link_{
      *this,
      {&dut.tx_tvalid_o,
       &dut.tx_tready_i,
       {&dut.tx_tuser_size_o, &dut.tx_tdata_o, &dut.tx_tkeep_o, &dut.tx_tlast_o}}};
  Watcher watcher_{*this, dut};

  std::uint16_t next_id_ = 0;
  std::deque<std::pair<Bytes, std::string>> arrived_;
  std::deque<Owed> owed_from_wire_;
  std::deque<Owed> owed_from_loop_;
  std::deque<Bytes> owed_to_link_;

 private:
  void Encapsulate(reference::Frame& frame, const Local& local, reference::Ip& ours,
                   reference::Ip& theirs);
  std::uint8_t IndexOf(reference::Ip ip, const reference::Frame& frame) const;
  void Owe(const Owed& owed);
  void ExpectDeliveries();

  engine_pkg::port_address_t address_;
};

}  // namespace skerry::bench
