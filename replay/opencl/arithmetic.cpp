#include "replay/opencl/arithmetic.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "base/text.h"
#include "model/editing/draft.h"
#include "replay/opencl/operations.h"
#include "source/parameters.h"
#include "tools/clang.h"

namespace clrepro {
namespace {

using opencl::Hazard;

const char* text_of(Hazard hazard) {
  switch (hazard) {
    case Hazard::signed_overflow:
      return "a signed integer overflows, which is undefined";
    case Hazard::division_by_zero:
      return "an integer is divided by zero, which may give any value";
    case Hazard::conversion:
      return "a float is converted to an integer that cannot hold it, which may give any value";
    case Hazard::saturated_nan:
      return "a NaN is converted with `_sat`, which Oclgrind gets wrong itself";
    case Hazard::beyond_24_bits:
      return "`mul24` or `mad24` gets more than 24 bits, which may give any value";
    case Hazard::not_finite:
      return "`min` or `max` gets a NaN or an infinity, which is undefined";
    case Hazard::crossed_bounds:
      return "`clamp` gets a lower bound above the upper one, which is undefined";
    case Hazard::vector_index:
      return "an index lies outside its vector, which is undefined";
    case Hazard::address:
      return "a pointer becomes a number, which differs by device";
    case Hazard::other_type:
      return "a pointer is cast to another type, and a compiler may take the two to reach different memory";
    case Hazard::outside_image:
      return "a coordinate lies outside its image, with no sampler for that, which is undefined";
    case Hazard::separate_objects:
      return "pointers into two objects are subtracted or ordered, which is undefined";
    case Hazard::outlived:
      return "a pointer is given a variable that ends before it does";
    case Hazard::signed_zeros:
      return "a minimum or maximum of -0 and +0 is taken, which may be either";
    case Hazard::bits_of_nan:
      return "the bits of a NaN are used, which differ by device";
    case Hazard::padding:
      return "a value is stored whole, and its padding, if it has any, may hold anything";
    case Hazard::subnormal:
      return "a float is subnormal, which a device may take for zero";
  }
  return nullptr;
}

std::set<std::string> launched_kernels(const Trace& trace) {
  std::set<std::string> names;
  fold(trace, StoredPointers::ignored, [&](std::size_t, const Call& call, const State& state) {
    if (call.meaning() == Meaning::launch) names.emplace(state.kernel_name(call));
  });
  return names;
}

}  // namespace

Trace with_arithmetic_tests(const std::filesystem::path& clang, const Trace& built, OutcomeKind failure) try {
  const std::set<std::string> kernels = launched_kernels(built);
  const auto open_bits =
      failure == OutcomeKind::wrong_result ? opencl::OpenBits::tested : opencl::OpenBits::ignored;
  Draft draft(built);
  for (const SourceProgram& program : source_programs(built)) {
    if (!program.built) continue;
    const std::optional<std::string> text = preprocess_fully(clang, program);
    if (!text) throw Error("clang does not accept the source");
    const std::string part =
        reached_part(*text, kernels, call_at(built, *program.built)->meaning() == Meaning::compile);
    if (part.empty()) continue;
    const std::optional<Json> syntax = syntax_tree(clang, part, program.options);
    if (!syntax) throw Error("clang does not accept the source");
    set_preprocessed_source(draft, program, opencl::with_tested_operations(*text, *syntax, open_bits));
  }
  return draft.finish();
} catch (const Json::exception&) {
  // A node that a macro made has no single place.
  throw Error("clang's syntax tree does not match the source");
}

std::vector<Finding> arithmetic_findings(std::vector<KernelFault> faults, const Trace& original) {
  std::vector<KernelFault> failed;
  for (KernelFault& fault : faults) {
    const bool is_test = fault.is_write && fault.is_near_null && fault.offset < UINT8_MAX;
    const char* const text = is_test ? text_of(static_cast<Hazard>(fault.offset.value_or(0))) : nullptr;
    if (!text) continue;
    fault.kind = FindingKind::undefined_result;
    fault.text = text;
    if (fault.file == "<stdin>") fault.file.clear();
    failed.push_back(std::move(fault));
  }
  std::vector<Finding> findings = findings_of(std::move(failed), original);
  for (Finding& finding : findings) finding.proof = Proof::none;
  return findings;
}

}  // namespace clrepro
