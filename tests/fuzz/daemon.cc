// An input is the sequence of one client's requests to a daemon.

#include <algorithm>

#include "driver/congestion/shipped.h"
#include "driver/remote/card_calls.h"
#include "driver/remote/congestion_calls.h"
#include "driver/remote/connection_calls.h"
#include "driver/remote/inspection_calls.h"
#include "driver/remote/nic_calls.h"
#include "driver/remote/raw_calls.h"
#include "tests/fuzz/daemon_rig.h"

namespace skerry::fuzz {
namespace {

using namespace remote;
using internal::NicUse;

const IpAddress kOwnIp({10, 0, 0, 1});
const IpAddress kPeerIp({10, 0, 0, 2});
const std::string kDevice = DaemonRig::kDevice;

// Makes a seed of calls that all succeed, so that a damaged one gets past the first check.
class Client {
 public:
  template <typename Answer, typename... Arguments>
  Answer operator()(Call<Answer, Arguments...> call,
                    const std::type_identity_t<Arguments>&... arguments) {
    return DecodeAnswer<Answer>(Ask(EncodeRequest(call, arguments...))).value();
  }

  void InPieces(const Writer& request) {
    const View bytes = request.bytes();
    for (std::size_t at = 0; at < bytes.size(); at += congestion_call::kPieceBytes) {
      const View piece =
          bytes.subspan(at, std::min(congestion_call::kPieceBytes, bytes.size() - at));
      (*this)(congestion_call::kPutPiece, at, {piece.begin(), piece.end()});
    }
    (*this)(congestion_call::kRun);
    (*this)(congestion_call::kGetPiece, 0);
  }

  Bytes seed() const { return Join(requests_); }

 private:
  Bytes Ask(const Writer& request) {
    return rig_.Ask(requests_.emplace_back(request.bytes().begin(), request.bytes().end())).value();
  }

