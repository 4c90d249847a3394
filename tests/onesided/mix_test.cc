// Random operations among four ranks on a lossy fabric, against a model.

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <thread>
#include <tuple>
#include <utility>
#include <vector>

#include "tests/onesided/fixture.h"

namespace skerry::onesided {
namespace {

using cosim::Random;

constexpr Rank kRanks = 4;
constexpr QueueId kQueues = 2;
constexpr std::uint32_t kQueueDepth = 2;
// A lane is a queue, or this for the target completions.
constexpr std::uint32_t kCompletions = kQueues;
constexpr std::size_t kZoneBytes = 12 << 10;
// Each actor has a zone of kShared at every rank, which it uses again and again. A transfer with a
// notice has a zone of kChecked to itself, since the target looks at it. Each has one of kLocal.
enum Window : WindowId { kShared, kChecked, kLocal };

// A layout, and the model's own list of its bytes.
struct Shape {
  std::uint64_t start = 0;
  Layout layout{};
  std::vector<Extent> extents{};

  std::uint64_t Reach() const {
    std::uint64_t reach = 0;
    for (const Extent& extent : extents) {
      reach = std::max(reach, extent.offset + extent.bytes);
    }
    return reach;
  }

  Bytes Gather(std::span<const std::byte> zone) const {
    Bytes bytes;
    for (const Extent& extent : extents) {
      const auto piece = zone.subspan(start + extent.offset, extent.bytes);
      bytes.insert(bytes.end(), piece.begin(), piece.end());
    }
    return bytes;
  }

  void Scatter(std::span<const std::byte> bytes, std::span<std::byte> zone) const {
    for (const Extent& extent : extents) {
      std::copy_n(bytes.begin(), extent.bytes, &zone[start + extent.offset]);
      bytes = bytes.subspan(extent.bytes);
    }
  }
};

Shape DrawShape(Random& random, std::uint64_t block, std::uint64_t blocks) {
  Shape shape{.start = random.Between(0, 999)};
  switch (random.Between(0, 2)) {
    case 0:
      shape.extents = {{0, block * blocks}};
      break;
    case 1: {
      const std::uint64_t stride = block + random.Between(0, 40);
      for (std::uint64_t index = 0; index < blocks; ++index) {
        shape.extents.push_back({index * stride, block});
      }
      shape.layout = Layout::Strided(block, stride, blocks);
      break;
    }
    default: {
      std::uint64_t end = 0;
      for (const std::size_t bytes : random.Split(block * blocks, random.Between(1, 9))) {
        shape.extents.push_back({end + random.Between(0, 40), bytes});
        end = shape.extents.back().offset + bytes;
      }
      std::swap(shape.extents.front(), shape.extents.back());
      shape.layout = Layout::Vector(shape.extents);
    }
  }
  return shape;
}

struct Step {
  enum Kind { kPut, kGet, kAppend, kFence, kFenceAll, kTake };

  Kind kind = kPut;
  Rank initiator = 0;
  Rank target = 0;
  bool blocking = false;
  std::optional<std::uint32_t> lane{};  // Where `data` arrives, if it is sent.
  Bytes data{};                         // Begins with the actor's number and the step's.
  Shape here{};
  Shape there{};
  Bytes payload{};  // What a put sends, or a get with a notice finds.
  std::span<std::byte> local_zone{};
  WindowId window = kShared;
  std::uint64_t remote_zone = 0;
};

// A thread's worth of steps at one rank.
struct Actor {
  struct Pending {
    const Step* step;
    Request request;
    Bytes expected;  // A get's local zone.
  };

  std::deque<Step> steps{};
  std::array<Bytes, kRanks> model{};  // Of its zones in kShared.
  std::vector<Pending> pending{};
};

// What one thread has taken at one rank: the numbers of the steps, by lane and actor.
using Log = std::map<std::pair<std::uint32_t, std::size_t>, std::vector<std::size_t>>;

class MixTest : public GroupFixture {
 protected:
  MixTest() : GroupFixture(kRanks) {
    platform().faults.loss = 0.02;
    platform().hostile |= platform().seed % 2 == 0;
  }

