// The one definition of "the same failure".
#pragma once

#include "format/failure.h"
#include "replay/run.h"

namespace clrepro {

/// How much of a failure must come back, from most to least. Each asks for the kind, and for no field that
/// the wanted signature leaves empty.
enum class Strictness {
  /// As `exact`, and a refusal must be that of the wanted call: it is easy to provoke an error code in
  /// another
  /// call by breaking its arguments.
  exact_call,
  exact,     ///< the whole signature, which holds for one build of a driver
  portable,  ///< its portable part, which holds on any driver
  /// That, without the call and the status in which a kernel's failure shows: a smaller trace has others.
  smaller_trace,
  /// The signal, kernel, message and library of a crash in a program whose calls nobody follows.
  standalone_program,
};

bool same_failure(const Outcome& wanted, const Outcome& seen, Strictness strictness);

/// `exact` on the recorded driver, `portable` on another. A recording without a verdict matches nothing.
bool same_as_recorded(const Metadata& recorded, const Run& seen);

}  // namespace clrepro
