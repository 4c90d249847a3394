// A verbs program that does as it is told, so that one test can work both ends of a connection. The
// same binary runs on Skerry and on soft-RoCE. An order is a line such as "receive at=64 length=8",
// in which a missing number is zero. Its answer is one line of the same form, or "error CAUSE".

#include <arpa/inet.h>
#include <infiniband/verbs.h>
#include <unistd.h>
#include <zlib.h>

#include <cerrno>
#include <cstdint>
#include <cstring>
#include <iostream>
#include <map>
#include <memory>
#include <sstream>
#include <stdexcept>
#include <string>
#include <vector>

namespace {

using Numbers = std::map<std::string, std::uint64_t>;

constexpr std::size_t kMemoryBytes = 1 << 20;
constexpr std::uint32_t kDepth = 64;
constexpr std::uint32_t kMaxPieces = 3;
constexpr std::uint32_t kInlineBytes = 64;
constexpr std::uint8_t kReadsOutstanding = 4;
constexpr unsigned kRemoteAccess =
    IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_ATOMIC;

void Check(int error, const std::string& call) {
  if (error != 0) {
    throw std::runtime_error(call + ": " + std::strerror(error));
  }
}

template <typename Object>
using Owned = std::unique_ptr<Object, int (*)(Object*)>;

template <typename Object>
Owned<Object> Own(Object* object, int (*destroy)(Object*), const std::string& call) {
  Check(object == nullptr ? errno : 0, call);
  return {object, destroy};
}

Owned<ibv_context> OpenFirstDevice() {
  ibv_device** devices = ibv_get_device_list(nullptr);
  Check(devices == nullptr || devices[0] == nullptr ? ENODEV : 0, "ibv_get_device_list");
  auto context = Own(ibv_open_device(devices[0]), ibv_close_device, "ibv_open_device");
  ibv_free_device_list(devices);
  return context;
}

// One queue pair, with memory of its own that starts as zeros.
class End {
 public:
  End(ibv_context& context, Numbers order)
      : domain_(Own(ibv_alloc_pd(&context), ibv_dealloc_pd, "ibv_alloc_pd")),
        region_(Own(ibv_reg_mr(domain_.get(), memory_.data(), memory_.size(),
                               IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_MW_BIND | kRemoteAccess),
                    ibv_dereg_mr, "ibv_reg_mr")),
        cq_(Own(ibv_create_cq(&context, 2 * kDepth, nullptr, nullptr, 0), ibv_destroy_cq,
                "ibv_create_cq")) {
    ibv_qp_init_attr shape{.send_cq = cq_.get(),
                           .recv_cq = cq_.get(),
                           .cap = {kDepth, kDepth, kMaxPieces, kMaxPieces, kInlineBytes},
                           .qp_type = static_cast<ibv_qp_type>(order["service"]),
                           .sq_sig_all = 1};
    qp_ = Own(ibv_create_qp(domain_.get(), &shape), ibv_destroy_qp, "ibv_create_qp");
    window_ = Own(ibv_alloc_mw(domain_.get(), IBV_MW_TYPE_2), ibv_dealloc_mw, "ibv_alloc_mw");
  }

  Numbers Describe() const {
    return {{"qpn", qp_->qp_num},
            {"address", AddressOf(0)},
            {"lkey", region_->lkey},
            {"rkey", region_->rkey},
            {"window", ibv_inc_rkey(window_->rkey)}};
  }

