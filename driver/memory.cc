#include "driver/memory.h"

#include <utility>

#include "driver/internal/common.h"
#include "driver/internal/domain.h"
#include "driver/internal/pages.h"
#include "driver/internal/placed.h"
#include "driver/nic/plane.h"

namespace skerry {
namespace internal {

namespace {

Result<KeyRequest> RequestFor(const std::shared_ptr<Domain>& domain, std::uint64_t pointer,
                              std::uint64_t length, const MemoryOptions& options) {
  if (!domain) {
    return Gone("protection domain");
  }
  return KeyRequest{.domain = domain->number(),
                    .pointer = pointer,
                    .length = length,
                    .virtual_address = options.virtual_address.value_or(pointer),
                    .local_write = options.local_write,
                    .remote_write = options.remote_write,
                    .remote_read = options.remote_read,
                    .remote_atomic = options.remote_atomic,
                    .bindable = options.bindable};
}

Result<KeyRequest> RequestFor(const std::shared_ptr<Domain>& domain,
                              std::span<const std::byte> memory, const MemoryOptions& options) {
  return RequestFor(domain, reinterpret_cast<std::uintptr_t>(memory.data()), memory.size(),
                    options);
}

}  // namespace

// A key in the device, and perhaps the memory behind it.
class Region {
 public:
  static Result<std::unique_ptr<Region>> Register(const std::shared_ptr<Domain>& domain,
                                                  std::span<const std::byte> memory,
                                                  const MemoryOptions& options) {
    SKERRY_ASSIGN_OR_RETURN(const KeyRequest request, RequestFor(domain, memory, options));
    SKERRY_ASSIGN_OR_RETURN(const std::uint32_t key, domain->control().CreateKey(request));
    return std::make_unique<Region>(domain, key, request);
  }

  Region(std::shared_ptr<Domain> domain, std::uint32_t key, const KeyRequest& request)
      : domain_(std::move(domain)), key_(key), request_(request) {}
  ~Region() {
    if (domain_ && FailedWith(Close(IfBound::kRefuse), ErrorCode::kBusy)) {
      for (const std::uint32_t window : domain_->windows().WindowsOf(key_)) {
        (void)domain_->control().UnbindWindow(window);
      }
      (void)Close(IfBound::kUnbindAll);
    }
  }

  std::uint32_t key() const { return key_; }
  std::uint64_t address() const { return request_.virtual_address; }
  std::size_t size() const { return request_.length; }
  const ControlPlane& control() const { return domain_->control(); }

  void Own(Pages pages) { pages_ = std::move(pages); }
  void Keep(std::shared_ptr<const void> nic_memory) { nic_memory_ = std::move(nic_memory); }

  Result<void> Reregister(const std::shared_ptr<Domain>& domain, std::span<const std::byte> memory,
                          const MemoryOptions& options) {
    SKERRY_ASSIGN_OR_RETURN(const KeyRequest request, RequestFor(domain, memory, options));
    if (&domain->control() != &domain_->control()) {
      return Error(ErrorCode::kInvalidArgument, "the protection domain is of another device");
    }
    SKERRY_RETURN_IF_ERROR(domain->control().ReplaceKey(key_, request));
    domain_ = domain;
    request_ = request;
    return {};
  }

  // The last call before destruction, unless it fails with kBusy.
  Result<void> Close(IfBound if_bound) {
    Result<void> destroyed = domain_->control().DestroyKey(key_, if_bound);
    if (if_bound == IfBound::kRefuse && FailedWith(destroyed, ErrorCode::kBusy)) {
      return destroyed;
    }
    domain_ = nullptr;
    if (!destroyed.ok()) {
      pages_.Abandon();
    }
    return destroyed;
  }

