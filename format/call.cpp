#include "format/call.h"

namespace clrepro {
Host::Host(HostRange range) : range_(std::make_shared<const HostRange>(std::move(range))) {}
bool Host::operator==(const Host& other) const { return *range_ == *other.range_; }

std::vector<ObjectId> ids_of(const Value& list) {
  std::vector<ObjectId> ids;
  ids.reserve(list.items().size());
  for (const Value& item : list.items()) ids.push_back(item.id());
  return ids;
}

ObjectId first_id(const Value& value) {
  return value.items().empty() ? value.id() : value.items().front().id();
}

Triple triple_of(const Value& list) {
  Triple numbers{};
  for (std::size_t i = 0; i < std::min(numbers.size(), list.items().size()); ++i)
    numbers[i] = list.items()[i].number();
  return numbers;
}

Value list_of(std::span<const std::uint64_t> numbers) {
  List list;
  for (const std::uint64_t number : numbers) list.emplace_back(Number{number});
  return list;
}

void Call::replace_list(Role role, List items) {
  const auto position = row().find(role);
  if (!position) return;
  args.at(row().params[*position].count) = Number{items.size()};
  args.at(*position) = items.empty() ? Value() : Value(std::move(items));
}

void Call::replace(Role role, Value value) {
  if (const auto position = row().find(role)) args.at(*position) = std::move(value);
}

bool Call::blocks() const { return row().trait == Trait::wait || find(Role::blocking).number() != 0; }

ThreadId thread_of(const Step& step) {
  return std::visit([](const auto& alternative) { return alternative.thread; }, step);
}

Call blank_call(ApiName api, Meaning meaning, ObjectId made) {
  return blank_call(std::ranges::find(functions(api), meaning, &Function::meaning)->id, made);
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

}  // namespace clrepro
