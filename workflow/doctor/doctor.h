// Tries recording and replaying for real, and names the fix for what fails.
#pragma once

#include <string>
#include <vector>

#include "format/trace.h"
#include "workflow/doctor/installing.h"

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
/// `use` says what is lost without the program.
Checkup check_program(const char* name, const std::optional<std::filesystem::path>& found,
                      std::string_view use, const Packages& packages);

}  // namespace clrepro
