#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <vector>

#include "driver/address_handle.h"
#include "driver/bus.h"
#include "driver/cm/connections.h"
#include "driver/cm/counters.h"
#include "driver/cm/messages.h"
#include "driver/cm/record.h"
#include "driver/result.h"

namespace skerry::cm {

struct Port {
  MacAddress mac{};
  std::vector<LocalAddress> addresses{};
  Mtu mtu = Mtu::k4096;
  std::uint32_t max_reads = 0;
  // As Network::Lookup. What is pending is asked again in each Advance.
  std::function<Result<std::optional<MacAddress>>(std::uint32_t local, const IpAddress& peer)>
      lookup{};
  std::function<CongestionTerms()> proposal = [] { return CongestionTerms{}; };
};

struct Datagram {
  Path path;
  Mad mad;
};

// One port's ids and their state machines: datagrams and calls go in, datagrams and events come
// out. It touches no device and no clock; a call happens at the time of the last Advance. Not
// thread-safe.
class Manager {
 public:
  static constexpr std::size_t kMaxIds = 16384;
  static constexpr std::size_t kMaxIdsOfAnOwner = kMaxIds / 2;
  static constexpr std::uint32_t kMaxBacklog = 1024;
  // Datagrams whose sender's MAC address is being sought, and datagrams that have yet to leave.
  static constexpr std::size_t kMaxArrivals = 256;
  static constexpr std::size_t kMaxDepartures = 2 * kMaxIds;

  // Communication ids, PSNs and ephemeral ports are a function of `seed`.
  Manager(Port port, std::uint32_t seed);

  // Takes any bytes. They are handled in the next Advance.
  void Receive(std::uint32_t local_address, const IpAddress& sender,
               std::span<const std::uint8_t> bytes);
  // A queue pair that was not yet ready to send has taken a request.
  void NoticeTraffic(QpNumber qpn);
  void Advance(BusTime now);
  // BusTime::max() is never. It may be early.
  BusTime NextDeadline() const { return next_deadline_; }
  std::optional<Datagram> TakeDatagram();
  const Counters& counters() const { return counters_; }

  Owner AddOwner();
  void RemoveOwner(Owner owner);
  bool HasEvent(Owner owner) const { return !owners_.at(owner).events.empty(); }
  std::optional<Event> TakeEvent(Owner owner);

  // The record lasts until Destroy.
  Result<Record*> Find(Owner owner, Id id);

  // The rest are those of Connections.
  Result<Id> Create(Owner owner, PortSpace space, Service service);
  Result<void> Destroy(Record& record);
  Result<void> SetOption(Record& record, Option option, std::uint32_t value);
  Result<std::uint16_t> Bind(Record& record, const SocketAddress& local);
  Result<void> Listen(Record& record, std::uint32_t backlog);
  Result<void> ResolveAddress(Record& record, const SocketAddress& peer,
                              std::chrono::milliseconds timeout);
  Result<void> ResolveRoute(Record& record);
  Result<void> Connect(Record& record, const Parameters& parameters);
  Result<void> Establish(Record& record);
  Result<void> Accept(Record& record, const Parameters& parameters);
  Result<void> Reject(Record& record, Reason reason, const std::vector<std::uint8_t>& data);
  Result<void> Notify(Record& record);
  Result<void> Disconnect(Record& record);
  Result<QueuePairAttributes> QpAttributes(Record& record, QpState state) const;

 private:
  struct OwnerRecord {
    std::size_t ids = 0;
    std::deque<Event> events{};  // Each kind at most once for an id.
  };

  struct Arrival {
    Path from;
    Message message;
  };

  // manager.cc: ids, events, sending and timers.
  static Error OutOfTurn(const char* call);
  Result<Record*> NewRecord(Owner owner, PortSpace space, Service service);
  Record* FindIf(const std::function<bool(const Record&)>& wanted);
  void Post(Record& record, EventKind kind, std::int32_t status = 0, Parameters parameters = {});
  void Send(const Path& path, const Mad& mad);
  void Send(const Record& record, const Mad& mad);
  void SendUntilAnswered(Record& record, State state, const Mad& mad);
  // Stops resending. The state's time runs out after `limit`.
  void Enter(Record& record, State state, std::optional<BusTime> limit = {});
  void RunTimers();
  void TimeOut(Record& record);

  // addresses.cc
  bool PortIsFree(const Record& record, const SocketAddress& local, bool may_share);
  Record* FindListener(std::uint64_t service_id, const IpAddress& ip);
  void GoOnResolving(Record& record);

  // calls.cc
  Result<void> CheckParameters(const Parameters& parameters, std::size_t data_bytes) const;
  void Refuse(Record& record, Reason reason, const std::vector<std::uint8_t>& data = {});
  void SayLastWord(Record& record, const Message& message);
  void BeginDisconnect(Record& record);
  void EndDisconnect(Record& record, std::int32_t status);

  // arrivals.cc
  void HandleArrivals();
  Record* FindByLocalId(const Path& from, std::uint32_t local_id);
  Record* FindConnection(const Path& from, std::uint32_t local_id, std::uint32_t remote_id);
  Record* FindRequest(const Path& from, std::uint32_t remote_id, bool datagram);
  Record* Admit(Record& listener, const Arrival& arrival, std::uint32_t remote_id,
                std::uint16_t remote_port);
  bool EndStaleConnection(std::uint64_t guid, QpNumber qpn);
  void AnswerRepeatedRequest(Record& record);
  void Handle(const Arrival& arrival, const Req& req);
  void Handle(const Arrival& arrival, const Mra& mra);
  void Handle(const Arrival& arrival, const Rej& rej);
  void Handle(const Arrival& arrival, const Rep& rep);
  void Handle(const Arrival& arrival, const Rtu& rtu);
  void Handle(const Arrival& arrival, const Dreq& dreq);
  void Handle(const Arrival& arrival, const Drep& drep);
  void Handle(const Arrival& arrival, const SidrReq& req);
  void Handle(const Arrival& arrival, const SidrRep& rep);

  const Port port_;
  const std::uint64_t guid_;
  const std::uint32_t seed_;
  BusTime now_{};
  BusTime next_deadline_ = BusTime::max();
  std::uint64_t last_serial_ = 0;  // Of ids and owners.
  std::uint32_t next_port_;

  std::map<Owner, OwnerRecord> owners_;
  std::map<std::uint32_t, Record> records_;  // By communication id.
  std::vector<std::uint32_t> resolving_;
  std::deque<Arrival> arrivals_;
  std::deque<Datagram> departures_;
  Counters counters_;
};

}  // namespace skerry::cm
