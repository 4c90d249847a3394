#include "driver/memory.h"

#include <utility>

#include "driver/internal/common.h"
#include "driver/internal/domain.h"
#include "driver/internal/pages.h"

namespace skerry {
namespace internal {

// A key in the device, and perhaps the memory behind it.
class Region {
 public:
  static Result<std::unique_ptr<Region>> Register(const std::shared_ptr<Domain>& domain,
                                                  std::span<const std::byte> memory,
                                                  const MemoryOptions& options) {
    if (!domain) {
      return Gone("protection domain");
    }
    if (options.remote_write && !options.local_write) {
      return Error(ErrorCode::kInvalidArgument, "remote_write needs a region with local_write");
    }
    const std::uint64_t start =
        options.virtual_address.value_or(reinterpret_cast<std::uintptr_t>(memory.data()));
    SKERRY_RETURN_IF_ERROR(CheckRange("virtual_address", start, 0, UINT64_MAX - memory.size()));
    const KeyRequest request{.domain = domain->number(),
                             .memory = memory,
                             .virtual_address = start,
                             .local_write = options.local_write,
                             .remote_write = options.remote_write,
                             .remote_read = options.remote_read};
    SKERRY_ASSIGN_OR_RETURN(const std::uint32_t key, domain->control().CreateKey(request));
    return std::make_unique<Region>(domain, key, start, memory.size());
  }

  Region(std::shared_ptr<Domain> domain, std::uint32_t key, std::uint64_t address, std::size_t size)
      : domain_(std::move(domain)), key_(key), address_(address), size_(size) {}
  ~Region() {
    if (domain_) {
      (void)Close();
    }
  }

  std::uint32_t key() const { return key_; }
  std::uint64_t address() const { return address_; }
  std::size_t size() const { return size_; }

  void Own(Pages pages) { pages_ = std::move(pages); }

  // The last call before destruction.
  Result<void> Close() {
    Result<void> destroyed = std::exchange(domain_, nullptr)->control().DestroyKey(key_);
    if (!destroyed.ok()) {
      pages_.Abandon();
    }
    return destroyed;
  }

 private:
  std::shared_ptr<Domain> domain_;  // Null once closed.
  std::uint32_t key_;
  std::uint64_t address_;
  std::size_t size_;
  Pages pages_;
};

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

Result<MemoryRegion> MemoryRegion::Allocate(ProtectionDomain& domain, std::size_t size,
                                            const MemoryOptions& options) {
  SKERRY_ASSIGN_OR_RETURN(internal::Pages pages, internal::Pages::Allocate(size));
  SKERRY_ASSIGN_OR_RETURN(MemoryRegion region, Register(domain, pages.bytes(), options));
  region.region_->Own(std::move(pages));
  return region;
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
  view_ = {};
  const std::unique_ptr<internal::Region> region = std::move(region_);
  return region ? region->Close() : internal::Gone("memory region");
}

}  // namespace skerry
