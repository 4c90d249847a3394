#include "sw/verbs/context.h"

#include <sys/eventfd.h>
#include <unistd.h>

#include "sw/verbs/cq.h"
#include "sw/verbs/qp.h"
#include "sw/verbs/srq.h"

namespace skerry::verbs {

Context::Context(ibv_device* listed)
    : verbs_context{},
      opener_(getpid()),
      device_(Take(Device::Open(listed->name))),
      command_placeholder_(eventfd(0, EFD_CLOEXEC)),
      events_(device_) {
  sz = sizeof(verbs_context);
  context.abi_compat = __VERBS_ABI_IS_EXTENDED;
  context.device = listed;
  // No command goes through it, but programs duplicate it before they learn that import is refused.
  context.cmd_fd = command_placeholder_.get();
  context.async_fd = events_.asynchronous()->descriptor();
  context.num_comp_vectors = kCompletionVectors;
  for (const auto add : {AddQueryVerbs, AddMemoryVerbs, AddCompletionVerbs, AddQueuePairVerbs,
                         AddSendVerbs, AddReceiveVerbs, AddFlowVerbs}) {
    add(*this);
  }
}

bool Context::inherited() const { return getpid() != opener_; }

void Context::RequireAlive() const {
  if (inherited()) {
    Refuse(EIO, "the context was opened before fork; a child must open its own");
  }
  if (device_.failed()) {
    const auto attempt = device_.ReadClock();  // Its error names the cause.
    Refuse(EIO, "the device has failed" + (attempt ? "" : ": " + attempt.error().message()));
  }
}

void Context::Adopt(std::unique_ptr<Object> object) {
  const std::lock_guard lock(objects_mutex_);
  const Object* key = object.get();
  objects_[key] = std::move(object);
}

int Context::Destroy(const char* verb, Object& object) {
  return ErrnoOf(verb, [&] {
    if (inherited()) {
      return;
    }
    if (object.in_use()) {
      Refuse(EBUSY, "other objects still use it");
    }
    object.Retire();
    std::unique_lock lock(objects_mutex_);
    const auto doomed = objects_.extract(&object);
    lock.unlock();  // Its destructor waits for the device.
  });
}

std::optional<Mailbox::Letter> Context::Await(std::shared_ptr<Mailbox> mailbox) const {
  if (inherited()) {
    errno = EIO;
    return std::nullopt;
  }
  return mailbox->Take();
}

void Context::Acknowledge(EventSource& source, unsigned count) const {
  if (!inherited()) {
    source.Acknowledge(count);
  }
}

extern "C" {

ibv_context* ibv_open_device(ibv_device* device) {
  return ObjectOf(__func__, [&] {
    Require(device != nullptr, "device is null");
    return &(new Context(device))->context;
  });
}

int ibv_close_device(ibv_context* context) {
  if (Context& open = Context::Of(context); !open.inherited()) {
    delete &open;
  }
  return 0;
}

int ibv_get_async_event(ibv_context* context, ibv_async_event* event) {
  Context& open = Context::Of(context);
  const std::optional<Mailbox::Letter> letter = open.Await(open.events().asynchronous());
  if (!letter) {
    return -1;
  }
  *event = letter->event;
  return 0;
}

void ibv_ack_async_event(ibv_async_event* event) {
  const auto acknowledge = [](auto& subject) { subject.owner().Acknowledge(subject, 1); };
  switch (event->event_type) {
    case IBV_EVENT_CQ_ERR:
      return acknowledge(Cq::Of(event->element.cq));
    case IBV_EVENT_SRQ_LIMIT_REACHED:
      return acknowledge(Srq::Of(event->element.srq));
    case IBV_EVENT_QP_FATAL:
    case IBV_EVENT_QP_REQ_ERR:
    case IBV_EVENT_QP_ACCESS_ERR:
    case IBV_EVENT_COMM_EST:
    case IBV_EVENT_SQ_DRAINED:
    case IBV_EVENT_QP_LAST_WQE_REACHED:
      return acknowledge(Qp::Of(event->element.qp));
    default:
      return;
  }
}

// The NIC reaches a process's memory by its addresses, so copy-on-write cannot mislead it.
int ibv_fork_init() { return 0; }
ibv_fork_status ibv_is_fork_initialized() { return IBV_FORK_UNNEEDED; }

}  // extern "C"
}  // namespace skerry::verbs
