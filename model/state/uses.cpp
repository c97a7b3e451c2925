// The part of State that says which bytes a command may touch.

#include "model/api.h"
#include "model/state/state.h"

namespace clrepro {
namespace {

/// Stands for a place that no driver may accept.
constexpr Extent beyond_all = {.start = ~std::uint64_t{0} >> 1, .width = 1};

MemoryUse whole_use(ObjectId id, const Memory& memory, MemoryUse::Way way, std::uint32_t argument = 0) {
  return {.object = id,
          .extent = Extent::linear(memory.size),
          .reads = true,
          .writes = !memory.read_only,
          .way = way,
          .argument = argument};
}

/// What a pointer with this role does to the bytes behind it. The rows of command buffers leave that to the
/// meaning.
MemoryUse pointer_use(const Call& command, const Param& param, const HostRange& range) {
  MemoryUse use{.object = range.block, .extent = range.extent, .role = param.role};
  if (use.extent.span() == 0) use.extent = Extent::linear(command.find(Role::size).number());
  use.extent.start += range.offset;
  const Meaning meaning = command.meaning();
  use.reads = param.access == Access::reads || param.role == Role::source_pointer ||
              (meaning == Meaning::map && details_of(command).keeps_contents);
  use.writes = param.access == Access::writes || param.role == Role::destination_pointer ||
               meaning == Meaning::fill || (meaning == Meaning::unmap && !range.contents.is<Null>());
  return use;
}

}  // namespace

Placement placement_of(Role role) {
  using enum Role;
  if (role == source_memory) return {source_offset, source_origin, source_row_pitch, source_slice_pitch};
  if (role == destination_memory)
    return {destination_offset, destination_origin, destination_row_pitch, destination_slice_pitch};
  return {offset, origin, row_pitch, slice_pitch};
}

Extent State::extent_in(const Call& command, Role role, const Memory& memory) const {
  const Function& row = command.row();
  const Placement place = placement_of(role);
  const auto number = [&](Role wanted) { return command.find(wanted).number(); };
  if (row.has(Role::size)) {
    const Extent extent{.start = number(place.offset), .width = number(Role::size)};
    return extent.sound() ? extent : beyond_all;
  }
  if (!row.has(Role::region)) return Extent::linear(memory.size);

  Triple origin = triple_of(command.find(place.origin));
  Triple region = triple_of(command.find(Role::region));
  if (row.has(place.row_pitch))
    return rectangle_extent(origin, region, number(place.row_pitch), number(place.slice_pitch))
        .value_or(beyond_all);
  if (row.has(place.offset)) {
    // The buffer of a copy from or to an image.
    const Memory* other = this->memory(
        command.find(role == Role::source_memory ? Role::destination_memory : Role::source_memory).id());
    const std::uint64_t pixel = other && other->image ? other->image->pixel : 0;
    const Extent extent{.start = number(place.offset), .width = pixel * region[0] * region[1] * region[2]};
    return extent.sound() ? extent : beyond_all;
  }
  // An image in a buffer has that buffer's pitches.
  if (!memory.image || memory.parent != ObjectId{}) return Extent::linear(memory.size);
  const ImageShape& image = *memory.image;
  origin[0] *= image.pixel;
  region[0] *= image.pixel;
  const std::uint64_t row_pitch = image.region[0] * image.pixel;
  return rectangle_extent(origin, region, row_pitch, row_pitch * image.region[1]).value_or(beyond_all);
}

void State::add_kernel_uses(const Kernel& kernel, std::vector<MemoryUse>& uses) const {
  const auto add = [&](ObjectId id, MemoryUse::Way way, std::uint64_t index) {
    if (const Memory* given = memory(id))
      uses.push_back(whole_use(id, *given, way, static_cast<std::uint32_t>(index)));
  };
  for (const auto& [index, argument] : kernel.arguments) {
    add(argument.value.id(), MemoryUse::Way::argument, index);
    for (const ObjectId allocation : argument.points_to) add(allocation, MemoryUse::Way::argument, index);
  }
  for (const auto& [key, setting] : kernel.settings)
    for (const ObjectId allocation : setting.points_to) add(allocation, MemoryUse::Way::stored_pointer, 0);
  if (kernel.follows_any_pointer)
    for (const ObjectId allocation : addresses_.all()) add(allocation, MemoryUse::Way::stored_pointer, 0);
}

std::vector<MemoryUse> State::direct_uses(const Call& command) const {
  const Function& row = command.row();
  std::vector<MemoryUse> uses;
  if (row.meaning == Meaning::launch) {
    if (const Kernel* launched = kernel_of(command)) add_kernel_uses(*launched, uses);
    for (std::uint32_t index = 0; const Value& argument : command.find(Role::arguments).items()) {
      for (const auto& [allocation, offset] : addresses_.scan(argument, nullptr))
        uses.push_back(whole_use(allocation, *memory(allocation), MemoryUse::Way::argument, index));
      ++index;
    }
    return uses;
  }
  if (const auto run = command.as<Meaning::run_command_buffer>()) {
    const Commands* commands = find(command_buffers_, run[Role::command_buffer].id());
    return commands ? commands->uses : uses;
  }
  if (const Mapping* mapped =
          row.meaning == Meaning::unmap ? mapping(command.find(Role::pointer).id()) : nullptr)
    return {{.object = mapped->memory,
             .extent = mapped->extent,
             .writes = mapped->writable,
             .role = Role::memory}};
  if (!row.is_command() && !row.has(Role::command_buffer)) return uses;

  for (std::size_t i = 0; i < row.arity; ++i) {
    const Param& param = row.params[i];
    const Value& arg = command.args[i];
    if (const auto* pointer = arg.get<Host>()) {
      if (const MemoryUse use = pointer_use(command, param, **pointer); use.reads || use.writes)
        uses.push_back(use);
    } else if (const Memory* named = param.kind == Kind::handle ? memory(arg.id()) : nullptr) {
      const bool discards = row.meaning == Meaning::map && !details_of(command).keeps_contents;
      uses.push_back({.object = arg.id(),
                      .extent = extent_in(command, param.role, *named),
                      .reads = param.access == Access::reads && !discards,
                      .writes = param.access == Access::writes,
                      .role = param.role});
    }
  }
  return uses;
}

std::vector<MemoryUse> State::uses(const Call& command) const {
  std::vector<MemoryUse> uses = direct_uses(command);
  if (!store_) return uses;
  std::set<ObjectId> reached;
  for (const MemoryUse& use : uses) reached.insert(use.object);
  // Only kernels follow pointers. The list grows as it is walked.
  for (std::size_t i = 0; i < uses.size(); ++i) {
    const Memory* used = uses[i].way == MemoryUse::Way::parameter ? nullptr : memory(uses[i].object);
    const Memory* root = used ? memory(used->root) : nullptr;
    if (!root) continue;
    for (const ObjectId id : root->points_to)
      if (const Memory* target = memory(id); target && object(id)->alive() && reached.insert(id).second)
        uses.push_back(whole_use(id, *target, MemoryUse::Way::stored_pointer));
  }
  return uses;
}

}  // namespace clrepro
