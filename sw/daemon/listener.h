#pragma once

#include <sys/stat.h>

#include <memory>
#include <string>

#include "driver/remote/descriptor.h"
#include "driver/remote/socket.h"
#include "driver/result.h"

namespace skerry::daemon {

// The socket at which a daemon takes connections. Destruction removes the files that it made.
class Listener {
 public:
  // Replaces a socket that nothing listens on. Refuses a live one, and any other kind of file. For
  // the default path it makes the private folder, or checks that the one there is private.
  static Result<std::unique_ptr<Listener>> Open(
      const std::string& path, remote::Carries carries = remote::Carries::kMessages);

  Listener(const Listener&) = delete;
  Listener& operator=(const Listener&) = delete;
  ~Listener();

  const std::string& path() const { return path_; }
  const remote::Descriptor& socket() const { return socket_; }

 private:
  explicit Listener(std::string path) : path_(std::move(path)) {}

  Result<void> Bind(remote::Carries carries);

  std::string path_;
  std::string private_folder_;  // Empty unless `path_` is the default.
  remote::Descriptor socket_;
  struct stat file_ {};  // Somebody may have put another at the path since.
};

}  // namespace skerry::daemon
