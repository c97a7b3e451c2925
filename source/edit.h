// Changes to a tree's words. Any set of them can be made at once: where two overlap, the wider one wins.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "source/tree.h"

namespace clrepro::source {

struct Splice {
  Range range;
  std::string text = {};
};
using Edit = std::vector<Splice>;

/// Leaves of `whole` only `part`.
Edit hoist(Range whole, Range part);

/// The source with the splices made, laid out if the tree's was. Of two for one range, the first counts.
std::string render(const Tree& tree, std::vector<Splice> splices);

/// The expression as it can stand inside any other.
std::string enclosed(const Tree& tree, Range expression);

/// The words of `range`, with other text for some names.
std::string substitute(const Tree& tree, Range range,
                       std::span<const std::pair<std::string, std::string>> names);

/// Whether the name at this position is assigned to, stepped or has its address taken.
bool is_changed(const Tree& tree, std::size_t at);

/// The names that the source declares, in order of appearance.
std::vector<std::string> declared_names(const Tree& tree);

}  // namespace clrepro::source
