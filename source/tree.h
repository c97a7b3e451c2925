// OpenCL C or CUDA C++ as a tree of word ranges. Brackets and punctuation alone decide its shape, so source
// that does not parse still has one.
#pragma once

#include <cstddef>
#include <set>
#include <string>
#include <vector>

#include "source/words.h"

namespace clrepro::source {

/// Positions of words, the end excluded.
struct Range {
  std::size_t begin = 0;
  std::size_t end = 0;

  std::size_t size() const { return end - begin; }
  bool empty() const { return begin >= end; }
  bool holds(std::size_t at) const { return begin <= at && at < end; }
  Range inside() const { return {begin + 1, end - 1}; }
  bool operator==(const Range&) const = default;
};

/// A function, type, variable or directive at file scope.
struct Declaration {
  Range range;
  std::vector<std::string> names;  ///< that it declares; a function's comes first
  bool kernel = false;
  Range parameters;           ///< of a function, with the parentheses
  Range body;                 ///< with the braces
  Range template_parameters;  ///< with the angle brackets
};

/// A namespace, or a block of `extern "C"`. What it holds counts as being at file scope.
struct Scope {
  Range range;
  Range body;  ///< with the braces
  std::string name;
};

/// A statement, or a member of a struct.
struct Statement {
  Range range;
  unsigned depth = 0;
  bool required = false;     ///< it is the whole body of another, so something must stand in its place
  std::vector<Range> parts;  ///< statements that could stand for it
  Range optional;            ///< an else branch
};

struct Expression {
  enum class Use { value, target, condition, effect, length };
  Range range;
  Use use = Use::value;
  std::vector<Range> operands;
};

/// One declarator.
struct Variable {
  std::size_t name = 0;
  Range type;         ///< shared by the declarators of a statement
  Range declarator;   ///< with its initializer
  Range initializer;  ///< behind the equals sign
  Range removal;      ///< what goes when it does
  Range scope;
};

class Tree {
 public:
  explicit Tree(std::string_view source, Dialect language = Dialect::c);

  Dialect dialect;
  Text text;
  bool laid_out = false;  ///< the source is as `lay_out` would write it
  std::vector<Declaration> declarations;
  std::vector<Scope> scopes;
  std::vector<Range> member_parameters;  ///< of each member function, with the parentheses
  std::vector<Statement> statements;     ///< parents first
  std::vector<Expression> expressions;   ///< parents first
  std::vector<Variable> variables;
  std::vector<Range> lists;  ///< the insides of initializer braces and of calls' parentheses

  /// Empty past either end.
  std::string_view word(std::size_t at) const;
  bool is_name(std::size_t at) const;
  bool is_type(std::size_t at) const;
  /// The position behind the word, or behind the brackets that it opens.
  std::size_t skip(std::size_t at) const { return at < behind_.size() ? behind_[at] : at + 1; }
  /// The first of these words outside brackets, or the range's end.
  std::size_t find(Range range, std::string_view choices) const;
  std::vector<Range> split(Range range, std::string_view separator) const;
  /// Where the name stands in the range, other than as a member.
  std::vector<std::size_t> uses(std::string_view name, Range range) const;
  /// The words, with a space between each two.
  std::string spell(Range range) const;
  Range all() const { return {0, text.words.size()}; }
  /// The position of the name that a declarator or parameter declares, or the range's end.
  std::size_t declared_name(Range range) const;

 private:
  void match_brackets();
  std::size_t parse_declaration(std::size_t begin);
  // In tree_cxx.cpp. A position that these return is `begin` if there is no such thing.
  std::size_t enter_scope(std::size_t begin);
  std::size_t parse_template_head(std::size_t begin, Declaration& declaration);
  std::size_t parse_member_function(Range rest, unsigned depth);
  void note_cxx_types(Declaration& declaration, std::size_t begin);
  bool begins_with_type(Range range) const;

  void parse_block(Range inside, unsigned depth);
  std::size_t parse_statement(Range rest, unsigned depth, bool required);
  std::size_t parse_control(std::size_t index, Range rest, unsigned depth);
  void parse_simple(Range range, Range scope, unsigned depth);
  void parse_variables(Range range, Range scope, unsigned depth);
  void parse_expression(Range range, Expression::Use use, unsigned depth);
  std::vector<Range> split_operands(Range range, int& level) const;
  bool is_cast(std::size_t at) const;

  std::vector<std::size_t> behind_;
  std::set<std::string, std::less<>> typedefs_;
  std::set<std::size_t> scope_ends_;
};

/// What to remove to take the item out of a comma-separated list, even if others go as well: `render` drops a
/// comma that is left before a closing bracket or a semicolon.
Range with_comma(const Tree& tree, Range item);

}  // namespace clrepro::source
