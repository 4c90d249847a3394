#include "sim/nic/waveform.h"

#include <verilated.h>
#include <verilated_fst_c.h>

#include <array>
#include <cerrno>
#include <filesystem>
#include <fstream>
#include <string>
#include <system_error>
#include <utility>

namespace skerry::sim {
namespace {

constexpr std::uint64_t kDumpsInACycle = 2;
// Left alone, the writer would hold 128 MiB of changes.
constexpr std::uint64_t kDumpsBetweenFlushes = 8192;

// Verilator's writer reports no errors, so look at what it left. An FST file is a chain of blocks,
// each a type byte and a big-endian length, and the design's hierarchy is written at the end.
bool IsWholeFstFile(const std::string& path) {
  constexpr std::array<char, 3> kHierarchyTypes = {4, 6, 7};
  std::error_code ignored;
  const std::uint64_t size = std::filesystem::file_size(path, ignored);
  std::ifstream file(path, std::ios::binary);
  std::uint64_t position = 0;
  bool has_hierarchy = false;
  std::array<char, 9> header{};
  while (position < size && file.read(header.data(), header.size())) {
    std::uint64_t length = 0;
    for (std::size_t i = 1; i < header.size(); ++i) {
      length = length << 8 | static_cast<unsigned char>(header[i]);
    }
    if (length < 8 || length > size) {
      return false;
    }
    for (const char type : kHierarchyTypes) {
      has_hierarchy = has_hierarchy || header[0] == type;
    }
    position += 1 + length;
    file.seekg(static_cast<std::streamoff>(position));
  }
  return has_hierarchy && position == size;
}

}  // namespace

Result<std::unique_ptr<Waveform>> Waveform::Create(const WaveOptions& options) {
  const std::string failure = "cannot create the waveform " + options.path + ": ";
  std::error_code ignored;
  if (std::filesystem::is_other(options.path, ignored)) {
    return Error(ErrorCode::kIo, failure + "FST needs a regular file");
  }
  if (!std::ofstream(options.path)) {
    return Error(ErrorCode::kIo, failure + std::generic_category().message(errno));
  }
  return std::unique_ptr<Waveform>(new Waveform(options));
}

Waveform::Waveform(WaveOptions options)
    : options_(std::move(options)), context_(std::make_unique<VerilatedContext>()) {
  context_->threads(1);
  context_->traceEverOn(true);
}

Waveform::~Waveform() {
  file_.reset();
  Verilated::threadContextp(Verilated::defaultContextp());
}

void Waveform::WillChange(Picos time) {
  const Time now = Nanos(time);
  if (changed_at_ && *changed_at_ != now) {
    Dump();
    if (dumps_ / kDumpsInACycle == options_.max_cycles && options_.max_cycles != 0) {
      cut_at_ = now;
    }
  }
  if (wanted() && now >= options_.start) {
    changed_at_ = now;
  }
}

void Waveform::Dump() {
  if (!file_) {
    Verilated::threadContextp(context_.get());
    file_ = std::make_unique<VerilatedFstC>();
    context_->trace(file_.get(), /*levels=*/0);
    file_->open(options_.path.c_str());
  }
  file_->dump(static_cast<std::uint64_t>(changed_at_.value_or(options_.start).count()));
  changed_at_.reset();
  if (++dumps_ % kDumpsBetweenFlushes == 0) {
    file_->flush();
  }
}

Result<void> Waveform::Close() {
  if (std::exchange(closed_, true)) {
    return {};
  }
  if (changed_at_ || !file_) {
    Dump();
  }
  file_->close();
  if (!IsWholeFstFile(options_.path)) {
    return Error(ErrorCode::kIo, "cannot write the whole waveform " + options_.path);
  }
  return {};
}

}  // namespace skerry::sim
