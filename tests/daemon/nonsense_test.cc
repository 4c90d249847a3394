// A client that misbehaves hurts only itself.

#include <cstdlib>
#include <random>
#include <thread>

#include "tests/daemon/clients.h"

namespace skerry::daemon_test {
namespace {

namespace call = remote::call;
using Bytes = std::vector<std::byte>;
using remote::Descriptor;
using remote::DoorbellPage;

const int kScale = std::getenv("SKERRY_LONG") != nullptr ? 20 : 1;

void Scribble(std::span<std::byte> bytes, std::mt19937& random) {
  std::ranges::generate(bytes, [&random] { return static_cast<std::byte>(random()); });
}

Bytes BytesOf(const remote::Writer& writer) {
  return {writer.bytes().begin(), writer.bytes().end()};
}

std::uint32_t IndexOf(const QueuePair& qp) {
  return Raw(qp.number()) & ((1U << abi::kQpIndexBits) - 1);
}

// Empty if the daemon hangs up instead.
Bytes AnswerTo(const Descriptor& socket, const Bytes& request) {
  return remote::Send(socket, request) ? AwaitMessage(socket) : Bytes();
}

class NonsenseTest : public DaemonTest {
 protected:
  void TearDown() override { EXPECT_TRUE(bystanders_.Works()); }

  // A connection on which the greeting has been read.
  Descriptor Connect() {
    Descriptor socket = Must(remote::Connect(daemon_.socket()));
    EXPECT_FALSE(AwaitMessage(socket).empty());
    return socket;
  }

  Descriptor Open() {
    Descriptor socket = Connect();
    EXPECT_TRUE(remote::Send(socket, remote::EncodeRequest(call::kOpen, "skerry0").bytes()));
    EXPECT_TRUE(IsReadable(socket.get(), kPatience));
    remote::Receive(socket, opened_, remote::kMaxMessageDescriptors);
    return socket;
  }

