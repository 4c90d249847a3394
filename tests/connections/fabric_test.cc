// Connection managers on the RTL, in this process.
#include <gtest/gtest.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <deque>
#include <string>
#include <vector>

#include "driver/cm/management_queue.h"
#include "driver/internal/local_control_plane.h"
#include "sim/open.h"
#include "tests/connections/peer.h"

namespace skerry::connection_tests {
namespace {

using namespace std::chrono_literals;
using enum cm::EventKind;
using internal::LocalDevice;

class FabricTest : public testing::Test {
 protected:
  FabricTest() {
    sim::FabricOptions plan;
    plan.pcap_path = capture_;
    fabric_ = Must(sim::Fabric::Create(plan));
    for (int nic = 0; nic < 2; ++nic) {
      devices_.push_back(
          Must(LocalDevice::Open(fabric_->bus(nic), sim::DeviceOptionsOf(*fabric_, nic),
                                 internal::ConnectionManager::kOnBusClock)));
    }
  }

  Peer& NewPeer(int nic, Service service = Service::kReliable) {
    const auto owner = Must(devices_[nic]->AddOwner());
    Peer& peer = peers_.emplace_back(Device(owner), Must(owner->OpenConnections()), service);
    peer.patience = 20s;
    peer.meanwhile = [this] { ServiceAll(); };
    return peer;
  }

  void ServiceAll() {
    for (const auto& device : devices_) {
      Must(device->Service());
    }
  }

  void RunFor(std::chrono::nanoseconds duration) {
    constexpr int kSteps = 100;
    for (int step = 0; step < kSteps; ++step) {
      fabric_->RunFor(duration / kSteps);
      ServiceAll();
    }
  }

  // Ends the capture. Gives what tshark prints of the datagrams to QP 1 that pass the filter.
  std::string Dissect(const std::string& filter, const std::string& fields) {
    Must(fabric_->Finish());
    const std::string command = "tshark -n -r '" + capture_ + "' -T fields " + fields +
                                " -Y 'infiniband.bth.destqp == 1 && " + filter + "'";
    std::FILE* pipe = popen(command.c_str(), "r");  // NOLINT(cert-env33-c)
    std::string text;
    for (int letter = 0; pipe != nullptr && (letter = std::fgetc(pipe)) != EOF;) {
      text += static_cast<char>(letter);
    }
    EXPECT_EQ(pipe != nullptr ? pclose(pipe) : -1, 0);
    return text;
  }

