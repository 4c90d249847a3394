#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <string>
#include <vector>

#include "every_cell_bench.h"

namespace skerry::bench {
namespace {

using every_cell::Entries;

class RamTest : public Bench<Vevery_cell> {
 protected:
  void Write(unsigned index, std::uint16_t data) {
    dut.write_i = 1;
    dut.write_index_i = index;
    dut.write_data_i = data;
  }
  void Read(unsigned index) {
    dut.read_i = 1;
    dut.read_index_i = index;
  }
  // Carries out what Write and Read have asked for, and leaves noise on the inputs.
  void Step() {
    Tick();
    dut.write_i = dut.read_i = 0;
    dut.write_index_i = Random(0, 255);
    dut.read_index_i = Random(0, 255);
    dut.write_data_i = Random(0, 0xFFFF);
  }
};

TEST_F(RamTest, HoldsEachReadUntilTheNextAndIgnoresSpareIndexBits) {
  Tick(Entries);
  std::array<std::uint16_t, Entries> entries{};
  for (unsigned index = 0; index < Entries; ++index) {
    Write(index, 0);
    Step();
  }
  std::uint16_t before_write = 0;
  std::uint16_t after_write = 0;
  for (int i = 0; i < 5000; ++i) {
    if (Chance(0.5)) Write(dut.write_index_i, dut.write_data_i);
    if (i == 0 || Chance(0.5)) Read(dut.read_index_i);
    if (dut.read_i != 0) before_write = entries[dut.read_index_i % Entries];
    if (dut.write_i != 0) entries[dut.write_index_i % Entries] = dut.write_data_i;
    if (dut.read_i != 0) after_write = entries[dut.read_index_i % Entries];
    Step();
    ASSERT_EQ(dut.plain_data_o, before_write);
    ASSERT_EQ(dut.forwarded_data_o, after_write);
    ASSERT_EQ(dut.cleared_data_o, after_write);
    ASSERT_EQ(dut.deep_data_o, after_write);
  }
}

TEST_F(RamTest, ClearedRamReadsAsZeroAndIgnoresWritesWhileItSweeps) {
  // The second round finds what the first has left.
  for (int round = 0; round < 2; ++round) {
    for (unsigned i = 0; i < Entries; ++i) {
      Write(0, 0xBAD);
      Read(Entries - 1);
      Step();
      ASSERT_EQ(dut.cleared_data_o, 0);
    }
    for (unsigned index = 0; index < Entries; ++index) {
      Write((index + Entries - 1) % Entries, index == 0 ? 0 : 0xBAD);
      Read(index);
      Step();
      ASSERT_EQ(dut.cleared_data_o, 0);
    }
    Reset();
  }
}

TEST_F(RamTest, ClearedRamTakesAWriteRightAfterItsSweep) {
  Tick(Entries);
  Write(3, 77);
  Step();
  Read(3);
  Step();
  EXPECT_EQ(dut.cleared_data_o, 77);
}

struct Queue {
  const char* name;
  int lane;
  std::size_t capacity;
  std::uint64_t latency;
};

class QueueTest : public Bench<Vevery_cell>, public testing::WithParamInterface<Queue> {
 protected:
  std::vector<std::uint16_t> SendRandom(std::size_t count) {
    std::vector<std::uint16_t> items(count);
    for (std::uint16_t& item : items) item = Random(0, 0xFFFF);
    in_.SendAll(items);
    return items;
  }

