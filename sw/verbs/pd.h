#pragma once

#include <infiniband/verbs.h>

#include <memory>

#include "driver/memory.h"
#include "sw/verbs/context.h"
#include "sw/verbs/object.h"

namespace skerry::verbs {

// A protection domain, or a parent domain that stands for one.
class Pd : public Object, public ibv_pd {
 public:
  explicit Pd(Context& owner);
  Pd(Context& owner, const ibv_parent_domain_init_attr& parts);

  static Pd& Of(ibv_pd* pd) { return *static_cast<Pd*>(pd); }

  Context& owner() const { return Context::Of(context); }
  ProtectionDomain& domain() const { return *domain_; }
  // Its queues need no locks if it has a thread domain.
  bool needs_locks() const { return thread_domain_ == nullptr; }

 private:
  std::shared_ptr<ProtectionDomain> domain_;
  Use base_;
  Use thread_domain_;
};

}  // namespace skerry::verbs
