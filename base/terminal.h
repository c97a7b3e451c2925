// The user's terminal: whether there is one, and Ctrl-C.
#pragma once

#include <cstdio>
#include <optional>
#include <string_view>

#include "base/files.h"

namespace clrepro {

bool is_terminal(std::FILE* stream);
/// In columns; zero if not known.
unsigned terminal_width(std::FILE* stream);

/// Nothing if there is no terminal to ask on.
std::optional<bool> ask_yes_or_no(std::string_view question);

/// While it lives, standard output leads to standard error, for child processes too.
class DivertedOutput {
 public:
  DivertedOutput();
  DivertedOutput(const DivertedOutput&) = delete;
  DivertedOutput& operator=(const DivertedOutput&) = delete;
  ~DivertedOutput();

 private:
  Descriptor saved_;
};

/// From now on Ctrl-C, a request to end, a lost terminal and a closed output only set the flag below.
void catch_interrupts();
/// Whether one of them has come. Any thread may ask.
bool interrupted();
/// Why work that only an interruption or a time limit can end was cut short, as a clause.
inline const char* why_cut_short() {
  return interrupted() ? "clrepro was interrupted" : "the time limit was reached";
}
/// From now on writing to a closed output only fails, and is no interruption.
void tolerate_closed_output();
/// Whether this exit code, as a shell gives it, is that of a program that was interrupted.
bool means_interrupted(int exit_code);

}  // namespace clrepro
