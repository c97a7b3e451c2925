// The rules of the API that a trace breaks, as far as its calls alone can tell.
#pragma once

#include <cstddef>
#include <map>

#include "format/trace.h"

namespace clrepro {

enum class Flaw {
  unset_event,      ///< the host waits for a user event that nobody sets
  unknown_object,   ///< no earlier call made it
  released_object,  ///< a call or a launch's argument names it after its last release
  unset_argument,   ///< a launch has a later argument but not this one
  unbuilt_program,
  outside_buffer,  ///< a transfer or a sub-buffer reaches past the end
  still_mapped,    ///< a kernel is given memory that the host has mapped
};

/// Each kind of flaw, with the position of the first step that has it.
std::map<Flaw, std::size_t> find_flaws(const Trace& trace);

}  // namespace clrepro
