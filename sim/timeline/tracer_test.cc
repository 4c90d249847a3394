#include "sim/timeline/tracer.h"

#include <gmock/gmock.h>
#include <malloc.h>

#include <algorithm>
#include <memory>
#include <string>
#include <vector>

#include "tests/support/matchers.h"
#include "tests/support/transfer.h"
#include "tests/support/two_nics.h"

namespace skerry::cosim {
namespace {

namespace traced = sim::timeline;
using Ending = traced::Request::Ending;

struct Log : traced::Listener {
  void OnSent(const traced::FrameRecord& frame) override { Keep(frames, frame); }
  void OnArrived(const traced::FrameRecord& frame, int /*nic*/, traced::Interval when) override {
    Keep(arrivals, {frame, when});
  }
  void OnDropped(const traced::FrameRecord& frame) override { Keep(dropped, frame); }
  void OnRequest(const traced::Request& request) override { Keep(requests, request); }
  void OnReceive(const traced::Receive& receive) override { Keep(receives, receive); }

  template <typename Record>
  void Keep(std::vector<Record>& records, const Record& record) const {
    if (only_latest) {
      records.clear();
    }
    records.push_back(record);
  }

  bool only_latest = false;
  std::vector<traced::FrameRecord> frames;
  std::vector<std::pair<traced::FrameRecord, traced::Interval>> arrivals;
  std::vector<traced::FrameRecord> dropped;
  std::vector<traced::Request> requests;
  std::vector<traced::Receive> receives;
};

// Hides DMA from the tracer, as rings in memory on the NIC would.
struct Blinkers : sim::Probe {
  explicit Blinkers(std::shared_ptr<sim::Probe> probe) : tracer(std::move(probe)) {}

  void OnStart(std::span<const sim::NicIdentity> nics, int ports) override {
    tracer->OnStart(nics, ports);
  }
  void OnCycle(int nic, Time time, const sim::Inputs& in, const sim::Outputs& out) override {
    sim::Outputs seen = out;
    seen.ar.valid = seen.ar.valid && !hides_reads;
    seen.aw.valid = seen.aw.valid && !hides_writes;
    seen.w.valid = seen.w.valid && !hides_writes;
    tracer->OnCycle(nic, time, in, seen);
  }
  void OnFrame(const sim::Frame& frame, const sim::Fate& fate) override {
    tracer->OnFrame(frame, fate);
  }
  void OnWork(int nic, Time time, const WorkNote& note) override {
    tracer->OnWork(nic, time, note);
  }
  Result<void> Finish(Time end) override { return tracer->Finish(end); }

  std::shared_ptr<sim::Probe> tracer;
  bool hides_reads = false;
  bool hides_writes = false;
};

// Its stages, without the waits between them.
std::string StagesOf(const traced::Request& request) {
  std::string stages;
  Time reached = request.when.begin;
  for (const auto& [stage, when] : request.spans) {
    EXPECT_EQ(when.begin, reached);
    reached = when.end;
    if (stage != traced::Stage::kQueued) {
      stages += (stages.empty() ? "" : ", ") + std::string(NameOf(stage));
    }
  }
  EXPECT_EQ(reached, request.when.end);
  return stages;
}

Time TimeIn(const traced::Request& request, traced::Stage stage) {
  Time total{0};
  for (const traced::Span& span : request.spans) {
    total += span.stage == stage ? span.when.length() : Time{0};
  }
  return total;
}

class TracerTest : public TwoNicsTest {
 protected:
  TracerTest() { platform().probes.push_back(probe_); }

  Log& log() { return *log_; }
  const traced::Request& Last() {
    Settle();
    return log().requests.at(log().requests.size() - 1);
  }
  std::ptrdiff_t Resent() {
    return std::ranges::count(log().frames, true, &traced::FrameRecord::resent);
  }

