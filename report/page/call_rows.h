// The steps of a trace, as the page's list and timeline take them.
#pragma once

#include <string>
#include <vector>

#include "format/json.h"
#include "format/trace.h"

namespace clrepro {

struct PageCalls {
  /// JSON. Each row is [call number, thread, queue, mark, text], and then an object if there is more to say.
  /// A step that is no call has the mark -1.
  std::string rows;
  std::vector<std::string> declarations;  ///< of kernels' parameters, which the rows name by index
};
PageCalls page_calls(const Trace& trace);

/// With no '<', so that it cannot end the element that holds it.
std::string embedded_json(const Json& json);

}  // namespace clrepro
