#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "driver/result.h"
#include "hw/abi/abi.h"
#include "sim/events.h"
#include "sim/options.h"
#include "sim/timeline/packet.h"

// What the tracer makes of a run. docs/timeline.md explains the stages.
namespace skerry::sim::timeline {

struct Interval {
  Time begin{0};
  Time end{0};

  Time length() const { return end - begin; }
  bool operator==(const Interval&) const = default;
};

// That a message takes on a connection.
constexpr std::uint32_t PsnsFor(std::uint32_t bytes, abi::Mtu mtu) {
  return bytes == 0 ? 1 : ((bytes - 1) >> (7 + static_cast<int>(mtu))) + 1;
}

// Stations are the NICs, the outside ports, the sender of injected frames, and all the switches.
inline constexpr int kNoStation = -1;

enum class Stage : std::uint8_t {
  kQueued,
  kDescriptor,
  kPayload,
  kSending,
  kRetrying,
  kWire,
  kResponder,
  kAnswer,
  kLoopback,
  kUnanswered,
  kCompletion,
};
inline constexpr std::size_t kStages = static_cast<std::size_t>(Stage::kCompletion) + 1;

struct Span {
  Stage stage{};
  Interval when{};
};

enum class RetryCause : std::uint8_t { kTimeout, kSequenceNak, kRnrNak, kMissingResponse };

struct Retry {
  Time time{0};
  RetryCause cause{};
};

// A request of a send queue.
struct Request {
  enum class Ending : std::uint8_t {
    kCompleted,    // With `status`.
    kUnsignalled,  // It succeeded, and had asked for no completion.
    kDiscarded,    // Its QP was reset or destroyed first.
    kUnfinished,   // The run ended first.
  };
  static constexpr std::size_t kRetriesKept = 16;

  // Such as "WRITE" or "UD SEND with immediate".
  std::string Operation() const;
  // Such as "success", "unsignalled" or "retry exceeded".
  std::string_view Outcome() const;
  bool succeeded() const {
    return ending == Ending::kUnsignalled ||
           (ending == Ending::kCompleted && status == abi::Status::kSuccess);
  }

  int nic = 0;
  std::uint32_t qpn = 0;
  abi::Service service{};
  std::optional<std::uint64_t> id{};        // None for the driver's own requests.
  std::optional<abi::WorkOpcode> opcode{};  // None if its descriptor was never seen.
  std::uint32_t length = 0;
  std::uint32_t first_psn = 0;
  std::uint32_t psns = 0;
  Ending ending{};
  abi::Status status{};
  Interval when{};            // From its doorbell.
  std::vector<Span> spans{};  // They fill `when`, in order.
  std::uint32_t retry_count = 0;
  std::vector<Retry> retries{};    // The first that began with a packet of this request.
  std::optional<Time> sent{};      // When its first frame began.
  std::optional<Time> answered{};  // When the frame that ended it had arrived.
  int responder = kNoStation;      // The NIC of its kResponder span.
};

// A request of a receive queue, once it has completed.
struct Receive {
  int nic = 0;
  std::uint32_t qpn = 0;
  std::optional<std::uint64_t> id{};
  std::optional<Time> posted{};
  abi::Status status{};
  std::uint32_t length = 0;
  std::optional<Interval> arrival{};  // Of its message's frames.
  Interval completion{};
};

struct FrameRecord {
  std::uint64_t serial = 0;  // Counts frames as they leave.
  int sender = kNoStation;
  int receiver = kNoStation;  // That has its destination's MAC address.
  Interval sending{};
  std::uint32_t bytes = 0;
  Packet packet{};
  Fate fate{};
  std::optional<std::uint32_t> source_qpn{};
  std::optional<std::uint64_t> request_id{};
  bool resent = false;
  std::optional<RetryCause> retry{};  // On the first frame after its QP went back.
};

// One AXI burst, from its address to its last data or its answer.
struct Burst {
  enum class Purpose : std::uint8_t {
    kData,
    kSendRing,
    kReceiveRing,
    kResponseRing,
    kCompletionRing,
  };

  int nic = 0;
  bool write = false;
  bool failed = false;
  Purpose purpose{};
  std::uint32_t queue = 0;  // The index of the QP or the completion queue that owns the ring.
  DeviceAddress address = 0;
  std::uint32_t beats = 0;
  Interval when{};
};

// Each record comes once it is whole, so they are not in the order of time.
class Listener {
 public:
  Listener() = default;
  Listener(const Listener&) = delete;
  Listener& operator=(const Listener&) = delete;
  virtual ~Listener() = default;

  virtual void OnStart(std::span<const std::string> /*stations*/) {}
  virtual void OnDoorbell(int /*nic*/, Time /*time*/, abi::Doorbell /*kind*/,
                          abi::DoorbellWord /*word*/) {}
  virtual void OnBurst(const Burst& /*burst*/) {}
  virtual void OnSent(const FrameRecord& /*frame*/) {}
  // A frame whose departure is not known has no sender.
  virtual void OnArrived(const FrameRecord& /*frame*/, int /*nic*/, Interval /*when*/) {}
  // The link did not lose it, and yet it never reached its receiver: the switch dropped it.
  virtual void OnDropped(const FrameRecord& /*frame*/) {}
  virtual void OnRequest(const Request& /*request*/) {}
  virtual void OnReceive(const Receive& /*receive*/) {}
  // No more records will come for it.
  virtual void OnQpGone(int /*nic*/, std::uint32_t /*qpn*/) {}
  virtual Result<void> Finish(Time /*end*/) { return {}; }
};

std::string_view NameOf(Stage stage);
std::string_view NameOf(RetryCause cause);
std::string_view NameOf(abi::Status status);
// Such as "lost" or "corrupted". Empty for a frame that the link left alone.
std::string_view NameOf(const Fate& fate);

}  // namespace skerry::sim::timeline
