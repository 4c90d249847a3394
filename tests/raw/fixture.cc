#include "tests/raw/fixture.h"

#include <algorithm>
#include <stdexcept>
#include <utility>

#include "sim/open.h"

namespace skerry::raw_tests {
namespace {

constexpr std::size_t kMemoryBytes = 1 << 20;
constexpr std::uint8_t kUdp = 17;

}  // namespace

Bytes MakeFrame(const FrameShape& shape) {
  Bytes frame(std::max<std::size_t>(shape.size, 64));
  for (std::size_t i = 0; i < frame.size(); ++i) {
    frame[i] = static_cast<std::byte>((shape.serial >> (i % 4 * 8)) + i / 4);
  }
  const auto put = [&frame](std::size_t offset, unsigned word) {
    frame[offset] = static_cast<std::byte>(word >> 8);
    frame[offset + 1] = static_cast<std::byte>(word);
  };
  std::ranges::copy(std::as_bytes(std::span(shape.to.bytes())), frame.begin());
  put(6, 0x0200);  // The source is no group.
  const std::size_t ip = shape.tagged ? 18 : 14;
  put(12, 0x8100);
  put(ip - 2, shape.ethertype);
  if (shape.udp_port && shape.ethertype == kIpv4) {
    put(ip, 0x4500);
    put(ip + 6, shape.fragment ? 0x0010 : 0);
    put(ip + 8, kUdp);
    put(ip + 22, *shape.udp_port);
  } else if (shape.udp_port) {
    put(ip, 0x6000);
    put(ip + 6, kUdp << 8);
    put(ip + 42, *shape.udp_port);
  }
  frame.resize(shape.size);
  return frame;
}

Host::Host(Device opened)
    : device(std::move(opened)),
      domain(Must(ProtectionDomain::Create(device))),
      memory(Must(MemoryRegion::Allocate(domain, kMemoryBytes, {.remote_write = true}))),
      completions(Must(CompletionQueue::Create(device))),
      sender(Must(QueuePair::Create(domain, completions,
                                    {.service = Service::kRaw, .send_depth = kDepth}))) {
  Must(sender.Activate());
}

Sge Host::Stage(const Bytes& frame) {
  const std::size_t offset = staged + frame.size() <= memory.size() ? staged : 0;
  std::ranges::copy(frame, &memory.bytes()[offset]);
  staged = offset + frame.size();
  return memory.Slice(offset, frame.size());
}

void Host::Send(const Bytes& frame) {
  sender.PostSend({.local = Stage(frame)}).value();
  if (const Completion sent = Await(); !sent.ok()) {
    throw std::runtime_error(ToString(sent.status));
  }
}

Completion Host::Await() {
  // A daemon's device measures this by the wall clock.
  const std::optional<Completion> completion = completions.Wait(100s);
  if (!completion) {
    throw std::runtime_error("no completion came");
  }
  return *completion;
}

RawReceiveQueue Host::Listen(const SteeringRule& rule, const RawReceiveOptions& options) {
  RawReceiveQueue queue = Must(RawReceiveQueue::Create(device, domain, options));
  Must(queue.Steer(rule));
  return queue;
}

std::vector<Bytes> Drain(RawReceiveQueue& queue, std::chrono::nanoseconds timeout) {
  std::vector<ReceivedFrame> frames(Host::kDepth);
  frames.resize(Must(queue.Receive(frames, timeout)));
  std::vector<Bytes> copies;
  copies.reserve(frames.size());
  for (const ReceivedFrame& frame : frames) {
    copies.emplace_back(frame.bytes.begin(), frame.bytes.end());
  }
  return copies;
}

RawTest::RawTest(const sim::FabricOptions& options)
    : fabric_(Must(sim::Fabric::Create(options))),
      alice_(Must(sim::OpenDevice(*fabric_, 0))),
      bob_(Must(sim::OpenDevice(*fabric_, 1))) {}

void RawTest::TearDown() {
  EXPECT_TRUE(fabric_->RunUntilIdle(1ms));
  EXPECT_TRUE(fabric_->dma_faults().empty());
  Must(fabric_->Finish());
}

Bytes RawTest::Frame(FrameShape shape) const {
  shape.to = shape.to == MacAddress() ? bob_.device.mac() : shape.to;
  return MakeFrame(shape);
}

}  // namespace skerry::raw_tests
