#include "tests/support/cosim_fixture.h"

#include <algorithm>
#include <cstdlib>
#include <deque>
#include <iostream>
#include <string>

namespace skerry::cosim {
namespace {

constexpr std::size_t kPacketsShown = 40;

std::uint64_t MixWithTestName(std::uint64_t seed) {
  for (const char letter : TestName()) {
    seed = Random(seed + letter).Next();
  }
  return seed;
}

}  // namespace

struct CosimFixture::Running {
  explicit Running(const sim::FabricOptions& platform)
      : random(MixWithTestName(platform.seed)),
        fabric(Must(sim::Fabric::Create(platform))),
        wire(*fabric) {
    for (int index = 0; index < fabric->nics(); ++index) {
      nics.emplace_back(*fabric, index, random);
    }
  }

  Random random;
  std::unique_ptr<sim::Fabric> fabric;
  Wire wire;
  std::deque<Nic> nics;
};

CosimFixture::CosimFixture(int nics) {
  platform_.nics = nics;
  platform_.seed = SeedFromEnvironment();
  platform_.hostile = std::getenv("SKERRY_HOSTILE") != nullptr;
  platform_.on_failure = [](const std::string& message) { ADD_FAILURE() << message; };
  evidence_.Configure(platform_);
}

CosimFixture::~CosimFixture() = default;

void CosimFixture::GiveEveryKindOfAddress() {
  for (int host = 1; host <= platform_.nics; ++host) {
    const auto on = [&](const std::string& network, std::uint32_t vlan) {
      return LocalAddress{.ip = Must(IpAddress::Parse(network + std::to_string(host))),
                          .vlan = vlan};
    };
    platform_.setups.push_back({.addresses = {on("127.77.0.", 0), on("127.77.1.", 7),
                                              on("2001:db8::", 0), on("2001:db8:1::", 4094)}});
  }
}

void CosimFixture::TearDown() {
  PowerDown();
  if (HasFailure()) {
    evidence_.Keep();
  } else {
    evidence_.Discard();
  }
}

CosimFixture::Running& CosimFixture::running() {
  if (!running_) {
    // The files of the fabric that failed first are the ones to keep.
    if (HasFailure() && evidence_.Keep()) {
      platform_.record_path = platform_.pcap_path = platform_.wave.path = "";
    }
    running_ = std::make_unique<Running>(evidence_.Watch(platform_));
    evidence_.Begin(running_->fabric->Now());
  }
  return *running_;
}

sim::Fabric& CosimFixture::fabric() { return *running().fabric; }
Nic& CosimFixture::nic(int index) { return running().nics.at(index); }
Wire& CosimFixture::wire() { return running().wire; }
Random& CosimFixture::random() { return running().random; }

void CosimFixture::PowerDown() {
  if (!running_) {
    return;
  }
  EXPECT_TRUE(fabric().RunUntilIdle(kPatience)) << "The fabric does not go idle.";
  if (const auto& malformed = wire().malformed(); !malformed.empty()) {
    ADD_FAILURE() << malformed.size() << " malformed frames, the first from " << malformed.front();
  }
  for (const sim::DmaEvent& fault : fabric().dma_faults()) {
    if (!allow_dma_faults_ || fault.outcome != sim::DmaEvent::Outcome::kUnmapped) {
      ADD_FAILURE() << "NIC " << fault.nic << " strayed at " << fault.time.count() << " ns: a "
                    << (fault.write ? "write" : "read") << " of " << fault.size << " bytes at 0x"
                    << std::hex << fault.address;
      break;
    }
  }
  if (HasFailure() && !explained_) {
    Explain();
  }
  running_.reset();
}

void CosimFixture::Explain() {
  explained_ = true;
  std::cout << "SKERRY_SEED=" << platform_.seed << (platform_.hostile ? ", hostile host" : "")
            << ". The last packets:\n";
  const std::span log(wire().log());
  for (const Wire::Entry& entry : log.last(std::min(log.size(), kPacketsShown))) {
    std::cout << "  " << (entry.sender < 0 ? "test" : "nic" + std::to_string(entry.sender)) << ": "
              << entry.packet << "\n";
  }
  for (Nic& nic : running_->nics) {
    if (const auto counters = nic.device().ReadCounters()) {
      std::cout << "Counters of nic" << nic.index() << ":";
      for (const Counter& counter : *counters) {
        if (counter.value != 0) {
          std::cout << " " << counter.name << "=" << counter.value;
        }
      }
      std::cout << "\n";
    }
  }
}

}  // namespace skerry::cosim
