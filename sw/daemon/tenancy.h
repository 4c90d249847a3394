#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "driver/internal/local_control_plane.h"
#include "driver/remote/descriptor.h"
#include "sw/daemon/client_memory.h"
#include "sw/daemon/congestion_desk.h"
#include "sw/daemon/doorbell_relay.h"
#include "sw/daemon/request.h"
#include "sw/daemon/shared_nics.h"

namespace skerry::daemon {

// Fails with kNotFound, and names those that there are.
Result<int> FindNic(const SharedNics& nics, const std::string& name);

// What one client holds of one NIC. Destruction destroys the objects that it left.
class Tenancy {
 public:
  // Appends to `files` what call::kOpen gives the client.
  static Result<std::unique_ptr<Tenancy>> Open(SharedNics& nics, const std::string& name,
                                               std::shared_ptr<ClientProcess> process,
                                               std::vector<remote::Descriptor>& files);

  const internal::DeviceInfo& info() const { return device_->info(); }
  DoorbellRelay& doorbells() { return *doorbells_; }
  const remote::Descriptor& tokens() const { return tokens_; }

  // Answers a call that needs an open device, and leaves any other.
  void Serve(Request& request);

  // Makes the client's event descriptor readable if an event waits.
  void AnnounceEvents();

  // Tells the client that it is served no more. Only DestroyOneLeftover may follow.
  void End();
  // Thousands at once would hold up every other client. False once those worth the trouble are
  // gone.
  bool DestroyOneLeftover();

 private:
  Tenancy() = default;

  void ServeMemory(Request& request);
  void ServeQueues(Request& request);
  void ServeRaw(Request& request);
  void ServeNic(Request& request);
  Result<std::uint32_t> Share(Request& request, const Result<internal::CqGrant>& grant);
  Result<std::uint32_t> Share(Request& request, const Result<internal::QpSlot>& slot);

  std::shared_ptr<internal::LocalDevice> device_;
  std::shared_ptr<ClientMemory> memory_;
  std::shared_ptr<internal::LocalControlPlane> control_;
  remote::Descriptor tokens_;
  std::unique_ptr<DoorbellRelay> doorbells_;
  CongestionDesk congestion_;
  bool announced_ = false;

  // What it has ever been granted. The control plane refuses what is no longer its own.
  std::set<std::uint32_t> qps_;
  std::set<std::uint32_t> cqs_;
  std::map<std::uint32_t, std::uint32_t> regions_;  // The latest key of each index.
};

}  // namespace skerry::daemon
