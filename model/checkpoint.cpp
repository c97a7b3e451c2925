#include "model/checkpoint.h"

#include <algorithm>

#include "format/opencl/opencl.h"

namespace clrepro {

struct LiveState::Kept {
  std::uint64_t order = 0;
  StoredCall stored;
  std::vector<std::shared_ptr<Node>> needs;
  std::vector<std::shared_ptr<Kept>> arguments;  ///< of a kernel that it copies, as they were then
};

struct LiveState::Node {
  ObjectId id{};
  ObjectType type{};
  std::int64_t references = 1;
  std::shared_ptr<Kept> creation;
  std::map<std::uint64_t, std::shared_ptr<Kept>> changes;  ///< a later one with the same key replaces
};

namespace {

/// The call without events, callbacks and contents.
Call bare_call(Call call) {
  const Function& row = call.row();
  call.thread = {};
  call.open = false;
  const bool uses_host = (call.arg("flags").number() & CL_MEM_USE_HOST_PTR) != 0;
  for (std::size_t i = 0; i < row.params.size(); ++i) {
    const Param& param = row.params[i];
    Value& arg = call.args[i];
    if (param.role == Role::wait_list) call.args[param.count] = Number{0};
    if (param.role == Role::blocking) arg = Number{CL_TRUE};
    if (param.type == ObjectType::event || param.kind == Kind::callback || param.kind == Kind::user_data)
      arg = Null{};
    const auto* host = arg.get<Host>();
    if (!host || row.made != ObjectType::memory) continue;
    HostRange range = **host;
    range.contents = Null{};
    arg = uses_host ? Value(Host(std::move(range))) : Value();
    call.edit("flags") = Number{call.arg("flags").number() & ~std::uint64_t{CL_MEM_COPY_HOST_PTR}};
  }
  // Pitches describe the host's memory, and are invalid without it.
  if (row.find(Kind::host) && row.made == ObjectType::memory && !uses_host) {
    for (const std::string_view pitch : {"image_row_pitch", "image_slice_pitch"})
      if (row.find(pitch)) call.edit(pitch) = Number{0};
    auto* desc = row.find(Kind::image_desc) ? call.edit("image_desc").get<List>() : nullptr;
    if (desc && desc->back().is<Null>())
      for (const ImageField pitch : {ImageField::row_pitch, ImageField::slice_pitch})
        (*desc)[static_cast<std::size_t>(pitch)] = Number{0};
  }
  return call;
}

/// The retain or release of a type; none for blocks.
std::optional<Call> counting_call(ObjectType type, Access access, ObjectId id) {
  for (const Function& row : functions())
    if (row.arity == 1 && row.params[0].type == type && row.params[0].access == access)
      return make_call(row.id, {{row.params[0].name, Handle{id}}});
  return std::nullopt;
}

}  // namespace

std::shared_ptr<LiveState::Node> LiveState::find(ObjectId id) const {
  if (const auto owned = owned_.find(id); owned != owned_.end()) return owned->second;
  const auto released = released_.find(id);
  return released == released_.end() ? nullptr : released->second.lock();
}

std::shared_ptr<LiveState::Kept> LiveState::keep(const Call& call, std::shared_ptr<const ChunkStore> store,
                                                 ObjectId changed) {
  auto kept = std::make_shared<Kept>(Kept{kept_++, {bare_call(call), std::move(store)}});
  for (const Value& arg : kept->stored.call.args)
    for_each_value(arg, [&](const Value& value) {
      const auto node = value.id() != changed ? find(value.id()) : nullptr;
      if (!node) return;
      kept->needs.push_back(node);
      if (node->type == ObjectType::kernel)
        for (const auto& [key, argument] : node->changes) kept->arguments.push_back(argument);
    });
  return kept;
}

void LiveState::count(ObjectId id, int change) {
  const auto node = find(id);
  if (!node) return;
  node->references = std::max<std::int64_t>(node->references + change, 0);
  if (node->references > 0) {
    owned_[id] = node;
    return;
  }
  owned_.erase(id);
  released_[id] = node;
  if (released_.size() < sweep_at_) return;
  std::erase_if(released_, [](const auto& entry) { return entry.second.expired(); });
  sweep_at_ = 2 * released_.size() + 1024;
}

void LiveState::see(const Call& call, std::shared_ptr<const ChunkStore> store) {
  const Function& row = call.row();
  if (call.status != CL_SUCCESS || row.trait == Trait::query || row.made == ObjectType::event) return;
  if (row.returns == Returns::object) {
    owned_[call.result.id()] =
        std::make_shared<Node>(Node{call.result.id(), row.made, 1, keep(call, std::move(store), {})});
    return;
  }
  for (std::size_t i = 0; i < row.params.size(); ++i) {
    const Param& param = row.params[i];
    const Value& arg = call.args[i];
    if (param.kind == Kind::makes_many) {
      const auto kept = keep(call, store, {});
      for (const Value& made : arg.items())
        owned_[made.id()] = std::make_shared<Node>(Node{made.id(), param.type, 1, kept});
    } else if (param.access == Access::retains || param.access == Access::releases) {
      for_each_value(
          arg, [&](const Value& value) { count(value.id(), param.access == Access::retains ? 1 : -1); });
    } else if (const auto node =
                   param.access == Access::changes && !row.is_command() ? find(arg.id()) : nullptr) {
      // A kernel's settings are told apart by the argument's index, or by the name of the information.
      const auto kept = keep(call, store, node->id);
      node->changes[node->type == ObjectType::kernel ? call.args[1].number() : kept->order] = kept;
    }
  }
}

std::vector<LiveState::StoredCall> LiveState::calls() const {
  std::map<ObjectId, const Node*> nodes;
  std::map<std::uint64_t, const Kept*> kept;
  const auto add_kept = [&](const Kept& call, const auto& add_kept, const auto& add_node) -> void {
    if (!kept.emplace(call.order, &call).second) return;
    for (const auto& node : call.needs) add_node(*node, add_kept, add_node);
    for (const auto& argument : call.arguments) add_kept(*argument, add_kept, add_node);
  };
  const auto add_node = [&](const Node& node, const auto& add_kept, const auto& add_node) -> void {
    if (!nodes.emplace(node.id, &node).second) return;
    add_kept(*node.creation, add_kept, add_node);
    for (const auto& [key, change] : node.changes) add_kept(*change, add_kept, add_node);
  };
  for (const auto& [id, node] : owned_) add_node(*node, add_kept, add_node);

  std::vector<StoredCall> calls;
  calls.reserve(kept.size());
  for (const auto& [order, call] : kept) calls.push_back(call->stored);
  const auto no_data = std::make_shared<const ChunkStore>();
  for (const auto& [id, node] : nodes)
    if (const auto call =
            counting_call(node->type, node->references == 0 ? Access::releases : Access::retains, id))
      calls.insert(calls.end(), node->references == 0 ? 1 : node->references - 1, {*call, no_data});
  return calls;
}

}  // namespace clrepro
