#include <memory>

#include "driver/remote/nic_calls.h"
#include "driver/remote/remote_control_plane.h"

namespace skerry::remote {

using internal::CoreAddress;

class RemoteNicPlane final : public internal::NicPlane {
 public:
  explicit RemoteNicPlane(RemoteControlPlane& control) : control_(control) {}

  Result<internal::NicInfo> Info() override { return control_.Ask(nic_call::kInfo); }
  Result<CoreAddress> Allocate(internal::NicUse use, std::uint64_t bytes) override {
    return control_.Ask(nic_call::kAllocate, use, bytes);
  }
  Result<void> Free(CoreAddress address) override { return control_.Ask(nic_call::kFree, address); }

  Result<void> Write(CoreAddress address, const nic_call::Bytes& bytes) override {
    return control_.Ask(nic_call::kWrite, address, bytes);
  }
  Result<nic_call::Bytes> Read(CoreAddress address, std::uint32_t size) override {
    return control_.Ask(nic_call::kRead, address, size);
  }
  Result<void> Clear(CoreAddress address, std::uint32_t size) override {
    return control_.Ask(nic_call::kClear, address, size);
  }

  Result<std::uint32_t> CreateKey(const internal::KeyRequest& request) override {
    return control_.Ask(nic_call::kCreateKey, request);
  }
  Result<std::uint32_t> CreateCq(const internal::CqRequest& request, CoreAddress ring) override {
    return control_.Ask(nic_call::kCreateCq, request, ring);
  }
  Result<std::uint32_t> ReserveQpSlot(const internal::QpShape& shape, CoreAddress send_ring,
                                      CoreAddress receive_ring) override {
    return control_.Ask(nic_call::kReserveQpSlot, shape, send_ring, receive_ring);
  }

  Result<void> StartProgram(const internal::ProgramStart& start) override {
    return control_.Ask(nic_call::kStartProgram, start);
  }
  Result<void> StopProgram() override { return control_.Ask(nic_call::kStopProgram); }
  Result<internal::ProgramState> QueryProgram() override {
    return control_.Ask(nic_call::kQueryProgram);
  }
  Result<void> StartStream(const internal::StreamStart& start) override {
    return control_.Ask(nic_call::kStartStream, start);
  }

 private:
  RemoteControlPlane& control_;
};

std::shared_ptr<internal::NicPlane> RemoteControlPlane::MakeNicPlane() {
  return std::make_shared<RemoteNicPlane>(*this);
}

}  // namespace skerry::remote