  StreamSource<std::uint16_t> in_{*this,
                                  {&dut.in_valid_i, &dut.in_ready_o, {&dut.in_i}, GetParam().lane}};
  StreamSink<std::uint16_t> out_{
      *this, {&dut.out_valid_o, &dut.out_ready_i, {&dut.out_o}, GetParam().lane}};
};

TEST_P(QueueTest, KeepsOrderUnderEveryMixOfStalls) {
  for (const double idle : {0.0, 0.3, 0.8}) {
    for (const double back_pressure : {0.0, 0.3, 0.8}) {
      set_stalls({.idle = idle, .back_pressure = back_pressure});
      const auto items = SendRandom(300);
      ASSERT_EQ(out_.ReceiveMany(items.size()), items);
    }
  }
  Tick(50);
  EXPECT_TRUE(out_.received().empty());
}

TEST_P(QueueTest, PassesAnItemEveryCycleAtItsLatency) {
  out_.ReceiveMany(SendRandom(100).size());
  EXPECT_EQ(out_.transfer_cycles().front() - in_.transfer_cycles().front(), GetParam().latency);
  EXPECT_EQ(out_.transfer_cycles().back() - out_.transfer_cycles().front(), 99);
}

TEST_P(QueueTest, FillsToItsCapacityAndThenDrainsWithoutAGap) {
  out_.set_stall_probability(1);
  const auto items = SendRandom(100);
  Tick(50);
  EXPECT_EQ(in_.transfer_cycles().size(), GetParam().capacity);

  out_.set_stall_probability(0);
  EXPECT_EQ(out_.ReceiveMany(items.size()), items);
  EXPECT_EQ(out_.transfer_cycles().back() - out_.transfer_cycles().front(), 99);
}

TEST_P(QueueTest, IsEmptiedByAReset) {
  out_.set_stall_probability(1);
  SendRandom(5);
  Tick(10);
  Reset();

  out_.set_stall_probability(0);
  const auto items = SendRandom(3);
  EXPECT_EQ(out_.ReceiveMany(items.size()), items);
}

INSTANTIATE_TEST_SUITE_P(Cells, QueueTest,
                         testing::Values(Queue{"StreamRegister", 0, 1, 1},
                                         Queue{"SmallFifoOf2", 1, 2, 1},
                                         Queue{"SmallFifoOf8", 2, 8, 1},
                                         Queue{"Fifo", 3, Entries + 1, 2},
                                         Queue{"QuickFifo", 4, Entries + 1, 1}),
                         [](const auto& info) { return std::string(info.param.name); });

using ArbiterTest = Bench<Vevery_cell>;

TEST_F(ArbiterTest, GrantsTheNextRequestAfterTheLastOneTaken) {
  constexpr unsigned kInputs = 5;
  unsigned last = 0;
  for (int i = 0; i < 3000; ++i) {
    dut.request_i = Random(1, (1U << kInputs) - 1);
    dut.taken_i = Random(0, 1);
    Settle();
    unsigned next = (last + 1) % kInputs;
    while ((dut.request_i >> next & 1) == 0) next = (next + 1) % kInputs;
    ASSERT_EQ(dut.grant_o, next);
    if (dut.taken_i != 0) last = next;
    Tick();
  }
}

using ByteAlignerTest = Bench<Vevery_cell>;

TEST_F(ByteAlignerTest, JoinsRunsFromAnyOffsetIntoWholeBeats) {
  Bytes pending;
  for (int i = 0; i < 3000; ++i) {
    const auto data = RandomValue<Wide<512>>();
    const std::size_t from = Random(0, 63);
    const std::size_t end = Random(from + 1, 64);
    Set(dut.data_i, data);
    dut.from_i = from;
    dut.to_i = pending.size();
    pending.insert(pending.end(), data.data() + from, data.data() + end);
    dut.fills_i = pending.size() >= 64 ? 1 : 0;
    dut.step_i = 1;
    Tick();
    dut.step_i = 0;
    Set(dut.data_i, RandomValue<Wide<512>>());
    Tick(Random(0, 1));
    if (pending.size() < 64) continue;

    const auto beat = Get<Wide<512>>(dut.beat_o);
    ASSERT_EQ(Bytes(beat.begin(), beat.end()), Bytes(pending.begin(), pending.begin() + 64));
    pending.erase(pending.begin(), pending.begin() + 64);
  }
}

class IdQueueTest : public Bench<Vevery_cell> {
 protected:
  IdQueueTest() { Tick(Entries); }

  StreamSource<std::uint8_t> pushes_{*this, {&dut.push_i, nullptr, {&dut.push_id_i}}};
  StreamSink<std::uint8_t> pops_{*this, {&dut.id_valid_o, &dut.id_ready_i, {&dut.id_o}}};
};

TEST_F(IdQueueTest, HoldsEveryIdOnceInTheOrderOfItsFirstPush) {
  pops_.set_stall_probability(1);
  std::vector<std::uint8_t> ids;
  for (unsigned i = 0; i < Entries; ++i) ids.push_back(i * 7 % Entries);
  for (const std::uint8_t id : ids) pushes_.SendAll({id, id, ids.front()});
  pushes_.SendAll(ids);
  pushes_.Flush();

  pops_.set_stall_probability(0);
  EXPECT_EQ(pops_.ReceiveMany(Entries), ids);
  Tick(20);
  EXPECT_TRUE(pops_.received().empty());
}

TEST_F(IdQueueTest, PassesAnIdEveryCycleAfterThree) {
  for (unsigned i = 0; i < 100; ++i) pushes_.Send(i % Entries);
  pops_.ReceiveMany(100);
  EXPECT_EQ(pops_.transfer_cycles().front() - pushes_.transfer_cycles().front(), 3);
  EXPECT_EQ(pops_.transfer_cycles().back() - pops_.transfer_cycles().front(), 99);
}

// A push that is lost is a QP that never wakes.
TEST_F(IdQueueTest, QueuesAnIdAgainFromTheVeryCycleOfItsPop) {
  std::deque<std::uint8_t> waiting;
  for (const unsigned ids : {1U, 3U, Entries}) {
    for (const double back_pressure : {0.0, 0.5, 0.9}) {
      set_stalls({.idle = 0.2, .back_pressure = back_pressure});
      for (int i = 0; i < 1000; ++i) pushes_.Send(Random(0, ids - 1));
      while (pushes_.pending() != 0 || !waiting.empty()) {
        ASSERT_LT(cycle(), kDefaultDeadline) << "an id never came out";
        Tick();
        if (!pops_.received().empty()) {
          ASSERT_FALSE(waiting.empty());
          ASSERT_EQ(pops_.Receive(), waiting.front());
          waiting.pop_front();
        }
        if (dut.push_i != 0 && std::ranges::count(waiting, dut.push_id_i) == 0) {
          waiting.push_back(dut.push_id_i);
        }
      }
    }
  }
}

}  // namespace
}  // namespace skerry::bench
