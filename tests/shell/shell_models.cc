#include "tests/shell/shell_models.h"

#include <algorithm>
#include <cstring>
#include <stdexcept>
#include <utility>

#include "hw/abi/abi.h"

namespace skerry::shell {
namespace {

constexpr std::size_t kBeatBytes = 64;
constexpr std::size_t kOpenBursts = 32;  // Each way, by the QDMA's product guide.
constexpr std::uint32_t kBoxOffset = 0x10'0000;
constexpr std::uint16_t kFirstMac = 1 << 6;
constexpr std::size_t kMinFrameBytes = 60;
constexpr std::size_t kMaxFrameBytes = 1514;

void Require(bool holds, const char* rule) {
  if (!holds) {
    throw std::runtime_error(std::string("the box broke a rule: ") + rule);
  }
}

std::uint64_t LowLanes(std::size_t count) {
  return count >= kBeatBytes ? ~std::uint64_t{0} : (std::uint64_t{1} << count) - 1;
}

template <typename Wide>
std::span<const std::byte> BytesOf(const Wide& beat) {
  return {reinterpret_cast<const std::byte*>(beat.data()), kBeatBytes};
}

}  // namespace

void Crossbar::Write(std::uint32_t address, std::uint32_t value) {
  addresses_.push_back(address);
  data_.push_back(value);
  ++open_writes_;
}

std::optional<std::uint32_t> Crossbar::TakeAnswer() { return std::exchange(answer_, std::nullopt); }

void Crossbar::Sample(const Vskerry_box& pins) {
  if (pins.s_axil_bvalid && pins.s_axil_bready) {
    Require(open_writes_ > std::max(addresses_.size(), data_.size()), "B follows a whole write");
    Require(pins.s_axil_bresp == 0, "a write succeeds");
    --open_writes_;
  }
  if (pins.s_axil_rvalid && pins.s_axil_rready) {
    Require(std::exchange(reading_, false), "R follows a read");
    Require(pins.s_axil_rresp == 0, "a read succeeds");
    answer_ = pins.s_axil_rdata;
  }
  address_waits_ = pins.s_axil_awvalid && !pins.s_axil_awready;
  data_waits_ = pins.s_axil_wvalid && !pins.s_axil_wready;
  if (pins.s_axil_awvalid && pins.s_axil_awready) {
    addresses_.pop_front();
  }
  if (pins.s_axil_wvalid && pins.s_axil_wready) {
    data_.pop_front();
  }
  if (pins.s_axil_arvalid && pins.s_axil_arready) {
    asked_.reset();
    reading_ = true;
  }
}

void Crossbar::Drive(Vskerry_box& pins, Stalls& stalls) const {
  pins.s_axil_awvalid = address_waits_ || (!addresses_.empty() && !stalls.Draw());
  pins.s_axil_awaddr = pins.s_axil_awvalid ? kBoxOffset + addresses_.front() : 0;
  pins.s_axil_wvalid = data_waits_ || (!data_.empty() && !stalls.Draw());
  pins.s_axil_wdata = pins.s_axil_wvalid ? data_.front() : 0;
  // As on PCIe, a read does not pass a write.
  pins.s_axil_arvalid = asked_ && open_writes_ == 0;
  pins.s_axil_araddr = kBoxOffset + asked_.value_or(0);
  pins.s_axil_bready = !stalls.Draw();
  pins.s_axil_rready = !stalls.Draw();
}

DeviceAddress Bridge::Map(std::span<const std::byte> memory) {
  last_address_ += DeviceAddress{1} << 32;
  const DeviceAddress address =
      last_address_ + reinterpret_cast<std::uintptr_t>(memory.data()) % abi::kPageBytes;
  mappings_[address] = {const_cast<std::byte*>(memory.data()), memory.size()};
  return address;
}

std::byte* Bridge::Find(DeviceAddress address) const {
  const auto behind = mappings_.upper_bound(address);
  if (behind == mappings_.begin()) {
    return nullptr;
  }
  const auto& [start, memory] = *std::prev(behind);
  return address - start < memory.size() ? &memory[address - start] : nullptr;
}

void Bridge::Sample(const Vskerry_box& pins) {
  line_waits_ = pins.m_axib_rvalid && !pins.m_axib_rready;
  response_waits_ = pins.m_axib_bvalid && !pins.m_axib_bready;
  if (pins.m_axib_rvalid && pins.m_axib_rready) {
    reads_.front().address += kBeatBytes;
    if (--reads_.front().beats == 0) {
      reads_.pop_front();
    }
  }
  if (pins.m_axib_bvalid && pins.m_axib_bready) {
    --responses_;
  }
  if (pins.m_axib_wvalid && pins.m_axib_wready) {
    TakeBeat(pins);
  }
  if (pins.m_axib_arvalid && pins.m_axib_arready) {
    Require(pins.m_axib_arsize == 6 && pins.m_axib_arburst == 1, "reads are of whole beats");
    reads_.push_back({pins.m_axib_araddr, pins.m_axib_arlen + 1, pins.m_axib_arid});
  }
  if (pins.m_axib_awvalid && pins.m_axib_awready) {
    Require(pins.m_axib_awsize == 6 && pins.m_axib_awburst == 1, "writes are of whole beats");
    Require(pins.m_axib_awid == 0, "writes share an ID");
    writes_.push_back({pins.m_axib_awaddr, pins.m_axib_awlen + 1, 0});
  }
}

void Bridge::TakeBeat(const Vskerry_box& pins) {
  Burst& burst = writes_.front();
  for (std::size_t lane = 0; lane < kBeatBytes; ++lane) {
    if ((pins.m_axib_wstrb >> lane & 1) != 0) {
      std::byte* target = Find(burst.address + lane);
      Require(target != nullptr, "writes stay in mapped memory");
      *target = BytesOf(pins.m_axib_wdata)[lane];
    }
  }
  burst.address += kBeatBytes;
  const bool ends = --burst.beats == 0;
  Require((pins.m_axib_wlast != 0) == ends, "wlast marks the last beat");
  if (ends) {
    writes_.pop_front();
    ++responses_;
  }
}

void Bridge::Drive(Vskerry_box& pins, Stalls& stalls) {
  pins.m_axib_arready = reads_.size() < kOpenBursts && !stalls.Draw();
  pins.m_axib_awready = writes_.size() + responses_ < kOpenBursts && !stalls.Draw();
  pins.m_axib_wready = !writes_.empty() && !stalls.Draw();
  pins.m_axib_bvalid = response_waits_ || (responses_ != 0 && !stalls.Draw());
  pins.m_axib_bid = 0;
  pins.m_axib_bresp = 0;
  pins.m_axib_rresp = 0;
  pins.m_axib_rvalid = line_waits_ || (!reads_.empty() && !stalls.Draw());
  if (pins.m_axib_rvalid && !line_waits_) {
    const Burst& burst = reads_.front();
    auto* line = reinterpret_cast<std::byte*>(pins.m_axib_rdata.data());
    for (std::size_t lane = 0; lane < kBeatBytes; ++lane) {
      const std::byte* source = Find(burst.address + lane);
      line[lane] = source != nullptr ? *source : std::byte{0xA5};
    }
    pins.m_axib_rid = burst.id;
    pins.m_axib_rlast = burst.beats == 1;
  }
}

void Adapter::Sample(const Vskerry_box& pins) {
  if (pins.s_axis_adap_rx_250mhz_tvalid) {
    Require(pins.s_axis_adap_rx_250mhz_tready != 0, "receive is never stalled");
    played_ += kBeatBytes;
    if (played_ >= arriving_.front().size()) {
      arriving_.pop_front();
      played_ = 0;
    }
  }
  if (!pins.m_axis_adap_tx_250mhz_tvalid || !pins.m_axis_adap_tx_250mhz_tready) {
    return;
  }
  const std::size_t size = pins.m_axis_adap_tx_250mhz_tuser_size;
  const std::size_t left = size - leaving_.size();
  Require(size >= kMinFrameBytes && size <= kMaxFrameBytes, "a frame has a size that fits");
  Require(pins.m_axis_adap_tx_250mhz_tuser_dst == kFirstMac, "tuser_dst names the MAC");
  Require(pins.m_axis_adap_tx_250mhz_tkeep == LowLanes(left), "tkeep agrees with tuser_size");
  Require((pins.m_axis_adap_tx_250mhz_tlast != 0) == (left <= kBeatBytes), "so does tlast");
  const auto beat = BytesOf(pins.m_axis_adap_tx_250mhz_tdata).first(std::min(left, kBeatBytes));
  leaving_.insert(leaving_.end(), beat.begin(), beat.end());
  if (leaving_.size() == size) {
    sent_.push_back(std::exchange(leaving_, {}));
    if (peer_ != nullptr) {
      peer_->arriving_.push_back(sent_.back());
    }
  }
}

void Adapter::Drive(Vskerry_box& pins, Stalls& stalls) {
  pins.m_axis_adap_tx_250mhz_tready = !stalls.Draw();
  pins.s_axis_adap_rx_250mhz_tvalid = !arriving_.empty() && !stalls.Draw();
  if (pins.s_axis_adap_rx_250mhz_tvalid) {
    const std::size_t left = arriving_.front().size() - played_;
    std::memcpy(pins.s_axis_adap_rx_250mhz_tdata.data(), &arriving_.front()[played_],
                std::min(left, kBeatBytes));
    pins.s_axis_adap_rx_250mhz_tkeep = LowLanes(left);
    pins.s_axis_adap_rx_250mhz_tlast = left <= kBeatBytes;
  }
}

}  // namespace skerry::shell
