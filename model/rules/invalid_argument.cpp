// A call needs real objects, and pointers to as much memory as it says.
#include <fmt/core.h>

#include "model/rules/rule.h"

namespace clrepro::rules {
namespace {

/// The recorder marks as invalid whatever it could not follow, and so does not say why.
std::string invalid_text(const Function& row, const Param& param, const Value& value) {
  const bool holds_handles = param.kind == Kind::properties || param.kind == Kind::image_desc;
  if (holds_handles && value.is<List>())
    return fmt::format("is given a `{}` that holds a handle of no OpenCL object", param.name);
  if (param.kind == Kind::host && param.reach == HostReach::address)
    return fmt::format("is given a `{}` that lies in no mapping or shared allocation", param.name);
  if (param.kind == Kind::host && (param.reach != HostReach::linear || row.has(Role::memory)))
    return fmt::format(
        "is given sizes or pitches that do not fit the memory object, or a `{}` that points to less memory "
        "than they need",
        param.name);
  return param.type == ObjectType::none
             ? fmt::format("is given a `{}` that points to less memory than the call needs", param.name)
             : fmt::format("is given a `{}` that is no OpenCL object", param.name);
}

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
        invalid ? invalid_text(row, param, call.args[i]) : fmt::format("is given NULL for {}", param.name);
    scan.report(call, {FindingKind::invalid_argument, text, Proof::proven}, Harm::nothing);
  }
}

}  // namespace

std::unique_ptr<Rule> invalid_argument() { return for_each_call(check_values); }

}  // namespace clrepro::rules
