#pragma once

#include <cstdint>
#include <functional>
#include <utility>

#include "sim/base/picos.h"
#include "sim/base/ring.h"
#include "sim/nic/cycle.h"

namespace skerry::sim {

struct RegisterAccess {
  Picos time{};  // When it arrives; in the answer, when it was answered.
  bool write = false;
  std::uint32_t offset = 0;
  std::uint32_t value = 0;
  bool failed = false;
};

// The AXI4-Lite master on the control port. Accesses take effect, and are answered, in order:
// writes follow each other every cycle, and a read is alone on the port.
class ControlPort {
 public:
  static constexpr std::uint32_t kBytes = 1U << 20;
  static constexpr std::uint32_t kQueuedWithoutAllocating = 4096;
  static constexpr Picos kPatience{1'000'000'000};

  using Answer = std::function<void(const RegisterAccess&)>;

  explicit ControlPort(Answer answer) : answer_(std::move(answer)) {}

  void Add(const RegisterAccess& access) { waiting_.Push() = access; }
  void Step(Cycle& cycle);

  // When Step next has something to do.
  Picos NextWork() const {
    return !unanswered_.empty() ? Picos{0} : waiting_.empty() ? kNever : waiting_.front().time;
  }

 private:
  void TakeAnswer(Cycle& cycle, const AxiResponse& response, bool ready, bool write);
  bool MayOffer(const RegisterAccess& access, Picos now) const;
  void Offer(Cycle& cycle);

  Answer answer_;
  Ring<RegisterAccess> waiting_{kQueuedWithoutAllocating};
  Ring<RegisterAccess> unanswered_{64};
  bool offering_ = false;  // The first waiting access is on its way through the port.
  bool address_taken_ = false;
  bool data_taken_ = false;
  Picos last_progress_{0};
};

}  // namespace skerry::sim
