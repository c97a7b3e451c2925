#include "source/accesses.h"

#include <algorithm>
#include <utility>

namespace clrepro::source {
namespace {

enum class Effect : std::uint8_t { reads, writes, updates, escapes };

class Body {
 public:
  Body(const Tree& tree, const Declaration& kernel) : tree_(tree), body_(kernel.body) {}

  Effect effect_at(std::size_t name) const {
    const bool indexed = tree_.word(name + 1) == "[" || tree_.word(name + 1) == "->";
    const bool starred = !indexed && is_prefix(name - 1, "*") && !one_of(tree_.word(name + 1), "++ --");
    const std::size_t first = starred ? name - 1 : name;
    if (is_prefix(first - 1, "&")) return effect_of_builtin(first - 1);
    if (!indexed && !starred) return effect_of_builtin(name);
    const std::string_view next = tree_.word(end_of_selectors(name + 1));
    if (next == "=") return Effect::writes;
    if (one_of(next, "+= -= *= /= %= &= |= ^= <<= >>= ++ --") || one_of(tree_.word(first - 1), "++ --"))
      return Effect::updates;
    // A member may be an array, which stands for its address.
    const bool has_member = tree_.word(name + 1) == "->" || tree_.word(tree_.skip(name + 1)) == ".";
    return has_member && one_of(tree_.word(first - 1), "( , =") && one_of(next, ") , ;") ? Effect::escapes
                                                                                         : Effect::reads;
  }

  bool has_global_index(std::size_t name) const {
    return tree_.word(name + 1) == "[" && is_global_id(Range{name + 1, tree_.skip(name + 1)}.inside());
  }

  /// The end of the innermost statement that holds the word.
  std::size_t statement_end(std::size_t word) const {
    std::size_t end = body_.end;
    for (const Statement& statement : tree_.statements)
      if (statement.range.holds(word)) end = statement.range.end;
    return end;
  }

  /// Whether some work-item is sure to get there, if the launch is not empty.
  bool is_reached(std::size_t word) const {
    return std::ranges::all_of(tree_.statements, [&](const Statement& statement) {
      const Range range = statement.range;
      if (!body_.holds(range.begin) || range.begin > word) return true;
      const std::string_view keyword = tree_.word(range.begin);
      const bool matters = range.holds(word) || has_any(range, "return continue break goto");
      if (matters && keyword == "if")
        return !statement.optional.holds(word) &&
               is_bounds_check({range.begin + 1, tree_.skip(range.begin + 1)});
      if (matters && one_of(keyword, "switch while")) return false;
      return statement_end(word) != range.end || !has_any({range.begin, word}, "? && || sizeof") ||
             keyword == "{";
    });
  }

 private:
  bool has_any(Range range, std::string_view words) const {
    for (std::size_t at = range.begin; at < range.end; ++at)
      if (one_of(tree_.word(at), words)) return true;
    return false;
  }

  bool is_prefix(std::size_t at, std::string_view sign) const {
    if (tree_.word(at) != sign) return false;
    const WordKind before = tree_.text.words[at - 1].kind;
    // Behind a closing parenthesis it may follow a cast or a condition. No number is multiplied by a pointer.
    return one_of(tree_.word(at - 1), "else return do") ||
           (before == WordKind::punctuation && tree_.word(at - 1) != "]");
  }

  std::size_t end_of_selectors(std::size_t at) const {
    while (one_of(tree_.word(at), "[ . ->")) at = tree_.word(at) == "[" ? tree_.skip(at) : at + 2;
    return at;
  }

  /// For a pointer or an image at the start of an argument.
  Effect effect_of_builtin(std::size_t first) const {
    if (!one_of(tree_.word(first - 1), "( ,")) return Effect::escapes;
    std::size_t open = first - 1;
    while (open > body_.begin && (tree_.word(open) != "(" || tree_.skip(open) <= first)) --open;
    const std::string_view function = tree_.word(open - 1);
    if (function.starts_with("vload") || function.starts_with("read_image")) return Effect::reads;
    if (function.starts_with("vstore") || function.starts_with("write_image")) return Effect::writes;
    const bool atomic = function.starts_with("atomic_") || function.starts_with("atom_");
    const std::string_view operation = function.substr(function.rfind('_') + 1);
    return atomic && one_of(operation, "add sub inc dec min max and or xor") ? Effect::updates
                                                                             : Effect::escapes;
  }

