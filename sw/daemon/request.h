#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <tuple>
#include <vector>

#include "driver/remote/descriptor.h"
#include "driver/remote/protocol.h"

namespace skerry::daemon {

// A client's message, on its way past the handlers of all calls. It is nonsense if none answers.
class Request {
 public:
  // `bytes` must outlive it.
  explicit Request(std::span<const std::byte> bytes) : reader_(bytes) {
    remote::Version version;
    reader_(version, code_);
    code_ = version == remote::Version{} ? code_ : kNoCall;
  }

  std::uint32_t code() const { return code_; }

  // If it is this call, with exactly its arguments, the handler's outcome becomes the answer.
  template <typename Answer, typename... Arguments, typename Handler>
  void On(remote::Call<Answer, Arguments...> call, const Handler& handler) {
    if (code_ != call.code) {
      return;
    }
    std::tuple<Arguments...> arguments;
    std::apply(std::ref(reader_), arguments);
    if (reader_.finished()) {
      answer_ = remote::EncodeAnswer<Answer>(std::apply(handler, arguments));
    }
  }

  const std::optional<remote::Writer>& answer() const { return answer_; }
  // They go with the answer.
  std::vector<remote::Descriptor>& files() { return files_; }

 private:
  static constexpr std::uint32_t kNoCall = 0;

  remote::Reader reader_;
  std::uint32_t code_ = kNoCall;
  std::optional<remote::Writer> answer_;
  std::vector<remote::Descriptor> files_;
};

}  // namespace skerry::daemon
