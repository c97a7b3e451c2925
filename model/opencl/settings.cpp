#include "model/opencl/settings.h"

#include "format/opencl/opencl.h"

namespace clrepro::opencl {

std::optional<std::uint64_t> property_in(const Value& list, std::uint64_t key) {
  const auto items = list.items();
  for (std::size_t i = 0; i + 1 < items.size(); i += 2)
    if (items[i].number() == key) return items[i + 1].number();
  return std::nullopt;
}

std::uint64_t queue_flags(const Call& creation) {
  return property_in(creation.find(Role::properties), CL_QUEUE_PROPERTIES)
      .value_or(creation.find(Role::flags).number());
}

}  // namespace clrepro::opencl
