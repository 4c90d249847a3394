#include <gtest/gtest.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <utility>
#include <vector>

#include "hw/abi/abi.h"
#include "hw/testing/bench.h"
#include "hw/testing/stream.h"
#include "list_walker_bench.h"

namespace skerry::bench {
namespace {

using engine_pkg::line_t;
using namespace descriptor_pkg;

// The key and the address of each byte, in order.
using Places = std::vector<std::pair<std::uint32_t, std::uint64_t>>;

void Append(Places& places, std::uint32_t key, std::uint64_t address, std::size_t length) {
  for (std::size_t byte = 0; byte < length; ++byte) places.emplace_back(key, address + byte);
}

class ListWalkerTest : public StalledBench<Vlist_walker> {
 protected:
  struct Found {
    Places places;
    bool list_ended = false;
    bool unreadable = false;
  };

  ListWalkerTest() { dut.inline_ready_i = 1; }

  // Offers a job, and then the largest descriptor with this list in it.
  void Walk(const std::vector<abi::Sge>& list, walk_t walk, bool unreadable = false) {
    walk.position = position_;
    walk.end_position = position_ = (position_ + abi::kMaxDescriptorUnits) % (2 * ListUnits);
    walk.frees = true;
    walk.slots = list.size();
    walks_.Send(walk);

    Bytes bytes = RandomBytes(std::size_t{abi::kMaxDescriptorUnits} * abi::kUnitBytes);
    const std::size_t start = walk.source == SourceSendList ? sizeof(abi::SendHeader) : 0;
    std::memcpy(&bytes[start], list.data(), list.size() * sizeof(abi::Sge));
    for (auto unit = bytes.begin(); unit != bytes.end(); unit += abi::kUnitBytes) {
      line_t line{.error = unreadable};
      std::copy_n(unit, abi::kUnitBytes, line.data.begin());
      lines_.Send(line);
    }
  }

  Found Collect() {
    Found found;
    piece_t piece;
    do {
      piece = pieces_.Receive();
      Append(found.places, piece.key, piece.address, piece.length);
      found.list_ended |= piece.list_ended;
      found.unreadable |= piece.unreadable;
    } while (!piece.last);
    return found;
  }

  std::uint16_t position_ = 0;
  StreamSource<line_t> lines_{*this, {&dut.line_valid_i, nullptr, {&dut.line_i}}};
  StreamSource<walk_t> walks_{*this, {&dut.in_valid_i, &dut.in_ready_o, {&dut.walk_i}}};
  StreamSink<piece_t> pieces_{*this, {&dut.out_valid_o, &dut.out_ready_i, {&dut.piece_o}}};
};

TEST_P(ListWalkerTest, FindsAnyRangeOfAnyListOrSaysThatTheListEnded) {
  for (int batch = 0; batch < 30; ++batch) {
    std::vector<Found> expected(10);
    for (Found& wanted : expected) {
      const bool sends = Chance(0.5);
      std::vector<abi::Sge> list(Random(1, sends ? abi::kMaxSendSges : abi::kMaxReceiveSges));
      Places all;
      for (abi::Sge& sge : list) {
        sge.set_address(Random(0, 1ULL << 63)).set_key(Random(0, 999));
        sge.set_length(Chance(0.2) ? 0 : Random(1, 20));
        Append(all, sge.key(), sge.address(), sge.length());
      }
      const std::uint32_t offset = Random(0, all.size());
      const std::uint16_t length = Random(0, all.size() - offset + 3);
      wanted.list_ended = offset + length > all.size();
      wanted.places.assign(all.begin() + offset,
                           wanted.list_ended ? all.end() : all.begin() + offset + length);
      Walk(list,
           {.source = sends ? SourceSendList : SourceBareList, .offset = offset, .length = length});
    }
    for (const Found& wanted : expected) {
      const Found found = Collect();
      ASSERT_EQ(found.places, wanted.places);
      ASSERT_EQ(found.list_ended, wanted.list_ended);
    }
    EXPECT_EQ(dut.freed_o, position_);
  }
}

TEST_P(ListWalkerTest, ReachesTheEndOfATwoGibibyteList) {
  constexpr std::uint32_t kGib = 1U << 30;
  Walk({abi::Sge().set_length(kGib), abi::Sge().set_address(5).set_length(kGib).set_key(7)},
       {.source = SourceSendList, .offset = 2 * kGib - 2, .length = 2});

  EXPECT_EQ(Collect().places, (Places{{7, kGib + 3}, {7, kGib + 4}}));
}

TEST_P(ListWalkerTest, MarksAListThatCouldNotBeRead) {
  Walk({abi::Sge().set_length(9)}, {.source = SourceBareList, .length = 9}, true);

  EXPECT_TRUE(Collect().unreadable);
}

INSTANTIATE_WITH_STALLS(ListWalkerTest);

}  // namespace
}  // namespace skerry::bench
