#include "monitor/call_site.h"

#include <algorithm>
#include <array>

#include "format/limits.h"
#include "format/quirks.h"
#include "monitor/verdict.h"

namespace clrepro {
namespace {

bool is_layer(const Frame& frame) {
  return frame.module.starts_with("libclrepro") || frame.module.starts_with("clrepro-layer");
}

/// Its lines say nothing of the script that it runs, and nor do those further up.
bool is_interpreter(const Frame& frame) {
  constexpr std::array names = {"python", "libpython", "libffi", "_ctypes", "_cffi"};
  return std::ranges::any_of(names, [&](const char* name) { return frame.module.starts_with(name); });
}

}  // namespace

CallSite application_lines(std::span<const Frame> frames) {
  CallSite site;
  // Beyond the layer's next frame lies the driver, which has called back.
  for (const Frame& frame : std::span(std::ranges::find_if_not(frames, is_layer), frames.end())) {
    if (is_interpreter(frame) || is_layer(frame)) break;
    if (is_runtime(frame) || is_way_in(frame) || begins_with_quirk(QuirkKind::driver_module, frame.module))
      continue;
    site.insert(site.end(), frame.lines.begin(), frame.lines.end());
  }
  // nvcc launches a kernel through a stub, and calls that from a function which has the kernel's own line.
  const auto is_stub = [](const Caller& caller) { return caller.function.starts_with("__device_stub__"); };
  if (const auto stub = std::ranges::find_if(site, is_stub); site.end() - stub > 2) {
    const auto wrapper = std::find_if(stub + 1, site.end() - 1, [](const Caller& caller) {
      return !caller.function.starts_with("__wrapper__");
    });
    site.erase(site.begin(), wrapper + 1);
  }
  site.resize(std::min<std::size_t>(site.size(), max_site_lines));
  return site;
}

CallSite lines_behind_call(const Stack& stack) {
  return application_lines({std::ranges::find_if(stack.frames, is_layer), stack.frames.end()});
}

}  // namespace clrepro