  void Plan(std::size_t actors_a_rank, std::size_t steps) {
    wire().KeepOnlyRecent();
    // Idle simulated time races ahead while a thread waits for the processor.
    Form({.queues = kQueues,
          .queue_depth = kQueueDepth,
          .send_depth = 24,
          .timeout = 1h,
          .connection = {.mtu = Mtu::k1024, .timeout = 4, .min_rnr_timer = 1}});
    actors_.resize(kRanks * actors_a_rank);
    for (Rank rank = 0; rank < kRanks; ++rank) {
      windows_[rank] = {RandomWindow(rank, kShared, actors_.size() * kZoneBytes),
                        Must(ranks_[rank].Allocate(kChecked, actors_a_rank * steps * kZoneBytes)),
                        Must(ranks_[rank].Allocate(kLocal, actors_a_rank * steps * kZoneBytes))};
    }
    for (std::size_t actor = 0; actor < actors_.size(); ++actor) {
      for (Rank rank = 0; rank < kRanks; ++rank) {
        actors_[actor].model[rank] = Copy(Zone(rank, kShared, actor * kZoneBytes));
      }
      while (actors_[actor].steps.size() < steps) {
        PlanStep(actor);
      }
    }
  }

  void Perform(std::size_t index, const Step& step, Log& log) {
    Group& group = ranks_[step.initiator];
    if (step.kind == Step::kPut || step.kind == Step::kGet) {
      Move(actors_[index], step);
    } else if (step.kind == Step::kAppend && step.blocking) {
      Must(group.Append(step.target, *step.lane, step.data));
    } else if (step.kind == Step::kAppend) {
      while (!Must(group.TryAppend(step.target, *step.lane, step.data))) {
        RunFor(2us);
      }
    } else if (step.kind == Step::kTake) {
      for (std::uint32_t lane = 0; lane <= kCompletions; ++lane) {
        TakeOne(step.initiator, lane, {}, log);
      }
    } else {
      Fence(index, step.kind == Step::kFence ? std::optional(step.target) : std::nullopt);
    }
  }

  // The requests must be complete, and the zones as in the model, with no further wait.
  void Fence(std::size_t index, std::optional<Rank> only) {
    Actor& actor = actors_[index];
    Group& group = ranks_[index % kRanks];
    Must(only ? group.Fence(*only) : group.FenceAll());
    for (Rank rank = only.value_or(0); rank <= only.value_or(kRanks - 1); ++rank) {
      EXPECT_TRUE(std::ranges::equal(Zone(rank, kShared, index * kZoneBytes), actor.model[rank]))
          << "actor " << index << " at rank " << rank;
    }
    std::erase_if(actor.pending, [&](const Actor::Pending& pending) {
      const bool fenced = !only || pending.step->target == *only;
      const bool complete = Must(group.Test(pending.request));
      EXPECT_TRUE(complete || !fenced);
      return complete && Retire(pending);
    });
  }

  bool TakeOne(Rank rank, std::uint32_t lane, std::chrono::nanoseconds timeout, Log& log) {
    if (lane != kCompletions) {
      const std::optional<QueueEntry> entry = Must(ranks_[rank].Take(lane, timeout));
      if (entry) {
        Identify(entry->sender, rank, lane, entry->data, log);
      }
      return entry.has_value();
    }
    const std::optional<TargetCompletion> record = Must(ranks_[rank].TakeCompletion(timeout));
    if (record) {
      const Step& step = Identify(record->initiator, rank, lane, record->data, log);
      EXPECT_EQ(std::tuple(record->operation, record->window, record->offset, record->size),
                std::tuple(step.kind == Step::kPut ? Operation::kPut : Operation::kGet, step.window,
                           step.remote_zone + step.there.start, step.payload.size()));
      // A put has been placed by now, and a get no longer needs what it reads.
      const std::span<std::byte> zone = Zone(rank, kChecked, step.remote_zone);
      EXPECT_TRUE(step.there.Gather(zone) == step.payload);
      std::ranges::fill(zone, cosim::kPoison);
    }
    return record.has_value();
  }

