// An owner's completion queues.
#include <algorithm>
#include <utility>

#include "driver/internal/common.h"
#include "driver/internal/cq_entries.h"
#include "driver/internal/device_core.h"
#include "driver/internal/local_control_plane.h"

namespace skerry::internal {
namespace {

constexpr const char* kWhat = "completion queue";

Result<std::unique_ptr<DmaBuffer>> NewRing(DeviceCore& core, OwnerMemory& memory,
                                           std::uint32_t entries_log2, std::uint32_t first_index) {
  SKERRY_RETURN_IF_ERROR(core.registers.CheckAlive());
  SKERRY_RETURN_IF_ERROR(CheckRange("entries_log2", entries_log2, 0, abi::kMaxCqLog2));
  SKERRY_ASSIGN_OR_RETURN(
      auto ring, DmaBuffer::Allocate(core.process, memory, sizeof(abi::Completion) << entries_log2,
                                     DmaAccess::kReadWrite));
  CqEntries(ring->bytes()).PresetPhases(first_index);
  return ring;
}

}  // namespace

Result<CqGrant> LocalControlPlane::CreateCq(const CqRequest& request) {
  const std::lock_guard lock(core_->mutex);
  SKERRY_RETURN_IF_ERROR(CheckBits("first_index", request.first_index, abi::kCqIndexBits));
  SKERRY_ASSIGN_OR_RETURN(auto ring,
                          NewRing(*core_, *memory_, request.entries_log2, request.first_index));
  SKERRY_ASSIGN_OR_RETURN(const std::uint32_t index, AddCq(request, std::move(ring), page_));
  return CqGrant{index, core_->cqs[index].ring->bytes()};
}

Result<std::uint32_t> LocalControlPlane::AddCq(const CqRequest& request,
                                               std::unique_ptr<DmaBuffer> ring,
                                               std::uint32_t doorbell_page) {
  SKERRY_ASSIGN_OR_RETURN(const std::uint32_t index, core_->cqs.Take(page_));

  const abi::CqConfig config = abi::CqConfig()
                                   .set_cq(index)
                                   .set_owner_page(doorbell_page)
                                   .set_entries_log2(request.entries_log2)
                                   .set_first_index(request.first_index)
                                   .set_ring(ring->address());
  if (const auto created = core_->Run(abi::Command::kCreateCq, config, kWhat); !created.ok()) {
    core_->cqs.Give(index);
    return created.error();
  }
  core_->cqs[index].ring = std::move(ring);
  core_->events.cq(index) = {&owner().events, request.id};
  return index;
}

Result<CqGrant> LocalControlPlane::ResizeCq(std::uint32_t index, std::uint32_t entries_log2,
                                            std::uint32_t consumed) {
  const std::lock_guard lock(core_->mutex);
  SKERRY_ASSIGN_OR_RETURN(CqRecord * record, core_->cqs.Find(index, page_));
  if (record->ring->bytes().empty() || record->placed_in != nullptr) {
    return Error(ErrorCode::kUnsupported,
                 "a completion queue on the NIC or in a region cannot be resized");
  }
  SKERRY_ASSIGN_OR_RETURN(auto ring, NewRing(*core_, *memory_, entries_log2, consumed));
  const abi::CqConfig config =
      abi::CqConfig().set_cq(index).set_entries_log2(entries_log2).set_ring(ring->address());
  if (const auto moved = core_->Run(abi::Command::kMoveCq, config, kWhat); !moved.ok()) {
    return FailedWith(moved, ErrorCode::kBusy)
               ? Error(ErrorCode::kInvalidArgument,
                       "depth is less than the completions that are waiting")
               : moved.error();
  }

  // The command has drained, so the old ring holds all that it ever will, and the device writes
  // only behind those.
  const CqEntries from(record->ring->bytes());
  const CqEntries to(ring->bytes());
  const std::uint64_t end =
      std::min(from.EndOfLanded(consumed), std::uint64_t{consumed} + to.size());
  for (std::uint64_t position = consumed; position < end; ++position) {
    to.Store(position, from.Load(position));
  }
  record->ring = std::move(ring);
  return CqGrant{index, record->ring->bytes()};
}

Result<void> LocalControlPlane::PlaceCq(std::uint32_t index, const RingPlace& place) {
  const std::lock_guard lock(core_->mutex);
  SKERRY_ASSIGN_OR_RETURN(CqRecord * record, core_->cqs.Find(index, page_));
  const std::size_t size = record->ring->bytes().size();
  if (record->users != 0 || record->placed_in != nullptr || size == 0) {
    return Error(ErrorCode::kWrongState,
                 "a completion queue can be placed only once, and before a queue pair uses it");
  }
  SKERRY_ASSIGN_OR_RETURN(const PlacedRing ring,
                          FindRingPlace(*core_, page_, place, size, DmaAccess::kReadWrite));
  const auto entries = static_cast<std::uint32_t>(size / sizeof(abi::Completion));
  const abi::CqConfig config =
      abi::CqConfig().set_cq(index).set_entries_log2(CeilLog2(entries)).set_ring(ring.address);
  SKERRY_RETURN_IF_ERROR(core_->Run(abi::Command::kMoveCq, config, kWhat));
  record->placed_in = ring.region;
  ++ring.region->rings;
  return {};
}

Result<void> LocalControlPlane::DestroyCq(std::uint32_t index) {
  const std::lock_guard lock(core_->mutex);
  SKERRY_ASSIGN_OR_RETURN(CqRecord * record, core_->cqs.Find(index, page_));
  if (record->users != 0) {
    return Error(ErrorCode::kBusy, "a queue pair still uses the completion queue");
  }
  Result<void> destroyed =
      core_->Destroy(abi::Command::kDestroyCq, abi::CqConfig().set_cq(index), kWhat);
  core_->events.Remove(core_->events.cq(index));
  if (KeyRecord* region = std::exchange(record->placed_in, nullptr)) {
    --region->rings;
  }
  record->ring.reset();
  core_->cqs.Give(index);
  return destroyed;
}

}  // namespace skerry::internal
