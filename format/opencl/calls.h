// Makes and reads calls of one known OpenCL function, by the names of its parameters. A name that its row
// lacks does not compile.
#pragma once

#include "format/call.h"
#include "format/opencl/position.h"

namespace clrepro::opencl {

template <FunctionId function>
struct NamedValue {
  Position<function> position;
  Value value;
};

/// A successful call with the given arguments. The others are as in `blank_call`.
template <FunctionId function>
Call make_call(std::initializer_list<NamedValue<function>> args, ObjectId made = {}) {
  Call call = blank_call(function, made);
  for (const auto& [position, value] : args) call.args[position] = value;
  return call;
}

/// The call must be one of that function.
template <FunctionId function>
const Value& arg(const Call& call, Position<function> position) {
  return call.args.at(position);
}

}  // namespace clrepro::opencl
