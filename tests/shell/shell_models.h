#pragma once

#include <Vskerry_box.h>

#include <cstddef>
#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <span>
#include <vector>

#include "driver/bus.h"
#include "tests/support/random.h"

// What surrounds the user box in the OpenNIC shell. Each model samples the pins before an edge of
// its clock, and drives them after it. A broken rule throws, and so ends the test.
namespace skerry::shell {

using Frame = std::vector<std::byte>;

class Stalls {
 public:
  void Disable() { enabled_ = false; }
  bool Draw() { return enabled_ && random_.OneIn(3); }

 private:
  cosim::Random random_{cosim::SeedFromEnvironment()};
  bool enabled_ = true;
};

// The crossbar's AXI4-Lite master. Addresses and data go their own ways.
class Crossbar {
 public:
  void Write(std::uint32_t address, std::uint32_t value);
  void Ask(std::uint32_t address) { asked_ = address; }
  std::optional<std::uint32_t> TakeAnswer();
  std::size_t open_writes() const { return open_writes_; }

  void Sample(const Vskerry_box& pins);
  void Drive(Vskerry_box& pins, Stalls& stalls) const;

 private:
  std::deque<std::uint32_t> addresses_;
  std::deque<std::uint32_t> data_;
  std::optional<std::uint32_t> asked_;
  std::optional<std::uint32_t> answer_;
  std::size_t open_writes_ = 0;
  bool address_waits_ = false;
  bool data_waits_ = false;
  bool reading_ = false;
};

// The QDMA's slave bridge, with host memory behind it.
class Bridge {
 public:
  DeviceAddress Map(std::span<const std::byte> memory);
  void Unmap(DeviceAddress address) { mappings_.erase(address); }
  bool quiet() const { return reads_.empty() && writes_.empty() && responses_ == 0; }

  void Sample(const Vskerry_box& pins);
  void Drive(Vskerry_box& pins, Stalls& stalls);

 private:
  struct Burst {
    DeviceAddress address;
    int beats;
    std::uint8_t id;
  };

  std::byte* Find(DeviceAddress address) const;
  void TakeBeat(const Vskerry_box& pins);

  std::map<DeviceAddress, std::span<std::byte>> mappings_;
  DeviceAddress last_address_ = 0;
  std::deque<Burst> reads_;
  std::deque<Burst> writes_;  // Those that lack data.
  std::size_t responses_ = 0;
  bool line_waits_ = false;
  bool response_waits_ = false;
};

// The packet adapter and the MAC.
class Adapter {
 public:
  const std::vector<Frame>& sent() const { return sent_; }
  void CableTo(Adapter* peer) { peer_ = peer; }

  void Sample(const Vskerry_box& pins);
  void Drive(Vskerry_box& pins, Stalls& stalls);

 private:
  Adapter* peer_ = nullptr;
  Frame leaving_;
  std::vector<Frame> sent_;
  std::deque<Frame> arriving_;
  std::size_t played_ = 0;
};

}  // namespace skerry::shell