  Pair bystanders_;
  remote::Message opened_;  // Keeps the latest session's files open.
  std::mt19937 random_{1};
};

TEST_F(NonsenseTest, AMalformedMessageEndsItsSession) {
  const Bytes valid = BytesOf(remote::EncodeRequest(call::kCreateKey, {}));
  Bytes longer = valid;
  longer.emplace_back();
  Bytes bad_bool = valid;
  bad_bool.back() = std::byte{2};
  Bytes other_version = valid;
  other_version.front() ^= std::byte{2};
  Bytes noise(100);
  Scribble(noise, random_);
  ASSERT_FALSE(AnswerTo(Open(), valid).empty());

  for (const Bytes& message :
       {Bytes(), Bytes(valid.begin(), valid.begin() + 3), Bytes(valid.begin(), valid.end() - 1),
        longer, bad_bool, other_version, noise, Bytes(remote::kMaxMessageBytes + 1),
        BytesOf(remote::EncodeRequest(remote::Call<void>{999})),
        BytesOf(remote::EncodeRequest(call::kOpen, "skerry1"))}) {
    EXPECT_TRUE(AnswerTo(Open(), message).empty()) << message.size();
  }
  EXPECT_TRUE(AnswerTo(Connect(), valid).empty());
  const remote::Call<void, std::uint32_t> endless_name{call::kOpen.code};
  EXPECT_TRUE(AnswerTo(Connect(), BytesOf(remote::EncodeRequest(endless_name, ~0U))).empty());
}

TEST_F(NonsenseTest, AClientThatReadsNoAnswersIsDroppedWithAllThatItMade) {
  const std::size_t rings = daemon_.RingCount();
  const Descriptor socket = Open();
  const remote::Writer request = remote::EncodeRequest(call::kCreateCq, {ObjectId{1}, 4, 0});

  ASSERT_TRUE(remote::Send(socket, request.bytes()));
  ASSERT_TRUE(IsReadable(socket.get(), kPatience));
  EXPECT_EQ(daemon_.RingCount(), rings + 1);
  ASSERT_TRUE(remote::Send(socket, request.bytes()));

  EXPECT_TRUE(Eventually([&] { return daemon_.RingCount() == rings; }));
}

TEST_F(NonsenseTest, FilesThatAClientSendsAreNotKept) {
  const Descriptor socket = Connect();
  const std::size_t before = daemon_.DescriptorCount();
  std::array<Descriptor, 2> files{Descriptor(dup(STDERR_FILENO)), Descriptor(dup(STDERR_FILENO))};

  ASSERT_TRUE(remote::Send(socket, remote::EncodeRequest(call::kList).bytes(), files));

  EXPECT_FALSE(AwaitMessage(socket).empty());
  EXPECT_EQ(daemon_.DescriptorCount(), before);
}

TEST_F(NonsenseTest, AnotherClientsObjectsCannotBeNamed) {
  RawClient raw("skerry0");
  remote::Connection& daemon = *raw.connection;
  const std::uint32_t qp = IndexOf(bystanders_.alice.qp);
  const std::uint32_t key = Raw(bystanders_.alice.memory.lkey());

  EXPECT_EQ(daemon.Ask(call::kDestroyQp, qp).error().code(), ErrorCode::kNotFound);
  EXPECT_EQ(daemon.Ask(call::kModifyQp, qp, QpState::kError, {}).error().code(),
            ErrorCode::kNotFound);
  EXPECT_EQ(daemon.Ask(call::kDestroyKey, key, {}).error().code(), ErrorCode::kNotFound);
  for (std::uint32_t index = 0; index < 4; ++index) {
    EXPECT_EQ(daemon.Ask(call::kDestroyCq, index).error().code(), ErrorCode::kNotFound);
    EXPECT_EQ(daemon.Ask(call::kCreateKey, {.domain = index}).error().code(), ErrorCode::kNotFound);
  }
}

// Calls that make sense of each other, so that a damaged one gets past the first check.
std::vector<Bytes> PlausibleCalls(const Descriptor& socket, std::span<std::byte> memory) {
  std::vector<Bytes> calls;
  const auto add = [&calls](const remote::Writer& request) { calls.push_back(BytesOf(request)); };
  const auto make = [&](const remote::Writer& request) {
    add(request);
    return Must(remote::DecodeAnswer<std::uint32_t>(AnswerTo(socket, calls.back())));
  };
  using remote::EncodeRequest;
  const auto domain = make(EncodeRequest(call::kCreateDomain));
  const internal::KeyRequest region{domain, reinterpret_cast<std::uintptr_t>(memory.data()),
                                    memory.size(), 0, true};
  const auto key = make(EncodeRequest(call::kCreateKey, region));
  const auto window = make(EncodeRequest(call::kCreateWindow, domain, WindowType::k2));
  const auto cq = make(EncodeRequest(call::kCreateCq, {ObjectId{1}, 4, 0}));
  const auto srq = make(EncodeRequest(call::kCreateSrq, {ObjectId{2}, domain, 5, 1, 0}));
  const auto qp = make(EncodeRequest(call::kReserveQpSlot, Must(internal::ShapeFor({}))));
  make(EncodeRequest(call::kCreateQp, qp, {ObjectId{3}, domain, cq, cq, 0}));
  const IpAddress ip = Must(IpAddress::Parse("127.77.0.2"));
  const QueuePairAttributes attributes{
      .peer = {Must(MacAddress::Parse("02:53:4b:00:00:02")), ip, QpNumber{99}},
      .connection = {.local_address = 1}};
  for (const QpState state : {QpState::kInit, QpState::kReadyToReceive, QpState::kReadyToSend}) {
    add(EncodeRequest(call::kModifyQp, qp, state, attributes));
  }
  add(EncodeRequest(call::kReplaceKey, key, region));
  add(EncodeRequest(call::kResizeCq, cq, 5, 0));
  add(EncodeRequest(call::kSetSrqLimit, srq, 1));
  add(EncodeRequest(call::kUnbindWindow, window));
  add(EncodeRequest(call::kQueryQp, qp));
  add(EncodeRequest(call::kReadCounter, 0));
  add(EncodeRequest(call::kLookup, ip, 1));
  add(EncodeRequest(call::kDestroyDomain, domain));
  add(EncodeRequest(call::kDestroyCq, cq));
  add(EncodeRequest(call::kFreeQpSlot, qp));
  add(EncodeRequest(call::kDestroySrq, srq));
  add(EncodeRequest(call::kDestroyQp, qp));
  add(EncodeRequest(call::kDestroyWindow, window));
  add(EncodeRequest(call::kDestroyKey, key, {}));
  return calls;
}

TEST_F(NonsenseTest, CallsWithDamagedArgumentsInAnyOrderLeaveNothingBehind) {
  constexpr std::size_t kHeaderBytes = 8;
  const std::size_t rings = daemon_.RingCount();
  Bytes memory(64);
  int refused = 0;

  for (int session = 0; session < 8 * kScale; ++session) {
    const Descriptor socket = Open();
    const std::vector<Bytes> calls = PlausibleCalls(socket, memory);
    for (int count = 0; count < 100; ++count) {
      Bytes request = calls[random_() % calls.size()];
      if (request.size() > kHeaderBytes && random_() % 4 != 0) {
        const std::size_t place = kHeaderBytes + random_() % (request.size() - kHeaderBytes);
        request[place] ^= static_cast<std::byte>(1 << random_() % 8);
      }
      const Bytes answer = AnswerTo(socket, request);
      if (answer.empty()) {
        break;
      }
      refused += answer.front() == std::byte{0} ? 1 : 0;
    }
  }

  EXPECT_GT(refused, 50);
  EXPECT_TRUE(Eventually([&] { return daemon_.RingCount() == rings; }));
}

TEST_F(NonsenseTest, ScribbledRingsFailTheirOwnQueuePairs) {
  for (int round = 0; round < 2 * kScale; ++round) {
    Child vandal([this, round](const Line&) {
      std::mt19937 random(round);
      Pair own;
      // The daemon stands still, so that it finds the descriptors spoilt.
      daemon_.Suspend();
      for (int count = 0; count < 20; ++count) {
        Must(own.alice.qp.PostSend({.local = own.alice.memory.whole()}));
        Must(own.bob.qp.PostReceive({.local = own.bob.memory.whole()}));
      }
      for (const std::span<std::byte> ring : MappingsOf(getpid(), "skerry-ring")) {
        Scribble(ring, random);
      }
      daemon_.Resume();
      EXPECT_TRUE(Eventually([&] { return Must(own.alice.qp.QueryState()) == QpState::kError; }));
    });
    EXPECT_TRUE(vandal.Succeeded());
  }
  EXPECT_GT(Must(bystanders_.alice.device.ReadCounter("bad_descriptors")), 0);
}

TEST_F(NonsenseTest, AScribbledDoorbellPageEndsItsSession) {
  RawClient scribbler("skerry0");
  RawClient escaper("skerry0");

  Scribble(scribbler.doorbells.bytes(), random_);
  remote::SendToken(scribbler.files[2]);
  escaper.Ring(abi::kPageBytes / 4, 0);  // The first word of the next owner's page.

  EXPECT_TRUE(scribbler.IsDropped());
  EXPECT_TRUE(escaper.IsDropped());
}

TEST_F(NonsenseTest, ADoorbellForAnotherClientsQueueIsDroppedByTheNic) {
  RawClient raw("skerry0");

  raw.Ring(static_cast<std::uint32_t>(abi::Doorbell::kSend),
           abi::DoorbellWord().set_target(IndexOf(bystanders_.alice.qp)).set_index(1).words[0]);

  EXPECT_TRUE(Eventually(
      [this] { return Must(bystanders_.alice.device.ReadCounter("bad_send_doorbells")) == 1; }));
}

TEST_F(NonsenseTest, AFloodOfRandomDoorbellsStarvesNobody) {
  RawClient raw("skerry0");
  for (auto& entry : raw.page().entries) {
    entry = {static_cast<std::uint32_t>(random_() % 8), static_cast<std::uint32_t>(random_())};
  }
  const std::jthread flood([&raw](const std::stop_token& stop) {
    while (!stop.stop_requested()) {
      raw.page().rung = raw.page().taken + DoorbellPage::kEntries;
      remote::SendToken(raw.files[2]);
      std::this_thread::sleep_for(std::chrono::microseconds(200));
    }
  });
  ASSERT_TRUE(Eventually([&raw] { return raw.page().taken > 0; }));

  EXPECT_TRUE(bystanders_.Works());
  EXPECT_TRUE(bystanders_.alice.qp.QueryState().ok());
  EXPECT_EQ(raw.page().dismissed, 0);
}

TEST_F(NonsenseTest, EventsThatNobodyReadsTakeOneToken) {
  Host& alice = bystanders_.alice;
  for (int count = 0; count < 5; ++count) {
    alice.completions.Arm();
    ASSERT_TRUE(bystanders_.Works());
  }

  const Descriptor events(dup(*alice.device.event_fd()));
  EXPECT_EQ(AwaitMessage(events).size(), 1);
  EXPECT_FALSE(IsReadable(events.get()));
}

TEST_F(NonsenseTest, SharedMemoryCannotBeCutShortNorTheSignOfLifeForged) {
  RawClient raw("skerry0");
  Must(raw.connection->Ask(call::kCreateCq, {ObjectId{1}, 8, 0}));
  const std::vector<Descriptor> ring = raw.connection->TakeDescriptors();

  EXPECT_NE(ftruncate(ring.at(0).get(), 0), 0);
  EXPECT_NE(ftruncate(raw.files[0].get(), 0), 0);
  EXPECT_NE(ftruncate(raw.files[1].get(), 0), 0);
  EXPECT_FALSE(remote::UninheritedMemory::Map(raw.files[0], /*writable=*/true).ok());
  EXPECT_LT(write(raw.files[0].get(), "x", 1), 0);
}

}  // namespace
}  // namespace skerry::daemon_test
