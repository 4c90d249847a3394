// Verbs that Skerry lacks. Left to libibverbs, they would look inside objects that it did not make.

#include <infiniband/verbs.h>

#include <cerrno>
#include <cstddef>
#include <cstdint>

namespace {

std::nullptr_t NoObject() {
  errno = EOPNOTSUPP;
  return nullptr;
}

}  // namespace

extern "C" {

ibv_mr* ibv_reg_dmabuf_mr(ibv_pd*, std::uint64_t, std::size_t, std::uint64_t, int, int) {
  return NoObject();
}

ibv_context* ibv_import_device(int) { return NoObject(); }
ibv_pd* ibv_import_pd(ibv_context*, std::uint32_t) { return NoObject(); }
ibv_mr* ibv_import_mr(ibv_pd*, std::uint32_t) { return NoObject(); }
ibv_dm* ibv_import_dm(ibv_context*, std::uint32_t) { return NoObject(); }
void ibv_unimport_pd(ibv_pd*) {}
void ibv_unimport_mr(ibv_mr*) {}
void ibv_unimport_dm(ibv_dm*) {}

}  // extern "C"
