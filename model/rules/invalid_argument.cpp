// A call needs real objects, and pointers to as much memory as it says.
#include <fmt/core.h>

#include "model/rules/rule.h"

namespace clrepro::rules {
namespace {

void check_values(Scan& scan, const Call& call) {
  if (!scan.fails_in(call) || scan.outcome().site == Site::application) return;
  const Function& row = call.row();
  for (std::size_t i = 0; i < row.arity; ++i) {
    const Param& param = row.params[i];
    bool invalid = false;
    for_each_value(call.args[i], [&](const Value& part) { invalid |= part.is<Invalid>(); });
    const bool required = row.is_command() && (param.kind == Kind::handle || param.kind == Kind::host);
    if (!invalid && !(required && call.args[i].is<Null>())) continue;
    const std::string text =
        !invalid ? fmt::format("is given NULL for {}", param.name)
        : param.type == ObjectType::none
            ? fmt::format("is given a `{}` that points to less memory than the call needs", param.name)
            : fmt::format("is given a `{}` that is no OpenCL object", param.name);
    scan.report(call, {FindingKind::invalid_argument, text, Proof::proven}, Harm::nothing);
  }
}

}  // namespace

std::unique_ptr<Rule> invalid_argument() { return for_each_call(check_values); }

}  // namespace clrepro::rules
