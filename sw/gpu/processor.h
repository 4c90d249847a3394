#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <span>

#include "driver/exported_queues.h"
#include "driver/result.h"

namespace skerry::gpu {

enum class Place {
  kHost,  // Pinned, and within reach of the host, the kernels and any NIC.
  kGpu,   // Of NICs, only a simulated one on a GpuBus reaches it.
};

// What runs kernels: CpuThreads, or the CudaGpu of sw/gpu/cuda.h. It must outlive all that was made
// with it. Every call is thread-safe.
class Processor {
 public:
  Processor() = default;
  Processor(const Processor&) = delete;
  Processor& operator=(const Processor&) = delete;
  virtual ~Processor() = default;

  // Zeroed, and at a multiple of kPlacementAlignment.
  virtual Result<std::shared_ptr<std::byte>> Allocate(std::size_t size, Place place) = 0;
  virtual bool IsGpuMemory(const void* address) = 0;
  // For either place, also while a kernel runs. A write's last byte lands last.
  virtual bool Read(const void* from, std::span<std::byte> to) = 0;
  virtual bool Write(void* to, std::span<const std::byte> from) = 0;
  // The doorbell as a kernel rings it, if it can.
  virtual std::optional<ExportedDoorbell> Reach(const ExportedDoorbell& doorbell) = 0;

 protected:
  static Result<void> CheckGrid(std::uint32_t blocks, std::uint32_t threads);

 private:
  friend class Buffer;
  friend class GpuBus;

  std::atomic<std::uint64_t> gpu_mappings_ = 0;  // Tells whether a bus knew what it was mapping.
};

// Runs a kernel with a thread of this process for each of its own. Ordinary memory stands in for
// the GPU's.
class CpuThreads final : public Processor {
 public:
  // Returns when the kernel has ended.
  template <typename Kernel, typename... Arguments>
  Result<void> Run(std::uint32_t blocks, std::uint32_t threads, const Kernel& kernel,
                   const Arguments&... arguments) {
    return RunGrid(blocks, threads, [&] { kernel(arguments...); });
  }

  Result<std::shared_ptr<std::byte>> Allocate(std::size_t size, Place place) override;
  bool IsGpuMemory(const void* address) override;
  bool Read(const void* from, std::span<std::byte> to) override;
  bool Write(void* to, std::span<const std::byte> from) override;
  std::optional<ExportedDoorbell> Reach(const ExportedDoorbell& doorbell) override {
    return doorbell;
  }

 private:
  static Result<void> RunGrid(std::uint32_t blocks, std::uint32_t threads,
                              const std::function<void()>& kernel);

  std::mutex mutex_;
  std::map<const void*, const void*> gpu_starts_;  // By their ends.
};

}  // namespace skerry::gpu
