#pragma once

#include <gtest/gtest.h>
#include <netinet/in.h>
#include <rdma/rdma_cma.h>

#include <cerrno>
#include <cstdint>
#include <string>
#include <vector>

namespace skerry::conformance {

inline constexpr char kFirstNic[] = "127.77.0.1";
inline constexpr char kSecondNic[] = "127.77.0.2";
inline constexpr int kPatienceMs = 60'000;

// Of a call that returns 0 or -1.
inline int ErrnoOf(int outcome) { return outcome == 0 ? 0 : errno; }
bool Readable(int descriptor, int timeout_ms = 0);

struct Address {
  explicit Address(const std::string& ip, std::uint16_t port = 0);

  sockaddr* get() { return reinterpret_cast<sockaddr*>(&storage); }

  sockaddr_in6 storage{};
};

std::string IpOf(const sockaddr* address);
inline std::uint16_t PortOf(rdma_cm_id* id) { return ntohs(rdma_get_src_port(id)); }
inline std::string DeviceOf(const rdma_cm_id* id) { return id->verbs->device->name; }

// A copy that outlives its acknowledgement.
struct Event : rdma_cm_event {
  std::string private_data;  // Up to the first zero.
};

// A channel, which destroys the ids that are left in it. Its calls throw when they fail.
struct Peer {
  Peer();
  Peer(const Peer&) = delete;
  ~Peer();

  rdma_cm_id* NewId(rdma_port_space space = RDMA_PS_TCP);
  void Destroy(rdma_cm_id* id);
  // On a free port.
  rdma_cm_id* Listen(const std::string& ip = "0.0.0.0", rdma_port_space space = RDMA_PS_TCP);
  // A new id, ready to connect.
  rdma_cm_id* RouteTo(const std::string& ip, std::uint16_t port,
                      rdma_port_space space = RDMA_PS_TCP);
  Event Await(rdma_cm_event_type expected);

  rdma_event_channel* channel;
  std::vector<rdma_cm_id*> ids;
};

void GiveQueuePair(rdma_cm_id* id);
// These two give the id a queue pair if it has none, and return the errno.
int Connect(rdma_cm_id* id, const std::string& private_data = "", rdma_conn_param parameters = {});
int Accept(rdma_cm_id* id, const std::string& private_data = "", rdma_conn_param parameters = {});

class TwoPeers : public testing::Test {
 protected:
  // Connects `dialled`, on the second NIC, to `accepted`, on the first.
  void Establish();

  Peer server;
  Peer client;
  rdma_cm_id* listener = server.Listen();
  rdma_cm_id* dialled = nullptr;
  rdma_cm_id* accepted = nullptr;
};

}  // namespace skerry::conformance
