#include <gtest/gtest.h>

#include <cstdint>
#include <vector>

#include "hw/testing/bench.h"
#include "hw/testing/stream.h"
#include "stream_sender_bench.h"

namespace skerry::bench {
namespace {

constexpr std::uint32_t kPageLines = 64, kRingPage = 3, kSlotsPage = 5, kSlotLines = 4;

class StreamSenderTest : public StalledBench<Vstream_sender> {
 protected:
  StreamSenderTest() {
    Set(dut.config_i,
        abi_pkg::stream_config_t{.send_slots = kSlotsPage, .send_ring = kRingPage, .slot_log2 = 8});
    dut.run_i = 1;
  }

  void Send(int beats) {
    for (int i = 1; i <= beats; ++i) beats_.Send({.last = i == beats, .bytes = 64});
  }

  StreamSource<cores_pkg::stream_beat_t> beats_{*this,
                                                {&dut.in_valid_i, &dut.in_ready_o, {&dut.in_i}}};
  std::vector<std::uint32_t> lines_;
  std::vector<std::uint32_t> doorbells_;

  // The memory and the services answer only what is asked.
  void Serve(int cycles) {
    for (; cycles > 0; --cycles) {
      dut.write_ready_i = dut.write_valid_o != 0 && !Chance(stalls().back_pressure) ? 1 : 0;
      dut.help_done_i = dut.help_valid_o != 0 && !Chance(stalls().back_pressure) ? 1 : 0;
      if (dut.write_ready_i != 0) lines_.push_back(Get<cores_pkg::line_write_t>(dut.write_o).line);
      if (dut.help_done_i != 0) doorbells_.push_back(Get<cores_pkg::help_t>(dut.help_o).data);
      Tick();
    }
  }
};

TEST_P(StreamSenderTest, DropsAMessageLongerThanASlotWithoutLeavingThatSlot) {
  constexpr std::uint32_t kSlot = kSlotsPage * kPageLines;

  Send(kSlotLines + 2);
  Send(kSlotLines);
  Serve(400);

  const std::vector<std::uint32_t> expected = {kSlot,     kSlot + 1, kSlot + 2,
                                               kSlot + 3, kSlot,     kSlot + 1,
                                               kSlot + 2, kSlot + 3, kRingPage * kPageLines};
  EXPECT_EQ(lines_, expected);
  EXPECT_EQ(doorbells_, std::vector<std::uint32_t>{1});
}

INSTANTIATE_WITH_STALLS(StreamSenderTest);

}  // namespace
}  // namespace skerry::bench
