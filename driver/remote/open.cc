#include "driver/vfio/open.h"

#include "driver/device.h"
#include "driver/remote/connection.h"
#include "driver/remote/remote_connections.h"
#include "driver/remote/remote_control_plane.h"
#include "driver/remote/socket.h"
#include "driver/vfio/name.h"
#include "driver/vfio/vfio_bus.h"

namespace skerry {
namespace {

Result<void> CheckName(std::string_view name) {
  constexpr std::size_t kMaxNameBytes = 255;
  if (name.size() > kMaxNameBytes) {
    return Error(ErrorCode::kNotFound, "no device has so long a name");
  }
  return {};
}

}  // namespace

Result<std::shared_ptr<cm::Connections>> cm::Connections::Open(std::string_view device) {
  SKERRY_RETURN_IF_ERROR(CheckName(device));
  return remote::OpenConnections(remote::SocketPath(), std::string(device));
}

Result<Device> Device::Open(std::string_view name) {
  if (vfio::NamesACard(name)) {
    SKERRY_ASSIGN_OR_RETURN(const vfio::CardName card, vfio::ParseName(name));
    SKERRY_ASSIGN_OR_RETURN(auto bus, vfio::VfioBus::Open(card.bus));
    return vfio::OpenDevice(std::move(bus), card.device);
  }
  SKERRY_RETURN_IF_ERROR(CheckName(name));
  SKERRY_ASSIGN_OR_RETURN(
      auto control, remote::RemoteControlPlane::Open(remote::SocketPath(), std::string(name)));
  return Device(std::move(control));
}

Result<std::vector<DeviceListing>> Device::List() {
  const auto connection = remote::Connection::Open(remote::SocketPath());
  if (connection) {
    return (*connection)->Ask(remote::call::kList);
  }
  if (connection.error().code() == ErrorCode::kNotFound) {
    return std::vector<DeviceListing>();
  }
  return connection.error();
}

}  // namespace skerry
