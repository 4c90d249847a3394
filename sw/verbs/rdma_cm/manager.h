#pragma once

#include <sys/types.h>

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "sw/verbs/descriptor.h"
#include "sw/verbs/rdma_cm/channel.h"
#include "sw/verbs/rdma_cm/id.h"
#include "sw/verbs/rdma_cm/nic.h"

namespace skerry::verbs::rdma_cm {

// A process's channels and ids, and the thread that sorts the devices' events into the channels.
// Every call needs mutex(). `reader` is the program's descriptor of the channel concerned.
class Manager {
 public:
  // A child of fork gets its own, and leaves the parent's alone. None is ever destroyed.
  static Manager& OfThisProcess();

  std::mutex& mutex() { return mutex_; }
  // Opens them if need be.
  const Nics& nics();

  void AddChannel(Descriptor&& writer);
  std::shared_ptr<Channel> FindChannel(int reader) const;
  // Destroys the ids of those that the program has closed. The thread does so too, a moment later.
  void DropAbandonedChannels();

  Id& Add(std::unique_ptr<Id> id, Channel& channel);
  Id& Find(const Channel& channel, Handle handle) const;
  void Destroy(Id& id, int reader);
  void Migrate(Id& id, int reader, Channel& to);

  // `joined` is the event to give for it.
  Handle Join(Id& id, const rdma_ucm_event_resp& joined);
  // Gives how many of its events the program has taken.
  std::uint32_t Leave(Channel& channel, int reader, Handle membership);

  std::optional<rdma_ucm_event_resp> TakeEvent(Channel& channel, int reader);

 private:
  struct Membership {
    Id* id = nullptr;
    std::uint32_t events_reported = 0;
  };

  Manager();

  void Watch(int descriptor, std::uint32_t conditions);
  void Unwatch(int descriptor);
  void Run();
  void Serve(int descriptor);
  void Deliver(const std::shared_ptr<Nic>& nic, const cm::Event& event);
  void AnnounceRemoval();

  pid_t process_;
  std::mutex mutex_;
  Descriptor watched_;
  bool running_ = false;
  Nics nics_;
  std::map<ino_t, std::shared_ptr<Channel>> channels_;
  std::vector<std::unique_ptr<Id>> ids_;  // By handle. librdmacm wants those small.
  std::map<Handle, Membership> memberships_;
  Handle next_membership_ = 0;
};

}  // namespace skerry::verbs::rdma_cm
