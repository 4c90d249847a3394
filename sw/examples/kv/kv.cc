// Loads the key-value server of server.c on one NIC, and checks its answers from another.
//
//   kv                                  on two simulated NICs of its own
//   skerry run -- kv skerry0 skerry1    on two devices by name: the server's, then the client's

#include <chrono>
#include <cstdlib>
#include <cstring>
#include <iostream>
#include <map>
#include <random>
#include <string>
#include <vector>

#include "driver/skerry.h"
#include "sim/fabric.h"
#include "sim/open.h"
#include "sw/examples/kv/protocol.h"
#include "sw/examples/kv/server.elf.h"

using namespace skerry;

namespace {

constexpr std::size_t kInFlight = 8;
constexpr std::chrono::seconds kPatience{60};

static_assert(sizeof(kv_request) == ParameterMessage::kBytes);

[[noreturn]] void Fail(const std::string& why) {
  std::cerr << "kv: " << why << '\n';
  std::exit(1);
}

template <typename T>
T OrFail(Result<T> result) {
  if (!result) {
    Fail(result.error().message());
  }
  return std::move(result).value();
}

// All that the server's host does. Once this is made and connected, the NIC works alone.
struct Server {
  explicit Server(Device& nic) : device(nic) {
    OrFail(thread.storage().Store(kv_handles{completions.handle(), qp.handle(), handle.address()}));
    OrFail(program.Call("post_receives", {thread.storage().address()}, kPatience));
    OrFail(thread.NotifyOn(completions));
  }

  std::uint64_t HostDmaBursts() const {
    return OrFail(device.ReadCounter("dma_reads")) + OrFail(device.ReadCounter("dma_writes"));
  }

  Device& device;
  ProtectionDomain domain = OrFail(ProtectionDomain::Create(device));
  Program program = OrFail(Program::Load(device, firmware::Server(), "server.elf"));
  NicCompletionQueue completions = OrFail(program.CreateCompletionQueue());
  NicQueuePair qp = OrFail(program.CreateQueuePair(
      domain, completions, {.send_depth = KV_RECEIVES, .receive_depth = KV_RECEIVES}));
  NicBuffer memory = OrFail(program.Allocate(KV_RECEIVES * sizeof(kv_request)));
  MemoryRegion requests = OrFail(memory.Register(domain));
  NicBuffer handle = OrFail(program.Hand(requests));
  NicThread thread = OrFail(program.CreateThread("serve", 0, sizeof(kv_handles)));
};

// An ordinary host program.
struct Client {
  explicit Client(Device& nic) : device(nic) {}

  static std::size_t OffsetOf(std::size_t number) { return number % kInFlight * sizeof(kv_answer); }

  void Ask(std::size_t number, const kv_request& request) {
    const Sge place = answers.Slice(OffsetOf(number), sizeof(kv_answer));
    qp.PostReceive({.id = number, .local = place}).value();
    qp.PostParameters(ParameterMessage({request.operation, request.key, request.value})).value();
  }

  Result<kv_answer> AwaitAnswer() {
    while (const auto completion = completions.Wait(kPatience)) {
      if (!completion->ok()) {
        return Error(ErrorCode::kDeviceFailure, ToString(completion->status));
      }
      if (completion->opcode == Opcode::kReceive) {
        kv_answer answer{};
        std::memcpy(&answer, &answers.bytes()[OffsetOf(completion->id)], completion->length);
        return answer;
      }
    }
    return Error(ErrorCode::kTimeout, "the server did not answer");
  }

  Device& device;
  ProtectionDomain domain = OrFail(ProtectionDomain::Create(device));
  MemoryRegion answers = OrFail(MemoryRegion::Allocate(domain, kInFlight * sizeof(kv_answer)));
  CompletionQueue completions = OrFail(CompletionQueue::Create(device));
  QueuePair qp = OrFail(QueuePair::Create(domain, completions));
};

// Fills the table to overflowing, sends one request that means nothing, and then mostly looks up.
// A third of the keys are never stored.
std::vector<kv_request> MakeRequests() {
  std::mt19937_64 random(1);
  std::vector<std::uint64_t> keys(KV_CAPACITY * 3 / 2);
  for (std::size_t i = 1; i < keys.size(); ++i) {
    keys[i] = random();
  }
  std::vector<kv_request> requests;
  for (std::size_t i = 0; i <= KV_CAPACITY; ++i) {
    requests.push_back({KV_PUT, keys[i], random()});
  }
  requests.push_back({.operation = 0});
  while (requests.size() < 500) {
    const kv_operation operation = random() % 8 == 0 ? KV_PUT : KV_GET;
    requests.push_back({operation, keys[random() % keys.size()], random()});
  }
  return requests;
}

// What the server must answer, from a table that this host keeps.
kv_answer Predict(std::map<std::uint64_t, std::uint64_t>& table, const kv_request& request) {
  const bool known = table.contains(request.key);
  if (request.operation == KV_GET) {
    return {known ? KV_FOUND : KV_MISSING, request.key, known ? table[request.key] : 0};
  }
  if (request.operation != KV_PUT) {
    return {KV_BAD_REQUEST, 0, 0};
  }
  if (!known && table.size() == KV_CAPACITY) {
    return {KV_FULL, request.key, 0};
  }
  table[request.key] = request.value;
  return {KV_STORED, request.key, 0};
}

void Run(Device server_nic, Device client_nic) {
  Server server(server_nic);
  Client client(client_nic);
  OrFail(Connect(server.qp.queue_pair(), client.qp, {.mtu = Mtu::k1024, .min_rnr_timer = 1}));
  const std::uint64_t bursts_before = server.HostDmaBursts();

  const std::vector<kv_request> requests = MakeRequests();
  std::map<std::uint64_t, std::uint64_t> table;
  std::map<std::uint64_t, int> tally;
  for (std::size_t asked = 0, answered = 0; answered < requests.size(); ++answered) {
    for (; asked < requests.size() && asked < answered + kInFlight; ++asked) {
      client.Ask(asked, requests[asked]);
    }
    const Result<kv_answer> outcome = client.AwaitAnswer();
    if (!outcome) {
      OrFail(server.program.Check());  // A fault of the firmware is the better explanation.
    }
    const kv_answer answer = OrFail(outcome);
    const kv_answer expected = Predict(table, requests[answered]);
    if (std::memcmp(&answer, &expected, sizeof answer) != 0) {
      Fail("the answer to request " + std::to_string(answered) + " is wrong");
    }
    ++tally[answer.status];
  }

  const std::uint64_t bursts = server.HostDmaBursts() - bursts_before;
  std::cout << requests.size() << " answers checked, " << kInFlight
            << " requests in flight: " << tally[KV_FOUND] << " found, " << tally[KV_MISSING]
            << " missing, " << tally[KV_STORED] << " stored, " << tally[KV_FULL]
            << " without room, " << tally[KV_BAD_REQUEST] << " refused\n"
            << "DMA bursts between the server's NIC and its host: " << bursts << '\n';
  if (bursts != 0) {
    Fail("the server's host was involved");
  }
}

}  // namespace

int main(int argc, char** argv) {
  if (argc == 3) {
    Run(OrFail(Device::Open(argv[1])), OrFail(Device::Open(argv[2])));
  } else if (argc == 1) {
    const auto fabric = OrFail(sim::Fabric::Create());
    Run(OrFail(sim::OpenDevice(*fabric, 0)), OrFail(sim::OpenDevice(*fabric, 1)));
  } else {
    std::cerr << "usage: kv [SERVER_DEVICE CLIENT_DEVICE]\n";
    return 2;
  }
}
