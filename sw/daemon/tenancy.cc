#include "sw/daemon/tenancy.h"

#include <algorithm>
#include <functional>
#include <utility>

#include "driver/internal/common.h"
#include "driver/remote/connection_calls.h"
#include "driver/remote/nic_calls.h"
#include "driver/remote/raw_calls.h"
#include "driver/remote/socket.h"

namespace skerry::daemon {
namespace {

namespace call = remote::call;
using Plane = internal::LocalControlPlane;

}  // namespace

Result<int> FindNic(const SharedNics& nics, const std::string& name) {
  constexpr std::size_t kMaxQuotedBytes = 255;
  std::string names;
  for (int nic = 0; nic < std::ssize(nics.devices); ++nic) {
    if (nics.devices[nic]->info().name == name) {
      return nic;
    }
    names += (nic == 0 ? "" : ", ") + nics.devices[nic]->info().name;
  }
  return Error(ErrorCode::kNotFound,
               "the daemon has no device '" + name.substr(0, kMaxQuotedBytes) + "', only " + names);
}

Result<std::unique_ptr<Tenancy>> Tenancy::Open(SharedNics& nics, const std::string& name,
                                               std::shared_ptr<ClientProcess> process,
                                               std::vector<remote::Descriptor>& files) {
  SKERRY_ASSIGN_OR_RETURN(const int nic, FindNic(nics, name));
  SKERRY_ASSIGN_OR_RETURN(auto life, nics.sign_of_life->CopyFile());
  SKERRY_ASSIGN_OR_RETURN(auto page,
                          SharedMemory::Create("skerry-doorbells", sizeof(remote::DoorbellPage)));
  SKERRY_ASSIGN_OR_RETURN(auto tokens, remote::SocketPair());

  const pid_t pid = process->pid();
  std::unique_ptr<Tenancy> tenancy(new Tenancy);
  tenancy->device_ = nics.devices[nic];
  tenancy->memory_ = nics.backend.MemoryOf(nic, std::move(process));
  SKERRY_ASSIGN_OR_RETURN(tenancy->control_, tenancy->device_->AddOwner(tenancy->memory_));
  tenancy->control_->SetProcessId(pid);
  files.push_back(std::move(life));
  files.push_back(page.TakeFile());
  files.push_back(std::move(tokens.second));
  tenancy->tokens_ = std::move(tokens.first);
  tenancy->doorbells_ = std::make_unique<DoorbellRelay>(std::move(page), nics.backend.bus(nic),
                                                        tenancy->control_->doorbell_page());
  return tenancy;
}

// The control plane checks every argument, so the handlers only pass them on.
void Tenancy::Serve(Request& request) {
  memory_->Serve(request, control_->doorbell_page());
  ServeMemory(request);
  ServeQueues(request);
  ServeRaw(request);
  ServeNic(request);
  congestion_.Serve(request, control_->congestion());
  request.On(call::kReadCounter, [this](std::uint32_t counter) -> Result<std::uint64_t> {
    SKERRY_RETURN_IF_ERROR(internal::CheckRange("counter", counter, 0, abi::kNumCounters - 1));
    return control_->ReadCounter(static_cast<abi::Counter>(counter));
  });
  request.On(remote::cm_call::kReadCounters, [this] { return device_->ConnectionCounters(); });
  request.On(call::kReadClock, [this]() -> Result<std::int64_t> {
    SKERRY_ASSIGN_OR_RETURN(const auto time, control_->ReadClock());
    return time.count();
  });
  request.On(call::kLinkIsUp, [this] { return control_->LinkIsUp(); });
  request.On(call::kLookup, std::bind_front(&internal::LocalDevice::Lookup, device_));
  request.On(call::kTakeEvent, [this] {
    announced_ = false;  // The client has discarded its token.
    return control_->TakeEvent();
  });
  AnnounceEvents();
}

void Tenancy::ServeMemory(Request& request) {
  request.On(call::kCreateDomain, std::bind_front(&Plane::CreateDomain, control_));
  request.On(call::kDestroyDomain, [this](std::uint32_t domain) {
    control_->DestroyDomain(domain);
    return Result<void>();
  });
  request.On(call::kCreateKey, [this](const internal::KeyRequest& region) -> Result<std::uint32_t> {
    SKERRY_ASSIGN_OR_RETURN(const std::uint32_t key, control_->CreateKey(region));
    return regions_[key >> abi::kKeyTagBits] = key;
  });
  request.On(call::kReplaceKey, std::bind_front(&Plane::ReplaceKey, control_));
  request.On(call::kDestroyKey, std::bind_front(&Plane::DestroyKey, control_));
  request.On(call::kCreateWindow, std::bind_front(&Plane::CreateWindow, control_));
  request.On(call::kUnbindWindow, std::bind_front(&Plane::UnbindWindow, control_));
  request.On(call::kDestroyWindow, std::bind_front(&Plane::DestroyWindow, control_));
}

void Tenancy::ServeQueues(Request& request) {
  const auto granting = [this, &request](auto create) {
    return [this, &request, create](const auto&... arguments) {
      return Share(request, std::invoke(create, *control_, arguments...));
    };
  };
  request.On(call::kCreateCq, granting(&Plane::CreateCq));
  request.On(call::kResizeCq, granting(&Plane::ResizeCq));
  request.On(call::kDestroyCq, std::bind_front(&Plane::DestroyCq, control_));
  request.On(call::kCreateSrq, granting(&Plane::CreateSrq));
  request.On(call::kAttachQp, std::bind_front(&Plane::AttachQp, control_));
  request.On(call::kDetachQp, std::bind_front(&Plane::DetachQp, control_));
  request.On(call::kSetSrqLimit, std::bind_front(&Plane::SetSrqLimit, control_));
  request.On(call::kDestroySrq, std::bind_front(&Plane::DestroySrq, control_));
  request.On(call::kReserveQpSlot, granting(&Plane::ReserveQpSlot));
  request.On(call::kFreeQpSlot, [this](std::uint32_t index) {
    control_->FreeQpSlot(index);
    return Result<void>();
  });
  request.On(call::kCreateQp, std::bind_front(&Plane::CreateQp, control_));
  request.On(call::kModifyQp, std::bind_front(&Plane::ModifyQp, control_));
  request.On(call::kQueryQp, std::bind_front(&Plane::QueryQp, control_));
  request.On(call::kDestroyQp, std::bind_front(&Plane::DestroyQp, control_));
}

void Tenancy::ServeRaw(Request& request) {
  namespace raw_call = remote::raw_call;
  request.On(raw_call::kSteer, std::bind_front(&Plane::Steer, control_));
  request.On(raw_call::kUnsteer, std::bind_front(&Plane::Unsteer, control_));
  request.On(raw_call::kPlaceCq, std::bind_front(&Plane::PlaceCq, control_));
  request.On(raw_call::kPlaceSendRing, std::bind_front(&Plane::PlaceSendRing, control_));
  request.On(raw_call::kAdjustClock, [this](std::int64_t step) {
    return control_->AdjustClock(std::chrono::nanoseconds(step));
  });
}

void Tenancy::ServeNic(Request& request) {
  namespace nic_call = remote::nic_call;
  using Nic = internal::NicPlane;
  Nic* nic = &control_->nic();
  request.On(nic_call::kInfo, std::bind_front(&Nic::Info, nic));
  request.On(nic_call::kAllocate, std::bind_front(&Nic::Allocate, nic));
  request.On(nic_call::kFree, std::bind_front(&Nic::Free, nic));
  request.On(nic_call::kWrite, std::bind_front(&Nic::Write, nic));
  request.On(nic_call::kRead, std::bind_front(&Nic::Read, nic));
  request.On(nic_call::kClear, std::bind_front(&Nic::Clear, nic));
  request.On(nic_call::kCreateKey, std::bind_front(&Nic::CreateKey, nic));
  request.On(nic_call::kCreateCq, std::bind_front(&Nic::CreateCq, nic));
  request.On(nic_call::kReserveQpSlot, std::bind_front(&Nic::ReserveQpSlot, nic));
  request.On(nic_call::kStartProgram, std::bind_front(&Nic::StartProgram, nic));
  request.On(nic_call::kStopProgram, std::bind_front(&Nic::StopProgram, nic));
  request.On(nic_call::kQueryProgram, std::bind_front(&Nic::QueryProgram, nic));
  request.On(nic_call::kStartStream, std::bind_front(&Nic::StartStream, nic));
}

Result<std::uint32_t> Tenancy::Share(Request& request, const Result<internal::CqGrant>& grant) {
  SKERRY_RETURN_IF_ERROR(grant);
  request.files().push_back(memory_->TakeFile(grant->ring));
  cqs_.insert(grant->index);
  return grant->index;
}

Result<std::uint32_t> Tenancy::Share(Request& request, const Result<internal::QpSlot>& slot) {
  SKERRY_RETURN_IF_ERROR(slot);
  request.files().push_back(memory_->TakeFile(slot->send_ring));
  if (!slot->receive_ring.empty()) {
    request.files().push_back(memory_->TakeFile(slot->receive_ring));
  }
  qps_.insert(slot->index);
  return slot->index;
}

void Tenancy::AnnounceEvents() {
  if (!announced_ && control_->HasEvent()) {
    announced_ = true;
    remote::SendToken(tokens_);
  }
}

void Tenancy::End() {
  doorbells_.reset();
  tokens_ = remote::Descriptor();
}

bool Tenancy::DestroyOneLeftover() {
  if (!qps_.empty()) {
    const std::uint32_t index = qps_.extract(qps_.begin()).value();
    (void)control_->DestroyQp(index);
    control_->FreeQpSlot(index);
  } else if (!cqs_.empty()) {
    (void)control_->DestroyCq(cqs_.extract(cqs_.begin()).value());
  } else if (!regions_.empty()) {
    (void)control_->DestroyKey(regions_.extract(regions_.begin()).mapped(),
                               internal::IfBound::kRefuse);
  }
  return !qps_.empty() || !cqs_.empty() || !regions_.empty();
}

}  // namespace skerry::daemon
