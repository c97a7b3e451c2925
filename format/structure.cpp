#include "format/structure.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/files.h"
#include "format/limits.h"

namespace clrepro {
namespace {

bool is_data(const Value& value) { return value.is<Bytes>() || value.is<Blob>(); }
bool is_absent(const Value& value) { return value.is<Null>() || value.is<Invalid>(); }

template <class... Sorts>
bool is_list_of(const Value& value) {
  return value.is<List>() && std::ranges::all_of(value.items(), [](const Value& item) {
           return is_absent(item) || (item.is<Sorts>() || ...);
         });
}

std::uint64_t total_size(const Value& value) {
  std::uint64_t size = 0;
  for_each_value(value, [&](const Value& part) { size += part.data_size(); });
  return size;
}

bool fits(const Call& call, const Param& param, const Value& value) {
  if (param.kind == Kind::number) return value.is<Number>();
  if (is_absent(value)) return true;
  const std::uint64_t count = param.count >= 0 ? call.args[param.count].number() : param.fixed_count;
  switch (param.kind) {
    case Kind::handle:
    case Kind::makes:
      return value.is<Handle>();
    case Kind::handles:
      return is_list_of<Handle>(value);
    case Kind::makes_many:
      return value.is<Out>() || is_list_of<Handle>(value);
    case Kind::numbers:
    case Kind::lengths:
      return is_list_of<Number>(value) && (param.count >= 0 || value.items().size() == count);
    case Kind::properties:
      return is_list_of<Number, Handle>(value);
    case Kind::image_desc:
      return is_list_of<Number, Handle>(value) &&
             value.items().size() == static_cast<std::size_t>(ImageField::memory) + 1;
    case Kind::text:
      return value.is<Bytes>();
    case Kind::texts:
    case Kind::values:
      return is_list_of<Bytes>(value);
    case Kind::sources:
      return is_list_of<Bytes, Blob>(value) && total_size(value) <= max_whole_size;
    case Kind::bytes:
      return is_data(value) && value.data_size() <= std::min(count, max_whole_size);
    case Kind::argument:
      return value.is<Handle>() || (is_data(value) && value.data_size() <= max_whole_size);
    case Kind::host: {
      const auto* host = value.get<Host>();
      return host && (param.reach != HostReach::linear || (*host)->extent.span() == 0 ||
                      (*host)->extent.span() == count);
    }
    case Kind::pointers:
      return is_list_of<Host, Number>(value);
    case Kind::out:
      return value.is<Out>() || value.is<Bytes>();
    case Kind::callback:
      return value.is<Callback>();
    case Kind::attached:
      return value.is<List>() && total_size(value) <= max_whole_size;
    default:
      return value.is<Out>();
  }
}

}  // namespace

void check_structure(const Step& step, const ChunkStore& store) {
  if (const auto* call = std::get_if<Call>(&step)) {
    const Function& row = call->row();
    for (std::size_t i = 0; i < row.params.size(); ++i)
      if (!fits(*call, row.params[i], call->args.at(i)))
        throw Error(fmt::format("{} has a malformed {}", row.name, row.params[i].name));
    const Value& result = call->result;
    if (!result.is<Null>() && (row.returns != Returns::object || !(result.is<Handle>() || result.is<Host>())))
      throw Error(fmt::format("{} has a malformed result", row.name));
  }
  if (const auto* read = std::get_if<Readback>(&step); read && !read->kept) return;
  for_each_value(step, [&](const Value& value) {
    if (const auto* blob = value.get<Blob>(); blob && !store.has(*blob))
      throw Error("a step's data is missing");
  });
}

}  // namespace clrepro
