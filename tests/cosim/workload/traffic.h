// What the kinds of random traffic share.

#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <map>
#include <sstream>
#include <stdexcept>
#include <string>
#include <vector>

#include "tests/cosim/workload/quarantine.h"
#include "tests/support/side.h"

namespace skerry::cosim {

// How often each thing has happened, by its name.
using Tally = std::map<std::string, std::uint64_t>;

struct WorkloadOptions {
  int queue_pairs = 16;  // Of ReliableTraffic. MessageTraffic has half as many.
  int requests = 60;     // From each end of each.
  std::uint32_t timeout = 5;
  std::size_t longest = 20'000;
  int first_connection = 0;  // For NicsOf.
  // Of the choices that cost many cycles, such as atomics, fences and long messages or lists, only
  // one in so many stands.
  std::uint32_t thinning = 1;
  bool rate_limits = false;
  Tally* tally = nullptr;
  Quarantine* quarantine = nullptr;  // Traffic needs one to be doomed.
};

// Requests with their checks. A mismatch throws.
class Traffic {
 public:
  virtual ~Traffic() = default;

  // Polls and posts. True if anything completed.
  virtual bool Step() = 0;
  virtual bool Done() const = 0;
  virtual void FailIfWaiting() = 0;
  // Once it is done and, unless it was wrecked, the fabric has settled.
  virtual void Finish() = 0;
  // Each end posts at most one more request.
  virtual void WindDown() = 0;
};

struct Piece {
  std::size_t offset;
  std::size_t length;
};

// The guard bytes before each piece of a scatter list.
inline constexpr std::size_t kWidestGap = 70;
inline constexpr std::size_t kAllGaps = 16 * kWidestGap;

// Up to `most_pieces` that hold `length` bytes, within length + kAllGaps from `start` on.
std::vector<Piece> Scatter(Random& random, std::size_t start, std::size_t length,
                           std::size_t most_pieces);
std::vector<Sge> SgesOf(const MemoryRegion& region, const std::vector<Piece>& pieces);

Time TimeoutOf(const WorkloadOptions& options);
// Whether a costly choice gives way to a cheap one.
bool Thins(Random& random, const WorkloadOptions& options);
void Count(const WorkloadOptions& options, const std::string& name, std::uint64_t times = 1);
// One that has succeeded.
void CountRequest(const WorkloadOptions& options, Service service, Opcode opcode,
                  std::size_t bytes);

// Mostly short, or near a multiple of the MTU.
std::size_t RandomLength(Random& random, Mtu mtu, std::size_t longest,
                         const WorkloadOptions& options);
// A start for a counter that is often about to wrap.
std::uint32_t JustBelow(Random& random, std::uint32_t wrap);
// For the two ends of a connection, which suit each other.
std::array<SideOptions, 2> RandomOptions(Nic& nic, const WorkloadOptions& options,
                                         std::uint32_t depth);
// The NICs of a connection's ends. Every fifth stays inside one.
std::array<Nic*, 2> NicsOf(int connection, Nic& one, Nic& other);
void ConnectBoth(Side& one, Side& other);
// Gives a side that is ready to send another limit, or none.
void ChangeRate(Side& side);

// The driver skips a completion that matches no request, so a repeated one shows only in how far
// the ring has moved. This ends the queue's use.
void CheckNoCompletionWasHidden(Side& side, std::size_t polled);
// Destroys a side's QP and completion queue, whatever they hold.
void DestroyQueues(Side& side, std::size_t polled);

// Whether a frame may arrive twice, or behind one that left later.
bool IsDisorderly(const sim::LinkFaults& faults);

template <typename... Parts>
[[noreturn]] void Fail(Side& side, const Parts&... parts) {
  std::ostringstream message;
  message << side.options().service << " QP 0x" << std::hex << Raw(side.qp().number()) << std::dec
          << " of NIC " << side.nic().index() << ", MTU " << Raw(side.options().mtu) << ": ";
  (message << ... << parts);
  throw std::runtime_error(message.str());
}

}  // namespace skerry::cosim
