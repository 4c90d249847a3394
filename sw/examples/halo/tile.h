#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "sw/onesided/group.h"

// Heat spreads over a square plate with cold edges: in each step, a cell becomes the mean of its
// four neighbours. Four ranks hold a quarter each.
namespace skerry::halo {

inline constexpr std::uint32_t kRanks = 4;
inline constexpr std::size_t kTileSide = 32;
inline constexpr std::size_t kPlateSide = 2 * kTileSide;
inline constexpr std::uint32_t kSteps = 20;

// One rank's quarter, inside a border of its neighbours' cells: the halo.
//
// A rank calls SendEdges and Advance for each step, and then Report. Only Advance and Check wait
// for other ranks, so one thread may also take the four in turn.
class Tile {
 public:
  // Every rank must have created its tile before any sends.
  static Result<Tile> Create(onesided::Group& group);

  // Puts a row and a column into the neighbours' halos.
  Result<void> SendEdges();
  // Waits until the neighbours have done the same, and computes the step.
  Result<void> Advance();
  // Tells rank 0 that this tile is final.
  Result<void> Report();
  // For rank 0: gets each tile as it is reported, and fails unless the plate is, bit for bit, what
  // one loop over all of it gives.
  Result<void> Check();

 private:
  explicit Tile(onesided::Group& group) : group_(&group) {}

  onesided::Group* group_;
  // A step reads one and writes the other, so a neighbour may be a step ahead. Each is a window.
  std::array<std::span<double>, 2> grids_;
  std::array<int, 2> edges_arrived_{};
  std::array<onesided::Request, 2> edges_sent_;
  std::uint32_t step_ = 0;
};

}  // namespace skerry::halo
