// Posting sends, as a list or through the ibv_wr_* calls.

#include <arpa/inet.h>

#include "sw/verbs/lists.h"
#include "sw/verbs/qp.h"

namespace skerry::verbs {
namespace {

int BindWindow(ibv_qp* qp, ibv_mw* window, ibv_mw_bind* bind) {
  ibv_send_wr request{
      .wr_id = bind->wr_id, .opcode = IBV_WR_BIND_MW, .send_flags = bind->send_flags};
  request.bind_mw = {window, ibv_inc_rkey(window->rkey), bind->bind_info};
  const int error = Qp::Of(qp).PostSends(&request, nullptr, IBV_MW_TYPE_1);
  if (error == 0) {
    window->rkey = request.bind_mw.rkey;
  }
  return error;
}

}  // namespace

int Qp::PostSends(ibv_send_wr* list, ibv_send_wr** refused, ibv_mw_type window_type) {
  const std::lock_guard guard(send_lock_);
  while (list != nullptr) {
    batch_.Clear();
    for (const ibv_send_wr* request = list;
         request != nullptr && batch_.error() == 0 && !batch_.full(); request = request->next) {
      batch_.Add(*request, window_type);
    }
    const PostResult result = pair_.PostSend(batch_.requests());
    list = Advance(list, result.posted);
    if (const int error = result ? batch_.error() : ToErrno(result.status); error != 0) {
      return Reject(list, refused, error);
    }
  }
  return 0;
}

SendRequest& Qp::Begin(ibv_qp_ex* qp, ibv_wr_opcode opcode) {
  return Of(qp).batch_.Begin(opcode, qp->wr_id, qp->wr_flags);
}

int Qp::CompleteBatch() {
  const std::lock_guard guard(send_lock_, std::adopt_lock);
  batch_.End();
  if (batch_.error() != 0) {
    return batch_.error();
  }
  if (batch_.requests().size() > pair_.send_room()) {
    return owner().device().failed() ? EIO : ENOMEM;
  }
  return ToErrno(pair_.PostSend(batch_.requests()).status);
}

void Qp::AddBuilders() {
  using Key = std::uint32_t;
  using Word = std::uint64_t;
  wr_start = [](ibv_qp_ex* qp) {
    Of(qp).send_lock_.lock();
    Of(qp).batch_.Clear();
  };
  wr_complete = [](ibv_qp_ex* qp) { return Of(qp).CompleteBatch(); };
  wr_abort = [](ibv_qp_ex* qp) { Of(qp).send_lock_.unlock(); };

  wr_send = [](ibv_qp_ex* qp) { Begin(qp, IBV_WR_SEND); };
  wr_send_imm = [](ibv_qp_ex* qp, __be32 immediate) {
    Begin(qp, IBV_WR_SEND_WITH_IMM).immediate = ntohl(immediate);
  };
  wr_send_inv = [](ibv_qp_ex* qp, Key key) {
    Begin(qp, IBV_WR_SEND_WITH_INV).invalidate = RemoteKey{key};
  };
  wr_rdma_write = [](ibv_qp_ex* qp, Key key, Word address) {
    Begin(qp, IBV_WR_RDMA_WRITE).remote = {address, RemoteKey{key}};
  };
  wr_rdma_write_imm = [](ibv_qp_ex* qp, Key key, Word address, __be32 immediate) {
    SendRequest& request = Begin(qp, IBV_WR_RDMA_WRITE_WITH_IMM);
    request.remote = {address, RemoteKey{key}};
    request.immediate = ntohl(immediate);
  };
  wr_rdma_read = [](ibv_qp_ex* qp, Key key, Word address) {
    Begin(qp, IBV_WR_RDMA_READ).remote = {address, RemoteKey{key}};
  };
  wr_atomic_cmp_swp = [](ibv_qp_ex* qp, Key key, Word address, Word compare, Word swap) {
    SendRequest& request = Begin(qp, IBV_WR_ATOMIC_CMP_AND_SWP);
    request.remote = {address, RemoteKey{key}};
    request.compare = compare;
    request.swap_or_add = swap;
  };
  wr_atomic_fetch_add = [](ibv_qp_ex* qp, Key key, Word address, Word add) {
    SendRequest& request = Begin(qp, IBV_WR_ATOMIC_FETCH_AND_ADD);
    request.remote = {address, RemoteKey{key}};
    request.swap_or_add = add;
  };
  wr_bind_mw = [](ibv_qp_ex* qp, ibv_mw* window, Key key, const ibv_mw_bind_info* target) {
    Begin(qp, IBV_WR_BIND_MW);
    Of(qp).batch_.SetBinding(window, IBV_MW_TYPE_2, key, *target);
  };
  wr_local_inv = [](ibv_qp_ex* qp, Key key) {
    Begin(qp, IBV_WR_LOCAL_INV).invalidate = RemoteKey{key};
  };

  const auto unsupported = [](ibv_qp_ex* qp, auto...) { Of(qp).batch_.Fail(EOPNOTSUPP); };
  wr_send_tso = unsupported;
  wr_atomic_write = unsupported;
  wr_set_xrc_srqn = unsupported;
}

void Qp::AddSetters() {
  wr_set_ud_addr = [](ibv_qp_ex* qp, ibv_ah* ah, std::uint32_t qpn, std::uint32_t qkey) {
    Of(qp).batch_.SetDestination(ah, qpn, qkey);
  };
  wr_set_sge = [](ibv_qp_ex* qp, std::uint32_t key, std::uint64_t address, std::uint32_t length) {
    const ibv_sge only{address, length, key};
    Of(qp).batch_.SetList({&only, 1});
  };
  wr_set_sge_list = [](ibv_qp_ex* qp, std::size_t count, const ibv_sge* list) {
    Of(qp).batch_.SetList({list, count});
  };
  wr_set_inline_data = [](ibv_qp_ex* qp, void* data, std::size_t size) {
    Of(qp).batch_.AppendInline(data, size);
  };
  wr_set_inline_data_list = [](ibv_qp_ex* qp, std::size_t count, const ibv_data_buf* list) {
    for (const ibv_data_buf& piece : std::span(list, count)) {
      Of(qp).batch_.AppendInline(piece.addr, piece.length);
    }
  };
}

void AddSendVerbs(verbs_context& table) {
  table.context.ops.post_send = [](ibv_qp* qp, ibv_send_wr* list, ibv_send_wr** refused) {
    return Qp::Of(qp).PostSends(list, refused, IBV_MW_TYPE_2);
  };
  table.context.ops.bind_mw = BindWindow;
}

}  // namespace skerry::verbs
