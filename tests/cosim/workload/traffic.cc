#include "tests/cosim/workload/traffic.h"

#include <algorithm>

#include "tests/support/must.h"

namespace skerry::cosim {

std::vector<Piece> Scatter(Random& random, std::size_t start, std::size_t length,
                           std::size_t most_pieces) {
  std::vector<Piece> pieces;
  const std::size_t count = random.OneIn(2) ? 1 : random.Between(1, most_pieces);
  for (const std::size_t piece : random.Split(length, count)) {
    start += random.Between(1, kWidestGap);
    pieces.push_back({start, piece});
    start += piece;
  }
  std::ranges::reverse(pieces);
  return pieces;
}

std::vector<Sge> SgesOf(const MemoryRegion& region, const std::vector<Piece>& pieces) {
  std::vector<Sge> sges;
  sges.reserve(pieces.size());
  for (const Piece& piece : pieces) {
    sges.push_back(region.Slice(piece.offset, piece.length));
  }
  return sges;
}

Time TimeoutOf(const WorkloadOptions& options) {
  return Time{std::int64_t{4096} << options.timeout};
}

bool Thins(Random& random, const WorkloadOptions& options) {
  return options.thinning > 1 && !random.OneIn(options.thinning);
}

void Count(const WorkloadOptions& options, const std::string& name, std::uint64_t times) {
  if (options.tally != nullptr) {
    (*options.tally)[name] += times;
  }
}

void CountRequest(const WorkloadOptions& options, Service service, Opcode opcode,
                  std::size_t bytes) {
  Count(options, "requests");
  Count(options, "bytes", bytes);
  Count(options, std::string(ToString(service)) + "." + ToString(opcode));
}

std::size_t RandomLength(Random& random, Mtu mtu, std::size_t longest,
                         const WorkloadOptions& options) {
  if (Thins(random, options)) {
    return random.Between(0, random.Pick({8, 64, 64, 224}));
  }
  const std::size_t length = random.Pick<std::size_t>(
      {random.Between(0, 4), random.Between(0, 224), random.Between(0, 224),
       random.Between(0, 2 * Raw(mtu)), random.Between(1, 3) * Raw(mtu) + random.Between(0, 2) - 1,
       random.Between(0, random.OneIn(4) ? longest : 2000)});
  return std::min(length, longest);
}

std::uint32_t JustBelow(Random& random, std::uint32_t wrap) {
  return wrap - random.Between(1, random.Pick({20U, 200U, wrap}));
}

std::array<SideOptions, 2> RandomOptions(Nic& nic, const WorkloadOptions& options,
                                         std::uint32_t depth) {
  Random& random = nic.random();
  const std::uint32_t local_address = random.Between(0, nic.device().addresses().size() - 1);
  const Mtu mtu{256U << random.Between(0, 4)};
  std::array<SideOptions, 2> ends;
  for (SideOptions& end : ends) {
    end = {.local_address = local_address,
           .mtu = mtu,
           .first_psn = Psn{JustBelow(random, 1 << 24)},
           .timeout = options.timeout,
           .max_reads_out = random.Pick({1U, 2U, 5U, 16U, 128U}),
           .first_msn = JustBelow(random, 1 << 24),
           .first_index = JustBelow(random, 1 << 16),
           .depth = depth,
           .receive_sges =
               Thins(random, options) ? random.Pick({1U, 2U, 3U}) : random.Pick({1U, 3U, 8U, 16U}),
           .cq = {.depth = 2 * depth, .first_index = JustBelow(random, 1 << 18)},
           .push_descriptors = random.OneIn(4)};
  }
  ends[0].max_reads_in = ends[1].max_reads_out;
  ends[1].max_reads_in = ends[0].max_reads_out;
  return ends;
}

std::array<Nic*, 2> NicsOf(int connection, Nic& one, Nic& other) {
  if (connection % 5 != 4) {
    return {&one, &other};
  }
  return connection % 2 == 0 ? std::array{&one, &one} : std::array{&other, &other};
}

void ConnectBoth(Side& one, Side& other) {
  one.ConnectTo(other.endpoint());
  other.ConnectTo(one.endpoint());
}

void ChangeRate(Side& side) {
  QueuePairAttributes attributes = side.qp().attributes();
  attributes.connection.rate =
      side.nic().random().Pick({0U, 0U, kFullRate / 2, kFullRate / 20, kFullRate / 100});
  Must(side.qp().Modify(QpState::kReadyToSend, attributes));
}

void CheckNoCompletionWasHidden(Side& side, std::size_t polled) {
  const std::uint32_t taken = Must(side.cq().Export()).next - side.options().cq.first_index;
  if (taken != polled) {
    Fail(side, "the NIC wrote ", taken, " completions where ", polled, " were due");
  }
}

void DestroyQueues(Side& side, std::size_t polled) {
  // The check keeps the driver from clearing the ring of the QP's completions, which is tested too.
  if (side.nic().random().OneIn(2)) {
    CheckNoCompletionWasHidden(side, polled);
  }
  Must(side.qp().Close());
  Must(side.cq().Close());
}

bool IsDisorderly(const sim::LinkFaults& faults) {
  return faults.duplication > 0 || faults.reordering > 0;
}

}  // namespace skerry::cosim
