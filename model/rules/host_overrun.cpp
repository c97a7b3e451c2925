// A transfer must fit the host's allocation. The layer notes the size of one that is too small.
#include <fmt/core.h>

#include "format/text.h"
#include "model/rules/rule.h"

namespace clrepro::rules {
namespace {

void check_room(Scan& scan, const Call& call) {
  for (std::size_t i = 0; i < call.row().arity; ++i) {
    const auto* host = call.args[i].get<Host>();
    if (!host || (*host)->room == 0 || (*host)->room >= (*host)->extent.span()) continue;
    const bool fills = call.row().params[i].access == Access::writes;
    scan.report(call,
                {FindingKind::host_overrun,
                 fmt::format("{} {} bytes {} a host allocation of about {}", fills ? "writes" : "reads",
                             with_commas((*host)->extent.span()), fills ? "into" : "from",
                             with_commas((*host)->room)),
                 Proof::proven},
                fills ? Harm::anything : Harm::results);
  }
}

}  // namespace

std::unique_ptr<Rule> host_overrun() { return for_each_call(check_room); }

}  // namespace clrepro::rules
