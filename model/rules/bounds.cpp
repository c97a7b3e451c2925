// A transfer and a sub-buffer must lie inside their buffer.
#include <fmt/core.h>

#include "format/text.h"
#include "model/api.h"
#include "model/rules/rule.h"

namespace clrepro::rules {
namespace {

void check_end(Scan& scan, const Call& call, const Memory* memory, std::uint64_t end) {
  if (!memory || memory->image || memory->size == 0 || end <= memory->size) return;
  scan.report(call,
              {FindingKind::outside_buffer,
               fmt::format("reaches past the end of a buffer of {}", counted(memory->size, "byte", "bytes")),
               Proof::proven},
              call.row().is_command() ? Harm::anything : Harm::nothing);
}

void check_bounds(Scan& scan, const Call& call) {
  for (const MemoryUse& use : scan.uses)
    check_end(scan, call, scan.state.memory(use.object), use.extent.span());
  if (call.meaning() != Meaning::make_sub_buffer) return;
  const MemoryShape part = api_of(call).shape_of(call);
  check_end(scan, call, scan.state.memory(part.parent), part.offset + part.size);
}

}  // namespace

std::unique_ptr<Rule> bounds() { return for_each_call(check_bounds); }

}  // namespace clrepro::rules
