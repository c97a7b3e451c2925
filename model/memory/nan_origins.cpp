#include "model/memory/nan_origins.h"

#include <fmt/core.h>

#include <cmath>

#include "base/text.h"
#include "model/memory/addresses.h"
#include "model/memory/numbers.h"
#include "model/memory/rounding.h"

namespace clrepro {
namespace {

/// The indices of the first of each.
struct NotFinite {
  std::optional<std::uint64_t> nan;
  std::optional<std::uint64_t> infinity;

  bool any() const { return nan || infinity; }
};

/// It passes over the numbers that are as in `before`.
NotFinite not_finite_in(std::string_view bytes, ElementType type, std::string_view before = {}) {
  NotFinite found;
  if (type.sort != ElementType::Sort::floating) return found;
  for (std::uint64_t i = 0; !found.nan && (i = next_not_finite(bytes, type, i)) < bytes.size() / type.size;
       ++i) {
    const std::string_view number = bytes.substr(i * type.size, type.size);
    if (!before.empty() && before.substr(i * type.size, type.size) == number) continue;
    std::optional<std::uint64_t>& first =
        std::isnan(number_at(&bytes[i * type.size], type)) ? found.nan : found.infinity;
    if (!first) first = i;
  }
  return found;
}

/// Whether the launch's arguments hold the infinity that it wrote, as a number of that type or a wider one.
bool has_constant(const Call& launch, double infinity, ElementType type) {
  using enum ElementType::Sort;
  for (const Value& argument : launch.find(Role::arguments).items())
    for (const ElementType held : {type, {floating, 4}, {floating, 8}}) {
      const std::string_view bytes = argument.text();
      // Two bytes match by chance too often, but for the -inf of a mask it is worth the risk.
      if (held.size < 4 && infinity > 0) continue;
      for (std::size_t at = 0; at + held.size <= bytes.size(); at += held.size)
        if (number_at(&bytes[at], held) == infinity) return true;
    }
  return false;
}

Outcome outcome_at(const Call& launch, std::string_view kernel, const Tensor& tensor, std::string_view bytes,
                   std::uint64_t element, bool had_infinity) {
  const ElementType type = element_of(tensor);
  const std::string value = number_text(bytes, element, type);
  Outcome outcome{
      .signature = {.kind = OutcomeKind::not_finite, .kernel = std::string(kernel), .api = launch.row().api},
      .call = launch.index,
      .function = std::string(launch.row().name),
      .launch = launch.index};
  outcome.signature.text = value == "nan" ? "NaN" : "infinity";
  outcome.argument = argument_into(launch, tensor.address, tensor.end());
  outcome.element = element;
  outcome.offset = element * type.size;
  outcome.fault_address = tensor.address + element * type.size;
  outcome.detail = fmt::format("element {} of a tensor ({}) became {}\nthe launch's tensors held {}",
                               index_text(tensor, element), describe(tensor), value,
                               had_infinity ? "infinities, but no NaN" : "no NaN and no infinity");
  return outcome;
}

}  // namespace

const NanOrigins::Marked* NanOrigins::marked_at(std::uint64_t address, std::uint64_t size) const {
  const auto after = marked_.lower_bound(address + size);
  const Marked* const last = after == marked_.begin() ? nullptr : &std::prev(after)->second;
  return last && last->tensor.end() > address ? last : nullptr;
}

void NanOrigins::unmark(std::uint64_t address, std::uint64_t size) {
  while (const Marked* const marked = marked_at(address, size)) marked_.erase(marked->tensor.address);
}

void NanOrigins::take_input(const Tensor& tensor, std::string_view bytes) {
  const NotFinite found = not_finite_in(bytes, element_of(tensor));
  inputs_.has_any = true;
  inputs_.has_nan |= found.nan.has_value();
  inputs_.has_infinity |= found.infinity.has_value();
  const Marked* const marked = marked_at(tensor.address, tensor.bytes);
  // A workspace may carry the numbers from one kernel of an operator to the next.
  if (!marked || marked->origin->is_meant || (tensor.type == 0 ? marked->launch != launches_ : !found.any()))
    return;
  if (!inputs_.origin || marked->origin->outcome.launch < inputs_.origin->outcome.launch)
    inputs_.origin = marked->origin;
}

void NanOrigins::before_launch(const Call& launch) {
  inputs_ = {};
  for (Tensor& tensor : tensors_of(launch)) {
    std::string bytes = read_(tensor);
    if (tensor.is_new)
      unmark(tensor.address, tensor.bytes);
    else
      take_input(tensor, bytes);
    inputs_.contents.emplace_back(std::move(tensor), std::move(bytes));
  }
}

void NanOrigins::after_launch(const Call& launch, std::string_view kernel) {
  ++launches_;
  made_by_last_launch_.reset();
  for (const auto& [tensor, before] : inputs_.contents) {
    const ElementType type = element_of(tensor);
    const std::string after = read_(tensor);
    // A new tensor often lies where the last one with the very same NaNs has just been freed.
    const bool takes_over = tensor.is_new && inputs_.origin;
    const NotFinite made = takes_over        ? not_finite_in(after, type)
                           : after == before ? NotFinite()
                                             : not_finite_in(after, type, before);
    if (!made.any() && !(tensor.type == 0 && inputs_.origin)) continue;
    SharedOrigin origin = inputs_.origin;
    if (!origin && inputs_.has_nan) {
      if (remark_.empty())
        remark_ = fmt::format(
            "kernel `{}` wrote a NaN or an infinity, but was given a NaN that no launch is known to have "
            "made",
            printable(kernel));
      continue;
    }
    if (!origin) {
      const std::uint64_t element = made.nan ? *made.nan : made.infinity.value();
      const bool is_meant =
          !made.nan && (inputs_.has_infinity || !inputs_.has_any ||
                        has_constant(launch, number_at(&after[element * type.size], type), type));
      origin = std::make_shared<const Origin>(
          Origin{outcome_at(launch, kernel, with_batch_dimensions(tensor, launch), after, element,
                            inputs_.has_infinity),
                 is_meant});
      if (!is_meant && !made_by_last_launch_) made_by_last_launch_ = origin;
    }
    unmark(tensor.address, tensor.bytes);
    marked_[tensor.address] = {tensor, origin, launches_};
    if (!made.nan) continue;
    if (!last_nan_)
      remark_ = fmt::format(
          "kernel `{}` wrote a NaN in call {}, but the host read none, so that is not taken for a failure",
          printable(kernel), with_commas(launch.index));
    last_nan_ = origin;
    launch_of_last_nan_ = launches_;
  }
  inputs_ = {};
}

std::optional<Outcome> NanOrigins::see_transfer(const Call& transfer, bool goes_to_host) {
  const auto* const to = transfer.find(Role::destination_pointer).get<Host>();
  const auto* const from = transfer.find(Role::source_pointer).get<Host>();
  const Marked* const source = from ? marked_at((*from)->address, (*from)->extent.span()) : nullptr;
  std::optional<Marked> moved = source ? std::optional(*source) : std::nullopt;
  if (moved && goes_to_host && !moved->origin->is_meant) {
    const std::uint64_t begin = std::max((*from)->address, moved->tensor.address);
    const std::uint64_t end = std::min((*from)->address + (*from)->extent.span(), moved->tensor.end());
    const Tensor part{begin, end - begin, moved->tensor.type};
    if (not_finite_in(read_(part), element_of(part)).any()) return moved->origin->outcome;
  }
  if (!to || goes_to_host) return std::nullopt;
  const Tensor written{(*to)->address, (*to)->extent.span(), moved ? moved->tensor.type : 0};
  unmark(written.address, written.bytes);
  if (moved) marked_[written.address] = {written, moved->origin};
  return std::nullopt;
}

std::optional<Outcome> NanOrigins::failure_at_end() const {
  // Between a NaN and the assert that it trips lie the kernels that reduce it to a truth.
  constexpr std::uint64_t most_launches = 32;
  if (last_nan_ && launches_ - launch_of_last_nan_ < most_launches) return last_nan_->outcome;
  return made_by_last_launch_ ? std::optional(made_by_last_launch_->outcome) : std::nullopt;
}

}  // namespace clrepro
