// What the passes over sizes and data have in common.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "model/api.h"
#include "model/editing/draft.h"
#include "model/editing/repetition.h"
#include "model/state/state.h"

namespace clrepro {

/// Smaller numbers to try in place of `value`, the boldest first; none is below `least`.
std::vector<std::uint64_t> ladder(std::uint64_t value, std::uint64_t least);

/// The number in a kernel argument of up to eight bytes.
std::optional<std::uint64_t> scalar_argument(const Call& call);
/// Nothing for more than eight bytes, or none.
std::optional<std::uint64_t> integer_in(std::string_view bytes);
/// Does nothing if the argument is smaller already. The same goes for a launch and for memory, below.
void lower_scalar_argument(Call& call, std::uint64_t value);

/// Lowers one dimension of a launch, and the work-group with it where it would not fit.
void lower_global_size(Call& call, std::size_t dimension, std::uint64_t size);

/// The buffer, sub-buffer or allocation that the call makes; null for any other call.
const Memory* linear_memory(const State& state, const Call& creation);
/// Any smaller, and a pointer into it would lead outside.
inline std::uint64_t least_size(const Memory& memory) { return memory.pointed_at + 1; }

struct KeptBytes {
  std::uint64_t from = 0;  ///< of its initial data
  std::uint64_t size = 0;
};
/// Cuts down the linear memory that is made at each of these positions, and trims the transfers that touch
/// it.
void shrink_memory(Draft& draft, const Trace& base, const std::map<std::size_t, KeptBytes>& cuts);

/// The few that hold the most steps.
std::vector<Repetition> longest_repetitions(const Trace& trace);

/// Null for a step that brings no data from the host.
const HostRange* input_of(const Step& step);
void set_input(Step& step, HostRange range);

/// Makes the data that the host supplies in this step all zeros.
void zero_input(Draft& draft, std::size_t position, const HostRange& data);
/// The same for every step.
Trace with_zeros_for_input(const Trace& trace);

}  // namespace clrepro
