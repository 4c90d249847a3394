// An input is what a peer of sw/connect sends over TCP, in the pieces that it arrives in.

#include "driver/endpoint.h"
#include "sw/connect/protocol.h"
#include "tests/fuzz/fuzzer.h"

namespace skerry::fuzz {

std::vector<Bytes> Seeds() {
  std::vector<Bytes> seeds;
  for (const char* ip : {"10.0.0.1", "fd00::1"}) {
    const Endpoint endpoint{.mac = MacAddress({2, 0, 0, 0, 0, 1}),
                            .ip = IpAddress::Parse(ip).value(),
                            .qpn = QpNumber{0x111}};
    std::vector<Bytes> pieces = {BytesOf(meeting::Preamble(conn::kProtocol))};
    for (const std::uint8_t kind : {conn::kRequest, conn::kReady, conn::kWord, conn::kGoodbye}) {
      meeting::Message message{kind, std::vector<std::uint64_t>(conn::kNumbersOfKind[kind], 7)};
      message.text = kind == conn::kRequest ? std::string(TextOf(endpoint.Encode())) : "";
      pieces.push_back(BytesOf(meeting::Encode(message)));
    }
    seeds.push_back(Join(pieces));
  }
  return seeds;
}

void Try(View input) {
  meeting::Decoder decoder(conn::kProtocol);
  std::string sent;
  std::string understood = meeting::Preamble(conn::kProtocol);
  for (const Bytes& piece : Split(input)) {
    sent += TextOf(piece);
    decoder.Add(TextOf(piece));
    Result<std::optional<meeting::Message>> next = decoder.Next();
    for (; next && *next; next = decoder.Next()) {
      understood += meeting::Encode(**next);
      Require(sent.starts_with(understood), "the messages are those that were sent");
      if (const Result<Endpoint> endpoint = Endpoint::Decode(BytesOf((*next)->text))) {
        Require(Endpoint::Decode(endpoint->Encode()).value() == *endpoint,
                "an endpoint can be passed on");
      }
    }
    if (!next) {
      return;
    }
  }
}

}  // namespace skerry::fuzz
