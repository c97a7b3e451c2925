// What the audit library and the layer share: a stand-in for one function of the driver.
#pragma once

#include <atomic>

#include "format/api/invoke.h"

namespace clrepro::cuda_layer {

struct Hook;

struct Route {
  const char* name =
      nullptr;  ///< as it was asked for: "cuMemcpy_ptds" as a symbol, "cuMemcpy" from cuGetProcAddress
  void* function = nullptr;
  int version = 0;                          ///< that cuGetProcAddress was asked for; zero for a symbol
  bool per_thread = false;                  ///< its default stream is the calling thread's
  std::atomic<const Hook*> hook = nullptr;  ///< the layer finds it at the first call
};

/// The function to give out in place of the driver's; that one itself when all stand-ins are taken.
using StandIn = void*(const char* name, void* function, int version, bool per_thread);

/// The layer's one exported function.
using Intercept = Word(Route& route, const Words& words, StandIn* stand_in);

}  // namespace clrepro::cuda_layer
