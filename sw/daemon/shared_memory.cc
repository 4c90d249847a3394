#include "sw/daemon/shared_memory.h"

#include <fcntl.h>
#include <sys/mman.h>

namespace skerry::daemon {

using remote::Descriptor;
using remote::LifePage;
using remote::SystemError;

Result<SharedMemory> SharedMemory::Create(const char* name, std::size_t size, Clients clients) {
  Descriptor file(memfd_create(name, MFD_CLOEXEC | MFD_ALLOW_SEALING));
  if (!file || ftruncate(file.get(), static_cast<off_t>(size)) != 0) {
    return SystemError("create shared memory", ErrorCode::kOutOfMemory);
  }
  void* start = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, file.get(), 0);
  if (start == MAP_FAILED) {
    return SystemError("map shared memory", ErrorCode::kOutOfMemory);
  }
  SharedMemory memory(std::move(file), {static_cast<std::byte*>(start), size});
  const int seals = F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL |
                    (clients == Clients::kRead ? F_SEAL_FUTURE_WRITE : 0);
  if (fcntl(memory.file_.get(), F_ADD_SEALS, seals) != 0) {
    return SystemError("seal shared memory");
  }
  return memory;
}

SharedMemory::~SharedMemory() {
  if (!bytes_.empty()) {
    munmap(bytes_.data(), bytes_.size());
  }
}

Result<std::unique_ptr<SignOfLife>> SignOfLife::Create() {
  // The lock holds pointers that the C library follows, so no client may write it.
  SKERRY_ASSIGN_OR_RETURN(SharedMemory page, SharedMemory::Create("skerry-life", sizeof(LifePage),
                                                                  SharedMemory::Clients::kRead));
  auto sign = std::make_unique<SignOfLife>(std::move(page));
  if (!sign->page_.As<LifePage>().alive()) {
    return Error(ErrorCode::kUnsupported, "this system has no robust locks");
  }
  return sign;
}

SignOfLife::SignOfLife(SharedMemory page) : page_(std::move(page)) {
  pthread_mutex_t& lock = page_.As<LifePage>().lock;
  pthread_mutexattr_t attributes;
  pthread_mutexattr_init(&attributes);
  pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
  pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
  if (pthread_mutex_init(&lock, &attributes) == 0) {
    pthread_mutex_lock(&lock);
  }
  pthread_mutexattr_destroy(&attributes);
}

SignOfLife::~SignOfLife() { pthread_mutex_unlock(&page_.As<LifePage>().lock); }

void SignOfLife::LeaveLastWords(std::string_view words) {
  auto& room = page_.As<LifePage>().last_words;
  words.copy(room.data(), room.size() - 1);
}

Result<Descriptor> SignOfLife::CopyFile() const {
  Descriptor copy(fcntl(page_.file().get(), F_DUPFD_CLOEXEC, 0));
  if (!copy) {
    return SystemError("share the daemon's memory");
  }
  return copy;
}

}  // namespace skerry::daemon
