// Kernel source in a trace: the text given to the driver, and what the recorder attaches to program calls.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "format/call.h"
#include "format/chunk_store.h"
#include "source/directives.h"

namespace clrepro {

/// The files that a build reached through #include, as one folder with relative names. A build has it as its
/// Role::includes.
struct Includes {
  /// By name. A name is relative and has no "..". It is spelled as in the directive wherever that is
  /// possible.
  std::map<std::string, std::string> headers;
  /// For directives that would not find their file in that folder (absolute, computed or ambiguous ones):
  /// from the including header (empty for the program itself) and the directive's operand, to a name.
  std::map<std::pair<std::string, std::string>, std::string> redirects;
  /// Whether the build's own -I options found every header, so that a replay needs to add none.
  bool found_by_options = false;
};

/// One step on the way from source to a binary.
struct BuildStep {
  std::string source;  ///< none for a link
  std::string options;
  Includes includes = {};
  Meaning meaning = Meaning::build;  ///< or compile, or link
  std::size_t inputs = 0;  ///< a link takes this many of the latest programs that no other link has taken
};

/// The steps that made a binary, where the recorder saw them: its Role::binary_origin. The last made the
/// binary itself.
using Origin = std::vector<BuildStep>;

// Null stands for no includes, and for no origin.
Includes read_includes(const Value& value, const ChunkStore& store);
Origin read_origin(const Value& value, const ChunkStore& store);
Value to_value(const Includes& includes, ChunkStore& store);
Value to_value(const Origin& origin, ChunkStore& store);

/// The texts that a program is made from, as one.
std::string joined_source(const Value& texts, const ChunkStore& store);
/// Makes `text` the one string of a call that loads source.
void set_source(Call& call, std::string_view text, ChunkStore& store);

/// `text`, which is the header `name` or with an empty name the program, as it must read to build with
/// nothing but the folder of `includes` on the include path. Lines keep their numbers.
std::string apply_redirects(std::string_view text, const std::string& name, const Includes& includes);

}  // namespace clrepro