  void ExpectEachArrivedOnceAndInOrder(std::span<Log> logs) {
    for (Rank rank = 0; rank < kRanks; ++rank) {
      for (std::uint32_t lane = 0; lane <= kCompletions; ++lane) {
        while (TakeOne(rank, lane, {}, logs[rank])) {
        }
        EXPECT_FALSE(TakeOne(rank, lane, 200us, logs[rank])) << "It came after the last fence.";
      }
    }
    std::vector<std::vector<std::size_t>> arrived(actors_.size());
    for (const Log& log : logs) {
      for (const auto& [key, steps] : log) {
        EXPECT_TRUE(std::ranges::is_sorted(steps)) << "lane " << key.first;
        arrived[key.second].insert(arrived[key.second].end(), steps.begin(), steps.end());
      }
    }
    for (std::size_t actor = 0; actor < actors_.size(); ++actor) {
      std::vector<std::size_t> sent;
      for (std::size_t step = 0; step < actors_[actor].steps.size(); ++step) {
        if (actors_[actor].steps[step].lane) {
          sent.push_back(step);
        }
      }
      std::ranges::sort(arrived[actor]);
      EXPECT_EQ(arrived[actor], sent) << "actor " << actor;
    }
    EXPECT_GT(fabric().statistics().frames_lost, 10U);
  }

  std::vector<Actor> actors_;  // Actor n is at rank n % kRanks.

 private:
  std::span<std::byte> Zone(Rank rank, Window window, std::uint64_t offset) const {
    return windows_[rank][window].subspan(offset, kZoneBytes);
  }

  std::uint64_t NewZone(Rank rank, Window window) { return zones_[rank][window]++ * kZoneBytes; }

  void PlanStep(std::size_t actor) {
    const std::size_t number = actors_[actor].steps.size();
    Step& step = actors_[actor].steps.emplace_back();
    step.kind = random().Pick({Step::kPut, Step::kPut, Step::kPut, Step::kPut, Step::kGet,
                               Step::kGet, Step::kGet, Step::kAppend, Step::kAppend, Step::kAppend,
                               Step::kFence, Step::kTake});
    step.kind = step.kind == Step::kFence && random().OneIn(3) ? Step::kFenceAll : step.kind;
    step.initiator = actor % kRanks;
    step.target = random().Between(0, kRanks - 1);
    step.blocking = random().OneIn(4);
    step.data = RandomBytes(random().Pick<std::size_t>({3, random().Between(3, 64), 64}));
    step.data[0] = static_cast<std::byte>(actor);
    step.data[1] = static_cast<std::byte>(number);
    step.data[2] = static_cast<std::byte>(number >> 8);
    if (step.kind == Step::kAppend) {
      step.lane = random().Between(0, kQueues - 1);
    }
    if (step.kind != Step::kPut && step.kind != Step::kGet) {
      return;
    }
    const std::uint64_t blocks = random().Between(1, random().OneIn(8) ? 40 : 5);
    const std::uint64_t block = random().Between(0, random().Pick({20, 600, 8000}) / blocks);
    step.here = DrawShape(random(), block, blocks);
    step.there = DrawShape(random(), block, blocks);
    step.payload = RandomBytes(block * blocks);
    step.local_zone = Zone(step.initiator, kLocal, NewZone(step.initiator, kLocal));
    step.remote_zone = actor * kZoneBytes;
    if (random().OneIn(2)) {
      step.lane = kCompletions;
      step.window = kChecked;
      step.remote_zone = NewZone(step.target, kChecked);
      if (step.kind == Step::kGet) {
        step.there.Scatter(step.payload, Zone(step.target, kChecked, step.remote_zone));
      }
    }
  }

  void Move(Actor& actor, const Step& step) {
    Group& group = ranks_[step.initiator];
    const std::span<std::byte> memory = step.local_zone.subspan(step.here.start, step.here.Reach());
    const Remote remote{step.target, step.window, step.remote_zone + step.there.start,
                        step.there.layout};
    const Notice notice = step.lane ? Notice(step.data) : std::nullopt;
    Actor::Pending pending{.step = &step};
    if (step.kind == Step::kGet) {
      pending.expected = Copy(step.local_zone);
      step.here.Scatter(step.lane ? step.payload : step.there.Gather(actor.model[step.target]),
                        pending.expected);
      if (step.blocking) {
        Must(group.Get({memory, step.here.layout}, remote, notice));
      } else {
        pending.request = Must(group.StartGet({memory, step.here.layout}, remote, notice));
      }
    } else {
      if (!step.lane) {
        AwaitGetsOfSharedZone(actor, step.target);
        step.there.Scatter(step.payload, actor.model[step.target]);
      }
      step.here.Scatter(step.payload, step.local_zone);
      if (step.blocking) {
        Must(group.Put({memory, step.here.layout}, remote, notice));
      } else {
        pending.request = Must(group.StartPut({memory, step.here.layout}, remote, notice));
      }
    }
    if (step.blocking || (step.kind == Step::kPut && step.payload.size() <= kMaxDataBytes)) {
      Retire(pending);
    } else {
      actor.pending.push_back(std::move(pending));
    }
  }

