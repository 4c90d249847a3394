#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <stop_token>
#include <thread>

#include "sw/gpu/kernel.h"

namespace skerry::gpu {

// A thread that rings a queue's two doorbells for kernels that cannot.
class Proxy {
 public:
  // `memory` takes the mailbox. `posted` is the index that this doorbell has now.
  Proxy(const detail::Link& link, std::shared_ptr<std::byte> memory, std::uint32_t posted);

  detail::Mailbox* mailbox() const { return reinterpret_cast<detail::Mailbox*>(memory_.get()); }

 private:
  void Serve(const std::stop_token& stop);
  void PassOn();

  detail::Link link_;
  std::shared_ptr<std::byte> memory_;
  std::uint32_t posted_;
  std::uint32_t consumed_ = 0;
  std::jthread thread_;
};

}  // namespace skerry::gpu
