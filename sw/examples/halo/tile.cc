#include "sw/examples/halo/tile.h"

#include <algorithm>
#include <chrono>
#include <string>

namespace skerry::halo {
namespace {

using onesided::Layout;
using onesided::Rank;

constexpr std::size_t kCell = sizeof(double);
constexpr std::size_t kGridSide = kTileSide + 2;
constexpr onesided::WindowId kPlateWindow = 2;
constexpr onesided::QueueId kReports = 0;
constexpr std::chrono::seconds kPatience{30};

// The ranks lie as 0 1 above 2 3.
constexpr std::size_t TopOf(Rank rank) { return rank / 2 * kTileSide; }
constexpr std::size_t LeftOf(Rank rank) { return rank % 2 * kTileSide; }

constexpr std::size_t InGrid(std::size_t row, std::size_t column) {
  return row * kGridSide + column;
}

// Fills the inside of a square whose border is one cell wide.
void Heat(std::span<double> square, std::size_t side, std::size_t top, std::size_t left) {
  for (std::size_t row = 0; row < side; ++row) {
    for (std::size_t column = 0; column < side; ++column) {
      square[(row + 1) * (side + 2) + column + 1] =
          static_cast<double>(((top + row) * 37 + (left + column) * (left + column) * 11) % 101);
    }
  }
}

void Spread(std::span<const double> from, std::span<double> to, std::size_t side) {
  const std::size_t width = side + 2;
  for (std::size_t row = 1; row <= side; ++row) {
    for (std::size_t cell = row * width + 1; cell <= row * width + side; ++cell) {
      to[cell] = (from[cell - width] + from[cell + width] + from[cell - 1] + from[cell + 1]) / 4;
    }
  }
}

std::vector<double> SerialPlate() {
  std::vector<double> plate((kPlateSide + 2) * (kPlateSide + 2));
  std::vector<double> next = plate;
  Heat(plate, kPlateSide, 0, 0);
  for (std::uint32_t step = 0; step < kSteps; ++step) {
    Spread(plate, next, kPlateSide);
    plate.swap(next);
  }
  return plate;
}

Result<std::span<double>> AllocateSquare(onesided::Group& group, onesided::WindowId window,
                                         std::size_t side) {
  const std::size_t cells = (side + 2) * (side + 2);
  SKERRY_ASSIGN_OR_RETURN(const auto memory, group.Allocate(window, cells * kCell));
  return std::span(reinterpret_cast<double*>(memory.data()), cells);
}

}  // namespace

Result<Tile> Tile::Create(onesided::Group& group) {
  Tile tile(group);
  for (const onesided::WindowId window : {0, 1}) {
    SKERRY_ASSIGN_OR_RETURN(tile.grids_[window], AllocateSquare(group, window, kTileSide));
  }
  Heat(tile.grids_[0], kTileSide, TopOf(group.rank()), LeftOf(group.rank()));
  return tile;
}

Result<void> Tile::SendEdges() {
  const Rank rank = group_->rank();
  const onesided::WindowId window = step_ % 2;
  const std::span<const std::byte> grid = std::as_bytes(grids_[window]);
  const std::span<const std::byte> notice;  // The record's window says all that is needed.

  const bool upper = TopOf(rank) == 0;
  const auto row = grid.subspan(InGrid(upper ? kTileSide : 1, 1) * kCell, kTileSide * kCell);
  const std::size_t halo_row = InGrid(upper ? 0 : kTileSide + 1, 1) * kCell;
  SKERRY_ASSIGN_OR_RETURN(edges_sent_[0],
                          group_->StartPut(row, {rank ^ 2, window, halo_row}, notice));

  const bool left = LeftOf(rank) == 0;
  const Layout down = Layout::Strided(kCell, kGridSide * kCell, kTileSide);
  const auto column = grid.subspan(InGrid(1, left ? kTileSide : 1) * kCell);
  const std::size_t halo_column = InGrid(1, left ? 0 : kTileSide + 1) * kCell;
  SKERRY_ASSIGN_OR_RETURN(
      edges_sent_[1],
      group_->StartPut({column, down}, {rank ^ 1, window, halo_column, down}, notice));
  return {};
}

Result<void> Tile::Advance() {
  // The next step overwrites those edges.
  for (const onesided::Request& request : edges_sent_) {
    SKERRY_RETURN_IF_ERROR(group_->Wait(request));
  }
  const std::size_t now = step_ % 2;
  while (edges_arrived_[now] < 2) {
    SKERRY_ASSIGN_OR_RETURN(const auto record, group_->TakeCompletion(kPatience));
    if (!record) {
      return Error(ErrorCode::kTimeout,
                   "a neighbour sent no edge in step " + std::to_string(step_));
    }
    ++edges_arrived_.at(record->window);
  }
  edges_arrived_[now] = 0;
  Spread(grids_[now], grids_[1 - now], kTileSide);
  ++step_;
  return {};
}

Result<void> Tile::Report() { return group_->Append(0, kReports, {}); }

Result<void> Tile::Check() {
  SKERRY_ASSIGN_OR_RETURN(const auto plate, AllocateSquare(*group_, kPlateWindow, kPlateSide));
  constexpr std::size_t kWidth = kPlateSide + 2;
  const Layout in_plate = Layout::Strided(kTileSide * kCell, kWidth * kCell, kTileSide);
  const Layout in_grid = Layout::Strided(kTileSide * kCell, kGridSide * kCell, kTileSide);
  for (std::uint32_t tiles = 0; tiles < kRanks; ++tiles) {
    SKERRY_ASSIGN_OR_RETURN(const auto report, group_->Take(kReports, kPatience));
    if (!report) {
      return Error(ErrorCode::kTimeout, "only " + std::to_string(tiles) + " ranks have finished");
    }
    const Rank rank = report->sender;
    const auto corner = plate.subspan((TopOf(rank) + 1) * kWidth + LeftOf(rank) + 1);
    SKERRY_RETURN_IF_ERROR(group_->Get({std::as_writable_bytes(corner), in_plate},
                                       {rank, kSteps % 2, InGrid(1, 1) * kCell, in_grid}));
  }
  const std::vector<double> serial = SerialPlate();
  const std::size_t cell = std::ranges::mismatch(plate, serial).in1 - plate.begin();
  if (cell < plate.size()) {
    return Error(ErrorCode::kWrongState, "the plate differs from the serial one in row " +
                                             std::to_string(cell / kWidth) + ", column " +
                                             std::to_string(cell % kWidth));
  }
  return {};
}

}  // namespace skerry::halo
