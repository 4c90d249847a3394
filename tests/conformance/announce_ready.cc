// Preloaded into the servers of librdmacm's programs, which do not say when a client may start. A
// line then goes to the descriptor that READY_DESCRIPTOR names.

#include <dlfcn.h>
#include <rdma/rdma_cma.h>

#include <cstdio>
#include <cstdlib>

namespace {

int AnnounceIfZero(int outcome) {
  if (const char* descriptor = std::getenv("READY_DESCRIPTOR"); descriptor && outcome == 0) {
    dprintf(std::atoi(descriptor), "ready\n");
  }
  return outcome;
}

}  // namespace

extern "C" int rdma_listen(rdma_cm_id* id, int backlog) {
  const auto next = reinterpret_cast<decltype(&rdma_listen)>(dlsym(RTLD_NEXT, __func__));
  return AnnounceIfZero(next(id, backlog));
}

extern "C" int ibv_attach_mcast(ibv_qp* qp, const ibv_gid* gid, uint16_t lid) {
  const auto next = reinterpret_cast<decltype(&ibv_attach_mcast)>(dlsym(RTLD_NEXT, __func__));
  return AnnounceIfZero(next(qp, gid, lid));
}
