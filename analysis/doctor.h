// Tries recording and replaying for real, and names the fix for what fails.
#pragma once

#include <string>
#include <vector>

#include "format/trace.h"

namespace clrepro {

struct Checkup {
  std::string name;
  bool passed = false;
  bool needed = true;
  std::string text;  ///< what was found, or the fix
};

std::vector<Checkup> check_machine();

/// What only this operating system has or needs.
std::vector<Checkup> check_system();
/// The likely cause, and its fix, when a recording on this system lacks the calls.
std::string why_layer_stays_out();
/// `use` says what is lost without the program.
Checkup check_program(const char* name, const std::optional<std::filesystem::path>& found,
                      std::string_view use);

/// The smallest trace that makes a context on `device`, and a buffer in it.
Trace probe_trace(const Device& device);
/// Whether a recording of its replay got as far as the buffer.
bool holds_probe(const Trace& recording);

namespace cuda {
/// The smallest trace that makes a context, and a call that is recorded.
Trace probe_trace();
}  // namespace cuda

}  // namespace clrepro
