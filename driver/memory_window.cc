#include "driver/memory_window.h"

#include <utility>

#include "driver/internal/common.h"
#include "driver/internal/domain.h"

namespace skerry {

Result<MemoryWindow> MemoryWindow::Create(ProtectionDomain& domain, WindowType type) {
  const std::shared_ptr<internal::Domain>& shared = domain.domain_;
  if (!shared) {
    return internal::Gone("protection domain");
  }
  SKERRY_ASSIGN_OR_RETURN(const std::uint32_t key,
                          shared->control().CreateWindow(shared->number(), type));
  if (const Result<void> added = shared->windows().Add(key); !added.ok()) {
    (void)shared->control().DestroyWindow(key);
    return added.error();
  }
  return MemoryWindow(shared, type, RemoteKey{key});
}

MemoryWindow::MemoryWindow(std::shared_ptr<internal::Domain> domain, WindowType type, RemoteKey key)
    : domain_(std::move(domain)), type_(type), key_(key) {}

MemoryWindow::MemoryWindow(MemoryWindow&& other) noexcept
    : domain_(std::move(other.domain_)), type_(other.type_), key_(std::exchange(other.key_, {})) {}

MemoryWindow& MemoryWindow::operator=(MemoryWindow&& other) noexcept {
  MemoryWindow taken(std::move(other));
  std::swap(domain_, taken.domain_);
  std::swap(type_, taken.type_);
  std::swap(key_, taken.key_);
  return *this;
}

MemoryWindow::~MemoryWindow() {
  if (domain_) {
    (void)Close();
  }
}

Result<void> MemoryWindow::Close() {
  const std::shared_ptr<internal::Domain> domain = std::exchange(domain_, nullptr);
  if (!domain) {
    return internal::Gone("memory window");
  }
  return domain->control().DestroyWindow(domain->windows().Remove(Raw(std::exchange(key_, {}))));
}

Binding MemoryWindow::NextBinding(const MemoryRegion& region, std::size_t offset,
                                  std::size_t length, const WindowOptions& options) {
  if (!domain_) {
    return {};  // Which binds nothing: it has no region.
  }
  key_ = RemoteKey{internal::NextKey(Raw(key_))};
  return {.key = key_,
          .region = region.lkey(),
          .address = region.address() + offset,
          .length = length,
          .options = options};
}

}  // namespace skerry
