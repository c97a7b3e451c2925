#include "model/gaps.h"

#include <algorithm>
#include <string>

#include "model/state.h"

namespace clrepro {

bool has_binary_gap(const Metadata& metadata) {
  return std::ranges::any_of(metadata.gaps,
                             [](const std::string& gap) { return gap.find(binary_gap) != gap.npos; });
}

bool may_gain_source(const Metadata& metadata) {
  return std::ranges::any_of(metadata.gaps,
                             [](const std::string& gap) { return gap.ends_with(binary_gap_advice); });
}

bool recording_was_lost(const Metadata& metadata) {
  return std::ranges::any_of(metadata.gaps,
                             [](const std::string& gap) { return gap.find(lost_recording_gap) != gap.npos; });
}

void drop_stale_gaps(Trace& trace) {
  bool lacks_source = false;
  for_each_call(trace, [&](std::size_t, const Call& call) {
    lacks_source |= call.meaning() == Meaning::load_binary && call.find(Role::binary_origin).items().empty();
  });
  if (!lacks_source)
    std::erase_if(trace.metadata.gaps,
                  [](const std::string& gap) { return gap.find(binary_gap) != gap.npos; });
}

}  // namespace clrepro