  Numbers Connect(Numbers order) {
    ibv_qp_attr wanted{.path_mtu = static_cast<ibv_mtu>(order["mtu"]),
                       .qp_access_flags = kRemoteAccess,
                       .max_rd_atomic = kReadsOutstanding,
                       .max_dest_rd_atomic = kReadsOutstanding,
                       .port_num = 1,
                       .retry_cnt = 7};
    wanted.qkey = order["qkey"];
    wanted.rq_psn = order["peer_psn"];
    wanted.sq_psn = order["psn"];
    wanted.dest_qp_num = peer_qpn_ = order["peer_qpn"];
    wanted.timeout = order["timeout"];
    wanted.min_rnr_timer = order["rnr_timer"];
    wanted.rnr_retry = order["rnr_retry"];
    wanted.ah_attr = {.grh = {.hop_limit = 64}, .is_global = 1, .port_num = 1};
    wanted.ah_attr.grh.sgid_index = order["gid_index"];
    wanted.ah_attr.grh.dgid.global = {htobe64(order["gid_high"]), htobe64(order["gid_low"])};
    const auto enter = [&](ibv_qp_state state, int all, int connected, int reliable, int datagram) {
      wanted.qp_state = state;
      const int mask = (qp_->qp_type == IBV_QPT_UD ? datagram : connected) |
                       (qp_->qp_type == IBV_QPT_RC ? reliable : 0);
      Check(ibv_modify_qp(qp_.get(), &wanted, IBV_QP_STATE | all | mask), "ibv_modify_qp");
    };
    enter(IBV_QPS_INIT, IBV_QP_PKEY_INDEX | IBV_QP_PORT, IBV_QP_ACCESS_FLAGS, 0, IBV_QP_QKEY);
    enter(IBV_QPS_RTR, 0, IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN,
          IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER, 0);
    enter(IBV_QPS_RTS, IBV_QP_SQ_PSN, 0,
          IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY | IBV_QP_MAX_QP_RD_ATOMIC, 0);
    if (qp_->qp_type == IBV_QPT_UD) {
      path_ = Own(ibv_create_ah(domain_.get(), &wanted.ah_attr), ibv_destroy_ah, "ibv_create_ah");
    }
    return {};
  }

  // With bytes that the test can work out.
  Numbers Fill(Numbers order) {
    std::uint32_t state = order["seed"];
    for (std::uint64_t index = 0; index < order["length"]; ++index) {
      state = state * 1664525 + 1013904223;
      memory_.at(order["at"] + index) = state >> 24;
    }
    return {};
  }

  Numbers Checksum(Numbers /*order*/) { return {{"crc", crc32(0, memory_.data(), kMemoryBytes)}}; }

  Numbers Peek(Numbers order) {
    std::uint64_t word = 0;
    std::memcpy(&word, &memory_.at(order["at"] + sizeof word - 1) - (sizeof word - 1), sizeof word);
    return {{"word", word}};
  }

  Numbers Receive(Numbers order) {
    std::vector<ibv_sge> pieces = PiecesOf(order);
    ibv_recv_wr request{order["id"], nullptr, pieces.data(), static_cast<int>(pieces.size())};
    ibv_recv_wr* refused = nullptr;
    Check(ibv_post_recv(qp_.get(), &request, &refused), "ibv_post_recv");
    return {};
  }

  Numbers Post(Numbers order) {
    std::vector<ibv_sge> pieces = PiecesOf(order);
    ibv_send_wr request{order["id"], nullptr, pieces.data(), static_cast<int>(pieces.size())};
    const auto opcode = request.opcode = static_cast<ibv_wr_opcode>(order["opcode"]);
    const auto rkey = static_cast<std::uint32_t>(order["rkey"]);
    request.send_flags = order["flags"];
    request.imm_data = htonl(order["immediate"]);
    if (path_) {
      request.wr.ud = {path_.get(), peer_qpn_, static_cast<std::uint32_t>(order["qkey"])};
    } else if (opcode == IBV_WR_SEND_WITH_INV) {
      request.invalidate_rkey = rkey;
    } else if (opcode == IBV_WR_BIND_MW) {
      request.bind_mw = {
          window_.get(), rkey, {region_.get(), AddressOf(0), kMemoryBytes, kRemoteAccess}};
    } else if (opcode == IBV_WR_ATOMIC_CMP_AND_SWP || opcode == IBV_WR_ATOMIC_FETCH_AND_ADD) {
      request.wr.atomic = {order["remote"], order["operand"], order["swap"], rkey};
    } else {
      request.wr.rdma = {order["remote"], rkey};
    }
    ibv_send_wr* refused = nullptr;
    Check(ibv_post_send(qp_.get(), &request, &refused), "ibv_post_send");
    return {};
  }

