#include "model/dependencies.h"

#include <algorithm>
#include <unordered_set>

namespace clrepro {
namespace {

bool is_output(const Param& param) {
  return param.kind == Kind::makes || param.kind == Kind::makes_many || param.kind == Kind::callback;
}

void add_ids(const Value& value, std::vector<ObjectId>& ids) {
  for_each_value(value, [&](const Value& part) {
    if (part.id() != ObjectId{}) ids.push_back(part.id());
  });
}

template <class Wanted>
ObjectId first_handle(const Call& call, Wanted wanted) {
  const auto params = call.row().params;
  for (std::size_t i = 0; i < params.size(); ++i)
    if (params[i].kind == Kind::handle && wanted(params[i])) return call.args[i].id();
  return {};
}

/// Walks a trace from its end, and keeps the steps that those already kept need.
class Slicer {
 public:
  Slicer(const Trace& trace, std::vector<bool>& kept, Follow follow)
      : trace_(trace), origins_(trace), kept_(kept), follow_data_(follow == Follow::data) {
    KernelArguments arguments;
    std::size_t queues = 0;
    for_each_call(trace, [&](std::size_t position, const Call& call) {
      arguments.see(position, call);
      queues += call.row().made == ObjectType::queue ? 1 : 0;
      if (!runs_kernel(call)) return;
      for (const auto& [index, setter] : arguments.of(object_of(call, ObjectType::kernel)))
        launch_setters_.emplace_back(position, setter);
    });
    waits_order_commands_ = queues > 1;
  }

  void run() {
    for (std::size_t position = trace_.steps.size(); position-- > 0;) {
      setters_.clear();
      for (; !launch_setters_.empty() && launch_setters_.back().first == position; launch_setters_.pop_back())
        setters_.push_back(launch_setters_.back().second);
      if (kept_[position] || is_needed(*trace_.steps[position])) keep(position);
    }
    // A user event is set after the commands that wait for it.
    for_each_call(trace_, [&](std::size_t position, const Call& call) {
      if (call.function == FunctionId::clSetUserEventStatus && needed_.contains(call.arg("event").id()))
        kept_[position] = true;
    });
  }

 private:
  bool holds_needed_data(ObjectId memory) const { return data_.contains(origins_.storage(memory)); }

  bool is_needed(const Step& step) const {
    if (const auto* write = std::get_if<HostWrite>(&step))
      return follow_data_ && (needed_.contains(write->range->block) || data_.contains(write->range->block));
    const auto* call = std::get_if<Call>(&step);
    if (!call || call->failed()) return false;
    const Function& row = call->row();
    if (follow_data_ || !row.is_command())
      for (const ObjectId made : made_by(step))
        if (needed_.contains(made) && (row.trait != Trait::query)) return true;
    if (row.made == ObjectType::mapping && needed_.contains(call->result.id())) return true;
    if (!sets_argument(*call) && needed_.contains(object_of(*call, Access::changes))) return true;
    if (!follow_data_) return false;
    if (waits_order_commands_ && !data_.empty() && (call->blocks() || row.trait == Trait::barrier))
      return true;
    for (std::size_t i = 0; i < row.params.size(); ++i) {
      const Access access = row.params[i].access;
      if ((access == Access::writes || access == Access::changes) && holds_needed_data(call->args[i].id()))
        return true;
    }
    return call->function == FunctionId::clEnqueueCommandBufferKHR ||
           std::ranges::any_of(setters_, [&](std::size_t setter) {
             return holds_needed_data(call_at(trace_, setter)->arg("arg_value").id());
           });
  }

  void keep(std::size_t position) {
    kept_[position] = true;
    for (const std::size_t setter : setters_) {
      kept_[setter] = true;
      need_data(call_at(trace_, setter)->arg("arg_value").id());
    }
    for (const ObjectId used : used_by(*trace_.steps[position])) {
      needed_.insert(used);
      need_data(used);
    }
  }

  void need_data(ObjectId object) {
    const ObjectId storage = origins_.storage(object);
    const Call* maker = origins_.maker(storage);
    if (!follow_data_ || !maker) return;
    if (maker->row().made != ObjectType::memory && maker->row().made != ObjectType::shared_memory) return;
    if (data_.insert(storage).second && maker->arg("host_ptr").is<Host>())
      data_.insert(maker->arg("host_ptr").id());
  }

