#pragma once

#include <chrono>
#include <cstdint>
#include <list>
#include <map>
#include <memory>
#include <optional>

#include "driver/cm/connections.h"
#include "sw/verbs/errors.h"
#include "sw/verbs/rdma_cm/channel.h"
#include "sw/verbs/rdma_cm/nic.h"

namespace skerry::verbs::rdma_cm {

// As Take, with the errno that Linux's connection manager has for the case.
[[noreturn]] void RefuseAsLinux(const Error& error, int if_busy);

template <typename T>
T Check(Result<T> result, int if_busy = EADDRINUSE) {
  if (!result) {
    RefuseAsLinux(result.error(), if_busy);
  }
  return std::move(result).value();
}

// An id's counterpart in one device's connection manager, which it destroys.
class Binding {
 public:
  Binding(Id& owner, std::shared_ptr<Nic> nic, cm::Id id);
  Binding(const Binding&) = delete;
  ~Binding();

  const std::shared_ptr<Nic>& nic() const { return nic_; }
  cm::Id id() const { return id_; }

  template <typename Method, typename... Arguments>
  auto Call(Method method, const Arguments&... arguments) const {
    return (*nic_->connections.*method)(id_, arguments...);
  }

 private:
  std::shared_ptr<Nic> nic_;
  cm::Id id_;
};

// What the program knows as an rdma_cm_id. A new one is on no device. Bound to a wildcard it is on
// all of them, and with an address or a peer on one.
class Id {
 public:
  Id(cm::PortSpace space, Service service) : space_(space), service_(service) {}
  // The id that a request to `listener` has made.
  Id(const Id& listener, std::shared_ptr<Nic> nic, const cm::Event& request);

  cm::PortSpace space() const { return space_; }
  Service service() const { return service_; }
  bool bound() const { return !bindings_.empty(); }
  bool has_device() const { return bound() && !(vague_ && on_every_nic_); }
  // Refuses unless has_device().
  const Binding& binding() const;
  cm::Route Query() const;

  void SetOption(cm::Option option, std::uint32_t value);
  void Bind(const Nics& nics, const cm::SocketAddress& local);
  void Listen(const Nics& nics);
  void ResolveAddress(const Nics& nics, const cm::SocketAddress& peer,
                      std::chrono::milliseconds timeout);

  // From then on it can only be destroyed.
  void LoseDevice();
  bool lost() const { return lost_; }

  Handle handle = 0;
  Channel* channel = nullptr;
  std::uint64_t user = 0;  // The program's pointer. That of a request's id comes with its accept.
  std::uint32_t events_reported = 0;
  bool has_path = false;

 private:
  const Binding& AddBinding(const std::shared_ptr<Nic>& nic);
  Result<std::uint16_t> BindOnEach(const Nics& nics, cm::SocketAddress local);

  cm::PortSpace space_;
  Service service_;
  std::map<cm::Option, std::uint32_t> options_;
  std::list<Binding> bindings_;
  // A wildcard or loopback address, with the port that it got. The devices see a wildcard.
  std::optional<cm::SocketAddress> vague_;
  bool on_every_nic_ = false;  // Of a vague address.
  bool listening_ = false;
  bool lost_ = false;
};

}  // namespace skerry::verbs::rdma_cm
