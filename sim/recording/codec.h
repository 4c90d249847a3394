#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

// The values in a recording. A struct takes part by a function Members(codec, value).
namespace skerry::sim::recording {

using Bytes = std::span<const std::byte>;

template <typename Value>
concept Whole = std::is_integral_v<Value> || std::is_enum_v<Value>;

class Encoder {
 public:
  explicit Encoder(std::vector<std::byte>& out) : out_(out) {}

  template <typename... Values>
  void operator()(const Values&... values) {
    (Put(values), ...);
  }

 private:
  void Put(Whole auto value) {
    auto rest = static_cast<std::uint64_t>(value);
    for (; rest >= 0x80; rest >>= 7) {
      out_.push_back(static_cast<std::byte>(rest | 0x80));
    }
    out_.push_back(static_cast<std::byte>(rest));
  }
  void Put(double value) { Put(std::bit_cast<std::uint64_t>(value)); }
  void Put(std::chrono::nanoseconds value) { Put(value.count()); }
  void Put(Bytes bytes) {
    Put(bytes.size());
    out_.insert(out_.end(), bytes.begin(), bytes.end());
  }
  void Put(const std::string& text) { Put(std::as_bytes(std::span(text))); }
  template <std::size_t kSize>
  void Put(const std::array<std::uint8_t, kSize>& bytes) {
    Put(Bytes(std::as_bytes(std::span(bytes))));
  }
  template <typename Value>
  void Put(const std::optional<Value>& value) {
    Put(value.has_value());
    if (value) {
      Put(*value);
    }
  }
  template <typename Value>
  requires std::is_class_v<Value>
  void Put(Value value) { Members(*this, value); }

  std::vector<std::byte>& out_;
};

// Once it has met something that does not fit, it is not ok() and gives zeros.
class Decoder {
 public:
  explicit Decoder(Bytes in) : in_(in) {}

  bool ok() const { return ok_; }
  bool empty() const { return in_.empty(); }

  template <typename... Values>
  void operator()(Values&... values) {
    (Get(values), ...);
  }

 private:
  void Require(bool condition) {
    if (!condition) {
      ok_ = false;
      in_ = {};
    }
  }

  std::uint64_t Number() {
    std::uint64_t value = 0;
    for (int shift = 0; shift < 64 && !in_.empty(); shift += 7) {
      const auto byte = std::to_integer<std::uint64_t>(in_.front());
      in_ = in_.subspan(1);
      value |= (byte & 0x7F) << shift;
      if (byte < 0x80) {
        return value;
      }
    }
    Require(false);
    return 0;
  }

  void Get(Whole auto& value) {
    const std::uint64_t number = Number();
    value = static_cast<std::remove_reference_t<decltype(value)>>(number);
    Require(static_cast<std::uint64_t>(value) == number);
  }
  void Get(double& value) { value = std::bit_cast<double>(Number()); }
  void Get(std::chrono::nanoseconds& value) { value = std::chrono::nanoseconds(Number()); }
  void Get(Bytes& bytes) {
    const std::uint64_t size = Number();
    Require(size <= in_.size());
    bytes = in_.first(ok_ ? size : 0);
    in_ = in_.subspan(bytes.size());
  }
  void Get(std::string& text) {
    Bytes bytes;
    Get(bytes);
    text.assign(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  }
  template <std::size_t kSize>
  void Get(std::array<std::uint8_t, kSize>& array) {
    Bytes bytes;
    Get(bytes);
    Require(bytes.size() == kSize);
    std::ranges::copy(bytes.first(ok_ ? kSize : 0), reinterpret_cast<std::byte*>(array.data()));
  }
  template <typename Value>
  void Get(std::optional<Value>& value) {
    value.reset();
    if (Number() != 0) {
      Get(value.emplace());
    }
  }
  template <typename Value>
  requires std::is_class_v<Value>
  void Get(Value& value) { Members(*this, value); }

  Bytes in_;
  bool ok_ = true;
};

}  // namespace skerry::sim::recording