  const Trace& trace_;
  const Origins origins_;
  std::vector<bool>& kept_;
  const bool follow_data_;
  bool waits_order_commands_ = false;
  std::vector<std::pair<std::size_t, std::size_t>> launch_setters_;
  std::vector<std::size_t> setters_;  ///< of the launch at hand
  std::unordered_set<ObjectId> needed_;
  std::unordered_set<ObjectId> data_;
};

}  // namespace

std::vector<ObjectId> made_by(const Step& step) {
  std::vector<ObjectId> ids;
  if (const auto* call = std::get_if<Call>(&step)) {
    add_ids(call->result, ids);
    const auto params = call->row().params;
    for (std::size_t i = 0; i < params.size(); ++i)
      if (is_output(params[i])) add_ids(call->args[i], ids);
  }
  return ids;
}

std::vector<ObjectId> used_by(const Step& step) {
  std::vector<ObjectId> ids;
  if (const auto* call = std::get_if<Call>(&step)) {
    const auto params = call->row().params;
    for (std::size_t i = 0; i < params.size(); ++i)
      if (!is_output(params[i])) add_ids(call->args[i], ids);
  } else if (const auto* begin = std::get_if<CallbackBegin>(&step)) {
    ids.push_back(begin->callback);
  } else {
    for_each_value(step, [&](const Value& value) {
      if (value.is<Host>()) ids.push_back(value.id());
    });
  }
  return ids;
}

ObjectId object_of(const Call& call, ObjectType type) {
  return first_handle(call, [&](const Param& param) { return param.type == type; });
}

ObjectId object_of(const Call& call, Access access) {
  return first_handle(call, [&](const Param& param) { return param.access == access; });
}

Origins::Origins(const Trace& trace) : trace_(trace) {
  const auto note = [&](ObjectId id) { last_id_ = std::max(last_id_, static_cast<std::uint64_t>(id)); };
  for (const Device& device : trace.metadata.devices) note(std::max(device.platform, device.device));
  for (std::size_t position = 0; position < trace.steps.size(); ++position) {
    for (const ObjectId made : made_by(*trace.steps[position])) positions_.emplace(made, position);
    for_each_value(*trace.steps[position], [&](const Value& value) { note(value.id()); });
  }
}

std::optional<std::size_t> Origins::position(ObjectId object) const {
  const auto found = positions_.find(object);
  return found == positions_.end() ? std::nullopt : std::optional(found->second);
}

const Call* Origins::maker(ObjectId object) const {
  const auto found = position(object);
  return found ? call_at(trace_, *found) : nullptr;
}

ObjectId Origins::storage(ObjectId memory) const {
  const Call* call = maker(memory);
  if (!call || call->row().made != ObjectType::memory) return memory;
  const auto description = call->arg("image_desc").items();
  const ObjectId parent = description.empty() ? call->arg("buffer").id() : description.back().id();
  // The order keeps a forged trace from making a cycle.
  return position(parent) && position(parent) < position(memory) ? storage(parent) : memory;
}

ObjectId Origins::original_kernel(ObjectId kernel) const {
  for (const Call* call = maker(kernel); call && call->function == FunctionId::clCloneKernel;
       call = maker(kernel)) {
    const ObjectId source = object_of(*call, ObjectType::kernel);
    if (position(source) >= position(kernel)) break;
    kernel = source;
  }
  return kernel;
}

std::string_view Origins::kernel_name(ObjectId kernel) const {
  kernel = original_kernel(kernel);
  const Call* call = maker(kernel);
  if (!call) return {};
  const auto kernels = call->arg("kernels").items();
  const auto names = call->arg("kernel_names").items();
  for (std::size_t i = 0; i < std::min(kernels.size(), names.size()); ++i)
    if (kernels[i].id() == kernel) return names[i].text();
  return call->arg("kernel_name").text();
}

ObjectId Origins::program_of(ObjectId kernel) const {
  const Call* call = maker(original_kernel(kernel));
  return call ? object_of(*call, ObjectType::program) : ObjectId{};
}

void KernelArguments::see(std::size_t position, const Call& call) {
  if (call.failed()) return;
  if (sets_argument(call))
    kernels_[object_of(call, ObjectType::kernel)][call.arg("arg_index").number()] = position;
  else if (call.function == FunctionId::clCloneKernel)
    kernels_[call.result.id()] = Setters(of(object_of(call, ObjectType::kernel)));
}

bool sets_argument(const Call& call) {
  return call.function == FunctionId::clSetKernelArg ||
         call.function == FunctionId::clSetKernelArgSVMPointer ||
         call.function == FunctionId::clSetKernelArgMemPointerINTEL;
}

bool runs_kernel(const Call& call) {
  return call.function == FunctionId::clEnqueueNDRangeKernel || call.function == FunctionId::clEnqueueTask ||
         call.function == FunctionId::clCommandNDRangeKernelKHR;
}

std::optional<std::uint64_t> buffer_size(const Call& call) {
  if (call.function == FunctionId::clCreateSubBuffer) return triple_of(call.arg("buffer_create_info"))[1];
  if (call.function == FunctionId::clCreateBuffer ||
      call.function == FunctionId::clCreateBufferWithProperties)
    return call.arg("size").number();
  return std::nullopt;
}

std::vector<BufferAccess> buffer_accesses(const Call& call) {
  std::vector<BufferAccess> accesses;
  const Function& row = call.row();
  for (std::size_t i = 0; i < row.params.size(); ++i) {
    const Param& param = row.params[i];
    if (param.type != ObjectType::memory || param.access == Access::uses || !param.name.ends_with("buffer"))
      continue;
    const std::string side(param.name.substr(0, param.name.size() - std::string_view("buffer").size()));
    const std::string corner = side.empty() ? "buffer_" : side;
    if (row.find("size")) {
      accesses.push_back({call.args[i].id(), side + "offset",
                          call.arg(side + "offset").number() + call.arg("size").number()});
    } else if (row.find(corner + "row_pitch")) {
      const auto extent = rectangle_extent(
          triple_of(call.arg(corner + "origin")), triple_of(call.arg("region")),
          call.arg(corner + "row_pitch").number(), call.arg(corner + "slice_pitch").number());
      accesses.push_back({call.args[i].id(), corner + "origin", extent ? extent->span() : ~std::uint64_t{0}});
    }
  }
  return accesses;
}

Triple triple_of(const Value& list) {
  Triple numbers{};
  for (std::size_t i = 0; i < std::min(numbers.size(), list.items().size()); ++i)
    numbers[i] = list.items()[i].number();
  return numbers;
}

std::vector<bool> with_needs(const Trace& trace, std::vector<bool> kept, Follow follow) {
  Slicer(trace, kept, follow).run();
  return kept;
}

}  // namespace clrepro
