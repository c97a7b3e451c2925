// Writes text into a program around the nodes of clang's syntax tree.
#pragma once

#include <map>
#include <set>

#include "tools/syntax.h"

namespace clrepro::syntax {

/// It leaves alone all that the language wants to be constant.
class Rewriter {
 public:
  /// `text` must outlive it.
  explicit Rewriter(std::string_view text) : text_(text) {}
  virtual ~Rewriter() = default;

  void visit(const Json& node);
  /// With all that has been written into it.
  std::string text() const;

  static std::size_t begin_of(const Json& node);
  std::size_t end_of(const Json& node) const;
  /// As it was.
  std::string_view text_of(const Json& node) const;
  /// For the node that is being entered, or one inside it. An earlier wrapper goes around a later one.
  void wrap(const Json& node, std::string before, std::string after);
  /// Of one character. The text comes behind all wrappers that end there.
  void replace(std::size_t offset, std::string text) { replacements_[offset] = std::move(text); }

 protected:
  /// Before the node's children are visited, and after.
  virtual void enter(const Json& node) = 0;
  virtual void leave(const Json& /*node*/) {}
  bool is_constant(const Json& node) const;

  const std::string_view text_;

 private:
  struct Wrapper {
    std::string before;
    std::string after;
  };
  bool must_stay(const Json& node);

  std::set<std::string> constants_;                       ///< clang's ids of such variables
  std::map<const Json*, std::vector<Wrapper>> wrappers_;  ///< for nodes still to be visited
  // By offset in the text.
  std::multimap<std::size_t, std::string> insertions_;
  std::map<std::size_t, std::string> replacements_;
};

}  // namespace clrepro::syntax
