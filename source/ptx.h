// PTX as functions and statements, and which registers each statement needs. It takes any bytes.
#pragma once

#include <cstddef>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace clrepro::source::ptx {

/// Offsets in the text, the end excluded.
struct Span {
  std::size_t begin = 0;
  std::size_t end = 0;
};

struct Statement {
  enum class Kind { instruction, label, declaration, line_mark, other };
  Kind kind = Kind::other;
  Span span;
  std::string opcode;  ///< without its modifiers
  bool guarded = false;
  std::vector<std::string> writes;  ///< registers, or the names that a label or a declaration makes
  std::vector<std::string> reads;   ///< all other names among the operands
};

/// A function, a variable or a directive at the top.
struct Item {
  enum class Kind { entry, definition, debug_data, other };
  Kind kind = Kind::other;
  Span span;
  std::string name;
  std::set<std::string> mentions;
  std::vector<Statement> body;
  /// The type of each register, and of each parameter of a call. "%r<" stands for all of `%r<9>`.
  std::map<std::string, std::string> types;

  /// Null for a name that is neither.
  const std::string* type_of(std::string_view variable) const;
};

std::vector<Item> parse(std::string_view text);

/// The positions of the statements that a way into the function reaches, without those that are `dropped`,
/// and that may read a register before anything has written it.
std::set<std::size_t> undefined_reads(const Item& function, const std::set<std::size_t>& dropped = {});

/// `dropped`, and every statement that would then read an undefined register where it did not before.
std::set<std::size_t> with_dependents(const Item& function, std::set<std::size_t> dropped);

/// The positions of the instructions of each basic block.
std::vector<std::vector<std::size_t>> blocks_of(const Item& function);

}  // namespace clrepro::source::ptx