  // They could see a later put.
  void AwaitGetsOfSharedZone(Actor& actor, Rank target) {
    std::erase_if(actor.pending, [&](const Actor::Pending& pending) {
      const Step& step = *pending.step;
      if (step.kind != Step::kGet || step.target != target || step.lane) {
        return false;
      }
      Must(ranks_[step.initiator].Wait(pending.request));
      return Retire(pending);
    });
  }

  // The local memory is the program's again.
  static bool Retire(const Actor::Pending& pending) {
    const Step& step = *pending.step;
    EXPECT_TRUE(step.kind == Step::kPut || std::ranges::equal(step.local_zone, pending.expected))
        << "a get of " << step.payload.size() << " bytes from rank " << step.target;
    std::ranges::fill(step.local_zone, cosim::kPoison);
    return true;
  }

  const Step& Identify(Rank sender, Rank rank, std::uint32_t lane, const Data& data, Log& log) {
    const Bytes bytes = Copy(data.bytes());
    const auto byte = [&](std::size_t at) { return std::to_integer<std::size_t>(bytes.at(at)); };
    const std::size_t number = byte(1) | byte(2) << 8;
    const Step& step = actors_.at(byte(0)).steps.at(number);
    EXPECT_TRUE(std::tie(step.initiator, step.target, step.lane, step.data) ==
                std::tie(sender, rank, lane, bytes));
    log[{lane, byte(0)}].push_back(number);
    return step;
  }

  std::array<std::array<std::span<std::byte>, 3>, kRanks> windows_;
  std::array<std::array<std::uint64_t, 3>, kRanks> zones_{};
};

// The seed decides the whole run.
TEST_F(MixTest, OneThreadMatchesTheModel) {
  const std::size_t steps = cosim::IsLongRun() ? 1500 : 150;
  Plan(1, steps);
  std::array<Log, kRanks> logs;
  for (std::size_t number = 0; number < steps && !HasFailure(); ++number) {
    for (Rank rank = 0; rank < kRanks; ++rank) {
      const Step& step = actors_[rank].steps[number];
      // Nobody else would make room.
      const auto earlier = [&](const Step& other) {
        return other.target == step.target && other.lane == step.lane;
      };
      const auto& all = actors_[rank].steps;
      const std::size_t sent = std::count_if(all.begin(), all.begin() + number, earlier);
      while (step.lane && sent - logs[step.target][{*step.lane, rank}].size() >= kQueueDepth) {
        ASSERT_TRUE(TakeOne(step.target, *step.lane, 10ms, logs[step.target]));
      }
      Perform(rank, step, logs[rank]);
    }
  }
  for (Rank rank = 0; rank < kRanks; ++rank) {
    Fence(rank, std::nullopt);
  }
  ExpectEachArrivedOnceAndInOrder(logs);
}

// At each rank, three threads post and sometimes take, and a fourth only takes. The seed decides
// their steps.
TEST_F(MixTest, SeveralThreadsAtEachRankMatchTheModel) {
  platform().thread_grace = 1ms;
  Plan(3, cosim::IsLongRun() ? 400 : 50);
  std::vector<Log> logs(kRanks + actors_.size());
  std::atomic<std::size_t> busy = actors_.size();
  std::vector<std::thread> threads;
  for (std::size_t actor = 0; actor < actors_.size(); ++actor) {
    threads.emplace_back([&, actor] {
      for (const Step& step : actors_[actor].steps) {
        Perform(actor, step, logs[kRanks + actor]);
      }
      Fence(actor, std::nullopt);
      if (actor < kRanks) {
        Must(ranks_[actor].Barrier());
      }
      --busy;
    });
  }
  for (Rank rank = 0; rank < kRanks; ++rank) {
    threads.emplace_back([&, rank] {
      for (std::uint32_t turn = 0; busy > 0; ++turn) {
        TakeOne(rank, turn % (kCompletions + 1), 2us, logs[rank]);
      }
    });
  }
  for (std::thread& thread : threads) {
    thread.join();
  }
  ExpectEachArrivedOnceAndInOrder(logs);
}

}  // namespace
}  // namespace skerry::onesided
