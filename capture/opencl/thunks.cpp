#include "capture/opencl/thunks.h"

#include <bit>

#include "capture/layer/thunks.h"
#include "capture/opencl/interception.h"

namespace clrepro::layer {

std::array<Route, most_routes> routes;

#ifdef __i386__
// A 32-bit function takes its own arguments off the stack. How many there are is known only when the route
// is, so the common part gets their size back in edx, beside the result.
extern "C" {
extern char clrepro_thunks[];

[[gnu::used]] std::uint64_t clrepro_follow_route(std::uint32_t position, const std::uint32_t* stack) {
  const Route& route = routes[position];
  const unsigned wide = route.row ? route.row->wide.values : 0;
  Words words{};
  for (std::size_t i = 0; i < words.size(); ++i) {
    words[i] = *stack++;
    if ((wide >> i & 1) != 0) words[i] |= Word{*stack++} << 32;
  }
  const auto result = static_cast<std::uint32_t>(intercept(route, words));
  // A call without a row always reaches the driver.
  const std::uint64_t size =
      route.row ? 4 * (route.row->arity - (route.early ? 1 : 0) + std::popcount(wide)) : route.popped;
  return size << 32 | result;
}
}

static_assert(most_routes == 1024);
asm(R"(.text
       .p2align 4
       _clrepro_thunks:
       .set position, 0
       .rept 1024
         .p2align 4
         mov $position, %eax
         jmp 1f
         .set position, position + 1
       .endr
       1: push %ebp
       mov %esp, %ebp
       lea 8(%ebp), %ecx
       push %ecx
       push %eax
       call _clrepro_follow_route
       leave
       pop %ecx
       add %edx, %esp
       jmp *%ecx)");

void* thunk_of(std::size_t route) { return clrepro_thunks + 16 * route; }
#else
static Word follow_route(std::size_t position, const Words& words) {
  return intercept(routes[position], words);
}

void* thunk_of(std::size_t route) {
  static const auto thunks = Thunks<most_routes, follow_route>::all();
  return thunks[route];
}
#endif

}  // namespace clrepro::layer
