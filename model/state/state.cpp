#include "model/state/state.h"

#include <algorithm>

#include "format/limits.h"
#include "model/api.h"

namespace clrepro {

State::State(const Metadata& metadata, const ChunkStore* store) : store_(store), devices_(metadata.devices) {
  for (const Device& device : metadata.devices) {
    objects_[device.platform].type = ObjectType::platform;
    objects_[device.device].type = ObjectType::device;
  }
  objects_.erase(ObjectId{});
}

std::vector<ObjectId> State::owners_of(const Call& creation, ObjectType type) const {
  std::vector<ObjectId> owners;
  const auto add = [&](ObjectId id) {
    if (objects_.contains(id)) owners.push_back(id);
  };
  if (creation.row().is_command()) {
    const Object* queue = object(first_id(creation.find(Role::queue)));
    if (queue && type == ObjectType::event) add(queue->context);
  } else if (type == ObjectType::kernel) {
    const Kernel* original = kernel_of(creation);
    add(original ? original->program : creation.find(Role::program).id());
  } else {
    for (const Role role : {Role::context, Role::memory, Role::queue, Role::device})
      add(first_id(creation.find(role)));
    for (const Value& device : creation.find(Role::devices).items()) add(device.id());
    for (const Value& field : creation.find(Kind::image_desc).items()) add(field.id());
  }
  return owners;
}

void State::make(std::size_t position, const Call& call, ObjectId id, ObjectType type) {
  // No id is made twice, and a forged trace must not get an object to own itself that way.
  if (id == ObjectId{} || objects_.contains(id)) return;
  Object made{.type = type, .owners = owners_of(call, type)};
  if (call.meaning() != Meaning::list_devices) made.made_at = position;
  made.context = type == ObjectType::context ? id
                 : made.owners.empty()       ? ObjectId{}
                                             : objects_.at(made.owners[0]).context;
  count_dependent(made, 1);
  objects_.emplace(id, std::move(made));
}

/// Tells the owners that the object has come to life or died, and so on upwards.
void State::count_dependent(const Object& object, int change) {
  std::vector<const Object*> changed;
  for (const Object* next = &object; next;) {
    for (const ObjectId id : next->owners)
      if (Object* owner = find(objects_, id)) {
        const bool was_alive = owner->alive();
        owner->dependents += change;
        if (owner->alive() != was_alive) changed.push_back(owner);
      }
    next = changed.empty() ? nullptr : changed.back();
    if (next) changed.pop_back();
  }
}

void State::count(std::size_t position, ObjectId id, int change) {
  Object* counted = find(objects_, id);
  if (!counted || !counted->made_at) return;
  const bool was_alive = counted->alive();
  counted->references += change;
  if (change < 0) counted->released_at = position;
  if (counted->alive() == was_alive) return;
  count_dependent(*counted, change);
  if (counted->type == ObjectType::shared_memory) addresses_.remove(id, memories_[id].address);
}

void State::make_memory(const Call& call) {
  const ObjectId id = call.result.id();
  Memory made{api_of(call).shape_of(call)};
  made.root = made.storage = id;
  if (const Memory* parent = memory(made.parent)) {
    made.root = parent->root;
    made.offset_in_root = parent->offset_in_root + made.offset;
    made.storage = parent->storage;
    made.start = parent->start + made.offset;
    made.read_only |= parent->read_only;
  } else if (const auto* host = call.find(Role::pointer).get<Host>(); host && made.lent) {
    made.storage = (*host)->block;
    made.start = (*host)->offset;
    borrowers_[made.storage] = id;
  }
  if (const auto* pointer = call.result.get<Host>(); pointer && (*pointer)->address != 0) {
    made.address = (*pointer)->address;
    addresses_.add(id, made.address, made.size);
  }
  memories_.emplace(id, std::move(made));
}

void State::make_kernels(const Call& call) {
  const auto add = [&](const Value& made, const Value& name) {
    const std::string_view symbol = name.text().substr(0, max_name_size);
    kernels_.emplace(
        made.id(), Kernel{.name = api_of(call).kernel_name(symbol),
                          .program = call.find(Role::program).id(),
                          .symbol = std::string(symbol),
                          .library = std::string(call.find(Role::library).text().substr(0, max_name_size))});
  };
  if (const auto one = call.as<Meaning::make_kernel>()) {
    add(call.result, one[Role::name]);
  } else if (const auto all = call.as<Meaning::make_all_kernels>()) {
    const auto names = all[Role::names].items();
    for (std::size_t i = 0; const Value& made : all[Role::kernels].items())
      add(made, i < names.size() ? names[i++] : Value());
  } else if (const Kernel* original = kernel_of(call)) {
    kernels_.emplace(call.result.id(), Kernel(*original));
  }
  kernels_.erase(ObjectId{});
}

std::vector<Header> State::headers_of(const Call& compile) const {
  std::vector<Header> headers;
  const auto programs = compile.find(Role::headers).items();
  const auto names = compile.find(Role::header_names).items();
  for (std::size_t i = 0; i < std::min(programs.size(), names.size()); ++i)
    if (const Program* header = program(programs[i].id()))
      headers.push_back({std::string(names[i].text()), programs[i].id(), header->source});
  return headers;
}

void State::note_build(std::size_t position, const Call& call) {
  Program* built =
      find(programs_, (call.meaning() == Meaning::link ? call.result : call.find(Role::program)).id());
  if (!built) return;
  built->builds.push_back(
      {position, call.meaning(), call.find(Role::options), call.find(Role::includes), headers_of(call)});
  built->built |= !call.failed();
}

void State::set_argument(std::size_t position, const Call& call) {
  Kernel* changed = find(kernels_, call.find(Role::kernel).id());
  if (!changed) return;
  const bool is_setting = call.meaning() == Meaning::set_launch_setting;
  Argument& argument = (is_setting ? changed->settings : changed->arguments)[call.find(Role::index).number()];
  argument.set_at = position;
  argument.value = call.find(Role::value);
  argument.size = call.find(Role::size).number();
  argument.points_to.clear();
  const auto point_at = [&](ObjectId allocation, std::uint64_t offset) {
    if (Memory* target = find(memories_, allocation))
      target->pointed_at = std::max(target->pointed_at, offset);
  };
  if (const auto* pointer = argument.value.get<Host>()) point_at((*pointer)->block, (*pointer)->offset);
  if (argument.size >= sizeof(std::uint64_t))
    for (const auto& [allocation, offset] : addresses_.scan(argument.value, store_)) {
      argument.points_to.push_back(allocation);
      point_at(allocation, offset);
    }
  changed->follows_any_pointer |= is_setting && details_of(call).allows_any_pointer;
}

void State::count_mapping(const Call& call) {
  const ObjectId id = call.find(call.row().has(Role::memory) ? Role::memory : Role::pointer).id();
  Memory* mapped = find(memories_, id);
  if (!mapped) return;
  mapped->mappings += call.meaning() == Meaning::map ? 1 : -1;
  if (call.row().made == ObjectType::mapping)
    mappings_[call.result.id()] = {id, extent_in(call, Role::memory, *mapped), details_of(call).writes};
}

void State::add_to_command_buffer(const Call& call) {
  Commands& commands = command_buffers_[call.find(Role::command_buffer).id()];
  std::ranges::copy(direct_uses(call), std::back_inserter(commands.uses));
  if (const Kernel* launched = kernel_of(call))
    for (const auto* values : {&launched->arguments, &launched->settings})
      for (const auto& [index, argument] : *values) commands.set_up_at.push_back(argument.set_at);
}

void State::store_pointers(ObjectId destination, const Value& data) {
  if (const Mapping* mapped = mapping(destination)) destination = mapped->memory;
  if (!memory(destination)) destination = borrower(destination);
  const Memory* written = memory(destination);
  Memory* root = written ? find(memories_, written->root) : nullptr;
  if (!root) return;
  for (const auto& [allocation, offset] : addresses_.scan(data, store_)) {
    root->points_to.insert(allocation);
    std::uint64_t& pointed_at = memories_[allocation].pointed_at;
    pointed_at = std::max(pointed_at, offset);
  }
}

/// Pointers get into memory with the host's data, with a fill's pattern, and by being copied.
void State::follow_pointers(const Call& call) {
  std::vector<ObjectId> written;
  std::set<ObjectId> copied;
  if (call.row().made == ObjectType::memory) written.push_back(call.result.id());
  for (const MemoryUse& use : direct_uses(call)) {
    if (use.writes) written.push_back(use.object);
    const Memory* source = use.reads ? memory(use.object) : nullptr;
    if (const Memory* root = source ? memory(source->root) : nullptr)
      copied.insert(root->points_to.begin(), root->points_to.end());
  }
  for (const ObjectId destination : written) {
    for (const Value& arg : call.args)
      if (const auto* host = arg.get<Host>()) store_pointers(destination, (*host)->contents);
    store_pointers(destination, call.find(Role::value));
    if (const Memory* target = memory(destination); target && memory(target->root))
      memories_[target->root].points_to.insert(copied.begin(), copied.end());
  }
}

void State::apply(std::size_t position, const Call& call) {
  const Function& row = call.row();
  // A link that fails may still give a program, to ask for its log.
  if (call.failed() && row.trait != Trait::build) return;
  if (row.meaning == Meaning::set_argument || row.meaning == Meaning::set_launch_setting)
    return set_argument(position, call);

  if (const ObjectId made = call.result.id(); made != ObjectId{} && !objects_.contains(made)) {
    make(position, call, made, row.made);
    if (row.made == ObjectType::memory || row.made == ObjectType::shared_memory) make_memory(call);
    if (row.made == ObjectType::program)
      programs_[made] = {.source = call.find(Role::source),
                         .origin = call.find(Role::binary_origin),
                         .inputs = ids_of(call.find(Role::inputs)),
                         .api = row.api};
  }
  if (row.made == ObjectType::kernel || row.meaning == Meaning::make_all_kernels) make_kernels(call);
  if (row.trait == Trait::build) note_build(position, call);
  if (row.meaning == Meaning::map || row.meaning == Meaning::unmap) count_mapping(call);
  if (store_ && row.meaning != Meaning::launch && row.meaning != Meaning::run_command_buffer)
    follow_pointers(call);

  for (std::size_t i = 0; i < row.arity && !call.failed(); ++i) {
    const Param& param = row.params[i];
    const Value& arg = call.args[i];
    if (param.kind == Kind::makes || param.kind == Kind::makes_many) {
      for_each_value(arg, [&](const Value& made) { make(position, call, made.id(), param.type); });
    } else if (param.access == Access::retains) {
      count(position, arg.id(), 1);
    } else if (param.access == Access::releases) {
      // With a callback, it is the callback that frees.
      if (!call.find(Kind::callback).is<Callback>())
        for_each_value(arg, [&](const Value& released) { count(position, released.id(), -1); });
    } else if (Object* changed = param.access == Access::changes && !row.is_command()
                                     ? find(objects_, arg.id())
                                     : nullptr) {
      changed->changed_at.push_back(position);
      if (param.role == Role::command_buffer) add_to_command_buffer(call);
    }
  }
}

void State::apply(std::size_t position, const Step& step) {
  if (const auto* call = std::get_if<Call>(&step)) return apply(position, *call);
  if (!store_) return;
  if (const auto* write = std::get_if<HostWrite>(&step))
    store_pointers(write->range->block, write->range->contents);
  // What the host saw of an allocation shows the pointers that kernels have stored.
  if (const auto* read = std::get_if<Readback>(&step))
    store_pointers(read->range->block, read->range->contents);
}

std::string_view State::kernel_name(const Call& call) const {
  const auto creation = call.as<Meaning::make_kernel>();
  const Kernel* named = creation ? kernel(call.result.id()) : kernel_of(call);
  if (creation && !named) return creation[Role::name].text();
  return named ? std::string_view(named->name) : std::string_view();
}

std::vector<ObjectId> State::held(ObjectType type) const {
  std::vector<ObjectId> ids;
  for (const auto& [id, object] : objects_)
    if (object.type == type && object.references > 0) ids.push_back(id);
  std::ranges::sort(ids);
  return ids;
}

std::vector<std::size_t> State::history(ObjectId id) const {
  const Object* known = object(id);
  if (!known || !known->made_at) return {};
  std::vector<std::size_t> positions = known->changed_at;
  positions.push_back(*known->made_at);
  if (const Kernel* set_up = kernel(id))
    for (const auto* values : {&set_up->arguments, &set_up->settings})
      for (const auto& [index, argument] : *values) positions.push_back(argument.set_at);
  if (const Commands* commands = find(command_buffers_, id))
    std::ranges::copy(commands->set_up_at, std::back_inserter(positions));
  return positions;
}

ObjectId State::storage(ObjectId id) const {
  if (const Mapping* mapped = mapping(id)) id = mapped->memory;
  const Memory* known = memory(id);
  return known ? known->storage : id;
}

void State::forget(const std::function<bool(ObjectId, const Object&)>& unwanted) {
  // A linked program's source is that of its inputs, which are usually released at once.
  std::set<ObjectId> linked;
  for (const auto& [id, program] : programs_) linked.insert(program.inputs.begin(), program.inputs.end());
  std::erase_if(objects_, [&](const auto& entry) {
    const auto& [id, object] = entry;
    if (object.alive() || linked.contains(id) || !unwanted(id, object)) return false;
    if (const Memory* forgotten = memory(id); forgotten && forgotten->lent)
      borrowers_.erase(forgotten->storage);
    memories_.erase(id);
    mappings_.erase(id);
    programs_.erase(id);
    kernels_.erase(id);
    command_buffers_.erase(id);
    return true;
  });
}

void State::forget_long_dead(std::size_t position, const std::function<void(ObjectId)>& forgotten) {
  // Applications go on using what a query gave back, or what they should not.
  constexpr std::size_t remembered_steps = 131072;
  if (position < next_sweep_) return;
  forget([&](ObjectId id, const Object& object) {
    const bool is_old = position - object.released_at > remembered_steps;
    if (is_old && forgotten) forgotten(id);
    return is_old;
  });
  next_sweep_ = position + std::max(remembered_steps / 2, objects_.size());
}

State state_of(const Trace& trace, StoredPointers pointers, std::size_t end) {
  State state(trace.metadata, pointers == StoredPointers::followed ? trace.store.get() : nullptr);
  for (std::size_t position = 0; position < std::min(end, trace.steps.size()); ++position)
    state.apply(position, *trace.steps[position]);
  return state;
}

const Call* maker_of(const Trace& trace, const State& state, ObjectId id) {
  const Object* object = state.object(id);
  return object && object->made_at ? call_at(trace, *object->made_at) : nullptr;
}

}  // namespace clrepro
