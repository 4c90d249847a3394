#include "sw/cli/hosts/host.h"

#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <bit>
#include <mutex>
#include <utility>

#include "sw/cli/base/errors.h"
#include "sw/cli/base/output.h"
#include "sw/cli/base/signals.h"
#include "sw/meeting/next_hop.h"

namespace skerry::cli {
namespace {

using remote::Descriptor;

constexpr std::chrono::milliseconds kTick{50};
constexpr std::chrono::seconds kListenerMayStart{5};

// Says on standard error where it listens, as port 0 is any free one, and takes one caller.
Result<Descriptor> AcceptOne(const meeting::TcpAddress& address, std::chrono::seconds timeout) {
  SKERRY_ASSIGN_OR_RETURN(const auto listener, meeting::Listener::Open(address));
  PrintLine(stderr, "skerry: listening at {}", listener.address().ToString());
  Result<Descriptor> caller = listener.Accept({timeout, StopRequested});
  SKERRY_RETURN_IF_ERROR(CheckNotStopped());
  if (!caller && caller.error().code() == ErrorCode::kTimeout) {
    return Failed(caller.error().message() + "; see --timeout");
  }
  return caller;
}

Result<Descriptor> ConnectTo(const meeting::TcpAddress& address, std::chrono::seconds timeout) {
  Result<Descriptor> socket =
      meeting::Call(address, {timeout, StopRequested}, std::min(timeout, kListenerMayStart));
  SKERRY_RETURN_IF_ERROR(CheckNotStopped());
  if (!socket && socket.error().code() == ErrorCode::kIo) {
    return Failed(socket.error().message() + "; start the command with --listen there first");
  }
  return socket;
}

}  // namespace

Result<void> Host::Meet(const DeviceFlags& flags, const std::string& command, const Work& lead,
                        const Work& follow) {
  SKERRY_ASSIGN_OR_RETURN(Device device, OpenNamedDevice(flags));
  if (flags.addresses.mtu > device.mtu()) {
    return BadInput(
        fmt::format("--mtu must be at most {}, the MTU of {}", Raw(device.mtu()), device.name()));
  }
  SKERRY_ASSIGN_OR_RETURN(auto domain, ProtectionDomain::Create(device));

  std::mutex mutex;
  Result<void> first_failure;
  const auto run = [&](Descriptor socket, bool leads) {
    Host host(flags, device, domain, std::move(socket), leads);
    Result<void> outcome = host.Greet(command);
    outcome = outcome ? (leads ? lead : follow)(host) : outcome;
    if (!outcome) {
      const std::lock_guard lock(mutex);
      first_failure = first_failure ? outcome : first_failure;
      host.peer_.Send({.kind = meeting::kFailure, .text = outcome.error().message()});
    }
  };

  if (flags.two_hosts()) {
    SKERRY_ASSIGN_OR_RETURN(Descriptor socket, flags.peer
                                                   ? ConnectTo(*flags.peer, flags.timeout)
                                                   : AcceptOne(*flags.listen, flags.timeout));
    run(std::move(socket), flags.peer.has_value());
    return first_failure;
  }
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    return remote::SystemError("create a pair of sockets");
  }
  std::thread follower = meeting::StartWithoutSignals([&] { run(Descriptor(ends[1]), false); });
  run(Descriptor(ends[0]), true);
  follower.join();
  return first_failure;
}

Host::Host(const DeviceFlags& flags, Device& device, ProtectionDomain& domain, Descriptor socket,
           bool leads)
    : flags_(flags),
      device_(device),
      domain_(domain),
      peer_(std::move(socket), kProtocol, flags.timeout),
      leads_(leads) {}

Result<void> Host::Greet(const std::string& command) {
  const std::optional<Mtu> asked = flags_.addresses.mtu;
  const std::uint64_t mtu = Raw(asked.value_or(device_.mtu()));
  // Only a simulated NIC has no page of doorbells that a daemon could hand out.
  const bool simulated = device_.doorbells_relayed();
  peer_.Send({Kind::kHello, {mtu, simulated, AsNumber(device_.mac().bytes())}, command});

  SKERRY_ASSIGN_OR_RETURN(const Message hello, Receive(Kind::kHello));
  if (hello.text != command) {
    return Failed(fmt::format("the peer runs 'skerry {}', and this is 'skerry {}'",
                              Printable(hello.text), command));
  }
  const std::uint64_t their_mtu = hello.numbers[0];
  if (!std::has_single_bit(their_mtu) || their_mtu < Raw(Mtu::k256)) {
    return BrokenProtocol(fmt::format("its MTU is {}", their_mtu));
  }
  if (asked && their_mtu < mtu) {
    return BadInput(fmt::format("--mtu must be at most {}, the peer's MTU", their_mtu));
  }
  route_ = {.mtu = static_cast<Mtu>(std::min(mtu, their_mtu)),
            .simulated = simulated || hello.numbers[1] != 0,
            .loopback = hello.numbers[2] == AsNumber(device_.mac().bytes())};
  if (route_.loopback && reports()) {
    PrintLine(stderr, "skerry: {} uses loopback: no frame leaves the NIC{}", device_.name(),
              flags_.two_hosts() ? ", as the peer has its MAC address" : "; see --peer");
  }
  return {};
}

