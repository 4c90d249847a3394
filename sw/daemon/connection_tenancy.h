#pragma once

#include <memory>
#include <string>
#include <vector>

#include "driver/cm/local_connections.h"
#include "driver/remote/descriptor.h"
#include "sw/daemon/request.h"
#include "sw/daemon/shared_nics.h"

namespace skerry::daemon {

// What one client holds of one NIC's connection manager. Destruction rejects or disconnects what it
// left.
class ConnectionTenancy {
 public:
  // Appends to `files` what cm_call::kOpen gives the client.
  static Result<std::unique_ptr<ConnectionTenancy>> Open(SharedNics& nics, const std::string& name,
                                                         std::vector<remote::Descriptor>& files);

  ConnectionTenancy(std::shared_ptr<cm::LocalConnections> connections, remote::Descriptor tokens);

  // Answers a call to the connection manager, and leaves any other.
  void Serve(Request& request);

  // Makes the client's event descriptor readable if an event waits.
  void AnnounceEvents();

 private:
  const std::shared_ptr<cm::LocalConnections> connections_;
  const remote::Descriptor tokens_;
  bool announced_ = false;
};

}  // namespace skerry::daemon
