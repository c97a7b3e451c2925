// One piece of evidence on whose bug a failure is.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "format/api/token.h"

namespace clrepro {

enum class Verdict : std::uint8_t { unknown, application, driver };

struct Finding {
  std::string kind;                    ///< as in "out-of-bounds"; docs/failures.md lists them
  std::string text;                    ///< a sentence for people, without a final stop
  Verdict against = Verdict::unknown;  ///< whom it speaks against; unknown for a fact that takes no side
  std::string kernel;
  std::optional<std::uint32_t> argument;
  std::optional<std::int64_t> offset;  ///< as in GuardHit
  unsigned line = 0;                   ///< in `file`; zero if not known
  std::string file;                    ///< a header's name; empty for the program itself
  ObjectId program{};                  ///< that the line is in
  std::optional<std::uint64_t> call;
};

}  // namespace clrepro
