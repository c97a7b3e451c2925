// Rewrites a program so that each access to an array or an image is tested before it is made. Every kernel
// gets the log buffer as its last parameter, and every other function the work-item's state and the regions
// of its pointers.
#pragma once

#include "replay/opencl/accesses/data_flow.h"
#include "replay/opencl/accesses/log.h"

namespace clrepro::opencl {

/// An expression that is tested.
struct Site {
  std::size_t offset = 0;  ///< in the text
  DataFlow::Key key = 0;
  bool reads = false;
  bool writes = false;
  std::string function = {};  ///< the built-in one that makes the access
  ElementType type = {};
  // What goes into them directly.
  std::vector<DataFlow::Key> address = {};
  std::vector<DataFlow::Key> value = {};
};

struct InstrumentedKernel {
  std::vector<access_log::ParameterSort> sorts;
  std::vector<std::string> names;
};

struct Instrumented {
  std::string text;
  std::vector<Site> sites;
  std::vector<std::string> array_names;
  std::map<std::string, InstrumentedKernel> kernels;
  DataFlow flow;
  std::string
      unknown_function;  ///< a built-in one that is given a pointer, and whose accesses are not tested
};

/// `text` has no macros but the language's constants, and `tree` is clang's syntax tree of it. Throws Error
/// with the reason for a program that cannot be rewritten.
Instrumented with_tested_accesses(const std::string& text, const Json& tree);

}  // namespace clrepro::opencl