Result<MemoryRegion> Host::Allocate(std::size_t size) {
  return MemoryRegion::Allocate(domain_, size, {.remote_write = true, .remote_read = true});
}

Result<RemoteBuffer> Host::Connect(std::span<QueuePair> queue_pairs, const MemoryRegion& memory,
                                   ConnectionOptions options) {
  Message ours{Kind::kEndpoints};
  for (const QueuePair& queue_pair : queue_pairs) {
    const std::vector<std::byte> bytes = queue_pair.endpoint(memory).Encode();
    ours.text.append(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  }
  peer_.Send(ours);
  SKERRY_ASSIGN_OR_RETURN(const Message theirs, Receive(Kind::kEndpoints));
  if (theirs.text.size() != ours.text.size()) {
    return BrokenProtocol("it has another number of queue pairs");
  }
  options.mtu = route_.mtu;
  const std::size_t size = theirs.text.size() / queue_pairs.size();
  RemoteBuffer offered;
  for (std::size_t i = 0; i < queue_pairs.size(); ++i) {
    SKERRY_RETURN_IF_ERROR(CheckNotStopped());
    auto remote = Endpoint::Decode(std::as_bytes(std::span(theirs.text)).subspan(i * size, size));
    if (!remote || remote->buffer.length != memory.size()) {
      return BrokenProtocol(remote ? "its memory has another size" : remote.error().message());
    }
    SKERRY_ASSIGN_OR_RETURN(remote->mac, meeting::NextHopTo(device_, *remote, flags_.timeout));
    SKERRY_RETURN_IF_ERROR(queue_pairs[i].Connect(queue_pairs[i].endpoint(), *remote, options));
    offered = remote->buffer;
  }
  return offered;
}

Result<void> Host::Synchronise() {
  peer_.Send({Kind::kReady});
  SKERRY_RETURN_IF_ERROR(Receive(Kind::kReady));
  return {};
}

Result<Message> Host::Receive() {
  while (true) {
    SKERRY_RETURN_IF_ERROR(CheckOwnEnd());
    SKERRY_ASSIGN_OR_RETURN(std::optional<Message> message, peer_.Take(kTick));
    if (message) {
      return std::move(*message);
    }
  }
}

Result<Message> Host::Receive(Kind::Value kind) {
  Result<Message> message = Receive();
  return message && message->kind != kind ? OutOfTurn(*message) : message;
}

Result<void> Host::CheckOwnEnd() const {
  SKERRY_RETURN_IF_ERROR(CheckNotStopped());
  return device_.failed() ? Failed(device_.name() + " has stopped answering") : Result<void>();
}

Result<void> Host::CheckWait(Clock::time_point since) const {
  SKERRY_RETURN_IF_ERROR(CheckOwnEnd());
  SKERRY_RETURN_IF_ERROR(peer_.Check());
  if (Clock::now() - since >= flags_.timeout) {
    return Failed(fmt::format("{} made no progress in {} s; see --timeout", device_.name(),
                              flags_.timeout.count()));
  }
  return {};
}

Result<Completion> Host::AwaitSuccess(CompletionQueue& completions) {
  for (const auto since = Clock::now(); true;) {
    if (const std::optional<Completion> completion = completions.Wait(kTick)) {
      SKERRY_RETURN_IF_ERROR(CheckSuccess(*completion));
      return *completion;
    }
    SKERRY_RETURN_IF_ERROR(CheckWait(since));
  }
}

Result<void> Host::CheckSuccess(const Completion& completion) const {
  if (completion.ok()) {
    return {};
  }
  std::string message = fmt::format("a {} completed with the status \"{}\"",
                                    ToString(completion.opcode), ToString(completion.status));
  if (completion.status == CompletionStatus::kRetryExceeded && !route_.loopback) {
    const Result<bool> up = device_.LinkIsUp();
    message += up && !*up ? fmt::format(": {} has no link", device_.name())
                          : fmt::format(
                                ": the peer's NIC did not answer. Check the addresses, the VLAN, "
                                "and that the link carries an MTU of {}",
                                Raw(route_.mtu));
  }
  return Failed(message);
}

}  // namespace skerry::cli
