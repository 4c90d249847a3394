#include "sim/wave/host_watcher.h"

#include <cstring>
#include <utility>

namespace skerry::sim {

const HostWatcher::News& HostWatcher::Step(const Inputs& in, const Outputs& out) {
  news_.modified.reset();
  news_.completions.clear();
  news_.event.reset();
  FollowControl(in.control, out.control);
  FollowWrites(in, out);
  return news_;
}

std::optional<DeviceAddress> HostWatcher::DescriptorOf(const WorkNote& note) const {
  const auto found = qps_.find(note.target);
  if (found == qps_.end()) {
    return std::nullopt;
  }
  const abi::QpConfig& qp = found->second;
  if (note.queue == WorkNote::Queue::kSend) {
    return qp.send_ring() +
           DeviceAddress{note.index % (1U << qp.send_ring_log2())} * abi::kUnitBytes;
  }
  const DeviceAddress place = note.index % (1U << qp.receive_ring_log2());
  return qp.receive_ring() + (place * abi::kUnitBytes << qp.receive_stride_log2());
}

template <typename Layout>
Layout HostWatcher::Arguments(std::size_t first_byte) const {
  Layout layout;
  std::memcpy(layout.words, &arguments_.at(first_byte / sizeof(std::uint32_t)), sizeof(layout));
  return layout;
}

// The platform offers the next access only once both halves of a write have been taken.
void HostWatcher::FollowControl(const Inputs::Control& in, const Outputs::Control& out) {
  if (in.aw_valid && out.aw_ready) {
    write_offset_ = in.aw_address;
  }
  if (in.w_valid && out.w_ready) {
    write_value_ = in.w_data;
  }
  if (write_offset_ && write_value_) {
    Write(*write_offset_, *write_value_);
    write_offset_ = write_value_ = std::nullopt;
  }
  if (out.r.valid && in.r_ready && read_offset_ == abi::kRegEvent) {
    if (const abi::EventWord event{{out.r.word}}; event.valid()) {
      news_.event = event;
    }
  }
  if (in.ar_valid && out.ar_ready) {
    read_offset_ = in.ar_address;
  }
}

void HostWatcher::Write(std::uint32_t offset, std::uint32_t value) {
  const std::uint32_t word = (offset - abi::kRegCommandArguments) / sizeof(value);
  if (word < arguments_.size()) {
    arguments_[word] = value;
  }
  if (offset != abi::kRegCommand) {
    return;
  }
  const auto command = static_cast<abi::Command>(value);
  const auto cq = Arguments<abi::CqConfig>();
  if (command == abi::Command::kModifyQp) {
    const auto qp = Arguments<abi::QpConfig>();
    news_.modified = {qp, Arguments<abi::Path>(sizeof(qp))};
    if (qp.state() == abi::QpState::kInit) {
      qps_[qp.qpn() % (1U << abi::kQpIndexBits)] = qp;
    }
  } else if (command == abi::Command::kCreateCq || command == abi::Command::kMoveCq) {
    ForgetCq(cq.cq());
    const DeviceAddress end = cq.ring() + (sizeof(abi::Completion) << cq.entries_log2());
    cq_ends_[cq.cq()] = end;
    cq_begins_[end] = cq.ring();
  } else if (command == abi::Command::kDestroyCq) {
    ForgetCq(cq.cq());
  }
}

void HostWatcher::ForgetCq(std::uint32_t index) {
  if (const auto known = cq_ends_.extract(index)) {
    cq_begins_.erase(known.mapped());
  }
}

// The platform takes no data before its address.
void HostWatcher::FollowWrites(const Inputs& in, const Outputs& out) {
  if (out.aw.valid && in.aw_ready) {
    next_beats_.push_back(out.aw.address);
  }
  if (!out.w.valid || !in.w_ready || next_beats_.empty()) {
    return;
  }
  const DeviceAddress address =
      std::exchange(next_beats_.front(), next_beats_.front() + kBeatBytes);
  if (out.w.last) {
    next_beats_.pop_front();
  }
  const auto ring = cq_begins_.upper_bound(address);
  if (ring == cq_begins_.end() || address < ring->second) {
    return;
  }
  for (std::size_t lane = 0; lane < kBeatBytes; lane += sizeof(abi::Completion)) {
    if ((out.w.lanes >> lane & 1) != 0) {
      std::memcpy(news_.completions.emplace_back().words, &out.w.data[lane],
                  sizeof(abi::Completion));
    }
  }
}

}  // namespace skerry::sim
