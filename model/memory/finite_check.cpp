#include "model/memory/finite_check.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "model/memory/numbers.h"
#include "model/memory/rounding.h"

namespace clrepro {
namespace {

bool is_never_written(const State& state, const Contents& contents, ObjectId id) {
  const std::uint64_t size = state.memory(id)->size;
  const auto gaps = contents.never_written(state, {.object = id, .extent = Extent::linear(size)});
  return gaps.size() == 1 && gaps[0].end - gaps[0].begin == size;
}

}  // namespace

FiniteCheck::FiniteCheck(const State& state, const Call& launch, Contents& contents, const ReadMemory& read)
    : outcome_{.signature = {.kind = OutcomeKind::not_finite,
                             .kernel = std::string(state.kernel_name(launch)),
                             .api = launch.row().api},
               .call = launch.index,
               .function = std::string(launch.row().name),
               .launch = launch.index} {
  const std::vector<KernelArgument> arguments = arguments_of(state, launch, contents.sources());
  if (!arguments.empty() && std::ranges::all_of(arguments, &std::string::empty, &KernelArgument::type))
    leave_unchecked("the trace lacks the source that gives its types");
  // Frameworks pass most of their arrays in structs and in types of their own.
  const auto hides_numbers = [](const KernelArgument& argument) {
    return argument.memory != ObjectId{} && argument.element.sort == ElementType::Sort::unknown;
  };
  if (const auto hidden = std::ranges::find_if(arguments, hides_numbers);
      hidden != arguments.end() && launch.row().has(Role::arguments)) {
    if (unchecked_.empty())
      leave_unchecked(argument_title(*hidden) +
                      " points to numbers of no known type, so no result of it counts");
    hidden_input_ = argument_title(*hidden);
  }
  for (const KernelArgument& argument : arguments) {
    if (argument.memory == ObjectId{}) {
      if (argument.given) count_input(argument.given->value.text(), argument.element);
      continue;
    }
    if (argument.reads && is_never_written(state, contents, argument.memory)) unwritten_.push_back(argument);
    if (argument.element.sort == ElementType::Sort::floating) take(argument, read);
    if (argument.element.sort == ElementType::Sort::unknown && argument.writes && !argument.type.empty() &&
        hidden_input_.empty())
      leave_unchecked(argument_title(argument) + " is not of one type of number");
  }
}

void FiniteCheck::take(const KernelArgument& argument, const ReadMemory& read) {
  std::optional<std::string> bytes = read(argument.memory);
  if (!bytes) return leave_unchecked(argument_title(argument) + " cannot be read");
  bytes->erase(0, argument.offset);
  bytes->resize(std::min<std::size_t>(bytes->size(), argument.size));
  if (argument.reads) count_input(*bytes, argument.element);
  if (argument.writes) outputs_.push_back({argument, std::move(*bytes)});
}

void FiniteCheck::count_input(std::string_view bytes, ElementType type) {
  if (type.sort != ElementType::Sort::floating) return;
  for (std::uint64_t i = 0; !nan_given_ && (i = next_not_finite(bytes, type, i)) < bytes.size() / type.size;
       ++i)
    (std::isnan(number_at(&bytes[i * type.size], type)) ? nan_given_ : infinity_given_) = true;
}

void FiniteCheck::leave_unchecked(std::string_view reason) {
  unchecked_.push_back(fmt::format("kernel `{}`: {}", printable(outcome_.signature.kernel), reason));
}

std::optional<std::uint64_t> FiniteCheck::first_made(const Output& output, std::string_view after) {
  const ElementType type = output.argument.element;
  for (std::uint64_t i = 0; (i = next_not_finite(after, type, i)) < after.size() / type.size; ++i) {
    if (output.before.compare(i * type.size, type.size, after, i * type.size, type.size) == 0) continue;
    if (nan_given_) {
      leave_unchecked("a launch wrote a NaN or an infinity, but was given a NaN");
      break;
    }
    if (!infinity_given_ || std::isnan(number_at(&after[i * type.size], type))) return i;
  }
  return std::nullopt;
}

Outcome FiniteCheck::failure_at(const Output& output, std::string_view after, std::uint64_t element) const {
  const KernelArgument& argument = output.argument;
  const Statistics statistics = statistics_of(after, argument.element);
  const std::string value = number_text(after, element, argument.element);
  Outcome outcome = outcome_;
  outcome.signature.text = value == "nan" ? "NaN" : "infinity";
  outcome.argument = argument.index;
  outcome.element = element;
  outcome.offset = element * argument.element.size;
  outcome.detail = fmt::format(
      "{} {} of {} went from {} to {}; it now holds {} and {} among {}\n{}", name_of(argument.element),
      element, argument_title(argument), number_text(output.before, element, argument.element), value,
      counted(statistics.nan, "NaN", "NaNs"), counted(statistics.inf, "infinity", "infinities"),
      counted(statistics.count, "number", "numbers"),
      infinity_given_ ? "the launch was given infinities, but no NaN"
                      : "the launch was given no NaN and no infinity");
  return outcome;
}

std::optional<Outcome> FiniteCheck::failure(const ReadMemory& read) {
  // One that the kernel fills is its scratch space or its output, whatever else the source does with it.
  const auto is_still_blank = [&](const KernelArgument& argument) {
    const std::string bytes = read(argument.memory).value_or("");
    return bytes.find_first_not_of('\0') == bytes.npos;
  };
  for (const Output& output : outputs_) {
    const std::optional<std::string> whole = read(output.argument.memory);
    if (!whole) continue;
    const std::string_view after =
        std::string_view(*whole).substr(output.argument.offset, output.before.size());
    const std::optional<std::uint64_t> element = first_made(output, after);
    if (!element) continue;
    if (!hidden_input_.empty()) {
      leave_unchecked(fmt::format("a launch wrote a NaN or an infinity to {}, but its {} may have held one",
                                  argument_title(output.argument), hidden_input_));
      break;
    }
    const auto blank = std::ranges::find_if(unwritten_, is_still_blank);
    if (blank == unwritten_.end()) return failure_at(output, after, *element);
    leave_unchecked(fmt::format("a launch wrote a NaN or an infinity, but nothing had written its {}",
                                argument_title(*blank)));
    break;
  }
  return std::nullopt;
}

}  // namespace clrepro
