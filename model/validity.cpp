#include "model/validity.h"

#include "model/dependencies.h"
#include "model/ordering.h"

namespace clrepro {
namespace {

class Checker {
 public:
  explicit Checker(const Trace& trace) : trace_(trace) {
    for (const Device& device : trace.metadata.devices)
      for (const ObjectId root : {device.platform, device.device}) objects_[root].root = true;
  }

  std::map<Flaw, std::size_t> run() {
    for (position_ = 0; position_ < trace_.steps.size(); ++position_) {
      const Step& step = *trace_.steps[position_];
      if (const auto* call = std::get_if<Call>(&step)) {
        see(step, *call);
      } else if (const auto* begin = std::get_if<CallbackBegin>(&step)) {
        await(ordering_.enter(*begin));
      } else if (auto& open = open_[thread_of(step)];
                 std::holds_alternative<CallEnd>(step) && !open.empty()) {
        await(open.back());
        open.pop_back();
      }
    }
    --position_;
    for (const auto& [thread, open] : open_)
      for (const Completion::Point& point : open) await(point);
    return std::move(flaws_);
  }

 private:
  struct Object {
    std::int64_t references = 1;
    std::optional<std::uint64_t> size;
    std::int64_t mappings = 0;
    bool built = false;
    bool root = false;
  };

  void note(Flaw flaw) { flaws_.emplace(flaw, position_); }

  void await(const Completion::Point& point) {
    if (Completion::gates(point).empty())
      Completion::reach(point);
    else
      note(Flaw::unset_event);
  }

  void check_alive(const Value& value) {
    for_each_value(value, [&](const Value& part) {
      if (!part.is<Handle>()) return;
      const auto found = objects_.find(part.id());
      if (found == objects_.end())
        note(Flaw::unknown_object);
      else if (found->second.references <= 0 && !found->second.root)
        note(Flaw::released_object);
    });
  }

  void check_launch(const Call& call) {
    const auto& setters = arguments_.of(object_of(call, ObjectType::kernel));
    if (!setters.empty() && setters.rbegin()->first >= setters.size()) note(Flaw::unset_argument);
    for (const auto& [index, setter] : setters) {
      const Value& value = call_at(trace_, setter)->arg("arg_value");
      check_alive(value);
      if (value.is<Handle>() && objects_[value.id()].mappings > 0) note(Flaw::still_mapped);
    }
  }

  void check_inside(ObjectId buffer, std::uint64_t end) {
    if (const auto size = objects_[buffer].size; size && end > *size) note(Flaw::outside_buffer);
  }

  void check(const Call& call) {
    for (const Value& arg : call.args) check_alive(arg);
    if (runs_kernel(call)) check_launch(call);
    for (const BufferAccess& access : buffer_accesses(call)) check_inside(access.buffer, access.end);
    if (call.function == FunctionId::clCreateSubBuffer) {
      const Triple region = triple_of(call.arg("buffer_create_info"));
      check_inside(call.arg("buffer").id(), region[0] + region[1]);
    }
    if (call.function == FunctionId::clCreateKernel || call.function == FunctionId::clCreateKernelsInProgram)
      if (!objects_[object_of(call, ObjectType::program)].built) note(Flaw::unbuilt_program);
  }

  void see(const Step& step, const Call& call) {
    for (const ObjectId made : made_by(step)) objects_[made].size = buffer_size(call);
    check(call);
    if (call.open)
      open_[call.thread].push_back(ordering_.enter(call));
    else
      await(ordering_.enter(call));
    if (call.failed()) return;

    arguments_.see(position_, call);
    if (const ObjectId id = object_of(call, Access::retains); id != ObjectId{}) ++objects_[id].references;
    if (const ObjectId id = object_of(call, Access::releases); id != ObjectId{}) --objects_[id].references;
    if (call.row().trait == Trait::build)
      objects_[call.result.is<Handle>() ? call.result.id() : object_of(call, ObjectType::program)].built =
          true;
    if (call.row().made == ObjectType::mapping) ++objects_[object_of(call, ObjectType::memory)].mappings;
    if (call.function == FunctionId::clEnqueueUnmapMemObject)
      --objects_[object_of(call, ObjectType::memory)].mappings;
  }

  const Trace& trace_;
  std::size_t position_ = 0;
  std::map<Flaw, std::size_t> flaws_;
  std::unordered_map<ObjectId, Object> objects_;
  KernelArguments arguments_;
  Ordering ordering_;
  std::map<ThreadId, std::vector<Completion::Point>> open_;  ///< what each thread's open calls wait for
};

}  // namespace

std::map<Flaw, std::size_t> find_flaws(const Trace& trace) { return Checker(trace).run(); }

}  // namespace clrepro