  std::shared_ptr<Log> log_ = std::make_shared<Log>();
  std::shared_ptr<Blinkers> probe_ = std::make_shared<Blinkers>(traced::MakeTracer(log_));
};

TEST_F(TracerTest, AWritesStagesLieWhereTheDriverTheHostAndTheWireSawThem) {
  auto [alice, bob] = Connect();
  Settle();
  const Time posted = Now();

  const std::uint64_t id = alice.PostWrite(RandomBytes(8), bob.remote_buffer());

  ASSERT_THAT(alice.AwaitCompletion(), CompletedOk());
  const Time completed = Now();
  const traced::Request& write = Last();
  EXPECT_EQ(write.id, id);
  EXPECT_EQ(write.qpn, static_cast<std::uint32_t>(alice.endpoint().qpn));
  EXPECT_EQ(Psn{write.first_psn}, alice.psn());
  EXPECT_EQ(write.responder, 1);
  EXPECT_EQ(StagesOf(write),
            "descriptor fetch, payload DMA, sending, wire, responder, answer, completion");
  const auto ns = [](Time time) { return static_cast<double>(time.count()); };
  EXPECT_NEAR(ns(write.when.begin - posted), 250, 10);
  EXPECT_NEAR(ns(write.when.end), ns(completed), 10);
  EXPECT_NEAR(ns(TimeIn(write, traced::Stage::kDescriptor)), 510, 15);
  EXPECT_NEAR(ns(TimeIn(write, traced::Stage::kPayload)), 510, 15);
  EXPECT_NEAR(ns(TimeIn(write, traced::Stage::kWire)), 20, 4);
  EXPECT_GT(TimeIn(write, traced::Stage::kResponder), 250ns);
}

TEST_F(TracerTest, FollowsADescriptorThatIsPushedAndNeverRead) {
  auto [alice, bob] = Connect({.push_descriptors = true});
  for (std::size_t length = 8; length < 11; ++length) {
    ASSERT_TRUE(Moves(alice, bob, {Opcode::kWrite, length}));
    EXPECT_EQ(Last().length, length);
    EXPECT_EQ(TimeIn(Last(), traced::Stage::kDescriptor), 0ns);
  }
  EXPECT_EQ(nic(0).Count("pushed_descriptors"), 3U);
}

TEST_F(TracerTest, FollowsEveryOperationOfEveryServiceOverEveryKindOfAddress) {
  GiveEveryKindOfAddress();
  std::uint32_t address = 0;
  for (const Service service : kServices) {
    for (const Opcode opcode : OperationsOf(service)) {
      auto [alice, bob] = Connect({.service = service,
                                   .local_address = kAddressKinds[address++ % kAddressKinds.size()],
                                   .first_psn = Psn{0xFFFFFE},
                                   .first_index = 0xFFFF});
      log().frames.clear();
      log().receives.clear();
      const std::size_t length = service == Service::kDatagram ? 1000 : 3000;
      Transfer transfer(alice, bob,
                        {.opcode = opcode, .length = length, .pieces{0, 1, 2, length - 3}});
      transfer.Post();
      ASSERT_TRUE(transfer.Finish());

      const traced::Request& request = Last();
      SCOPED_TRACE(request.Operation());
      const bool fetches = opcode == Opcode::kRead || IsAtomic(opcode);
      EXPECT_EQ(request.id, transfer.id());
      EXPECT_EQ(request.length, IsAtomic(opcode) ? 8 : length);
      EXPECT_EQ(StagesOf(request),
                std::string("descriptor fetch, ") + (fetches ? "" : "payload DMA, ") + "sending, " +
                    (service == Service::kReliable ? "wire, responder, answer, " : "") +
                    "completion");
      EXPECT_EQ(std::ranges::count(log().frames, request.id, &traced::FrameRecord::request_id),
                std::ssize(wire().RequestsFrom(alice)));
      ASSERT_EQ(log().receives.size(), TakesReceive(opcode) ? 1 : 0);
      for (const traced::Receive& receive : log().receives) {
        EXPECT_EQ(receive.id, transfer.receive_id());
        ASSERT_TRUE(receive.posted && receive.arrival);
        EXPECT_GT(receive.arrival->begin, request.sent);
      }
    }
  }
  EXPECT_EQ(Resent(), 0);
}

TEST_F(TracerTest, NamesTheCauseOfEachRetry) {
  auto [alice, bob] = Connect();
  const auto causes = [this] {
    std::string names;
    for (const traced::Retry& retry : Last().retries) {
      names += std::string(NameOf(retry.cause)) + ";";
    }
    return names;
  };

  wire().DropOnce(alice, alice.psn(1));
  ASSERT_TRUE(Moves(alice, bob, {.length = 3 * 1024}));
  EXPECT_EQ(causes(), "sequence NAK;");

  wire().DropOnce(bob, alice.psn(3));
  ASSERT_TRUE(Moves(alice, bob, {.length = 8}));
  EXPECT_EQ(causes(), "time-out;");
  EXPECT_GT(TimeIn(Last(), traced::Stage::kRetrying), 131us);
  EXPECT_LT(TimeIn(Last(), traced::Stage::kResponder), 1us);

  wire().DropOnce(bob, alice.psn(5));
  ASSERT_TRUE(Moves(alice, bob, {.opcode = Opcode::kRead, .length = 4 * 1024}));
  EXPECT_EQ(causes(), "missing response;");

  Transfer send(alice, bob, {.opcode = Opcode::kSend, .length = 8});
  send.PostRequest();
  Settle();
  send.PostReceive();
  ASSERT_TRUE(send.Finish());
  EXPECT_EQ(causes(), "receiver not ready;");
  EXPECT_GT(log().receives.at(0).arrival.value().begin, Last().retries.at(0).time);
  // The READ's last three responses count too.
  EXPECT_EQ(Resent(), nic(0).Count("tx_resent") + 3);
}

TEST_F(TracerTest, ReportsEachRequestOnceInOrderUnderEveryFaultOnAHostileHost) {
  platform().hostile = true;
  platform().faults = {.loss = 0.02, .corruption = 0.02, .duplication = 0.02, .reordering = 0.02};
  auto [alice, bob] = Connect({.timeout = 2, .depth = 32});
  std::vector<std::optional<std::uint64_t>> ids;
  for (int round = 0; round < 8; ++round) {
    Batch batch(alice, bob);
    for (std::size_t i = 0; i < 15; ++i) {
      ids.push_back(batch
                        .Add({.opcode = kOperations[i % kOperations.size()],
                              .length = 200 * i,
                              .pieces = std::vector<std::size_t>(i % 8 == 4 ? 8 : 1,
                                                                 i % 8 == 4 ? 25 * i : 200 * i),
                              .signalled = i % 3 == 2})
                        .id());
    }
    ASSERT_TRUE(batch.PostAndFinish());
  }
  Settle();

  ASSERT_EQ(log().requests.size(), ids.size());
  for (std::size_t i = 0; i < ids.size(); ++i) {
    const traced::Request& request = log().requests[i];
    EXPECT_EQ(request.id, ids[i]);
    EXPECT_EQ(request.ending, i % 3 == 2 ? Ending::kCompleted : Ending::kUnsignalled);
    EXPECT_THAT(StagesOf(request), testing::HasSubstr("answer"));
  }
  const auto resent = std::ranges::count_if(
      log().frames, [](const auto& frame) { return frame.resent && frame.sender == 0; });
  EXPECT_GT(resent, 0);
  EXPECT_EQ(resent, nic(0).Count("tx_resent"));
  EXPECT_EQ(log().arrivals.size(), nic(0).Count("rx_frames") + nic(1).Count("rx_frames"));
  for (const auto& [frame, when] : log().arrivals) {
    ASSERT_NE(frame.sender, traced::kNoStation);
    EXPECT_LT(when.begin - frame.sending.end - frame.fate.delay, 1500ns);
  }
  EXPECT_TRUE(log().dropped.empty());
}

TEST_F(TracerTest, SaysHowARequestEndedThatDidNotSucceed) {
  {
    auto [alice, bob] = Connect();
    alice.PostWrite(RandomBytes(8), {.address = 0, .key = RemoteKey{0x7777}});
    alice.PostWrite(RandomBytes(8), bob.remote_buffer());
    alice.TakeCompletions(2);
  }
  {
    auto [alice, bob] = Connect({.timeout = 0});
    wire().DropAll(alice);
    alice.PostWrite(RandomBytes(8), bob.remote_buffer());
    Settle();
  }
  auto [alice, bob] = Connect({.timeout = 0});
  wire().DropAll(alice);
  alice.PostWrite(RandomBytes(8), bob.remote_buffer());
  RunFor(50us);
  ASSERT_TRUE(fabric().Finish().ok());

  std::string outcomes;
  for (const traced::Request& request : log().requests) {
    outcomes += std::string(request.Outcome()) + ";";
  }
  EXPECT_EQ(outcomes, "remote access error;flushed;discarded with its QP;unfinished;");
  EXPECT_THAT(StagesOf(log().requests.at(0)), testing::EndsWith("responder, answer, completion"));
  EXPECT_GT(TimeIn(Last(), traced::Stage::kUnanswered), 45us);
}

TEST_F(TracerTest, FollowsRequestsThatMakeNoFrames) {
  auto [alice, bob] = Loop();
  ASSERT_TRUE(Moves(alice, bob, {.opcode = Opcode::kSend, .length = 2000}));
  EXPECT_EQ(StagesOf(Last()), "descriptor fetch, loopback, completion");
  EXPECT_EQ(log().receives.size(), 1);

  auto [carol, dave] = Connect();
  carol.PostInvalidate(RemoteKey{0x7777});
  carol.TakeCompletions(1);
  EXPECT_EQ(Last().Operation(), "invalidate");
  EXPECT_EQ(StagesOf(Last()), "descriptor fetch, completion");
  EXPECT_TRUE(log().frames.empty());
}

TEST_F(TracerTest, ABindTakesNoPsnAndEndsUnsignalledWhenTheNextRequestLeaves) {
  auto [alice, bob] = Connect();
  auto window = Must(MemoryWindow::Create(nic(0).domain(), WindowType::k2));
  const Binding binding = window.NextBinding(alice.region(), 0, 64, {.remote_write = true});
  alice.Post({.opcode = Opcode::kBind, .binding = binding, .signalled = false});
  alice.PostWrite(RandomBytes(8), bob.remote_buffer());
  ASSERT_THAT(alice.AwaitCompletion(), CompletedOk());
  EXPECT_EQ(Psn{Last().first_psn}, alice.psn());
  EXPECT_EQ(log().requests.at(0).Operation(), "bind");
  EXPECT_EQ(log().requests.at(0).when.end, Last().sent);

  ASSERT_TRUE(Moves(
      bob, alice, {.opcode = Opcode::kSendWithInvalidate, .length = 8, .invalidate = binding.key}));
  EXPECT_EQ(Last().Operation(), "SEND with invalidate");
  EXPECT_TRUE(Last().answered && log().receives.at(0).arrival);
}

TEST_F(TracerTest, FollowsADatagramToAGroup) {
  auto [alice, bob] = Connect({.service = Service::kDatagram});
  const IpAddress group{{239, 1, 2, 3}};
  Must(bob.qp().Attach(group));
  const auto address = Must(AddressHandle::Create(nic(0).device(), {.ip = group}));
  bob.PostReceive(100);
  Settle();

  alice.Post({.local = alice.Stage(RandomBytes(8)), .to{&address, kMulticastQpn, kQkey}});

  ASSERT_THAT(bob.AwaitCompletion(), CompletedOk());
  EXPECT_EQ(StagesOf(Last()), "descriptor fetch, payload DMA, sending, completion");
  EXPECT_GT(log().receives.at(0).arrival.value().begin, Last().sent);
}

TEST_F(TracerTest, FindsSharedReceivesAndTheCompletionsOfAResizedQueue) {
  auto shared = Must(SharedReceiveQueue::Create(nic(1).domain(), {}));
  auto [alice, bob] = Connect({}, {.shared_receives = &shared});
  ASSERT_TRUE(bob.cq().Resize(4096).ok());
  Transfer send(alice, bob, {.opcode = Opcode::kSend, .length = 2000});
  send.Post();
  ASSERT_TRUE(send.Finish());
  Settle();

  EXPECT_EQ(log().receives.at(0).id, send.receive_id());
  EXPECT_LT(log().receives.at(0).posted.value(), Last().sent);
}

TEST_F(TracerTest, TellsWhichFramesTheSwitchDropped) {
  platform().ethernet_switch = {.buffer_bytes = 16384};
  platform().setups = {{}, {.link = sim::LinkOptions{.gbps = 25}}};
  auto [alice, bob] = Connect();
  ASSERT_TRUE(Moves(alice, bob, {.length = 32 * 1024}));
  RunFor(2ms);
  ASSERT_TRUE(fabric().Finish().ok());

  EXPECT_GT(log().dropped.size(), 0);
  EXPECT_EQ(log().dropped.size(), fabric().statistics().frames_dropped);
}

TEST_F(TracerTest, WithoutDescriptorsItStillShowsFramesRetriesAndCompletions) {
  probe_->hides_reads = true;
  auto [alice, bob] = Connect();
  wire().DropOnce(alice, alice.psn(1));

  const std::uint64_t id = alice.PostWrite(RandomBytes(3 * 1024), bob.remote_buffer());

  ASSERT_THAT(alice.AwaitCompletion(), CompletedOk());
  EXPECT_EQ(Last().id, id);
  EXPECT_FALSE(Last().opcode);
  EXPECT_EQ(log().frames.size(), wire().log().size());
  EXPECT_EQ(Resent(), 2);
}

TEST_F(TracerTest, NothingPilesUpWhicheverRingsItSees) {
  log().only_latest = true;
  fabric().SetScript(nullptr);  // The wire keeps a log.
  for (const int hidden : {0, 1, 2, 3}) {
    Settle();
    probe_->hides_reads = (hidden & 1) != 0;
    probe_->hides_writes = (hidden & 2) != 0;
    auto [alice, bob] = Connect({.depth = 32});
    const auto heap_after = [&](int rounds) {
      for (int round = 0; round < rounds; ++round) {
        for (int i = 0; i < 32; ++i) {
          alice.Post({.opcode = Opcode::kWrite, .remote = bob.remote_buffer()});
        }
        EXPECT_EQ(alice.TakeCompletions(32).size(), 32);
      }
      const struct mallinfo2 heap = mallinfo2();
      return static_cast<std::int64_t>(heap.uordblks + heap.hblkhd);
    };
    const std::int64_t before = heap_after(10);
    // Of 960 requests, 16 bytes each would show.
    EXPECT_LT(heap_after(30) - before, 12'000) << hidden;
  }
}

}  // namespace
}  // namespace skerry::cosim
