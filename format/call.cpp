#include "format/call.h"

#include <stdexcept>

namespace clrepro {
Host::Host(HostRange range) : range_(std::make_shared<const HostRange>(std::move(range))) {}
bool Host::operator==(const Host& other) const { return *range_ == *other.range_; }

const Value& Call::at(std::optional<std::size_t> position) const {
  static const Value null;
  return position && *position < args.size() ? args[*position] : null;
}

void Call::replace(Role role, Value value) {
  if (const auto position = row().find(role)) args.at(*position) = std::move(value);
}

const Value& Call::arg(std::string_view name) const { return at(row().find(name)); }
const Value& Call::arg(Role role) const { return find(role); }
const Value& Call::arg(Kind kind) const { return find(kind); }

Value& Call::edit(std::string_view name) {
  const auto position = row().find(name);
  if (!position) throw std::logic_error(std::string(row().name) + " has no parameter " + std::string(name));
  return args.at(*position);
}

bool Call::blocks() const { return row().trait == Trait::wait || arg(Role::blocking).number() != 0; }

ThreadId thread_of(const Step& step) {
  return std::visit([](const auto& alternative) { return alternative.thread; }, step);
}

Call blank_call(FunctionId function, ObjectId made) {
  Call call{.function = function, .status = 0};
  for (const Param& param : call.row().params)
    call.args.push_back(param.kind == Kind::number       ? Value(Number{})
                        : param.kind == Kind::status_out ? Value(Out{})
                                                         : Value());

  if (made != ObjectId{}) call.result = Handle{made};
  return call;
}

Call make_call(FunctionId function, std::initializer_list<std::pair<std::string_view, Value>> args,
               ObjectId made) {
  Call call = blank_call(function, made);
  for (const auto& [name, value] : args) call.edit(name) = value;
  return call;
}

}  // namespace clrepro