  bool is_global_id(Range index) const {
    if (tree_.spell(index) == "get_global_id ( 0 )") return true;
    const Variable* variable = index.size() == 1 ? variable_named(index.begin) : nullptr;
    if (!variable || tree_.spell(variable->initializer) != "get_global_id ( 0 )") return false;
    return std::ranges::none_of(tree_.uses(tree_.word(index.begin), variable->scope), [&](std::size_t at) {
      return at != variable->name && one_of(tree_.word(at + 1), "= += -= *= /= <<= >>= ++ --");
    });
  }

  const Variable* variable_named(std::size_t at) const {
    const auto found = std::ranges::find_if(tree_.variables, [&](const Variable& variable) {
      return body_.holds(variable.name) && variable.scope.holds(at) &&
             tree_.word(variable.name) == tree_.word(at);
    });
    return found == tree_.variables.end() ? nullptr : &*found;
  }

  bool names_an_id(Range range) const {
    constexpr std::string_view ids = "get_global_id get_local_id get_group_id";
    for (std::size_t at = range.begin; at < range.end; ++at)
      if (const Variable* variable = variable_named(at); variable && has_any(variable->initializer, ids))
        return true;
    return has_any(range, ids);
  }

  bool is_bounds_check(Range condition) const {
    return std::ranges::all_of(tree_.split(condition.inside(), "&& ||"), [&](Range part) {
      return has_any(part, "< <= > >=") && !has_any(part, "[") && names_an_id(part);
    });
  }

  const Tree& tree_;
  const Range body_;
};

}  // namespace

Accesses accesses_of(const Tree& tree, const Declaration& kernel, const Parameter& parameter) {
  const Body body(tree, kernel);
  Accesses found;
  std::size_t written_from = SIZE_MAX;  // a statement reads before it stores
  for (const std::size_t name : tree.uses(parameter.name, kernel.body)) {
    const Effect effect = body.effect_at(name);
    const bool reads = effect == Effect::reads || effect == Effect::updates;
    if (reads && !found.first_read && name < written_from) {
      found.first_read = name;
      found.first_read_is_sure = body.is_reached(name);
    }
    if (effect == Effect::escapes && !parameter.constant) written_from = std::min(written_from, name);
    if (effect == Effect::writes) written_from = std::min(written_from, body.statement_end(name));
    found.reads |= reads;
    found.writes |= effect == Effect::writes || effect == Effect::updates;
    found.escapes |= effect == Effect::escapes;
    found.by_global_id &= body.has_global_index(name);
  }
  return found;
}

bool is_steered_by(const Tree& tree, const Declaration& kernel,
                   std::set<std::string, std::less<>> parameters) {
  const auto depends = [&](Range range) {
    for (std::size_t at = range.begin; at < range.end; ++at)
      if (parameters.contains(tree.word(at))) return true;
    return false;
  };
  // Each name that is given a value which depends on them joins them.
  for (std::size_t known = 0; std::exchange(known, parameters.size()) != parameters.size();) {
    for (std::size_t at = kernel.body.begin; at < kernel.body.end; ++at) {
      std::size_t sign = at + 1;
      while (one_of(tree.word(sign), "[ . ->")) sign = tree.word(sign) == "[" ? tree.skip(sign) : sign + 2;
      if (tree.is_name(at) && one_of(tree.word(sign), "= += -= *= /= %= &= |= ^= <<= >>=") &&
          depends({sign, tree.find({sign, kernel.body.end}, "; , )")}))
        parameters.emplace(tree.word(at));
    }
  }
  for (std::size_t at = kernel.body.begin; at < kernel.body.end; ++at) {
    const std::string_view before = tree.word(at - 1);
    const bool is_call =
        tree.is_name(at - 1) && (find_definition(tree, before) || before.starts_with("vload") ||
                                 before.starts_with("vstore") || before.starts_with("atom"));
    const bool decides =
        tree.word(at) == "[" ||
        (tree.word(at) == "(" && (is_call || one_of(before, "if while for switch") ||
                                  (before == "*" && one_of(tree.word(at - 2), "= ; { } ( ,"))));
    if (decides && depends({at, tree.skip(at)})) return true;
  }
  // A pointer that is worked out from them may be followed anywhere.
  return std::ranges::any_of(tree.variables, [&](const Variable& variable) {
    return kernel.body.holds(variable.name) && tree.word(variable.name - 1) == "*" &&
           parameters.contains(tree.word(variable.name));
  });
}

unsigned line_of(const Tree& tree, std::size_t word) {
  std::size_t line = 1;
  for (std::size_t at = 0; at <= word; ++at) {
    line += std::ranges::count(tree.text.words[at].space, '\n');
    if (at < word) line += std::ranges::count(tree.text.words[at].text, '\n');
  }
  return static_cast<unsigned>(line);
}

}  // namespace clrepro::source
