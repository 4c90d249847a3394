#include "driver/dmabuf_view.h"

#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <string>
#include <system_error>

namespace skerry {

Result<DmabufView> DmabufView::Map(int descriptor, std::uint64_t offset, std::uint64_t length,
                                   DmaAccess access) {
  struct stat file {};
  if (fstat(descriptor, &file) != 0) {
    return Error(ErrorCode::kInvalidArgument,
                 "descriptor " + std::to_string(descriptor) + " is not open");
  }
  const auto size = static_cast<std::uint64_t>(file.st_size);
  if (length == 0 || offset > size || length > size - offset) {
    return Error(ErrorCode::kInvalidArgument,
                 std::to_string(length) + " bytes at offset " + std::to_string(offset) +
                     " are no part of a dmabuf of " + std::to_string(size) + " bytes");
  }
  const std::uint64_t lead = offset % static_cast<std::uint64_t>(getpagesize());
  const std::size_t mapped = lead + length;
  void* start =
      mmap(nullptr, mapped, access == DmaAccess::kReadWrite ? PROT_READ | PROT_WRITE : PROT_READ,
           MAP_SHARED, descriptor, static_cast<off_t>(offset - lead));
  if (start == MAP_FAILED) {
    const std::string cause = std::generic_category().message(errno);
    return Error(ErrorCode::kUnsupported,
                 "a simulated device reaches a dmabuf by mmap, which this one refuses: " + cause);
  }
  return DmabufView{{static_cast<std::byte*>(start) + lead, length},
                    {start, [mapped](void* pages) { munmap(pages, mapped); }}};
}

}  // namespace skerry
