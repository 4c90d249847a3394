// Domains, memory regions and memory windows.

#include <sys/mman.h>
#include <unistd.h>

#include <cstdint>
#include <span>

#include "driver/memory_window.h"
#include "sw/verbs/pd.h"

#undef ibv_reg_mr
#undef ibv_reg_mr_iova

namespace skerry::verbs {
namespace {

class Td : public Object, public ibv_td {
 public:
  explicit Td(Context& owner) : ibv_td{&owner.context} {}
};

// The kernel pins memory when it is registered, and so finds out then if it is not there or cannot
// be written. Programs count on that.
void RequireAccessible(std::span<std::byte> buffer, bool writable) {
  const auto address = reinterpret_cast<std::uintptr_t>(buffer.data());
  Require(address + buffer.size() >= address, "the region wraps around the address space");
  if (buffer.empty()) {
    return;
  }
  const std::size_t into_page = address % static_cast<std::size_t>(getpagesize());
  std::byte* start = buffer.data() - into_page;
  const std::size_t length = into_page + buffer.size();
  const int advice = writable ? MADV_POPULATE_WRITE : MADV_POPULATE_READ;
  // Before Linux 5.14 there is no such advice, and only the mapping can be checked.
  const bool known = madvise(start, 0, advice) == 0;
  if ((known ? madvise(start, length, advice) : msync(start, length, MS_ASYNC)) != 0) {
    Refuse(EFAULT, "the memory is not mapped, or not writable");
  }
}

// What a region is registered with.
struct Registration {
  ibv_pd* pd;
  std::span<std::byte> buffer;
  std::uint64_t iova;
  unsigned access;

  MemoryOptions CheckedOptions() const {
    constexpr unsigned kKnown = IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE |
                                IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_ATOMIC |
                                IBV_ACCESS_MW_BIND | IBV_ACCESS_ZERO_BASED | IBV_ACCESS_HUGETLB |
                                IBV_ACCESS_OPTIONAL_RANGE;
    const auto has = [this](unsigned flag) { return (access & flag) != 0; };
    RequireSupported(!has(IBV_ACCESS_ON_DEMAND), "on-demand paging");
    Require(!has(~kKnown), "access has unknown bits");
    RequireAccessible(buffer, has(IBV_ACCESS_LOCAL_WRITE));
    return {.local_write = has(IBV_ACCESS_LOCAL_WRITE),
            .remote_write = has(IBV_ACCESS_REMOTE_WRITE),
            .remote_read = has(IBV_ACCESS_REMOTE_READ),
            .remote_atomic = has(IBV_ACCESS_REMOTE_ATOMIC),
            .bindable = has(IBV_ACCESS_MW_BIND),
            .virtual_address = has(IBV_ACCESS_ZERO_BASED) ? 0 : iova};
  }
};

class Mr : public Object, public ibv_mr {
 public:
  Mr(Context& owner, const Registration& wanted)
      : ibv_mr{&owner.context},
        region_(Take(MemoryRegion::Register(Pd::Of(wanted.pd).domain(), wanted.buffer,
                                            wanted.CheckedOptions()))) {
    Publish(wanted);
  }

  const Registration& registration() const { return registration_; }

  void Reregister(const Registration& wanted) {
    Take(region_.Reregister(Pd::Of(wanted.pd).domain(), wanted.buffer, wanted.CheckedOptions()));
    Publish(wanted);
  }

  void Retire() override {
    // Only the device knows whether a window is bound.
    if (const Result<void> closed = region_.Close();
        !closed && closed.error().code() == ErrorCode::kBusy) {
      Refuse(closed.error());
    }
  }

 private:
  void Publish(const Registration& granted) {
    registration_ = granted;
    domain_ = Pd::Of(granted.pd).use();
    pd = granted.pd;
    addr = granted.buffer.data();
    length = granted.buffer.size();
    handle = lkey = Raw(region_.lkey());
    rkey = Raw(region_.rkey());
  }

  MemoryRegion region_;
  Registration registration_{};
  Use domain_;
};

class Mw : public Object, public ibv_mw {
 public:
  Mw(Context& owner, Pd& domain, ibv_mw_type wanted)
      : ibv_mw{.context = &owner.context, .pd = &domain, .type = wanted},
        domain_(domain.use()),
        window_(Take(MemoryWindow::Create(
            domain.domain(), wanted == IBV_MW_TYPE_1 ? WindowType::k1 : WindowType::k2))) {
    handle = rkey = Raw(window_.rkey());
  }

