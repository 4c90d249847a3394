// Makes the captures that wire_test.py holds against Scapy and tshark.
//
//   specimens answers CAPTURE   gives NIC 0 each line of hex on standard input as a frame
//   specimens traffic CAPTURE   runs each service and kind of address, and prints what it chose

#include <chrono>
#include <cstdlib>
#include <iostream>
#include <string>
#include <string_view>
#include <vector>

#include "tests/network/host.h"
#include "tests/support/must.h"

// libsystemc refers to it from a main of its own, which this file's main replaces.
extern "C" [[gnu::weak]] int sc_main(int /*argc*/, char** /*argv*/) { return EXIT_FAILURE; }

namespace skerry::network_tests {
namespace {

using cosim::Must;
using namespace std::chrono_literals;

constexpr ConnectionOptions kMarked{.mtu = Mtu::k256,
                                    .traffic_class = 0x68,
                                    .hop_limit = 33,
                                    .flow_label = 0xABCDE,
                                    .vlan_priority = 5};
constexpr std::uint32_t kQkey = 0x1357'9BDF;
constexpr std::uint32_t kImmediate = 0x0102'0304;

void Answer(sim::Fabric& fabric) {
  Host host(fabric, 0);
  for (std::string hex; std::getline(std::cin, hex);) {
    std::vector<std::byte> frame;
    for (std::size_t i = 0; i < hex.size(); i += 2) {
      frame.push_back(static_cast<std::byte>(std::stoi(hex.substr(i, 2), nullptr, 16)));
    }
    Must(fabric.Inject(0, frame));
    Must(host.device().AnswerNeighbours(100us));
  }
}

void Run(Host& host, QueuePair& qp, const SendRequest& request) {
  Must(qp.PostSend(request));
  host.Await();
}

// The same, for a request that takes a receive.
void Deliver(Host& from, Host& to, Connection& connection, const SendRequest& request) {
  Must(connection.to.PostReceive({.local = to.memory().Slice(4096, 4096)}));
  Must(to.device().ReadClock());  // A read follows the doorbell.
  Run(from, connection.from, request);
  to.Await();
}

void RunReliable(Host& alice, Host& bob, Local local) {
  Connection connection = ConnectByIp(alice, bob, local, kMarked);
  const RemoteAddress word = bob.memory().remote().At(8 * local);
  const Sge result = alice.memory().Slice(1024, 8);
  Run(alice, connection.from,
      {.opcode = Opcode::kFetchAdd, .local = result, .remote = word, .swap_or_add = 1234567890123});
  Run(alice, connection.from,
      {.opcode = Opcode::kCompareSwap,
       .local = result,
       .remote = word,
       .compare = 1234567890123,
       .swap_or_add = 9876543210987});

  MemoryWindow window = Must(MemoryWindow::Create(bob.domain(), WindowType::k2));
  const Binding binding = window.NextBinding(bob.memory(), 0, 64, {.remote_write = true});
  Run(bob, connection.to, {.opcode = Opcode::kBind, .binding = binding});
  Deliver(alice, bob, connection,
          {.opcode = Opcode::kSendWithInvalidate,
           .local = alice.memory().Slice(0, local % 2 == 0 ? 5 : 300),
           .invalidate = binding.key});
  std::cout << " reliable_qp=" << Raw(connection.to.number()) << " window=" << Raw(binding.key);
}

void RunUnreliable(Host& alice, Host& bob, Local local) {
  Connection connection = ConnectByIp(alice, bob, local, kMarked, Service::kUnreliable);
  Deliver(alice, bob, connection, {.local = alice.memory().Slice(0, 601)});
  Deliver(alice, bob, connection,
          {.opcode = Opcode::kWriteWithImmediate,
           .local = alice.memory().Slice(0, 601),
           .remote = bob.memory().remote().At(2048),
           .immediate = kImmediate});
  std::cout << " unreliable_qp=" << Raw(connection.to.number());
}

void RunDatagrams(Host& alice, Host& bob, Local local) {
  Connection ends{alice.NewQueuePair(Service::kDatagram), bob.NewQueuePair(Service::kDatagram)};
  Must(ends.from.Activate());
  Must(ends.to.Activate({.qkey = kQkey}));
  const AddressHandle address = Must(
      AddressHandle::Create(alice.device(), {.mac = Must(Resolve(alice, local, bob.ip(local), bob)),
                                             .ip = bob.ip(local),
                                             .local_address = local,
                                             .traffic_class = kMarked.traffic_class,
                                             .hop_limit = kMarked.hop_limit,
                                             .flow_label = kMarked.flow_label,
                                             .vlan_priority = kMarked.vlan_priority}));
  for (const Opcode opcode : {Opcode::kSend, Opcode::kSendWithImmediate}) {
    Deliver(alice, bob, ends,
            {.opcode = opcode,
             .local = alice.memory().Slice(0, 102),
             .immediate = kImmediate,
             .to = {&address, ends.to.number(), kQkey}});
  }
  std::cout << " datagram_source=" << Raw(ends.from.number())
            << " datagram_qp=" << Raw(ends.to.number());
}

void RunTraffic(sim::Fabric& fabric) {
  Host alice(fabric, 0);
  Host bob(fabric, 1);
  for (const Local local : {kIpv4, kVlanIpv4, kIpv6, kVlanIpv6}) {
    std::cout << alice.ip(local) << " region=" << Raw(bob.memory().rkey());
    RunReliable(alice, bob, local);
    RunUnreliable(alice, bob, local);
    RunDatagrams(alice, bob, local);
    std::cout << "\n";
  }
}

void Capture(bool answers, const char* path) {
  sim::FabricOptions plan = Plan(answers ? 1 : 2);
  plan.pcap_path = path;
  const auto fabric = Must(sim::Fabric::Create(plan));
  answers ? Answer(*fabric) : RunTraffic(*fabric);
  Must(fabric->Finish());
}

}  // namespace
}  // namespace skerry::network_tests

int main(int argc, char** argv) {
  const std::string_view mode = argc == 3 ? argv[1] : "";
  if (mode != "answers" && mode != "traffic") {
    std::cerr << "usage: specimens answers|traffic CAPTURE\n";
    return 2;
  }
  skerry::network_tests::Capture(mode == "answers", argv[2]);
}
