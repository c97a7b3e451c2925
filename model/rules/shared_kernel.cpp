// A kernel object holds one set of arguments, so threads that share one need a lock from setting to launch.
#include <fmt/core.h>

#include "model/rules/rule.h"

namespace clrepro::rules {
namespace {

class SharedKernel : public Rule {
 public:
  void see(Scan& scan, const Call& call) override {
    const ObjectId id = call.find(Role::kernel).id();
    if (const auto set = call.as<Meaning::set_argument>(); set && !call.failed())
      unlaunched_[{id, call.thread}][set[Role::index].number()] = &call;
    const Kernel* kernel = call.meaning() == Meaning::launch ? scan.state.kernel(id) : nullptr;
    if (!kernel) return;
    for (const auto& [index, own] : std::exchange(unlaunched_[{id, call.thread}], {})) {
      const auto argument = kernel->arguments.find(index);
      const Call* other =
          argument == kernel->arguments.end() ? nullptr : call_at(scan.trace, argument->second.set_at);
      if (!other || other->thread == call.thread || other->find(Role::value) == own->find(Role::value))
        continue;
      scan.report(
          call,
          {.kind = FindingKind::shared_kernel,
           .text = fmt::format("launches `{}` with argument {} as another thread set it in {}, after this "
                               "thread's own {}; give each thread a kernel, or hold a lock",
                               kernel->name, index, call_text(*other), call_text(*own)),
           .proof = Proof::proven,
           .argument = static_cast<std::uint32_t>(index),
           .earlier_call = other->index},
          Harm::anything);
    }
  }

 private:
  /// What each thread has set, by index, since it last launched the kernel.
  std::map<std::pair<ObjectId, ThreadId>, std::map<std::uint64_t, const Call*>> unlaunched_;
};

}  // namespace

std::unique_ptr<Rule> shared_kernel() { return std::make_unique<SharedKernel>(); }

}  // namespace clrepro::rules
