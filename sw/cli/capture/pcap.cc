// Classic pcap, in all its dialects, through libpcap.

#include <pcap/pcap.h>

#include <array>
#include <cstdio>
#include <string>
#include <utility>

#include "sw/cli/capture/format.h"
#include "sw/cli/capture/link.h"

namespace skerry::capture {
namespace {

class Pcap : public Format {
 public:
  explicit Pcap(std::unique_ptr<Input> input) : input_(std::move(input)) {}

  Result<void> Start() {
    std::FILE* stream = fopencookie(this, "r", {.read = &Pcap::Read});
    if (stream == nullptr) {
      return Error(ErrorCode::kOutOfMemory, "out of memory");
    }
    std::array<char, PCAP_ERRBUF_SIZE> message{};
    handle_.reset(pcap_fopen_offline(stream, message.data()));
    if (!handle_) {
      (void)std::fclose(stream);
      return Failure(std::string("not a pcap or pcapng capture: ") + message.data());
    }
    if (const int link_type = pcap_datalink(handle_.get()); !IsKnownLink(link_type)) {
      return Error(ErrorCode::kUnsupported, UnknownLinkMessage(LinkName(link_type)));
    }
    return {};
  }

  Result<std::optional<Packet>> Next() override {
    pcap_pkthdr* header = nullptr;
    const u_char* data = nullptr;
    const int status = pcap_next_ex(handle_.get(), &header, &data);
    if (status == PCAP_ERROR_BREAK) {
      return std::nullopt;
    }
    if (status != 1) {
      return Failure(pcap_geterr(handle_.get()));
    }
    const auto extension = static_cast<std::uint32_t>(pcap_datalink_ext(handle_.get()));
    return Packet{.link_type = pcap_datalink(handle_.get()),
                  .bytes = std::as_bytes(std::span(data, header->caplen)),
                  .wire_size = header->len,
                  .has_fcs = LT_FCS_LENGTH_PRESENT(extension) && LT_FCS_LENGTH(extension) != 0};
  }

 private:
  static ssize_t Read(void* cookie, char* buffer, std::size_t size) {
    auto& self = *static_cast<Pcap*>(cookie);
    const auto count = self.input_->Read(std::as_writable_bytes(std::span(buffer, size)));
    if (!count) {
      self.input_error_ = count.error();
      return -1;
    }
    return static_cast<ssize_t>(*count);
  }

  Error Failure(std::string message) const {
    return input_error_.value_or(Error(ErrorCode::kInvalidArgument, std::move(message)));
  }

  std::unique_ptr<Input> input_;
  std::optional<Error> input_error_;  // stdio cannot carry it through libpcap.
  std::unique_ptr<pcap_t, decltype(&pcap_close)> handle_{nullptr, &pcap_close};
};

}  // namespace

Result<std::unique_ptr<Format>> OpenPcap(std::unique_ptr<Input> input) {
  auto pcap = std::make_unique<Pcap>(std::move(input));
  SKERRY_RETURN_IF_ERROR(pcap->Start());
  return pcap;
}

}  // namespace skerry::capture
