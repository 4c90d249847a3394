#include "driver/congestion/shipped.h"

#include <cerrno>
#include <filesystem>
#include <fstream>
#include <system_error>

#include "driver/congestion/plane.h"

namespace skerry::internal {

Result<std::vector<std::byte>> ReadAlgorithm(const std::string& name_or_path) {
  std::string names;
  for (const auto& [name, elf] : ShippedAlgorithms()) {
    if (name == name_or_path) {
      return std::vector(elf.begin(), elf.end());
    }
    names += (names.empty() ? "" : ", ") + std::string(name);
  }
  const std::string quoted = "'" + name_or_path + "'";
  std::error_code error;
  const std::filesystem::file_status status = std::filesystem::status(name_or_path, error);
  if (status.type() == std::filesystem::file_type::not_found) {
    return Error(ErrorCode::kNotFound,
                 quoted + " is neither a file nor a shipped algorithm (" + names + ")");
  }
  if (!error && !is_regular_file(status)) {
    return Error(ErrorCode::kInvalidArgument, "cannot load " + quoted + ": it is not an ELF file");
  }
  const std::uintmax_t size = std::filesystem::file_size(name_or_path, error);
  if (!error && size > CongestionPlane::kMaxElfBytes) {
    return Error(ErrorCode::kInvalidArgument,
                 "cannot load " + quoted + ": it is too large to be an algorithm");
  }
  std::vector<std::byte> bytes(error ? 0 : size);
  if (!error && !std::ifstream(name_or_path, std::ios::binary)
                     .read(reinterpret_cast<char*>(bytes.data()), std::ssize(bytes))) {
    error.assign(errno, std::generic_category());
  }
  if (error) {
    return Error(ErrorCode::kIo, "cannot read " + quoted + ": " + error.message());
  }
  return bytes;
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
