#include "sim/nic/waveform.h"

#include <verilated.h>
#include <verilated_fst_c.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <fstream>
#include <limits>
#include <string>
#include <system_error>
#include <utility>

#include "sim/wave/fst.h"

namespace skerry::sim {
namespace {

constexpr std::uint64_t kDumpsInACycle = 2;
// Left alone, the writer would hold 128 MiB of changes.
constexpr std::uint64_t kDumpsBetweenFlushes = 8192;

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
    : options_(std::move(options)),
      end_(options_.end.value_or(Time::max())),
      context_(std::make_unique<VerilatedContext>()) {
  context_->threads(1);
  context_->traceEverOn(true);
}

Waveform::~Waveform() {
  file_.reset();
  Verilated::threadContextp(Verilated::defaultContextp());
}

void Waveform::Select(const std::string& nic, const std::vector<std::string>& scopes) {
  selection_.emplace_back(1, nic);
  for (const std::string& scope : scopes) {
    selection_.emplace_back(std::numeric_limits<int>::max(), nic + "." += scope);
  }
}

void Waveform::WillChange(Picos time) {
  const Time now = Nanos(time);
  if (closed_ || cut_at_ || ended_ || now < options_.start) {
    return;
  }
  if (!file_ && !changed_at_ && now > options_.start) {
    Dump(options_.start);  // The NICs have been idle since before it.
  }
  if (changed_at_ && *changed_at_ != now) {
    DumpChanges();
    if (dumps_ / kDumpsInACycle == options_.max_cycles && options_.max_cycles != 0) {
      cut_at_ = now;
      return;
    }
  }
  ended_ = now > end_;
  if (!ended_) {
    changed_at_ = now;
  } else if (dumped_at_ < end_) {
    Dump(end_);
  }
}

void Waveform::Dump(Time time) {
  if (!file_) {
    Verilated::threadContextp(context_.get());
    file_ = std::make_unique<VerilatedFstC>();
    for (const auto& [depth, scope] : selection_) {
      file_->dumpvars(depth, scope);
    }
    context_->trace(file_.get(), /*levels=*/0);
    file_->open(options_.path.c_str());
  }
  file_->dump(static_cast<std::uint64_t>(time.count()));
  dumped_at_ = time;
}

void Waveform::DumpChanges() {
  if (const std::optional<Time> time = std::exchange(changed_at_, std::nullopt)) {
    Dump(*time);
    if (++dumps_ % kDumpsBetweenFlushes == 0) {
      file_->flush();
    }
  }
}

Result<void> Waveform::Close(Time now) {
  if (std::exchange(closed_, true)) {
    return {};
  }
  DumpChanges();
  if (!file_) {
    Dump(options_.start);
  }
  if (options_.end && !cut_at_ && dumped_at_ < std::min(now, end_)) {
    Dump(std::min(now, end_));
  }
  file_->close();
  // Verilator's writer reports no errors, so look at what it left.
  if (!ReadFstHierarchy(options_.path)) {
    return Error(ErrorCode::kIo, "cannot write the whole waveform " + options_.path);
  }
  return {};
}

}  // namespace skerry::sim
