#include "driver/remote/inheritance.h"

#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include <map>
#include <mutex>
#include <set>

namespace skerry::remote {
namespace {

struct Holdings {
  std::mutex mutex;
  std::map<std::byte*, std::size_t> mappings;
  std::set<int> sockets;
};

Holdings& Held();

void MapZeros(std::byte* start, std::size_t size) {
  (void)mmap(start, size, PROT_READ | PROT_WRITE, MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

void Disinherit() {
  Holdings& held = Held();
  for (const auto& [start, size] : held.mappings) {
    MapZeros(start, size);
  }
  // The numbers stay in use, as their owners will close them.
  if (!held.sockets.empty()) {
    const Descriptor dead(socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0));
    for (const int number : held.sockets) {
      dup3(dead.get(), number, O_CLOEXEC);
    }
  }
  held.mutex.unlock();
}

// Never destroyed, as a program's static objects may outlive it otherwise.
Holdings& Held() {
  static Holdings* const held = [] {
    pthread_atfork([] { Held().mutex.lock(); }, [] { Held().mutex.unlock(); }, Disinherit);
    return new Holdings;
  }();
  return *held;
}

}  // namespace

Result<UninheritedMemory> UninheritedMemory::Map(const Descriptor& file, bool writable) {
  struct stat status {};
  if (fstat(file.get(), &status) != 0) {
    return SystemError("measure the daemon's memory");
  }
  return MapPart(file, 0, static_cast<std::size_t>(status.st_size), writable);
}

Result<UninheritedMemory> UninheritedMemory::MapPart(const Descriptor& file, std::uint64_t offset,
                                                     std::size_t size, bool writable) {
  UninheritedMemory memory;
  const std::lock_guard lock(Held().mutex);
  void* start = mmap(nullptr, size, PROT_READ | (writable ? PROT_WRITE : 0), MAP_SHARED, file.get(),
                     static_cast<off_t>(offset));
  if (start == MAP_FAILED) {
    return SystemError("map the daemon's memory");
  }
  memory.bytes_ = {static_cast<std::byte*>(start), size};
  Held().mappings[memory.bytes_.data()] = size;
  return memory;
}

void UninheritedMemory::Blank() { MapZeros(bytes_.data(), bytes_.size()); }

UninheritedMemory& UninheritedMemory::operator=(UninheritedMemory&& other) noexcept {
  UninheritedMemory taken(std::move(other));
  std::swap(bytes_, taken.bytes_);
  return *this;
}

UninheritedMemory::~UninheritedMemory() {
  if (!bytes_.empty()) {
    const std::lock_guard lock(Held().mutex);
    Held().mappings.erase(bytes_.data());
    munmap(bytes_.data(), bytes_.size());
  }
}

UninheritedSocket::UninheritedSocket(Descriptor socket) : socket_(std::move(socket)) {
  const std::lock_guard lock(Held().mutex);
  Held().sockets.insert(socket_.get());
}

UninheritedSocket::~UninheritedSocket() {
  const std::lock_guard lock(Held().mutex);
  Held().sockets.erase(socket_.get());
}

}  // namespace skerry::remote