 private:
  std::shared_ptr<Domain> domain_;  // Null once closed.
  std::uint32_t key_;
  KeyRequest request_;
  Pages pages_;
  std::shared_ptr<const void> nic_memory_;
};

Result<Placed> Placed::At(const Placement& placement, std::size_t size,
                          const ControlPlane& control) {
  const MemoryRegion& region = *placement.region;
  if (!region.region_) {
    return Gone("memory region");
  }
  if (&region.region_->control() != &control) {
    return Error(ErrorCode::kInvalidArgument, "the placement's region is of another device");
  }
  SKERRY_RETURN_IF_ERROR(CheckFits(placement.offset, size, region.size()));
  const std::uint64_t start =
      placement.offset + (region.bytes().empty()
                              ? region.address()
                              : reinterpret_cast<std::uintptr_t>(region.bytes().data()));
  if (start % kPlacementAlignment != 0) {
    return Error(ErrorCode::kInvalidArgument,
                 "the placement is at " + Hex(start, 1) + ", which is no multiple of 64 KiB");
  }
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  return Placed{
      reinterpret_cast<void*>(start), {Raw(region.lkey()), placement.offset}, region.region_};
}

}  // namespace internal

Result<ProtectionDomain> ProtectionDomain::Create(Device& device) {
  if (!device.control_) {
    return internal::Gone("device");
  }
  SKERRY_ASSIGN_OR_RETURN(const std::uint32_t number, device.control_->CreateDomain());
  return ProtectionDomain(std::make_shared<internal::Domain>(device.control_, number));
}

ProtectionDomain::ProtectionDomain(std::shared_ptr<internal::Domain> domain)
    : domain_(std::move(domain)) {}
ProtectionDomain::ProtectionDomain(ProtectionDomain&&) noexcept = default;
ProtectionDomain& ProtectionDomain::operator=(ProtectionDomain&&) noexcept = default;
ProtectionDomain::~ProtectionDomain() = default;

Result<void> ProtectionDomain::Close() {
  if (!domain_) {
    return internal::Gone("protection domain");
  }
  if (domain_.use_count() > 1) {
    return Error(ErrorCode::kBusy, "a region, window or queue still uses the protection domain");
  }
  domain_ = nullptr;
  return {};
}

Result<MemoryRegion> MemoryRegion::Register(ProtectionDomain& domain, std::span<std::byte> buffer,
                                            const MemoryOptions& options) {
  SKERRY_ASSIGN_OR_RETURN(auto region, internal::Region::Register(domain.domain_, buffer, options));
  return MemoryRegion(std::move(region), buffer);
}

Result<MemoryRegion> MemoryRegion::RegisterReadOnly(ProtectionDomain& domain,
                                                    std::span<const std::byte> buffer,
                                                    const MemoryOptions& options) {
  MemoryOptions read_only = options;
  read_only.local_write = false;
  SKERRY_ASSIGN_OR_RETURN(auto region,
                          internal::Region::Register(domain.domain_, buffer, read_only));
  return MemoryRegion(std::move(region), {});
}

Result<MemoryRegion> MemoryRegion::RegisterDmabuf(ProtectionDomain& domain, int descriptor,
                                                  std::uint64_t offset, std::uint64_t length,
                                                  const MemoryOptions& options) {
  SKERRY_ASSIGN_OR_RETURN(const internal::KeyRequest request,
                          internal::RequestFor(domain.domain_, offset, length, options));
  SKERRY_ASSIGN_OR_RETURN(const std::uint32_t key,
                          domain.domain_->control().CreateDmabufKey(request, descriptor));
  return MemoryRegion(std::make_unique<internal::Region>(domain.domain_, key, request), {});
}

Result<MemoryRegion> MemoryRegion::Allocate(ProtectionDomain& domain, std::size_t size,
                                            const MemoryOptions& options) {
  SKERRY_ASSIGN_OR_RETURN(internal::Pages pages, internal::Pages::Allocate(size));
  SKERRY_ASSIGN_OR_RETURN(MemoryRegion region, Register(domain, pages.bytes(), options));
  region.region_->Own(std::move(pages));
  return region;
}

Result<MemoryRegion> MemoryRegion::RegisterOnNic(ProtectionDomain& domain, std::uint32_t address,
                                                 std::uint32_t size,
                                                 std::shared_ptr<const void> keeper,
                                                 const MemoryOptions& options) {
  SKERRY_ASSIGN_OR_RETURN(const internal::KeyRequest request,
                          internal::RequestFor(domain.domain_, address, size, options));
  SKERRY_ASSIGN_OR_RETURN(const std::uint32_t key,
                          domain.domain_->control().nic().CreateKey(request));
  auto region = std::make_unique<internal::Region>(domain.domain_, key, request);
  region->Keep(std::move(keeper));
  return MemoryRegion(std::move(region), {});
}

MemoryRegion::MemoryRegion(std::unique_ptr<internal::Region> region, std::span<std::byte> writable)
    : region_(std::move(region)),
      view_{writable, region_->size(), region_->address(), region_->key()} {}

MemoryRegion::MemoryRegion(MemoryRegion&& other) noexcept
    : region_(std::move(other.region_)), view_(std::exchange(other.view_, {})) {}

MemoryRegion& MemoryRegion::operator=(MemoryRegion&& other) noexcept {
  region_ = std::move(other.region_);
  view_ = std::exchange(other.view_, {});
  return *this;
}

MemoryRegion::~MemoryRegion() = default;

Result<void> MemoryRegion::Close() {
  if (!region_) {
    return internal::Gone("memory region");
  }
  if (region_.use_count() > 1) {
    return internal::HoldsAQueue();
  }
  Result<void> closed = region_->Close(internal::IfBound::kRefuse);
  if (!internal::FailedWith(closed, ErrorCode::kBusy)) {
    region_ = nullptr;
    view_ = {};
  }
  return closed;
}

Result<void> MemoryRegion::Reregister(ProtectionDomain& domain, std::span<std::byte> buffer,
                                      const MemoryOptions& options) {
  if (!region_) {
    return internal::Gone("memory region");
  }
  if (region_.use_count() > 1) {
    return internal::HoldsAQueue();
  }
  SKERRY_RETURN_IF_ERROR(region_->Reregister(domain.domain_, buffer, options));
  view_ = {buffer, region_->size(), region_->address(), region_->key()};
  return {};
}

}  // namespace skerry
