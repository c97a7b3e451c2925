// Decides in which C function each step stands, and what waits for what. Steps keep their recorded order on
// one thread, except that calls made in callbacks are made there again, and that calls which overlapped can
// be given threads and released together.
#pragma once

#include "report/export/opencl/c_file.h"
#include "report/export/opencl/lookahead.h"

namespace clrepro::c {

/// Steps in one C function, beyond which compilers grow slow.
inline constexpr std::size_t longest_function = 1000;

/// Writes every step, and returns what `main` does after the file's prologue.
Body write_steps(CFile& file, const Lookahead& lookahead, bool threads);

}  // namespace clrepro::c
