#include "sim/recording/file.h"

#include <fcntl.h>
#include <lz4.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <system_error>

namespace skerry::sim::recording {
namespace {

static_assert(std::endian::native == std::endian::little, "headers are copied as they lie");

// Far above what a recorder writes. It bounds the memory that a damaged file can claim.
constexpr std::uint32_t kLargestChunk = 4 << 20;

// Payloads seldom shrink, and looking harder would be a third of what recording costs.
constexpr int kHaste = 32;

struct Signature {
  std::array<char, 8> magic = {'\x89', 'S', 'K', 'R', 'E', 'C', '\r', '\n'};
  std::uint32_t version = kFormatVersion;
};

struct Header {
  std::uint64_t until_ps = 0;
  std::uint32_t kind = 0;
  std::uint32_t stored_bytes = 0;
  std::uint32_t contents_bytes = 0;
  std::uint32_t reserved = 0;
  std::uint32_t stored_check = 0;
  std::uint32_t check = 0;  // It continues the last header's, so that no chunk can go missing.
};

template <typename Value>
Bytes BytesOf(const Value& value) {
  return std::as_bytes(std::span(&value, 1));
}

std::uint32_t Crc(Bytes bytes, std::uint32_t last = 0) {
  return crc32_z(last, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
}

std::uint32_t CheckOf(const Header& header, std::uint32_t last) {
  return Crc(BytesOf(header).first(offsetof(Header, check)), last);
}

Error Cannot(ErrorCode code, const std::string& verb, const std::string& path) {
  return {code, "cannot " + verb + " the recording '" + path +
                    "': " + std::generic_category().message(errno)};
}

Error Refuse(const File& file, const std::string& cause) {
  return {ErrorCode::kInvalidArgument, "'" + file.name() + "' " + cause};
}

}  // namespace

Result<std::shared_ptr<File>> File::Open(const std::string& path) {
  // Without O_NONBLOCK, a pipe would be waited for before it could be refused.
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (descriptor < 0) {
    return Cannot(ErrorCode::kInvalidArgument, "read", path);
  }
  auto file = std::make_shared<File>(path, descriptor);
  if (struct stat status{}; fstat(descriptor, &status) != 0 || !S_ISREG(status.st_mode)) {
    return Refuse(*file, "is not a regular file, which a recording must be: it is read twice");
  }
  return file;
}

Result<std::shared_ptr<File>> File::Create(const std::string& path) {
  const int descriptor = open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
  if (descriptor < 0) {
    return Cannot(ErrorCode::kIo, "write", path);
  }
  return std::make_shared<File>(path, descriptor);
}

Result<std::shared_ptr<File>> File::CreateBeside(const std::string& path) {
  std::string name = path + ".XXXXXX";
  const int descriptor = mkostemp(name.data(), O_CLOEXEC);
  if (descriptor < 0) {
    return Cannot(ErrorCode::kIo, "write", name);
  }
  unlink(name.c_str());
  return std::make_shared<File>(name, descriptor);
}

File::~File() { close(descriptor_); }

Error File::Corrupt(const std::string& cause) const {
  return {ErrorCode::kInvalidArgument, "the recording '" + name_ + "' is corrupt: " + cause};
}

ChunkWriter::ChunkWriter(std::shared_ptr<File> file) : file_(std::move(file)) {
  const Signature signature;
  pending_.assign(BytesOf(signature).begin(), BytesOf(signature).end());
  last_check_ = Crc(pending_);
}

Result<void> ChunkWriter::Write(Chunk::Kind kind, Picos until, Bytes contents) {
  const std::size_t header_at = pending_.size();
  const std::size_t stored_at = header_at + sizeof(Header);
  const int size = static_cast<int>(contents.size());
  pending_.resize(stored_at + LZ4_compressBound(size));
  const int stored = LZ4_compress_fast(reinterpret_cast<const char*>(contents.data()),
                                       reinterpret_cast<char*>(&pending_[stored_at]), size,
                                       LZ4_compressBound(size), kHaste);
  pending_.resize(stored_at + stored);

  Header header{.until_ps = static_cast<std::uint64_t>(until.count()),
                .kind = static_cast<std::uint32_t>(kind),
                .stored_bytes = static_cast<std::uint32_t>(stored),
                .contents_bytes = static_cast<std::uint32_t>(size),
                .stored_check = Crc(Bytes(pending_).subspan(stored_at))};
  last_check_ = header.check = CheckOf(header, last_check_);
  std::memcpy(&pending_[header_at], &header, sizeof(header));

  for (Bytes rest = pending_; !rest.empty();) {
    const ssize_t written = write(file_->descriptor(), rest.data(), rest.size());
    if (written < 0 && errno != EINTR) {
      return Cannot(ErrorCode::kIo, "write", file_->name());
    }
    rest = rest.subspan(std::max<ssize_t>(written, 0));
  }
  pending_.clear();
  return {};
}

Result<ChunkReader> ChunkReader::Begin(std::shared_ptr<const File> file) {
  ChunkReader reader(std::move(file));
  SKERRY_ASSIGN_OR_RETURN(const auto bytes, reader.Read(0, sizeof(Signature)));
  Signature signature;
  if (bytes.empty()) {
    return Refuse(reader.file(), "is empty");
  }
  if (std::memcmp(bytes.data(), &signature, std::min(bytes.size(), signature.magic.size())) != 0) {
    return Refuse(reader.file(), "is not a Skerry recording; --record makes those");
  }
  if (bytes.size() == sizeof(signature)) {
    std::memcpy(static_cast<void*>(&signature), bytes.data(), sizeof(signature));
  }
  if (signature.version == 0 || signature.version > kFormatVersion) {
    return Refuse(reader.file(), "is a recording of format " + std::to_string(signature.version) +
                                     ", and this Skerry reads formats 1 to " +
                                     std::to_string(kFormatVersion));
  }
  reader.version_ = signature.version;
  reader.offset_ = bytes.size();
  reader.last_check_ = Crc(bytes);
  return reader;
}

Result<std::optional<Chunk>> ChunkReader::Next() {
  const std::uint64_t begin = offset_;
  Header header;
  SKERRY_ASSIGN_OR_RETURN(const auto header_bytes, Read(begin, sizeof(header)));
  if (header_bytes.size() < sizeof(header)) {
    return std::optional<Chunk>();
  }
  std::memcpy(static_cast<void*>(&header), header_bytes.data(), sizeof(header));
  if (header.check != CheckOf(header, last_check_) ||
      std::max(header.stored_bytes, header.contents_bytes) > kLargestChunk ||
      std::cmp_greater(header.until_ps, kNever.count())) {
    return JudgeDamage(begin, begin + sizeof(header));
  }

  SKERRY_ASSIGN_OR_RETURN(const auto stored, Read(begin + sizeof(header), header.stored_bytes));
  if (stored.size() < header.stored_bytes) {
    return std::optional<Chunk>();
  }
  const std::uint64_t end = begin + sizeof(header) + stored.size();
  Chunk chunk{.kind = Chunk::Kind{header.kind},
              .until = Picos(header.until_ps),
              .contents = std::vector<std::byte>(header.contents_bytes)};
  const int size = static_cast<int>(header.contents_bytes);
  if (header.stored_check != Crc(stored) ||
      LZ4_decompress_safe(reinterpret_cast<const char*>(stored.data()),
                          reinterpret_cast<char*>(chunk.contents.data()),
                          static_cast<int>(stored.size()), size) != size) {
    return JudgeDamage(begin, end);
  }
  offset_ = end;
  last_check_ = header.check;
  return std::optional(std::move(chunk));
}

Result<bool> ChunkReader::AtEnd() const {
  SKERRY_ASSIGN_OR_RETURN(const auto rest, Read(offset_, 1));
  return rest.empty();
}

Result<std::vector<std::byte>> ChunkReader::Read(std::uint64_t offset, std::size_t size) const {
  std::vector<std::byte> bytes(size);
  std::size_t done = 0;
  while (done < size) {
    const ssize_t got =
        pread(file_->descriptor(), &bytes[done], size - done, static_cast<off_t>(offset + done));
    if (got == 0) {
      break;
    }
    if (got < 0 && errno != EINTR) {
      return Cannot(ErrorCode::kInvalidArgument, "read", file_->name());
    }
    done += std::max<ssize_t>(got, 0);
  }
  bytes.resize(done);
  return bytes;
}

// After a loss of power, a file may have its length and zeros in place of its last blocks.
Result<std::optional<Chunk>> ChunkReader::JudgeDamage(std::uint64_t chunk_begin,
                                                      std::uint64_t end) const {
  constexpr std::uint64_t kLeastZeros = 16;
  SKERRY_ASSIGN_OR_RETURN(const auto behind, Read(end, kLeastZeros - 1));
  for (std::uint64_t offset = end + behind.size() - kLeastZeros;; offset += kLargestChunk) {
    SKERRY_ASSIGN_OR_RETURN(const auto rest, Read(offset, kLargestChunk));
    if (rest.empty()) {
      return std::optional<Chunk>();
    }
    if (std::ranges::any_of(rest, [](std::byte byte) { return byte != std::byte{0}; })) {
      return file_->Corrupt("the chunk at byte " + std::to_string(chunk_begin) +
                            " fails its check");
    }
  }
}

}  // namespace skerry::sim::recording
