#include "source/tree.h"

#include <algorithm>
#include <array>

namespace clrepro::source {
namespace {

/// What is nested deeper is left as plain words, which bounds the stack.
constexpr unsigned max_depth = 100;

constexpr std::array<std::string_view, 13> operators = {",",     "= += -= *= /= %= &= |= ^= <<= >>=",
                                                        "? :",   "||",
                                                        "&&",    "|",
                                                        "^",     "&",
                                                        "== !=", "< > <= >=",
                                                        "<< >>", "+ -",
                                                        "* / %"};
constexpr int assignment_level = 1;
constexpr int no_level = operators.size();

int level_of(std::string_view word) {
  return static_cast<int>(std::ranges::find_if(operators, [&](auto set) { return one_of(word, set); }) -
                          operators.begin());
}

}  // namespace

Tree::Tree(std::string_view source, Dialect language)
    : dialect(language), text(tokenize(source)), laid_out(lay_out(text.words) == source) {
  match_brackets();
  for (std::size_t at = 0; at < text.words.size();) {
    const std::size_t inside = scope_ends_.contains(at) ? at + 1 : enter_scope(at);
    at = inside > at ? inside : parse_declaration(at);
  }
}

std::string_view Tree::word(std::size_t at) const {
  return at < text.words.size() ? text.words[at].text : std::string_view();
}

bool Tree::is_name(std::size_t at) const {
  return at < text.words.size() && text.words[at].kind == WordKind::name && !is_keyword(word(at)) &&
         !is_type_word(word(at), dialect);
}

bool Tree::is_type(std::size_t at) const {
  return at < text.words.size() && text.words[at].kind == WordKind::name &&
         (is_type_word(word(at), dialect) || typedefs_.contains(word(at)));
}

std::size_t Tree::find(Range range, std::string_view choices) const {
  for (std::size_t at = range.begin; at < range.end; at = skip(at))
    if (one_of(word(at), choices)) return at;
  return range.end;
}

std::vector<Range> Tree::split(Range range, std::string_view separator) const {
  std::vector<Range> items;
  while (!range.empty()) {
    items.push_back({range.begin, find(range, separator)});
    range.begin = items.back().end + 1;
  }
  return items;
}

std::vector<std::size_t> Tree::uses(std::string_view name, Range range) const {
  std::vector<std::size_t> found;
  for (std::size_t at = range.begin; at < range.end; ++at)
    if (word(at) == name && !one_of(word(at - 1), ". ->")) found.push_back(at);
  return found;
}

std::string Tree::spell(Range range) const {
  std::string spelled;
  for (std::size_t at = range.begin; at < range.end; ++at) {
    const bool directive = text.words[at].kind == WordKind::directive;
    if (directive || at > range.begin) spelled += directive ? '\n' : ' ';
    spelled += word(at);
    if (directive) spelled += '\n';
  }
  return spelled;
}

std::size_t Tree::declared_name(Range range) const {
  std::size_t name = range.end;
  for (std::size_t at = range.begin; at < range.end && !one_of(word(at), "= :"); at = skip(at))
    if (is_name(at) && !one_of(word(at - 1), "struct union enum")) name = at;
  return name;
}

void Tree::match_brackets() {
  std::vector<std::size_t> open;
  for (std::size_t at = 0; at < text.words.size(); ++at) {
    behind_.push_back(at + 1);
    const std::string_view here = word(at);
    if (one_of(here, "( [ {")) open.push_back(at);
    if (!one_of(here, ") ] }")) continue;
    // A brace outranks parentheses left open inside it, so one typing slip does not spoil the whole file.
    while (here == "}" && !open.empty() && word(open.back()) != "{") open.pop_back();
    if (open.empty() || word(open.back()) != (here == ")" ? "(" : here == "]" ? "[" : "{")) continue;
    behind_[open.back()] = at + 1;
    open.pop_back();
  }
  if (dialect != Dialect::cxx) return;
  for (const auto& [angle, close] : template_brackets(text.words)) behind_[angle] = close + 1;
}

std::size_t Tree::parse_declaration(std::size_t begin) {
  Declaration declaration{.range = {begin, begin + 1}};
  if (text.words[begin].kind == WordKind::directive) {
    const auto names = names_in(text.words[begin]);
    if (names.size() > 1 && names[0] == "define") declaration.names = {names[1]};
    declarations.push_back(declaration);
    return begin + 1;
  }
  bool initialized = false;
  bool tagged = false;
  begin = parse_template_head(begin, declaration);
  const std::string_view tags = dialect == Dialect::cxx ? "struct class union enum" : "struct union enum";
  std::size_t at = begin;
  for (; at < text.words.size() && word(at) != ";" && declaration.body.empty(); at = skip(at)) {
    const Range group{at, skip(at)};
    initialized |= word(at) == "=";
    tagged |= one_of(word(at), tags);
    declaration.kernel |= one_of(word(at), dialect == Dialect::cxx ? "__global__" : "kernel __kernel");
    if (group.size() < 2 || initialized) continue;
    if (word(at) == "(" && at > begin && is_name(at - 1)) declaration.parameters = group;
    if (word(at) == "{" && (!declaration.parameters.empty() || !tagged)) declaration.body = group;
  }
  declaration.range.end = declaration.body.empty() ? std::min(at + 1, text.words.size()) : at;

  if (!declaration.parameters.empty()) declaration.names.emplace_back(word(declaration.parameters.begin - 1));
  if (!declaration.body.empty()) parse_block(declaration.body.inside(), 0);
  if (declaration.parameters.empty() && declaration.body.empty()) {
    const Range range{begin, at};
    for (const Range item : split(range, ","))
      if (const std::size_t name = declared_name(item); name < item.end)
        declaration.names.emplace_back(word(name));
    if (!uses("typedef", range).empty()) typedefs_.insert(declaration.names.begin(), declaration.names.end());
    const std::size_t tag = find(range, tags);
    const std::size_t brace = find({tag, find(range, "=")}, "{ ;");
    if (word(brace) == "{" && skip(brace) > brace + 1) {
      if (is_name(brace - 1)) declaration.names.emplace_back(word(brace - 1));
      if (word(tag) == "enum")
        for (const Range item : split(Range{brace, skip(brace)}.inside(), ","))
          declaration.names.emplace_back(word(item.begin));
    }
    note_cxx_types(declaration, begin);
    parse_variables(range, all(), 0);
  }
  declarations.push_back(std::move(declaration));
  return declarations.back().range.end;
}

void Tree::parse_block(Range inside, unsigned depth) {
  while (!inside.empty()) inside.begin = parse_statement(inside, depth, false);
}

std::size_t Tree::parse_statement(Range rest, unsigned depth, bool required) {
  if (rest.empty() || depth > max_depth) return rest.end;
  const std::size_t index = statements.size();
  statements.push_back({.depth = depth, .required = required});
  const std::size_t begin = rest.begin;
  std::size_t end = begin + 1;
  const bool macro_loop = is_name(begin) && word(end) == "(" && word(skip(end)) == "{";
  if (word(begin) == "{" && skip(begin) > end) {
    end = skip(begin);
    statements[index].parts = {Range{begin, end}.inside()};
    parse_block(Range{begin, end}.inside(), required ? depth : depth + 1);
  } else if (one_of(word(begin), "if for while switch do") || macro_loop) {
    end = parse_control(index, rest, depth);
  } else if (one_of(word(begin), "case default") ||
             ((is_name(begin) || one_of(word(begin), "public private protected")) && word(end) == ":")) {
    end = find(rest, ": ;") + 1;
  } else if (const std::size_t behind = parse_member_function(rest, depth); behind > begin) {
    end = behind;
  } else if (text.words[begin].kind != WordKind::directive) {
    end = find(rest, ";") + 1;
    parse_simple({begin, end - 1}, {begin, rest.end}, depth);
  }
  statements[index].range = {begin, std::min(end, rest.end)};
  return statements[index].range.end;
}

std::size_t Tree::parse_control(std::size_t index, Range rest, unsigned depth) {
  const std::string_view keyword = word(rest.begin);
  std::size_t at = rest.begin + 1;
  const auto body = [&] {
    const Range part{at, parse_statement({at, rest.end}, depth + 1, true)};
    const bool braced = word(at) == "{" && part.size() > 1;
    if (!part.empty()) statements[index].parts.push_back(braced ? part.inside() : part);
    at = part.end;
  };
  const auto header = [&] {
    const Range group{at, skip(at)};
    if (at >= rest.end || word(at) != "(" || group.size() < 2) return Range{};
    at = group.end;
    return group.inside();
  };
  if (keyword == "do") {
    body();
    if (at < rest.end && word(at) == "while") ++at;
    parse_expression(header(), Expression::Use::condition, depth);
    return std::min(word(at) == ";" ? at + 1 : at, rest.end);
  }
  const Range head = header();
  if (keyword != "for") parse_expression(head, Expression::Use::condition, depth);
  body();
  const auto clauses = keyword == "for" ? split(head, ";") : std::vector<Range>();
  for (std::size_t i = 0; i < clauses.size(); ++i) {
    if (i == 1)
      parse_expression(clauses[i], Expression::Use::condition, depth);
    else
      parse_simple(clauses[i], {head.begin, at}, depth);
  }
  if (keyword == "if" && at < rest.end && word(at) == "else") {
    const std::size_t branch = at++;
    body();
    statements[index].optional = {branch, at};
  }
  return at;
}

void Tree::parse_simple(Range range, Range scope, unsigned depth) {
  if (range.empty() || one_of(word(range.begin), "goto break continue")) return;
  if (word(range.begin) == "return")
    parse_expression({range.begin + 1, range.end}, Expression::Use::value, depth);
  else if (begins_with_type(range))
    parse_variables(range, scope, depth);
  else
    parse_expression(range, Expression::Use::effect, depth);
}

void Tree::parse_variables(Range range, Range scope, unsigned depth) {
  const auto items = split(range, ",");
  Range type;
  for (Range item : items) {
    const std::size_t name = declared_name(item);
    const std::size_t equals = find(item, "=");
    for (std::size_t at = item.begin; at < equals; at = skip(at)) {
      const Range group{at, skip(at)};
      if (group.size() < 2) continue;
      if (word(at) == "[") parse_expression(group.inside(), Expression::Use::length, depth + 1);
      if (word(at) == "{" && uses("enum", {item.begin, at}).empty()) parse_block(group.inside(), depth + 1);
    }
    if (name == item.end) continue;
    if (item.begin == range.begin) item.begin = (type = {range.begin, std::min(find(item, "*"), name)}).end;
    const Range initializer{std::min(equals + 1, item.end), item.end};
    const bool closed = word(range.end) == ";" && word(range.begin - 1) != "(";
    const Range whole{range.begin, range.end + (closed ? 1 : 0)};
    variables.push_back(
        {name, type, item, initializer, items.size() == 1 ? whole : with_comma(*this, item), scope});
    parse_expression(initializer, Expression::Use::value, depth + 1);
  }
}

bool Tree::is_cast(std::size_t at) const {
  return word(at) == "(" && is_type(at + 1) && word(at - 1) != "sizeof";
}

std::vector<Range> Tree::split_operands(Range range, int& level) const {
  std::vector<std::size_t> places;
  level = no_level;
  bool after_operand = false;
  for (std::size_t at = range.begin; at < range.end; at = skip(at)) {
    if (text.words[at].kind != WordKind::punctuation || skip(at) > at + 1) {
      after_operand = !is_cast(at) && word(at) != "sizeof";
    } else if (const int here = level_of(word(at)); after_operand && here != no_level) {
      if (here < level) places.clear();
      level = std::min(level, here);
      if (here == level) places.push_back(at);
      after_operand = false;
    }
  }
  std::vector<Range> operands;
  for (const std::size_t place : places) {
    operands.push_back({range.begin, place});
    range.begin = place + 1;
  }
  if (!places.empty()) operands.push_back(range);
  return operands;
}

void Tree::parse_expression(Range range, Expression::Use use, unsigned depth) {
  using Use = Expression::Use;
  const bool converts = dialect == Dialect::cxx && one_of(word(range.begin + 1), "( { ::");
  if (range.empty() || depth > max_depth || (is_type(range.begin) && !converts)) return;
  const std::size_t index = expressions.size();
  expressions.push_back({range, use});
  const auto operand = [&](Range part, Use part_use, bool can_stand_in = true) {
    if (can_stand_in && !part.empty()) expressions[index].operands.push_back(part);
    parse_expression(part, use == Use::length ? use : part_use, depth + 1);
  };

  int level = no_level;
  const auto operands = split_operands(range, level);
  for (const Range part : operands)
    operand(part, level == assignment_level && part != operands.back() ? Use::target : Use::value);
  if (!operands.empty()) return;

  const std::size_t second = skip(range.begin);
  const bool cast = is_cast(range.begin) && second < range.end;
  if (cast || one_of(word(range.begin), "- + ! ~ * & ++ --")) {
    operand({second, range.end}, one_of(word(range.begin), "* & ++ --") ? Use::target : Use::value);
    return;
  }
  for (std::size_t at = range.begin; at < range.end; at = skip(at)) {
    if (skip(at) == at + 1 || word(at) == "<") continue;
    const Range inside = Range{at, skip(at)}.inside();
    const auto items = split(inside, ",");
    if (items.size() > 1) lists.push_back(inside);
    for (const Range item : items) operand(item, Use::value, use != Use::target || at == range.begin);
  }
  if (one_of(word(range.end - 2), ". ->") && range.size() > 2)
    expressions[index].operands.push_back({range.begin, range.end - 2});
}

Range with_comma(const Tree& tree, Range item) {
  return {item.begin, item.end + (tree.word(item.end) == "," ? 1 : 0)};
}

}  // namespace clrepro::source
