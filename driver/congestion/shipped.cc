#include "driver/congestion/shipped.h"

#include <filesystem>
#include <system_error>

#include "driver/congestion/plane.h"
#include "driver/nic/elf.h"

namespace skerry::internal {

Result<std::vector<std::byte>> ReadAlgorithm(const std::string& name_or_path) {
  std::string names;
  for (const auto& [name, elf] : ShippedAlgorithms()) {
    if (name == name_or_path) {
      return std::vector(elf.begin(), elf.end());
    }
    names += (names.empty() ? "" : ", ") + std::string(name);
  }
  std::error_code ignored;  // Reading the file reports it.
  const std::filesystem::file_status status = std::filesystem::status(name_or_path, ignored);
  if (status.type() == std::filesystem::file_type::not_found) {
    return Error(
        ErrorCode::kNotFound,
        "'" + name_or_path + "' is neither a file nor a shipped algorithm (" + names + ")");
  }
  // Each device reads it anew, which a pipe would not bear.
  if (exists(status) && !is_regular_file(status)) {
    return Error(ErrorCode::kInvalidArgument, "'" + name_or_path + "' is not a regular file");
  }
  SKERRY_ASSIGN_OR_RETURN(std::vector<std::byte> elf, ReadElfFile(name_or_path));
  if (elf.size() > CongestionPlane::kMaxElfBytes) {
    return Error(ErrorCode::kInvalidArgument,
                 "'" + name_or_path + "' is too large for an algorithm: it has over 4 MiB");
  }
  return elf;
}

Result<std::uint32_t> CongestionPlane::LoadNamed(const std::string& name_or_path,
                                                 std::optional<std::uint32_t> slot) {
  if (name_or_path == kBuiltInName && !slot) {
    SKERRY_ASSIGN_OR_RETURN(const Algorithm built_in, Describe(kBuiltInSlot));
    return built_in.slot;
  }
  SKERRY_ASSIGN_OR_RETURN(const std::vector<std::byte> elf, ReadAlgorithm(name_or_path));
  Result<std::uint32_t> loaded = Load(elf, slot);
  if (!loaded) {
    return Error(loaded.error().code(),
                 "cannot load '" + name_or_path + "': " + loaded.error().message());
  }
  return loaded;
}

Result<std::uint32_t> CongestionPlane::Use(const std::string& name_or_path) {
  std::uint32_t slot = name_or_path == kBuiltInName ? kBuiltInSlot : kNoSlot;
  if (name_or_path != kBuiltInName && name_or_path != kNoAlgorithmName) {
    SKERRY_ASSIGN_OR_RETURN(slot, LoadNamed(name_or_path, std::nullopt));
  }
  SKERRY_RETURN_IF_ERROR(SetDefault(slot));
  return slot;
}

}  // namespace skerry::internal
