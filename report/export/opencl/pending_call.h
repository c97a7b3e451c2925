// A call on its way to becoming a statement. The irregular calls fill in some of its arguments, and the rest
// follow from their kinds.
#pragma once

#include <string>
#include <vector>

#include "format/call.h"

namespace clrepro::c {

struct PendingCall {
  explicit PendingCall(Call recorded) : call(std::move(recorded)), args(call.row().arity) {}

  /// These do nothing, and give nothing, where the function has no such parameter.
  template <class Key>
  void set(Key key, std::string text) {
    if (const auto position = call.row().find(key)) args[*position] = std::move(text);
  }
  std::string text(Role role) const {
    const auto position = call.row().find(role);
    return position ? args[*position] : "";
  }

  Call call;
  std::string callee;              ///< empty for the function's own name
  std::vector<std::string> args;   ///< empty ones are still to be written
  std::vector<std::string> after;  ///< statements that follow the check
};

}  // namespace clrepro::c
