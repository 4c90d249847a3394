#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <unordered_map>
#include <vector>

#include "driver/result.h"
#include "sim/base/kernel.h"
#include "sim/base/picos.h"
#include "sim/identity.h"
#include "sim/options.h"
#include "sim/platform.h"

namespace skerry::sim {

// Runs a platform for whichever thread is waiting on it.
class Runner {
 public:
  // Exclusive use of SystemC, and so of the platform. Turns nest.
  class Turn {
   public:
    explicit Turn(const Runner& runner);
    Turn(const Turn&) = delete;
    Turn& operator=(const Turn&) = delete;
    ~Turn();

    Platform* operator->() const { return runner_.platform_.get(); }
    Platform& operator*() const { return *runner_.platform_; }

   private:
    friend class Runner;

    void Take();
    void Give();

    const Runner& runner_;
    std::optional<Kernel::Scope> scope_;
  };

  explicit Runner(const FabricOptions& options);
  Runner(const Runner&) = delete;
  Runner& operator=(const Runner&) = delete;
  ~Runner();

  Result<void> Build(const FabricOptions& options, const std::vector<NicIdentity>& identities,
                     const Playback& playback = {});

  Time Now() const { return Nanos(now_.load(std::memory_order_relaxed)); }
  Time After(Time duration) const;

  // Lets time pass until `done`, which is tried at least after each piece of `wanted` news and
  // every `step` of a busy platform. False at the deadline.
  static constexpr Picos kDefaultStep{10'000'000};
  bool Wait(Turn& turn, Time deadline, unsigned wanted, const std::function<bool()>& done,
            Picos step = kDefaultStep);

  // Bus::Pause.
  bool WaitForMemoryChange(Time deadline);

  // During a turn: software has given the platform something to do.
  void NoteActivity();

 private:
  // What a thread knew when its last pause ended.
  struct Seen {
    std::uint64_t dma_writes = 0;
    Time time{0};
  };

  bool OthersActWithinGrace(Turn& turn);
  void ReportFailure(const std::string& message);

  std::unique_ptr<Kernel> kernel_;
  std::unique_ptr<Platform> platform_;
  std::atomic<Picos> now_{Picos{0}};
  std::function<void(const std::string&)> on_failure_;
  std::unordered_map<std::thread::id, Seen> seen_;

  std::chrono::milliseconds grace_;
  std::mutex activity_mutex_;
  std::condition_variable activity_changed_;
  std::uint64_t activity_ = 0;
  std::optional<std::uint64_t> activity_when_grace_ran_out_;
};

}  // namespace skerry::sim
