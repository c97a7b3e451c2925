#include "report/text/answer.h"

#include <fmt/format.h>

#include <set>
#include <sstream>

#include "base/text.h"
#include "format/failure.h"
#include "format/text.h"
#include "model/memory/tensors.h"

namespace clrepro {
namespace {

/// "at render.c:81 (call 47)"; empty if neither is known.
std::string place_of_call(const std::string& line, std::optional<std::uint64_t> call, CallNumbers numbers) {
  const std::string number = call ? fmt::format("call {}{}", with_commas(*call), numbers.value_or("")) : "";
  if (line.empty()) return call ? "in " + number : "";
  return call && numbers ? fmt::format("at {} ({})", line, number) : "at " + line;
}

std::string line_of(const Outcome& outcome) { return outcome.caller ? to_string(*outcome.caller) : ""; }

/// "clFinish (call 7)", or "clFinish, called at render.c:90".
std::string call_text(const Outcome& outcome, CallNumbers numbers) {
  const bool has_line = outcome.caller && !outcome.caller_launched && outcome.site != Site::application;
  const std::string function = printable(outcome.function);
  if (has_line)
    return fmt::format("{}, called {}", function, place_of_call(line_of(outcome), outcome.call, numbers));
  return outcome.call
             ? fmt::format("{} (call {}{})", function, with_commas(*outcome.call), numbers.value_or(""))
             : function;
}

/// The guilty kernel or else the call, and then the predicate.
std::string about_kernel_or_call(const Outcome& outcome, CallNumbers numbers, std::string_view predicate) {
  const std::string kernel = with_plain_names(outcome.signature.kernel);
  if (kernel.empty() || is_refusal(outcome)) {
    const bool has_clause = outcome.caller && !outcome.caller_launched;
    return fmt::format("{}{} {}.", outcome.function.empty() ? "The application" : call_text(outcome, numbers),
                       has_clause && !outcome.function.empty() ? "," : "", predicate);
  }
  const bool is_line_of_launch =
      outcome.caller_launched || (outcome.launch && outcome.launch == outcome.call);
  const std::string place = place_of_call(is_line_of_launch ? line_of(outcome) : "", outcome.launch, numbers);
  if (!place.empty())
    return fmt::format("Kernel `{}`, launched {}, {}.", printable(kernel), place, predicate);
  return fmt::format("Kernel `{}` {}{}.", printable(kernel), predicate,
                     outcome.call ? ", during " + call_text(outcome, numbers) : "");
}

std::string crash_or_hang(const Outcome& outcome, CallNumbers numbers) {
  const Signature& signature = outcome.signature;
  if (is_kernel_assertion(outcome)) return about_kernel_or_call(outcome, numbers, "fails an assert");
  const std::string symptom = message_of({.symptom = signature.symptom});
  const std::string predicate =
      outcome.kind() == OutcomeKind::hang ? "hangs" + (symptom.empty() ? "" : " " + symptom)
      : signature.signal == 0             ? fmt::format("ends the process with exit({})", signature.code)
                                          : fmt::format("crashes ({}{})", signal_name(signature.signal),
                                            symptom.empty() ? "" : ", " + symptom);
  const std::string_view api = name_of(signature.api);
  const auto around_call = [&](std::string_view relation) {
    return outcome.call ? fmt::format(", {} {}", relation, call_text(outcome, numbers)) : "";
  };
  if (outcome.site == Site::application)
    return fmt::format(
        "The application {} in its own code, outside {}{}.", predicate, api,
        outcome.caller && !outcome.caller_launched ? ", at " + line_of(outcome) : around_call("after"));
  if (!signature.kernel.empty()) return about_kernel_or_call(outcome, numbers, predicate);
  if (outcome.site == Site::driver_thread)
    return fmt::format("The application {} on a thread of the driver{}.", predicate, around_call("during"));
  if (outcome.site == Site::unknown && !outcome.stacks.empty() && !signature.module.empty())
    return fmt::format("The application {} inside {}{}.", predicate, printable(signature.module),
                       around_call("at or after"));
  if (outcome.call_state == CallState::returned)
    return fmt::format("The application {} while no {} call is running{}.", predicate, api,
                       around_call("after"));
  return about_kernel_or_call(outcome, numbers, predicate);
}

ChainSentence writer_of(const ChainStep& step, CallNumbers numbers) {
  // Where a library made the call, the application's line says little.
  const bool is_in_library = !step.caller.empty() && !step.caller.front().stack.empty();
  const std::string line = is_in_library
                               ? fmt::format("{}, from {}", to_string(step.caller.front().stack.front()),
                                             to_string(step.caller.front()))
                               : nearest_lines(step.caller);
  const std::string module = step.caller.empty() ? "" : step.caller.front().module;
  const std::string place = place_of_call(line, step.call, numbers) +
                            (module.empty() ? "" : fmt::format(" in module `{}`", printable(module))) +
                            (step.rank ? fmt::format(" on rank {}", *step.rank) : "");
  if (step.is_delivery)
    return {step.sender
                ? fmt::format("{} delivered it from rank {}, {}.", step.function, *step.sender, place)
                : fmt::format("{} computed it from the data of all ranks, {}.", step.function, place)};
  if (step.write && step.is_copy) return {fmt::format("A kernel copied it there, launched {}.", place)};
  if (step.write)
    return {
        fmt::format("Kernel `{}`{}, launched {}, wrote that value{}.", with_plain_names(step.write->kernel),
                    step.operation.empty() ? "" : fmt::format(" for `{}`", step.operation), place,
                    step.was_copied ? " at the copy's source" : ""),
        step.write->place.line != 0 ? std::optional(step.write->place) : std::nullopt};
  if (step.is_copy) return {fmt::format("{} copied it there {}.", step.function, place)};
  return {fmt::format("The host sent that value, with {} {}.", step.function, place)};
}

/// Of a value whose read no checker has seen.
void add_tried_value(std::vector<ChainSentence>& sentences, const ChainStep& step) {
  constexpr std::size_t most_tensors = 3;
  const std::string tensor = step.tensor ? fmt::format(" ({})", describe(*step.tensor)) : "";
  if (step.is_first_not_finite)
    return sentences.push_back({fmt::format(
        "The launches just before it wrote NaNs. They go back to the {} at element {} of a tensor{}.",
        step.value == "nan" ? "NaN" : "infinity", step.read.index, tensor)});
  sentences.push_back({fmt::format(
      "The bad value is {}, in {}{}. With 0 there{}, the kernel passes.", step.value, element_text(step.read),
      tensor,
      step.zeroed == 1
          ? ""
          : fmt::format(" and in {} like it", counted(step.zeroed - 1, "element", "elements")))});
  std::vector<std::string> others;
  for (const Tensor& other : step.other_tensors)
    if (!other.is_new) others.push_back(fmt::format("({})", describe(other)));
  if (others.empty() || others.size() > most_tensors) return;
  sentences.push_back(
      {fmt::format("The kernel is also given {} {}.", others.size() == 1 ? "the tensor" : "the tensors",
                   fmt::join(others, " and "))});
}

}  // namespace

std::string what_happens(const Outcome& outcome, CallNumbers numbers) {
  const Signature& signature = outcome.signature;
  const auto about = [&](const std::string& predicate) {
    return about_kernel_or_call(outcome, numbers, predicate);
  };
  const std::string argument = outcome.argument ? fmt::format(" in argument {}", *outcome.argument) : "";
  const std::string element = outcome.element ? ", element " + with_commas(*outcome.element) : "";
  switch (outcome.kind()) {
    case OutcomeKind::ok:
      return fmt::format("Nothing in {} fails.", name_of(signature.api));
    case OutcomeKind::crash:
    case OutcomeKind::hang:
      return crash_or_hang(outcome, numbers);
    case OutcomeKind::api_error:
      return about(fmt::format("{} {}",
                               is_refusal(outcome) || signature.kernel.empty() ? "returns" : "dies of",
                               status_name(signature.api, signature.code)));
    case OutcomeKind::build_error:
      return about("fails to build the program");
    case OutcomeKind::out_of_bounds:
      return about("writes outside a buffer");
    case OutcomeKind::wrong_result:
      return about(signature.kernel.empty() ? "gives a wrong result" : "computes a wrong result");
    case OutcomeKind::not_finite:
      return about(fmt::format("makes the first {}{}{}", printable(signature.text), argument, element));
    case OutcomeKind::invalid:
      return about(fmt::format("has a bug that the driver does not report ({})", printable(signature.text)));
    case OutcomeKind::unstable:
      return about("gives different results on the same inputs");
    case OutcomeKind::cut_off:
      break;
  }
  return fmt::format("The recording ends with no verdict{}{}.",
                     signature.signal != 0 ? fmt::format(" ({})", signal_name(signature.signal)) : "",
                     outcome.call ? ", at " + call_text(outcome, numbers) : "");
}

std::string quoted_message(const Outcome& outcome, const Finding* cause) {
  constexpr std::size_t longest = 300;
  const OutcomeKind kind = outcome.kind();
  const bool is_told =
      cause && (cause->kind == FindingKind::assertion || cause->kind == FindingKind::source_error ||
                cause->kind == FindingKind::not_finite || kind == OutcomeKind::invalid);
  if (is_told || outcome.guard) return "";
  const bool has_values = kind == OutcomeKind::wrong_result || kind == OutcomeKind::not_finite;
  const std::string& text =
      has_values || kind == OutcomeKind::invalid ? outcome.detail : outcome.signature.text;
  return text.substr(0, std::min(text.find('\n'), longest));
}

std::string verdict_text(const Explanation& explanation) {
  if (explanation.verdict == Verdict::unknown) return "unknown";
  return fmt::format("{}a bug in the {}", explanation.not_proven.empty() ? "" : "most likely ",
                     name_of(explanation.verdict));
}

std::string cause_text(const Explanation& explanation) {
  const Finding* const cause = explanation.cause();
  if (!cause && !explanation.findings.empty() &&
      explanation.findings.front().kind == FindingKind::unstable_result)
    return with_plain_names(explanation.reason);
  const bool is_brief =
      cause && cause->proof == Proof::proven && !cause->brief.empty() && !cause->source_line.empty();
  return fmt::format("{}: {}", verdict_text(explanation),
                     is_brief ? cause->brief : with_plain_names(explanation.reason));
}

std::string quoted_line(const Explanation& explanation, const SourcePlace& place) {
  const auto found = explanation.users_lines.find({place.line, place.text});
  if (found != explanation.users_lines.end())
    return fmt::format("{} | {}", to_string(found->second), place.text);
  return fmt::format("{}{} | {}", place.file.empty() ? "line " : place.file + ":", place.line, place.text);
}

std::vector<SourcePlace> places_of(const Finding& finding) {
  std::vector<SourcePlace> places = {{finding.file, finding.line, finding.source_line},
                                     {finding.file, finding.other_line, finding.other_source_line}};
  std::erase_if(places, [](const SourcePlace& place) { return place.text.empty(); });
  return places;
}

std::string nearest_lines(const CallSite& site) {
  if (site.empty()) return "";
  return to_string(site.front()) +
         (site.size() > 1 && to_string(site[1]) != to_string(site[0]) ? ", from " + to_string(site[1]) : "");
}

std::vector<std::string> sentences_on_launch(const Explanation& explanation, const CallSite& site) {
  std::vector<std::string> sentences;
  std::set<std::string> makers;
  for (const Caller& maker : explanation.tensor_makers) makers.insert(to_string(maker));
  if (!makers.empty())
    sentences.push_back(
        fmt::format("The launch has no line of its own, as in a backward pass. Its tensors were made at {}.",
                    fmt::join(makers, " and ")));
  if (site.empty()) return sentences;
  const Caller& own = site.front();
  if (!own.stack.empty() || !own.module.empty())
    sentences.push_back(
        fmt::format("{} launched it{}{}.", to_string(own),
                    own.module.empty() ? "" : fmt::format(" in module `{}`", printable(own.module)),
                    own.stack.empty() ? "" : " through " + to_string(own.stack)));
  if (explanation.launch_ordinal > 1 && explanation.kernel_owner != "program")
    sentences.push_back(
        fmt::format("It is the kernel's {} launch from there.", ordinal(explanation.launch_ordinal)));
  return sentences;
}

std::vector<ChainSentence> chain_sentences(const std::vector<ChainStep>& chain, CallNumbers numbers,
                                           std::size_t launches) {
  std::vector<ChainSentence> sentences;
  for (const ChainStep& step : chain) {
    if (launches == 0) break;
    if (!step.was_copied && step.read.dimensions == 0)
      add_tried_value(sentences, step);
    else if (!step.was_copied)
      sentences.push_back(
          {fmt::format("{} {} had read {} = {}.", sentences.empty() ? "Work-item" : "Its work-item",
                       work_item_text(step.read), element_text(step.read), step.value)});
    if (step.call) sentences.push_back(writer_of(step, numbers));
    if (step.write && !step.is_copy) --launches;
  }
  return sentences;
}

std::string size_text(const Totals& small, const Totals& original) {
  const auto amount = [](std::uint64_t bytes, std::string_view noun) {
    return bytes == 0 ? fmt::format("no {}", noun) : fmt::format("{} of {}", human_size(bytes), noun);
  };
  return fmt::format("{}{}, {} and {}", small.calls < original.calls ? with_commas(small.calls) + " of " : "",
                     counted(std::max(small.calls, original.calls), "call", "calls"),
                     amount(small.source_bytes, "kernel source"), amount(small.data_bytes, "data"));
}

std::string without_repeats(std::string_view text) {
  struct Group {
    std::string first;
    std::string shape;
    std::uint64_t more = 0;
  };
  std::vector<Group> groups;
  std::istringstream lines{std::string(text)};
  for (std::string line; std::getline(lines, line);) {
    std::string shape = line;
    std::erase_if(shape, [](char letter) { return letter >= '0' && letter <= '9'; });
    // Short lines that look alike are rows of values, each of which counts.
    constexpr std::size_t shortest = 40;
    if (!groups.empty() && shape.size() >= shortest && groups.back().shape == shape)
      ++groups.back().more;
    else
      groups.push_back({line, shape});
  }
  std::string shown;
  for (const Group& group : groups) {
    shown += group.first + "\n";
    if (group.more > 0)
      shown += fmt::format("(and {} like it)\n", counted(group.more, "more line", "more lines"));
  }
  return shown;
}

}  // namespace clrepro
