#include "sw/cli/bench/raw.h"

#include <algorithm>
#include <array>
#include <chrono>
#include <cstddef>
#include <span>
#include <utility>
#include <vector>

#include "sw/cli/base/errors.h"
#include "sw/cli/base/output.h"

namespace skerry::cli {
namespace {

using namespace std::chrono_literals;

constexpr std::uint32_t kSendDepth = 8192;
constexpr std::uint32_t kPosted = 1024;  // Also the number of different frames.
constexpr std::uint32_t kPerDoorbell = 32;
constexpr std::uint32_t kSlots = 2048;
constexpr std::uint64_t kWarmUp = 1024;
constexpr std::uint16_t kPort = 9;  // Discard.
constexpr std::size_t kEthernetBytes = 14;
constexpr std::size_t kIpBytes = 20;
constexpr std::size_t kHeaderBytes = kEthernetBytes + kIpBytes + 8;
constexpr double kWireOverheadBytes = 24;

std::array<std::uint8_t, 2> BigEndian(std::size_t value) {
  return {static_cast<std::uint8_t>(value >> 8), static_cast<std::uint8_t>(value)};
}

// Ethernet, IPv4 and UDP, without the checksums.
void WriteHeaders(std::span<std::byte> frame, const Device& from, const Device& to) {
  auto out = frame.begin();
  const auto put = [&out](const auto&... parts) {
    ((out = std::ranges::copy(std::as_bytes(std::span(parts)), out).out), ...);
  };
  const std::size_t datagram = frame.size() - kEthernetBytes;
  constexpr std::array<std::uint8_t, 8> kWholeUdp{0, 0, 0x40, 0, 64, 17, 0, 0};
  put(to.mac().bytes(), from.mac().bytes(), BigEndian(0x0800));
  put(BigEndian(0x4500), BigEndian(datagram), kWholeUdp, from.ip().ipv4(), to.ip().ipv4());
  put(BigEndian(kPort), BigEndian(kPort), BigEndian(datagram - kIpBytes), BigEndian(0));
}

class RawStream {
 public:
  static Result<RawStream> Open(Testbed& testbed, std::uint32_t frame_bytes) {
    Node& from = testbed.node(0);
    Node& to = testbed.node(1);
    SKERRY_ASSIGN_OR_RETURN(auto frames,
                            testbed.Allocate(from, std::size_t{kPosted} * frame_bytes));
    FillWithPattern(frames.bytes(), frame_bytes);
    for (std::size_t frame = 0; frame < kPosted; ++frame) {
      WriteHeaders(frames.bytes().subspan(frame * frame_bytes, frame_bytes), from.device,
                   to.device);
    }
    SKERRY_ASSIGN_OR_RETURN(auto cq, CompletionQueue::Create(from.device));
    SKERRY_ASSIGN_OR_RETURN(auto qp, QueuePair::Create(from.domain, cq,
                                                       {.service = Service::kRaw,
                                                        .send_depth = kSendDepth,
                                                        .max_send_sges = 1,
                                                        .max_inline_bytes = 0}));
    SKERRY_RETURN_IF_ERROR(qp.Activate());
    SKERRY_ASSIGN_OR_RETURN(auto inbox,
                            RawReceiveQueue::Create(to.device, to.domain,
                                                    {.slots = kSlots, .slot_bytes = frame_bytes}));
    SKERRY_RETURN_IF_ERROR(inbox.Steer({.udp_port = kPort}));
    return RawStream(testbed, frame_bytes, std::move(frames), std::move(cq), std::move(qp),
                     std::move(inbox));
  }

  // Gives the time from the arrival of the last frame of the warm-up to that of the last of all.
  Result<sim::Time> Run(std::uint64_t total, const Progress& progress) {
    std::array<ReceivedFrame, kPerDoorbell> arrivals;
    sim::Time first{};
    sim::Time last{};
    for (std::uint64_t received = 0; received < total;) {
      SKERRY_RETURN_IF_ERROR(Post(total));
      SKERRY_ASSIGN_OR_RETURN(const std::size_t count, inbox_.Receive(arrivals, 100ms));
      if (count == 0) {
        return Failed(fmt::format("only {} of {} frames arrived", received, total));
      }
      for (const ReceivedFrame& frame : std::span(arrivals).first(count)) {
        if (!IsFrame(received, frame)) {
          return Failed(fmt::format("frame {} was lost or changed", received));
        }
        (++received <= kWarmUp ? first : last) = frame.timestamp;
      }
      progress(static_cast<double>(received) / static_cast<double>(total));
    }
    return last - first;
  }

 private:
  RawStream(Testbed& testbed, std::uint32_t frame_bytes, MemoryRegion frames, CompletionQueue cq,
            QueuePair qp, RawReceiveQueue inbox)
      : testbed_(&testbed),
        frame_bytes_(frame_bytes),
        frames_(std::move(frames)),
        cq_(std::move(cq)),
        qp_(std::move(qp)),
        inbox_(std::move(inbox)) {}

  std::size_t OffsetOf(std::uint64_t frame) const { return frame % kPosted * frame_bytes_; }

  bool IsFrame(std::uint64_t number, const ReceivedFrame& frame) const {
    const auto sent = frames_.bytes().subspan(OffsetOf(number), frame_bytes_);
    return frame.bytes.size() == sent.size() &&
           std::ranges::equal(frame.bytes.subspan(kHeaderBytes), sent.subspan(kHeaderBytes));
  }

  Result<void> Post(std::uint64_t total) {
    while (const auto completion = cq_.Poll()) {
      SKERRY_RETURN_IF_ERROR(testbed_->CheckSuccess(*completion));
    }
    while (posted_ < total && kSendDepth - qp_.send_room() + kPerDoorbell <= kPosted) {
      std::array<SendRequest, kPerDoorbell> chain;
      for (SendRequest& request : chain) {
        request = {.local = frames_.Slice(OffsetOf(posted_++), frame_bytes_),
                   .signalled = &request == &chain.back(),
                   .checksums = true};
      }
      SKERRY_RETURN_IF_ERROR(qp_.PostSend(chain));
    }
    return {};
  }

  Testbed* testbed_;
  std::uint32_t frame_bytes_;
  MemoryRegion frames_;
  CompletionQueue cq_;
  QueuePair qp_;
  RawReceiveQueue inbox_;
  std::uint64_t posted_ = 0;
};

}  // namespace

Result<RawRate> MeasureRawRate(Testbed& testbed, std::uint32_t frame_bytes, std::uint64_t frames,
                               const Progress& progress) {
  SKERRY_ASSIGN_OR_RETURN(RawStream stream, RawStream::Open(testbed, frame_bytes));
  SKERRY_ASSIGN_OR_RETURN(const sim::Time time, stream.Run(kWarmUp + frames, progress));
  const double rate = static_cast<double>(frames) / std::chrono::duration<double>(time).count();
  const double link_bytes_per_second = testbed.node(0).device.link_gbps() * 1e9 / 8;
  return RawRate{rate, rate * (frame_bytes + kWireOverheadBytes) / link_bytes_per_second};
}

}  // namespace skerry::cli
