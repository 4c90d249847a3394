#include "tests/fuzz/daemon_rig.h"

#include <algorithm>
#include <array>
#include <map>
#include <utility>

#include "driver/nic/plane.h"
#include "driver/testing/mock_bus.h"
#include "sw/daemon/session.h"

namespace skerry::fuzz {
namespace {

constexpr std::uint32_t kNicMemoryBytes = 64 * abi::kPageBytes;
constexpr DeviceAddress kNicMemory = DeviceAddress{1} << abi::kNicMemoryBit;
constexpr DeviceAddress kEventView = DeviceAddress{1} << abi::kEventViewBit;
// The other client has the last page.
constexpr std::uint32_t kOthersNicMemory = kNicMemoryBytes - abi::kPageBytes;

// Adds cores, whose memory it watches.
class Nic final : public MockBus {
 public:
  Nic() {
    registers[abi::kRegKeyCount] = 8;
    registers[abi::kRegCoreCount] = 2;
    registers[abi::kRegCodeBytes] = 4 * abi::kPageBytes;
    registers[abi::kRegNicMemoryBytes] = kNicMemoryBytes;
  }

  std::uint32_t ReadRegister(std::uint32_t offset) override {
    Require(offset < abi::kPageBytes, "only control registers are read");
    if (offset == abi::kRegCoreBusData) {
      Reach(4);
    }
    return MockBus::ReadRegister(offset);
  }

  void WriteRegister(std::uint32_t offset, std::uint32_t value) override {
    if (offset == abi::kRegCoreBusAddress) {
      address_ = value;
    } else if (offset == abi::kRegCoreBusData || offset == abi::kRegCoreBusByte) {
      Reach(offset == abi::kRegCoreBusData ? 4 : 1);
    } else if (offset == abi::kRegNicMemoryClear) {
      Require(!shared || value < kOthersNicMemory, "another's memory on the NIC is not cleared");
    } else if (offset < abi::kRegCounters || offset >= abi::kPageBytes) {
      MockBus::WriteRegister(offset, value);
    }
  }

  bool shared = false;
  std::map<DeviceAddress, std::uint64_t> regions;  // The size of each that a client has mapped.
  DeviceAddress next_region = DeviceAddress{1} << 56;

 private:
  void Reach(std::uint32_t size) {
    for (const std::uint32_t view : {abi::kCoreMemory, abi::kCoreEvents}) {
      Require(address_ - view - kOthersNicMemory >= abi::kPageBytes,
              "another's memory on the NIC is not reached");
    }
    address_ += size;
  }

  std::uint32_t address_ = 0;
};

// A client's pointers are only numbers here.
class Memory final : public daemon::ClientMemory {
 public:
  explicit Memory(Nic& nic) : nic_(nic) {}

  Result<DeviceAddress> MapRegion(std::uint64_t pointer, std::uint64_t length,
                                  DmaAccess /*access*/) override {
    constexpr std::uint64_t kLargest = std::uint64_t{1} << 40;
    if (length > kLargest) {
      return Error(ErrorCode::kInvalidArgument, "memory: it is not mapped");
    }
    const DeviceAddress address = (nic_.next_region += 2 * kLargest) + pointer % abi::kPageBytes;
    nic_.regions[address] = length;
    return address;
  }

  Result<void> UnmapRegion(DeviceAddress address) override {
    Require(nic_.regions.erase(address) == 1, "only what is mapped is unmapped");
    return {};
  }

 private:
  Nic& nic_;
};

class Backend final : public daemon::Backend {
 public:
  int nics() const override { return 1; }
  Bus& bus(int /*nic*/) override { return nic; }
  DeviceOptions options(int /*nic*/) const override {
    return {.mac = MacAddress({2, 0, 0, 0, 0, 1}),
            .ip = IpAddress({10, 0, 0, 1}),
            .name = DaemonRig::kDevice};
  }
  std::shared_ptr<daemon::ClientMemory> MemoryOf(
      int /*nic*/, std::shared_ptr<daemon::ClientProcess> /*client*/) override {
    return std::make_shared<Memory>(nic);
  }
  Result<daemon::Progress> Work(std::chrono::nanoseconds /*limit*/) override {
    return daemon::Progress{.idle = true};
  }
  void PassIdleTime(std::chrono::nanoseconds /*time*/) override {}
  bool interrupted(int /*nic*/) const override { return false; }
  std::chrono::nanoseconds Watch(std::vector<pollfd>& /*watched*/) const override { return {}; }
  void Notice(std::span<const pollfd> /*watched*/) override {}
  remote::Report Report() const override { return {.ports = {{DaemonRig::kDevice}}}; }

