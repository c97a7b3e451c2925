// Stand-ins for a driver's functions. Each one leads through the recording to one function of one driver.
#pragma once

#include <string>

#include "format/api/invoke.h"
#include "format/opencl/opencl.h"

namespace clrepro::layer {

struct Route {
  void* function = nullptr;
  const cl_icd_dispatch* cl = nullptr;  ///< the same driver's table, for the layer's own questions
  const Function* row = nullptr;        ///< null for a function that the API table lacks
  const char* name = nullptr;           ///< of such a function
  bool early = false;                   ///< it lacks the row's late additions

  /// What the function takes off a 32-bit stack, as its last call showed.
  mutable std::uint32_t popped = 0;

  /// With the words as the application gave them.
  Word pass_on(const Words& words) const {
    return invoke(function, words, row ? row->wide.values : 0, &popped);
  }
  /// With a word for each of the row's parameters.
  Word forward(const Words& words) const {
    return pass_on(early ? without_late_additions(*row, words) : words);
  }
};

/// The stand-in to give out in place of `route.function`; that function itself when all are taken.
void* stand_in(const Route& route);

/// Puts stand-ins for the functions of `below` into `table`, as far as OpenCL `version` (as in 120) goes.
/// `below` must stay.
void install_stand_ins(cl_icd_dispatch& table, const cl_icd_dispatch& below, int version);

/// Gives the application a stand-in for an extension function that it has looked up.
void* stand_in_for_extension(const cl_icd_dispatch& cl, cl_platform_id platform, std::string_view name,
                             void* function);

}  // namespace clrepro::layer
