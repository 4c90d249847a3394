#pragma once

#include <atomic>
#include <memory>
#include <string>
#include <vector>

#include "driver/remote/inheritance.h"
#include "driver/remote/protocol.h"
#include "driver/remote/socket.h"
#include "driver/result.h"

namespace skerry::remote {

Error DaemonGone();
Error NoRoomForDescriptors();

// A client's line to a daemon, for one thread at a time. Once an exchange has failed, all do.
class Connection {
 public:
  // Fails with kNotFound if no daemon is there, and with kUnsupported if it is of another version.
  static Result<std::unique_ptr<Connection>> Open(const std::string& path);

  explicit Connection(Descriptor socket) : socket_(std::move(socket)) {}

  template <typename Answer, typename... Arguments>
  Result<Answer> Ask(Call<Answer, Arguments...> call,
                     const std::type_identity_t<Arguments>&... arguments) {
    SKERRY_RETURN_IF_ERROR(Exchange(EncodeRequest(call, arguments...)));
    return DecodeAnswer<Answer>(answer_.bytes);
  }

  // Where it was opened.
  const std::string& path() const { return path_; }

  // Those that came with the last answer. A process without room for them gets fewer.
  std::vector<Descriptor> TakeDescriptors() { return std::exchange(answer_.descriptors, {}); }

  // Makes the daemon drop this client. Any thread may call these two.
  void Sever();
  bool severed() const { return severed_.load(std::memory_order_relaxed); }

 private:
  Result<void> Exchange(const Writer& request);
  Result<void> AwaitAnswer();

  UninheritedSocket socket_;
  std::string path_;
  Message answer_;
  std::atomic<bool> severed_ = false;
};

}  // namespace skerry::remote
