#pragma once

#include <infiniband/verbs.h>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "driver/queue_pair.h"
#include "driver/work.h"
#include "sw/verbs/pd.h"

namespace skerry::verbs {

// The operations of a service, as ibv_qp_create_send_ops_flags.
std::uint64_t OperationsOf(Service service);

// Collects send requests, and checks each so fully that the driver can only refuse the whole batch.
// That lets ibv_wr_complete post all or nothing. It allocates only when it is made.
class SendBatch {
 public:
  SendBatch(const Pd& domain, const QueuePairOptions& options, bool signal_all,
            std::size_t capacity);

  // Starts a request, whose other fields the caller then sets.
  SendRequest& Begin(ibv_wr_opcode opcode, std::uint64_t id, unsigned flags);
  void SetList(std::span<const ibv_sge> list);
  void AppendInline(const void* data, std::size_t size);
  void SetDestination(ibv_ah* ah, std::uint32_t qpn, std::uint32_t qkey);
  void SetBinding(const ibv_mw* window, ibv_mw_type type, std::uint32_t key,
                  const ibv_mw_bind_info& target);
  // Adds the request that was begun, unless it or an earlier one failed. Begin does so too.
  void End();

  // Does all of the above for one request of a list.
  void Add(const ibv_send_wr& request, ibv_mw_type window_type);

  // The first failure stays until Clear.
  void Fail(int error) { error_ = error_ != 0 ? error_ : error; }
  int error() const { return error_; }
  bool full() const { return requests_.size() == capacity_; }
  std::span<const SendRequest> requests() const { return requests_; }
  void Clear();

 private:
  void Check(bool holds) { Fail(holds ? 0 : EINVAL); }
  void AddData(const ibv_send_wr& request);
  bool accepting() const { return begun_ && error_ == 0; }

  const ProtectionDomain* domain_;
  Service service_;
  std::uint64_t operations_;
  std::size_t max_sges_;
  std::size_t max_inline_bytes_;
  std::uint64_t max_message_bytes_;
  bool signal_all_;
  std::size_t capacity_;

  // These have room for the largest batch. Pages that no batch reaches cost nothing.
  std::vector<SendRequest> requests_;
  std::vector<Sge> sges_;
  std::unique_ptr<std::byte[]> inline_bytes_;

  SendRequest current_;
  bool begun_ = false;
  int error_ = 0;
};

}  // namespace skerry::verbs