  Nic nic;
};

bool IsMapped(const Nic& nic, DeviceAddress address, std::uint64_t size) {
  const auto within = [=](DeviceAddress start, std::uint64_t room) {
    return address - start <= room && size <= room - (address - start);
  };
  return size == 0 || within(kNicMemory, kOthersNicMemory) ||
         within(kNicMemory | kEventView, kOthersNicMemory) ||
         std::ranges::any_of(nic.regions, [&](auto& at) { return within(at.first, at.second); }) ||
         std::ranges::any_of(nic.mappings,
                             [&](auto& at) { return within(at.first, at.second.memory.size()); });
}

void CheckAddresses(const Nic& nic) {
  for (const auto& [key, config] : nic.keys) {
    Require(IsMapped(nic, config.device_address(), config.length()), "a region is mapped");
  }
  for (const auto& [index, config] : nic.cqs) {
    Require(IsMapped(nic, config.ring(), sizeof(abi::Completion) << config.entries_log2()),
            "a completion ring is mapped");
  }
  for (const auto& [index, config] : nic.qps) {
    if (config.state() == abi::QpState::kReadyToSend) {
      Require(IsMapped(nic, config.send_ring(),
                       std::uint64_t{abi::kUnitBytes} << config.send_ring_log2()),
              "a send ring is mapped");
      Require(nic.cqs.contains(config.send_cq()), "a queue pair's completion queue exists");
    }
  }
}

template <typename Config>
bool Keeps(const std::map<std::uint32_t, Config>& now,
           const std::map<std::uint32_t, Config>& before) {
  return std::ranges::all_of(before, [&](const auto& entry) {
    return now.contains(entry.first) &&
           std::ranges::equal(now.at(entry.first).words, entry.second.words);
  });
}

}  // namespace

struct DaemonRig::Parts {
  void AddOtherClient() {
    other = nics.devices[0]->AddOwner(backend.MemoryOf(0, nullptr)).value();
    const std::uint32_t domain = other->CreateDomain().value();
    (void)other->CreateKey({domain, 0x10000, 0x20000, 0x10000, true}).value();
    const std::uint32_t cq = other->CreateCq({ObjectId{1}, 4, 0}).value().index;
    const std::uint32_t qp = other->ReserveQpSlot(internal::ShapeFor({}).value()).value().index;
    (void)other->CreateQp(qp, {ObjectId{2}, domain, cq, cq}).value();
    (void)other->nic().Allocate(internal::NicUse::kBuffer, abi::kPageBytes).value();
    backend.nic.shared = true;
  }

  std::array<std::size_t, 5> Census() const {
    const Nic& nic = backend.nic;
    return {nic.keys.size(), nic.cqs.size(), nic.qps.size(), nic.mappings.size(),
            nic.regions.size()};
  }

  void CheckOthers() const {
    const Nic& nic = backend.nic;
    Require(Keeps(nic.keys, keys) && Keeps(nic.cqs, cqs) && Keeps(nic.qps, qps),
            "the objects of others stay as they are");
  }

  Backend backend;
  daemon::SharedNics nics{backend};
  std::shared_ptr<internal::LocalControlPlane> other;
  remote::Descriptor socket;
  std::unique_ptr<daemon::Session> session;

  // From before the client came.
  std::array<std::size_t, 5> census{};
  std::map<std::uint32_t, abi::KeyConfig> keys;
  std::map<std::uint32_t, abi::CqConfig> cqs;
  std::map<std::uint32_t, abi::QpConfig> qps;
};

DaemonRig::DaemonRig() : parts_(std::make_unique<Parts>()) {
  Parts& parts = *parts_;
  Nic& nic = parts.backend.nic;
  parts.nics.sign_of_life = daemon::SignOfLife::Create().value();
  parts.nics.devices = {internal::LocalDevice::Open(nic, parts.backend.options(0),
                                                    internal::ConnectionManager::kOnBusClock)
                            .value()};
  parts.AddOtherClient();
  parts.census = parts.Census();
  parts.keys = nic.keys;
  parts.cqs = nic.cqs;
  parts.qps = nic.qps;

  auto [near, far] = remote::SocketPair().value();
  parts.socket = std::move(near);
  parts.session = daemon::Session::Start(parts.nics, std::move(far));
  remote::Message greeting;
  Require(parts.session && remote::Receive(parts.socket, greeting) == remote::Arrival::kMessage,
          "a client is greeted");
}

DaemonRig::~DaemonRig() {
  if (const std::unique_ptr<daemon::Tenancy> tenancy = parts_->session->Close()) {
    while (tenancy->DestroyOneLeftover()) {
      CheckAddresses(parts_->backend.nic);
    }
  }
  parts_->session.reset();
  parts_->CheckOthers();
  Require(parts_->Census() == parts_->census, "a client leaves nothing behind");
}

std::optional<Bytes> DaemonRig::Ask(View request) {
  daemon::Session& session = *parts_->session;
  if (session.ended() || !remote::Send(parts_->socket, request)) {
    return std::nullopt;
  }
  std::array watched = session.Watched();
  watched[1].revents = POLLIN;
  session.Notice(watched);
  session.Answer(/*nics_idle=*/true, /*leftovers_remain=*/false);
  Require(parts_->nics.devices[0]->Service().ok(), "the device goes on working");
  parts_->CheckOthers();
  CheckAddresses(parts_->backend.nic);
  if (session.ended()) {
    Require(!session.offence().empty(), "a client is dismissed only for an offence");
    return std::nullopt;
  }
  remote::Message answer;
  Require(remote::Receive(parts_->socket, answer) == remote::Arrival::kMessage,
          "a request gets an answer that fits a message");
  return std::move(answer.bytes);
}

}  // namespace skerry::fuzz
