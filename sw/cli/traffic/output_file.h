#pragma once

#include <unistd.h>

#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "driver/result.h"
#include "sw/cli/base/errors.h"
#include "sw/cli/base/paths.h"
#include "sw/cli/copy/files.h"

namespace skerry::cli {

// A file that the user may have asked for. It is opened before the run, so that a bad path costs no
// waiting, and it changes only when it is written.
class OutputFile {
 public:
  static Result<OutputFile> Open(const FileArgument& argument) {
    if (IsOpenAs(argument.path, STDOUT_FILENO)) {
      return BadInput(argument.role + " cannot share standard output with the command's report");
    }
    OutputFile output;
    if (!argument.path.empty()) {
      SKERRY_ASSIGN_OR_RETURN(output.file_, Destination::Open(argument.path, 0666));
    }
    return output;
  }

  bool wanted() const { return file_ != nullptr; }

  Result<void> Write(std::string_view text) {
    SKERRY_RETURN_IF_ERROR(file_->Append(std::as_bytes(std::span(text))));
    return file_->Commit();
  }

 private:
  std::unique_ptr<Destination> file_;
};

}  // namespace skerry::cli
