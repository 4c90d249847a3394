#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "driver/device.h"
#include "driver/result.h"
#include "sw/onesided/layout.h"  // IWYU pragma: export
#include "sw/onesided/types.h"   // IWYU pragma: export

namespace skerry::onesided {

// One rank's part in a group whose ranks put to and get from each other's windows, and their own.
// docs/onesided.md says in what order things take effect.
//
// Any thread may make any call but a move and destruction. A refused argument changes nothing. Only
// errors and the calls that set up allocate. Once a rank is lost, every call that needs it fails
// at once, and the NIC no longer touches the memory of operations towards it.
class Group {
 public:
  // Takes a queue pair and a key for each rank. `device` must stay where it is until Join has
  // succeeded. Destruction abandons what is still on its way.
  static Result<Group> Create(Device& device, Rank rank, std::uint32_t ranks,
                              const GroupOptions& options = {});
  // A whole group in this process, joined: a rank on each device, which may be named again.
  static Result<std::vector<Group>> CreateAll(std::span<Device* const> devices,
                                              const GroupOptions& options = {});

  Group(Group&&) noexcept;
  Group& operator=(Group&&) noexcept;
  ~Group();

  Rank rank() const;
  std::uint32_t size() const;

  // Every rank hands its description to all, by any means, and joins with theirs and its own, in
  // any order. Nothing is sent to them yet. A rank that has not joined when another turns to it has
  // only the connection's retries to do so.
  const Description& description() const;
  Result<void> Join(std::span<const Description> descriptions);

  // Opens memory to the group, and returns when every rank that is not lost can reach it. Ranks
  // choose ids and sizes for themselves. The memory must outlive the window.
  Result<void> Expose(WindowId window, std::span<std::byte> memory);
  // The same with memory of the window's own, zeroed and page-aligned.
  Result<std::span<std::byte>> Allocate(WindowId window, std::size_t size);
  // Waits for this rank's operations, and closes the window. Other ranks must have finished with
  // it: one that is caught in an access and this one lose each other.
  Result<void> Withdraw(WindowId window);
  // Fails with kNotFound unless that rank has such a window now.
  Result<std::uint64_t> WindowSize(Rank rank, WindowId window) const;

  // These return when the bytes are in place.
  Result<void> Put(const Local<const std::byte>& from, const Remote& to, const Notice& notice = {});
  Result<void> Get(const Local<std::byte>& into, const Remote& from, const Notice& notice = {});
  // These wait only for room: see GroupOptions. The local memory is the NIC's until the request is
  // complete, unless a put has at most kMaxDataBytes.
  Result<Request> StartPut(const Local<const std::byte>& from, const Remote& to,
                           const Notice& notice = {});
  Result<Request> StartGet(const Local<std::byte>& into, const Remote& from,
                           const Notice& notice = {});

  // Whether the request is complete, or is within `timeout`. As in CompletionQueue::Poll, no
  // simulated time passes without one.
  Result<bool> Test(Request request, std::chrono::nanoseconds timeout = {});
  Result<void> Wait(Request request);

  // Returns when all that this rank had started towards that one has taken effect there. It is a
  // round trip between the NICs, so it also finds a dead peer.
  Result<void> Fence(Rank rank);
  // The same for every rank. If some are lost, it waits for the others and names the first.
  Result<void> FenceAll();
  // FenceAll, and then waits until every rank has called Barrier as often. After kTimeout for a
  // rank that is late, the next call goes on with the same barrier.
  Result<void> Barrier();

  // Copies an entry and sends it. While this rank's share of the queue is full it waits, and in
  // the end fails with kTimeout, having sent nothing.
  Result<void> Append(Rank rank, QueueId queue, std::span<const std::byte> entry);
  // False instead of any waiting.
  Result<bool> TryAppend(Rank rank, QueueId queue, std::span<const std::byte> entry);

  // The oldest at this rank. Empty if none comes within `timeout`.
  Result<std::optional<QueueEntry>> Take(QueueId queue, std::chrono::nanoseconds timeout = {});
  Result<std::optional<TargetCompletion>> TakeCompletion(std::chrono::nanoseconds timeout = {});

 private:
  struct State;

  explicit Group(std::unique_ptr<State> state);

  Result<void> CheckJoined() const;
  Result<void> CheckRank(Rank rank) const;
  Result<void> CheckQueue(QueueId queue) const;
  Result<void> CheckEntry(Rank rank, QueueId queue, std::span<const std::byte> entry) const;
  Result<Request> Start(Operation operation, std::span<const std::byte> memory,
                        const Layout& layout, const Remote& remote, const Notice& notice);

  std::unique_ptr<State> state_;  // Null once moved from.
};

}  // namespace skerry::onesided
