// What the passes over sizes and data have in common.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "model/draft.h"
#include "model/memory.h"

namespace clrepro {

/// Smaller numbers to try in place of `value`, the boldest first; none is below `least`.
std::vector<std::uint64_t> ladder(std::uint64_t value, std::uint64_t least);

/// The number in a kernel argument of up to eight bytes.
std::optional<std::uint64_t> scalar_argument(const Call& call);
/// Does nothing if the argument is smaller already. The same goes for the two functions below.
void lower_scalar_argument(Call& call, std::uint64_t value);

/// Lowers one dimension of a launch, and the work-group with it where it would not fit.
void lower_global_size(Call& call, std::size_t dimension, std::uint64_t size);

/// Keeps `size` bytes of the buffer made at `position`, from `from` on, and trims the transfers that touch
/// it.
void shrink_buffer(Draft& draft, const Trace& base, std::size_t position, std::uint64_t size,
                   std::uint64_t from = 0);

/// Null for a step that brings no data from the host.
const HostRange* input_of(const Step& step);
void set_input(Step& step, HostRange range);

}  // namespace clrepro