  DaemonRig rig_;
  std::vector<Bytes> requests_;
};

internal::KeyRequest Region(std::uint32_t domain, std::uint64_t pointer = 0x10000,
                            std::uint64_t length = 0x40000) {
  return {.domain = domain, .pointer = pointer, .length = length, .local_write = true};
}

void Activate(Client& ask, std::uint32_t qp) {
  const QueuePairAttributes attributes{
      .peer = {MacAddress({2, 0, 0, 0, 0, 2}), kPeerIp, QpNumber{99}},
      .connection = {.local_address = 1}};
  for (const QpState state : {QpState::kInit, QpState::kReadyToReceive, QpState::kReadyToSend}) {
    ask(call::kModifyQp, qp, state, attributes);
  }
}

void Inspect(Client& ask) {
  ask(call::kList);
  ask(call::kReport);
  ask(inspection_call::kPort, kDevice);
  ask(inspection_call::kQps, kDevice, 0);
  ask(inspection_call::kCounter, kDevice, abi::Counter{});
  ask(call::kOpen, kDevice);
  ask(card_call::kOpen);
  ask(call::kReadCounter, 1);
  ask(cm_call::kReadCounters);
  ask(call::kReadClock);
  ask(raw_call::kAdjustClock, 1000);
  ask(call::kLinkIsUp);
  ask(call::kLookup, kPeerIp, 1);
  ask(call::kTakeEvent);
}

void UseKeys(Client& ask) {
  ask(call::kOpen, kDevice);
  const auto domain = ask(call::kCreateDomain);
  const auto key = ask(call::kCreateKey, Region(domain));
  const auto window = ask(call::kCreateWindow, domain, WindowType::k2);
  ask(call::kReplaceKey, key, Region(domain, 0x123));
  ask(call::kUnbindWindow, window);
  ask(call::kDestroyWindow, window);
  ask(call::kDestroyKey, key, {});
  ask(call::kDestroyDomain, domain);
}

void UseQueues(Client& ask, Service service) {
  ask(call::kOpen, kDevice);
  const auto domain = ask(call::kCreateDomain);
  const auto cq = ask(call::kCreateCq, {ObjectId{1}, 4, 0});
  const auto srq = ask(call::kCreateSrq, {ObjectId{2}, domain, 5, 1, 0});
  internal::QpShape shape = internal::ShapeFor({.service = service}).value();
  shape.shared_receives = service == Service::kDatagram;
  const auto qp = ask(call::kReserveQpSlot, shape);
  if (service == Service::kRaw) {
    const auto key = ask(call::kCreateKey, Region(domain));
    ask(raw_call::kPlaceCq, cq, {key, 0});
    ask(call::kCreateQp, qp, {ObjectId{3}, domain, cq, cq});
    ask(raw_call::kPlaceSendRing, qp, {key, 0x10000});
    Activate(ask, qp);
    ask(raw_call::kSteer, qp, {.udp_port = 5000});
    ask(raw_call::kUnsteer, qp, {.udp_port = 5000});
  } else {
    ask(call::kCreateQp, qp, {ObjectId{3}, domain, cq, cq, srq});
    Activate(ask, qp);
    ask(call::kResizeCq, cq, 5, 0);
  }
  if (service == Service::kDatagram) {
    ask(call::kAttachQp, qp, IpAddress({239, 0, 0, 1}));
    ask(call::kDetachQp, qp, IpAddress({239, 0, 0, 1}));
  }
  ask(call::kSetSrqLimit, srq, 1);
  ask(call::kQueryQp, qp);
  ask(call::kDestroyQp, qp);
  ask(call::kFreeQpSlot, qp);
  ask(call::kDestroySrq, srq);
  ask(call::kDestroyCq, cq);
}

void UseCores(Client& ask, NicUse use) {
  ask(call::kOpen, kDevice);
  ask(nic_call::kInfo);
  const auto domain = ask(call::kCreateDomain);
  const auto home = ask(nic_call::kAllocate, use, 32 * abi::kPageBytes);
  const auto last = ask(nic_call::kAllocate, NicUse::kBuffer, 100) + abi::kPageBytes - 8;
  ask(nic_call::kWrite, last, Bytes(7));
  ask(nic_call::kRead, last, 8);
  ask(nic_call::kClear, last, 8);
  const auto key = ask(nic_call::kCreateKey, Region(domain, last, 8));
  const auto cq = ask(nic_call::kCreateCq, {ObjectId{1}, 4, 0}, home);
  const auto shape = internal::ShapeFor({.send_depth = 4, .receive_depth = 4}).value();
  const auto qp =
      ask(nic_call::kReserveQpSlot, shape, home + abi::kPageBytes, home + 2 * abi::kPageBytes);
  ask(call::kCreateQp, qp, {ObjectId{2}, domain, cq, cq});
  Activate(ask, qp);
  if (use == NicUse::kProgram) {
    ask(nic_call::kWrite, abi::kCoreCode, Bytes(8));
    ask(nic_call::kStartProgram, {8, 1000, {home, home}});
    ask(nic_call::kQueryProgram);
    ask(nic_call::kStopProgram);
  } else {
    ask(nic_call::kStartStream, {8, qp, cq, cq, key});
  }
  ask(nic_call::kFree, home);
}

void ControlCongestion(Client& ask) {
  ask(call::kOpen, kDevice);
  ask(congestion_call::kProposal);
  ask.InPieces(EncodeRequest(congestion_call::kQuery));
  ask.InPieces(EncodeRequest(congestion_call::kDescribe, kBuiltInSlot));
  ask.InPieces(EncodeRequest(congestion_call::kSetDefault, kBuiltInSlot));
  ask.InPieces(EncodeRequest(congestion_call::kSetParameters, kBuiltInSlot, {{"g", 4}}));
  ask.InPieces(EncodeRequest(congestion_call::kClearCounters, kBuiltInSlot));
  ask.InPieces(EncodeRequest(congestion_call::kSetPort, {}));
}

void LoadAlgorithm(Client& ask) {
  const View elf = internal::ShippedAlgorithms().back().elf;
  ask(call::kOpen, kDevice);
  ask.InPieces(EncodeRequest(congestion_call::kLoad, {elf.begin(), elf.end()}, 1));
  ask.InPieces(EncodeRequest(congestion_call::kUnload, 1));
}

void Connect(Client& ask) {
  ask(cm_call::kOpen, kDevice);
  const cm::Id listener = ask(cm_call::kCreate, cm::PortSpace::kTcp, Service::kReliable);
  ask(cm_call::kSetOption, listener, cm::Option::kAckTimeout, 14);
  ask(cm_call::kBind, listener, {kOwnIp, 7174});
  ask(cm_call::kListen, listener, 4);
  const cm::Id caller = ask(cm_call::kCreate, cm::PortSpace::kTcp, Service::kReliable);
  ask(cm_call::kResolveAddress, caller, {kOwnIp, 7174}, 1000);
  ask(cm_call::kResolveRoute, caller);
  ask(cm_call::kConnect, caller, {.qpn = QpNumber{5}, .private_data = {1, 2}});
  ask(cm_call::kQuery, caller);
  ask(cm_call::kQpAttributes, caller, QpState::kInit);
  ask(cm_call::kTakeEvent);
  ask(cm_call::kDestroy, listener);
}

template <typename... Arguments>
Bytes SeedOf(void (*work)(Client&, Arguments...), Arguments... arguments) {
  Client client;
  work(client, arguments...);
  return client.seed();
}

}  // namespace

std::vector<Bytes> Seeds() {
  return {SeedOf(Inspect),
          SeedOf(UseKeys),
          SeedOf(UseQueues, Service::kReliable),
          SeedOf(UseQueues, Service::kDatagram),
          SeedOf(UseQueues, Service::kRaw),
          SeedOf(UseCores, NicUse::kProgram),
          SeedOf(UseCores, NicUse::kStream),
          SeedOf(ControlCongestion),
          SeedOf(LoadAlgorithm),
          SeedOf(Connect)};
}

void Try(View input) {
  DaemonRig rig;
  for (const Bytes& request : Split(input)) {
    if (!rig.Ask(request)) {
      break;
    }
  }
}

}  // namespace skerry::fuzz
