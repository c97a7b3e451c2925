// Compares two results of one launch, on equal inputs, as numbers of its arguments' types.
#pragma once

#include "model/state/kernel_arguments.h"

namespace clrepro {

struct ResultDifference {
  KernelArgument argument;
  std::uint64_t element =
      0;  ///< the first that differs by more than rounding, or else the one that differs most
  std::uint64_t count = 0;  ///< of all that differ
  std::string value;        ///< of that element in the first result
  std::string other_value;
  bool is_rounding = false;
};

/// Nothing if the argument's bytes are equal. Bytes of no known type count as floats if they all look like
/// floats, since rounding must not be taken for a wrong result.
std::optional<ResultDifference> difference_in(KernelArgument argument, std::string_view bytes,
                                              std::string_view other);

/// "element [2, 9] of argument 1 (float32, 4 x 100)".
std::string element_text(const ResultDifference& difference);

/// With the launch, the argument and the element of that difference.
Outcome outcome_of(const ResultDifference& difference, OutcomeKind kind, const Call& launch,
                   std::string_view kernel);

}  // namespace clrepro
