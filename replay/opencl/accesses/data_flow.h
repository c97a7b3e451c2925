// Which loads and multiplications of a program can go into an address or a stored value. It knows no order of
// statements, so it may name too many; the accesses that a work-item really made narrow that down.
#pragma once

#include <set>
#include <unordered_map>

#include "tools/syntax.h"

namespace clrepro::opencl {

/// Whether the node reads the lvalue that is its first child.
bool is_load(const Json& node);

class DataFlow {
 public:
  /// Stands for a node of the syntax tree.
  using Key = std::uint64_t;
  static Key key_of(const Json& node);

  /// `functions` are the program's definitions.
  void learn(const std::vector<const Json*>& functions);
  /// The variables, loads and multiplications in the expression itself.
  std::vector<Key> sources_of(const Json& expression) const;
  /// Those, and all that can go into them.
  std::set<Key> closure(std::vector<Key> keys) const;

 private:
  void gather(const Json& node, std::vector<Key>& keys) const;
  void assign(const Json& target, const Json& value);
  void learn(const Json& node, Key function);

  struct Function {
    Key key = 0;
    std::vector<Key> parameters;
  };
  std::multimap<std::string, Function> functions_;
  std::unordered_map<Key, std::vector<Key>> sources_;  ///< of variables, and of what functions return
};

}  // namespace clrepro::opencl