 private:
  Use domain_;
  MemoryWindow window_;
};

std::span<std::byte> Bytes(void* address, std::size_t length) {
  return {static_cast<std::byte*>(address), length};
}

ibv_mr* Register(ibv_pd* pd, void* address, std::size_t length, std::uint64_t iova,
                 unsigned access) {
  return ObjectOf("ibv_reg_mr", [&] {
    return Pd::Of(pd).owner().Make<Mr>(Registration{pd, Bytes(address, length), iova, access});
  });
}

ibv_mw* AllocateWindow(ibv_pd* pd, ibv_mw_type type) {
  return ObjectOf("ibv_alloc_mw", [&] {
    Require(type == IBV_MW_TYPE_1 || type == IBV_MW_TYPE_2, "a window's type is 1 or 2");
    return Pd::Of(pd).owner().Make<Mw>(Pd::Of(pd), type);
  });
}

int FreeWindow(ibv_mw* mw) {
  return Context::Of(mw->context).Destroy("ibv_dealloc_mw", *static_cast<Mw*>(mw));
}

ibv_td* AllocateThreadDomain(ibv_context* context, ibv_td_init_attr* options) {
  return ObjectOf("ibv_alloc_td", [&] {
    Require(options->comp_mask == 0, "comp_mask must be 0");
    return Context::Of(context).Make<Td>();
  });
}

int FreeThreadDomain(ibv_td* td) {
  return Context::Of(td->context).Destroy("ibv_dealloc_td", *static_cast<Td*>(td));
}

ibv_pd* AllocateParentDomain(ibv_context* context, ibv_parent_domain_init_attr* parts) {
  return ObjectOf("ibv_alloc_parent_domain", [&] {
    RequireSupported((parts->comp_mask & ~IBV_PARENT_DOMAIN_INIT_ATTR_PD_CONTEXT) == 0,
                     "allocators, since rings lie in memory that the daemon shares");
    Require(parts->pd != nullptr && parts->pd->context == context, "pd is not of this context");
    Require(parts->td == nullptr || parts->td->context == context, "td is not of this context");
    return Context::Of(context).Make<Pd>(*parts);
  });
}

}  // namespace

Pd::Pd(Context& owner)
    : ibv_pd{&owner.context},
      domain_(std::make_shared<ProtectionDomain>(Take(ProtectionDomain::Create(owner.device())))) {}

Pd::Pd(Context& owner, const ibv_parent_domain_init_attr& parts)
    : ibv_pd{&owner.context},
      domain_(Of(parts.pd).domain_),
      base_(Of(parts.pd).use()),
      thread_domain_(parts.td != nullptr ? static_cast<Td*>(parts.td)->use() : nullptr) {}

void AddMemoryVerbs(verbs_context& table) {
  table.context.ops.alloc_mw = AllocateWindow;
  table.context.ops.dealloc_mw = FreeWindow;
  table.alloc_td = AllocateThreadDomain;
  table.dealloc_td = FreeThreadDomain;
  table.alloc_parent_domain = AllocateParentDomain;
}

extern "C" {

ibv_pd* ibv_alloc_pd(ibv_context* context) {
  return ObjectOf(__func__, [&] { return Context::Of(context).Make<Pd>(); });
}

int ibv_dealloc_pd(ibv_pd* pd) { return Pd::Of(pd).owner().Destroy(__func__, Pd::Of(pd)); }

ibv_mr* ibv_reg_mr(ibv_pd* pd, void* addr, std::size_t length, int access) {
  return Register(pd, addr, length, reinterpret_cast<std::uintptr_t>(addr), access);
}

ibv_mr* ibv_reg_mr_iova(ibv_pd* pd, void* addr, std::size_t length, std::uint64_t iova,
                        int access) {
  return Register(pd, addr, length, iova, access);
}

ibv_mr* ibv_reg_mr_iova2(ibv_pd* pd, void* addr, std::size_t length, std::uint64_t iova,
                         unsigned access) {
  return Register(pd, addr, length, iova, access);
}

int ibv_rereg_mr(ibv_mr* mr, int flags, ibv_pd* pd, void* addr, std::size_t length, int access) {
  const int error = ErrnoOf(__func__, [&] {
    Context::Of(mr->context).RequireAlive();
    Require(flags != 0 && (flags & ~IBV_REREG_MR_FLAGS_SUPPORTED) == 0, "flags names no change");
    Registration wanted = static_cast<Mr*>(mr)->registration();
    if ((flags & IBV_REREG_MR_CHANGE_PD) != 0) {
      Require(pd != nullptr && pd->context == mr->context, "pd is not of this context");
      wanted.pd = pd;
    }
    if ((flags & IBV_REREG_MR_CHANGE_TRANSLATION) != 0) {
      wanted.buffer = Bytes(addr, length);
      wanted.iova = reinterpret_cast<std::uintptr_t>(addr);
    }
    if ((flags & IBV_REREG_MR_CHANGE_ACCESS) != 0) {
      wanted.access = access;
    }
    static_cast<Mr*>(mr)->Reregister(wanted);
  });
  if (error == 0) {
    return 0;
  }
  return error == EIO ? IBV_REREG_MR_ERR_CMD : IBV_REREG_MR_ERR_INPUT;
}

int ibv_dereg_mr(ibv_mr* mr) {
  return Context::Of(mr->context).Destroy(__func__, *static_cast<Mr*>(mr));
}

}  // extern "C"
}  // namespace skerry::verbs
