#include "sw/cli/bench/figures.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <utility>

#include "sw/cli/bench/onesided.h"
#include "sw/cli/bench/ping_pong.h"
#include "sw/cli/bench/raw.h"
#include "sw/cli/bench/round_trip.h"
#include "sw/cli/bench/stream.h"

namespace skerry::cli {
namespace {

using Values = Result<std::vector<double>>;
using Run = decltype(Experiment::run);
using Limit = decltype(Figure::limit);

constexpr ConnectionOptions kConnection{.timeout = 6, .max_reads_out = 128, .max_reads_in = 128};
constexpr double kLossyShare = 0.001;
constexpr std::uint32_t kLargeFrame = 1024;
constexpr std::uint32_t kSmallFrame = 64;
constexpr auto kSizes =
    std::to_array<std::size_t>({16, 32, 64, 128, 256, 512, 1024, 4096, 16384, 65536});

// One message is on the wire while the other is replaced. A longer queue would only add to the end.
Workload Large(Opcode opcode) {
  return {.traffic = {.opcode = opcode,
                      .message_bytes = std::size_t{1} << 20,
                      .posted = 2,
                      .connection = kConnection},
          .warm_up = 1,
          .measured = 4};
}

Workload Duplex() {
  Workload workload = Large(Opcode::kWrite);
  workload.duplex = true;
  return workload;
}

Workload Small(Opcode opcode) {
  return {.traffic = {.opcode = opcode,
                      .message_bytes = 64,
                      .posted = 1024,
                      .per_doorbell = 32,
                      .connection = kConnection},
          .warm_up = 2048,
          .measured = 16'384};
}

Workload ManyQueuePairs(std::uint32_t count = 1000) {
  Workload workload = Small(Opcode::kWrite);
  workload.traffic.queue_pairs = count;
  workload.traffic.per_doorbell = 8;
  workload.traffic.connection.max_reads_out = workload.traffic.connection.max_reads_in = 1;
  workload.warm_up = std::uint64_t{count} * workload.traffic.per_doorbell;
  workload.measured = 2 * workload.warm_up;
  return workload;
}

// Far more is posted than a round trip holds, and each size takes about as long as the others.
Workload OfSize(Opcode opcode, std::size_t bytes) {
  Workload workload = Small(opcode);
  Traffic& traffic = workload.traffic;
  traffic.message_bytes = bytes;
  traffic.posted = std::min(traffic.posted, static_cast<std::uint32_t>((256 << 10) / bytes));
  traffic.per_doorbell = std::clamp(traffic.posted / 8, 1U, traffic.per_doorbell);
  workload.warm_up = traffic.posted;
  workload.measured = std::uint64_t{bytes <= 64 ? 16U : 4U} * traffic.posted;
  return workload;
}

Limit RateLimit(const Workload& workload, double per_message) {
  return [=](const Limits& limits) { return limits.MessageRate(workload) * per_message; };
}

Limit InNanoseconds(double (Limits::*seconds)() const) {
  return [seconds](const Limits& limits) { return 1e9 * (limits.*seconds)(); };
}

Run Scaled(const Workload& workload, double per_message) {
  return [workload, per_message](Testbed& testbed, const Progress& progress) -> Values {
    SKERRY_ASSIGN_OR_RETURN(const Throughput rates, MeasureThroughput(testbed, workload, progress));
    return std::vector{rates.messages_per_second * per_message};
  };
}

double GigabitsIn(const Workload& workload) {
  return 8e-9 * static_cast<double>(workload.traffic.message_bytes);
}

Figure Gigabits(std::string name, std::string meaning, const Workload& workload) {
  return {std::move(name), "Gb/s", 2, std::move(meaning),
          RateLimit(workload, GigabitsIn(workload))};
}

Figure Landing(const char* name, const char* meaning) {
  return {name, "ns", 0, meaning, InNanoseconds(&Limits::WriteLatency)};
}

double LossyLimit(const Limits& limits) {
  const Workload workload = Large(Opcode::kWrite);
  return limits.MessageRateUnderLoss(workload, kLossyShare) * GigabitsIn(workload);
}

double RawLineShareLimit(const Limits& limits) { return limits.RawLineShare(kLargeFrame); }

double RawMppsLimit(const Limits& limits) { return limits.RawFrameRate(kSmallFrame) * 1e-6; }

Values LossyGbps(Testbed& testbed, const Progress& progress) {
  Workload workload = Large(Opcode::kWrite);
  workload.losses = 100;
  SKERRY_RETURN_IF_ERROR(testbed.fabric().SetFaults({.loss = kLossyShare}));
  Values values = Scaled(workload, GigabitsIn(workload))(testbed, progress);
  for (int nic = 0; nic < testbed.fabric().nics(); ++nic) {
    SKERRY_RETURN_IF_ERROR(testbed.fabric().SetFaults(nic, testbed.fabric().identity(nic).faults));
  }
  return values;
}

Run WriteNanoseconds(const QueuePairOptions& options = {}) {
  return [options](Testbed& testbed, const Progress& /*progress*/) -> Values {
    SKERRY_ASSIGN_OR_RETURN(const sim::Time latency,
                            MeasureWriteLatency(testbed, options, kConnection));
    return std::vector{static_cast<double>(latency.count())};
  };
}

// Connects every queue pair that the NIC has room for. Each takes a turn before the clock starts.
Values AllQueuePairsMops(Testbed& testbed, const Progress& progress) {
  const std::uint32_t count = testbed.node(0).device.limits().queue_pairs;
  return Scaled(ManyQueuePairs(count), 1e-6)(testbed, progress);
}

Values RawLineShare(Testbed& testbed, const Progress& progress) {
  SKERRY_ASSIGN_OR_RETURN(const RawRate rate, MeasureRawRate(testbed, kLargeFrame, 4096, progress));
  return std::vector{rate.line_share};
}

Values RawMpps(Testbed& testbed, const Progress& progress) {
  SKERRY_ASSIGN_OR_RETURN(const RawRate rate,
                          MeasureRawRate(testbed, kSmallFrame, 16'384, progress));
  return std::vector{rate.frames_per_second * 1e-6};
}

Values PutNanoseconds(Testbed& testbed, const Progress& /*progress*/) {
  SKERRY_ASSIGN_OR_RETURN(const sim::Time latency, MeasurePutLatency(testbed, kConnection));
  return std::vector{static_cast<double>(latency.count())};
}

Values SimulatorSpeed(Testbed& testbed, const Progress& progress) {
  SKERRY_ASSIGN_OR_RETURN(const Throughput rates,
                          MeasureThroughput(testbed, Large(Opcode::kWrite), progress));
  return std::vector{rates.cycles_per_second, rates.model_share};
}

Experiment Streamed(std::string_view suite, const Figure& figure, const Workload& workload,
                    double per_message) {
  const auto on_device = [=](Host& host, const Progress& progress) -> Result<double> {
    SKERRY_ASSIGN_OR_RETURN(const double rate, MeasureStream(host, workload, progress));
    return rate * per_message;
  };
  return {.suite = suite,
          .figures = {figure},
          .run = Scaled(workload, per_message),
          .run_on_device = on_device};
}

Experiment Bandwidth(const char* name, const char* meaning, const Workload& workload) {
  return Streamed("bandwidth", Gigabits(name, meaning, workload), workload, GigabitsIn(workload));
}

Experiment Rate(const char* name, const char* meaning, const Workload& workload) {
  return Streamed("rate", {name, "million/s", 2, meaning, RateLimit(workload, 1e-6)}, workload,
                  1e-6);
}

Experiment RateOverManyQueuePairs() {
  Experiment experiment =
      Rate("many_qp_mops", "64-byte WRITEs over 1,000 queue pairs", ManyQueuePairs());
  experiment.meaning_on_device = "64-byte WRITEs over 1,000 queue pairs, or 500 in loopback";
  return experiment;
}

Experiment RateWith32Reads() {
  Experiment experiment = Rate("write_mops_32_reads", "64-byte WRITEs, 32 DMA reads outstanding",
                               Small(Opcode::kWrite));
  experiment.change_platform = [](sim::FabricOptions& options) { options.pcie.max_reads = 32; };
  experiment.run_on_device = nullptr;
  return experiment;
}

Experiment Latency() {
  return {.suite = "latency",
          .figures = {Landing("write_ns", "8 bytes inline, from post to landing")},
          .run = WriteNanoseconds(),
          .run_on_device = [](Host& host,
                              const Progress& /*progress*/) { return MeasurePingPong(host); },
          .meaning_on_device = "8 bytes inline, half a ping-pong, the hosts' time included"};
}

Experiment RoundTrip(const char* name, const char* meaning, Result<double> (*measure)(Testbed&),
                     double (Limits::*limit)() const) {
  const auto run = [measure](Testbed& testbed, const Progress& /*progress*/) -> Values {
    SKERRY_ASSIGN_OR_RETURN(const double nanoseconds, measure(testbed));
    return std::vector{nanoseconds};
  };
  return {
      .suite = "cores", .figures = {{name, "ns", 0, meaning, InNanoseconds(limit)}}, .run = run};
}

Experiment OneSided(const char* name, const char* meaning, const Workload& workload) {
  const auto run = [workload](Testbed& testbed, const Progress& progress) -> Values {
    SKERRY_ASSIGN_OR_RETURN(const double rate, MeasureOneSidedRate(testbed, workload, progress));
    return std::vector{rate * GigabitsIn(workload)};
  };
  return {.suite = "onesided", .figures = {Gigabits(name, meaning, workload)}, .run = run};
}

// What a figure of sw/onesided is to be compared with.
Experiment RawVerbs(const char* name, const char* meaning, const Workload& workload) {
  return {"onesided", {Gigabits(name, meaning, workload)}, Scaled(workload, GigabitsIn(workload))};
}

void AddSizes(std::vector<Experiment>& experiments, Opcode opcode, const char* prefix,
              const char* operation) {
  for (const std::size_t bytes : kSizes) {
    const Workload workload = OfSize(opcode, bytes);
    Figure figure = Gigabits(fmt::format("{}_{}_gbps", prefix, bytes),
                             fmt::format("{}-byte {}s", bytes, operation), workload);
    figure.place = {operation, bytes};
    experiments.push_back({"sizes", {figure}, Scaled(workload, GigabitsIn(workload))});
  }
}

}  // namespace

std::vector<Experiment> Experiments() {
  std::vector<Experiment> experiments = {
      Bandwidth("write_gbps", "1 MiB WRITEs", Large(Opcode::kWrite)),
      Bandwidth("read_gbps", "1 MiB READs", Large(Opcode::kRead)),
      Bandwidth("send_gbps", "1 MiB SENDs", Large(Opcode::kSend)),
      Bandwidth("duplex_gbps", "WRITEs both ways, the slower way", Duplex()),
      {"bandwidth",
       {{"lossy_gbps", "Gb/s", 2, "WRITEs, 1 frame in 1,000 lost", LossyLimit}},
       LossyGbps},
      Rate("write_mops", "64-byte WRITEs", Small(Opcode::kWrite)),
      Rate("send_mops", "64-byte SENDs", Small(Opcode::kSend)),
      Rate("read_mops", "64-byte READs", Small(Opcode::kRead)),
      RateOverManyQueuePairs(),
      RateWith32Reads(),
      Latency(),
      {"latency",
       {{"pushed_write_ns", "ns", 0, "the same with the descriptor pushed",
         InNanoseconds(&Limits::PushedWriteLatency)}},
       WriteNanoseconds({.push_descriptors = true})},
      {"scale",
       {{"all_qp_mops", "million/s", 2, "64-byte WRITEs over every queue pair of the NIC",
         RateLimit(ManyQueuePairs(), 1e-6)}},
       AllQueuePairsMops},
      RoundTrip("nic_round_trip_ns", "8-byte SENDs between threads on the NICs",
                MeasureNicRoundTrip, &Limits::NicRoundTrip),
      RoundTrip("host_round_trip_ns", "the same between hosts that poll", MeasureHostRoundTrip,
                &Limits::HostRoundTrip),
      OneSided("put_gbps", "1 MiB puts", Large(Opcode::kWrite)),
      RawVerbs("raw_write_gbps", "the same with the driver's WRITEs", Large(Opcode::kWrite)),
      OneSided("get_gbps", "1 MiB gets", Large(Opcode::kRead)),
      RawVerbs("raw_read_gbps", "the same with its READs", Large(Opcode::kRead)),
      {"onesided", {Landing("put_ns", "8 bytes, from put to landing")}, PutNanoseconds},
      {"onesided", {Landing("raw_write_ns", "the same with an inline WRITE")}, WriteNanoseconds()},
      {"raw",
       {{"raw_line_share", "", 3, "of the link, by 1,024-byte frames", RawLineShareLimit}},
       RawLineShare},
      {"raw", {{"raw_mpps", "million/s", 2, "64-byte frames", RawMppsLimit}}, RawMpps},
      {"simulator",
       {{"cycles_per_second", "cycles/s", 0, "of one NIC at line rate, by the wall clock"},
        {"model_share", "", 3, "of that time in Verilated code"}},
       SimulatorSpeed,
       [](sim::FabricOptions& options) { options.time_model = true; }},
  };
  AddSizes(experiments, Opcode::kWrite, "write", "WRITE");
  AddSizes(experiments, Opcode::kRead, "read", "READ");
  AddSizes(experiments, Opcode::kSend, "send", "SEND");
  return experiments;
}

}  // namespace skerry::cli
