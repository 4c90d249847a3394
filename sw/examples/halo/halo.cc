// One rank of the halo exchange, as a process on a card or a daemon's NIC:
//   halo RANK DEVICE FOLDER
// The four ranks meet through files in FOLDER, which they share and which starts empty.

#include <chrono>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <string>
#include <thread>
#include <vector>

#include "driver/skerry.h"
#include "sw/examples/halo/tile.h"
#include "sw/onesided/group.h"

namespace skerry::halo {
namespace {

namespace fs = std::filesystem;
using onesided::Description;
using onesided::Rank;

constexpr std::chrono::seconds kTimeToMeet{60};

Result<void> Publish(const std::string& path, const Description& bytes) {
  std::error_code error;
  if (fs::exists(path, error)) {
    return Error(ErrorCode::kInvalidArgument, "'" + path + "' is left from another run");
  }
  std::ofstream file(path + ".new", std::ios::binary);
  file.write(reinterpret_cast<const char*>(bytes.data()), std::ssize(bytes));
  file.close();
  if (file) {
    fs::rename(path + ".new", path, error);
  }
  return file && !error ? Result<void>() : Error(ErrorCode::kIo, "cannot write '" + path + "'");
}

// What MPI_Allgather would do.
Result<std::vector<Description>> AllGather(const std::string& stem, Rank rank,
                                           const Description& own) {
  SKERRY_RETURN_IF_ERROR(Publish(stem + std::to_string(rank), own));
  const auto deadline = std::chrono::steady_clock::now() + kTimeToMeet;
  std::vector<Description> all;
  while (all.size() < kRanks) {
    if (std::ifstream file(stem + std::to_string(all.size()), std::ios::binary); file) {
      Description& bytes = all.emplace_back();
      for (char byte = 0; file.get(byte);) {
        bytes.push_back(static_cast<std::byte>(byte));
      }
    } else if (std::chrono::steady_clock::now() > deadline) {
      return Error(ErrorCode::kTimeout, "rank " + std::to_string(all.size()) + " did not come");
    } else {
      std::this_thread::sleep_for(std::chrono::milliseconds{10});
    }
  }
  return all;
}

Result<void> Run(Rank rank, const std::string& device_name, const std::string& folder) {
  SKERRY_ASSIGN_OR_RETURN(Device device, Device::Open(device_name));
  SKERRY_ASSIGN_OR_RETURN(auto group, onesided::Group::Create(device, rank, kRanks));
  SKERRY_ASSIGN_OR_RETURN(const auto all, AllGather(folder + "/rank", rank, group.description()));
  SKERRY_RETURN_IF_ERROR(group.Join(all));
  SKERRY_RETURN_IF_ERROR(AllGather(folder + "/joined", rank, {}));

  SKERRY_ASSIGN_OR_RETURN(Tile tile, Tile::Create(group));
  SKERRY_RETURN_IF_ERROR(group.Barrier());
  for (std::uint32_t step = 0; step < kSteps; ++step) {
    SKERRY_RETURN_IF_ERROR(tile.SendEdges());
    SKERRY_RETURN_IF_ERROR(tile.Advance());
  }
  SKERRY_RETURN_IF_ERROR(tile.Report());
  if (rank == 0) {
    SKERRY_RETURN_IF_ERROR(tile.Check());
    std::cout << "After " << kSteps << " steps the plate equals the serial one.\n";
  }
  return group.Barrier();  // The windows stay until rank 0 has read them.
}

}  // namespace
}  // namespace skerry::halo

int main(int argc, char** argv) {
  const std::vector<std::string> words(argv + 1, argv + argc);
  if (words.size() != 3 || words[0].size() != 1 || words[0] < "0" || words[0] > "3") {
    std::cerr << "usage: halo RANK DEVICE FOLDER, where RANK is 0 to 3\n";
    return 2;
  }
  const auto outcome = skerry::halo::Run(words[0][0] - '0', words[1], words[2]);
  if (!outcome) {
    std::cerr << "halo: rank " << words[0] << ": " << outcome.error() << '\n';
  }
  return outcome ? 0 : 1;
}
