#pragma once

#include <infiniband/verbs.h>
#include <sys/types.h>

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <utility>

#include "driver/device.h"
#include "sw/verbs/descriptor.h"
#include "sw/verbs/errors.h"
#include "sw/verbs/events.h"
#include "sw/verbs/object.h"

namespace skerry::verbs {

inline constexpr std::uint8_t kPort = 1;
inline constexpr int kCompletionVectors = 1;

// An open device: one connection to the daemon. It frees whatever the program leaves in it.
class Context : public verbs_context {
 public:
  explicit Context(ibv_device* listed);

  static Context& Of(ibv_context* context) {
    return *static_cast<Context*>(verbs_get_ctx(context));
  }

  Device& device() { return device_; }
  Dispatcher& events() { return events_; }

  // Whether this process only inherited it through fork. Its objects are then the parent's, and its
  // locks may be held by threads that the child does not have.
  bool inherited() const;

  // Makes a T(*this, arguments...), and keeps it until Destroy.
  template <typename T, typename... Arguments>
  T* Make(Arguments&&... arguments) {
    RequireAlive();
    auto object = std::make_unique<T>(*this, std::forward<Arguments>(arguments)...);
    T* made = object.get();
    Adopt(std::move(object));
    return made;
  }

  // The whole of a destroying verb. It also succeeds once the device has failed.
  int Destroy(const char* verb, Object& object);

  void RequireAlive() const;

  // Holds on to the mailbox, since a program may close the context under a thread that waits here.
  std::optional<Mailbox::Letter> Await(std::shared_ptr<Mailbox> mailbox) const;
  void Acknowledge(EventSource& source, unsigned count) const;

 private:
  void Adopt(std::unique_ptr<Object> object);

  pid_t opener_;
  Device device_;
  Descriptor command_placeholder_;
  std::mutex objects_mutex_;
  std::map<const Object*, std::unique_ptr<Object>> objects_;
  Dispatcher events_;  // Last, so that it stops before the objects go.
};

// The verbs that <infiniband/verbs.h> defines inline call through the context. Each part of the
// library fills in its own, and the header refuses with EOPNOTSUPP those that stay null.
void AddQueryVerbs(verbs_context& table);
void AddMemoryVerbs(verbs_context& table);
void AddCompletionVerbs(verbs_context& table);
void AddQueuePairVerbs(verbs_context& table);
void AddSendVerbs(verbs_context& table);
void AddReceiveVerbs(verbs_context& table);
void AddFlowVerbs(verbs_context& table);

}  // namespace skerry::verbs
