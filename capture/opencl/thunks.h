// The functions that are given out in place of a driver's. Each leads to `intercept` with one route.
#pragma once

#include "capture/opencl/route.h"

namespace clrepro::layer {

/// Enough for six drivers' tables and their extensions.
inline constexpr std::size_t most_routes = 1024;
extern std::array<Route, most_routes> routes;

void* thunk_of(std::size_t route);

}  // namespace clrepro::layer
