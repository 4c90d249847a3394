#include "sw/cli/completion/completion.h"

#include <algorithm>
#include <sstream>

namespace skerry::cli {
namespace {

using Option = Syntax::Option;

std::string Words(const std::vector<std::string>& candidates, const std::string& typed) {
  std::string answer = "words";
  for (const std::string& candidate : candidates) {
    if (candidate.starts_with(typed)) {
      answer += '\n' + candidate;
    }
  }
  return answer;
}

bool IsArgument(const Option& option) { return !option.name.starts_with('-'); }

std::string CompleteValue(const Option& option, const std::string& typed) {
  const auto has = [&option](const char* part) {
    return option.placeholder.find(part) != std::string::npos;
  };
  std::vector<std::string> values;
  if (has("|")) {
    std::istringstream list(option.placeholder);
    for (std::string value; std::getline(list, value, '|');) {
      values.push_back(value);
    }
  } else if (IsArgument(option) || has("FILE") || has("PATH") || has("SOCKET")) {
    return "files";
  }
  return Words(values, typed);
}

const Option* FindValued(const Syntax& command, const std::string& name) {
  const auto option = std::ranges::find(command.options, name, &Option::name);
  const bool found = option != command.options.end() && option->takes_value && !IsArgument(*option);
  return found ? &*option : nullptr;
}

bool RunsAProgram(const Syntax& command) {
  return std::ranges::find(command.options, "COMMAND", &Option::name) != command.options.end();
}

std::string CompleteWord(const Syntax& command, const std::string& typed) {
  const auto argument = std::ranges::find_if(command.options, IsArgument);
  std::vector<std::string> names;
  if (typed.starts_with('-') || (argument == command.options.end() && command.commands.empty())) {
    for (const Option& option : command.options) {
      names.push_back(option.name);
    }
  } else if (argument != command.options.end()) {
    return RunsAProgram(command) ? "programs" : CompleteValue(*argument, typed);
  }
  for (const Syntax& each : command.commands) {
    names.push_back(each.name);
  }
  return Words(names, typed);
}

// Bash gives --op=wr as three words, and the other shells as one. It becomes two.
void SplitOffValue(std::vector<std::string>& words) {
  std::string& last = words.back();
  if (const auto equals = last.find('='); last.starts_with("--") && equals != std::string::npos) {
    const std::string value = last.substr(equals + 1);
    last.resize(equals);
    words.push_back(value);
  } else if (last == "=") {
    last.clear();
  }
  std::erase(words, "=");
}

}  // namespace

std::string Complete(const Syntax& program, std::vector<std::string> words) {
  if (words.empty()) {
    words.emplace_back();
  }
  SplitOffValue(words);
  const Syntax* command = &program;
  const auto typed = words.end() - 1;
  for (auto word = words.begin(); word != typed; ++word) {
    const auto inner = std::ranges::find(command->commands, *word, &Syntax::name);
    if (inner != command->commands.end()) {
      command = &*inner;
    } else if (const Option* option = FindValued(*command, *word)) {
      if (++word == typed) {
        return CompleteValue(*option, *typed);
      }
    } else if (RunsAProgram(*command) && (*word == "--" || !word->starts_with('-'))) {
      return *word == "--" && word + 1 == typed ? "programs" : "files";
    }
  }
  return CompleteWord(*command, *typed);
}

}  // namespace skerry::cli
