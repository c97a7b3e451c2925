#include "source/parameters.h"

#include <algorithm>
#include <map>
#include <optional>

#include "source/constants.h"

namespace clrepro::source {
namespace {

using Sort = ElementType::Sort;

/// The one value that all of them have.
class Agreement {
 public:
  void add(ElementType type) { agreed_ = !agreed_ || *agreed_ == type ? type : ElementType{}; }
  std::optional<ElementType> result() const { return agreed_; }

 private:
  std::optional<ElementType> agreed_;
};

/// Of the one word, if it is one of the language's own types.
ElementType element_in(const Tree& tree, std::size_t at) {
  static const std::map<std::string_view, std::string_view> c_names = {
      {"int8_t", "char"},  {"uint8_t", "uchar"}, {"int16_t", "short"}, {"uint16_t", "ushort"},
      {"int32_t", "int"},  {"uint32_t", "uint"}, {"int64_t", "long"},  {"uint64_t", "ulong"},
      {"size_t", "ulong"}, {"bool", "uchar"},    {"__half", "half"}};
  if (tree.dialect == Dialect::c) return element_named(tree.word(at));
  const auto other = c_names.find(tree.word(at));
  return !tree.is_type(at) ? ElementType{}
                           : element_named(other == c_names.end() ? tree.word(at) : other->second);
}

ElementType element_of(const Tree& tree, Range type, unsigned depth);

ElementType element_of_declared(const Tree& tree, std::string_view name, unsigned depth) {
  for (const Declaration& declaration : tree.declarations) {
    if (!declaration.parameters.empty() || std::ranges::count(declaration.names, name) == 0) continue;
    const Range range = declaration.range;
    const std::size_t brace = tree.find(range, "{");
    if (brace < range.end) {
      Agreement members;
      for (const Range member : tree.split(Range{brace, tree.skip(brace)}.inside(), ";"))
        members.add(tree.find(member, "*") < member.end ? ElementType{}
                                                        : element_of(tree, member, depth + 1));
      return members.result().value_or(ElementType{});
    }
    // A forward declaration names itself first, and the definition is still to come.
    const auto own = tree.uses(name, range);
    if (tree.word(range.begin) == "typedef" && own.size() == 1)
      return element_of(tree, {range.begin, own.front()}, depth + 1);
  }
  return {};
}

/// By the first words of a declaration that name a type.
ElementType element_of(const Tree& tree, Range type, unsigned depth) {
  constexpr unsigned deepest = 6;
  bool is_unsigned = false;
  for (std::size_t at = type.begin; at < type.end && depth < deepest; at = tree.skip(at)) {
    is_unsigned |= tree.word(at) == "unsigned";
    ElementType element = element_in(tree, at);
    if (element.sort == Sort::unknown && !tree.is_name(at)) continue;
    if (element.sort == Sort::unknown)
      return is_unsigned ? element_named("uint") : element_of_declared(tree, tree.word(at), depth);
    if (is_unsigned) element.sort = Sort::unsigned_integer;
    return element;
  }
  return is_unsigned ? element_named("uint") : ElementType{};
}

/// The type of pointer that the body casts `name` to, as in `(global float*)(name + offset)`.
std::optional<ElementType> cast_element(const Tree& tree, Range body, std::string_view name) {
  Agreement casts;
  for (std::size_t at = body.begin; at < body.end; ++at) {
    const std::size_t operand = tree.skip(at);
    if (tree.word(at) != "(" || !tree.is_type(at + 1) || tree.word(operand - 2) != "*") continue;
    const std::size_t first = tree.word(operand) == "&" ? operand + 1 : operand;
    if (!tree.uses(name, {first, std::min(tree.skip(first), body.end)}).empty())
      casts.add(element_of(tree, Range{at, operand}.inside(), 0));
  }
  return casts.result();
}

/// Zero unless the words name one of the language's scalars or vectors.
std::uint64_t size_of(const Tree& tree, Range type) {
  for (std::size_t at = type.begin; at < type.end; at = tree.skip(at)) {
    const std::string word(tree.word(at));
    const ElementType element = element_named(word);
    if (element.sort == Sort::unknown) continue;
    const std::size_t digits = word.find_first_of("0123456789");
    const std::uint64_t lanes = digits == std::string::npos ? 1 : std::stoul(word.substr(digits));
    return element.size * (lanes == 3 ? 4 : lanes);
  }
  return 0;
}

struct TypeLayout {
  std::uint64_t size = 0;
  std::uint64_t alignment = 1;
};
enum class Vectors : bool { aligned, as_arrays };

/// Of the type that the words begin with. Nothing for unions, pointers, attributes and unknown names.
std::optional<TypeLayout> layout_of(const Tree& tree, Range type, Vectors vectors, unsigned depth = 0) {
  std::size_t at = type.begin;
  while (at < type.end && !tree.is_name(at) && element_named(tree.word(at)).sort == Sort::unknown) ++at;
  if (at == type.end || depth > 4) return std::nullopt;
  if (const ElementType element = element_named(tree.word(at)); element.sort != Sort::unknown) {
    const std::uint64_t size = size_of(tree, {at, at + 1});
    if (vectors == Vectors::aligned) return TypeLayout{size, size};
    return TypeLayout{is_triple_type(tree.word(at)) ? size / 4 * 3 : size, element.size};
  }
  for (const Declaration& declaration : tree.declarations) {
    const std::size_t brace = tree.find(declaration.range, "{");
    if (!declaration.parameters.empty() || brace == declaration.range.end ||
        std::ranges::count(declaration.names, tree.word(at)) == 0)
      continue;
    for (std::size_t word = declaration.range.begin; word < declaration.range.end; ++word)
      if (one_of(tree.word(word), "union enum * , __attribute__") || (word > brace && tree.word(word) == "{"))
        return std::nullopt;
    TypeLayout whole;
    const auto pad_to = [&](std::uint64_t alignment) {
      whole.size = (whole.size + alignment - 1) / alignment * alignment;
    };
    for (const Range member : tree.split(Range{brace, tree.skip(brace)}.inside(), ";")) {
      if (member.empty()) continue;
      std::optional<TypeLayout> part = layout_of(tree, member, vectors, depth + 1);
      if (!part) return std::nullopt;
      for (std::size_t open = tree.find(member, "["); open < member.end && tree.word(open) == "[";
           open = tree.skip(open))
        part->size *= evaluate(std::span(tree.text.words).subspan(open + 1, tree.skip(open) - open - 2),
                               UnknownNames::fail)
                          .value_or(0);
      if (part->size == 0) return std::nullopt;
      pad_to(part->alignment);
      whole = {whole.size + part->size, std::max(whole.alignment, part->alignment)};
    }
    pad_to(whole.alignment);
    return whole;
  }
  return std::nullopt;
}

Space space_of(const Tree& tree, Range type) {
  if (tree.find(type, "local __local") < type.end) return Space::local;
  return tree.find(type, "constant __constant") < type.end ? Space::constant : Space::other;
}

}  // namespace

std::uint64_t local_bytes_of(const Tree& tree, const Declaration& kernel) {
  std::uint64_t total = 0;
  for (const Variable& variable : tree.variables) {
    if (!kernel.body.holds(variable.name) || space_of(tree, variable.type) != Space::local ||
        tree.word(variable.name - 1) == "*")
      continue;
    std::uint64_t bytes = size_of(tree, variable.type);
    for (std::size_t at = variable.name + 1; tree.word(at) == "[" && tree.skip(at) > at + 1;
         at = tree.skip(at))
      bytes *=
          evaluate(std::span(tree.text.words).subspan(at + 1, tree.skip(at) - at - 2), UnknownNames::fail)
              .value_or(0);
    total += bytes;
  }
  return total;
}

ElementType element_named(std::string_view type) {
  static const std::map<std::string_view, ElementType> scalars = {
      {"char", {Sort::signed_integer, 1}},  {"uchar", {Sort::unsigned_integer, 1}},
      {"short", {Sort::signed_integer, 2}}, {"ushort", {Sort::unsigned_integer, 2}},
      {"int", {Sort::signed_integer, 4}},   {"uint", {Sort::unsigned_integer, 4}},
      {"long", {Sort::signed_integer, 8}},  {"ulong", {Sort::unsigned_integer, 8}},
      {"half", {Sort::floating, 2}},        {"float", {Sort::floating, 4}},
      {"double", {Sort::floating, 8}}};
  const auto found =
      is_type_word(type) ? scalars.find(type.substr(0, type.find_first_of("0123456789"))) : scalars.end();
  return found == scalars.end() ? ElementType{} : found->second;
}

bool may_alias(ElementType first, ElementType second) {
  // A type that is not known counts as bytes.
  if (first.size == 1 || second.size == 1) return true;
  return first.size == second.size && (first.sort == Sort::floating) == (second.sort == Sort::floating);
}

std::string_view unqualified(std::string_view name) {
  name = name.substr(0, name.find('<'));
  return name.substr(name.rfind(':') + 1);
}

const Declaration* find_definition(const Tree& tree, std::string_view name) {
  name = unqualified(name);
  const auto found = std::ranges::find_if(tree.declarations, [&](const Declaration& declaration) {
    return !declaration.parameters.empty() && !declaration.body.empty() && declaration.names[0] == name;
  });
  return found == tree.declarations.end() ? nullptr : &*found;
}

std::vector<Parameter> parameters_of(const Tree& tree, const Declaration& kernel) {
  std::vector<Parameter> parameters;
  for (const Range item : tree.split(kernel.parameters.inside(), ",")) {
    if (tree.spell(item) == "void") continue;
    const std::size_t name = tree.declared_name(item);
    const std::size_t star = tree.find(item, "* [");
    const Range target{item.begin, std::min(star, name)};
    Parameter& parameter = parameters.emplace_back(Parameter{
        .name = name < item.end ? std::string(tree.word(name)) : "",
        .type = tree.spell({item.begin, name}),
        .element = element_of(tree, target, 0),
        .pointer = star < item.end,
        .constant = tree.find(target, "const constant __constant read_only __read_only") < target.end,
        .restricted = tree.find(item, "restrict __restrict __restrict__") < item.end,
        .space = space_of(tree, target),
        .size = size_of(tree, target)});
    for (std::size_t at = target.begin; at < target.end; ++at)
      parameter.is_triple |= is_triple_type(tree.word(at));
    if (parameter.size == 0 && tree.dialect == Dialect::c) {
      parameter.struct_size = layout_of(tree, target, Vectors::aligned).value_or(TypeLayout()).size;
      parameter.unpadded_struct_size =
          layout_of(tree, target, Vectors::as_arrays).value_or(TypeLayout()).size;
    }
    // What the pointers behind it lead to is not known.
    if (parameter.pointer && tree.find({star + 1, item.end}, "*") < item.end) parameter.element = {};
    if (parameter.pointer && parameter.element.size == 1)
      parameter.element = cast_element(tree, kernel.body, parameter.name).value_or(parameter.element);
  }
  return parameters;
}

std::vector<const Declaration*> reached_by(const Tree& tree, const Declaration& kernel) {
  std::multimap<std::string_view, const Declaration*> unreached;
  for (const Declaration& declaration : tree.declarations)
    for (const std::string& name : declaration.names) unreached.emplace(name, &declaration);
  std::vector<const Declaration*> reached = {&kernel};
  for (std::size_t next = 0; next < reached.size(); ++next)
    for (std::size_t at = reached[next]->range.begin; at < reached[next]->range.end; ++at)
      while (const auto named = unreached.extract(tree.word(at)))
        if (std::ranges::count(reached, named.mapped()) == 0) reached.push_back(named.mapped());
  return reached;
}

}  // namespace clrepro::source