  // The answer is empty if nothing completes in time.
  Numbers Poll(Numbers order) {
    ibv_wc done{};
    int count = 0;
    for (auto left = order["ms"]; (count = ibv_poll_cq(cq_.get(), 1, &done)) == 0; --left) {
      if (left == 0) {
        return {};
      }
      usleep(1000);
    }
    Check(count < 0 ? EIO : 0, "ibv_poll_cq");
    return {{"id", done.wr_id},
            {"status", done.status},
            {"opcode", done.opcode},
            {"length", done.byte_len},
            {"flags", done.wc_flags},
            {"immediate", ntohl(done.imm_data)},
            {"invalidated", done.invalidated_rkey},
            {"source_qpn", done.src_qp}};
  }

 private:
  std::uint64_t AddressOf(std::uint64_t offset) const {
    return reinterpret_cast<std::uintptr_t>(memory_.data()) + offset;
  }

  std::vector<ibv_sge> PiecesOf(Numbers& order) const {
    std::vector<ibv_sge> pieces(order["pieces"]);
    for (std::size_t index = 0; index < pieces.size(); ++index) {
      const std::uint64_t begin = order["length"] * index / pieces.size();
      const std::uint64_t end = order["length"] * (index + 1) / pieces.size();
      pieces[index] = {AddressOf(order["at"] + begin), static_cast<std::uint32_t>(end - begin),
                       static_cast<std::uint32_t>(order["lkey"])};
    }
    return pieces;
  }

  std::vector<std::uint8_t> memory_ = std::vector<std::uint8_t>(kMemoryBytes);
  Owned<ibv_pd> domain_;
  Owned<ibv_mr> region_;
  Owned<ibv_cq> cq_;
  Owned<ibv_ah> path_{nullptr, nullptr};
  Owned<ibv_qp> qp_{nullptr, nullptr};
  Owned<ibv_mw> window_{nullptr, nullptr};
  std::uint32_t peer_qpn_ = 0;
};

Numbers Obey(ibv_context& context, std::unique_ptr<End>& end, const std::string& line) {
  static const std::map<std::string, Numbers (End::*)(Numbers)> kVerbs = {
      {"connect", &End::Connect}, {"fill", &End::Fill},       {"checksum", &End::Checksum},
      {"peek", &End::Peek},       {"receive", &End::Receive}, {"post", &End::Post},
      {"poll", &End::Poll}};
  std::istringstream words(line);
  std::string verb;
  words >> verb;
  Numbers order;
  for (std::string name; std::getline(words >> std::ws, name, '=');) {
    words >> order[name];
  }
  if (verb == "create") {
    end = std::make_unique<End>(context, order);
    return end->Describe();
  }
  Check(end && kVerbs.contains(verb) ? 0 : EINVAL, verb);
  return (*end.*kVerbs.at(verb))(order);
}

}  // namespace

int main() {
  try {
    const Owned<ibv_context> context = OpenFirstDevice();
    std::unique_ptr<End> end;
    std::cout << "ready" << std::endl;
    for (std::string line; std::getline(std::cin, line) && line != "quit";) {
      try {
        for (const auto& [name, value] : Obey(*context, end, line)) {
          std::cout << name << '=' << value << ' ';
        }
      } catch (const std::exception& error) {
        std::cout << "error " << error.what();
      }
      std::cout << std::endl;
    }
    return 0;
  } catch (const std::exception& error) {
    std::cout << "error " << error.what() << std::endl;
    return 1;
  }
}
