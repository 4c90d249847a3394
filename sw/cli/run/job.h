#pragma once

#include <sys/types.h>

#include <array>
#include <filesystem>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "driver/remote/descriptor.h"
#include "driver/result.h"

namespace skerry::cli {

// A command and all its descendants. None of them outlives it, or this process.
class Job {
 public:
  // The command inherits the process as it is now, and nothing that is opened later. The job takes
  // `folder`, and removes it however it ends.
  static Result<std::unique_ptr<Job>> Prepare(const std::vector<std::string>& command,
                                              const std::filesystem::path& folder);

  Job(const Job&) = delete;
  Job& operator=(const Job&) = delete;
  ~Job();

  // Lets the command start. From now on, signals to this process are meant for it.
  Result<void> Start();

  // Call Attend whenever one of them is readable.
  std::array<int, 2> descriptors() const { return {signals_.get(), orders_.get()}; }
  // Passes signals on. True once the command and all that it left have ended.
  Result<bool> Attend();

  // The rest are for a job that has ended. Why the command could not be executed, or 0.
  int start_errno() const { return start_errno_; }
  // As a shell gives it.
  int exit_code() const;
  // The signal that the command died of, if that was sent to this process too.
  std::optional<int> shared_signal() const;

 private:
  Job() = default;

  std::filesystem::path folder_;
  std::set<pid_t> older_children_;  // Of the program that executed this one.
  pid_t keeper_ = -1;
  remote::Descriptor orders_;
  remote::Descriptor gate_;
  remote::Descriptor signals_;
  std::set<int> signals_seen_;
  int start_errno_ = 0;
  std::optional<int> status_;
};

}  // namespace skerry::cli
