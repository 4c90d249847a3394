// Drivers and monitors for valid/ready streams. T is any type that Pack and Unpack take.

#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "hw/testing/bench.h"
#include "hw/testing/signal.h"

namespace skerry::bench {

// The members of the model that make up a stream.
struct StreamPorts {
  const void* valid = nullptr;
  const void* ready = nullptr;       // Null if the stream cannot be stalled.
  std::vector<const void*> payload;  // Concatenated, the most significant first.
  int lane = 0;                      // Which stream, where `valid` has a bit for each of several.
};

// Records a stream's transfers, and fails the test if a stalled offer changes or is withdrawn.
class StreamBase : public Agent {
 public:
  // The cycle of each transfer since the reset, for tests of latency and throughput.
  const std::vector<std::uint64_t>& transfer_cycles() const { return transfer_cycles_; }
  // Overrides the bench's Stalls for this stream: 0 never stalls, and 1 always does.
  void set_stall_probability(double probability) { stall_probability_ = probability; }
  // For a stream whose offer may change until it is taken.
  void allow_retraction() { allows_retraction_ = true; }

  void Sample() override;
  void Reset() override;

 protected:
  StreamBase(BenchBase& bench, const StreamPorts& ports);

  virtual void OnTransfer(Signal payload) = 0;

  // Offers the payload, or with null nothing but noise. Does nothing while an offer is stalled.
  void Offer(const Bytes* payload);
  void SetReady(bool ready);
  bool Stalls(double unless_overridden);
  int payload_width() const { return payload_width_; }

 private:
  Bytes ReadPayload() const;

  std::string name_;
  Signal valid_;
  std::optional<Signal> ready_;
  std::vector<Signal> payload_;
  int payload_width_ = 0;
  std::optional<Bytes> stalled_offer_;
  std::optional<double> stall_probability_;
  bool allows_retraction_ = false;
  std::vector<std::uint64_t> transfer_cycles_;
};

// Sends items into the block. While it has none to offer, the payload carries noise.
template <class T>
class StreamSource : public StreamBase {
 public:
  StreamSource(BenchBase& bench, const StreamPorts& ports) : StreamBase(bench, ports) {}

  // These only queue the items: they go as the bench ticks.
  void Send(const T& item) {
    Bytes bytes((payload_width() + 7) / 8);
    Pack(item, Signal(bytes.data(), payload_width()));
    queue_.push_back(std::move(bytes));
  }
  void SendAll(const std::vector<T>& items) {
    for (const T& item : items) Send(item);
  }
  // Ticks until the block has taken everything.
  void Flush(std::uint64_t deadline = BenchBase::kDefaultDeadline) {
    bench().RunUntil([this] { return queue_.empty(); }, deadline);
  }
  std::size_t pending() const { return queue_.size(); }

  void Drive() override {
    Offer(queue_.empty() || Stalls(bench().stalls().idle) ? nullptr : &queue_.front());
  }
  void Reset() override {
    StreamBase::Reset();
    queue_.clear();
    Offer(nullptr);
  }

 private:
  void OnTransfer(Signal /*payload*/) override { queue_.pop_front(); }

  std::deque<Bytes> queue_;
};

// Collects a stream's items, and drives nothing.
template <class T>
class StreamMonitor : public StreamBase {
 public:
  StreamMonitor(BenchBase& bench, const StreamPorts& ports) : StreamBase(bench, ports) {}

  // The items that have arrived and that Receive has not returned yet.
  const std::deque<T>& received() const { return received_; }
  // Ticks until there is an item, and removes it.
  T Receive(std::uint64_t deadline = BenchBase::kDefaultDeadline) {
    bench().RunUntil([this] { return !received_.empty(); }, deadline);
    T item = received_.front();
    received_.pop_front();
    return item;
  }
  std::vector<T> ReceiveMany(std::size_t count) {
    std::vector<T> items;
    while (items.size() < count) items.push_back(Receive());
    return items;
  }

  void Reset() override {
    StreamBase::Reset();
    received_.clear();
  }

 private:
  void OnTransfer(Signal payload) override { received_.push_back(Unpack<T>(payload)); }

  std::deque<T> received_;
};

// Collects a stream's items, and drives its ready.
template <class T>
class StreamSink : public StreamMonitor<T> {
 public:
  using StreamMonitor<T>::StreamMonitor;

  void Drive() override { this->SetReady(!this->Stalls(this->bench().stalls().back_pressure)); }
};

}  // namespace skerry::bench
