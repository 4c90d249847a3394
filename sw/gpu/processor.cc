#include "sw/gpu/processor.h"

#include <cstring>
#include <future>
#include <new>
#include <string>
#include <system_error>
#include <thread>
#include <vector>

#include "sw/gpu/kernel.h"

namespace skerry::gpu {
namespace {

constexpr std::uint64_t kMaxCpuThreads = 16384;
constexpr std::align_val_t kAlignment{kPlacementAlignment};

}  // namespace

Result<void> Processor::CheckGrid(std::uint32_t blocks, std::uint32_t threads) {
  if (blocks == 0) {
    return Error(ErrorCode::kInvalidArgument, "blocks is 0, and a kernel needs one");
  }
  if (threads == 0 || threads > kMaxBlockThreads) {
    return Error(ErrorCode::kInvalidArgument,
                 "threads is " + std::to_string(threads) + ", and a block has 1 to 1024");
  }
  return {};
}

Result<void> CpuThreads::RunGrid(std::uint32_t blocks, std::uint32_t threads,
                                 const std::function<void()>& kernel) {
  SKERRY_RETURN_IF_ERROR(CheckGrid(blocks, threads));
  if (std::uint64_t{blocks} * threads > kMaxCpuThreads) {
    return Error(ErrorCode::kInvalidArgument, "blocks times threads is more than the " +
                                                  std::to_string(kMaxCpuThreads) + " of a CPU");
  }
  const std::size_t teams_per_block = 1 + (threads + kWarpThreads - 1) / kWarpThreads;
  std::vector<detail::Team> teams(blocks * teams_per_block);
  // None starts until all exist, or some would wait for ever for one that could not be made.
  std::promise<bool> all_exist;
  const std::shared_future<bool> start = all_exist.get_future();
  std::vector<std::jthread> running;
  running.reserve(std::size_t{blocks} * threads);
  try {
    for (std::uint32_t block = 0; block < blocks; ++block) {
      detail::Team* own = &teams[block * teams_per_block];
      for (std::uint32_t thread = 0; thread < threads; ++thread) {
        running.emplace_back([=, &kernel] {
          detail::seat = {block, thread, threads, own + 1 + thread / kWarpThreads, own};
          if (start.get()) {
            kernel();
          }
        });
      }
    }
  } catch (const std::system_error& error) {
    all_exist.set_value(false);
    return Error(ErrorCode::kOutOfMemory, std::string("cannot start a thread: ") + error.what());
  }
  all_exist.set_value(true);
  return {};
}

Result<std::shared_ptr<std::byte>> CpuThreads::Allocate(std::size_t size, Place place) {
  auto* start = static_cast<std::byte*>(
      size <= PTRDIFF_MAX ? operator new(size, kAlignment, std::nothrow) : nullptr);
  if (start == nullptr) {
    return Error(ErrorCode::kOutOfMemory, "cannot allocate " + std::to_string(size) + " bytes");
  }
  std::memset(start, 0, size);
  if (place == Place::kGpu) {
    const std::lock_guard lock(mutex_);
    gpu_starts_[start + size] = start;
  }
  return std::shared_ptr<std::byte>(start, [this, size](std::byte* memory) {
    const std::lock_guard lock(mutex_);
    gpu_starts_.erase(memory + size);
    operator delete(memory, kAlignment);
  });
}

bool CpuThreads::IsGpuMemory(const void* address) {
  const std::lock_guard lock(mutex_);
  const auto found = gpu_starts_.upper_bound(address);
  return found != gpu_starts_.end() && std::less_equal()(found->second, address);
}

bool CpuThreads::Read(const void* from, std::span<std::byte> to) {
  std::memcpy(to.data(), from, to.size());
  return true;
}

// Kernels poll whole words.
bool CpuThreads::Write(void* to, std::span<const std::byte> from) {
  auto* target = static_cast<std::byte*>(to);
  for (std::size_t done = 0; done < from.size();) {
    std::uint64_t word = 0;
    if (reinterpret_cast<std::uintptr_t>(target + done) % sizeof word == 0 &&
        from.size() - done >= sizeof word) {
      std::memcpy(&word, &from[done], sizeof word);
      std::atomic_ref(*reinterpret_cast<std::uint64_t*>(target + done))
          .store(word, std::memory_order_release);
      done += sizeof word;
    } else {
      std::atomic_ref(target[done]).store(from[done], std::memory_order_release);
      ++done;
    }
  }
  return true;
}

}  // namespace skerry::gpu
