#include "driver/vfio/interrupt.h"

#include <linux/vfio.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>

#include <array>
#include <cstring>
#include <optional>
#include <utility>

namespace skerry::vfio {
namespace {

std::uint32_t IndexOf(InterruptKind kind) {
  if (kind == InterruptKind::kMsix) {
    return VFIO_PCI_MSIX_IRQ_INDEX;
  }
  return kind == InterruptKind::kMsi ? VFIO_PCI_MSI_IRQ_INDEX : VFIO_PCI_INTX_IRQ_INDEX;
}

// Acts on the first `count` vectors. An eventfd follows the request in memory.
bool Set(int device, InterruptKind kind, std::uint32_t action, std::uint32_t count,
         std::optional<std::int32_t> event = {}) {
  alignas(vfio_irq_set) std::array<std::byte, sizeof(vfio_irq_set) + sizeof(std::int32_t)> bytes{};
  vfio_irq_set request{};
  request.argsz = bytes.size();
  request.flags = action | (event ? VFIO_IRQ_SET_DATA_EVENTFD : VFIO_IRQ_SET_DATA_NONE);
  request.index = IndexOf(kind);
  request.count = count;
  std::memcpy(bytes.data(), &request, sizeof(request));
  if (event) {
    std::memcpy(&bytes[sizeof(request)], &*event, sizeof(*event));
  }
  return ioctl(device, VFIO_DEVICE_SET_IRQS, bytes.data()) == 0;
}

}  // namespace

Result<std::unique_ptr<Interrupt>> Interrupt::Enable(int device, InterruptKind best) {
  remote::Descriptor event(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK));
  if (!event) {
    return remote::SystemError("make an eventfd");
  }
  auto interrupt = std::make_unique<Interrupt>(device, std::move(event));
  // Linux refuses a kind of which the function has no vector.
  for (const auto kind : {InterruptKind::kMsix, InterruptKind::kMsi, InterruptKind::kIntx}) {
    if (kind >= best && Set(device, kind, VFIO_IRQ_SET_ACTION_TRIGGER, 1, interrupt->fd())) {
      interrupt->kind_ = kind;
      break;
    }
  }
  return interrupt;
}

Interrupt::~Interrupt() {
  if (kind_ != InterruptKind::kNone) {
    Set(device_, kind_, VFIO_IRQ_SET_ACTION_TRIGGER, 0);
  }
}

bool Interrupt::Wait(std::chrono::nanoseconds timeout) {
  Unmask();
  const auto seconds = std::chrono::duration_cast<std::chrono::seconds>(timeout);
  const timespec limit{seconds.count(), (timeout - seconds).count()};
  pollfd wanted{.fd = fd(), .events = POLLIN, .revents = 0};
  return ppoll(&wanted, 1, &limit, nullptr) > 0 && Take();
}

// Linux masks INTx each time that it fires. If the line is still high, it fires again at once.
void Interrupt::Unmask() {
  if (masked_.exchange(false)) {
    Set(device_, kind_, VFIO_IRQ_SET_ACTION_UNMASK, 1);
  }
}

bool Interrupt::Take() {
  eventfd_t count = 0;
  if (eventfd_read(fd(), &count) != 0) {
    return false;
  }
  masked_ = kind_ == InterruptKind::kIntx;
  has_fired_ = true;
  return true;
}

}  // namespace skerry::vfio
