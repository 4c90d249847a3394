// Making a group and its windows.

#include <algorithm>
#include <utility>

#include "sw/meeting/next_hop.h"
#include "sw/onesided/group.h"
#include "sw/onesided/internal/errors.h"
#include "sw/onesided/internal/state.h"

namespace skerry::onesided {
namespace {

using internal::CheckRange;
using internal::Invalid;
using internal::Link;
using internal::MakeError;

// Far above what a device holds, and low enough that no product of two overflows.
constexpr std::uint32_t kMaxSetting = 32'768;
// Offsets serve as addresses, so no pointer goes on the wire.
constexpr MemoryOptions kWindowOptions{
    .remote_write = true, .remote_read = true, .virtual_address = 0};

Result<void> CheckOptions(const GroupOptions& options, const DeviceLimits& limits) {
  SKERRY_RETURN_IF_ERROR(CheckRange("windows", options.windows, 0, kMaxSetting));
  SKERRY_RETURN_IF_ERROR(CheckRange("queues", options.queues, 0, kMaxSetting));
  SKERRY_RETURN_IF_ERROR(CheckRange("queue_depth", options.queue_depth, 1, kMaxSetting));
  SKERRY_RETURN_IF_ERROR(CheckRange("send_depth", options.send_depth, 1, kMaxSetting));
  const ConnectionOptions& connection = options.connection;
  SKERRY_RETURN_IF_ERROR(CheckRange("max_reads_out", connection.max_reads_out, 1, limits.reads));
  SKERRY_RETURN_IF_ERROR(CheckRange("max_reads_in", connection.max_reads_in, 1, limits.reads));
  if (!connection.remote_write || !connection.remote_read) {
    return Invalid("the connection must allow remote_write and remote_read");
  }
  if (options.timeout <= std::chrono::nanoseconds::zero()) {
    return Invalid("timeout must be above zero");
  }
  return {};
}

std::uint32_t IndexOfFirstAddress(const Device& device) {
  const std::vector<LocalAddress>& addresses = device.addresses();
  return static_cast<std::uint32_t>(std::ranges::find(addresses, device.ip(), &LocalAddress::ip) -
                                    addresses.begin());
}

Error CannotConnect(Rank rank, const Error& cause) {
  return MakeError(cause.code(), "cannot connect to rank ", rank, ": ", cause);
}

}  // namespace

Result<Group> Group::Create(Device& device, Rank rank, std::uint32_t ranks,
                            const GroupOptions& options) {
  SKERRY_ASSIGN_OR_RETURN(auto domain, ProtectionDomain::Create(device));
  SKERRY_RETURN_IF_ERROR(CheckRange("ranks", ranks, 1, device.limits().queue_pairs));
  SKERRY_RETURN_IF_ERROR(CheckRange("rank", rank, 0, ranks - 1));
  SKERRY_RETURN_IF_ERROR(CheckOptions(options, device.limits()));
  auto state = std::make_unique<State>(device, options, std::move(domain));
  // Left to itself, the driver would choose by the peer, and not keep to the description.
  const std::uint32_t address =
      options.connection.local_address.value_or(IndexOfFirstAddress(device));
  state->options.connection.local_address = address;
  SKERRY_ASSIGN_OR_RETURN(state->engine,
                          internal::Engine::Create(device, state->domain, ranks, options));
  state->windows.resize(options.windows);
  state->self = {.rank = rank,
                 .windows = options.windows,
                 .queues = options.queues,
                 .queue_depth = options.queue_depth,
                 .mtu = Raw(std::min(options.connection.mtu, device.mtu())),
                 .max_reads_in = options.connection.max_reads_in};
  for (const Link& link : state->engine->links()) {
    SKERRY_ASSIGN_OR_RETURN(const auto endpoint, link.endpoint(address));
    state->self.endpoints.push_back(endpoint);
  }
  state->description = Encode(state->self);
  return Group(std::move(state));
}

Result<std::vector<Group>> Group::CreateAll(std::span<Device* const> devices,
                                            const GroupOptions& options) {
  if (devices.empty() || std::ranges::count(devices, nullptr) > 0) {
    return Invalid("devices: a group needs at least one, and none may be null");
  }
  const auto ranks = static_cast<std::uint32_t>(devices.size());
  std::vector<Group> groups;
  std::vector<Description> descriptions;
  for (Rank rank = 0; rank < ranks; ++rank) {
    SKERRY_ASSIGN_OR_RETURN(Group group, Create(*devices[rank], rank, ranks, options));
    descriptions.push_back(group.description());
    groups.push_back(std::move(group));
  }
  for (Group& group : groups) {
    SKERRY_RETURN_IF_ERROR(group.Join(descriptions));
  }
  return groups;
}

Group::Group(std::unique_ptr<State> state) : state_(std::move(state)) {}
Group::Group(Group&&) noexcept = default;
Group& Group::operator=(Group&&) noexcept = default;
Group::~Group() = default;

Rank Group::rank() const { return state_ ? state_->self.rank : 0; }

std::uint32_t Group::size() const {
  return state_ ? static_cast<std::uint32_t>(state_->self.endpoints.size()) : 0;
}

const Description& Group::description() const {
  static const Description kNone;
  return state_ ? state_->description : kNone;
}

Result<void> Group::CheckJoined() const {
  if (!state_) {
    return Error(ErrorCode::kNotFound, "the group was moved from");
  }
  if (!state_->joined) {
    return Error(ErrorCode::kWrongState, "this rank has not joined its group yet");
  }
  return {};
}

Result<void> Group::Join(std::span<const Description> descriptions) {
  if (!state_) {
    return CheckJoined();
  }
  const std::lock_guard setup(state_->setup_mutex);
  if (state_->joined) {
    return Error(ErrorCode::kWrongState, "this rank has joined its group already");
  }
  SKERRY_ASSIGN_OR_RETURN(auto members, DecodeGroup(descriptions, state_->self));
  // All before the first connection, so that a failure here leaves nothing half done.
  for (internal::Member& peer : members) {
    Endpoint& remote = peer.endpoints[rank()];
    const Result<MacAddress> next_hop = meeting::NextHopTo(
        state_->device, remote, state_->options.timeout, state_->options.connection.local_address);
    if (!next_hop) {
      return CannotConnect(peer.rank, next_hop.error());
    }
    remote.mac = *next_hop;
  }
  for (Link& link : state_->engine->links()) {
    const internal::Member& peer = members[link.peer()];
    ConnectionOptions connection = state_->options.connection;
    connection.mtu = Mtu{std::min(state_->self.mtu, peer.mtu)};
    connection.max_reads_out = std::min(connection.max_reads_out, peer.max_reads_in);
    if (const auto connected = link.Connect(peer.endpoints[rank()], connection); !connected) {
      return CannotConnect(link.peer(), connected.error());
    }
  }
  state_->joined = true;
  return {};
}

Result<void> Group::State::CheckFree(WindowId window, std::size_t size) const {
  if (window >= windows.size()) {
    return Invalid("window ", window, " is beyond the ", windows.size(), " of the group's options");
  }
  if (windows[window]) {
    return Invalid("window ", window, " exists already");
  }
  if (size == 0) {
    return Invalid("window ", window, " would be empty");
  }
  return {};
}

// The loss of a rank is for the calls that need it to report.
Result<void> Group::State::Announce(WindowId window, const internal::Listing& listing) {
  auto lock = engine->Enter();
  (void)engine->RoundTrip(lock, engine->links(),
                          [&](Link& link) { link.PostListing(window, listing); });
  return engine->CheckDevice();
}

Result<void> Group::State::Open(WindowId window, MemoryRegion region) {
  SKERRY_RETURN_IF_ERROR(Announce(window, {region.size(), internal::kLanded | Raw(region.rkey())}));
  const auto lock = engine->Enter();
  windows[window] = std::move(region);
  return {};
}

Result<void> Group::Expose(WindowId window, std::span<std::byte> memory) {
  SKERRY_RETURN_IF_ERROR(CheckJoined());
  const std::lock_guard setup(state_->setup_mutex);
  SKERRY_RETURN_IF_ERROR(state_->CheckFree(window, memory.size()));
  SKERRY_ASSIGN_OR_RETURN(auto region,
                          MemoryRegion::Register(state_->domain, memory, kWindowOptions));
  return state_->Open(window, std::move(region));
}

Result<std::span<std::byte>> Group::Allocate(WindowId window, std::size_t size) {
  SKERRY_RETURN_IF_ERROR(CheckJoined());
  const std::lock_guard setup(state_->setup_mutex);
  SKERRY_RETURN_IF_ERROR(state_->CheckFree(window, size));
  SKERRY_ASSIGN_OR_RETURN(auto region,
                          MemoryRegion::Allocate(state_->domain, size, kWindowOptions));
  const std::span<std::byte> memory = region.bytes();
  SKERRY_RETURN_IF_ERROR(state_->Open(window, std::move(region)));
  return memory;
}

Result<void> Group::Withdraw(WindowId window) {
  SKERRY_RETURN_IF_ERROR(CheckJoined());
  const std::lock_guard setup(state_->setup_mutex);
  if (window >= state_->windows.size() || !state_->windows[window]) {
    return MakeError(ErrorCode::kNotFound, "rank ", rank(), " has no window ", window);
  }
  std::optional<MemoryRegion> region;
  {
    const auto lock = state_->engine->Enter();
    region.swap(state_->windows[window]);
  }
  // Behind this rank's operations on every link, so it is their fence too.
  SKERRY_RETURN_IF_ERROR(state_->Announce(window, {}));
  return region->Close();
}

}  // namespace skerry::onesided
