#pragma once

#include <memory>
#include <optional>

#include "driver/cm/connections.h"
#include "driver/cm/record.h"
#include "driver/internal/local_device.h"

namespace skerry::cm {

// One owner of the connection manager of a LocalDevice. It trusts no argument. WaitForEvent
// services the device.
class LocalConnections final : public Connections {
 public:
  // Fails with kUnsupported if the device has no connection manager.
  static Result<std::shared_ptr<LocalConnections>> Open(
      std::shared_ptr<internal::LocalDevice> device);

  explicit LocalConnections(std::shared_ptr<internal::LocalDevice> device);
  ~LocalConnections() override;

  // Neither services the device.
  bool HasEvent();
  std::optional<Event> TakeEvent();

  Result<Id> Create(PortSpace space, Service service) override;
  Result<void> Destroy(Id id) override;
  Result<void> SetOption(Id id, Option option, std::uint32_t value) override;
  Result<std::uint16_t> Bind(Id id, const SocketAddress& local) override;
  Result<void> Listen(Id id, std::uint32_t backlog) override;
  Result<void> ResolveAddress(Id id, const SocketAddress& peer,
                              std::chrono::milliseconds timeout) override;
  Result<void> ResolveRoute(Id id) override;
  Result<void> Connect(Id id, const Parameters& parameters) override;
  Result<void> Establish(Id id) override;
  Result<void> Accept(Id id, const Parameters& parameters) override;
  Result<void> Reject(Id id, Reason reason, const std::vector<std::uint8_t>& data) override;
  Result<void> Notify(Id id) override;
  Result<void> Disconnect(Id id) override;
  Result<Route> Query(Id id) override;
  Result<QueuePairAttributes> QpAttributes(Id id, QpState state) override;
  Result<std::optional<Event>> WaitForEvent(std::chrono::nanoseconds timeout) override;
  std::optional<int> event_fd() const override { return std::nullopt; }

 private:
  // Gives what `call` makes of the manager.
  template <typename Call>
  auto Run(const Call& call);
  // The same for a method of the manager, on the record of `id`.
  template <typename Method, typename... Arguments>
  auto RunOn(Id id, Method method, const Arguments&... arguments);

  const std::shared_ptr<internal::LocalDevice> device_;
  Owner owner_ = Owner::kNobody;
};

}  // namespace skerry::cm
