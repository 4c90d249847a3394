// Completion queues and their channels.

#include "sw/verbs/cq.h"

#include <arpa/inet.h>

#include <algorithm>
#include <ctime>

#include "sw/verbs/pd.h"

namespace skerry::verbs {
namespace {

// On RoCE, the `sl` of a datagram's completion tells which header the GRH area holds. UCX reads it.
constexpr std::uint8_t kIpv6Header = 1;
constexpr std::uint8_t kIpv4Header = 2;

class Channel : public Object, public ibv_comp_channel {
 public:
  explicit Channel(Context& owner)
      : ibv_comp_channel{&owner.context}, mailbox_(owner.events().NewMailbox()) {
    fd = mailbox_->descriptor();
  }

  static Channel& Of(ibv_comp_channel* channel) { return *static_cast<Channel*>(channel); }

  const std::shared_ptr<Mailbox>& mailbox() const { return mailbox_; }

 private:
  std::shared_ptr<Mailbox> mailbox_;
};

// Programs that spin would keep a simulator's daemon from the cores on which it has to make their
// completions. Most empty polls still return at once, for those that poll between other work.
void YieldIfIdle(const Device& device, bool idle) {
  constexpr int kPollsBeforeSleep = 16;
  constexpr timespec kSleep{.tv_nsec = 20'000};
  thread_local int empty_polls = 0;
  empty_polls = idle ? empty_polls + 1 : 0;
  if (empty_polls == kPollsBeforeSleep) {
    empty_polls = 0;
    if (device.doorbells_relayed()) {
      nanosleep(&kSleep, nullptr);
    }
  }
}

ibv_wc_opcode ToVerbs(Opcode opcode) {
  switch (opcode) {
    case Opcode::kWrite:
    case Opcode::kWriteWithImmediate:
      return IBV_WC_RDMA_WRITE;
    case Opcode::kRead:
      return IBV_WC_RDMA_READ;
    case Opcode::kCompareSwap:
      return IBV_WC_COMP_SWAP;
    case Opcode::kFetchAdd:
      return IBV_WC_FETCH_ADD;
    case Opcode::kBind:
      return IBV_WC_BIND_MW;
    case Opcode::kInvalidate:
      return IBV_WC_LOCAL_INV;
    case Opcode::kReceive:
      return IBV_WC_RECV;
    case Opcode::kReceiveWriteWithImmediate:
      return IBV_WC_RECV_RDMA_WITH_IMM;
    default:
      return IBV_WC_SEND;
  }
}

ibv_wc Describe(const Completion& completion) {
  ibv_wc out{.wr_id = completion.id,
             .status = static_cast<ibv_wc_status>(completion.status),
             .opcode = ToVerbs(completion.opcode),
             .byte_len = completion.length,
             .qp_num = Raw(completion.qpn)};
  if (completion.immediate) {
    out.wc_flags |= IBV_WC_WITH_IMM;
    out.imm_data = htonl(*completion.immediate);
  }
  if (completion.invalidated) {
    out.wc_flags |= IBV_WC_WITH_INV;
    out.invalidated_rkey = Raw(*completion.invalidated);
  }
  if (completion.source) {
    out.wc_flags |= IBV_WC_GRH;
    out.src_qp = Raw(completion.source->qpn);
    out.sl = completion.source->ipv4 ? kIpv4Header : kIpv6Header;
  }
  return out;
}

// Clears the fields that comp_mask does not name.
ibv_cq_init_attr_ex Checked(ibv_context* context, const ibv_cq_init_attr_ex& given) {
  constexpr std::uint64_t kFields =
      std::uint64_t{IBV_WC_STANDARD_FLAGS} | IBV_WC_EX_WITH_COMPLETION_TIMESTAMP;
  Require((given.comp_mask & ~(IBV_CQ_INIT_ATTR_MASK_FLAGS | IBV_CQ_INIT_ATTR_MASK_PD)) == 0,
          "comp_mask has unknown bits");
  const ibv_cq_init_attr_ex request{
      .cqe = given.cqe,
      .cq_context = given.cq_context,
      .channel = given.channel,
      .flags = (given.comp_mask & IBV_CQ_INIT_ATTR_MASK_FLAGS) != 0 ? given.flags : 0,
      .parent_domain =
          (given.comp_mask & IBV_CQ_INIT_ATTR_MASK_PD) != 0 ? given.parent_domain : nullptr};
  Require(given.comp_vector < kCompletionVectors, "the only comp_vector is 0");
  Require(request.channel == nullptr || request.channel->context == context,
          "the channel is not of this context");
  Require(request.parent_domain == nullptr || request.parent_domain->context == context,
          "parent_domain is not of this context");
  RequireSupported((given.wc_flags & ~kFields) == 0,
                   "fields other than the standard ones and the timestamp");
  RequireSupported((request.flags & ~IBV_CREATE_CQ_ATTR_SINGLE_THREADED) == 0, "ignoring overruns");
  return request;
}

ibv_cq_ex* Create(ibv_context* context, ibv_cq_init_attr_ex* request) {
  return ObjectOf("ibv_create_cq",
                  [&] { return Context::Of(context).Make<Cq>(Checked(context, *request)); });
}

}  // namespace

Cq::Cq(Context& owner, const ibv_cq_init_attr_ex& request)
    : ibv_cq_ex{&owner.context, request.channel, request.cq_context},
      queue_(Take(CompletionQueue::Create(owner.device(), {.depth = request.cqe}))),
      lock_((request.flags & IBV_CREATE_CQ_ATTR_SINGLE_THREADED) == 0) {
  cqe = static_cast<int>(queue_.depth());
  if (channel != nullptr) {
    mailbox_ = Channel::Of(channel).mailbox();
    channel_ = Channel::Of(channel).use();
  }
  if (request.parent_domain != nullptr) {
    parent_domain_ = Pd::Of(request.parent_domain).use();
  }
  AddIterator();
  owner.events().Subscribe(queue_.id(), *this);
}

void Cq::AddIterator() {
  start_poll = [](ibv_cq_ex* cq, ibv_poll_cq_attr* options) {
    return options != nullptr && options->comp_mask != 0 ? EINVAL : Of(cq).StartPoll();
  };
  next_poll = [](ibv_cq_ex* cq) { return Of(cq).NextPoll(); };
  end_poll = [](ibv_cq_ex* cq) { Of(cq).lock_.unlock(); };
  read_opcode = [](ibv_cq_ex* cq) { return Of(cq).current_.opcode; };
  read_vendor_err = [](ibv_cq_ex* cq) { return Of(cq).current_.vendor_err; };
  read_byte_len = [](ibv_cq_ex* cq) { return Of(cq).current_.byte_len; };
  read_imm_data = [](ibv_cq_ex* cq) { return Of(cq).current_.imm_data; };
  read_qp_num = [](ibv_cq_ex* cq) { return Of(cq).current_.qp_num; };
  read_src_qp = [](ibv_cq_ex* cq) { return Of(cq).current_.src_qp; };
  read_wc_flags = [](ibv_cq_ex* cq) { return Of(cq).current_.wc_flags; };
  read_slid = [](ibv_cq_ex* cq) -> std::uint32_t { return Of(cq).current_.slid; };
  read_sl = [](ibv_cq_ex* cq) { return Of(cq).current_.sl; };
  read_dlid_path_bits = [](ibv_cq_ex* cq) { return Of(cq).current_.dlid_path_bits; };
  read_completion_ts = [](ibv_cq_ex* cq) {
    return static_cast<std::uint64_t>(Of(cq).taken_[0].timestamp.count());
  };
}

int Cq::Poll(std::span<ibv_wc> out) {
  std::size_t total = 0;
  {
    const std::lock_guard guard(lock_);
    for (std::size_t count = taken_.size(); count == taken_.size(); total += count) {
      count = queue_.Poll(std::span(taken_).first(std::min(taken_.size(), out.size() - total)));
      std::ranges::transform(std::span(taken_).first(count), out.subspan(total).begin(), Describe);
    }
  }
  if (total == 0 && owner().device().failed()) {
    return -EIO;
  }
  YieldIfIdle(owner().device(), total == 0);
  return static_cast<int>(total);
}

int Cq::StartPoll() {
  lock_.lock();
  const int error = NextPoll();
  if (error != 0) {
    lock_.unlock();
  }
  YieldIfIdle(owner().device(), error == ENOENT);
  return error;
}

int Cq::NextPoll() {
  // One at a time, since the program may stop at any.
  if (queue_.Poll(std::span(taken_).first(1)) == 0) {
    return owner().device().failed() ? EIO : ENOENT;
  }
  current_ = Describe(taken_[0]);
  wr_id = current_.wr_id;
  status = current_.status;
  return 0;
}

int Cq::Arm(ArmFor what) {
  if (owner().device().failed()) {
    return EIO;
  }
  const std::lock_guard guard(lock_);
  queue_.Arm(what, ArmFrom::kNew);
  return 0;
}

void Cq::Resize(int entries) {
  owner().RequireAlive();
  const std::lock_guard guard(lock_);
  Take(queue_.Resize(static_cast<std::uint32_t>(entries)));
  cqe = static_cast<int>(queue_.depth());
}

void Cq::OnEvent(EventKind kind) {
  const Mailbox::Letter letter{this, {{.cq = ibv_cq_ex_to_cq(this)}, IBV_EVENT_CQ_ERR}};
  if (kind == EventKind::kCqOverrun) {
    owner().events().asynchronous()->Put(letter);
  } else if (mailbox_) {
    mailbox_->Put(letter);
  }
}

void Cq::Retire() { owner().events().Unsubscribe(queue_.id(), *this); }

void AddCompletionVerbs(verbs_context& table) {
  table.create_cq_ex = Create;
  table.context.ops.poll_cq = [](ibv_cq* cq, int entries, ibv_wc* out) {
    return entries < 0 ? -EINVAL : Cq::Of(cq).Poll({out, static_cast<std::size_t>(entries)});
  };
  table.context.ops.req_notify_cq = [](ibv_cq* cq, int solicited_only) {
    return Cq::Of(cq).Arm(solicited_only != 0 ? ArmFor::kSolicited : ArmFor::kAny);
  };
}

extern "C" {

ibv_comp_channel* ibv_create_comp_channel(ibv_context* context) {
  return ObjectOf(__func__, [&] { return Context::Of(context).Make<Channel>(); });
}

int ibv_destroy_comp_channel(ibv_comp_channel* channel) {
  return Context::Of(channel->context).Destroy(__func__, Channel::Of(channel));
}

ibv_cq* ibv_create_cq(ibv_context* context, int cqe, void* cq_context, ibv_comp_channel* channel,
                      int comp_vector) {
  ibv_cq_init_attr_ex request{static_cast<std::uint32_t>(cqe), cq_context, channel,
                              static_cast<std::uint32_t>(comp_vector)};
  return ibv_cq_ex_to_cq(Create(context, &request));
}

int ibv_resize_cq(ibv_cq* cq, int cqe) {
  return ErrnoOf(__func__, [&] { Cq::Of(cq).Resize(cqe); });
}

int ibv_destroy_cq(ibv_cq* cq) { return Cq::Of(cq).owner().Destroy(__func__, Cq::Of(cq)); }

int ibv_get_cq_event(ibv_comp_channel* channel, ibv_cq** cq, void** cq_context) {
  const std::optional<Mailbox::Letter> letter =
      Context::Of(channel->context).Await(Channel::Of(channel).mailbox());
  if (!letter) {
    return -1;
  }
  *cq = letter->event.element.cq;
  *cq_context = Cq::Of(*cq).cq_context;
  return 0;
}

void ibv_ack_cq_events(ibv_cq* cq, unsigned nevents) {
  Cq::Of(cq).owner().Acknowledge(Cq::Of(cq), nevents);
}

}  // extern "C"
}  // namespace skerry::verbs
