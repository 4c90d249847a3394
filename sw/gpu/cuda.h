#pragma once

// Empty unless nvcc compiles it.
#ifdef __CUDACC__

#include <cuda_runtime.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "sw/gpu/processor.h"

namespace skerry::gpu {

// The current CUDA device. Without one, Allocate and Run fail and say why.
class CudaGpu final : public Processor {
 public:
  // Copies have a stream of their own, as a persistent kernel would hold them up for ever.
  CudaGpu() : opened_(cudaStreamCreateWithFlags(&copies_, cudaStreamNonBlocking)) {}

  ~CudaGpu() override {
    for (void* page : doorbell_pages_) {
      cudaHostUnregister(page);
    }
    if (opened_ == cudaSuccess) {
      cudaStreamDestroy(copies_);
    }
  }

  // Returns when the kernel has ended.
  template <typename... Parameters, typename... Arguments>
  Result<void> Run(std::uint32_t blocks, std::uint32_t threads, void (*kernel)(Parameters...),
                   const Arguments&... arguments) {
    SKERRY_RETURN_IF_ERROR(CheckGrid(blocks, threads));
    cudaLaunchConfig_t launch{};
    launch.gridDim = blocks;
    launch.blockDim = threads;
    launch.stream = cudaStreamPerThread;
    SKERRY_RETURN_IF_ERROR(
        Check(cudaLaunchKernelEx(&launch, kernel, arguments...), "cannot launch the kernel"));
    return Check(cudaStreamSynchronize(launch.stream), "the kernel failed");
  }

  Result<std::shared_ptr<std::byte>> Allocate(std::size_t size, Place place) override {
    SKERRY_RETURN_IF_ERROR(Check(opened_, "cannot use a GPU"));
    std::size_t room = size <= PTRDIFF_MAX ? size + kPlacementAlignment : size;
    void* start = nullptr;
    const bool on_gpu = place == Place::kGpu;
    SKERRY_RETURN_IF_ERROR(
        Check(on_gpu ? cudaMalloc(&start, room) : cudaHostAlloc(&start, room, cudaHostAllocMapped),
              "cannot allocate " + std::to_string(size) + " bytes"));
    const std::shared_ptr<void> whole(start, on_gpu ? cudaFree : cudaFreeHost);
    std::align(kPlacementAlignment, size, start, room);
    SKERRY_RETURN_IF_ERROR(Check(cudaMemsetAsync(start, 0, size, copies_), "cannot clear memory"));
    SKERRY_RETURN_IF_ERROR(Check(cudaStreamSynchronize(copies_), "cannot clear memory"));
    return std::shared_ptr<std::byte>(whole, static_cast<std::byte*>(start));
  }

  bool IsGpuMemory(const void* address) override {
    cudaPointerAttributes attributes{};
    return cudaPointerGetAttributes(&attributes, address) == cudaSuccess &&
           attributes.type == cudaMemoryTypeDevice;
  }

  bool Read(const void* from, std::span<std::byte> to) override {
    return Copy(to.data(), from, to.size());
  }

  bool Write(void* to, std::span<const std::byte> from) override {
    // Kernels poll on the last word, so it lands last and in one piece.
    const std::size_t tail = std::min(from.size(), sizeof(std::uint64_t));
    const std::size_t head = from.size() - tail;
    return from.empty() || (Copy(to, from.data(), head) &&
                            Copy(static_cast<std::byte*>(to) + head, &from[head], tail));
  }

  std::optional<ExportedDoorbell> Reach(const ExportedDoorbell& doorbell) override {
    if (doorbell.address == nullptr) {
      return std::nullopt;
    }
    constexpr std::size_t kPageBytes = 4096;
    auto* address = reinterpret_cast<std::byte*>(const_cast<std::uint32_t*>(doorbell.address));
    void* page = address - reinterpret_cast<std::uintptr_t>(address) % kPageBytes;
    const std::lock_guard lock(mutex_);
    // It fails for a page that an earlier doorbell has brought, and the next call tells.
    if (cudaHostRegister(page, kPageBytes, cudaHostRegisterIoMemory | cudaHostRegisterMapped) ==
        cudaSuccess) {
      doorbell_pages_.push_back(page);
    }
    void* seen_by_gpu = nullptr;
    const bool mapped = cudaHostGetDevicePointer(&seen_by_gpu, address, 0) == cudaSuccess;
    cudaGetLastError();  // Neither failure is the program's.
    ExportedDoorbell reached = doorbell;
    reached.address = static_cast<std::uint32_t*>(seen_by_gpu);
    return mapped ? std::optional(reached) : std::nullopt;
  }

 private:
  static Result<void> Check(cudaError_t outcome, const std::string& what) {
    if (outcome == cudaSuccess) {
      return {};
    }
    return Error(
        outcome == cudaErrorMemoryAllocation ? ErrorCode::kOutOfMemory : ErrorCode::kDeviceFailure,
        what + ": " + cudaGetErrorString(outcome));
  }

  bool Copy(void* to, const void* from, std::size_t size) {
    return cudaMemcpyAsync(to, from, size, cudaMemcpyDefault, copies_) == cudaSuccess &&
           cudaStreamSynchronize(copies_) == cudaSuccess;
  }

  cudaStream_t copies_ = nullptr;
  cudaError_t opened_;
  std::mutex mutex_;
  std::vector<void*> doorbell_pages_;
};

}  // namespace skerry::gpu

#endif
