#include "format/call.h"

#include <stdexcept>

namespace clrepro {
namespace {

const Value& at(const Call& call, std::optional<std::size_t> position) {
  static const Value null;
  return position && *position < call.args.size() ? call.args[*position] : null;
}

}  // namespace

Host::Host(HostRange range) : range_(std::make_shared<const HostRange>(std::move(range))) {}
bool Host::operator==(const Host& other) const { return *range_ == *other.range_; }

const Value& Call::arg(std::string_view name) const { return at(*this, row().find(name)); }
const Value& Call::arg(Role role) const { return at(*this, row().find(role)); }

const Value& Call::arg(Kind kind) const { return at(*this, row().find(kind)); }

Value& Call::edit(std::string_view name) {
  const auto position = row().find(name);
  if (!position) throw std::logic_error(std::string(row().name) + " has no parameter " + std::string(name));
  return args.at(*position);
}

bool Call::blocks() const { return row().trait == Trait::wait || arg(Role::blocking).number() != 0; }

ThreadId thread_of(const Step& step) {
  return std::visit([](const auto& alternative) { return alternative.thread; }, step);
}

Call make_call(FunctionId function, std::initializer_list<std::pair<std::string_view, Value>> args,
               ObjectId made) {
  Call call{.function = function, .status = 0};
  for (const Param& param : call.row().params)
    call.args.push_back(param.kind == Kind::number       ? Value(Number{})
                        : param.kind == Kind::status_out ? Value(Out{})
                                                         : Value());
  for (const auto& [name, value] : args) call.edit(name) = value;
  if (made != ObjectId{}) call.result = Handle{made};
  return call;
}

}  // namespace clrepro
