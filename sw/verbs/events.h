#pragma once

#include <infiniband/verbs.h>

#include <condition_variable>
#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <thread>
#include <vector>

#include "driver/device.h"
#include "sw/verbs/descriptor.h"

namespace skerry::verbs {

// A queue or queue pair, as the subject of events.
class EventSource {
 public:
  // Runs on the dispatcher's thread.
  virtual void OnEvent(EventKind kind) = 0;

  void CountDelivery();
  void Acknowledge(unsigned count);
  // Has no deadline, as the manual has it: only the program can end the wait.
  void AwaitAcknowledgements();

 protected:
  ~EventSource() = default;

 private:
  std::mutex mutex_;
  std::condition_variable acknowledged_;
  unsigned unacknowledged_ = 0;
};

// Events that wait for the program, behind a descriptor that is readable while there are any.
class Mailbox {
 public:
  struct Letter {
    EventSource* source = nullptr;  // Null for an event of the device.
    ibv_async_event event{};
  };

  Mailbox();

  int descriptor() const { return reader_.get(); }

  void Put(const Letter& letter);
  void DropLettersOf(const EventSource& source);
  // After the letters that are there, Take fails with EIO and the descriptor stays readable.
  void Close();

  // Blocks as a read of the descriptor would, so it obeys O_NONBLOCK, signals and cancellation.
  // Sets errno if it gives nothing.
  std::optional<Letter> Take();

 private:
  void UpdateReadable();

  Descriptor reader_;
  Descriptor writer_;
  std::mutex mutex_;
  std::deque<Letter> letters_;
  bool readable_ = false;  // Whether the socket holds its one byte.
};

// Takes a device's one stream of events and sorts it into mailboxes. That needs a thread: a program
// may sleep in poll() on any of them, and each must wake for its own events only.
class Dispatcher {
 public:
  explicit Dispatcher(Device& device);
  ~Dispatcher();

  const std::shared_ptr<Mailbox>& asynchronous() const { return asynchronous_; }
  // It is closed when the device fails.
  std::shared_ptr<Mailbox> NewMailbox();

  void Subscribe(ObjectId id, EventSource& source);
  // Drops the events that the program has not taken, and waits until it has acknowledged the rest.
  void Unsubscribe(ObjectId id, EventSource& source);

 private:
  void Run(int event_descriptor);
  bool DispatchWaitingEvents();
  void AnnounceFailure();

  Device& device_;
  Descriptor stop_;
  std::mutex mutex_;
  std::map<ObjectId, EventSource*> sources_;
  std::vector<std::weak_ptr<Mailbox>> mailboxes_;
  bool failed_ = false;
  std::shared_ptr<Mailbox> asynchronous_;
  std::thread thread_;
};

}  // namespace skerry::verbs
