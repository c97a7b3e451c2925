// A call on its way to becoming a statement. The irregular calls fill in some of its arguments, and the rest
// follow from their kinds.
#pragma once

#include <string>
#include <vector>

#include "format/call.h"

namespace clrepro::c {

struct Draft {
  explicit Draft(Call recorded) : call(std::move(recorded)), args(call.row().arity) {}

  /// The function must have the parameter.
  std::string& arg(std::string_view name) { return args.at(call.row().find(name).value()); }

  Call call;
  std::string callee;              ///< empty for the function's own name
  std::vector<std::string> args;   ///< empty ones are still to be written
  std::vector<std::string> after;  ///< statements that follow the check
};

}  // namespace clrepro::c
