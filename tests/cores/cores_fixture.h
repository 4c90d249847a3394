#pragma once

#include <gmock/gmock.h>
#include <skerry/firmware.h>

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <vector>

#include "driver/program.h"
#include "tests/support/matchers.h"
#include "tests/support/must.h"
#include "tests/support/two_nics.h"

namespace skerry::cosim {

inline constexpr const char* kExercises = "tests/cores/exercises.elf";

// The `kit` of exercises.c.
struct Kit {
  std::uint32_t cq = 0;
  std::uint32_t qp = 0;
  std::uint32_t local = 0;
  std::uint32_t remote = 0;
  std::uint32_t event = 0;
};

// A skerry_completion, as a core lays it out.
struct CoreCompletion {
  std::uint32_t kind, status, index, length, immediate, user_data, qp;
};

// The program exercises.c on a NIC, with an event, a completion queue and a registered buffer.
class Exercises {
 public:
  static constexpr std::size_t kBufferBytes = 16 << 10;

  explicit Exercises(Nic& nic, ProgramOptions options = {});

  // Gives it a queue pair, connected to `peer`, whose memory becomes its remote region.
  void ConnectTo(Side& peer, const NicQueuePairOptions& options = {});
  void Use(const NicQueuePair& queue_pair);
  void UseRemote(const RemoteBuffer& remote);

  std::uint64_t Call(const char* function, std::initializer_list<std::uint64_t> arguments = {});
  CoreCompletion AwaitCompletion();
  template <typename T>
  T Variable(const char* name, std::size_t index = 0) {
    return Must(Must(program.Variable(name)).Load<T>(index * sizeof(T)));
  }

  Nic& nic;
  std::string printed;
  Program program;
  SyncEvent event;
  NicCompletionQueue cq;
  NicBuffer buffer;
  MemoryRegion region;
  std::optional<NicQueuePair> qp;

 private:
  void HandOver();

  NicBuffer local_;
  NicBuffer remote_;
};

Bytes Read(const NicBuffer& buffer, std::size_t offset, std::size_t size);
std::uint64_t HostBursts(Nic& nic);

// The message of an error with this code, or else what there was instead.
template <typename T>
std::string Refusal(const Result<T>& outcome, ErrorCode code) {
  if (outcome.ok()) {
    return "(it succeeded)";
  }
  return outcome.error().code() == code ? outcome.error().message() : "(another code)";
}

}  // namespace skerry::cosim
