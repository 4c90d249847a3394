// libfabric finds its devices through the machine's network interfaces, and skips loopback. So each
// NIC appears in their list, under its own name and with its first address.

#include <ifaddrs.h>
#include <net/if.h>
#include <netinet/in.h>

#include <cstring>
#include <string>

#include "sw/verbs/next.h"
#include "sw/verbs/visible_devices.h"

namespace skerry::verbs {
namespace {

union SocketAddress {
  sockaddr any;
  sockaddr_in ipv4;
  sockaddr_in6 ipv6;
};

struct Interface {
  ifaddrs entry{};
  std::string name;
  SocketAddress address{};
  SocketAddress netmask{};
};

// libc frees its own list in one piece, and leaves what hangs behind it. Ours is made once.
ifaddrs* MakeInterfaces() {
  const Result<std::vector<DeviceListing>> devices = VisibleDevices();
  ifaddrs* first = nullptr;
  ifaddrs** end = &first;
  for (const DeviceListing& device : devices ? *devices : std::vector<DeviceListing>()) {
    auto* made = new Interface{.name = device.name};
    if (device.ip.is_ipv4()) {
      made->address.ipv4 = {.sin_family = AF_INET};
      std::memcpy(&made->address.ipv4.sin_addr, device.ip.ipv4().data(), sizeof(in_addr));
      made->netmask.ipv4 = {.sin_family = AF_INET, .sin_addr = {INADDR_BROADCAST}};
    } else {
      made->address.ipv6 = {.sin6_family = AF_INET6};
      std::memcpy(&made->address.ipv6.sin6_addr, device.ip.gid().data(), sizeof(in6_addr));
      made->netmask.ipv6 = {.sin6_family = AF_INET6};
      std::memset(&made->netmask.ipv6.sin6_addr, 0xFF, sizeof(in6_addr));
    }
    made->entry = {.ifa_name = made->name.data(),
                   .ifa_flags = IFF_UP | IFF_RUNNING,
                   .ifa_addr = &made->address.any,
                   .ifa_netmask = &made->netmask.any};
    *end = &made->entry;
    end = &made->entry.ifa_next;
  }
  return first;
}

}  // namespace
}  // namespace skerry::verbs

extern "C" int getifaddrs(ifaddrs** ifap) noexcept {
  if (SKERRY_NEXT(getifaddrs)(ifap) != 0) {
    return -1;
  }
  // With no list of its own, libc would free ours.
  for (ifaddrs* entry = *ifap; entry != nullptr; entry = entry->ifa_next) {
    if (entry->ifa_next == nullptr) {
      static ifaddrs* const ours = skerry::verbs::MakeInterfaces();
      entry->ifa_next = ours;
      break;
    }
  }
  return 0;
}
