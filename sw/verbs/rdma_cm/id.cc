#include "sw/verbs/rdma_cm/id.h"

#include <algorithm>
#include <utility>

namespace skerry::verbs::rdma_cm {
namespace {

using cm::Connections;

// How often a port that is free on the first device may turn out to be taken on another.
constexpr int kPortAttempts = 64;

}  // namespace

void RefuseAsLinux(const Error& error, int if_busy) {
  switch (error.code()) {
    case ErrorCode::kBusy:
      Refuse(if_busy, error.message());
    case ErrorCode::kDeviceFailure:
      Refuse(ENXIO, error.message());
    default:
      Refuse(error);
  }
}

Binding::Binding(Id& owner, std::shared_ptr<Nic> nic, cm::Id id) : nic_(std::move(nic)), id_(id) {
  nic_->ids[id_] = &owner;
}

Binding::~Binding() {
  nic_->ids.erase(id_);
  (void)Call(&Connections::Destroy);  // It fails only once the daemon is gone.
}

Id::Id(const Id& listener, std::shared_ptr<Nic> nic, const cm::Event& request)
    : has_path(request.service != Service::kDatagram),
      space_(listener.space_),
      service_(request.service) {
  bindings_.emplace_back(*this, std::move(nic), request.id);
}

const Binding& Id::binding() const {
  Require(has_device(), "the id is not on a device yet");
  return bindings_.front();
}

cm::Route Id::Query() const {
  return bound() && !vague_ ? Check(binding().Call(&Connections::Query))
                            : cm::Route{.local = vague_.value_or(cm::SocketAddress{})};
}

void Id::SetOption(cm::Option option, std::uint32_t value) {
  for (const Binding& binding : bindings_) {
    Check(binding.Call(&Connections::SetOption, option, value));
  }
  options_[option] = value;
}

const Binding& Id::AddBinding(const std::shared_ptr<Nic>& nic) {
  std::list<Binding> added;
  added.emplace_back(*this, nic, Check(nic->connections->Create(space_, service_)));
  for (const auto& [option, value] : options_) {
    Check(added.front().Call(&Connections::SetOption, option, value));
  }
  bindings_.splice(bindings_.end(), added);
  return bindings_.back();
}

// All or nothing. The first device chooses the port, if none is given.
Result<std::uint16_t> Id::BindOnEach(const Nics& nics, cm::SocketAddress local) {
  try {
    for (const std::shared_ptr<Nic>& nic : nics) {
      const Result<std::uint16_t> port = AddBinding(nic).Call(&Connections::Bind, local);
      if (!port) {
        bindings_.clear();
        return port.error();
      }
      local.port = *port;
    }
  } catch (const std::exception&) {
    bindings_.clear();
    throw;
  }
  return local.port;
}

void Id::Bind(const Nics& nics, const cm::SocketAddress& local) {
  Require(!bound(), "the id is bound already");
  // On Linux a loopback address names no device, and libfabric binds a connection to one without a
  // port to learn that all may be used. pyverbs binds it in every other way, and needs a device.
  on_every_nic_ = IsWildcard(local.ip) ||
                  (IsLoopback(local.ip) && local.port == 0 && service_ != Service::kDatagram);
  if (!on_every_nic_) {
    const std::shared_ptr<Nic> nic = NicWith(nics, local.ip);
    if (nic == nullptr) {
      Refuse(EADDRNOTAVAIL, "no device has the address " + local.ip.ToString());
    }
    if (IsLoopback(local.ip)) {
      vague_ = {local.ip, Check(BindOnEach({nic}, {WildcardLike(local.ip), local.port}))};
    } else {
      Check(BindOnEach({nic}, local));
    }
    return;
  }
  Nics order = nics;
  for (int attempt = 1;; ++attempt) {
    const Result<std::uint16_t> port = BindOnEach(order, {WildcardLike(local.ip), local.port});
    if (port || local.port != 0 || port.error().code() != ErrorCode::kBusy ||
        attempt == kPortAttempts) {
      vague_ = {local.ip, Check(port)};
      return;
    }
    // The device with the most ports in use knows best which are free.
    std::rotate(order.begin(), order.begin() + 1, order.end());
  }
}

void Id::Listen(const Nics& nics) {
  if (!bound()) {
    Bind(nics, {});
  }
  if (listening_) {
    return;
  }
  for (const Binding& binding : bindings_) {
    // Requests go to the channel as they come, so none waits in the device's backlog.
    const Result<void> outcome = binding.Call(&Connections::Listen, 0U);
    if (!outcome && &binding != &bindings_.front()) {
      // There is no other way to stop those that listen already.
      bindings_.clear();
      Bind(nics, *std::exchange(vague_, std::nullopt));
    }
    Check(outcome);
  }
  listening_ = true;
}

void Id::ResolveAddress(const Nics& nics, const cm::SocketAddress& peer,
                        std::chrono::milliseconds timeout) {
  Require(!vague_ || vague_->ip.is_ipv4() == peer.ip.is_ipv4(),
          "the id is bound to the other IP version");
  if (has_device()) {
    Check(binding().Call(&Connections::ResolveAddress, peer, timeout));
    vague_.reset();
    return;
  }
  const std::shared_ptr<Nic> nic = NicTowards(nics, peer.ip);
  if (nic == nullptr) {
    Refuse(ENETUNREACH, "no device has an address of the peer's IP version");
  }
  if (!bound()) {
    AddBinding(nic);
  }
  const Result<void> outcome = std::ranges::find(bindings_, nic, &Binding::nic)
                                   ->Call(&Connections::ResolveAddress, peer, timeout);
  if (!outcome) {
    if (!vague_) {
      bindings_.clear();
    }
    if (outcome.error().code() == ErrorCode::kInvalidArgument) {
      Refuse(ENETUNREACH, outcome.error().message());
    }
    Check(outcome);
  }
  bindings_.remove_if([&](const Binding& binding) { return binding.nic() != nic; });
  vague_.reset();
}

void Id::LoseDevice() {
  bindings_.clear();
  lost_ = true;
}

}  // namespace skerry::verbs::rdma_cm
