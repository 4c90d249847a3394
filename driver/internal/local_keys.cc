// An owner's memory regions and windows.
#include <utility>
#include <vector>

#include "driver/internal/common.h"
#include "driver/internal/device_core.h"
#include "driver/internal/local_control_plane.h"
#include "driver/internal/placed.h"

namespace skerry::internal {
namespace {

// A key that is not in the device yet.
struct NewKey {
  abi::KeyConfig config;
  DmaMapping mapping{};
};

Result<void> CheckRegion(DeviceCore& core, std::uint32_t owner, const KeyRequest& request) {
  SKERRY_RETURN_IF_ERROR(core.registers.CheckAlive());
  SKERRY_RETURN_IF_ERROR(core.domains.Find(request.domain, owner));
  if ((request.remote_write || request.remote_atomic) && !request.local_write) {
    return Error(ErrorCode::kInvalidArgument,
                 std::string(request.remote_write ? "remote_write" : "remote_atomic") +
                     " needs a region with local_write");
  }
  const std::uint64_t highest_start = UINT64_MAX - request.length;
  SKERRY_RETURN_IF_ERROR(CheckRange("virtual_address", request.virtual_address, 0, highest_start));
  return CheckRange("the buffer's address", request.pointer, 0, highest_start);
}

NewKey RegionOver(DmaMapping mapping, const KeyRequest& request) {
  const abi::KeyConfig config = abi::KeyConfig()
                                    .set_domain(request.domain)
                                    .set_local_write(request.local_write)
                                    .set_remote_write(request.remote_write)
                                    .set_remote_read(request.remote_read)
                                    .set_remote_atomic(request.remote_atomic)
                                    .set_bindable(request.bindable)
                                    .set_start(request.virtual_address)
                                    .set_length(request.length)
                                    .set_device_address(mapping.address());
  return NewKey{config, std::move(mapping)};
}

Result<NewKey> PrepareRegion(DeviceCore& core, std::uint32_t owner, OwnerMemory& memory,
                             const KeyRequest& request) {
  SKERRY_RETURN_IF_ERROR(CheckRegion(core, owner, request));
  SKERRY_ASSIGN_OR_RETURN(DmaMapping mapping, DmaMapping::Map(memory, request.pointer,
                                                              request.length, request.access()));
  return RegionOver(std::move(mapping), request);
}

Result<std::uint32_t> AddKey(DeviceCore& core, std::uint32_t owner, NewKey key) {
  SKERRY_ASSIGN_OR_RETURN(const std::uint32_t index, core.keys.Take(owner));
  KeyRecord& record = core.keys[index];
  const std::uint32_t last_key = index << abi::kKeyTagBits | record.config.key();
  record.config = key.config.set_key(NextKey(last_key));
  if (const auto created = core.Run(abi::Command::kCreateKey, record.config, "key");
      !created.ok()) {
    core.keys.Give(index);
    return created.error();
  }
  record.mapping = std::move(key.mapping);
  ++core.domains[record.config.domain()].users;
  return record.config.key();
}

Result<KeyRecord*> FindRegion(DeviceCore& core, std::uint32_t owner, std::uint32_t key) {
  SKERRY_ASSIGN_OR_RETURN(KeyRecord * record, core.keys.Find(KeyIndex(key), owner));
  if (record->is_window() || record->config.key() != key) {
    return core.keys.NotFound();
  }
  return record;
}

// Takes note of the key's tag.
Result<KeyRecord*> FindWindow(DeviceCore& core, std::uint32_t owner, std::uint32_t key) {
  SKERRY_ASSIGN_OR_RETURN(KeyRecord * record, core.keys.Find(KeyIndex(key), owner));
  if (!record->is_window()) {
    return core.keys.NotFound();
  }
  record->config.set_key(key);
  return record;
}

// Takes a key out of the device, and keeps its record.
Result<void> Revoke(DeviceCore& core, const KeyRecord& record) {
  Result<void> revoked = core.Destroy(abi::Command::kDestroyKey, record.config, "key");
  if (FailedWith(revoked, ErrorCode::kBusy)) {
    return Error(ErrorCode::kBusy, "a memory window is bound to the region");
  }
  return revoked;
}

// Puts it back, unbound if it is a window. Its holder goes on using it, so failure is final.
Result<void> Restore(DeviceCore& core, const KeyRecord& record) {
  const auto created = core.Run(abi::Command::kCreateKey, record.config, "key");
  return created.ok() ? Result<void>() : core.registers.Fail(created.error().message());
}

Result<void> RevokeDespiteWindows(DeviceCore& core, const KeyRecord& region) {
  // All stay out until the region is, so that no bind comes in between.
  std::vector<const KeyRecord*> windows;
  for (std::uint32_t index = 0; index < core.keys.size(); ++index) {
    const KeyRecord& key = core.keys[index];
    if (key.owner == region.owner && key.is_window() &&
        key.config.domain() == region.config.domain() && Revoke(core, key).ok()) {
      windows.push_back(&key);
    }
  }
  Result<void> revoked = Revoke(core, region);
  if (FailedWith(revoked, ErrorCode::kBusy)) {
    return core.registers.Fail("the device keeps a region that no window is bound to");
  }
  for (const KeyRecord* window : windows) {
    SKERRY_RETURN_IF_ERROR(Restore(core, *window));
  }
  return revoked;
}

Result<void> FreeKey(DeviceCore& core, KeyRecord& record, const Result<void>& revoked) {
  const Result<void> unmapped = record.mapping.Unmap();
  --core.domains[record.config.domain()].users;
  core.keys.Give(KeyIndex(record.config.key()));
  return revoked.ok() ? unmapped : revoked;
}

}  // namespace

Result<PlacedRing> FindRingPlace(DeviceCore& core, std::uint32_t owner, const RingPlace& place,
                                 std::size_t size, DmaAccess access) {
  SKERRY_ASSIGN_OR_RETURN(KeyRecord * region, FindRegion(core, owner, place.key));
  SKERRY_RETURN_IF_ERROR(CheckFits(place.offset, size, region->config.length()));
  if (access == DmaAccess::kReadWrite && !region->config.local_write()) {
    return Error(ErrorCode::kInvalidArgument, "the placement needs a region with local_write");
  }
  const DeviceAddress address = region->mapping.address() + place.offset;
  if (address % abi::kPageBytes != 0) {
    return Error(ErrorCode::kInvalidArgument, "the placement does not start a page of its memory");
  }
  return PlacedRing{region, address};
}

Result<std::uint32_t> LocalControlPlane::CreateDmabufKey(const KeyRequest& request,
                                                         int descriptor) {
  const std::lock_guard lock(core_->mutex);
  SKERRY_RETURN_IF_ERROR(CheckRegion(*core_, page_, request));
  SKERRY_ASSIGN_OR_RETURN(
      const DeviceAddress address,
      core_->bus.MapDmabuf(descriptor, request.pointer, request.length, request.access()));
  return AddKey(*core_, page_, RegionOver({core_->process, address}, request));
}

Result<std::uint32_t> LocalControlPlane::CreateKey(const KeyRequest& request) {
  const std::lock_guard lock(core_->mutex);
  return AddRegion(*memory_, request);
}

Result<std::uint32_t> LocalControlPlane::AddRegion(OwnerMemory& memory, const KeyRequest& request) {
  SKERRY_ASSIGN_OR_RETURN(NewKey key, PrepareRegion(*core_, page_, memory, request));
  return AddKey(*core_, page_, std::move(key));
}

Result<void> LocalControlPlane::ReplaceKey(std::uint32_t key, const KeyRequest& request) {
  const std::lock_guard lock(core_->mutex);
  SKERRY_ASSIGN_OR_RETURN(KeyRecord * record, FindRegion(*core_, page_, key));
  if (record->rings != 0) {
    return HoldsAQueue();
  }
  SKERRY_ASSIGN_OR_RETURN(NewKey next, PrepareRegion(*core_, page_, *memory_, request));
  SKERRY_RETURN_IF_ERROR(Revoke(*core_, *record));
  --core_->domains[record->config.domain()].users;
  ++core_->domains[request.domain].users;
  record->config = next.config.set_key(key);
  record->mapping = std::move(next.mapping);
  return Restore(*core_, *record);
}

Result<void> LocalControlPlane::DestroyKey(std::uint32_t key, IfBound if_bound) {
  const std::lock_guard lock(core_->mutex);
  SKERRY_ASSIGN_OR_RETURN(KeyRecord * record, FindRegion(*core_, page_, key));
  if (record->rings != 0) {
    return HoldsAQueue();
  }
  Result<void> revoked = Revoke(*core_, *record);
  if (FailedWith(revoked, ErrorCode::kBusy)) {
    if (if_bound != IfBound::kUnbindAll) {
      return revoked;
    }
    revoked = RevokeDespiteWindows(*core_, *record);
  }
  return FreeKey(*core_, *record, revoked);
}

Result<std::uint32_t> LocalControlPlane::CreateWindow(std::uint32_t domain, WindowType type) {
  const std::lock_guard lock(core_->mutex);
  SKERRY_RETURN_IF_ERROR(core_->domains.Find(domain, page_));
  if (type != WindowType::k1 && type != WindowType::k2) {
    return Error(ErrorCode::kInvalidArgument, "type is not a WindowType");
  }
  const auto kind = type == WindowType::k1 ? abi::KeyKind::kWindow1 : abi::KeyKind::kWindow2;
  return AddKey(*core_, page_, {abi::KeyConfig().set_domain(domain).set_kind(kind)});
}

Result<void> LocalControlPlane::UnbindWindow(std::uint32_t key) {
  const std::lock_guard lock(core_->mutex);
  SKERRY_ASSIGN_OR_RETURN(const KeyRecord* record, FindWindow(*core_, page_, key));
  SKERRY_RETURN_IF_ERROR(Revoke(*core_, *record));
  return Restore(*core_, *record);
}

Result<void> LocalControlPlane::DestroyWindow(std::uint32_t key) {
  const std::lock_guard lock(core_->mutex);
  SKERRY_ASSIGN_OR_RETURN(KeyRecord * record, FindWindow(*core_, page_, key));
  return FreeKey(*core_, *record, Revoke(*core_, *record));
}

}  // namespace skerry::internal
