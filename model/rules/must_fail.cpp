// States in which the specification says that a call must fail.
#include "model/api.h"
#include "model/memory/overlap.h"
#include "model/rules/rule.h"

namespace clrepro::rules {
namespace {

bool has_kernels(const State& state, ObjectId program) {
  if (const Object* object = state.object(program); !object || object->dependents == 0) return false;
  return std::ranges::any_of(state.held(ObjectType::kernel), [&](ObjectId id) {
    return state.kernel(id) && state.kernel(id)->program == program;
  });
}

bool mixes_contexts(const State& state, const Call& call) {
  ObjectId context{};
  bool mixed = false;
  const auto see = [&](const Value& value) {
    const Object* object = value.is<Handle>() ? state.object(value.id()) : nullptr;
    if (!object || object->context == ObjectId{}) return;
    mixed |= context != ObjectId{} && context != object->context;
    context = object->context;
  };
  for (std::size_t i = 0; i < call.row().arity; ++i)
    if (call.row().params[i].kind == Kind::handle) see(call.args[i]);
  if (const Kernel* kernel = call.meaning() == Meaning::launch ? state.kernel_of(call) : nullptr)
    for (const auto& [index, argument] : kernel->arguments) see(argument.value);
  return mixed;
}

bool is_closed_to_host(const Call& call, const Memory& memory) {
  const Meaning meaning = call.meaning();
  const CallDetails map = details_of(call);
  return ((meaning == Meaning::read || map.reads) && !memory.host_reads) ||
         ((meaning == Meaning::write || map.writes) && !memory.host_writes);
}

class MustFail : public Rule {
 public:
  void see(Scan& scan, const Call& call) override {
    const Meaning meaning = call.meaning();
    if (meaning == Meaning::make_kernel || meaning == Meaning::make_all_kernels)
      if (const Program* program = scan.state.program(call.find(Role::program).id());
          !program || !program->built)
        scan.report(call, {FindingKind::unbuilt_program, "uses a program that was not built", Proof::proven},
                    Harm::nothing);
    if (const char* breach = breach_of(scan, call))
      scan.report(call, {FindingKind::invalid_call, breach, Proof::proven},
                  call.row().is_command() ? Harm::anything : Harm::nothing);
  }

 private:
  const char* breach_of(const Scan& scan, const Call& call) {
    const Meaning meaning = call.meaning();
    const Memory* memory = scan.state.memory(call.find(Role::memory).id());
    if ((meaning == Meaning::build || meaning == Meaning::compile) &&
        has_kernels(scan.state, call.find(Role::program).id()))
      return "builds a program that still has kernels";
    if (meaning == Meaning::make_sub_buffer && memory && memory->parent != ObjectId{})
      return "makes a sub-buffer of a sub-buffer";
    if (meaning == Meaning::make_buffer && call.find(Role::size).number() == 0)
      return "makes a buffer of no size";
    if (meaning == Meaning::set_user_event && !set_.insert(call.find(Role::subject_event).id()).second)
      return "sets a user event for the second time";
    if (!call.row().is_command()) return nullptr;
    if (mixes_contexts(scan.state, call)) return "names objects of two contexts";
    if (meaning == Meaning::copy && share_bytes(scan.state, scan.uses) == true)
      return "copies between ranges that overlap";
    if (memory && is_closed_to_host(call, *memory))
      return "does what the memory's flags forbid the host to do";
    const std::uint64_t pattern =
        meaning == Meaning::fill && memory && !memory->image ? call.find(Role::value).data_size() : 0;
    if (pattern != 0 &&
        (call.find(Role::size).number() % pattern != 0 || call.find(Role::offset).number() % pattern != 0))
      return "fills a range that is no multiple of its pattern";
    return nullptr;
  }

  std::set<ObjectId> set_;
};

}  // namespace

std::unique_ptr<Rule> must_fail() { return std::make_unique<MustFail>(); }

}  // namespace clrepro::rules
