// Only OpenCL C 2.0 and later allow a last work-group that is smaller than the others.
#include <fmt/core.h>

#include "format/opencl/opencl.h"
#include "model/rules/rule.h"

namespace clrepro::rules {
namespace {

bool may_be_uneven(const Trace& trace) {
  bool may = false;
  clrepro::for_each_call(trace, [&](std::size_t, const Call& call) {
    const std::string_view options = call.find(Role::options).text();
    may |= (call.row().made == ObjectType::program && call.row().trait != Trait::build &&
            call.meaning() != Meaning::load_source) ||
           (options.find("-cl-std=") != options.npos && options.find("-cl-std=CL1") == options.npos);
  });
  return may;
}

void check_groups(Scan& scan, const Call& launch) {
  if (launch.status != CL_INVALID_WORK_GROUP_SIZE || !scan.fails_in(launch) || may_be_uneven(scan.trace))
    return;
  const auto global = launch.find(Role::global_size).items();
  const auto local = launch.find(Role::local_size).items();
  for (std::size_t i = 0; i < std::min(global.size(), local.size()); ++i)
    if (local[i].number() != 0 && global[i].number() % local[i].number() != 0)
      scan.report(launch,
                  {FindingKind::invalid_argument,
                   fmt::format("launches `{}` with a local size of {} in dimension {}, which does not divide "
                               "the global size of {}",
                               scan.state.kernel_name(launch), local[i].number(), i, global[i].number()),
                   Proof::proven},
                  Harm::nothing);
}

}  // namespace

std::unique_ptr<Rule> uneven_groups() { return for_each_call(check_groups); }

}  // namespace clrepro::rules
