#include "driver/status/failure.h"

#include <string>

#include "driver/status/silence.h"
#include "driver/status/words.h"

namespace skerry::status {
namespace {

constexpr const char* kBadKey = "is wrong, or does not allow that access to those bytes";

std::uint32_t MtuOf(const Qp& qp) { return Raw(qp.attributes.connection.mtu); }

std::string BothMtus(const Qp& receiver, const Qp& sender) {
  return Text("the MTUs differ: the sender has ", MtuOf(sender), ", and the receiver ",
              MtuOf(receiver));
}

void ExplainRefusedByPeer(const Ends& ends, Finding& finding) {
  const Qp* peer = ends.peer;
  const bool knows = peer != nullptr && peer->failure.origin() == abi::FailureOrigin::kResponder;
  if (knows && peer->failure.status() == abi::Status::kLocalLengthError) {
    Say(finding, Cause::kReceiveTooShort, "the message is longer than the receive that it met");
  } else if (!knows || !ExplainInvalidRequest(*peer, &ends.qp, finding)) {
    Say(finding, Cause::kInvalidRequest,
        Text("only the peer knows whether its MTU is not ", MtuOf(ends.qp),
             ", its receive was too short, it does not allow the operation or so many READs, or an"
             " atomic was misaligned"));
  }
}

void ExplainOwnRequest(const Ends& ends, const std::string& failed, Finding& finding) {
  const Qp& qp = ends.qp;
  const std::string psn = Text("PSN ", qp.ack.oldest_psn());
  switch (qp.failure.status()) {
    case abi::Status::kRetryExceeded: {
      const std::uint32_t resends = qp.attributes.connection.retry_count;
      Say(finding, Text(failed, "it gave up on the ACK of ", psn, ", ",
                        resends == 0 ? "with no retry allowed" : "resent " + Times(resends)));
      return ExplainSilence(ends, /*overdue=*/true, finding);
    }
    case abi::Status::kRnrRetryExceeded:
      return Say(finding, Cause::kNoReceive,
                 Text(failed, PeerName(ends), " had no receive posted for ", psn,
                      ", and refused it ", Times(qp.ack.rnr_retries())));
    case abi::Status::kRemoteAccessError:
      return Say(finding, Cause::kRemoteKey,
                 Text(failed, PeerName(ends), " refused ", psn, ", whose remote key ", kBadKey));
    case abi::Status::kRemoteInvalidRequest:
      Say(finding, Text(failed, PeerName(ends), " refused ", psn, " as invalid"));
      return ExplainRefusedByPeer(ends, finding);
    case abi::Status::kRemoteOperationError:
      return Say(finding, Cause::kPeerFailed,
                 Text(failed, PeerName(ends), " could not carry out ", psn,
                      ", through no fault of the request"));
    case abi::Status::kBadResponse:
      Say(finding, Text(failed, "the response to ", psn, " had the wrong opcode or length"));
      if (ends.peer != nullptr && MtuOf(*ends.peer) != MtuOf(qp)) {
        return Say(finding, Cause::kMtuMismatch, BothMtus(qp, *ends.peer));
      }
      return finding.causes.push_back(Cause::kBadResponse);
    case abi::Status::kLocalProtectionError:
      return Say(finding, Cause::kLocalKey,
                 Text(failed, "a request's local key ", kBadKey, ", or the host refused it"));
    case abi::Status::kLocalLengthError:
      return Say(finding, Cause::kLocalFault, failed + "a message does not fit its own list");
    case abi::Status::kBindError:
      return Say(finding, Cause::kLocalFault, failed + "a window or its region refused a bind");
    default:
      return Say(finding, Cause::kLocalFault,
                 failed + "a request was malformed, could not be read, or cannot be carried out");
  }
}

void ExplainPeersRequest(const Ends& ends, const std::string& failed, Finding& finding) {
  switch (ends.qp.failure.status()) {
    case abi::Status::kRemoteAccessError:
      return Say(finding, Cause::kRemoteKey,
                 Text(failed, "its peer sent a remote key that ", kBadKey));
    case abi::Status::kRemoteInvalidRequest:
      Say(finding, failed + "its peer sent an invalid request");
      if (!ExplainInvalidRequest(ends.qp, ends.peer, finding)) {
        finding.causes.push_back(Cause::kInvalidRequest);
      }
      return;
    case abi::Status::kLocalLengthError:
      return Say(finding, Cause::kReceiveTooShort,
                 failed + "a message was longer than the receive that it met");
    case abi::Status::kLocalProtectionError:
      return Say(finding, Cause::kLocalKey,
                 Text(failed, "a receive's local key ", kBadKey, ", or the host refused it"));
    default:
      return Say(finding, Cause::kLocalFault,
                 failed + "the host refused an access to memory that its peer's request needed");
  }
}

}  // namespace

bool ExplainInvalidRequest(const Qp& receiver, const Qp* sender, Finding& finding) {
  const ConnectionOptions& connection = receiver.attributes.connection;
  switch (receiver.receive.refusal()) {
    case abi::Refusal::kWrongSize:
      Say(finding, Cause::kMtuMismatch,
          sender != nullptr && MtuOf(*sender) != MtuOf(receiver)
              ? BothMtus(receiver, *sender)
              : Text("a packet was not cut for the receiver's MTU of ", MtuOf(receiver)));
      return true;
    case abi::Refusal::kMalformed:
      Say(finding, Cause::kInvalidRequest, "its opcode, length or alignment breaks the protocol");
      return true;
    case abi::Refusal::kNotAllowed:
      Say(finding, Cause::kNotAllowed, "the receiving QP does not allow the operation");
      return true;
    case abi::Refusal::kTooManyReads:
      Say(finding, Cause::kTooManyReads,
          Text("the receiver allows only ", connection.max_reads_in,
               " outstanding READs and atomics"));
      return true;
    default:
      return false;
  }
}

Finding ExplainFailure(const Ends& ends) {
  const std::string failed = Name(ends.qp.number) + " has failed: ";
  Finding finding;
  switch (ends.qp.failure.origin()) {
    case abi::FailureOrigin::kRequester:
      ExplainOwnRequest(ends, failed, finding);
      break;
    case abi::FailureOrigin::kResponder:
      ExplainPeersRequest(ends, failed, finding);
      break;
    default:
      Say(finding, Cause::kCqOverrun, failed + "a completion was lost");
  }
  return finding;
}

}  // namespace skerry::status