  const std::string capture_ = testing::TempDir() + "connections.pcapng";
  std::unique_ptr<sim::Fabric> fabric_;
  std::vector<std::shared_ptr<LocalDevice>> devices_;
  std::deque<Peer> peers_;
};

TEST_F(FabricTest, SendsNothingUnaskedAndLeavesUsersAllThatTheLimitsSay) {
  const Peer& peer = NewPeer(0);
  RunFor(1s);

  EXPECT_EQ(fabric_->statistics().frames_sent, 0U);
  EXPECT_EQ(devices_[0]->NextDeadline(), BusTime::max());
  EXPECT_EQ(peer.device.limits().queue_pairs, devices_[0]->info().qp_indices - 2);
}

TEST_F(FabricTest, ConnectsMovesDataAndDisconnectsInMessagesThatTsharkNames) {
  Peer& client = NewPeer(0);
  Peer& server = NewPeer(1);
  client.Connect(server.device.ip());
  EXPECT_EQ(client.Await(kRejected).status, 8);

  server.Listen();
  Connect(client, server, server.device.ip());
  EXPECT_TRUE(client.Reaches(server) && server.Reaches(client));
  Must(client.connections->Disconnect(client.id));
  server.Await(kDisconnected);
  client.Await(kDisconnected);

  // A datagram service, over IPv6.
  Peer& asker = NewPeer(0, Service::kDatagram);
  Peer& service = NewPeer(1, Service::kDatagram);
  service.Listen();
  asker.Connect(service.device.addresses()[0].ip);
  service.id = service.Await(kConnectRequest).id;
  service.Advance(QpState::kReadyToSend);
  Must(service.connections->Accept(service.id, {.qpn = service.qp.number()}));
  const cm::Event found = asker.Await(kEstablished);
  asker.Advance(QpState::kReadyToSend);
  const AddressHandle address =
      Must(AddressHandle::Create(asker.device, {found.route.next_hop, found.route.peer.ip}));
  EXPECT_TRUE(asker.Reaches(service, {&address, found.parameters.qpn, found.parameters.qkey}));

  // A server that dawdles, and then goes away.
  Peer& late = NewPeer(0);
  late.Connect(server.device.addresses()[0].ip);
  RunFor(600ms);
  server.connections.reset();
  EXPECT_EQ(late.Await(kRejected).status, 28);

  EXPECT_EQ(Dissect("infiniband.deth.srcqp == 1 && infiniband.deth.q_key == 0x80010000",
                    "-e _ws.col.Info -e infiniband.cm.req.serviceid.dport "
                    "-e infiniband.cm.req.ip_cm.dip4 -e infiniband.cm.req.ip_cm.dip6 "
                    "-e infiniband.cm.rej.reason -E separator=,"),
            "CM: ConnectRequest,0x1c06,127.77.0.2,,\n"
            "CM: ConnectReject,,,,0x0008\n"
            "CM: ConnectRequest,0x1c06,127.77.0.2,,\n"
            "CM: ConnectReply,,,,\n"
            "CM: ReadyToUse,,,,\n"
            "CM: DisconnectRequest,,,,\n"
            "CM: DisconnectReply,,,,\n"
            "CM: ServiceIDResReq,,,,\n"
            "CM: ServiceIDResReqResp,,,,\n"
            "CM: ConnectRequest,0x1c06,,fe80::53:4bff:fe00:2,\n"
            "CM: ConnectRequest,0x1c06,,fe80::53:4bff:fe00:2,\n"
            "CM: MsgRcptAck,,,,\n"
            "CM: ConnectReject,,,,0x001c\n");
}

TEST_F(FabricTest, ConnectsTwoOwnersOfOneNicWithoutAFrameOnTheLink) {
  Peer& client = NewPeer(0);
  Peer& server = NewPeer(0);
  server.Listen();

  Connect(client, server, server.device.ip());

  EXPECT_TRUE(client.Reaches(server) && server.Reaches(client));
  EXPECT_EQ(fabric_->statistics().frames_sent, 0U);
}

TEST_F(FabricTest, EstablishesOnTheFirstRequestWhenNoRtuComes) {
  Peer& client = NewPeer(0);
  Peer& server = NewPeer(1);
  server.Listen();
  client.Connect(server.device.ip());
  server.id = server.Await(kConnectRequest).id;
  server.Advance(QpState::kReadyToReceive);
  Must(server.connections->Accept(server.id, {.qpn = server.qp.number()}));
  client.Await(kConnectResponse);
  client.Advance(QpState::kReadyToSend);

  EXPECT_TRUE(client.Reaches(server));

  EXPECT_EQ(server.Await(kEstablished).id, server.id);
}

TEST_F(FabricTest, CountsMalformedDatagramsOfAnyLengthAndCarriesOn) {
  Peer& stranger = NewPeer(0, Service::kDatagram);
  Peer& server = NewPeer(1);
  Must(stranger.qp.Activate({.qkey = cm::kManagementQkey}));
  const AddressHandle address =
      Must(AddressHandle::Create(stranger.device, {server.device.mac(), server.device.ip()}));
  constexpr std::array kLengths{0, 1, 255, 256, 257, 4096};
  constexpr std::size_t kRounds = 25;  // More datagrams than receives.

  for (std::size_t round = 0; round < kRounds; ++round) {
    for (const int length : kLengths) {
      Must(stranger.qp.PostSend({.local = stranger.memory.Slice(0, length),
                                 .to{&address, cm::kManagementQp, cm::kManagementQkey}}));
      ASSERT_TRUE(stranger.completions.Wait(1ms));
    }
    ServiceAll();
  }
  RunFor(100us);

  EXPECT_EQ(Must(server.device.ReadCounter("cm_malformed")), kRounds * kLengths.size());
  EXPECT_EQ(Must(server.device.ReadCounter("cm_sent")), 0U);
  server.Listen();
  Connect(NewPeer(0), server, server.device.ip());
}

TEST_F(FabricTest, ReportsAnAddressThatNobodyHas) {
  Peer& client = NewPeer(0);
  const cm::Id id = Must(client.connections->Create(cm::PortSpace::kTcp, Service::kReliable));

  Must(client.connections->ResolveAddress(id, {IpAddress({127, 77, 0, 99}), kPort}, 2s));

  EXPECT_EQ(client.Await(kAddressError).status, -EHOSTUNREACH);
}

}  // namespace
}  // namespace skerry::connection_tests
