#include "driver/cm/local_connections.h"

#include <functional>
#include <type_traits>
#include <utility>

#include "driver/cm/agent.h"

namespace skerry::cm {

template <typename Call>
auto LocalConnections::Run(const Call& call) {
  std::optional<std::invoke_result_t<Call, Manager&>> outcome;
  device_->WithAgent(
      [&](Agent& agent) { agent.Run([&](Manager& manager) { outcome = call(manager); }); });
  return std::move(outcome).value();
}

template <typename Method, typename... Arguments>
auto LocalConnections::RunOn(Id id, Method method, const Arguments&... arguments) {
  using Outcome = std::invoke_result_t<Method, Manager&, Record&, const Arguments&...>;
  return Run([&](Manager& manager) -> Outcome {
    SKERRY_ASSIGN_OR_RETURN(Record * record, manager.Find(owner_, id));
    return std::invoke(method, manager, *record, arguments...);
  });
}

Result<std::shared_ptr<LocalConnections>> LocalConnections::Open(
    std::shared_ptr<internal::LocalDevice> device) {
  if (!device || !device->has_agent()) {
    return Error(ErrorCode::kUnsupported, "the device was opened without a connection manager");
  }
  return std::make_shared<LocalConnections>(std::move(device));
}

LocalConnections::LocalConnections(std::shared_ptr<internal::LocalDevice> device)
    : device_(std::move(device)), owner_(Run(std::mem_fn(&Manager::AddOwner))) {}

LocalConnections::~LocalConnections() {
  device_->WithAgent([this](Agent& agent) {
    agent.Run([this](Manager& manager) { manager.RemoveOwner(owner_); });
  });
}

bool LocalConnections::HasEvent() {
  bool has = false;
  device_->WithAgent([&](Agent& agent) { has = agent.manager().HasEvent(owner_); });
  return has;
}

std::optional<Event> LocalConnections::TakeEvent() {
  std::optional<Event> event;
  device_->WithAgent([&](Agent& agent) {
    agent.Run([&](Manager& manager) { event = manager.TakeEvent(owner_); });
  });
  return event;
}

Result<std::optional<Event>> LocalConnections::WaitForEvent(std::chrono::nanoseconds timeout) {
  std::optional<Event> event;
  SKERRY_RETURN_IF_ERROR(
      device_->ServeUntil(timeout, [&] { return (event = TakeEvent()).has_value(); }));
  return event;
}

Result<Id> LocalConnections::Create(PortSpace space, Service service) {
  return Run([&](Manager& manager) { return manager.Create(owner_, space, service); });
}

Result<void> LocalConnections::Destroy(Id id) { return RunOn(id, &Manager::Destroy); }

Result<void> LocalConnections::SetOption(Id id, Option option, std::uint32_t value) {
  return RunOn(id, &Manager::SetOption, option, value);
}

Result<std::uint16_t> LocalConnections::Bind(Id id, const SocketAddress& local) {
  return RunOn(id, &Manager::Bind, local);
}

Result<void> LocalConnections::Listen(Id id, std::uint32_t backlog) {
  return RunOn(id, &Manager::Listen, backlog);
}

Result<void> LocalConnections::ResolveAddress(Id id, const SocketAddress& peer,
                                              std::chrono::milliseconds timeout) {
  return RunOn(id, &Manager::ResolveAddress, peer, timeout);
}

Result<void> LocalConnections::ResolveRoute(Id id) { return RunOn(id, &Manager::ResolveRoute); }

Result<void> LocalConnections::Connect(Id id, const Parameters& parameters) {
  return RunOn(id, &Manager::Connect, parameters);
}

Result<void> LocalConnections::Establish(Id id) { return RunOn(id, &Manager::Establish); }

Result<void> LocalConnections::Accept(Id id, const Parameters& parameters) {
  return RunOn(id, &Manager::Accept, parameters);
}

Result<void> LocalConnections::Reject(Id id, Reason reason, const std::vector<std::uint8_t>& data) {
  return RunOn(id, &Manager::Reject, reason, data);
}

Result<void> LocalConnections::Notify(Id id) { return RunOn(id, &Manager::Notify); }

Result<void> LocalConnections::Disconnect(Id id) { return RunOn(id, &Manager::Disconnect); }

Result<Route> LocalConnections::Query(Id id) {
  return RunOn(id,
               [](Manager& /*manager*/, Record& record) { return Result<Route>(record.route); });
}

Result<QueuePairAttributes> LocalConnections::QpAttributes(Id id, QpState state) {
  return RunOn(id, &Manager::QpAttributes, state);
}

}  // namespace skerry::cm
