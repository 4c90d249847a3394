// Preloaded into the servers of rdma-core's programs, which would listen on every interface and on
// a fixed port. They get a free port on loopback instead, and it is written to the descriptor that
// PORT_DESCRIPTOR names as soon as a client may connect.

#include <netinet/in.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>

extern "C" int bind(int fd, const sockaddr* addr, socklen_t len) noexcept {
  if (addr->sa_family == AF_INET6) {
    errno = EAFNOSUPPORT;
    return -1;
  }
  if (addr->sa_family != AF_INET) {
    return static_cast<int>(syscall(SYS_bind, fd, addr, len));
  }
  const sockaddr_in loopback{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  return static_cast<int>(syscall(SYS_bind, fd, &loopback, sizeof(loopback)));
}

extern "C" int listen(int fd, int n) noexcept {
  sockaddr_in address{};
  socklen_t length = sizeof(address);
  if (syscall(SYS_listen, fd, n) != 0 ||
      getsockname(fd, reinterpret_cast<sockaddr*>(&address), &length) != 0) {
    return -1;
  }
  if (const char* descriptor = std::getenv("PORT_DESCRIPTOR")) {
    dprintf(std::atoi(descriptor), "%d\n", ntohs(address.sin_port));
  }
  return 0;
}
