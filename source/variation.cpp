#include "source/variation.h"

#include <algorithm>

#include "source/directives.h"
#include "source/parameters.h"

namespace clrepro::source {
namespace {

constexpr std::string_view inexact_functions =
    "mad mix smoothstep sqrt rsqrt cbrt hypot exp exp2 exp10 expm1 log log2 log10 log1p pow pown powr rootn "
    "sin cos tan sincos sinpi cospi tanpi sinh cosh tanh asin acos atan atan2 asinh acosh atanh asinpi "
    "acospi atanpi atan2pi erf erfc tgamma lgamma lgamma_r ilogb degrees radians dot cross length distance "
    "normalize";

bool has_prefix(std::string_view name, std::initializer_list<std::string_view> prefixes) {
  return std::ranges::any_of(prefixes, [&](std::string_view prefix) { return name.starts_with(prefix); });
}

bool is_inexact(std::string_view function) {
  return has_prefix(function, {"native_", "half_", "fast_"}) || one_of(function, inexact_functions);
}

bool uses_sub_groups(std::string_view function) {
  return has_prefix(function, {"sub_group_", "get_sub_", "intel_sub_", "get_num_sub_", "get_max_sub_"});
}

/// The sum that atomics leave is the same in any order. What each of them returns is not.
bool depends_on_order(const Tree& tree, std::size_t call) {
  const std::string_view name = tree.word(call);
  if (!name.starts_with("atomic_") && !name.starts_with("atom_")) return false;
  const bool is_statement =
      one_of(tree.word(call - 1), "; { } ) else") && tree.word(tree.skip(call + 1)) == ";";
  return !is_statement || !one_of(name.substr(name.rfind('_') + 1), "add sub inc dec min max and or xor");
}

bool is_float(const Word& word) {
  if (word.kind == WordKind::number) return word.text.find('.') != std::string::npos;
  return element_named(word.text).sort == ElementType::Sort::floating || word.text == "read_imagef";
}

}  // namespace

Variation variation_in(const Tree& tree, const Declaration& kernel) {
  Variation found;
  bool divides = false;
  for (const Declaration* reached : reached_by(tree, kernel)) {
    for (std::size_t at = reached->range.begin; at < reached->range.end; ++at) {
      const std::string_view word = tree.word(at);
      const bool called = tree.word(at + 1) == "(";
      // A sampler that the source declares has its filter there.
      const bool may_filter = one_of(word,
                                     "CLK_FILTER_LINEAR CLK_NORMALIZED_COORDS_TRUE CLK_ADDRESS_REPEAT "
                                     "CLK_ADDRESS_MIRRORED_REPEAT") ||
                              (word == "sampler_t" && kernel.parameters.holds(at));
      if (found.inexact.empty() && (may_filter || (called && is_inexact(word))))
        found.inexact = "`" + std::string(word) + "`";
      if (found.open.empty() &&
          (word == "CLK_ADDRESS_NONE" || (called && (uses_sub_groups(word) || depends_on_order(tree, at)))))
        found.open = "`" + std::string(word) + "`";
      found.may_contract |= is_float(tree.text.words[at]);
      found.asks_group |= has_prefix(word, {"work_group_", "async_work_group_"}) ||
                          one_of(word,
                                 "get_local_id get_local_size get_local_linear_id get_enqueued_local_size "
                                 "get_group_id get_num_groups local __local barrier");
      found.asks_grid |=
          one_of(word, "get_global_size get_global_offset get_global_linear_id get_group_id get_num_groups");
      divides |= one_of(word, "/ /=");
    }
  }
  if (found.inexact.empty() && found.may_contract && divides) found.inexact = "a division beside floats";
  return found;
}

std::string device_macro_in(std::string_view text) {
  const std::vector<Directive> directives = find_directives(text);
  for (const Directive& directive : directives) {
    if (!one_of(directive.name, "if ifdef ifndef elif")) continue;
    for (const Word& word : tokenize(directive.rest).words) {
      const auto defines_it = [&](const Directive& other) {
        return other.name == "define" && other.rest.starts_with(word.text);
      };
      if (word.text.starts_with("__") && !word.text.starts_with("__OPENCL") && word.text != "__cplusplus" &&
          std::ranges::none_of(directives, defines_it))
        return word.text;
    }
  }
  return "";
}

}  // namespace clrepro::source
