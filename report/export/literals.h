// Spells users' text and bytes in C, so that they stay data whatever they hold.
#pragma once

#include <string>
#include <string_view>

namespace clrepro::c {

/// One string literal, in ASCII and free of trigraphs.
std::string string_literal(std::string_view text);
/// A literal for each line of the text, each on a line of its own.
std::string lines_literal(std::string_view text);
/// Text that can stand on one line of a comment.
std::string comment_text(std::string_view text);
/// The letters, digits and underscores of a name; empty if it has no letter to begin with.
std::string identifier(std::string_view name);

/// Breaks a statement behind commas so that it fits the page.
std::string wrapped(const std::string& statement);

}  // namespace clrepro::c
