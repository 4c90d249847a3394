#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "sw/onesided/group.h"
#include "tests/support/cosim_fixture.h"

namespace skerry::onesided {

using namespace std::chrono_literals;
using cosim::Must;
using Bytes = std::vector<std::byte>;

inline Bytes Copy(std::span<const std::byte> bytes) { return {bytes.begin(), bytes.end()}; }

// Rank n is on NIC n.
class GroupFixture : public cosim::CosimFixture {
 protected:
  explicit GroupFixture(int nics) : CosimFixture(nics) {}

  void TearDown() override {
    ranks_.clear();
    CosimFixture::TearDown();
  }

  void Form(const GroupOptions& options) {
    std::vector<Device*> devices;
    for (int index = 0; index < platform().nics; ++index) {
      devices.push_back(&nic(index).device());
    }
    ranks_ = Must(Group::CreateAll(devices, options));
  }

  std::span<std::byte> RandomWindow(Rank rank, WindowId window, std::size_t size) {
    const std::span<std::byte> memory = Must(ranks_[rank].Allocate(window, size));
    random().Fill(memory);
    return memory;
  }

  std::vector<Group> ranks_;
};

}  // namespace skerry::onesided
