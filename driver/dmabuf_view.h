#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

#include "driver/bus.h"
#include "driver/result.h"

namespace skerry {

// A part of a dmabuf, mapped into this process. That is how a simulated device reaches one.
struct DmabufView {
  // Fails with kInvalidArgument if there is no such part, and with kUnsupported if the dmabuf's
  // exporter does not let a processor map it.
  static Result<DmabufView> Map(int descriptor, std::uint64_t offset, std::uint64_t length,
                                DmaAccess access);

  std::span<std::byte> bytes;
  std::shared_ptr<void> pages;  // Keeps them mapped.
};

}  // namespace skerry
