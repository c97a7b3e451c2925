// Zeroes parts of the data that has to stay, so that the values which matter stand out.
#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include "minimizer/pass.h"
#include "minimizer/shrinking.h"

namespace clrepro::passes {

Proposal zeros(const PassInput& input) {
  // Each level cuts finer, and stops where too many pieces matter.
  constexpr std::size_t most_pieces = 32;
  constexpr std::uint64_t finest = 4;
  Edits edits;
  bool deeper = false;
  for (std::size_t position = 0; position < input.trace.steps.size(); ++position) {
    const HostRange* given = input_of(*input.trace.steps[position]);
    if (!given || given->contents.data_size() > (std::uint64_t{64} << 20)) continue;
    const std::string data = input.trace.store->read(given->contents);
    const std::uint64_t coarser = std::bit_ceil(data.size()) >> std::min(2 * input.level, 63U);
    if (coarser <= finest) continue;
    const std::uint64_t step = std::max(finest, coarser / 4);
    std::vector<std::size_t> pieces;
    for (std::size_t from = 0; from < data.size(); from += step)
      if (std::string_view(data).substr(from, step).find_first_not_of('\0') != std::string_view::npos)
        pieces.push_back(from);
    if (pieces.size() > most_pieces) continue;
    deeper = true;
    if (pieces.size() < 2) continue;
    for (const std::size_t from : pieces)
      edits.add(
          [=](Draft& draft) {
            HostRange range = *input_of(draft.edit_step(position));
            std::string bytes = draft.store().read(range.contents);
            std::fill_n(&bytes[from], std::min(step, bytes.size() - from), '\0');
            range.contents = draft.store().put(bytes);
            set_input(draft.edit_step(position), std::move(range));
          },
          fmt::format("{} {} {}", static_cast<std::uint64_t>(given->block), from, step));
  }
  return edits.propose(Grouping::halves, deeper);
}

}  // namespace clrepro::passes
