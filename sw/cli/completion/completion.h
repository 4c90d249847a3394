#pragma once

#include <string>
#include <vector>

namespace skerry::cli {

// A command, as the parser has it.
struct Syntax {
  struct Option {
    std::string name;  // With its dashes. An argument has none.
    bool takes_value = false;
    std::string placeholder;  // Bars in it, as in "a|b", part the only values that there are.
  };

  std::string name;
  std::vector<Option> options{};
  std::vector<Syntax> commands{};
};

// What the shells' scripts get from `skerry --complete WORDS`, whose last is the one being typed:
// a line "files", "programs" or "words", and behind "words" one for each that fits.
std::string Complete(const Syntax& program, std::vector<std::string> words);

}  // namespace skerry::cli
