// Rings that a program drives by itself, dmabufs, and all of that through a daemon.

#include <fcntl.h>
#include <gmock/gmock.h>
#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <cstring>
#include <stdexcept>

#include "hw/abi/abi.h"
#include "tests/daemon/processes.h"
#include "tests/raw/fixture.h"

namespace skerry::raw_tests {
namespace {

constexpr std::size_t kPart = kPlacementAlignment;

// A memfd stands in for a dmabuf: both are descriptors with a size that can be mapped.
class SharedFile {
 public:
  static constexpr std::size_t kBytes = 8 * kPart;

  SharedFile() : file_(memfd_create("dmabuf", MFD_CLOEXEC)) {
    if (ftruncate(file_.get(), kBytes) != 0) {
      throw std::runtime_error("cannot size a memfd");
    }
    pages_ = mmap(nullptr, kBytes + kPart, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    std::size_t room = kBytes + kPart;
    start_ = pages_;
    std::align(kPart, kBytes, start_, room);
    start_ = mmap(start_, kBytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, file_.get(), 0);
  }
  SharedFile(const SharedFile&) = delete;
  SharedFile& operator=(const SharedFile&) = delete;
  ~SharedFile() { munmap(pages_, kBytes + kPart); }

  int descriptor() const { return file_.get(); }
  std::byte* bytes() const { return static_cast<std::byte*>(start_); }
  MemoryRegion Register(Host& host) const {
    return Must(MemoryRegion::RegisterDmabuf(
        host.domain, descriptor(), 0, kBytes,
        {.virtual_address = reinterpret_cast<std::uintptr_t>(start_)}));
  }

 private:
  remote::Descriptor file_;
  void* pages_ = nullptr;
  void* start_ = nullptr;
};

abi::Completion Take(ExportedCompletionQueue& queue) {
  auto& entry = static_cast<abi::Completion*>(queue.ring)[queue.next % queue.entries];
  const std::int64_t deadline = BusNanoseconds(queue.consumed) + 100'000'000'000;
  abi::Completion seen;
  while (seen.words[3] = std::atomic_ref(entry.words[3]).load(),
         seen.phase() == (queue.next / queue.entries % 2 == 1)) {
    if (!PauseForDevice(queue.consumed, deadline - BusNanoseconds(queue.consumed))) {
      throw std::runtime_error("no completion came");
    }
  }
  seen = entry;
  RingDoorbell(queue.consumed, ++queue.next);
  return seen;
}

void Post(ExportedSendQueue& queue, abi::SendHeader header, const Sge& sge) {
  header.set_units(1).set_sge_count(1).set_signalled(true).set_length(sge.length);
  const abi::Sge piece =
      abi::Sge().set_address(sge.address).set_length(sge.length).set_key(Raw(sge.key));
  auto* unit = static_cast<std::byte*>(queue.ring) + queue.next % queue.units * std::size_t{64};
  std::memcpy(unit, &header, sizeof header);
  std::memcpy(unit + sizeof header, &piece, sizeof piece);
  RingDoorbell(queue.posted, ++queue.next);
}

// Sends laps of frames with every ring and buffer in a dmabuf, and touches only the exports.
void ExpectPlacedQueuesWork(Host& alice, Host& bob) {
  const SharedFile here;
  const SharedFile there;
  MemoryRegion sending = here.Register(alice);
  std::optional receiving = there.Register(bob);
  CompletionQueue cq = Must(CompletionQueue::Create(alice.device, {.depth = 2}));
  ExportedCompletionQueue sent = Must(cq.Export({&sending, kPart}));
  QueuePair qp = Must(QueuePair::Create(
      alice.domain, cq,
      {.service = Service::kRaw, .send_depth = 16, .max_send_sges = 1, .max_inline_bytes = 0}));
  ExportedSendQueue sends = Must(qp.ExportSends({&sending, 2 * kPart}));
  Must(qp.Activate());
  auto queue =
      bob.Listen({.ethertype = kExperimental},
                 {.slots = 4, .buffer = {&*receiving, kPart}, .completions = {&*receiving}});
  receiving.reset();
  ExportedReceiveQueue inbox = Must(queue.Export());
  ASSERT_EQ(sends.ring, here.bytes() + 2 * kPart);
  ASSERT_EQ(inbox.buffer, there.bytes() + kPart);
  EXPECT_EQ(sends.posted.address, nullptr);

  for (std::uint32_t serial = 0; serial < 2 * sends.units + 1; ++serial) {
    const Bytes frame = MakeFrame({.to = bob.device.mac(), .size = 60 + serial, .serial = serial});
    std::ranges::copy(frame, here.bytes() + 1);
    Post(sends, abi::SendHeader().set_opcode(abi::WorkOpcode::kSend),
         sending.Slice(1, frame.size()));
    ASSERT_EQ(Take(sent).index(), serial);
    const abi::Completion arrival = Take(inbox.completions);
    const auto* slot =
        static_cast<std::byte*>(inbox.buffer) + serial % 4 * std::size_t{inbox.slot_bytes};
    ASSERT_EQ(Bytes(slot, slot + arrival.length()), frame);
    RingDoorbell(inbox.posted, inbox.completions.next + inbox.completions.entries);
  }
  EXPECT_TRUE(Refused(sending.Close(), ErrorCode::kBusy, "a queue is placed"));
  Must(qp.Close());
  Must(cq.Close());
  Must(sending.Close());
}

using ExportTest = RawTest;

TEST_F(ExportTest, QueuesWorkInADmabuf) { ExpectPlacedQueuesWork(alice_, bob_); }

TEST_F(ExportTest, AConnectionGoesOnWhereTheDriverLeftItsRings) {
  QueuePair from = Must(QueuePair::Create(alice_.domain, alice_.completions));
  QueuePair to = Must(QueuePair::Create(bob_.domain, bob_.completions));
  Must(Connect(from, to));
  const Bytes message = Frame();
  const SendRequest write{.opcode = Opcode::kWrite,
                          .local = alice_.Stage(message),
                          .remote = bob_.memory.remote().At(0)};
  from.PostSend(write).value();
  EXPECT_TRUE(Refused(from.ExportSends(), ErrorCode::kBusy, "outstanding"));
  ASSERT_TRUE(alice_.Await().ok());

  ExportedSendQueue sends = Must(from.ExportSends());
  ExportedCompletionQueue completions = Must(alice_.completions.Export());
  Post(sends,
       abi::SendHeader()
           .set_opcode(abi::WorkOpcode::kWrite)
           .set_remote_address(bob_.memory.address() + 1000)
           .set_remote_key(Raw(bob_.memory.rkey())),
       write.local.view()[0]);
  fabric_->RunFor(10us);
  EXPECT_FALSE(alice_.completions.Poll());
  const abi::Completion done = Take(completions);
  EXPECT_EQ(done.status(), abi::Status::kSuccess);
  EXPECT_EQ(done.qpn(), sends.qpn);
  EXPECT_THAT(bob_.memory.bytes().subspan(1000, message.size()),
              testing::ElementsAreArray(message));
  EXPECT_EQ(from.PostSend(write).status, PostStatus::kWrongState);
  EXPECT_TRUE(Refused(from.ExportSends(), ErrorCode::kWrongState, "already"));
  EXPECT_TRUE(Refused(from.Modify(QpState::kReset), ErrorCode::kUnsupported, "exported"));
}

TEST_F(ExportTest, ABadPlacementIsRefusedAndChangesNothing) {
  const SharedFile file;
  const MemoryRegion region = file.Register(alice_);
  const MemoryRegion bobs = file.Register(bob_);
  const MemoryRegion read_only = Must(MemoryRegion::RegisterDmabuf(
      alice_.domain, file.descriptor(), 0, kPart, {.local_write = false}));
  CompletionQueue cq = Must(CompletionQueue::Create(alice_.device));
  constexpr ErrorCode kBad = ErrorCode::kInvalidArgument;
  EXPECT_TRUE(Refused(cq.Export({&region, 4096}), kBad, "64 KiB"));
  EXPECT_TRUE(Refused(cq.Export({&region, SharedFile::kBytes}), kBad, "needs 32768 bytes"));
  EXPECT_TRUE(Refused(cq.Export({&bobs}), kBad, "another device"));
  EXPECT_TRUE(Refused(cq.Export({&read_only}), kBad, "local_write"));
  EXPECT_TRUE(Refused(alice_.completions.Export({&region}), ErrorCode::kWrongState, "before"));
  QueuePair qp =
      Must(QueuePair::Create(alice_.domain, alice_.completions, {.service = Service::kRaw}));
  Must(qp.Activate());
  EXPECT_TRUE(Refused(qp.ExportSends({&region}), ErrorCode::kWrongState, "reset"));
  Must(cq.Export({&region}));
  qp.PostSend({.local = alice_.Stage(Frame())}).value();
  EXPECT_TRUE(alice_.Await().ok());
}

TEST_F(ExportTest, ADmabufThatCannotBeMappedIsRefusedWithTheReason) {
  const SharedFile file;
  const auto attempt = [this](int descriptor, std::uint64_t offset) {
    return MemoryRegion::RegisterDmabuf(alice_.domain, descriptor, offset, 100);
  };
  EXPECT_TRUE(Refused(attempt(-1, 0), ErrorCode::kInvalidArgument, "not open"));
  EXPECT_TRUE(Refused(attempt(file.descriptor(), SharedFile::kBytes - 99),
                      ErrorCode::kInvalidArgument, "no part of a dmabuf"));
  const remote::Descriptor sealed(memfd_create("sealed", MFD_CLOEXEC | MFD_ALLOW_SEALING));
  ASSERT_EQ(ftruncate(sealed.get(), 4096), 0);
  ASSERT_EQ(fcntl(sealed.get(), F_ADD_SEALS, F_SEAL_WRITE), 0);
  EXPECT_TRUE(Refused(attempt(sealed.get(), 0), ErrorCode::kUnsupported, "by mmap"));
}

TEST(RawDaemonTest, PlacedQueuesRulesAndTheClockWorkForClients) {
  const daemon_test::Daemon daemon;
  Host alice(Must(Device::Open("skerry0")));
  Host bob(Must(Device::Open("skerry1")));
  ExpectPlacedQueuesWork(alice, bob);

  Host other(Must(Device::Open("skerry1")));
  auto queue = bob.Listen({.ethertype = kExperimental}, {.slots = 1});
  EXPECT_TRUE(
      Refused(other.sender.Steer({.ethertype = kExperimental}), ErrorCode::kBusy, "has that"));
  Must(other.device.SetClock(1000h));
  alice.Send(MakeFrame({.to = bob.device.mac()}));
  alice.Send(MakeFrame({.to = bob.device.mac()}));
  EXPECT_TRUE(daemon_test::Eventually([&] { return Must(queue.ReadOverflows()) == 1; }));
  ReceivedFrame frame;
  ASSERT_EQ(Must(queue.Receive({&frame, 1}, 100s)), 1U);
  EXPECT_THAT(frame.timestamp, testing::AllOf(testing::Gt(1000h), testing::Lt(1001h)));
  Must(queue.Unsteer({.ethertype = kExperimental}));
  Must(other.sender.Steer({.ethertype = kExperimental}));
}

}  // namespace
}  // namespace skerry::raw_tests
