#include "sw/examples/gpu/station.h"

#include <algorithm>
#include <atomic>
#include <charconv>
#include <csignal>
#include <iomanip>
#include <iostream>
#include <map>
#include <memory>
#include <optional>

#include "sim/open.h"
#include "sw/gpu/gpu_bus.h"

namespace skerry::gpu::examples {
namespace {

constexpr const char* kCommonHelp =
    "  --scope S     thread, warp or block: which threads call together (default: block)\n"
    "  --gpu-memory  Rings and frames in GPU memory, instead of pinned host memory\n"
    "  --proxy       A thread of the host rings the doorbells, even if the kernel could\n"
    "  --device NAME A daemon's NIC or a card, instead of a simulated NIC of its own\n"
    "  --pcap FILE   Capture the frames of that simulated NIC\n";

struct Choices {
  std::string device;
  std::string pcap;
  Scope scope = Scope::kBlock;
  Place place = Place::kHost;
  Doorbells doorbells = Doorbells::kBest;
};

std::atomic<const Context*> running = nullptr;

void Stop(int /*signal*/) {
  if (const Context* context = running) {
    context->SetExitFlag();
  }
}

Error BadInput(const std::string& message) { return {ErrorCode::kInvalidArgument, message}; }

Result<void> TakeValue(const std::string& name, const std::string& text,
                       const std::vector<Option>& options, Choices& choices) {
  if (name == "--device" || name == "--pcap") {
    (name == "--device" ? choices.device : choices.pcap) = text;
    return text.empty() ? BadInput(name + " needs a name") : Result<void>();
  }
  if (name == "--scope") {
    const std::map<std::string, Scope> scopes{
        {"thread", Scope::kThread}, {"warp", Scope::kWarp}, {"block", Scope::kBlock}};
    if (!scopes.contains(text)) {
      return BadInput("--scope must be thread, warp or block, not '" + text + "'");
    }
    choices.scope = scopes.at(text);
    return {};
  }
  const auto option = std::ranges::find(options, name, &Option::name);
  if (option == options.end()) {
    return BadInput("there is no option '" + name + "': see --help");
  }
  const char* end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, *option->value);
  if (error != std::errc() || stop != end) {
    return BadInput(name + " must be a whole number of 32 bits, not '" + text + "'");
  }
  return {};
}

Result<Choices> Parse(const std::vector<std::string>& words, const std::vector<Option>& options) {
  Choices choices;
  for (std::size_t next = 0; next < words.size();) {
    const std::string& name = words[next++];
    if (name == "--gpu-memory") {
      choices.place = Place::kGpu;
    } else if (name == "--proxy") {
      choices.doorbells = Doorbells::kProxy;
    } else {
      const std::string text = next < words.size() ? words[next++] : "";
      SKERRY_RETURN_IF_ERROR(TakeValue(name, text, options, choices));
    }
  }
  if (!choices.device.empty() && !choices.pcap.empty()) {
    return BadInput("--pcap cannot be used with --device");
  }
  return choices;
}

Result<void> Run(const std::vector<std::string>& words, Processor& processor,
                 const std::vector<Option>& options,
                 const std::function<Result<void>(const Station&)>& work) {
  SKERRY_ASSIGN_OR_RETURN(const Choices choices, Parse(words, options));
  std::unique_ptr<sim::Fabric> fabric;
  std::optional<GpuBus> bus;
  if (choices.device.empty()) {
    SKERRY_ASSIGN_OR_RETURN(fabric, sim::Fabric::Create({.nics = 1, .pcap_path = choices.pcap}));
    bus.emplace(*fabric, 0, processor);
  }
  SKERRY_ASSIGN_OR_RETURN(Device device, fabric
                                             ? Device::Open(*bus, sim::DeviceOptionsOf(*fabric, 0))
                                             : Device::Open(choices.device));
  SKERRY_ASSIGN_OR_RETURN(auto domain, ProtectionDomain::Create(device));
  SKERRY_ASSIGN_OR_RETURN(auto context, Context::Create(processor, device, domain));
  running = &context;
  (void)std::signal(SIGINT, Stop);
  (void)std::signal(SIGTERM, Stop);
  const Result<void> outcome =
      work({context, device, fabric.get(), choices.scope, choices.place, choices.doorbells});
  running = nullptr;
  return outcome && fabric ? fabric->Finish() : outcome;
}

}  // namespace

int Main(std::span<char*> words, Processor& processor, const std::vector<Option>& options,
         const std::function<Result<void>(const Station&)>& work) {
  const std::vector<std::string> arguments(words.begin() + 1, words.end());
  if (std::ranges::count(arguments, "--help") > 0) {
    for (const Option& option : options) {
      std::cout << "  " << std::left << std::setw(14) << option.name + " N" << option.help
                << " (default: " << *option.value << ")\n";
    }
    std::cout << kCommonHelp;
    return 0;
  }
  const Result<void> outcome = Run(arguments, processor, options, work);
  if (outcome) {
    return 0;
  }
  std::cerr << words[0] << ": " << outcome.error() << '\n';
  return outcome.error().code() == ErrorCode::kInvalidArgument ? 2 : 1;
}

Result<void> Check(Status status) {
  if (status == Status::kOk || status == Status::kExiting) {
    return {};
  }
  const bool bad_input = status == Status::kTooShort || status == Status::kTooLong ||
                         status == Status::kPartialWarp || status == Status::kRingTooSmall;
  return Error(bad_input ? ErrorCode::kInvalidArgument : ErrorCode::kDeviceFailure,
               ToString(status));
}

}  // namespace skerry::gpu::examples
