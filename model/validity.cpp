#include "model/validity.h"

#include "model/api.h"
#include "model/dependencies.h"
#include "model/ordering.h"

namespace clrepro {
namespace {

class Checker {
 public:
  explicit Checker(const Trace& trace) : trace_(trace), state_(trace.metadata) {}

  std::map<Flaw, std::size_t> run() {
    for (position_ = 0; position_ < trace_.steps.size(); ++position_) {
      const Step& step = *trace_.steps[position_];
      if (const auto* call = std::get_if<Call>(&step)) {
        see(*call);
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
      if (const Object* object = state_.object(part.id()); !object)
        note(Flaw::unknown_object);
      else if (!object->alive())
        note(Flaw::released_object);
    });
  }

  void check_launch(const Kernel& kernel) {
    const auto& arguments = kernel.arguments;
    if (!arguments.empty() && arguments.rbegin()->first >= arguments.size()) note(Flaw::unset_argument);
    for (const auto& [index, argument] : arguments) check_alive(argument.value);
  }

  void check(const Call& call) {
    const Function& row = call.row();
    for (std::size_t i = 0; i < row.arity; ++i)
      if (row.params[i].kind != Kind::makes && row.params[i].kind != Kind::makes_many)
        check_alive(call.args[i]);
    if (const Object* released = state_.object(object_of(call, Access::releases));
        released && released->references <= 0)
      note(Flaw::released_object);
    if (const Kernel* kernel = call.meaning() == Meaning::launch ? state_.kernel_of(call) : nullptr)
      check_launch(*kernel);
    for (const MemoryUse& use : state_.uses(call)) {
      const Memory* memory = state_.memory(use.object);
      if (!memory) continue;
      if (!memory->image && memory->size != 0 && use.extent.span() > memory->size) note(Flaw::outside_buffer);
      if (use.way == MemoryUse::Way::argument && memory->mappings > 0 && !memory->host_visible)
        note(Flaw::still_mapped);
    }
    if (call.meaning() == Meaning::make_sub_buffer) {
      const MemoryShape part = api_of(call).shape_of(call);
      if (const Memory* whole = state_.memory(part.parent); whole && part.offset + part.size > whole->size)
        note(Flaw::outside_buffer);
    }
    if (call.meaning() == Meaning::make_kernel || call.meaning() == Meaning::make_all_kernels)
      if (const Program* program = state_.program(call.find(Role::program).id()); !program || !program->built)
        note(Flaw::unbuilt_program);
  }

  void see(const Call& call) {
    check(call);
    if (call.open)
      open_[call.thread].push_back(ordering_.enter(call));
    else
      await(ordering_.enter(call));
    state_.apply(position_, call);
  }

  const Trace& trace_;
  std::size_t position_ = 0;
  std::map<Flaw, std::size_t> flaws_;
  State state_;
  Ordering ordering_;
  std::map<ThreadId, std::vector<Completion::Point>> open_;  ///< what each thread's open calls wait for
};

}  // namespace

std::map<Flaw, std::size_t> find_flaws(const Trace& trace) { return Checker(trace).run(); }

}  // namespace clrepro
