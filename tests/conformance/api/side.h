#pragma once

#include <gtest/gtest.h>
#include <infiniband/verbs.h>

#include <cstdint>
#include <functional>
#include <vector>

namespace skerry::conformance {

inline constexpr int kPort = 1;
inline constexpr int kIpv6Gid = 0;
inline constexpr int kIpv4Gid = 1;
inline constexpr std::uint32_t kQkey = 0x11223344;
inline constexpr std::uint32_t kGrhBytes = sizeof(ibv_grh);
inline constexpr int kRemoteAccess =
    IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_ATOMIC;

// Whether it came true before a generous deadline.
bool Eventually(const std::function<bool()>& condition);
bool Readable(int descriptor);
void MakeNonBlocking(int descriptor);

// The errno of a verb that returns an object, or 0 if it returned one.
inline int ErrnoOf(const void* object) { return object == nullptr ? errno : 0; }

// One open NIC with a buffer and, after CreateQp, a queue pair. Closing the context frees them all.
struct Side {
  explicit Side(int nic);
  Side(const Side&) = delete;
  ~Side();

  ibv_qp_init_attr_ex QpRequest(ibv_qp_type type) const;
  void CreateQp(ibv_qp_init_attr_ex request);
  void CreateQp(ibv_qp_type type) { CreateQp(QpRequest(type)); }

  ibv_ah_attr PathTo(const Side& peer, int gid = kIpv4Gid) const;
  ibv_qp_attr AttributesFor(const Side& peer) const;
  // The attributes that the manual requires on the way up to `state`.
  int RequiredFor(ibv_qp_state state) const;
  // Goes through the states after the present one, up to `last`.
  void ConnectTo(const Side& peer, ibv_qp_state last = IBV_QPS_RTS);
  int MoveTo(ibv_qp_state state);
  ibv_qp_attr Query() const;

  std::uint64_t Address(std::size_t offset = 0) const;
  ibv_sge Sge(std::size_t offset, std::uint32_t length) const;
  // Posts one request for the start of the buffer, and returns the errno.
  int Post(ibv_send_wr request, std::uint32_t length = 8);
  int Send(std::uint64_t id, unsigned flags = IBV_SEND_SIGNALED, std::uint32_t length = 8);
  int Write(std::uint64_t address, std::uint32_t key);
  int Receive(std::uint64_t id, std::uint32_t length = 1024);

  // These throw when nothing comes.
  ibv_wc Await();
  ibv_async_event AwaitEvent();  // Acknowledges it.
  bool HasCompletion();

  std::vector<std::uint8_t> buffer = std::vector<std::uint8_t>(1 << 16);
  ibv_context* context = nullptr;
  ibv_pd* pd = nullptr;
  ibv_mr* mr = nullptr;
  ibv_comp_channel* channel = nullptr;
  ibv_cq* cq = nullptr;
  ibv_qp* qp = nullptr;
  ibv_qp_cap capacity{};
};

class TwoSides : public testing::Test {
 protected:
  void Connect(ibv_qp_type type = IBV_QPT_RC);  // Creates the queue pairs that are missing.

  Side alice{0};
  Side bob{1};
};

}  // namespace skerry::conformance

#define EXPECT_COMPLETION(side, id, outcome)  \
  do {                                        \
    const ibv_wc next = (side).Await();       \
    EXPECT_EQ(next.wr_id, std::uint64_t{id}); \
    EXPECT_EQ(next.status, outcome);          \
  } while (false)
