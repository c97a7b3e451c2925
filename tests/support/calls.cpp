#include "tests/support/calls.h"

#include <algorithm>

namespace clrepro::test {

Call make_call(FunctionId function, NamedValues args, ObjectId made) {
  Call call = blank_call(function, made);
  const auto params = call.row().params;
  for (const auto& [name, value] : args)
    call.args.at(std::ranges::find(params, name, &Param::name) - params.begin()) = value;
  return call;
}

}  // namespace clrepro::test
