// Recording and replay, around sim/testing/specimen_nic.sv instead of the engine.

#include "sim/replay.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sys/resource.h>

#include <array>
#include <csignal>
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <map>
#include <set>
#include <tuple>

#include "sim/fabric.h"
#include "sim/link/test_frames.h"
#include "sim/probe.h"
#include "sim/recording/file.h"
#include "sim/recording/reader.h"
#include "sim/recording/records.h"
#include "sim/testing/contents.h"
#include "sim/testing/recording_memory.h"
#include "sim/testing/specimen.h"

namespace skerry::sim {
namespace {

using namespace std::chrono_literals;
using recording::Chunk;
using specimen::StartCopy;
using specimen::StartRally;
using testing::HasSubstr;

std::string TempFile(const std::string& name) { return testing::TempDir() + name; }

// Writes down all that it sees, NIC by NIC.
struct Diary final : Probe {
  void OnCycle(int nic, Time time, const Inputs& in, const Outputs& out) override {
    if (in.control.w_valid || in.r.valid || in.b.valid || in.rx.valid || out.tx.valid) {
      pins[nic].emplace_back(time, in.control.w_valid ? in.control.w_data : 0,
                             in.r.valid ? in.r_data : Beat{}, in.b.valid ? in.b.resp : 0);
    }
    if (out.tx.valid) {
      offers.emplace(time, std::pair(nic, std::to_integer<int>(out.tx.data[0])));
    }
  }
  void OnWork(int nic, Time time, const WorkNote& note) override {
    notes.emplace_back(nic, time, note.queue, note.index, note.target, note.id);
  }

  std::map<int, std::vector<std::tuple<Time, std::uint32_t, Beat, int>>> pins;
  std::map<Time, std::pair<int, int>> offers;  // The NIC and the hop.
  std::vector<std::tuple<int, Time, WorkNote::Queue, int, int, std::uint64_t>> notes;
};

class RecordingTest : public testing::Test {
 protected:
  void Record(FabricOptions options, const std::function<void(Fabric&)>& program) {
    options.pcap_path = live_capture_;
    options.record_path = path_;
    options.probes = {live_ = std::make_shared<Diary>()};
    const auto fabric = Fabric::Create(options).value();
    program(*fabric);
    finished_ = fabric->Finish();
  }

  void RecordRallies(int count) {
    Record({}, [count](Fabric& fabric) {
      for (int rally = 0; rally < count; ++rally) {
        StartRally(fabric.bus(0), 3, 100ns);
        fabric.RunFor(2us);
      }
    });
  }

  ReplayResult ExpectAFaithfulReplay(const WaveOptions& wave = {}) {
    const auto diary = std::make_shared<Diary>();
    const ReplayResult result = Replay(path_, {capture_, wave, {diary}}).value();
    EXPECT_EQ(result.difference.value_or(Difference{}).what, "");
    EXPECT_TRUE(Contents(capture_) == Contents(live_capture_));
    EXPECT_TRUE(diary->pins == live_->pins);
    EXPECT_TRUE(diary->notes == live_->notes);
    return result;
  }

  void Overwrite(const std::string& bytes) { std::ofstream(path_, std::ios::binary) << bytes; }
  std::string Refusal() {
    const auto result = Replay(path_, {.pcap_path = TempFile("never")});
    EXPECT_FALSE(std::filesystem::exists(TempFile("never")));
    return result ? "accepted" : result.error().message();
  }

  // Copies the recording, and lets `add` write chunks of its own before the end.
  void Extend(const std::function<void(recording::ChunkWriter&, Picos)>& add) {
    std::filesystem::rename(path_, TempFile("old"));
    auto in = recording::ChunkReader::Begin(recording::File::Open(TempFile("old")).value()).value();
    recording::ChunkWriter out(recording::File::Create(path_).value());
    while (const std::optional<Chunk> chunk = in.Next().value()) {
      ASSERT_TRUE(out.Write(chunk->kind, chunk->until, chunk->contents).ok());
      if (chunk->kind == Chunk::Kind::kSetup) {
        add(out, chunk->until);
      }
    }
  }

