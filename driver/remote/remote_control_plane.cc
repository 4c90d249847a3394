#include "driver/remote/remote_control_plane.h"

#include <poll.h>

#include <algorithm>
#include <random>
#include <thread>
#include <utility>

#include "driver/dmabuf_view.h"
#include "driver/internal/common.h"
#include "driver/remote/connection_calls.h"
#include "driver/remote/inspection_calls.h"
#include "driver/remote/raw_calls.h"
#include "driver/remote/remote_connections.h"
#include "driver/vfio/vfio_bus.h"

namespace skerry::remote {
namespace {

using namespace std::chrono_literals;
using internal::CqGrant;
using internal::QpSlot;

constexpr BusTime kLookupPause = 2ms;

}  // namespace

Result<std::shared_ptr<RemoteControlPlane>> RemoteControlPlane::Open(const std::string& socket_path,
                                                                     const std::string& device) {
  SKERRY_ASSIGN_OR_RETURN(auto connection, Connection::Open(socket_path));
  SKERRY_ASSIGN_OR_RETURN(auto info, connection->Ask(call::kOpen, device));
  std::vector<Descriptor> files = connection->TakeDescriptors();
  if (files.size() != 3) {
    return NoRoomForDescriptors();
  }
  SKERRY_ASSIGN_OR_RETURN(auto life, UninheritedMemory::Map(files[0], /*writable=*/false));
  SKERRY_ASSIGN_OR_RETURN(auto page, UninheritedMemory::Map(files[1]));
  auto control =
      std::make_shared<RemoteControlPlane>(std::move(connection), std::move(info),
                                           std::move(files[2]), std::move(life), std::move(page));
  SKERRY_ASSIGN_OR_RETURN(control->card_,
                          CardAccess::Open(*control->connection_, control->doorbells_));
  return control;
}

RemoteControlPlane::RemoteControlPlane(std::unique_ptr<Connection> connection,
                                       internal::DeviceInfo info, Descriptor tokens,
                                       UninheritedMemory life, UninheritedMemory doorbell_page)
    : connection_(std::move(connection)),
      info_(std::move(info)),
      tokens_(std::move(tokens)),
      doorbells_(*connection_, tokens_, std::move(life), std::move(doorbell_page)),
      next_psn_(std::random_device()()) {}

Result<RemoteControlPlane::Lock> RemoteControlPlane::TakeTurn() {
  // Before the lock: in a forked child, a thread that no longer exists may hold it.
  if (doorbells_.failed()) {
    if (card_) {
      card_->Abandon();
    }
    return doorbells_.Failure();
  }
  if (card_) {
    card_->FlushDoorbells();
  }
  return Lock(mutex_);
}

Result<RemoteControlPlane::Rings> RemoteControlPlane::MapGrantedRings(std::size_t count) {
  Rings rings;
  for (const Descriptor& file : connection_->TakeDescriptors()) {
    SKERRY_ASSIGN_OR_RETURN(rings.emplace_back(), UninheritedMemory::Map(file));
  }
  if (rings.size() != count) {
    return NoRoomForDescriptors();
  }
  return rings;
}

template <typename Request>
Result<QpSlot> RemoteControlPlane::CreateWithRings(Call<std::uint32_t, Request> create,
                                                   const Request& request, std::size_t ring_count,
                                                   RingTable& table, DestroyCall destroy) {
  SKERRY_ASSIGN_OR_RETURN(const Lock turn, TakeTurn());
  SKERRY_ASSIGN_OR_RETURN(const std::uint32_t index, connection_->Ask(create, request));
  Result<Rings> mapped = MapGrantedRings(ring_count);
  if (!mapped) {
    (void)connection_->Ask(destroy, index);
    return mapped.error();
  }
  const Rings& rings = table[index] = std::move(*mapped);
  return QpSlot{index, rings[0].bytes(),
                ring_count > 1 ? rings[1].bytes() : std::span<std::byte>()};
}

Result<void> RemoteControlPlane::DestroyWithRings(DestroyCall destroy, std::uint32_t index,
                                                  RingTable& table) {
  SKERRY_ASSIGN_OR_RETURN(const Lock turn, TakeTurn());
  Result<void> outcome = connection_->Ask(destroy, index);
  if (outcome || outcome.error().code() != ErrorCode::kBusy) {
    table.erase(index);
  }
  return outcome;
}

Result<std::uint32_t> RemoteControlPlane::CreateDomain() { return Ask(call::kCreateDomain); }

void RemoteControlPlane::DestroyDomain(std::uint32_t domain) {
  (void)Ask(call::kDestroyDomain, domain);
}

Result<std::uint32_t> RemoteControlPlane::EnterRegion(
    const internal::KeyRequest& request, const std::function<Result<std::uint32_t>()>& enter) {
  SKERRY_ASSIGN_OR_RETURN(const Lock turn, TakeTurn());
  return card_ ? card_->WithPinned(*connection_, request, enter) : enter();
}

Result<std::uint32_t> RemoteControlPlane::CreateKey(const internal::KeyRequest& request) {
  return EnterRegion(request, [&] { return connection_->Ask(call::kCreateKey, request); });
}

// A simulated device reaches this process's memory, and with it whatever is mapped there.
Result<std::uint32_t> RemoteControlPlane::CreateDmabufKey(const internal::KeyRequest& request,
                                                          int descriptor) {
  if (card_) {
    return vfio::NoDmabufs();
  }
  SKERRY_ASSIGN_OR_RETURN(DmabufView view, DmabufView::Map(descriptor, request.pointer,
                                                           request.length, request.access()));
  internal::KeyRequest mapped = request;
  mapped.pointer = reinterpret_cast<std::uintptr_t>(view.bytes.data());
  SKERRY_ASSIGN_OR_RETURN(const Lock turn, TakeTurn());
  SKERRY_ASSIGN_OR_RETURN(const std::uint32_t key, connection_->Ask(call::kCreateKey, mapped));
  dmabufs_[key] = std::move(view.pages);
  return key;
}

Result<void> RemoteControlPlane::ReplaceKey(std::uint32_t key,
                                            const internal::KeyRequest& request) {
  SKERRY_RETURN_IF_ERROR(EnterRegion(request, [&]() -> Result<std::uint32_t> {
    SKERRY_RETURN_IF_ERROR(connection_->Ask(call::kReplaceKey, key, request));
    return key;
  }));
  return {};
}

Result<void> RemoteControlPlane::DestroyKey(std::uint32_t key, internal::IfBound if_bound) {
  SKERRY_ASSIGN_OR_RETURN(const Lock turn, TakeTurn());
  Result<void> outcome = connection_->Ask(call::kDestroyKey, key, if_bound);
  if (outcome) {
    dmabufs_.erase(key);
  }
  if (card_ && !internal::FailedWith(outcome, ErrorCode::kBusy)) {
    card_->Forget(key, /*daemon_has_unmapped=*/outcome.ok());
  }
  return outcome;
}

Result<std::uint32_t> RemoteControlPlane::CreateWindow(std::uint32_t domain, WindowType type) {
  return Ask(call::kCreateWindow, domain, type);
}

Result<void> RemoteControlPlane::UnbindWindow(std::uint32_t key) {
  return Ask(call::kUnbindWindow, key);
}

Result<void> RemoteControlPlane::DestroyWindow(std::uint32_t key) {
  return Ask(call::kDestroyWindow, key);
}

Result<CqGrant> RemoteControlPlane::CreateCq(const internal::CqRequest& request) {
  SKERRY_ASSIGN_OR_RETURN(
      const QpSlot made, CreateWithRings(call::kCreateCq, request, 1, cq_rings_, call::kDestroyCq));
  return CqGrant{made.index, made.send_ring};
}

Result<CqGrant> RemoteControlPlane::ResizeCq(std::uint32_t index, std::uint32_t entries_log2,
                                             std::uint32_t consumed) {
  SKERRY_ASSIGN_OR_RETURN(const Lock turn, TakeTurn());
  SKERRY_RETURN_IF_ERROR(connection_->Ask(call::kResizeCq, index, entries_log2, consumed));
  Result<Rings> mapped = MapGrantedRings(1);
  if (!mapped) {
    connection_->Sever();  // Completions now go where this process cannot see them.
    return mapped.error();
  }
  return CqGrant{index, (cq_rings_[index] = std::move(*mapped))[0].bytes()};
}

Result<void> RemoteControlPlane::DestroyCq(std::uint32_t index) {
  return DestroyWithRings(call::kDestroyCq, index, cq_rings_);
}

Result<void> RemoteControlPlane::PlaceCq(std::uint32_t index, const internal::RingPlace& place) {
  return Ask(raw_call::kPlaceCq, index, place);
}

Result<QpSlot> RemoteControlPlane::CreateSrq(const internal::SrqRequest& request) {
  return CreateWithRings(call::kCreateSrq, request, 2, qp_rings_, call::kDestroySrq);
}

Result<void> RemoteControlPlane::SetSrqLimit(std::uint32_t index, std::uint32_t limit) {
  return Ask(call::kSetSrqLimit, index, limit);
}

Result<void> RemoteControlPlane::DestroySrq(std::uint32_t index) {
  return DestroyWithRings(call::kDestroySrq, index, qp_rings_);
}

Result<QpSlot> RemoteControlPlane::ReserveQpSlot(const internal::QpShape& shape) {
  return CreateWithRings(call::kReserveQpSlot, shape, shape.shared_receives ? 1 : 2, qp_rings_,
                         call::kFreeQpSlot);
}

void RemoteControlPlane::FreeQpSlot(std::uint32_t index) {
  (void)DestroyWithRings(call::kFreeQpSlot, index, qp_rings_);
}

Result<QpNumber> RemoteControlPlane::CreateQp(std::uint32_t index,
                                              const internal::QpRequest& request) {
  return Ask(call::kCreateQp, index, request);
}

Result<void> RemoteControlPlane::ModifyQp(std::uint32_t index, QpState state,
                                          const QueuePairAttributes& attributes) {
  return Ask(call::kModifyQp, index, state, attributes);
}

Result<QpState> RemoteControlPlane::QueryQp(std::uint32_t index) {
  return Ask(call::kQueryQp, index);
}

Result<void> RemoteControlPlane::AttachQp(std::uint32_t index, const IpAddress& group) {
  return Ask(call::kAttachQp, index, group);
}

Result<void> RemoteControlPlane::DetachQp(std::uint32_t index, const IpAddress& group) {
  return Ask(call::kDetachQp, index, group);
}

Result<void> RemoteControlPlane::Steer(std::uint32_t index, const SteeringRule& rule) {
  return Ask(raw_call::kSteer, index, rule);
}

Result<void> RemoteControlPlane::Unsteer(std::uint32_t index, const SteeringRule& rule) {
  return Ask(raw_call::kUnsteer, index, rule);
}

Result<void> RemoteControlPlane::PlaceSendRing(std::uint32_t index,
                                               const internal::RingPlace& place) {
  return Ask(raw_call::kPlaceSendRing, index, place);
}

Result<void> RemoteControlPlane::DestroyQp(std::uint32_t index) {
  return Ask(call::kDestroyQp, index);
}

Psn RemoteControlPlane::NextPsn() {
  return Psn{next_psn_.fetch_add(internal::kPsnStride) & internal::kMax24Bits};
}

Result<std::shared_ptr<cm::Connections>> RemoteControlPlane::OpenConnections() {
  return remote::OpenConnections(connection_->path(), info_.name);
}

Result<std::vector<std::uint64_t>> RemoteControlPlane::ReadConnectionCounters() {
  return Ask(cm_call::kReadCounters);
}

Result<MacAddress> RemoteControlPlane::Resolve(const IpAddress& peer, std::uint32_t local_address,
                                               std::chrono::nanoseconds timeout) {
  const BusTime deadline = internal::DeadlineAfter(doorbells_.Now(), timeout);
  while (true) {
    SKERRY_ASSIGN_OR_RETURN(const auto mac, Ask(call::kLookup, peer, local_address));
    if (mac) {
      return *mac;
    }
    const BusTime left = deadline - doorbells_.Now();
    if (left <= BusTime::zero()) {
      return Error(ErrorCode::kTimeout, peer.ToString() + " has not answered yet");
    }
    std::this_thread::sleep_for(std::min(left, kLookupPause));
  }
}

Result<void> RemoteControlPlane::AnswerNeighbours(std::chrono::nanoseconds /*duration*/) {
  return doorbells_.failed() ? doorbells_.Failure() : Result<void>();
}

Result<std::optional<Event>> RemoteControlPlane::TakeEvent() {
  SKERRY_ASSIGN_OR_RETURN(const Lock turn, TakeTurn());
  // If another event waits behind this one, the daemon sends a new token before it answers.
  DiscardTokens(*tokens_);
  return connection_->Ask(call::kTakeEvent);
}

Result<std::optional<Event>> RemoteControlPlane::WaitForEvent(std::chrono::nanoseconds timeout) {
  const BusTime deadline = internal::DeadlineAfter(doorbells_.Now(), timeout);
  while (true) {
    const BusTime left = std::clamp<BusTime>(deadline - doorbells_.Now(), 0s, 1s);
    const timespec wait{.tv_sec = left / 1s, .tv_nsec = (left % 1s).count()};
    pollfd wanted{tokens_->get(), POLLIN};
    if (doorbells_.failed() || ppoll(&wanted, 1, &wait, nullptr) > 0) {
      Result<std::optional<Event>> event = TakeEvent();
      if (!event && !told_of_failure_.exchange(true)) {
        return std::optional(Event{.kind = EventKind::kDeviceFatal});
      }
      if (!event || *event) {
        return event;
      }
    }
    if (doorbells_.Now() >= deadline) {
      return std::optional<Event>();
    }
  }
}

Result<std::uint64_t> RemoteControlPlane::ReadCounter(abi::Counter counter) {
  return Ask(call::kReadCounter, static_cast<std::uint32_t>(counter));
}

Result<bool> RemoteControlPlane::LinkIsUp() { return Ask(call::kLinkIsUp); }

Result<std::chrono::nanoseconds> RemoteControlPlane::ReadClock() {
  SKERRY_ASSIGN_OR_RETURN(const std::int64_t time, Ask(call::kReadClock));
  return std::chrono::nanoseconds(time);
}

Result<void> RemoteControlPlane::AdjustClock(std::chrono::nanoseconds step) {
  return Ask(raw_call::kAdjustClock, step.count());
}

Result<internal::PortInspection> RemoteControlPlane::InspectPort() {
  return Ask(inspection_call::kPort, info_.name);
}

Result<internal::QpInspections> RemoteControlPlane::InspectQps(std::uint32_t first_index) {
  return Ask(inspection_call::kQps, info_.name, first_index);
}

}  // namespace skerry::remote
