// Finds the paths in a text, so that their folders can be left out.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace clrepro {

/// A letter, a digit, an underscore or a byte of a character beyond ASCII.
bool is_word_letter(char letter);

/// The absolute path that begins at `at`, if one does. It goes on past spaces where a later word continues
/// it, and through any of the `known` folders.
std::string_view absolute_path_at(std::string_view text, std::size_t at,
                                  const std::vector<std::string>& known);

/// A path, or a compiler's options, with each path cut down to ".../" and its last part.
std::string without_folders(std::string_view options);

}  // namespace clrepro