  std::string OnTheAlteredDesign() {
    const std::string command = "sim/testing/replay_on_altered " + path_;
    const std::unique_ptr<FILE, int (*)(FILE*)> output(popen(command.c_str(), "r"), &pclose);
    std::array<char, 400> text{};
    return std::fgets(text.data(), text.size(), output.get()) != nullptr ? text.data() : "";
  }

  const std::string path_ = TempFile("run.rec");
  const std::string live_capture_ = TempFile("live.pcapng");
  const std::string capture_ = TempFile("replay.pcapng");
  std::shared_ptr<Diary> live_;
  Result<void> finished_;
};

// Every way into a fabric, at all kinds of moments.
void UseEveryInput(Fabric& fabric) {
  alignas(64) static std::array<std::byte, 128> own;
  const auto foreign = std::make_shared<RecordingMemory>(4096);
  const DeviceAddress near = fabric.bus(0).MapDma(own, DmaAccess::kReadWrite).value();
  const DeviceAddress far = *fabric.MapForeignDma(0, foreign, 0, 4096, DmaAccess::kReadWrite);
  std::array<std::byte, 60> broadcast{};
  broadcast.fill(std::byte{3});
  fabric.SetScript([count = 0](const Frame& /*frame*/, Fate& fate) mutable {
    fate.lost = fate.lost || ++count % 7 == 0;
  });
  fabric.ObserveDma([&fabric](const DmaEvent& event) {
    fabric.bus(0).WriteRegister(specimen::kScratch, event.write ? 2 : 3);
  });
  for (int round = 0; round < 24; ++round) {
    own.fill(std::byte(round));
    foreign->bytes[round] = std::byte{1};
    foreign->works = round % 5 != 0;
    fabric.bus(0).Note({WorkNote::Queue::kReceive, 7, 9, ~std::uint64_t{0} - round});
    StartCopy(fabric.bus(0), round % 2 == 0 ? near : far, std::array{near, far, 64UL}[round % 3]);
    StartRally(fabric.bus(round % 2), 3, Time{round});
    fabric.bus(0).Pause(fabric.Now() + 1ms);
    fabric.bus(0).ReadRegister(specimen::kCopy);
    ASSERT_TRUE(fabric.Inject(1, broadcast, round % 4 == 0).ok());
    (void)fabric.SendFromOutside(0, broadcast);
    ASSERT_TRUE(fabric.EnableMac(1, round % 4 != 1, round % 4 != 2).ok());
    ASSERT_TRUE(fabric.SetFaults({round % 3 * .1, .1, .1, .1, .1}).ok());
    fabric.RunFor(3us + Time{round});
  }
  // More than the host has room for. The run then ends in the very moment in which a frame leaves.
  for (int write = 0; write < 4200; ++write) {
    fabric.bus(1).WriteRegister(specimen::kScratch, write);
  }
  const std::uint64_t sent = fabric.statistics().frames_sent;
  StartRally(fabric.bus(0), 9, 50ns);
  ASSERT_TRUE(fabric.RunUntil([&] { return fabric.statistics().frames_sent > sent; }, 1ms));
}

TEST_F(RecordingTest, EveryInputComesAgainInItsCycle) {
  for (const FabricOptions& options :
       {FabricOptions{.title = "cabled"},
        {.seed = 5, .pcie = PcieOptions::Slow(), .hostile = true},
        {.nics = 3, .link = {25, 70ns}, .outside_ports = 1, .skip_idle = false}}) {
    Record(options, UseEveryInput);
    const ReplayResult result = ExpectAFaithfulReplay();
    EXPECT_GT(result.statistics.frames_lost, 0U);
    EXPECT_GT(result.statistics.dma_faults, 8U);
    EXPECT_EQ(live_->notes.size(), 24U);
    EXPECT_EQ(result.recording.title, options.title);
    EXPECT_EQ(result.recording.nics[1].ip.ToString(), "127.77.0.2");
    EXPECT_FALSE(result.recording.cut);
  }
}

TEST_F(RecordingTest, WavesInTheRunOrInItsReplayChangeNothing) {
  const WaveOptions wave{.path = TempFile("w.fst"), .start = 7001ns, .end = 20us};
  for (const bool live : {true, false}) {
    Record({.hostile = true, .wave = live ? wave : WaveOptions{}}, UseEveryInput);
    Replay(path_, {capture_, live ? WaveOptions{} : wave}).value();
    EXPECT_TRUE(Contents(capture_) == Contents(live_capture_));
  }
}

TEST_F(RecordingTest, AFailureComesAgainAndTriggersAWindow) {
  const WaveOptions wave{.path = TempFile("w.fst"), .trigger = {{WaveTrigger::Kind::kAssertion}}};
  std::optional<TriggerHit> hit;
  Record({.wave = wave, .on_failure = [](const std::string&) {}}, [&](Fabric& fabric) {
    StartRally(fabric.bus(0), 255, 0ns);
    fabric.RunFor(1us);
    fabric.bus(1).WriteRegister(specimen::kTrip, 0);
    fabric.RunFor(1ms);
    hit = fabric.statistics().wave_trigger;
  });
  const std::string message = finished_.error().message();
  EXPECT_THAT(message, HasSubstr("skerry1 at " + std::to_string(hit.value().time.count()) + " ns"));
  EXPECT_EQ(hit.value().nic, 1);
  EXPECT_GT(std::filesystem::file_size(wave.path), 1000U);
  for (const WaveOptions& again : {WaveOptions{}, wave, {.path = wave.path}}) {
    const ReplayResult result = Replay(path_, {capture_, again}).value();
    EXPECT_EQ(result.failure, message);
    EXPECT_EQ(result.recording.failure, message);
    EXPECT_FALSE(result.difference.has_value());
    EXPECT_TRUE(Contents(capture_) == Contents(live_capture_));
  }
}

TEST_F(RecordingTest, AnotherDesignIsCaughtInTheFirstCycleThatDiffers) {
  const auto offer_of = [this](int hop) {
    const auto found =
        std::ranges::find(live_->offers, hop, [](auto& o) { return o.second.second; });
    return std::pair(found->first / kClockPeriod, found->second.first);
  };
  const auto report = [](std::int64_t cycle, int nic, const std::string& what) {
    return "other RTL, cycle " + std::to_string(cycle) + ": NIC " + std::to_string(nic) + " " +
           what;
  };
  const auto record = [this](int hops, std::optional<Time> alarm) {
    Record({}, [&](Fabric& fabric) {
      alarm ? StartRally(fabric.bus(1), hops, *alarm)
            : fabric.Inject(0, std::array{std::byte(hops)}).value();
      fabric.RunFor(50us);
    });
  };
  record(4, std::nullopt);
  EXPECT_EQ(OnTheAlteredDesign(), "other RTL");
  record(20, std::nullopt);
  EXPECT_EQ(OnTheAlteredDesign(),
            report(offer_of(4).first, offer_of(4).second,
                   "did offer a beat of a frame as in the recording, but with other contents"));
  // One cycle late, and so late that the NIC sleeps through the cycle.
  for (const Time alarm : {8000ns, 20000ns}) {
    record(2, alarm);
    EXPECT_EQ(
        OnTheAlteredDesign(),
        report(offer_of(2).first, 1, "did not offer a beat of a frame, unlike in the recording"));
  }
  record(2, 8004ns);
  EXPECT_EQ(OnTheAlteredDesign(), report(offer_of(2).first - 1, 1,
                                         "did offer a beat of a frame, unlike in the recording"));
}

TEST_F(RecordingTest, AFileCutAnywhereReplaysUpToTheCut) {
  RecordRallies(4);
  const std::string whole = Contents(path_);
  std::set<Time> ends;
  for (std::size_t size = 1; size < whole.size(); ++size) {
    Overwrite(whole.substr(0, size));
    const auto info = InspectRecording(path_);
    if (!info) {
      EXPECT_THAT(info.error().message(), HasSubstr("run.rec' was cut short before its run"));
      EXPECT_TRUE(ends.empty());
    } else if (ends.insert(info->end).second) {
      const ReplayResult result = Replay(path_, {capture_}).value();
      EXPECT_TRUE(result.recording.cut && result.end == info->end && !result.difference);
      EXPECT_TRUE(Contents(live_capture_).starts_with(Contents(capture_)));
    }
  }
  EXPECT_GT(ends.size(), 4U);
  EXPECT_TRUE(Contents(capture_) == Contents(live_capture_));

  for (std::size_t size = whole.size() / 2; size + 8 < whole.size(); ++size) {
    Overwrite(whole.substr(0, size) + std::string(5000, '\0'));
    const auto info = InspectRecording(path_);
    EXPECT_TRUE(info && info->cut) << "zeros from byte " << size;
  }
}

TEST_F(RecordingTest, AnyDamageIsRefusedByNameBeforeAnythingIsWritten) {
  RecordRallies(2);
  const std::string whole = Contents(path_);
  for (std::size_t byte = 0; byte < whole.size(); ++byte) {
    std::string damaged = whole;
    damaged[byte] ^= 1 << byte % 8;
    Overwrite(damaged);
    EXPECT_THAT(Refusal(), HasSubstr(byte < 8    ? "run.rec' is not a Skerry recording"
                                     : byte < 12 ? "run.rec' is a recording of format"
                                                 : "run.rec' is corrupt"));
  }
  Overwrite(whole + "more");
  EXPECT_THAT(Refusal(), HasSubstr("behind its end"));
  Overwrite("");
  EXPECT_THAT(Refusal(), HasSubstr("run.rec' is empty"));
}

TEST_F(RecordingTest, ARecordThatPassesItsCheckAndIsImpossibleIsRefused) {
  for (const recording::Record& record : {recording::Record{2, 0ns, recording::RegisterRecord{}},
                                          {-1, 0ns, recording::FateRecord{}},
                                          {0, 0ns, recording::FrameRecord{}},
                                          {0, 1s, recording::MacRecord{}}}) {
    RecordRallies(1);
    Extend([&record](recording::ChunkWriter& out, Picos now) {
      recording::RecordWriter records;
      records.Add(record.station, record.time, record.body);
      ASSERT_TRUE(out.Write(Chunk::Kind::kRun, now, records.bytes()).ok());
    });
    EXPECT_THAT(Refusal(), HasSubstr("is impossible"));
  }
}

// Broadcasts from outside fill a slow trunk, and then the slower cable of NIC 1.
void Congest(Fabric& fabric) {
  for (int frame = 0; frame < 40; ++frame) {
    ASSERT_TRUE(fabric.SendFromOutside(0, Letter{.to = 0x0100'0000'0000, .ecn = 2}.Bytes()).ok());
  }
  ASSERT_TRUE(fabric.RunUntilIdle(1ms));
}

TEST_F(RecordingTest, SwitchesMarkAndPauseAgainAsTheyDid) {
  const SwitchOptions common{.ecn = {true, 1000, 9000, .5},
                             .pfc = {.xoff_bytes = 9000, .pause_outside = true}};
  const SwitchOptions own{.latency = 70ns, .pfc = {.xoff_bytes = 5000, .xon_bytes = 1000}};
  Statistics live;
  Record({.setups = {{.switch_name = "b"}, {.link = LinkOptions{5}, .switch_name = "a"}},
          .ethernet_switch = common,
          .switches = {{"a", own}, {"b"}},
          .trunks = {{"a", "b", {25, 80ns}}},
          .outside_ports = 1},
         [&live](Fabric& fabric) {
           Congest(fabric);
           live = fabric.statistics();
         });
  const Statistics replayed = ExpectAFaithfulReplay().statistics;
  EXPECT_GT(live.frames_marked, 5U);
  EXPECT_EQ(replayed.frames_marked, live.frames_marked);
  EXPECT_EQ(replayed.pause_frames, live.pause_frames);
  EXPECT_THAT(Contents(capture_), testing::AllOf(HasSubstr("a>b"), HasSubstr("b>port:0")));
}

TEST_F(RecordingTest, TheSwitchOfAnEarlierReleaseNeitherMarksNorPauses) {
  // The setup is written anew without the records that such a release lacked.
  Record({.setups = {{}, {.link = LinkOptions{5}}},
          .ethernet_switch = SwitchOptions{.buffer_bytes = 20'000, .ecn = {.enabled = false}},
          .outside_ports = 1},
         Congest);
  std::filesystem::rename(path_, TempFile("new"));
  auto in = recording::ChunkReader::Begin(recording::File::Open(TempFile("new")).value()).value();
  recording::ChunkWriter out(recording::File::Create(path_).value());
  while (const std::optional<Chunk> chunk = in.Next().value()) {
    recording::RecordWriter kept;
    const auto records = recording::ParseRecords(chunk->contents).value();
    for (const recording::Record& record : records) {
      if (record.body.index() <= recording::Body(recording::FailureRecord{}).index()) {
        kept.Add(record.station, record.time, record.body);
      }
    }
    ASSERT_TRUE(out.Write(chunk->kind, chunk->until, kept.bytes()).ok());
  }
  EXPECT_GT(ExpectAFaithfulReplay().statistics.frames_dropped, 10U);
  const auto reader = recording::Reader::Begin(recording::File::Open(path_).value()).value();
  const SwitchOptions plain = reader.options().ethernet_switch.value();
  EXPECT_FALSE(plain.ecn.enabled || plain.pfc.enabled);
}

TEST_F(RecordingTest, WhatALaterReleaseMayAddIsSkipped) {
  RecordRallies(1);
  Extend([](recording::ChunkWriter& out, Picos now) {
    // A record of type 99, and one that enables a MAC and has a third member.
    const std::array<std::uint8_t, 13> records = {99, 0, 0, 2, 0xFF, 0xFF, 8, 0, 0, 3, 1, 1, 42};
    ASSERT_TRUE(out.Write(Chunk::Kind::kRun, now, std::as_bytes(std::span(records))).ok());
    ASSERT_TRUE(out.Write(Chunk::Kind{9}, now, std::array{std::byte{0xFF}}).ok());
  });
  ExpectAFaithfulReplay();
}

TEST_F(RecordingTest, OnAFullDiskTheRunGoesOnAndWhatWasWrittenReplays) {
  EXPECT_THAT(Fabric::Create({.record_path = "/dev/full"}).error().message(),
              HasSubstr("'/dev/full': No space left"));
  rlimit limit{};
  getrlimit(RLIMIT_FSIZE, &limit);
  const rlimit small{2000, limit.rlim_max};
  (void)std::signal(SIGXFSZ, SIG_IGN);
  const auto fabric = Fabric::Create({.record_path = path_}).value();
  setrlimit(RLIMIT_FSIZE, &small);
  for (int rally = 0; rally < 40; ++rally) {
    StartRally(fabric->bus(0), 3, 100ns);
    fabric->RunFor(2us);
  }
  setrlimit(RLIMIT_FSIZE, &limit);
  EXPECT_EQ(fabric->statistics().frames_sent, 160U);
  EXPECT_THAT(fabric->Finish().error().message(), HasSubstr("run.rec': File too large"));

  const ReplayResult result = Replay(path_).value();
  EXPECT_TRUE(result.recording.cut && !result.difference);
  EXPECT_GT(result.statistics.frames_sent, 8U);
}

}  // namespace
}  // namespace skerry::sim
