// Calls made by hand, for tests that run no driver. A name that the function lacks throws.
#pragma once

#include <initializer_list>
#include <string_view>

#include "format/call.h"

namespace clrepro::test {

using NamedValues = std::initializer_list<std::pair<std::string_view, Value>>;

/// A successful call. The arguments that are not named are as in `blank_call`.
Call make_call(FunctionId function, NamedValues args, ObjectId made = {});

}  // namespace clrepro::test
