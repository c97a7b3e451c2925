#include "workflow/triage/failure_id.h"

#include <fmt/format.h>

#include <algorithm>
#include <deque>

#include "base/paths.h"
#include "base/signals.h"
#include "format/failure.h"
#include "format/reader.h"
#include "format/text.h"
#include "model/state/guilty_kernels.h"
#include "model/state/state.h"
#include "monitor/verdict.h"

namespace clrepro {
namespace {

/// An exact id begins with so many digits of its wide id.
constexpr std::size_t shared_digits = 6;

std::string failure_id(std::string_view signature) {
  return fmt::format("{:016x}", hash_chunk(signature.data(), signature.size()).low)
      .substr(0, failure_id_size);
}

/// An assertion is source text. Any other message may hold a path, a size or a position.
std::string stable_message(std::string_view text) {
  if (text.starts_with("Assertion `")) return std::string(text);
  std::string stable;
  for (std::size_t at = 0; at < text.size();) {
    std::string_view piece = absolute_path_at(text, at, {});
    const bool is_path = !piece.empty();
    if (!is_path) {
      const std::string_view rest = text.substr(at);
      piece = rest.substr(
          0, std::max<std::ptrdiff_t>(std::ranges::find_if_not(rest, is_word_letter) - rest.begin(), 1));
    }
    stable += is_path ? "PATH" : piece[0] >= '0' && piece[0] <= '9' ? "N" : piece;
    at += piece.size();
  }
  return stable;
}

/// Without its version: "libLLVM" for "libLLVM-15.so.1".
std::string library_stem(std::string_view module) {
  module = module.substr(0, module.find(".so"));
  return std::string(module.substr(0, module.find_last_not_of("0123456789.-") + 1));
}

/// Without its parameters, and without what compilers add to the name of a copy or a part of a function.
std::string function_name(std::string_view symbol) {
  constexpr std::string_view unnamed = "(anonymous namespace)";
  std::size_t end = symbol.find_first_of("(.");
  while (end != symbol.npos && symbol.substr(end).starts_with(unnamed))
    end = symbol.find_first_of("(.", end + 1);
  // Rust's names have dots of their own, and end in a hash of the build.
  constexpr std::size_t rust_hash_size = 19;
  if (symbol.size() > rust_hash_size && symbol.rfind("::h") == symbol.size() - rust_hash_size &&
      symbol.find_first_not_of("0123456789abcdef", symbol.size() - 16) == symbol.npos)
    end = symbol.size() - rust_hash_size;
  return std::string(symbol.substr(0, end));
}

std::string stable_name(const Frame& frame) {
  if (!frame.symbol.empty()) return function_name(frame.symbol);
  // Only traces of release 0.1.0, and code without unwinding tables, lack a landmark.
  return frame.landmark.empty() ? fmt::format("{}+{:x}", library_stem(frame.module), frame.offset)
                                : frame.landmark;
}

/// One assertion guards against many causes, and a fatal error passes through frames that all of its kind
/// share. A fault is told by its nearest callers.
std::size_t telling_depth(const Outcome& outcome) {
  const Signature& signature = outcome.signature;
  if (outcome.site == Site::application) return 1;
  if (signature.signal == signals::invalid_access || signature.signal == signals::bus_error) return 3;
  return signature.text.empty() ? 12 : 6;
}

bool is_placed_by_stack(const Outcome& outcome) {
  return outcome.kind() == OutcomeKind::crash && !outcome.stacks.empty() &&
         outcome.signature.kernel.empty() && outcome.signature.symptom == Symptom::none;
}

const Frame* first_culprit(const Outcome& outcome) {
  if (!is_placed_by_stack(outcome)) return nullptr;
  const std::vector<Frame>& frames = outcome.stacks.front().frames;
  const auto first = std::ranges::find_if_not(frames, is_runtime);
  return first == frames.end() ? nullptr : &*first;
}

/// " at FUNCTION #HASH", or nothing.
std::string stable_place(const Outcome& outcome) {
  const Frame* const culprit = first_culprit(outcome);
  if (!culprit || culprit->module.empty() || is_way_in(*culprit)) return {};
  const std::vector<Frame>& frames = outcome.stacks.front().frames;
  std::vector<std::string> names;
  for (const Frame& frame : frames) {
    if (is_way_in(frame) || names.size() == telling_depth(outcome)) break;
    // The depth of a recursion depends on the input.
    if (!is_runtime(frame) && !frame.module.empty() && std::ranges::count(names, stable_name(frame)) == 0)
      names.push_back(stable_name(frame));
  }
  // The member that was reached through a null pointer tells two faults of one function apart.
  constexpr std::uint64_t largest_member = 256;
  if (culprit == frames.data() && outcome.fault_address.value_or(largest_member) < largest_member)
    names.push_back(std::to_string(*outcome.fault_address));
  return fmt::format(" at {} #{}",
                     printable(culprit->symbol.empty() ? library_stem(culprit->module) : names.front()),
                     failure_id(fmt::format("{}", fmt::join(names, "\n"))).substr(0, 8));
}

bool is_device_error(const Outcome& outcome) { return outcome.signature.status().is_device_failure; }

bool may_be_a_kernels(const Outcome& outcome) {
  if (outcome.site == Site::application) return false;
  const Frame* const culprit = first_culprit(outcome);
  return is_device_error(outcome) || outcome.signature.symptom == Symptom::device_fault ||
         (outcome.kind() == OutcomeKind::hang && outcome.signature.symptom != Symptom::in_compiler) ||
         (culprit && culprit->module.empty());
}

bool lacks_stack(const Outcome& outcome) {
  const Signature& signature = outcome.signature;
  return outcome.kind() == OutcomeKind::crash && outcome.stacks.empty() && signature.signal != 0 &&
         signature.kernel.empty() && signature.text.empty();
}

/// A hash of the last few functions that were called in the running test, up to the outcome's call.
std::string way_to(const Outcome& outcome, const std::filesystem::path& trace) {
  constexpr std::size_t depth = 6;
  Reader reader = Reader::unchecked(trace);
  std::uint64_t test_start = 0;
  for (const TestStart& test : reader.metadata().suite.tests)
    if (test.call <= outcome.call) test_start = test.call;
  std::map<ThreadId, std::deque<std::string_view>> recent;
  while (const auto step = reader.next()) {
    const auto* call = std::get_if<Call>(&*step);
    if (!call || call->index < test_start) continue;
    std::deque<std::string_view>& names = recent[call->thread];
    if (names.empty() || names.back() != call->row().name) names.push_back(call->row().name);
    if (names.size() > depth) names.pop_front();
    if (call->index >= outcome.call) return failure_id(fmt::to_string(fmt::join(names, " "))).substr(0, 8);
  }
  return "";
}

/// All that tells one such crash from another.
std::string circumstances(const Outcome& outcome, const std::filesystem::path& trace,
                          const std::string& test) {
  if (outcome.call_state != CallState::returned)
    return fmt::format("in {} #{}", printable(outcome.function), way_to(outcome, trace));
  const std::string program = Reader::unchecked(trace).metadata().application.name;
  return fmt::format("in {}{}{}, after {} #{}", printable(program), test.empty() ? "" : ", test ",
                     printable(test), printable(outcome.function), way_to(outcome, trace));
}

/// `unfinished` are the kernels that may be guilty, where the outcome names none.
std::string wide_signature(const Outcome& outcome, const std::set<std::string>& unfinished) {
  Signature signature = portable_part(outcome.signature);
  signature.text = stable_message(signature.text);
  // Which call meets a kernel's failure, and with which code, is a matter of timing.
  if (!unfinished.empty()) {
    signature.function.clear();
    if (is_device_error(outcome)) signature = {.kind = signature.kind, .symptom = Symptom::device_fault};
  }
  std::string line = to_string(signature);
  if (outcome.site == Site::application) line += " in the application";
  if (!unfinished.empty()) line += fmt::format(" after kernel {}", fmt::join(unfinished, ", "));
  if (outcome.guard || outcome.argument)
    line += fmt::format(", argument {}", outcome.guard ? outcome.guard->argument : *outcome.argument);
  return line + stable_place(outcome);
}

}  // namespace

FailureName name_failure(const Outcome& outcome, const std::filesystem::path& trace,
                         const std::string& test) {
  const bool names_kernel = !outcome.signature.kernel.empty();
  GuiltyKernels guilty;
  if (names_kernel || is_kernel_assertion(outcome) ||
      ((may_be_a_kernels(outcome) || lacks_stack(outcome)) && outcome.call))
    guilty = guilty_kernels(trace, outcome);
  // A ticket has the id of the recording that it was made from.
  if (const std::string original = Reader::unchecked(trace).metadata().reduction.original_code;
      !guilty.code.empty() && !original.empty())
    guilty.code = original;
  const std::set<std::string> unfinished =
      names_kernel || is_kernel_assertion(outcome) ? std::set<std::string>() : guilty.names;
  const std::string code = guilty.code.empty() ? "" : fmt::format(" (code {})", guilty.code);

  if (outcome.kind() == OutcomeKind::cut_off) {
    const std::string signature =
        fmt::format("{} {}", wide_signature(outcome, {}), circumstances(outcome, trace, test));
    return {signature, failure_id(signature)};
  }
  if (lacks_stack(outcome)) {
    const std::string signature =
        fmt::format("{}{}, without a stack{}", wide_signature(outcome, unfinished), code,
                    unfinished.empty() ? ", " + circumstances(outcome, trace, test) : "");
    return {signature, failure_id(signature), {}, failure_id(wide_signature(outcome, {}))};
  }

  FailureName name{.signature = wide_signature(outcome, unfinished) + code};
  for (const std::int32_t status : alike_statuses(outcome.signature.api, outcome.signature.code)) {
    Outcome alike = outcome;
    alike.signature.code = status;
    name.wide_ids.push_back(failure_id(wide_signature(alike, unfinished)));
  }
  name.id = name.wide_ids.front();
  if (!code.empty())
    name.id.replace(shared_digits, name.id.npos, failure_id(name.id + code), 0,
                    failure_id_size - shared_digits);
  return name;
}

Known look_up(const FailureName& name, const std::set<std::string>& list) {
  if (list.contains(name.id)) return Known::exactly;
  const auto is_listed = [&](const std::string& id) { return list.contains(id); };
  const auto narrows = [&](const std::string& id) {
    return id.starts_with(name.id.substr(0, shared_digits)) && std::ranges::count(name.wide_ids, id) == 0;
  };
  return std::ranges::any_of(name.wide_ids, is_listed) && std::ranges::none_of(list, narrows)
             ? Known::by_wide_id
             : Known::no;
}

}  // namespace clrepro
