// Finds the paths in a text, so that their folders can be left out.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace clrepro {

/// A letter, a digit, an underscore or a byte of a character beyond ASCII.
bool is_word_letter(char letter);

/// The absolute path that begins at `at`, if one does, also behind a server's name or a tilde. It goes on
/// past spaces where a later word continues it, and through any of the `known` folders.
std::string_view absolute_path_at(std::string_view text, std::size_t at,
                                  const std::vector<std::string>& known);

/// The file's own name, in a path of any system.
std::string last_part(std::string_view path);
/// What `#include "operand"` names in the header `name`. Both names are a trace's, with slashes.
std::string name_beside(std::string_view name, std::string_view operand);

/// In small letters, and with slashes.
std::string as_windows_sees(std::string_view path);
/// As `absolute_path_at`, for a path with a drive or a server. In C source its backslashes may be doubled.
std::string_view windows_path_at(std::string_view text, std::size_t at,
                                 const std::vector<std::string>& known);
/// Whether Windows takes each part of a relative name as an ordinary file's: no drive, stream, backslash or
/// device, and nothing that it would drop.
bool is_plain_windows_name(std::string_view name);

/// A path, or a compiler's options, with each path cut down to ".../" and its last part.
std::string without_folders(std::string_view options);

}  // namespace clrepro
