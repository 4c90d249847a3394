#pragma once

#include <infiniband/verbs.h>

#include "driver/address_handle.h"
#include "sw/verbs/pd.h"

namespace skerry::verbs {

// Checks an address vector, and waits until the next hop's MAC address is known.
Path ResolvePath(Device& device, const ibv_ah_attr& vector);

class Ah : public Object, public ibv_ah {
 public:
  Ah(Context& owner, Pd& domain, const ibv_ah_attr& vector);

  static Ah& Of(ibv_ah* ah) { return *static_cast<Ah*>(ah); }

  const AddressHandle& address() const { return address_; }

 private:
  Use domain_;
  AddressHandle address_;
};

}  // namespace skerry::verbs
