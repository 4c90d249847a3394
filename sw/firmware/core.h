// A core's view of the NIC, for the device library alone.
#pragma once

#include "driver/nic/runtime_layout.h"
#include "hw/abi/abi.h"
#include "sw/firmware/firmware.h"

extern "C" skerry::runtime::Root skerry_runtime;

namespace skerry::firmware {

// Locks behind the program's.
enum Lock : uint32_t { kPrintLock = SKERRY_LOCKS, kEventLock, kLaunchLock };

using Word = uint32_t;

// The cores keep every access in order. This makes the compiler do so too.
inline void CompilerBarrier() { asm volatile("" ::: "memory"); }

template <typename T>
T& At(uint32_t address) {
  return *reinterpret_cast<T*>(uintptr_t{address});
}

inline uint32_t AddressOf(const void* pointer) {
  return static_cast<uint32_t>(reinterpret_cast<uintptr_t>(pointer));
}

inline uint32_t Load(uint32_t address) {
  CompilerBarrier();
  const uint32_t value = At<volatile uint32_t>(address);
  CompilerBarrier();
  return value;
}

inline void Store(uint32_t address, uint32_t value) {
  CompilerBarrier();
  At<volatile uint32_t>(address) = value;
  CompilerBarrier();
}

inline uint32_t Load(abi::CoreRegister word) { return Load(runtime::RegisterAddress(word)); }
inline void Store(abi::CoreRegister word, uint32_t value) {
  Store(runtime::RegisterAddress(word), value);
}

inline void Ring(abi::Doorbell kind, uint32_t target, uint32_t index) {
  Store(abi::kCoreRegisters + 4 * static_cast<uint32_t>(kind),
        target | abi::DoorbellWord().set_index(index).words[0]);
}

// Upwards, and by words where both sides allow it.
inline void CopyBytes(void* to, const void* from, size_t size) {
  uint32_t target = AddressOf(to);
  uint32_t source = AddressOf(from);
  const uint32_t end = source + static_cast<uint32_t>(size);
  if ((target | source) % sizeof(Word) == 0) {
    for (; end - source >= sizeof(Word); source += sizeof(Word), target += sizeof(Word)) {
      At<Word>(target) = At<Word>(source);
    }
  }
  while (source != end) {
    At<char>(target++) = At<char>(source++);
  }
}

inline uint32_t LockAddress(uint32_t lock) {
  return runtime::RegisterAddress(abi::CoreRegister::kLock) + 4 * lock;
}
inline void Acquire(uint32_t lock) {
  while (Load(LockAddress(lock)) != 0) {
  }
}
inline void Release(uint32_t lock) { Store(LockAddress(lock), 0); }

class Locked {
 public:
  explicit Locked(Lock lock) : lock_(lock) { Acquire(lock); }
  Locked(const Locked&) = delete;
  Locked& operator=(const Locked&) = delete;
  ~Locked() { Release(lock_); }

 private:
  Lock lock_;
};

inline runtime::Thread& RecordOf(uint32_t thread) {
  return (&At<runtime::Thread>(skerry_runtime.threads))[thread];
}

inline runtime::Thread& Self() {
  return At<runtime::Thread>(skerry_runtime.running[Load(abi::CoreRegister::kCoreIndex)]);
}

// An activation of runtime::kEventThread.
void WakeEventWaiters();

}  // namespace skerry::firmware
