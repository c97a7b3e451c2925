// The part of terminal.h that asks the user.
#include <fmt/core.h>

#include <iostream>

#include "base/terminal.h"

namespace clrepro {

std::optional<bool> ask_yes_or_no(std::string_view question) {
  if (!is_terminal(stdin) || !is_terminal(stderr)) return std::nullopt;
  fmt::print(stderr, "{} [y/N] ", question);
  std::string answer;
  std::getline(std::cin, answer);
  return answer.starts_with('y') || answer.starts_with('Y');
}

}  // namespace clrepro
