#include "report/failure_id.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <vector>

#include "base/paths.h"
#include "base/signals.h"
#include "format/failure.h"
#include "format/reader.h"
#include "format/text.h"
#include "model/state.h"
#include "monitor/verdict.h"

namespace clrepro {
namespace {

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

bool is_device_error(const Outcome& outcome) {
  return outcome.kind() == OutcomeKind::api_error && means_device_failure(outcome.signature.code);
}

bool may_be_a_kernels(const Outcome& outcome) {
  if (!outcome.signature.kernel.empty() || outcome.site == Site::application) return false;
  const Frame* const culprit = first_culprit(outcome);
  return is_device_error(outcome) || outcome.signature.symptom == Symptom::device_fault ||
         (outcome.kind() == OutcomeKind::hang && outcome.signature.symptom != Symptom::in_compiler) ||
         (culprit && culprit->module.empty());
}

/// Those launched since the last wait that ended well, up to the call.
std::set<std::string> unfinished_kernels(const std::filesystem::path& trace, std::uint64_t last) {
  Reader reader = Reader::unchecked(trace);
  State state;
  std::set<std::string> kernels;
  while (const auto step = reader.next()) {
    const auto* call = std::get_if<Call>(&*step);
    if (!call) continue;
    if (call->row().made == ObjectType::kernel || call->meaning() == Meaning::make_all_kernels)
      state.apply(call->index, *call);
    if (call->meaning() == Meaning::launch) kernels.insert(printable(state.kernel_name(*call)));
    if (call->index >= last) break;
    if (call->blocks() && call->status == 0) kernels.clear();
  }
  return kernels;
}

}  // namespace

std::string stable_signature(const Outcome& outcome, const std::filesystem::path& trace) {
  Signature signature = portable_part(outcome.signature);
  signature.text = stable_message(signature.text);
  const std::set<std::string> kernels = may_be_a_kernels(outcome) && outcome.call
                                            ? unfinished_kernels(trace, *outcome.call)
                                            : std::set<std::string>();
  // Which call meets a kernel's failure, and with which code, is a matter of timing.
  if (!kernels.empty()) {
    signature.function.clear();
    if (is_device_error(outcome)) signature = {.kind = signature.kind, .symptom = Symptom::device_fault};
  }
  std::string line = to_string(signature);
  if (outcome.site == Site::application) line += " in the application";
  if (!kernels.empty()) line += fmt::format(" after kernel {}", fmt::join(kernels, ", "));
  if (outcome.guard || outcome.argument)
    line += fmt::format(", argument {}", outcome.guard ? outcome.guard->argument : *outcome.argument);
  return line + stable_place(outcome);
}

std::string failure_id(std::string_view stable_signature) {
  return fmt::format("{:016x}", hash_chunk(stable_signature.data(), stable_signature.size()).low)
      .substr(0, failure_id_size);
}

}  // namespace clrepro
