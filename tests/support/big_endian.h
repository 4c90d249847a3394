#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace skerry::cosim::big_endian {

inline void Store(std::span<std::byte> field, std::uint64_t value) {
  for (std::size_t i = field.size(); i-- > 0; value >>= 8) {
    field[i] = static_cast<std::byte>(value);
  }
}

inline std::uint64_t Load(std::span<const std::byte> field) {
  std::uint64_t value = 0;
  for (const std::byte byte : field) {
    value = value << 8 | std::to_integer<std::uint64_t>(byte);
  }
  return value;
}

inline void Append(std::vector<std::byte>& bytes, std::size_t size, std::uint64_t value) {
  bytes.resize(bytes.size() + size);
  Store(std::span(bytes).last(size), value);
}

inline void Append(std::vector<std::byte>& bytes, std::span<const std::uint8_t> address) {
  for (const std::uint8_t byte : address) {
    bytes.push_back(std::byte{byte});
  }
}

// Its caller makes sure that there are enough bytes.
class Reader {
 public:
  explicit Reader(std::span<const std::byte> bytes) : rest_(bytes) {}

  std::uint64_t Take(std::size_t size) {
    const std::uint64_t value = Load(rest_.first(size));
    rest_ = rest_.subspan(size);
    return value;
  }

  template <std::size_t Size>
  std::array<std::uint8_t, Size> TakeAddress() {
    std::array<std::uint8_t, Size> address{};
    for (std::uint8_t& byte : address) {
      byte = Take(1);
    }
    return address;
  }

  std::span<const std::byte> rest() const { return rest_; }

 private:
  std::span<const std::byte> rest_;
};

}  // namespace skerry::cosim::big_endian
