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

extern "C" int bind(int socket, const sockaddr* address, socklen_t length) noexcept {
  if (address->sa_family == AF_INET6) {
    errno = EAFNOSUPPORT;
    return -1;
  }
  if (address->sa_family != AF_INET) {
    return static_cast<int>(syscall(SYS_bind, socket, address, length));
  }
  const sockaddr_in loopback{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  return static_cast<int>(syscall(SYS_bind, socket, &loopback, sizeof(loopback)));
}

extern "C" int listen(int socket, int backlog) noexcept {
  sockaddr_in address{};
  socklen_t length = sizeof(address);
  if (syscall(SYS_listen, socket, backlog) != 0 ||
      getsockname(socket, reinterpret_cast<sockaddr*>(&address), &length) != 0) {
    return -1;
  }
  if (const char* descriptor = std::getenv("PORT_DESCRIPTOR")) {
    dprintf(std::atoi(descriptor), "%d\n", ntohs(address.sin_port));
  }
  return 0;
}
