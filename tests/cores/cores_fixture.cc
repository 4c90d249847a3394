#include "tests/cores/cores_fixture.h"

#include <utility>

namespace skerry::cosim {
namespace {

ProgramOptions PrintingTo(std::string& printed, ProgramOptions options) {
  options.print = [&printed](std::string_view text) { printed += text; };
  return options;
}

}  // namespace

Exercises::Exercises(Nic& nic, ProgramOptions options)
    : nic(nic),
      program(
          Must(Program::Load(nic.device(), kExercises, PrintingTo(printed, std::move(options))))),
      event(Must(program.CreateEvent())),
      cq(Must(program.CreateCompletionQueue())),
      buffer(Must(program.Allocate(kBufferBytes))),
      region(Must(buffer.Register(nic.domain(), kEveryRight))),
      local_(Must(program.Hand(region))) {
  HandOver();
}

void Exercises::HandOver() {
  const Kit kit{cq.handle(), qp ? qp->handle() : 0, local_.address(), remote_.address(),
                event.handle()};
  Must(Must(program.Variable("kit")).Store(kit));
}

void Exercises::ConnectTo(Side& peer, const NicQueuePairOptions& options) {
  Use(Must(program.CreateQueuePair(nic.domain(), cq, options)));
  Must(qp->queue_pair().Connect(peer.endpoint(),
                                {.mtu = peer.options().mtu, .timeout = 5, .min_rnr_timer = 1}));
  peer.ConnectTo(qp->queue_pair().endpoint());
  UseRemote(peer.region().remote());
}

void Exercises::Use(const NicQueuePair& queue_pair) {
  qp = queue_pair;
  HandOver();
}

void Exercises::UseRemote(const RemoteBuffer& remote) {
  remote_ = Must(program.Hand(remote));
  HandOver();
}

std::uint64_t Exercises::Call(const char* function,
                              std::initializer_list<std::uint64_t> arguments) {
  return Must(program.Call(function, arguments, 2ms));
}

CoreCompletion Exercises::AwaitCompletion() {
  Call("await_completion");
  return Variable<CoreCompletion>("last");
}

Bytes Read(const NicBuffer& buffer, std::size_t offset, std::size_t size) {
  Bytes bytes(size);
  Must(buffer.Read(offset, bytes));
  return bytes;
}

std::uint64_t HostBursts(Nic& nic) { return nic.Count("dma_reads") + nic.Count("dma_writes"); }

}  // namespace skerry::cosim
