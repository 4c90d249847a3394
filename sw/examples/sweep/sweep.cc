// Two processes move messages of doubling sizes by WRITE and READ, compare the data, and print a
// table. The client tells the server the plan.
//
//   skerry run -- sh -c 'sweep server skerry1 & sweep client skerry0 && wait $!'

#include <algorithm>
#include <charconv>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <iostream>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "driver/skerry.h"
#include "sw/connect/connection_map.h"

using namespace skerry;

namespace {

constexpr std::uint32_t kId = 0;
// Messages leave from the first half of a buffer, and land in the second.
constexpr std::size_t kHalf = 4 << 20;
constexpr std::uint64_t kMaxRepeats = 1'000'000;

constexpr std::string_view kUsage =
    "usage: sweep server DEVICE [--address HOST[:PORT]]\n"
    "       sweep client DEVICE [--address HOST[:PORT]] [--min BYTES] [--max BYTES] [--repeats N]\n"
    "The defaults are 127.0.0.1:18488, and 100 messages of each size from 128 to 32768.\n";

struct Plan {
  std::uint64_t min = 128;
  std::uint64_t max = 32768;
  std::uint64_t repeats = 100;

  Result<void> Check() const {
    if (min < 1 || min > max || max > kHalf) {
      return Error(ErrorCode::kInvalidArgument,
                   "--min and --max must be in order, from 1 to " + std::to_string(kHalf));
    }
    if (repeats < 1 || repeats > kMaxRepeats) {
      return Error(ErrorCode::kInvalidArgument,
                   "--repeats must be from 1 to " + std::to_string(kMaxRepeats));
    }
    return {};
  }
};

enum class Phase { kWrites, kEchoedWrites, kReads, kSingleReads };

// Both ends go through the same phases.
class Sweep {
 public:
  Sweep(Device& device, conn::Connection& connection, bool client, const Plan& plan)
      : device_(device), connection_(connection), client_(client), plan_(plan) {}

  Result<void> Run() {
    if (client_) {
      std::printf("%llu messages of each size, in %s time\n",
                  static_cast<unsigned long long>(plan_.repeats),
                  device_.doorbells_relayed() ? "simulated" : "the NIC's");
      std::printf("%8s %11s %10s %11s %10s  %s\n", "bytes", "WRITE Gb/s", "WRITE us", "READ Gb/s",
                  "READ us", "data");
      (void)std::fflush(stdout);
    }
    for (size_ = plan_.min; size_ <= plan_.max; size_ *= 2) {
      SKERRY_ASSIGN_OR_RETURN(const double write_ns, Measure(Phase::kWrites));
      SKERRY_ASSIGN_OR_RETURN(const double echo_ns, Measure(Phase::kEchoedWrites));
      SKERRY_ASSIGN_OR_RETURN(const double read_ns, Measure(Phase::kReads));
      SKERRY_ASSIGN_OR_RETURN(const double single_read_ns, Measure(Phase::kSingleReads));
      if (client_) {
        const double bits = 8 * static_cast<double>(size_);
        std::printf("%8zu %11.2f %10.2f %11.2f %10.2f  equal\n", size_, bits / write_ns,
                    echo_ns / 2000, bits / read_ns, single_read_ns / 1000);
        (void)std::fflush(stdout);
      }
    }
    return connection_.Close();
  }

 private:
  // Each message has a place of its own, as far as they fit.
  std::size_t places() const { return std::min<std::size_t>(plan_.repeats, kHalf / size_); }
  std::size_t PlaceOf(std::uint64_t message) const { return message % places() * size_; }

