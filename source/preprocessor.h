// Expands a program's macros, conditions and includes without a compiler, to read what its kernels declare
// and use. A driver's own macros are not known, so the result is good evidence but never something to build.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace clrepro::source {

/// `definitions` are as behind "#define". Each header is found by its name, beside its includer or at the
/// top.
std::string expand(std::string_view text, const std::vector<std::string>& definitions,
                   const std::map<std::string, std::string>& headers);

}  // namespace clrepro::source