  // Never 0, and different for each phase and end.
  std::byte Pattern(bool of_client, std::size_t offset) const {
    const std::uint64_t seed = (2 * phases_ + of_client) * kHalf + offset;
    return static_cast<std::byte>(1 + (seed * 0x9E37'79B9'7F4A'7C15 >> 32) % 255);
  }

  // Returns the nanoseconds for each message.
  Result<double> Measure(Phase phase) {
    const std::span outgoing = connection_.buffer().first(places() * size_);
    const std::span incoming = connection_.buffer().subspan(kHalf, outgoing.size());
    ++phases_;
    for (std::size_t i = 0; i < outgoing.size(); ++i) {
      outgoing[i] = Pattern(client_, i);
      incoming[i] = std::byte{0};
    }
    connection_.ClearAll();
    SKERRY_RETURN_IF_ERROR(connection_.Barrier());

    SKERRY_ASSIGN_OR_RETURN(const auto start, device_.ReadClock());
    SKERRY_RETURN_IF_ERROR(client_ ? Lead(phase) : Follow(phase));
    SKERRY_ASSIGN_OR_RETURN(const auto end, device_.ReadClock());
    SKERRY_RETURN_IF_ERROR(connection_.Barrier());

    const bool writes = phase == Phase::kWrites || phase == Phase::kEchoedWrites;
    const bool received = phase == Phase::kEchoedWrites || client_ != writes;
    std::uint32_t wrong = 0;
    for (std::size_t i = 0; i < incoming.size(); ++i) {
      wrong += incoming[i] != (received ? Pattern(writes, i) : std::byte{0});
    }
    SKERRY_RETURN_IF_ERROR(connection_.SendWord(wrong));
    SKERRY_ASSIGN_OR_RETURN(const std::uint32_t wrong_there, connection_.ReceiveWord());
    if (wrong != 0 || wrong_there != 0) {
      return Error(ErrorCode::kIo, "after messages of " + std::to_string(size_) + " bytes, " +
                                       std::to_string(wrong) + " bytes are wrong here and " +
                                       std::to_string(wrong_there) + " at the peer");
    }
    return static_cast<double>((end - start).count()) / static_cast<double>(plan_.repeats);
  }

  Result<void> Lead(Phase phase) {
    for (std::uint64_t i = 0; i < plan_.repeats; ++i) {
      const std::size_t from = PlaceOf(i);
      const std::size_t to = kHalf + from;
      SKERRY_RETURN_IF_ERROR(
          phase == Phase::kWrites || phase == Phase::kEchoedWrites
              ? connection_.PostWrite({.local_offset = from, .remote_offset = to, .length = size_})
              : connection_.PostRead({.local_offset = to, .remote_offset = from, .length = size_}));
      if (phase == Phase::kEchoedWrites || phase == Phase::kSingleReads) {
        SKERRY_RETURN_IF_ERROR(connection_.Await({.landed = i + 1}));
      }
    }
    return AwaitEach(&conn::Counters::acknowledged);
  }

  Result<void> Follow(Phase phase) {
    if (phase != Phase::kEchoedWrites) {
      return AwaitEach(phase == Phase::kWrites ? &conn::Counters::landed : &conn::Counters::sent);
    }
    for (std::uint64_t i = 0; i < plan_.repeats; ++i) {
      const std::size_t place = kHalf + PlaceOf(i);
      SKERRY_RETURN_IF_ERROR(connection_.Await({.landed = i + 1}));
      SKERRY_RETURN_IF_ERROR(connection_.PostWrite({place, place, size_}));
    }
    return {};
  }

  // A long phase may outlast a timeout, so each message gets its own.
  Result<void> AwaitEach(std::uint64_t conn::Counters::*counter) {
    for (conn::Counters least; connection_.counters().*counter < plan_.repeats;) {
      least.*counter = connection_.counters().*counter + 1;
      SKERRY_RETURN_IF_ERROR(connection_.Await(least));
    }
    return {};
  }

  Device& device_;
  conn::Connection& connection_;
  bool client_;
  Plan plan_;
  std::size_t size_ = 0;
  std::uint64_t phases_ = 0;
};

struct Arguments {
  bool client = false;
  std::string_view device;
  std::string_view address = conn::kLoopback;
  Plan plan{};
};

bool ParseNumber(std::string_view text, std::uint64_t& number) {
  const auto [stop, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  return error == std::errc() && stop == text.data() + text.size();
}

std::optional<Arguments> Parse(std::span<char*> words) {
  const std::string_view role = words.size() > 1 ? words[1] : "";
  if ((role != "client" && role != "server") || words.size() % 2 == 0) {
    return std::nullopt;
  }
  Arguments arguments{.client = role == "client", .device = words[2]};
  for (std::size_t i = 3; i < words.size(); i += 2) {
    const std::string_view option = words[i];
    std::uint64_t* number = option == "--min"       ? &arguments.plan.min
                            : option == "--max"     ? &arguments.plan.max
                            : option == "--repeats" ? &arguments.plan.repeats
                                                    : nullptr;
    if (option == "--address") {
      arguments.address = words[i + 1];
    } else if (number == nullptr || !arguments.client || !ParseNumber(words[i + 1], *number)) {
      std::cerr << "sweep: cannot use '" << option << ' ' << words[i + 1] << "'\n";
      return std::nullopt;
    }
  }
  return arguments;
}

Result<void> Run(const Arguments& arguments) {
  Plan plan = arguments.plan;
  SKERRY_RETURN_IF_ERROR(plan.Check());
  SKERRY_ASSIGN_OR_RETURN(Device device, Device::Open(arguments.device));
  // A busy simulator takes long over the default wait for a resend.
  const ConnectionOptions transport{.timeout = device.doorbells_relayed() ? 6U : 14U};
  SKERRY_ASSIGN_OR_RETURN(
      auto map, conn::ConnectionMap::Create(device, {.capacity = 1, .transport = transport}));
  SKERRY_ASSIGN_OR_RETURN(conn::Connection* const connection, map.Add(kId, 2 * kHalf));
  if (arguments.client) {
    SKERRY_RETURN_IF_ERROR(map.Connect(kId, arguments.address));
    SKERRY_RETURN_IF_ERROR(
        connection->PostParameters(ParameterMessage({plan.min, plan.max, plan.repeats})));
    SKERRY_RETURN_IF_ERROR(connection->Drain());
  } else {
    SKERRY_ASSIGN_OR_RETURN(const std::uint16_t port, map.Listen(arguments.address));
    std::cerr << "sweep: listening on port " << port << '\n';
    SKERRY_RETURN_IF_ERROR(map.Accept());
    SKERRY_ASSIGN_OR_RETURN(const ParameterMessage message, connection->ReceiveParameters());
    plan = {.min = message.words()[0], .max = message.words()[1], .repeats = message.words()[2]};
    SKERRY_RETURN_IF_ERROR(plan.Check());
  }
  return Sweep(device, *connection, arguments.client, plan).Run();
}

}  // namespace

int main(int argc, char** argv) {
  const std::optional<Arguments> arguments = Parse({argv, static_cast<std::size_t>(argc)});
  if (!arguments) {
    std::cerr << kUsage;
    return 2;
  }
  const Result<void> outcome = Run(*arguments);
  if (!outcome) {
    std::cerr << "sweep: " << outcome.error() << '\n';
    return outcome.error().code() == ErrorCode::kInvalidArgument ? 2 : 1;
  }
}
